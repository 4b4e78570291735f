"""An object store in a folder."""

import fcntl
import hashlib
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

from probekeeper.errors import ConflictError, StoreError
from probekeeper.store.objects import MissingObjectError

_UNFINISHED = ".unfinished-"


class FolderStore:
    def __init__(self, root: Path, *, private: bool = False) -> None:
        self.root = root
        self._root_mode = 0o700 if private else 0o777

    def get(self, key: str, offset: int = 0, length: int | None = None) -> bytes:
        with self._translated_faults(key):
            try:
                with self._path(key).open("rb") as file:
                    file.seek(offset)
                    return file.read(length)
            except FileNotFoundError:
                raise MissingObjectError(f"{self.address(key)} does not exist.") from None

    def get_tagged(self, key: str) -> tuple[bytes, str]:
        data = self.get(key)
        return data, hashlib.sha256(data).hexdigest()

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
        path = self._path(key)
        unfinished = path.with_name(_UNFINISHED + secrets.token_hex(8))
        with self._translated_faults(key), ExitStack() as stack:
            if not path.parent.is_dir():
                self.root.mkdir(self._root_mode, parents=True, exist_ok=True)
                path.parent.mkdir(parents=True, exist_ok=True)
            stack.callback(unfinished.unlink, missing_ok=True)
            # The lock on the file tells `clear_unfinished` that its writer is alive.
            if same_as and _link_if_equal(Path(same_as), unfinished, data):
                stack.enter_context(_locked(unfinished, fcntl.LOCK_SH))
            else:
                file = stack.enter_context(unfinished.open("x+b"))
                fcntl.flock(file, fcntl.LOCK_SH)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            with _locked(path.parent, fcntl.LOCK_EX):
                exists = path.exists()
                if (if_absent and exists) or (if_tag and (not exists or self.get_tagged(key)[1] != if_tag)):
                    raise ConflictError(f"Another process wrote {self.address(key)} first. Run again.")
                # Never written in place: other names may share the old file.
                unfinished.replace(path)

    def keys(self, prefix: str = "") -> Iterator[str]:
        return iter(sorted(self.stamps(prefix)))

    def stamps(self, prefix: str) -> dict[str, str]:
        stamps = {}
        for key in self._files(prefix.rpartition("/")[0]):
            if key.startswith(prefix) and not _is_unfinished(key):
                with suppress(FileNotFoundError):
                    facts = os.stat(f"{self.root}/{key}")  # noqa: PTH116
                    stamps[key] = f"{facts.st_size} {facts.st_mtime_ns}"
        return stamps

    def delete(self, key: str) -> None:
        with self._translated_faults(key):
            self._path(key).unlink(missing_ok=True)

    def clear_unfinished(self, folder: str) -> None:
        for key in filter(_is_unfinished, self._files(folder, deep=bool(folder))):
            with suppress(OSError), _locked(self.root / key, fcntl.LOCK_EX | fcntl.LOCK_NB):
                self._path(key).unlink()

    def _files(self, folder: str, *, deep: bool = True) -> Iterator[str]:
        for parent, _, names in islice(os.walk(self.root / folder), None if deep else 1):
            inner = Path(parent).relative_to(self.root).as_posix()
            yield from (name if inner == "." else f"{inner}/{name}" for name in names)

    def address(self, key: str = "") -> str:
        return str(self.root / key)

    def _path(self, key: str) -> Path:
        if key.startswith("/") or ".." in key.split("/") or "\0" in key:
            raise StoreError(f"{key!r} points outside {self.root}.")
        return self.root / key

    @contextmanager
    def _translated_faults(self, key: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot use {self.address(key)}: {error.strerror}. Check disk space and permissions, then run again."
            ) from error


def _is_unfinished(key: str) -> bool:
    return key.rpartition("/")[2].startswith(_UNFINISHED)


def _link_if_equal(source: Path, link: Path, data: bytes) -> bool:
    """Gives the file a second name, if it holds `data`, nobody else owns it, and the file system allows that."""
    with suppress(OSError):
        facts = source.lstat()
        is_ours = stat.S_ISREG(facts.st_mode) and facts.st_uid == os.geteuid()
        if is_ours and facts.st_size == len(data) and source.read_bytes() == data:
            link.hardlink_to(source)
            return True
    return False


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
