"""A verdict, with the rule and the evidence behind it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from probekeeper.capture.snapshot import FollowUp


class Verdict(StrEnum):
    LIVE = "live"
    MOVED = "moved"
    GONE = "gone"
    PARKED = "parked"
    PLACEHOLDER = "placeholder"
    CHANGED = "changed"
    BLOCKED = "blocked"
    UNKNOWN = "unknown"


ALIVE = frozenset({Verdict.LIVE, Verdict.MOVED})
DEAD = frozenset({Verdict.GONE, Verdict.PARKED, Verdict.PLACEHOLDER, Verdict.CHANGED})


class Flag(StrEnum):
    """Something that a curator must hear of, whatever the verdict."""

    # Leads to a private address or a sinkhole.
    UNSAFE = "unsafe"
    SEIZED = "seized"
    # Plainly gambling, pharmacy or link spam, against its category. Never set on a verdict that counts as alive.
    SPAM = "spam"
    # Each step was small, but the site is now far from its baseline.
    DRIFT = "drift"
    # The listed spelling fails and `target`, a near spelling, works.
    REPAIR = "repair"


@dataclass(frozen=True, slots=True)
class Judgement:
    verdict: Verdict
    # A permanent id, such as "http.not_found".
    rule: str
    # One plain sentence that may be published, so it quotes no page text.
    reason: str
    # Plain JSON values.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    flags: frozenset[Flag] = frozenset()
    # Where the site moved, or the repaired URL.
    target: str | None = None
    # Further looks that could change the verdict. It stands as it is if they are never taken.
    wants: frozenset[FollowUp] = frozenset()
