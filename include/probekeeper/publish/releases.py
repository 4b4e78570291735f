"""Reads the releases in a published store. A release exists once the pointer has led to it, and never before."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby

import orjson

from probekeeper.errors import InputError
from probekeeper.publish.changes import Change, ChangeKind, compare_lists
from probekeeper.publish.formats import read_listed
from probekeeper.publish.manifest import (
    MANIFEST,
    REASONS,
    SIGNATURE,
    Manifest,
    file_facts,
    read_manifest,
    read_pointer,
    release_key,
)
from probekeeper.publish.records import PublishedRow, VerificationError
from probekeeper.publish.signing import PublicKey
from probekeeper.store.objects import POINTER, MissingObjectError, ObjectStore


def current_release(store: ObjectStore) -> Manifest | None:
    return current_with_tag(store)[0]


def current_with_tag(store: ObjectStore) -> tuple[Manifest | None, str | None]:
    """Returns the current release and the pointer's tag. The pointer can be moved only while it has that tag."""
    try:
        data, tag = store.get_tagged(POINTER)
    except MissingObjectError:
        return None, None
    return load_manifest(store, read_pointer(data, store.address(POINTER)).version), tag


def load_manifest(store: ObjectStore, version: str) -> Manifest:
    key = release_key(version, MANIFEST)
    try:
        return read_manifest(store.get(key), version, store.address(key))
    except MissingObjectError as error:
        raise MissingObjectError(f"{error} Restore the release {version} from a backup.") from None


def list_releases(store: ObjectStore) -> Iterator[Manifest]:
    """Yields the releases, newest first, until it reaches one that the operator has deleted."""
    return _back_from(store, current_release(store))


def _back_from(store: ObjectStore, manifest: Manifest | None) -> Iterator[Manifest]:
    while manifest:
        yield manifest
        try:
            parent = load_manifest(store, manifest.parent) if manifest.parent else None
        except MissingObjectError:
            return
        manifest = parent if parent and parent.sequence < manifest.sequence else None


def find_release(store: ObjectStore, name: str) -> Manifest:
    """Finds a release by version, by sequence number, or as `latest` or `previous`."""
    for age, manifest in enumerate(list_releases(store)):
        if name in (manifest.version, str(manifest.sequence), {0: "latest", 1: "previous"}.get(age)):
            return manifest
    raise InputError(f"{store.address()} has no release {name}. `probekeeper releases` lists those that it has.")


def verify_release(store: ObjectStore, manifest: Manifest, public_key: PublicKey) -> None:
    """Raises VerificationError unless this very manifest is signed with the key."""
    key = release_key(manifest.version, MANIFEST)
    data = store.get(key)
    public_key.verify(data, store.get(release_key(manifest.version, SIGNATURE)), store.address(key))
    if Manifest.model_validate_json(data) != manifest:
        raise VerificationError(f"{store.address(key)} changed while it was read. Find out who writes there.")


def read_file(store: ObjectStore, manifest: Manifest, path: str) -> bytes:
    key = release_key(manifest.version, path)
    try:
        data = store.get(key)
    except MissingObjectError:
        data = None
    if data is None or file_facts(data) != manifest.files.get(path):
        raise VerificationError(f"{store.address(key)} is missing or differs from its manifest. Restore it.")
    return data


def load_list(store: ObjectStore, manifest: Manifest | None, name: str) -> list[PublishedRow]:
    """Returns a list's rows in a release, or none if the release lacks that list."""
    if manifest is None or name not in manifest.lists:
        return []
    return read_listed(*(read_file(store, manifest, f"lists/{name}.{ending}") for ending in ("csv", "status.csv")))


def diff_releases(
    store: ObjectStore, old: Manifest | None, new: Manifest, names: Collection[str] = ()
) -> Iterator[Change]:
    """Yields the changes from `old` to `new`, for the lists in `names` or all. Only a status has its reason."""
    before = old.lists if old else {}
    for name in sorted(before.keys() | new.lists.keys()):
        is_same = name in before and name in new.lists and before[name].digest == new.lists[name].digest
        if not is_same and (not names or name in names):
            yield from compare_lists(name, load_list(store, old, name), load_list(store, new, name), {})


def explained_changes(
    store: ObjectStore, old: Manifest, new: Manifest, names: Collection[str] = ()
) -> Iterator[Change]:
    """Yields the changes with the reasons that the releases between the two gave, and links each move's halves."""
    given = _reasons_between(store, old, new)
    for name, found in groupby(diff_releases(store, old, new, names), lambda change: change.list_name):
        whole = "A new list." if name not in old.lists else "" if name in new.lists else "The list was dropped."
        changes = []
        for change in found:
            record = given.get((name, change.kind, change.url), {})
            reason = change.reason or whole or record.get("reason", "")
            changes.append(replace(change, reason=reason, moved_to=record.get("moved_to", "")))
        added = {change.url for change in changes if change.kind is ChangeKind.ADDED}
        sources = {change.moved_to: change.url for change in changes if change.moved_to in added}
        for change in changes:
            moved_from = sources.get(change.url, "") if change.kind is ChangeKind.ADDED else ""
            yield replace(change, moved_to=change.moved_to if change.moved_to in added else "", moved_from=moved_from)


def _reasons_between(store: ObjectStore, old: Manifest, new: Manifest) -> dict[tuple[str, str, str], dict[str, str]]:
    """Returns the latest record of each change. A release that is damaged, deleted or without the file gives none."""
    found: dict[tuple[str, str, str], dict[str, str]] = {}
    for release in _back_from(store, new) if new.sequence > old.sequence else ():
        with suppress(VerificationError):
            for record in orjson.loads(read_file(store, release, REASONS)):
                found.setdefault((record["list"], record["change"], record["url"]), record)
        if release.parent == old.version or release.sequence <= old.sequence + 1:
            break
    return found
