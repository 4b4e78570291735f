"""A proposed change to a list, before it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

# The actor of decisions that a list's policy makes without asking.
POLICY = "policy"
# The actor of removals that are made again in a database that was restored.
RECOVERY = "recovery"
# What raises a proposal for a person's own change, where that needs somebody else's approval.
BY_HAND = "curator"
# The largest id that a database can be asked for.
MAX_ID = 2**63 - 1
# The key in a proposal's evidence for the day on which an audit raised it.
AUDITED = "audited"
# In the grounds of a proposal to inspect a site that nobody tends.
ABANDONED = "abandoned"


class Action(StrEnum):
    """The actions that other code names. `curation.kinds` defines them all."""

    ADD = "add"
    RETIRE = "retire"
    MOVE = "move"
    REPAIR = "repair"
    MERGE = "merge"
    TRIM = "trim"
    RESTORE = "restore"
    RECATEGORISE = "recategorise"
    PIN = "pin"
    UNPIN = "unpin"
    ACCEPT = "accept"
    INCIDENT = "incident"
    INSPECT = "inspect"


class Concern(StrEnum):
    """Why a URL should be removed."""

    DEAD = "dead"
    UNREACHABLE = "unreachable"
    UNSAFE = "unsafe"
    SPAM = "spam"


class Strength(StrEnum):
    """Whether an independent witness agrees with what we saw."""

    CONFIRMED = "confirmed"
    UNCONFIRMED = "unconfirmed"


class State(StrEnum):
    OPEN = "open"
    APPROVED = "approved"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"


@dataclass(frozen=True, slots=True)
class Draft:
    list_name: str
    action: str
    url: str
    # The row's category; for RECATEGORISE, the new one.
    category_code: str
    # In plain words. It is published as the change's reason if the proposal is approved.
    reason: str
    target: str = ""
    # Names the facts behind it: after a rejection it returns only if they change.
    grounds: str = ""
    # Plain JSON values. "notes" becomes an added row's public notes.
    evidence: Mapping[str, Any] = field(default_factory=dict)
    urgent: bool = False
    # From 0 to 1.
    score: float = 0.5
    concern: Concern | None = None
    # For a dead or unreachable URL, when its case was first raised.
    since: datetime | None = None
    # Published in the reason's place, where that quotes something private.
    public_reason: str | None = None
    strength: Strength = Strength.UNCONFIRMED
    # Set when a move is carried out, if the old address is still blocked.
    keeps_row: bool = False

    @property
    def key(self) -> tuple[str, ...]:
        return self.list_name, self.action, self.url, self.target, self.grounds
