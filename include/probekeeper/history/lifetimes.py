"""Turns a URL's evidence into a lifetime, and names the shape of its timeline."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

from probekeeper.lists.dates import iso_day


class LifeSigns(NamedTuple):
    """A URL's alive and dead verdicts, oldest first, as days since 1970. Unknown and blocked are left out."""

    days: Sequence[float]
    dead: Sequence[bool]


class Spell(NamedTuple):
    """The ages, in days since listing, between which a URL was watched."""

    entry: float
    exit: float
    # With `exit == entry`, it was already dead at first sight.
    died: bool


class Shape(StrEnum):
    """AlNoamany's classes."""

    ALWAYS_ON = "always_on"
    STEP_OFF = "step_off"
    STEP_ON = "step_on"
    OSCILLATING = "oscillating"
    ALWAYS_OFF = "always_off"


def spell_of(evidence: LifeSigns, listed_on: float | None, *, revival: bool) -> Spell | None:
    """Returns the URL's lifetime. With `revival`, only a death that lasts counts; without, the first is final.

    None if nothing was seen since the URL was listed.
    """
    days, dead = evidence
    if not days:
        return None
    birth = days[0] if listed_on is None else listed_on
    first = bisect_left(days, birth)
    if first == len(days):
        return None
    # A site seen alive before it was listed has been watched from its first day on the list.
    watched_from_birth = first > 0 and not dead[first - 1]
    entry = 0.0 if watched_from_birth else days[first] - birth

    if revival:
        death = len(days)
        while death > first and dead[death - 1]:
            death -= 1
    else:
        death = next((index for index in range(first, len(days)) if dead[index]), len(days))
    if death == len(days):
        return Spell(entry, days[-1] - birth, False)
    last_alive = days[death - 1] - birth if death > first else entry
    return Spell(entry, (last_alive + days[death] - birth) / 2 if death > first or watched_from_birth else entry, True)


def shape_of(evidence: LifeSigns, listed_on: float | None = None) -> Shape | None:
    """Returns the class of the timeline since listing. One capture makes no timeline."""
    dead = evidence.dead[0 if listed_on is None else bisect_left(evidence.days, listed_on) :]
    if len(dead) < 2:
        return None
    steps = sum(earlier != later for earlier, later in pairwise(dead))
    if steps > 1:
        return Shape.OSCILLATING
    if steps:
        return Shape.STEP_ON if dead[0] else Shape.STEP_OFF
    return Shape.ALWAYS_OFF if dead[0] else Shape.ALWAYS_ON


def day_number(text: str) -> float | None:
    return float((day - date(1970, 1, 1)).days) if (day := iso_day(text)) else None
