"""Reads the releases in a published store. A release exists once the pointer has led to it, and never before."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from probekeeper.errors import InputError
from probekeeper.publish.changes import Change, compare_lists
from probekeeper.publish.formats import read_listed
from probekeeper.publish.manifest import (
    MANIFEST,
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
    manifest = current_release(store)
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
    """Yields the changes from `old` to `new`, without reasons; only for the lists in `names`, if given."""
    before = old.lists if old else {}
    for name in sorted(before.keys() | new.lists.keys()):
        is_same = name in before and name in new.lists and before[name].digest == new.lists[name].digest
        if not is_same and (not names or name in names):
            changes = compare_lists(name, load_list(store, old, name), load_list(store, new, name), {})
            yield from (replace(change, reason="") for change in changes)
