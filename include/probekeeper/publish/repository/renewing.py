"""Brings the TUF repository up to the current release, and renews its timestamp.

Every other file gets a new name, and the timestamp moves last and only if it has not moved since it was read. So an
update appears whole, and never undoes a later one. Versions count from the clock, so they rise even after a restore.
"""

import logging
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any

from tuf.api.exceptions import RepositoryError
from tuf.api.metadata import Metadata, Root, Snapshot

from probekeeper.errors import ConflictError
from probekeeper.publish.manifest import MANIFEST, SIGNATURE, FileFacts, Manifest, file_facts, release_key
from probekeeper.publish.records import VerificationError
from probekeeper.publish.releases import current_release, list_releases, load_manifest, verify_release
from probekeeper.publish.repository.layout import (
    FOLDER,
    LABEL,
    RENEWAL,
    TARGETS,
    TIMESTAMP,
    ReleaseLabel,
    metadata_key,
    target_key,
    version_in,
)
from probekeeper.publish.repository.reminders import warn_if_late
from probekeeper.publish.repository.roles import MOST_FILES_WITHOUT_BINS, Files, RoleSigner
from probekeeper.publish.repository.roots import RootChain
from probekeeper.publish.signing import SigningKey
from probekeeper.publish.writing import delete_all, in_parallel, put_public
from probekeeper.store.objects import POINTER, MissingObjectError, find_object, fingerprint
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# How long the snapshot, targets and bins outlast the timestamp: when signed, and at the least.
_ROLES_LIFE, _ROLES_MARGIN = timedelta(days=120), timedelta(days=30)
# For a probe in the middle of an update, and a cache or mirror that lags.
_UPDATES_KEPT = 10
_TRIES = 8


class Repository:
    """Needs the publish lock."""

    def __init__(self, ws: Workspace, key: SigningKey) -> None:
        self._ws, self._store, self._key = ws, ws.published, key
        self._now = ws.now().replace(microsecond=0)

    def roots(self) -> RootChain:
        return RootChain(self._store, self._ws.snapshots, self._key, self._now)

    def renew(self, *, afresh: bool = False) -> None:
        """Signs what has changed or falls due, or everything if `afresh`, and then the timestamp."""
        warn_if_late(self._ws)
        for _ in range(_TRIES):
            with suppress(ConflictError):
                pointer = self._store.get(POINTER)
                self._update(afresh)
                # Another publisher's rollback may need a file that we have just cleared away.
                if self._store.get(POINTER) == pointer:
                    return
        raise ConflictError(f"Other publishers keep changing {self._store.address(FOLDER)}. Stop them, and run again.")

    def _update(self, afresh: bool) -> None:
        # The timestamp is read first, so neither the release nor the keys are older than those that it replaces.
        timestamp, tag = self._read_timestamp()
        stamps, roots = self._stamps(), self.roots()
        manifest = current_release(self._store)
        if manifest is None:
            return
        files = self._signed_files(manifest)
        roots.prepare()
        note = RENEWAL.load(self._ws.snapshots) or {}
        seen, noted = _version_of(timestamp), note.get("timestamp", 0)
        is_untouched = not afresh and seen >= noted and note.get("fingerprint") == fingerprint(stamps)
        # A snapshot may never lose a role. Without the note, probes may have seen bins.
        had_bins = note.get("has_bins", metadata_key("root", 1) in stamps) or any(map(_is_a_bin, stamps))
        floor = max(int(self._ws.now().timestamp() * 1000), seen, noted, *map(version_in, stamps))
        roles = RoleSigner(roots.online_signer, floor, had_bins or len(files) > MOST_FILES_WITHOUT_BINS)
        expires = (self._now + timedelta(days=self._ws.settings.timestamp_days)).replace(microsecond=0)
        earlier = (
            self._earlier_snapshot(timestamp, roots.newest) if is_untouched and roles.has_bins == had_bins else None
        )
        label = ReleaseLabel.of(manifest)
        snapshot = self._carried_on(earlier, roles, label, files) if earlier else None
        if snapshot is None or snapshot.is_expired(expires + _ROLES_MARGIN):
            roles.written.clear()
            snapshot = roles.snapshot(label, files, expires + _ROLES_LIFE)

        with in_parallel() as submit:
            for path, facts in files.items():
                is_present = target_key(path, facts.sha256) in stamps
                if not (is_present and is_untouched):
                    submit(partial(self._put_target, manifest.version, path, facts, is_present))
            for key, data in roles.written.items():
                submit(partial(put_public, self._store, key, data, if_absent=True))
        roots.publish(newest_too=False)
        put_public(self._store, TIMESTAMP, roles.timestamp(snapshot, expires), if_absent=tag is None, if_tag=tag)
        note |= {"timestamp": roles.version, "has_bins": roles.has_bins}
        if "fingerprint" not in note:
            RENEWAL.save(self._ws.snapshots, note)
        roots.publish(newest_too=True)

        # No timestamp has led to these, and now none can: their publisher died, or will find that ours came first.
        litter = {key for key in stamps if version_in(key) > seen}
        delete_all(self._store, litter)
        self._clear_superseded(stamps.keys() - litter, snapshot, files)
        RENEWAL.save(self._ws.snapshots, note | {"fingerprint": fingerprint(self._stamps())})

    def _read_timestamp(self) -> tuple[bytes, str | None]:
        try:
            return self._store.get_tagged(TIMESTAMP)
        except MissingObjectError:
            return b"", None

    def _stamps(self) -> dict[str, str]:
        return {key: stamp for key, stamp in self._store.stamps(FOLDER).items() if key != TIMESTAMP}

    def _signed_files(self, manifest: Manifest) -> Files:
        verify_release(self._store, manifest, self._key.public)
        return self._all_files(manifest)

    def _all_files(self, manifest: Manifest) -> Files:
        own = {path: self._store.get(release_key(manifest.version, path)) for path in (MANIFEST, SIGNATURE)}
        return manifest.files | {path: file_facts(data) for path, data in own.items()}

    def _earlier_snapshot(self, timestamp: bytes, root: Root) -> Snapshot | None:
        """Returns the snapshot that the timestamp names, if the root accepts both."""
        with suppress(RepositoryError, MissingObjectError):
            version = _verified(root, "timestamp", timestamp).snapshot_meta.version
            return _verified(root, "snapshot", self._store.get(metadata_key("snapshot", version)))
        return None

    def _carried_on(self, earlier: Snapshot, roles: RoleSigner, label: ReleaseLabel, files: Files) -> Snapshot | None:
        """Returns a snapshot of the release that reuses all it can of the earlier one."""
        version = earlier.unrecognized_fields[LABEL]["version"]
        if version == label.version:
            return earlier
        try:
            before = self._signed_files(load_manifest(self._store, version))
        except (VerificationError, MissingObjectError):
            return None
        return roles.next_snapshot(earlier, before, label, files)

    def _put_target(self, version: str, path: str, facts: FileFacts, is_present: bool) -> None:
        key, source = target_key(path, facts.sha256), release_key(version, path)
        if is_present and self._read_if_whole(key, facts) is not None:
            return
        if (data := self._read_if_whole(source, facts)) is not None:
            put_public(self._store, key, data, same_as=self._store.address(source))
        else:
            self._store.delete(key)
            log.warning("%s is missing or damaged. Run `probekeeper publish --force`.", self._store.address(source))

    def _read_if_whole(self, key: str, facts: FileFacts) -> bytes | None:
        data = find_object(self._store, key)
        return data if data is not None and file_facts(data) == facts else None

    def _clear_superseded(self, earlier: Collection[str], newest: Snapshot, files: Files) -> None:
        """Deletes those of the earlier files that none of the last few updates needs."""
        keep = min(self._ws.settings.keep_releases or _UPDATES_KEPT, _UPDATES_KEPT)
        versions = sorted({newest.version, *(version_in(key) for key in earlier if key.endswith(".snapshot.json"))})
        if len(versions) <= keep:
            return
        needed = {*_files_of(newest), *_targets_of(files)}
        for version in versions[-keep:]:
            with suppress(RepositoryError, MissingObjectError, AttributeError):
                data = self._store.get(metadata_key("snapshot", version))
                needed.update(_files_of(Metadata[Snapshot].from_bytes(data).signed))
        with suppress(VerificationError, MissingObjectError):
            for manifest in islice(list_releases(self._store), keep):
                needed.update(_targets_of(self._all_files(manifest)))
        unneeded = {key for key in earlier if key not in needed and (version_in(key) or key.startswith(TARGETS))}
        # Snapshots go last, so that the next publisher goes on with this if we are killed.
        snapshots = {key for key in unneeded if key.endswith(".snapshot.json") and version_in(key)}
        delete_all(self._store, unneeded - snapshots)
        delete_all(self._store, snapshots)


def _verified(root: Root, role: str, data: bytes) -> Any:
    metadata: Metadata[Any] = Metadata.from_bytes(data)
    root.verify_delegate(role, metadata.signed_bytes, metadata.signatures)
    if metadata.signed.type != role:
        raise RepositoryError(f"not a {role}")
    return metadata.signed


def _is_a_bin(key: str) -> bool:
    return key.endswith(".00.json") and not key.startswith(TARGETS)


def _files_of(snapshot: Snapshot) -> Iterable[str]:
    yield metadata_key("snapshot", snapshot.version)
    yield from (metadata_key(name.removesuffix(".json"), meta.version) for name, meta in snapshot.meta.items())


def _targets_of(files: Files) -> Iterable[str]:
    return (target_key(path, facts.sha256) for path, facts in files.items())


def _version_of(timestamp: bytes) -> int:
    """Returns its version, whoever signed it, or 0 if it is damaged."""
    try:
        return version_in(metadata_key("timestamp", Metadata.from_bytes(timestamp).signed.version))
    except RepositoryError:
        return 0
