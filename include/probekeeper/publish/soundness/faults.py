"""Finds what must stop a release, and words its cause and the way out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from sqlalchemy import delete, insert, select

from probekeeper.errors import UnsoundStateError
from probekeeper.lists.row_checks import RowCheck, UnexplainedChange
from probekeeper.private_store import KEY_FILE, NEW_KEY_ADVICE
from probekeeper.publish.changes import ChangeKind, compare_lists
from probekeeper.publish.manifest import Manifest
from probekeeper.publish.publisher import ReleaseContents
from probekeeper.publish.records import VerificationError
from probekeeper.publish.releases import current_release, list_releases, load_list, verify_release
from probekeeper.publish.signing import PublicKey
from probekeeper.publish.soundness.older_database import highest_sequence, unexplained_rows
from probekeeper.store.documents import StoredDocument
from probekeeper.store.objects import POINTER, MissingObjectError
from probekeeper.store.schema.releases import releases, row_checks
from probekeeper.workspace import Workspace

_NOTE = StoredDocument("state/release.json", 1, "publish")


class Release(NamedTuple):
    version: str
    sequence: int
    public_key: str


class LastRelease(NamedTuple):
    last: Release | None
    # A publisher that was killed may or may not have made it current.
    begun: Release | None
    # The private store's, which outlives a restored database.
    noted: Release | None
    # The database is from a version that recorded no release.
    predates_records: bool


def load_last_release(ws: Workspace) -> LastRelease:
    with ws.db.read() as connection:
        known = {
            row.is_out: Release(row.version, row.sequence, row.public_key)
            for row in connection.execute(select(releases))
        }
        unchecked = connection.scalar(select(row_checks.c.id).where(row_checks.c.last_decision.is_(None)))
    note, noted = _NOTE.load(ws.snapshots), None
    with suppress(KeyError, TypeError):
        noted = note and Release(**note["release"])
    return LastRelease(known.get(True), known.get(False), noted or None, bool(unchecked) and True not in known)


def save_last_release(ws: Workspace, release: Release, *, is_out: bool = True) -> None:
    with ws.db.write() as connection:
        connection.execute(delete(releases).where(releases.c.is_out.in_({False, is_out})))
        connection.execute(insert(releases).values(is_out=is_out, **release._asdict()))
    if is_out:
        note_release(ws, release)


def note_release(ws: Workspace, release: Release) -> None:
    _NOTE.save(ws.snapshots, {"release": release._asdict()})


_ROWS_NAMED = 30
_FORCE = "`probekeeper publish --force`"


def require_current(ws: Workspace) -> None:
    try:
        current_release(ws.published)
    except (MissingObjectError, VerificationError) as error:
        raise UnsoundStateError(
            f"{error} If you cannot, delete {ws.published.address(POINTER)}, and run {_FORCE}."
        ) from None


class ReleaseCheck:
    """Compares the current release with what the database and the private store recorded. Needs the publish lock."""

    def __init__(self, ws: Workspace, current: Manifest | None, key: PublicKey) -> None:
        self._ws, self._current, self._key = ws, current, key
        known = self._known = load_last_release(ws)
        came_out = current and known.begun and known.begun.version == current.version
        self._last = known.begun if came_out else known.last
        self._predates_records = known.predates_records and not (self._last or known.noted)
        witnesses = [release for release in (self._last, known.noted) if release]
        if self._predates_records and (highest := highest_sequence(ws, current)):
            witnesses.append(Release("", highest, ""))
        self._newest = max(witnesses, key=lambda release: release.sequence, default=None)
        self.sequence = max(self._newest.sequence if self._newest else 0, current.sequence if current else 0)
        self._store_is_older = self.sequence > (current.sequence if current else 0)

    def store_faults(self, *, force: bool = False) -> Iterator[str]:
        """Yields the faults of the key and the published store. Raises for one that `force` may not accept."""
        if self.key_has_changed():
            cause = "The signing key is not the one that signed the last release, so probes would refuse the next."
            if force and not self._ws.settings.signing_key:
                raise UnsoundStateError(f"{cause} {self._key_advice()}")
            yield f"{cause} {self._key_advice()}"
        if self._store_is_older:
            found = f"ends at release {self._current.sequence}" if self._current else "has no current release"
            seen = f"release {self.sequence}" if self._newest and self._newest.version else "a later one"
            yield (
                f"The published store {self._ws.published.address()} {found}, but probes may have seen {seen}. Check "
                f"the setting published and the disk, or put the newest copy back. If it is lost, {_FORCE} goes on "
                f"with release {self.sequence + 1}."
            )

    def database_faults(self, draft: ReleaseContents, rows: RowCheck, lost: Sequence[tuple[str, str]]) -> Iterator[str]:
        if lost:
            yield (
                "Curators removed these rows, and this database has lost those decisions: "
                f"{named([f'{url} on {list_name}' for list_name, url in lost])}. {_FORCE} retires them again."
            )
        if self.database_is_older and self._current:
            changes = list(self._changes_since(self._current, draft))
            missing = sorted(self._current.lists.keys() - draft.lists.keys())
            yield (
                f"The database {self._ws.db} does not know the current release, {self._current.version}: it is new, "
                "or from an older backup, and lacks the decisions since. "
                + (f"The current release has the list {missing[0]}, and this database has not. " if missing else "")
                + (f"Publishing would change these rows: {named(changes)}. " if changes else "")
                + "Check --home and database_url, or restore a newer backup. If there is none, import the lists, "
                f"`probekeeper retire` each row that must not come back, and run {_FORCE}."
            )
        unexplained = rows.unexplained
        if rows.is_first and not self.database_is_older:
            unexplained = list(unexplained_rows(self._ws, draft))
        if unexplained:
            yield (
                f"Rows have changed in the database {self._ws.db}, and no import or decision explains it: "
                f"{named(unexplained)}. It is damaged, edited by hand, or from an older backup. Restore the newest "
                f"backup into an empty database. Or mend the rows with `import`, `add` and `retire`, and run {_FORCE}."
            )

    @cached_property
    def database_is_older(self) -> bool:
        if self._predates_records or self._current is None:
            return False
        if self._last and (self._last.version == self._current.version or self._last.sequence > self._current.sequence):
            return False
        # A rollback holds no decision, so it does not matter who made it.
        for manifest in list_releases(self._ws.published):
            if self._last and manifest.version == self._last.version:
                return False
            if not manifest.restores:
                break
        return True

    def adopt(self) -> None:
        """Records the newest release that anything knows of, once the faults are mended or accepted."""
        release = self._newest
        if self._current and not self._store_is_older and not (release and release.version == self._current.version):
            release = Release(self._current.version, self.sequence, "" if self.key_has_changed() else str(self._key))
        if release and release != self._known.last:
            save_last_release(self._ws, release)
        elif release and release != self._known.noted:
            note_release(self._ws, release)

    def key_has_changed(self) -> bool:
        if self._newest and self._newest.public_key and self._newest.sequence == self.sequence:
            return self._newest.public_key != str(self._key)
        if self._current is None:
            return False
        try:
            verify_release(self._ws.published, self._current, self._key)
        except (VerificationError, MissingObjectError):
            return True
        return False

    def _key_advice(self) -> str:
        if self._ws.settings.signing_key:
            return (
                f"Put signing_key back as it was. To change the key on purpose, run {_FORCE}, "
                "and give the new `probekeeper public-key` to every probe that does not use TUF."
            )
        return (
            f"Set signing_key as it was, or restore {self._ws.snapshots.address(KEY_FILE)} from a backup. "
            f"If you cannot get it back, {NEW_KEY_ADVICE}."
        )

    def _changes_since(self, current: Manifest, draft: ReleaseContents) -> Iterator[UnexplainedChange]:
        """Yields the rows that would change. Those that would come back are first: one may endanger somebody."""
        words = {
            ChangeKind.ADDED: "would be listed",
            ChangeKind.REMOVED: "would leave",
            ChangeKind.EDITED: "would change",
        }
        changes = []
        for name in sorted(current.lists.keys() & draft.lists.keys()):
            if current.lists[name].digest != draft.lists[name].digest:
                with suppress(VerificationError):
                    before = load_list(self._ws.published, current, name)
                    changes += list(compare_lists(name, before, draft.load(name).listed, {}))
        for kind, what in words.items():
            yield from (
                UnexplainedChange(change.list_name, change.url, what) for change in changes if change.kind is kind
            )


def named(rows: Sequence[object]) -> str:
    more = f", and {len(rows) - _ROWS_NAMED:,} more" if len(rows) > _ROWS_NAMED else ""
    return ", ".join(map(str, rows[:_ROWS_NAMED])) + more
