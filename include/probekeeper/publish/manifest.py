"""The two documents that hold a release together: its manifest, and the pointer to the newest one."""

import secrets
from datetime import datetime
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from probekeeper.publish.records import VerificationError, sha256

FORMAT = 1
MANIFEST = "manifest.json"
SIGNATURE = "manifest.json.minisig"
CHANGES = "changes.md"
REASONS = "reasons.json"

# Both become parts of paths, on the publisher's machine and on probes.
Version = Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z][0-9A-Za-z.-]{0,63}$")]
InnerPath = Annotated[str, StringConstraints(pattern=r"^(?:\w[\w.-]*/)*\w[\w.-]*$", max_length=200)]


class _Document(BaseModel):
    # Unknown keys pass, so that a later publisher may add some.
    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_bytes(self) -> bytes:
        return f"{self.model_dump_json(indent=1)}\n".encode()


class FileFacts(_Document):
    sha256: str
    bytes: int = Field(ge=0)


class ListFacts(_Document):
    rows: int
    # Of the rows and their statuses, and of the blocks, doubts and barred categories that rank them, if there are any.
    # While neither changes for any list, there is no new version.
    digest: str
    ranking: str = ""
    licence: str | None = None
    credit: str | None = None


class Manifest(_Document):
    format: int = FORMAT
    version: Version
    sequence: int = Field(ge=1)
    parent: Version | None
    as_of: AwareDatetime
    created_at: AwareDatetime
    summary: str
    # The release that this one repeats, if it is a rollback.
    restores: Version | None = None
    licence: str | None
    credit: str | None
    lists: dict[InnerPath, ListFacts]
    files: dict[InnerPath, FileFacts]


class Pointer(_Document):
    version: Version
    manifest: str


def file_facts(data: bytes) -> FileFacts:
    return FileFacts(sha256=sha256(data), bytes=len(data))


def release_key(version: str, path: str = "") -> str:
    return f"releases/{version}/{path}"


def new_version(as_of: datetime, sequence: int) -> str:
    """Makes a version name that sorts by age. Its random end gives each attempt a folder of its own."""
    return f"{as_of:%Y%m%d}-{sequence:06d}-{secrets.token_hex(4)}"


def sequence_of(version: str) -> int:
    return int(version.split("-")[1])


def read_pointer(data: bytes, address: str) -> Pointer:
    try:
        pointer = Pointer.model_validate_json(data)
    except ValidationError:
        pointer = None
    if pointer is None or pointer.manifest != release_key(pointer.version, MANIFEST):
        raise VerificationError(f"{address} does not point to a release. Check the address, or restore the file.")
    return pointer


def read_manifest(data: bytes, version: str, address: str) -> Manifest:
    try:
        manifest = Manifest.model_validate_json(data)
    except ValidationError:
        raise VerificationError(
            f"{address} is damaged, or needs a newer probekeeper. Restore it, or upgrade."
        ) from None
    if manifest.format > FORMAT:
        raise VerificationError(f"{address} has format {manifest.format}. Upgrade probekeeper to read it.")
    if manifest.version != version:
        raise VerificationError(f"{address} belongs to the release {manifest.version}. Restore it from a backup.")
    return manifest
