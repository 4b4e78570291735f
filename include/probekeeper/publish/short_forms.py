"""The forms of a list for a probe that cannot test all of it."""

import csv
import io
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from probekeeper.lists.writing import as_lines, csv_line, list_csv
from probekeeper.publish.priorities import Audience, Candidate, Ranked, rank
from probekeeper.publish.records import PublishedRow

SIZES = (100, 20)
# Costs change often, and the whole global list for each country would fill the disk.
MIXED_ROWS = 500
_COLUMNS = ("url", "category_code", "priority", "bytes")


class Priced(NamedTuple):
    url: str
    priority: int
    cost: int


def priorities_path(name: str, *, mixed: bool = False) -> str:
    return f"mixed/{name}.priorities.csv" if mixed else f"priorities/{name}.csv"


def short_files(
    name: str, own: Sequence[Candidate], shared: Sequence[Candidate] | None, audience: Audience
) -> Iterator[tuple[str, bytes]]:
    """`shared` are the global rows that join the list's own, the best first, if there is a global list."""
    ranked = rank(own, audience)
    yield priorities_path(name), _priorities_csv(ranked)
    yield from _best(f"short/{name}", ranked, own, audience)
    if shared is not None:
        allowed = [one for one in shared if audience.may_test(one)]
        blocked = [one for one in allowed[MIXED_ROWS:] if one.item.row.url in audience.blocked]
        both = [*own, *allowed[:MIXED_ROWS], *blocked]
        ranked = [one for one in rank(both, audience)[:MIXED_ROWS] if one.priority]
        yield priorities_path(name, mixed=True), _priorities_csv(ranked)
        yield from _best(f"mixed/{name}", ranked, both, audience)


def read_priorities(data: bytes) -> list[Priced]:
    rows = csv.DictReader(io.StringIO(data.decode(), newline=""))
    return [Priced(row["url"], int(row["priority"]), int(row["bytes"])) for row in rows]


def _best(
    stem: str, ranked: Sequence[Ranked], candidates: Sequence[Candidate], audience: Audience
) -> Iterator[tuple[str, bytes]]:
    best = [item for item, priority in ranked[: max(SIZES)] if priority] or _ailing(candidates, audience)
    for size in SIZES:
        rows = [item.row for item in best[:size]]
        yield f"{stem}.{size}.csv", list_csv(rows)
        yield f"{stem}.{size}.txt", as_lines(row.url for row in rows)


def _ailing(candidates: Sequence[Candidate], audience: Audience) -> list[PublishedRow]:
    """Returns what is safe to test when every URL fails. A probe takes an empty file for an error."""
    return sorted((one.item for one in candidates if audience.may_test(one)), key=lambda item: item.status == "dead")


def _priorities_csv(ranked: Sequence[Ranked]) -> bytes:
    lines = [f"{csv_line([item.row.url])},{item.row.category_code},{priority},{item.cost}" for item, priority in ranked]
    return as_lines([csv_line(_COLUMNS), *lines])
