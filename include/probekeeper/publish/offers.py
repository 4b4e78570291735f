"""The current release of a mirror as a probe sees it: through TUF, or through the manifest of an older store."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO

import orjson
from tuf.api import exceptions
from tuf.ngclient import FetcherInterface, Updater

from probekeeper.errors import InputError
from probekeeper.publish.manifest import (
    MANIFEST,
    SIGNATURE,
    FileFacts,
    Manifest,
    file_facts,
    read_manifest,
    read_pointer,
    release_key,
)
from probekeeper.publish.mirrors import ABSENT, Mirror
from probekeeper.publish.records import VerificationError
from probekeeper.publish.repository.layout import (
    FOLDER,
    LABEL,
    ReleaseLabel,
    metadata_key,
    root_signature_key,
    target_key,
)
from probekeeper.publish.signing import OtherKeyError, PublicKey
from probekeeper.store.objects import POINTER
from probekeeper.textfiles import MAX_FILE_BYTES

MAX_POINTER_BYTES = MAX_SIGNATURE_BYTES = 4096
MAX_MANIFEST_BYTES = 16 * 2**20
_MAX_ROOT_BYTES = 512_000
_MAX_ROOTS = 256
_ANOTHER_WAY = "Try another network or mirror."


class Offer(ABC):
    label: ReleaseLabel
    # The TUF snapshot's version, or 0 without TUF.
    snapshot = 0

    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror
        # The signed facts of the files that were fetched.
        self.fetched: dict[str, FileFacts] = {}

    def fetch(self, path: str, held: bytes | None = None) -> bytes:
        """Returns a verified file of the release, such as lists/ir.txt. If `held` is that file, it is reused."""
        facts = self.facts(path)
        if facts is None:
            names = ", ".join(list(self._manifest.lists)[:200])
            raise InputError(f"The release {self.label.version} has no {path}. Choose from its lists: {names}.")
        self.fetched[path] = facts
        if held is not None and file_facts(held) == facts:
            return held
        data = self._mirror.read(self._key_of(path, facts), min(facts.bytes, MAX_FILE_BYTES))
        if file_facts(data) != facts:
            raise VerificationError(
                f"{path} does not match its signed hash: it was damaged or tampered with. {_ANOTHER_WAY}"
            )
        return data

    @abstractmethod
    def facts(self, path: str) -> FileFacts | None:
        """Returns the file's signed hash and size, or None if the release has no such file."""

    @abstractmethod
    def _key_of(self, path: str, facts: FileFacts) -> str: ...

    @property
    @abstractmethod
    def _manifest(self) -> Manifest: ...


class ManifestOffer(Offer):
    """While the pointer names the release `known`, its `files` stand in for the manifest."""

    def __init__(
        self, mirror: Mirror, key: PublicKey, known: ReleaseLabel | None, files: Mapping[str, FileFacts]
    ) -> None:
        super().__init__(mirror)
        self._key = key
        self._pointer = read_pointer(mirror.read(POINTER, MAX_POINTER_BYTES), POINTER)
        if known and known.version == self._pointer.version:
            self.label, self._files = known, files
        else:
            self.label, self._files = ReleaseLabel.of(self._manifest), {}

    def facts(self, path: str) -> FileFacts | None:
        return self._files.get(path) or self._manifest.files.get(path)

    def _key_of(self, path: str, facts: FileFacts) -> str:
        return release_key(self.label.version, path)

    @cached_property
    def _manifest(self) -> Manifest:
        version, key = self._pointer.version, self._pointer.manifest
        data = self._mirror.read(key, MAX_MANIFEST_BYTES)
        self._key.verify(data, self._mirror.read(release_key(version, SIGNATURE), MAX_SIGNATURE_BYTES), key)
        return read_manifest(data, version, key)


class TufOffer(Offer):
    """Trusts `root`. The metadata in `folder` is what stops a replay, and what need not be downloaded again."""

    def __init__(self, mirror: Mirror, root: bytes, folder: Path) -> None:
        super().__init__(mirror)
        with _explained():
            self._updater = Updater(str(folder), FOLDER, fetcher=_MirrorFetcher(mirror), bootstrap=root)
            self._updater.refresh()
        snapshot = orjson.loads((folder / "snapshot.json").read_bytes())["signed"]
        self.label, self.snapshot = ReleaseLabel.model_validate(snapshot[LABEL]), snapshot["version"]

    def facts(self, path: str) -> FileFacts | None:
        with _explained():
            target = self._updater.get_targetinfo(path)
        return FileFacts(sha256=target.hashes["sha256"], bytes=target.length) if target else None

    def _key_of(self, path: str, facts: FileFacts) -> str:
        return target_key(path, facts.sha256)

    @property
    def _manifest(self) -> Manifest:
        return read_manifest(self.fetch(MANIFEST), self.label.version, MANIFEST)


def find_first_root(mirror: Mirror, key: PublicKey) -> bytes | None:
    """Returns the first root that the key has signed, or None if the mirror has no TUF repository."""
    refusal = None
    for version in range(1, _MAX_ROOTS + 1):
        try:
            signature = mirror.read(root_signature_key(version), MAX_SIGNATURE_BYTES)
        except ABSENT:
            break
        name = metadata_key("root", version)
        root = mirror.read(name, _MAX_ROOT_BYTES)
        try:
            key.verify(root, signature, name)
        except OtherKeyError as error:
            refusal = error
        else:
            return root
    if refusal:
        raise refusal
    return None


class _MirrorFetcher(FetcherInterface):
    def __init__(self, mirror: Mirror) -> None:
        self._mirror = mirror

    @contextmanager
    def download_file(self, url: str, max_length: int) -> Iterator[IO[bytes]]:
        try:
            data = self._mirror.read(url, max_length)
        except ABSENT:
            raise exceptions.DownloadHTTPError(url, 404) from None
        yield io.BytesIO(data)

    def _fetch(self, url: str) -> Iterator[bytes]:
        raise NotImplementedError("download_file knows the limit, and reads by itself.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except exceptions.DownloadHTTPError as error:
        raise VerificationError(
            f"{error} is missing: this copy is not whole, or someone is hiding that file. {_ANOTHER_WAY}"
        ) from None
    except exceptions.ExpiredMetadataError as error:
        raise VerificationError(
            f"This copy has expired ({error}): updates are being withheld, the publisher has stopped, or this "
            f"machine's clock is wrong. {_ANOTHER_WAY}"
        ) from None
    except exceptions.BadVersionNumberError as error:
        raise VerificationError(
            f"This copy is older than one that you have seen, or mixes two ({error}). A cache may be stale, or "
            f"someone is replaying it. {_ANOTHER_WAY}"
        ) from None
    except exceptions.RepositoryError as error:
        raise VerificationError(
            f"The TUF metadata does not match its signature ({error}): it was damaged or tampered with. {_ANOTHER_WAY}"
        ) from None
