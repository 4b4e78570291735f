"""What goes into a release, and how a release describes itself."""

import hashlib
from dataclasses import dataclass, field

import orjson

from probekeeper.errors import InputError, ProbekeeperError
from probekeeper.lists.records import Row

# For a page that we have not seen, in bytes.
UNKNOWN_COST = 100_000


class EarlierDateError(ProbekeeperError):
    """A release may not be built as of an earlier date than the current one."""


class HeldError(InputError):
    """Nothing is published between a rollback and `resume`."""


class VerificationError(ProbekeeperError):
    """A release is not what its publisher signed."""


@dataclass(frozen=True, slots=True)
class PublishedRow:
    """A row, with what we know of its URL."""

    row: Row
    status: str = "unchecked"
    verdict: str = ""
    status_reason: str = ""
    last_good_date: str = ""
    topic: str = ""
    language: str = ""
    # The bytes that a probe downloads to test it.
    cost: int = UNKNOWN_COST
    # It looks like spam, unsafe or abandoned, and no curator has decided yet.
    is_doubted: bool = False


@dataclass(frozen=True, slots=True)
class ListState:
    """A list as it would be published now."""

    name: str
    listed: list[PublishedRow]
    # Why each row last changed, by URL, also for rows that have left.
    reasons: dict[str, str] = field(default_factory=dict)
    # The URLs that are listed, but too unsafe to publish.
    withheld: list[str] = field(default_factory=list)

    def digest(self) -> str:
        """Hashes all that makes a new version: the rows, their order and their statuses."""
        return sha256(orjson.dumps([(*item.row.cells(), item.status) for item in self.listed]))


@dataclass(frozen=True, slots=True)
class Publication:
    version: str
    is_new: bool
    address: str
    # For people: what changed, and where the release is.
    summary: str


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
