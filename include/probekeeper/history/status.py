"""What a URL's verdicts add up to: the three-strike rule."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import takewhile

from probekeeper.settings.groups import CycleSettings
from probekeeper.verdicts.records import ALIVE, DEAD, Verdict


class Status(StrEnum):
    UNCHECKED = "unchecked"
    ALIVE = "alive"
    FAILING = "failing"
    UNREACHABLE = "unreachable"
    DEAD = "dead"


@dataclass(frozen=True, slots=True)
class Observation:
    at: datetime
    verdict: Verdict
    own_fetch: bool = True
    capture_id: int | None = None
    # Whether the page differed from the capture before; None where that is not known.
    changed: bool | None = None
    # The site answered, but would not let us see it.
    is_wall: bool = False


@dataclass(frozen=True, slots=True)
class DerivedStatus:
    status: Status
    since: datetime | None = None
    # The dead verdicts that count, since the URL was last alive.
    strikes: tuple[Observation, ...] = ()


def derive_status(
    observations: Iterable[Observation], rule: CycleSettings, vouched_at: datetime | None = None
) -> DerivedStatus:
    """Derives the status from the observations' times, whatever the order in which they arrived.

    `vouched_at` is when a witness last said that the URL lives. Only the silence after that counts.
    """
    # Of two at one instant, the alive one comes last, and so wins.
    timeline = sorted(
        observations,
        key=lambda seen: (seen.at, seen.verdict in ALIVE, seen.verdict, seen.own_fetch),
    )
    streak = list(takewhile(lambda seen: seen.verdict not in ALIVE, reversed(timeline)))[::-1]
    strikes = count_strikes(streak, rule)
    undecided = list(takewhile(lambda seen: seen.verdict not in DEAD, reversed(streak)))[::-1]
    # A wall is steady by the same measure as a death.
    is_walled = struck_out(_spaced((seen for seen in undecided if seen.is_wall), rule), rule)
    if struck_out(strikes, rule) and not is_walled:
        return DerivedStatus(Status.DEAD, strikes[0].at, strikes)

    silence = list(takewhile(lambda seen: not seen.is_wall, reversed(undecided)))[::-1]
    silence = [seen for seen in silence if vouched_at is None or seen.at > vouched_at]
    if silence and silence[-1].at - silence[0].at >= timedelta(days=rule.unreachable_days):
        return DerivedStatus(Status.UNREACHABLE, silence[0].at, strikes)
    if strikes:
        return DerivedStatus(Status.FAILING, strikes[0].at, strikes)

    since_last_dead = takewhile(lambda seen: seen.verdict not in DEAD, reversed(timeline))
    alive = [seen.at for seen in since_last_dead if seen.verdict in ALIVE]
    return DerivedStatus(Status.ALIVE, alive[-1]) if alive else DerivedStatus(Status.UNCHECKED)


def count_strikes(streak: Iterable[Observation], rule: CycleSettings) -> tuple[Observation, ...]:
    return _spaced((seen for seen in streak if seen.verdict in DEAD), rule)


def _spaced(observations: Iterable[Observation], rule: CycleSettings) -> tuple[Observation, ...]:
    counted: list[Observation] = []
    gap = timedelta(days=rule.strike_gap_days)
    for seen in observations:
        if not counted or seen.at - counted[-1].at >= gap:
            counted.append(seen)
    return tuple(counted)


def struck_out(strikes: Sequence[Observation], rule: CycleSettings) -> bool:
    return len(strikes) >= rule.strikes and strikes[-1].at - strikes[0].at >= timedelta(days=rule.strike_span_days)


def is_current(strike: Observation, rule: CycleSettings, as_of: datetime, live: bool) -> bool:
    """Tells whether a last strike can retire a URL. Old evidence cannot, nor another's in a live cycle."""
    age = (as_of.date() - strike.at.date()).days
    return age <= rule.strike_max_age_days and (not live or (strike.own_fetch and age >= -1))
