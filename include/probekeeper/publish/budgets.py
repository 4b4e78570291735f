"""Chooses the URLs that a probe can afford to test."""

import logging
import re
import secrets
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Self

from probekeeper.errors import InputError
from probekeeper.lists.writing import as_lines
from probekeeper.publish.formats import read_listed
from probekeeper.publish.mirrors import Mirror
from probekeeper.publish.offers import Offer
from probekeeper.publish.priorities import MOST_UNBLOCKED, Audience, candidate, lot_of, rank
from probekeeper.publish.pulling import Pulled, output_file, release_path, update_copy
from probekeeper.publish.short_forms import Priced, priorities_path, read_priorities
from probekeeper.publish.signing import PublicKey
from probekeeper.textfiles import write_file

log = logging.getLogger(__name__)

_UNITS = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_BUDGET = re.compile(rf"([0-9]{{1,12}})|([0-9]{{1,12}}(?:\.[0-9]{{1,6}})?) ?({'|'.join(_UNITS)})")
_LIST = re.compile(r"(lists|combined|mixed)/([^./]+)\.txt")
# One part in this many goes to the rows that the rest never reaches.
_ROTATING_PART = 4


@dataclass(frozen=True, slots=True)
class Budget:
    amount: int
    is_bytes: bool

    @classmethod
    def parse(cls, text: str) -> Self:
        if found := _BUDGET.fullmatch(text.strip().lower()):
            count, size, unit = found.groups()
            if amount := int(count or Decimal(size) * _UNITS[unit]):
                return cls(amount, is_bytes=not count)
        raise InputError(f"{text[:40]!r} is not a budget. Give a size, such as 5MB or 500kB, or a number of URLs.")

    def cost(self, row: Priced) -> int:
        return max(row.cost, 1) if self.is_bytes else 1


def choose(rows: Sequence[Priced], budget: Budget, turn: bytes) -> tuple[list[Priced], bytes]:
    """Returns what fits, best first, and the next `turn`: the place in the tail after which rotation goes on."""
    wanted = [row for row in rows if row.priority]
    by_value = sorted(wanted, key=lambda row: (row.priority <= MOST_UNBLOCKED, -row.priority / budget.cost(row)))
    chosen: set[str] = set()

    def fill(room: int) -> int:
        for row in by_value:
            if row.url not in chosen and budget.cost(row) <= room:
                chosen.add(row.url)
                room -= budget.cost(row)
        return room

    share = budget.amount // _ROTATING_PART
    room = share + fill(budget.amount - share)
    tail = sorted((lot_of(row.url), row) for row in wanted if row.url not in chosen and budget.cost(row) <= room)
    start = bisect_right(tail, turn, key=lambda entry: entry[0])
    for lot, row in tail[start:] + tail[:start]:
        # To skip it for a cheaper one could leave it out for ever.
        if budget.cost(row) > room:
            break
        chosen.add(row.url)
        room, turn = room - budget.cost(row), lot
    fill(room)
    return [row for row in wanted if row.url in chosen], turn


def pull_within(
    budget: Budget, mirrors: Sequence[Mirror], key: PublicKey, wanted: str, output: Path | None = None
) -> tuple[Pulled, list[Priced]]:
    """Updates `output` with the URLs of a list that fit the budget. Each call moves the rotation on."""
    path = release_path(wanted)
    if not (found := _LIST.fullmatch(path)):
        raise InputError(f"--budget takes a list, not {wanted}. Name one like ir, or mixed/ir to add the global rows.")
    file = output_file(path, output)
    kept, turn_file = (file.with_name(f".{file.name}.{ending}") for ending in ("priorities", "turn"))
    chosen: list[Priced] = []

    def make(offer: Offer, _held: bytes | None) -> bytes:
        rows = _priced_rows(offer, found[2], found[1] != "lists", kept)
        # Each probe begins at a place of its own, so that together they cover the tail sooner.
        turn = turn_file.read_bytes() if turn_file.is_file() else secrets.token_bytes(8)
        chosen[:], turn = choose(rows, budget, turn)
        if not chosen:
            if cheapest := min((row.cost for row in rows if row.priority), default=None):
                raise InputError(
                    f"No URL of {wanted} fits: the cheapest takes {cheapest:,} bytes. Give a larger --budget."
                )
            # To fail would keep the last copy, whose URLs may have been withdrawn as unsafe.
            log.warning("%s has no URL that is both safe and worth testing now, so %s is empty.", wanted, file)
        write_file(turn_file, turn)
        return as_lines(row.url for row in chosen)

    return update_copy(mirrors, key, file, make), chosen


def _priced_rows(offer: Offer, name: str, mixed: bool, kept: Path) -> list[Priced]:
    if offer.facts(path := priorities_path(name, mixed=mixed)):
        held = kept.read_bytes() if kept.is_file() else None
        if (data := offer.fetch(path, held)) != held:
            write_file(kept, data)
        return read_priorities(data)
    if mixed and offer.facts(f"lists/{name}.csv"):
        raise InputError(f"This release does not mix {name} with a global list. Name {name} alone.")
    # A release of the first version has no priorities, so categories and statuses must do.
    listed = read_listed(*(offer.fetch(f"lists/{name}.{ending}") for ending in ("csv", "status.csv")))
    return [Priced(item.row.url, priority, item.cost) for item, priority in rank(map(candidate, listed), Audience())]
