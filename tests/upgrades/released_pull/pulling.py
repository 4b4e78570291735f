"""Keeps a probe's copy of one list up to date. Nothing is written until all of it is verified."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import orjson
from filelock import FileLock

from probekeeper.errors import InputError
from probekeeper.publish.manifest import (
    CHANGES,
    POINTER,
    SIGNATURE,
    Manifest,
    file_facts,
    read_manifest,
    read_pointer,
    release_key,
)
from probekeeper.publish.records import VerificationError
from probekeeper.publish.remotes import Read
from probekeeper.publish.signing import PublicKey
from probekeeper.textfiles import MAX_FILE_BYTES, write_file

MAX_POINTER_BYTES = MAX_SIGNATURE_BYTES = 4096
MAX_MANIFEST_BYTES = 16 * 2**20


@dataclass(frozen=True, slots=True)
class Pulled:
    path: Path
    version: str
    sequence: int
    as_of: date
    is_new: bool


def release_path(wanted: str) -> str:
    """`ir` stands for lists/ir.txt, and `ir.csv` for lists/ir.csv."""
    if wanted == CHANGES:
        return wanted
    folder, _, name = wanted.lower().rpartition("/")
    return f"{folder or 'lists'}/{name}{'' if name.endswith(('.txt', '.csv', '.json')) else '.txt'}"


def pull(read: Read, key: PublicKey, wanted: str, output: Path | None = None) -> Pulled:
    """`output` is a file or a folder. The newest release seen is noted beside it, in a file ending `.release`."""
    path = release_path(wanted)
    manifest = _newest_manifest(read, key)
    facts = manifest.files.get(path)
    if facts is None:
        names = ", ".join(list(manifest.lists)[:200])
        raise InputError(f"The release {manifest.version} has no {path}. Choose from its lists: {names}.")
    if output is None or output.is_dir():
        output = (output or Path()) / path.rpartition("/")[2]
    note = output.with_name(f"{output.name}.release")
    output.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(output.with_name(f".{output.name}.lock")):
        is_newer = _is_newer(manifest, note)
        has_it = output.is_file() and file_facts(output.read_bytes()) == facts
        data = None if has_it else _verified_file(read, manifest, path)
        # The note goes first: after a crash between the two, the next pull mends the list and still cannot go back.
        if is_newer:
            write_file(note, orjson.dumps({"format": 1, "version": manifest.version, "sequence": manifest.sequence}))
        if data is not None:
            write_file(output, data)
    return Pulled(output, manifest.version, manifest.sequence, manifest.as_of.date(), is_new=not has_it)


def _newest_manifest(read: Read, key: PublicKey) -> Manifest:
    pointer = read_pointer(read(POINTER, MAX_POINTER_BYTES), POINTER)
    data = read(pointer.manifest, MAX_MANIFEST_BYTES)
    key.verify(data, read(release_key(pointer.version, SIGNATURE), MAX_SIGNATURE_BYTES), pointer.manifest)
    return read_manifest(data, pointer.version, pointer.manifest)


def _verified_file(read: Read, manifest: Manifest, path: str) -> bytes:
    facts = manifest.files[path]
    # S3 refuses to give any range of an empty object.
    data = read(release_key(manifest.version, path), min(facts.bytes, MAX_FILE_BYTES)) if facts.bytes else b""
    if file_facts(data) != facts:
        raise VerificationError(
            f"{path} does not match its signed hash: it was damaged or tampered with. Try another network or mirror."
        )
    return data


def _is_newer(manifest: Manifest, note: Path) -> bool:
    """False for the very release that we have. An older one is refused, since its signature is still good."""
    try:
        held = orjson.loads(note.read_bytes())
        version, sequence = held["version"], int(held["sequence"])
    except FileNotFoundError:
        return True
    except (ValueError, LookupError, TypeError):
        raise InputError(f"{note} is damaged. Delete it to accept whichever signed release is offered.") from None
    if manifest.sequence <= sequence and manifest.version != version:
        relation = "older than" if manifest.sequence < sequence else "a rival of"
        raise VerificationError(
            f"The release on offer, {manifest.version}, is {relation} {version}, which you have. A cache may be stale, "
            f"or someone is replaying it. Only if the publisher has started afresh, delete {note}."
        )
    return manifest.sequence > sequence
