"""Kaplan-Meier curves that stay honest under delayed entry.

Rows join a list in batches, so at some ages few URLs or none were being watched, and one death among two would halve
the whole curve. The estimator runs only over the stretches of age that were well watched. Across the gaps, the curve
falls at the rate that explains how many URLs of about that age were already dead at first sight.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from lifelines import KaplanMeierFitter
from scipy.optimize import brentq

from probekeeper.history.lifetimes import Spell

# A stretch opens when this many URLs are watched at one age, and closes when fewer than MIN_TO_GO_ON are.
MIN_TO_START = 10
MIN_TO_GO_ON = 5
MIN_DEATHS = 3

_Z = 1.959964
_NEIGHBOURS = 50
_FULL_ENOUGH = 0.5
_POINTS_IN_A_GAP = 6
_HALF = 0.5 + 1e-9


class Point(NamedTuple):
    day: float
    survival: float
    # The pointwise 95% band.
    low: float
    high: float
    # False where the way to this point crosses a gap.
    watched: bool


@dataclass(frozen=True, slots=True)
class Curve:
    # URLs that were watched for some time, and how many of them died.
    followed: int
    deaths: int
    dead_at_first_sight: int
    # Empty if the data is too thin; `note` then says why.
    points: tuple[Point, ...] = ()
    median: float | None = None
    median_low: float | None = None
    median_high: float | None = None
    note: str = ""

    def at(self, day: float) -> Point:
        return next(point for point in reversed(self.points) if point.day <= day)


def survival_curve(spells: Sequence[Spell]) -> Curve:
    entry, exit_, died = np.array(spells, dtype=float).reshape(-1, 3).T
    died = died.astype(bool)
    followed = exit_ > entry
    found_dead = died & ~followed
    counts = int(followed.sum()), int((died & followed).sum()), int(found_dead.sum())

    stretches = list(_stretches(entry[followed], exit_[followed]))
    usable = sum(int((died & followed & (exit_ > start) & (exit_ <= end)).sum()) for start, end in stretches)
    if usable < MIN_DEATHS:
        return Curve(*counts, note=_why_no_curve(*counts, has_stretch=bool(stretches)))

    stretches[0] = _steadier_start(entry, exit_, died, *stretches[0]), stretches[0][1]

    points = [Point(0.0, 1.0, 1.0, 1.0, True)]
    # Of log survival. The gaps' rates share their data, so their errors add up instead of cancelling.
    variance, gap_error = 0.0, 0.0
    for start, end in stretches:
        gap_start, level = points[-1].day, points[-1].survival
        if start > gap_start:
            rate, error = _rate_in_gap(entry, found_dead, gap_start, start)
            for days in np.linspace(0, start - gap_start, _POINTS_IN_A_GAP + 1)[1:]:
                spread = variance + (gap_error + error * days) ** 2
                points.append(_point(gap_start + days, level * math.exp(-rate * days), spread, watched=False))
            level, gap_error = points[-1].survival, gap_error + error * (start - gap_start)
        inside = followed & (exit_ > start) & (entry < end)
        steps = _kaplan_meier(
            np.maximum(entry[inside], start), np.minimum(exit_[inside], end), died[inside] & (exit_[inside] <= end), end
        )
        points += [_point(day, level * share, variance + added + gap_error**2) for day, share, added in steps]
        variance += steps[-1][2]
        if points[-1].survival == 0:
            break
    median, low, high = (_crossing(points, field) for field in ("survival", "low", "high"))
    if median is None and _unwatched_days(points) > points[-1].day / 2:
        note = "Too little data for a survival curve: URLs were watched at too few ages, and under half of them died."
        return Curve(*counts, note=note)
    return Curve(*counts, tuple(points), median, low, high, _caveat(points, median))


def _watched_by_age(entry: np.ndarray, exit_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ages = np.unique(np.concatenate([entry, exit_]))
    return ages, np.searchsorted(np.sort(entry), ages, "right") - np.searchsorted(np.sort(exit_), ages, "right")


def _stretches(entry: np.ndarray, exit_: np.ndarray) -> Iterator[tuple[float, float]]:
    ages, watched = _watched_by_age(entry, exit_)
    start = None
    for age, count in zip(ages.tolist(), watched.tolist(), strict=True):
        if start is None and count >= MIN_TO_START:
            start = age
        elif start is not None and count < MIN_TO_GO_ON:
            yield start, age
            start = None


def _steadier_start(entry: np.ndarray, exit_: np.ndarray, died: np.ndarray, start: float, end: float) -> float:
    """While URLs still trickle in, first sights tell more than the few that are watched, and the error lasts."""
    deaths = (died & (exit_ > entry) & (exit_ > start) & (exit_ <= end)).sum()
    watched_rate = deaths / (np.clip(exit_, start, end) - np.clip(entry, start, end)).sum()
    ages, watched = _watched_by_age(entry, exit_)
    # Only up to about the median: a crowd of older URLs is no reason to pass over young ones that were well watched.
    inside = (ages >= start) & (ages < end) & ((ages - start) * watched_rate <= math.log(2))
    later = float(ages[inside & (watched >= _FULL_ENOUGH * watched[inside].max())][0])
    # Far fewer found dead than that rate implies: someone pruned them, and first sights would flatter the list.
    is_unpruned = later > start and _rate_in_gap(entry, died & (exit_ == entry), 0, later)[0] > watched_rate / 2
    return later if is_unpruned else start


def _kaplan_meier(entry: np.ndarray, exit_: np.ndarray, died: np.ndarray, end: float) -> list[tuple[float, ...]]:
    """(age, survival, Greenwood's variance of its logarithm) at each death and at the end."""
    if not died.any():
        return [(end, 1.0, 0.0)]
    ages, deaths = np.unique(exit_[died], return_counts=True)
    survival = KaplanMeierFitter().fit(exit_, died, entry=entry, timeline=ages).survival_function_.to_numpy()[:, 0]
    at_risk = np.searchsorted(np.sort(entry), ages) - np.searchsorted(np.sort(exit_), ages)
    variance = np.cumsum(deaths / (at_risk * np.maximum(at_risk - deaths, 1)))
    steps: list[tuple[float, ...]] = list(zip(ages.tolist(), survival.tolist(), variance.tolist(), strict=True))
    return steps if ages[-1] == end else [*steps, (end, *steps[-1][1:])]


def _rate_in_gap(first_seen: np.ndarray, found_dead: np.ndarray, start: float, end: float) -> tuple[float, float]:
    """The constant daily hazard that best explains who was dead at first sight near this age, and its error."""
    # A URL found dead on the day that it was listed never had a life on the list.
    ages, dead = first_seen[first_seen >= 1], found_dead[first_seen >= 1]
    if not dead.any():
        return 0.0, 0.0
    distance = np.abs(ages - end)
    # As far beyond the gap as into it, so that the fit is truest at the gap's end.
    reach = max(np.sort(distance)[:_NEIGHBOURS][-1], (end - start) / 2, end / 10)
    near = distance <= reach
    ages, dead = ages[near], dead[near]
    if not dead.any():
        return 0.0, 0.0
    survived = ages[~dead].sum() or ages.mean() / 2
    with np.errstate(over="ignore"):
        rate = brentq(lambda rate: (ages[dead] / np.expm1(rate * ages[dead])).sum() - survived, 1e-15, 1e3, xtol=1e-15)
        return rate, float((ages**2 / np.expm1(rate * ages)).sum()) ** -0.5


def _point(day: float, survival: float, variance: float, watched: bool = True) -> Point:
    if not 0 < survival < 1:
        return Point(float(day), survival, survival, survival, watched)
    # The log(-log) band, which stays between 0 and 1.
    stretch = math.exp(min(_Z * math.sqrt(variance) / -math.log(survival), 50))
    return Point(float(day), survival, survival**stretch, survival ** (1 / stretch), watched)


def _crossing(points: Sequence[Point], field: str) -> float | None:
    for before, point in pairwise(points):
        above, below = getattr(before, field), getattr(point, field)
        if below <= _HALF:
            if point.watched or not below:
                return point.day
            return before.day + (point.day - before.day) * math.log(above / 0.5) / math.log(above / below)
    return None


def _why_no_curve(followed: int, deaths: int, found_dead: int, *, has_stretch: bool) -> str:
    if not followed:
        cause = "no URL has been seen alive and then seen again"
    elif not has_stretch:
        cause = f"fewer than {MIN_TO_START} URLs were watched at any one age"
    elif deaths < MIN_DEATHS:
        cause = f"{deaths or 'none'} of the {followed:,} URLs watched died"
    else:
        cause = f"its {deaths:,} deaths came at ages when too few URLs were watched"
    already = f" Dead at first sight: {found_dead:,}." if found_dead else ""
    return f"Too little data for a survival curve: {cause}.{already}"


def _unwatched_days(points: Sequence[Point]) -> float:
    return sum(later.day - earlier.day for earlier, later in pairwise(points) if not later.watched)


def _caveat(points: Sequence[Point], median: float | None) -> str:
    unwatched = _unwatched_days(points)
    notes = []
    if median is None:
        notes.append(f"More than half were still alive at {points[-1].day:,.0f} days, where the data ends.")
    if unwatched > 0.1 * (median or points[-1].day):
        notes.append(
            f"For {unwatched:,.0f} of its {points[-1].day:,.0f} days too few URLs were watched: there the curve rests "
            "on the share found dead at first sight, and is too high if dead rows had already been pruned."
        )
    return " ".join(notes)
