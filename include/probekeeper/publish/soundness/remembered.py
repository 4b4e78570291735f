"""The last release, as the database and the private store each remember it."""

from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from probekeeper.store.documents import StoredDocument
from probekeeper.store.schema.releases import releases, row_checks
from probekeeper.workspace import Workspace

_NOTE = StoredDocument("state/release.json", 1, "publish")


class Release(NamedTuple):
    version: str
    sequence: int
    public_key: str


class Remembered(NamedTuple):
    last: Release | None
    # A publisher that was killed may or may not have made it current.
    begun: Release | None
    # The private store's, which outlives a restored database.
    noted: Release | None
    # The database is from a version that remembered nothing.
    is_inherited: bool


def recall(ws: Workspace) -> Remembered:
    with ws.db.read() as connection:
        known = {
            row.is_out: Release(row.version, row.sequence, row.public_key)
            for row in connection.execute(select(releases))
        }
        unchecked = connection.scalar(select(row_checks.c.id).where(row_checks.c.last_decision.is_(None)))
    note, noted = _NOTE.load(ws.snapshots), None
    with suppress(KeyError, TypeError):
        noted = note and Release(**note["release"])
    return Remembered(known.get(True), known.get(False), noted or None, bool(unchecked) and True not in known)


def remember(ws: Workspace, release: Release, *, is_out: bool = True) -> None:
    with ws.db.write() as connection:
        connection.execute(delete(releases).where(releases.c.is_out.in_({False, is_out})))
        connection.execute(insert(releases).values(is_out=is_out, **release._asdict()))
    if is_out:
        note_release(ws, release)


def note_release(ws: Workspace, release: Release) -> None:
    _NOTE.save(ws.snapshots, {"release": release._asdict()})
