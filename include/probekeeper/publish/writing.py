"""Puts a release into the store so that it appears whole or not at all, and clears failed attempts away."""

import logging
import re
import shutil
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from typing import Any

from probekeeper.errors import ConflictError, StoreError
from probekeeper.publish.manifest import (
    MANIFEST,
    SIGNATURE,
    FileFacts,
    Manifest,
    Pointer,
    file_facts,
    release_key,
    sequence_of,
)
from probekeeper.publish.records import VerificationError
from probekeeper.publish.releases import current_release, list_releases, read_file
from probekeeper.publish.signing import SigningKey
from probekeeper.store.documents import StoredDocument
from probekeeper.store.folder import FolderStore
from probekeeper.store.objects import POINTER, ObjectStore, find_object, fingerprint

log = logging.getLogger(__name__)

NOTES = "publishing/"
_COPIES = "latest/"
_COPIED = StoredDocument("state/copies.json", 1, "publish")
_LASTING_TUF_FILE = re.compile(r"tuf/(targets/.+|\d+\.(?!root\.).+)")
_THREADS = 8
_CACHING = {"releases": "public, max-age=31536000, immutable", "latest": "public, max-age=300"}
_CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "html": "text/html; charset=utf-8",
    "json": "application/json",
    "md": "text/markdown; charset=utf-8",
}


def object_headers(key: str) -> dict[str, Any]:
    """Returns the content type and cache header of any key in the published store, as `put` takes them."""
    folder = "releases" if _LASTING_TUF_FILE.fullmatch(key) else key.partition("/")[0]
    return {
        "content_type": _CONTENT_TYPES.get(key.rpartition(".")[2], "text/plain; charset=utf-8"),
        "cache_control": _CACHING.get(folder, "no-cache"),
    }


def put_public(store: ObjectStore, key: str, data: bytes, **options: Any) -> None:
    store.put(key, data, **object_headers(key), **options)


class ReleaseWriter:
    """Writes into the version's own folder, which nothing points to until `finish`.

    A file that the release `like` has too is shared with it, where the store can do that.
    """

    def __init__(self, store: ObjectStore, version: str, like: str | None) -> None:
        self.like = like
        self.store = store
        self.version = version
        self.files: dict[str, FileFacts] = {}

    @contextmanager
    def uploading(self) -> Iterator[Callable[[str, bytes], None]]:
        """Yields a function that adds a file. All are stored when the block ends."""
        with in_parallel() as submit:

            def add(path: str, data: bytes) -> None:
                self.files[path] = file_facts(data)
                submit(partial(self._put, path, data))

            yield add

    def finish(self, manifest: Manifest, key: SigningKey, tag: str | None) -> None:
        """Signs the release and points to it. Raises ConflictError if the pointer no longer has `tag`."""
        data = manifest.to_bytes()
        self._put(SIGNATURE, key.sign(data, f"release:{self.version}\tsequence:{manifest.sequence}"))
        self._put(MANIFEST, data)
        try:
            self.store.put(
                POINTER,
                Pointer(version=self.version, manifest=release_key(self.version, MANIFEST)).to_bytes(),
                **object_headers(POINTER),
                if_absent=tag is None,
                if_tag=tag,
            )
        except ConflictError:
            # If the reply to our write was lost, the client's retry has met our own pointer.
            now = current_release(self.store)
            if now is None or now.version != self.version:
                raise

    def _put(self, path: str, data: bytes) -> None:
        same_as = self.like and self.store.address(release_key(self.like, path))
        put_public(self.store, release_key(self.version, path), data, same_as=same_as)


def copies_are_untouched(published: ObjectStore, private: ObjectStore) -> bool:
    """Whether the pointer and latest/ are as `note_copies` found them."""
    return (_COPIED.load(private) or {}).get("fingerprint") == _copies_fingerprint(published)


def note_copies(published: ObjectStore, private: ObjectStore) -> None:
    _COPIED.save(private, {"fingerprint": _copies_fingerprint(published)})


def _copies_fingerprint(store: ObjectStore) -> str:
    return fingerprint({**store.stamps(_COPIES), POINTER: store.get_tagged(POINTER)[1]})


def refresh_copies(store: ObjectStore) -> None:
    """Makes latest/ equal to the current release, whatever a crash or a slower publisher has left there.

    These files are never shared with the release: people open them, and an editor may save in place.
    """
    copied = None
    while (manifest := current_release(store)) and manifest.version != copied:
        present = {key.removeprefix(_COPIES) for key in store.keys(_COPIES)}
        with in_parallel() as submit:
            for path in manifest.files:
                submit(partial(_refresh_copy, store, manifest, path, path in present))
            for path in present - {*manifest.files, MANIFEST, SIGNATURE}:
                submit(partial(store.delete, _COPIES + path))
        for path in (SIGNATURE, MANIFEST):
            data = store.get(release_key(manifest.version, path))
            if find_object(store, _COPIES + path) != data:
                put_public(store, _COPIES + path, data)
        copied = manifest.version


def _refresh_copy(store: ObjectStore, manifest: Manifest, path: str, is_present: bool) -> None:
    copy = find_object(store, _COPIES + path) if is_present else None
    if copy is None or file_facts(copy) != manifest.files[path]:
        try:
            put_public(store, _COPIES + path, read_file(store, manifest, path))
        except VerificationError as error:
            log.warning("%s Or run `probekeeper publish --force`.", error)


@contextmanager
def in_parallel() -> Iterator[Callable[[Callable[[], None]], None]]:
    """Yields a function that runs jobs in threads. Few wait at a time, and the first failure stops the rest."""
    pool = ThreadPoolExecutor(_THREADS)
    waiting: deque[Future[None]] = deque()

    def submit(job: Callable[[], None]) -> None:
        waiting.append(pool.submit(job))
        if len(waiting) > 3 * _THREADS:
            waiting.popleft().result()

    try:
        yield submit
        for future in waiting:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def attempt(published: ObjectStore, private: ObjectStore, version: str, owner: bytes) -> Iterator[None]:
    """Notes that a release is under way, so that its files are cleared away if it fails or is killed."""
    private.put(NOTES + version, owner)
    try:
        yield
    except Exception:
        # The store is the likely cause.
        with suppress(StoreError):
            erase_release(published, version)
            private.delete(NOTES + version)
        raise


def clear_attempts(published: ObjectStore, private: ObjectStore, owner: bytes) -> None:
    """Erases each attempt whose sequence number another release took, or whose `owner` has gone on without it.

    Another owner's later attempt may still be running.
    """
    noted = [key.removeprefix(NOTES) for key in private.keys(NOTES)]
    if not noted:
        return
    oldest = min(map(sequence_of, noted))
    releases = takewhile(lambda manifest: manifest.sequence >= oldest, list_releases(published))
    winners = {manifest.sequence: manifest.version for manifest in releases}
    for version in noted:
        winner, is_later = winners.get(sequence_of(version)), sequence_of(version) > max(winners, default=0)
        if winner or (owner and is_later and find_object(private, NOTES + version) == owner):
            if winner != version:
                erase_release(published, version)
            private.delete(NOTES + version)


def clear_unfinished(published: ObjectStore, private: ObjectStore) -> None:
    """Removes the half-written files of killed publishers."""
    for store, folders in ((published, ("", _COPIES, "tuf/")), (private, ("keys/", "state/", NOTES))):
        for folder in folders:
            store.clear_unfinished(folder)


def erase_release(store: ObjectStore, version: str) -> None:
    store.delete(release_key(version, MANIFEST))
    if isinstance(store, FolderStore):
        # Deleting by key would leave empty folders and half-written files.
        shutil.rmtree(store.address(release_key(version)), ignore_errors=True)
    delete_all(store, list(store.keys(release_key(version))))


def delete_all(store: ObjectStore, keys: Iterable[str]) -> None:
    with in_parallel() as submit:
        for key in keys:
            submit(partial(store.delete, key))
