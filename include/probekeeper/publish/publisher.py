"""Makes releases: from the lists as they are now, or again from an earlier release."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import groupby

import orjson

from probekeeper.errors import ConflictError, InputError
from probekeeper.lists.records import GLOBAL
from probekeeper.progress import progress
from probekeeper.publish.changes import ChangeKind, ChangeLog, compare_lists
from probekeeper.publish.formats import GlobalRows, list_files
from probekeeper.publish.manifest import CHANGES, REASONS, ListFacts, Manifest, new_version, release_key
from probekeeper.publish.priorities import Audience
from probekeeper.publish.records import EarlierDateError, HeldError, ListState, Publication, VerificationError
from probekeeper.publish.releases import (
    current_release,
    current_with_tag,
    diff_releases,
    find_release,
    load_list,
    read_file,
    verify_release,
)
from probekeeper.publish.signing import SigningKey
from probekeeper.publish.writing import (
    ReleaseWriter,
    attempt,
    clear_attempts,
    clear_unfinished,
    copies_are_untouched,
    note_copies,
    put_public,
    refresh_copies,
)
from probekeeper.store.objects import MissingObjectError, ObjectStore
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# A rollback holds publishing by being the current release, so the hold begins at the very moment that it appears.
# This file, beside the pointer, names the rollback whose hold was lifted.
_RESUMED = "resumed.json"

AddFile = Callable[[str, bytes], None]


@dataclass(frozen=True, slots=True)
class ReleaseContents:
    """The next release's lists. They are loaded one at a time."""

    lists: Mapping[str, ListFacts]
    load: Callable[[str], ListState]
    audiences: Mapping[str, Audience]
    # Lists that were removed on purpose.
    dropped: frozenset[str] = frozenset()
    # By list, the URLs that took others' places.
    successors: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


class Publisher:
    """Makes one release. It reads the pointer first, so whatever is read later is at least as new."""

    def __init__(self, store: ObjectStore, private: ObjectStore, key: SigningKey, now: datetime) -> None:
        self.store = store
        self.key = key
        self.now = now.replace(microsecond=0)
        self.private = private
        self.parent, self._tag = current_with_tag(store)
        # The highest number that probes may have seen. It is above the parent's if the store has lost releases.
        self.sequence = self.parent.sequence if self.parent else 0
        # Names the lock that this publisher holds. An earlier attempt under the same lock has died.
        self.owner = b""
        # Called with each new manifest, which is not signed if this raises.
        self.before_signing: Callable[[Manifest], None] = lambda _: None

    def require_not_held(self) -> None:
        if self.parent and is_held(self.store, self.parent):
            self._tidy_store()
            raise HeldError(
                f"Nothing was published: publishing is held after a rollback, and {self.parent.version} stays current. "
                "Undo what was wrong, then run `probekeeper resume`."
            )

    def publish(self, draft: ReleaseContents, as_of: datetime, *, force: bool = False) -> Publication:
        as_of = as_of.astimezone(UTC).replace(microsecond=0)
        if parent := self.parent:
            if not force and _digests(parent.lists) == _digests(draft.lists):
                return self._finish(
                    parent.version, False, "No change to any row or status. The current release is still"
                )
            if as_of.date() < parent.as_of.date():
                raise EarlierDateError(
                    f"The current release is as of {parent.as_of.date()}, so none is built as of {as_of.date()}, "
                    "which is earlier. Use that date or a later one, or another home."
                )
            if not force and (missing := sorted(parent.lists.keys() - draft.lists.keys() - draft.dropped)):
                raise InputError(
                    f"The current release has the list {missing[0]}, and this database has not. Check --home and "
                    "database_url, or restore a backup. If probes should lose it, run `probekeeper publish --force`."
                )
        return self._release(as_of, draft.lists, lambda add, changes: self._write_lists(draft, add, changes))

    def roll_back(self, name: str) -> Publication:
        target = find_release(self.store, name)
        if self.parent is None or target.version == self.parent.version:
            raise InputError(f"{target.version} is the current release. Name an earlier one, or `previous`.")
        # Its files are about to get our signature anew.
        verify_release(self.store, target, self.key.public)
        return self._release(
            self.parent.as_of, target.lists, lambda add, changes: self._copy_lists(target, add, changes), target.version
        )

    def _release(
        self,
        as_of: datetime,
        lists: Mapping[str, ListFacts],
        fill: Callable[[AddFile, ChangeLog], None],
        restores: str | None = None,
    ) -> Publication:
        sequence, parent = self.sequence + 1, self.parent.version if self.parent else None
        writer, changes = ReleaseWriter(self.store, new_version(as_of, sequence), restores or parent), ChangeLog()
        with attempt(self.store, self.private, writer.version, self.owner), writer.uploading() as add:
            fill(add, changes)
            summary = changes.summary() + (f", to restore {restores}" if restores else "")
            add(CHANGES, changes.page(writer.version, parent, summary))
            add(REASONS, orjson.dumps(changes.reasons))
            manifest = Manifest(
                version=writer.version,
                sequence=sequence,
                parent=parent,
                as_of=as_of,
                created_at=self.now,
                summary=summary,
                restores=restores,
                licence=" AND ".join(sorted({facts.licence for facts in lists.values() if facts.licence})) or None,
                credit="; ".join(sorted({facts.credit for facts in lists.values() if facts.credit})) or None,
                lists=dict(lists),
                files=dict(sorted(writer.files.items())),
            )
            self.before_signing(manifest)
        try:
            writer.finish(manifest, self.key, self._tag)
        except ConflictError:
            clear_attempts(self.store, self.private, self.owner)
            raise ConflictError(
                f"Another publisher released to {self.store.address()} first, so ours was not published. Publish again."
            ) from None
        return self._finish(writer.version, True, f"Published a release ({summary}):")

    def _write_lists(self, draft: ReleaseContents, add: AddFile, changes: ChangeLog) -> None:
        global_rows = GlobalRows.of(draft.load(GLOBAL)) if GLOBAL in draft.lists else None
        earlier = self.parent.lists if self.parent else {}
        with progress("Publishing lists", len(draft.lists)) as advance:
            for name, facts in draft.lists.items():
                state = draft.load(name)
                for path, data in list_files(state, global_rows, draft.audiences[name], self._earlier_descriptor(name)):
                    add(path, data)
                if name not in earlier:
                    changes.counts[ChangeKind.ADDED] += facts.rows
                    changes.add(name, [], f"A new list. Rows: {facts.rows:,}.")
                elif earlier[name].digest != facts.digest:
                    self._log_changes(state, changes, draft.successors.get(name, {}))
                elif earlier[name].ranking != facts.ranking:
                    changes.is_reranked = True
                    changes.add(name, [], "Its priorities, or the categories that its probes get, have changed.")
                advance(1)
        for name in sorted(earlier.keys() - draft.lists.keys()):
            self._log_changes(ListState(name, []), changes, {}, "The publisher no longer has this list.")

    def _log_changes(self, state: ListState, changes: ChangeLog, moves: Mapping[str, str], remark: str = "") -> None:
        try:
            before = load_list(self.store, self.parent, state.name)
        except VerificationError as error:
            # A damaged release must not block the one that would replace it.
            log.warning("%s", error)
            changes.add(state.name, [], "The earlier copy of this list is damaged, so its changes cannot be given.")
        else:
            found = compare_lists(state.name, before, state.listed, state.reasons)
            linked = [
                replace(one, moved_to=moves.get(one.url, "")) if one.kind is ChangeKind.REMOVED else one
                for one in found
            ]
            changes.add(state.name, linked, remark)

    def _copy_lists(self, target: Manifest, add: AddFile, changes: ChangeLog) -> None:
        for path in target.files.keys() - {CHANGES, REASONS}:
            add(path, read_file(self.store, target, path))
        reason = f"Rolled back to {target.version}"
        try:
            for name, found in groupby(diff_releases(self.store, self.parent, target), lambda change: change.list_name):
                changes.add(name, [replace(change, reason=reason) for change in found])
        except VerificationError:
            changes.add("Other lists", [], "The release before this one is damaged, so no more changes can be given.")

    def _earlier_descriptor(self, name: str) -> bytes | None:
        path = f"lists/{name}.oonirun.json"
        if self.parent and path in self.parent.files:
            with suppress(VerificationError):
                return read_file(self.store, self.parent, path)
        return None

    def _finish(self, version: str, is_new: bool, outcome: str) -> Publication:
        self._tidy_store()
        address = self.store.address(release_key(version))
        return Publication(version, is_new, address, f"{outcome} {address}")

    def _tidy_store(self) -> None:
        if not copies_are_untouched(self.store, self.private):
            refresh_copies(self.store)
            note_copies(self.store, self.private)
        clear_unfinished(self.store, self.private)
        clear_attempts(self.store, self.private, self.owner)


def is_held(store: ObjectStore, current: Manifest) -> bool:
    if current.restores is None:
        return False
    try:
        return store.get(_RESUMED) != _resumption(current)
    except MissingObjectError:
        return True


def resume(ws: Workspace) -> bool:
    """Ends the hold after a rollback. Returns False if there was none."""
    current = current_release(ws.published)
    if current is None or not is_held(ws.published, current):
        return False
    put_public(ws.published, _RESUMED, _resumption(current))
    return True


def _resumption(rollback: Manifest) -> bytes:
    return orjson.dumps({"version": rollback.version})


def _digests(lists: Mapping[str, ListFacts]) -> dict[str, tuple[str, str]]:
    return {name: (facts.digest, facts.ranking) for name, facts in lists.items()}
