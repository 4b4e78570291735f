"""What the snapshot store and the published store are to the rest of the package."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Protocol

import orjson

from probekeeper.errors import StoreError

# The object of the published store that names the current release.
POINTER = "latest.json"


class MissingObjectError(StoreError):
    """No object has that key."""


class AccessDeniedError(StoreError):
    """The server refuses. To a reader who may not list the objects, it also says this of a missing one."""


class ObjectStore(Protocol):
    """Keeps bytes by key. Objects appear whole or not at all. Faults are raised as StoreError."""

    def get(self, key: str, offset: int = 0, length: int | None = None) -> bytes: ...

    def get_tagged(self, key: str) -> tuple[bytes, str]:
        """The object, and the tag that `put` takes to replace exactly this version."""
        ...

    def put(
        self,
        key: str,
        data: bytes,
        *,
        content_type: str = "application/octet-stream",
        cache_control: str | None = None,
        if_absent: bool = False,
        if_tag: str | None = None,
        same_as: str | None = None,
    ) -> None:
        """Writes an object. Raises ConflictError if a condition does not hold.

        `same_as` is the address of an object that may have the same bytes. If it has, a folder stores them once.
        """
        ...

    def keys(self, prefix: str = "") -> Iterator[str]:
        """Every key that starts with the prefix, in order."""
        ...

    def stamps(self, prefix: str) -> dict[str, str]:
        """Every key that starts with the prefix, and a text that changes when it is written. Reads no object."""
        ...

    def delete(self, key: str) -> None: ...

    def clear_unfinished(self, folder: str) -> None:
        """Removes what killed writers left in and below the folder. For "", only the top folder is cleared."""
        ...

    def address(self, key: str = "") -> str:
        """The path or s3:// URL, for people."""
        ...


def has_object(store: ObjectStore, key: str) -> bool:
    return find_object(store, key) is not None


def find_object(store: ObjectStore, key: str) -> bytes | None:
    try:
        return store.get(key)
    except MissingObjectError:
        return None


def fingerprint(stamps: Mapping[str, str]) -> str:
    """Sums stamps up, so that one comparison shows whether any of those objects was touched."""
    return hashlib.sha256(orjson.dumps(stamps, option=orjson.OPT_SORT_KEYS)).hexdigest()


def lies_inside(address: str, store: ObjectStore) -> bool:
    return f"{address.rstrip('/')}/".startswith(f"{store.address().rstrip('/')}/")
