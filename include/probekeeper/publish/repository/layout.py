"""Where the TUF repository's files are, and how it names its release."""

import re
from typing import Self

from pydantic import AwareDatetime, BaseModel, ConfigDict

from probekeeper.publish.manifest import Manifest, Version
from probekeeper.store.documents import StoredDocument

FOLDER = "tuf/"
TARGETS = "tuf/targets/"
TIMESTAMP = "tuf/timestamp.json"
# The key in the snapshot that holds a ReleaseLabel.
LABEL = "x-release"

# In the private store: the roots with their key, and how the last renewal left the repository.
ROOTS_FILE = "keys/tuf.json"
RENEWAL = StoredDocument("state/tuf.json", 1, "publish")

_VERSIONED = re.compile(r"tuf/(\d{1,15})\.(?!root\.)(\w+)\.json")


class ReleaseLabel(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    version: Version
    sequence: int
    as_of: AwareDatetime

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls(version=manifest.version, sequence=manifest.sequence, as_of=manifest.as_of)


def metadata_key(role: str, version: int) -> str:
    return f"{FOLDER}{version}.{role}.json"


def root_signature_key(version: int) -> str:
    """Names the minisign signature that lets a probe with that key begin at this root."""
    return f"{metadata_key('root', version)}.minisig"


def version_in(key: str) -> int:
    """Returns the version in the name of a snapshot, targets or bin file, or else 0."""
    return int(found[1]) if (found := _VERSIONED.fullmatch(key)) else 0


def target_key(path: str, sha256: str) -> str:
    folder, slash, name = path.rpartition("/")
    return f"{TARGETS}{folder}{slash}{sha256}.{name}"
