"""What the forecasts know of a URL: features of its past, and never of anything later."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple

from probekeeper.history.change import FEATURES
from probekeeper.history.schedule import poisson_rate
from probekeeper.verdicts.records import ALIVE, DEAD, Verdict

_RECENT = 12
_USEFUL_PARTS = ("text", "title", "meta", "internal", "external")
_ABSENT = (0, 0.0, 0.0)
_UNKNOWN = math.nan


class Look(NamedTuple):
    """One capture."""

    # Days since 1970.
    day: float
    verdict: str
    # From `history.change.compare`, against the capture before.
    change: Mapping[str, Any] | None


class Step(NamedTuple):
    """Two successive captures of a live site."""

    day: float
    waited: float
    change: Mapping[str, Any]


def steps_of(looks: Sequence[Look]) -> list[Step]:
    return [
        Step(later.day, later.day - earlier.day, later.change)
        for earlier, later in pairwise(looks)
        if later.change and earlier.verdict in ALIVE and later.verdict in ALIVE
    ]


def rate_of(steps: Sequence[Step]) -> float | None:
    return poisson_rate(len(steps), sum(step.change["changed"] for step in steps), sum(step.waited for step in steps))


def change_features(steps: Sequence[Step], horizon: float) -> list[float]:
    """Returns the features that predict a change of text within `horizon` days of the last step."""
    recent = steps[-_RECENT:]
    parts = recent[-1].change.get("parts", {})
    return [
        horizon,
        rate_of(recent) or 0.0,
        fmean(step.change["changed"] for step in recent),
        len(recent),
        *(value for name in FEATURES for value in parts.get(name, _ABSENT)),
    ]


def change_examples(steps: Sequence[Step], most: int) -> Iterator[tuple[list[float], bool]]:
    """Yields the newest few steps as training examples, with features from the steps before each."""
    for index in range(max(1, len(steps) - most), len(steps)):
        yield change_features(steps[:index], steps[index].waited), steps[index].change["changed"]


def staleness_features(looks: Sequence[Look], listed_on: float | None, until: float = math.inf) -> list[float] | None:
    """Returns Dai and Davison's temporal features from the captures before `until`, if there are two or more."""
    looks = [look for look in looks if look.day < until]
    if len(looks) < 2:
        return None
    today, recent, steps = looks[-1].day, looks[-_RECENT:], steps_of(looks)
    features = [
        _UNKNOWN if listed_on is None else today - listed_on,
        fmean(look.verdict in DEAD for look in recent),
        fmean(look.verdict in ALIVE for look in recent),
        fmean(look.verdict == Verdict.MOVED for look in recent),
        sum(earlier.verdict != later.verdict for earlier, later in pairwise(recent)),
    ]
    return features + (_content_features(steps, today) if steps else [_UNKNOWN] * (6 + 2 * len(_USEFUL_PARTS)))


def _content_features(steps: Sequence[Step], today: float) -> list[float]:
    last_change = next((step.day for step in reversed(steps) if step.change["changed"]), steps[0].day - steps[0].waited)
    recent = steps[-_RECENT:]
    newest_year = recent[-1].change.get("year")

    def part(step: Step, name: str) -> Sequence[float]:
        return step.change.get("parts", {}).get(name, _ABSENT)

    return [
        today - last_change,
        rate_of(recent) or 0.0,
        # Negative for a site that has slowed down.
        fmean(step.change["changed"] for step in steps[-3:]) - fmean(step.change["changed"] for step in steps),
        1970 + today / 365.25 - newest_year if newest_year else _UNKNOWN,
        part(steps[-1], "text")[0],
        (part(steps[-1], "text")[0] + 1) / (part(steps[0], "text")[0] + 1),
        *(fmean(part(step, name)[side] for step in recent) for name in _USEFUL_PARTS for side in (1, 2)),
    ]
