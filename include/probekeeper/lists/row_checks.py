"""Finds rows that have changed with no import or decision behind the change. It does not rely on the clock."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson
from isal import isal_zlib
from sqlalchemy import Connection, delete, insert, select

from probekeeper.lists.merging import Entry
from probekeeper.store.database import Database, batches
from probekeeper.store.schema.lists import DROP_LIST, decisions
from probekeeper.store.schema.releases import row_checks, row_marks

# A checksum of the row's cells and place, in_upstream and added_here; then retired and category_override.
Mark = list[Any]
_UNDECIDED: Mark = [False, None]
_IMPORTED = 3


class UnexplainedChange(NamedTuple):
    list_name: str
    url: str
    what: str

    def __str__(self) -> str:
        return f"{self.url} on {self.list_name} ({self.what})"


def checksum(cells: Sequence[str], position: int | None) -> int:
    return zlib.crc32(orjson.dumps((cells, position)))


def note_import(connection: Connection, list_name: str, written: Iterable[Entry]) -> None:
    marks = {
        entry.row.url: [checksum(entry.row.cells()[1:], entry.position), entry.in_upstream, entry.added_here]
        for entry in written
    }
    if marks:
        connection.execute(insert(row_marks).values(list_name=list_name, is_checked=False, packed=_pack(marks)))


class RowCheck:
    """Compares each list's marks with the stored ones. They must come from the instant that `connection` shows."""

    def __init__(self, connection: Connection) -> None:
        self.unexplained: list[UnexplainedChange] = []
        self._stored: defaultdict[str, list[Any]] = defaultdict(list)
        for row in connection.execute(select(row_marks).order_by(row_marks.c.is_checked.desc(), row_marks.c.id)):
            self._stored[row.list_name].append(row)
        self._outdated: list[int] = []
        self._fresh: dict[str, bytes] = {}
        checked = connection.execute(select(row_checks).where(row_checks.c.last_decision.is_not(None))).first()
        self.is_first = checked is None
        self._before = (checked.last_decision, checked.undone) if checked else (0, [])
        undone = select(decisions.c.id).where(decisions.c.undone_at.is_not(None)).order_by(decisions.c.id)
        newest = select(decisions.c.id).order_by(decisions.c.id.desc()).limit(1)
        self._now = connection.scalar(newest) or 0, list(connection.scalars(undone))
        is_new = (decisions.c.id > self._before[0]) | decisions.c.id.in_({*self._now[1]} - {*self._before[1]})
        since = connection.execute(select(*decisions.c["action", "note", "before"]).where(is_new)).all()
        self._decided = {entry["id"] for decision in since if decision.before for entry in decision.before["entries"]}
        self._dropped = {decision.note for decision in since if decision.action == DROP_LIST}

    def add(self, name: str, marks: Mapping[str, Mark], entry_ids: Mapping[str, int]) -> None:
        stored, packed = self._stored.pop(name, []), _pack(marks)
        if [(row.is_checked, row.packed) for row in stored] == [(True, packed)]:
            return
        self._outdated += [row.id for row in stored]
        if marks:
            self._fresh[name] = packed
        if self.is_first or name in self._dropped:
            return
        try:
            expected = _overlay(stored)
        except (isal_zlib.error, ValueError, TypeError):  # type: ignore[misc]
            self.unexplained.append(UnexplainedChange(name, "every row", "its record is damaged"))
        else:
            self.unexplained += (
                UnexplainedChange(name, url, what)
                for url, what in _differences(expected, marks)
                if entry_ids.get(url) not in self._decided
            )

    def finish(self) -> None:
        for name in list(self._stored):
            self.add(name, {}, {})

    def save(self, database: Database) -> None:
        """Stores the rows that this check saw, for the next one to start from."""
        if not (self.is_first or self._outdated or self._fresh or self._now != self._before):
            return
        with database.write() as connection:
            for batch in batches(self._outdated):
                connection.execute(delete(row_marks).where(row_marks.c.id.in_(batch)))
            if self._fresh:
                fresh = [{"list_name": name, "packed": packed} for name, packed in self._fresh.items()]
                connection.execute(insert(row_marks).values(is_checked=True), fresh)
            connection.execute(delete(row_checks))
            connection.execute(insert(row_checks).values(id=1, last_decision=self._now[0], undone=self._now[1]))


def _pack(marks: Mapping[str, Mark]) -> bytes:
    return isal_zlib.compress(orjson.dumps(marks), 1)


def _overlay(stored: Iterable[Any]) -> dict[str, Mark]:
    expected: dict[str, Mark] = {}
    for row in stored:
        for url, mark in orjson.loads(isal_zlib.decompress(row.packed)).items():
            expected[url] = mark if row.is_checked else mark + (expected.get(url, [])[_IMPORTED:] or _UNDECIDED)
    return expected


def _differences(expected: Mapping[str, Mark], found: Mapping[str, Mark]) -> Iterator[tuple[str, str]]:
    for url in {**expected, **found}:
        before, after = expected.get(url), found.get(url)
        if before == after:
            continue
        if _is_listed(before) != _is_listed(after):
            yield url, "lost" if _is_listed(before) else "added"
        elif _is_listed(before):
            yield url, "altered"
        elif before and before[_IMPORTED] and not (after and after[_IMPORTED]):
            yield url, "no longer retired"


def _is_listed(mark: Mark | None) -> bool:
    if mark is None:
        return False
    _, in_upstream, added_here, retired, _ = mark
    return bool((in_upstream or added_here) and not retired)
