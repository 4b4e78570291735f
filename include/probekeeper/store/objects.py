"""What the snapshot store and the published store are to the rest of the package."""

from collections.abc import Iterator
from typing import Protocol

from probekeeper.errors import StoreError

# The object of the published store that names the current release.
POINTER = "latest.json"


class MissingObjectError(StoreError):
    """No object has that key."""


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
    ) -> None:
        """Writes an object. Raises ConflictError if a condition does not hold."""
        ...

    def keys(self, prefix: str = "") -> Iterator[str]:
        """Every key that starts with the prefix, in order."""
        ...

    def delete(self, key: str) -> None: ...

    def address(self, key: str = "") -> str:
        """The path or s3:// URL, for people."""
        ...


def has_object(store: ObjectStore, key: str) -> bool:
    try:
        store.get(key)
    except MissingObjectError:
        return False
    return True


def lies_inside(address: str, store: ObjectStore) -> bool:
    return f"{address.rstrip('/')}/".startswith(f"{store.address().rstrip('/')}/")
