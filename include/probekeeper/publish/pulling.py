"""Keeps a probe's copy of one list up to date. The copy is not touched until all of the new one is verified."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from filelock import FileLock
from pydantic import AwareDatetime, BaseModel, ValidationError

from probekeeper.errors import InputError, ProbekeeperError, ServiceError
from probekeeper.publish.manifest import CHANGES, FileFacts
from probekeeper.publish.mirrors import Mirror
from probekeeper.publish.mirrors import open_remote as open_remote
from probekeeper.publish.offers import ManifestOffer, Offer, TufOffer, find_first_root
from probekeeper.publish.records import VerificationError, sha256
from probekeeper.publish.repository.layout import ReleaseLabel
from probekeeper.publish.signing import PublicKey
from probekeeper.textfiles import write_file

log = logging.getLogger(__name__)

# Takes the release on offer and the probe's present copy, and returns its next one.
MakeCopy = Callable[[Offer, bytes | None], bytes]


@dataclass(frozen=True, slots=True)
class Pulled:
    path: Path
    version: str
    sequence: int
    as_of: date
    is_new: bool


class PullNote(BaseModel):
    """The `.release` file: the newest release that was accepted."""

    format: int = 1
    version: str
    sequence: int
    as_of: AwareDatetime | None = None
    # The TUF snapshot's version, or 0 while TUF has not been seen.
    snapshot: int = 0
    # What this key vouched for, so that the manifest need not be fetched again.
    public_key: str = ""
    files: dict[str, FileFacts] = {}


def release_path(wanted: str) -> str:
    """Finds a file in a release: `ir` stands for lists/ir.txt, and `ir.csv` for lists/ir.csv."""
    if wanted == CHANGES:
        return wanted
    folder, _, name = wanted.lower().rpartition("/")
    return f"{folder or 'lists'}/{name}{'' if name.endswith(('.txt', '.csv', '.json')) else '.txt'}"


def pull(
    source: Mirror, key: PublicKey, wanted: str, output: Path | None = None, mirrors: Sequence[Mirror] = ()
) -> Pulled:
    """Updates `output`, a file or a folder, with one file of the newest release."""
    path = release_path(wanted)
    return update_copy([source, *mirrors], key, output_file(path, output), lambda offer, held: offer.fetch(path, held))


def output_file(path: str, output: Path | None) -> Path:
    return (output or Path()) / path.rpartition("/")[2] if output is None or output.is_dir() else output


def update_copy(mirrors: Sequence[Mirror], key: PublicKey, output: Path, make: MakeCopy) -> Pulled:
    """Writes what `make` builds from the first mirror whose files all verify."""
    output.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(output.with_name(f".{output.name}.lock")):
        copy = _LocalCopy(output, key)
        failures: list[tuple[Mirror, ProbekeeperError]] = []
        turns: list[tuple[Mirror, Callable[[Mirror], Offer | None]]] = [(mirror, copy.tuf_offer) for mirror in mirrors]
        for mirror, find_offer in turns:
            try:
                if offer := find_offer(mirror):
                    pulled = copy.update(offer, make)
                    for failed, error in failures:
                        log.warning("Skipped %s. %s", failed.name, error)
                    return pulled
                # A mirror without TUF comes last, or it could hold the probe back unnoticed.
                turns.append((mirror, copy.manifest_offer))
            except ProbekeeperError as error:
                failures.append((mirror, error))
    if len(failures) == 1:
        raise failures[0][1]
    raise ServiceError("\n".join(["No mirror gave the list.", *(f"{at.name}: {error}" for at, error in failures)]))


class _LocalCopy:
    """The probe's file, with its note and its TUF metadata beside it."""

    def __init__(self, output: Path, key: PublicKey) -> None:
        self._output, self._key = output, key
        self._note_file = output.with_name(f"{output.name}.release")
        self._folder = output.with_name(f".{output.name}.tuf")
        # A probe that is given another key begins again from the root that this one signed.
        self._root_file = self._folder / f"first-root-{sha256(str(key).encode())[:16]}"
        try:
            self._note: PullNote | None = PullNote.model_validate_json(self._note_file.read_bytes())
        except FileNotFoundError:
            self._note = None
        except ValidationError:
            raise InputError(
                f"{self._note_file} is damaged. Delete it to accept whichever signed release is offered."
            ) from None

    def tuf_offer(self, mirror: Mirror) -> Offer | None:
        if not self._root_file.exists():
            if (root := find_first_root(mirror, self._key)) is None:
                return None
            write_file(self._root_file, root)
        return TufOffer(mirror, self._root_file.read_bytes(), self._folder)

    def manifest_offer(self, mirror: Mirror) -> Offer:
        note = self._note
        if self._folder.exists() or (note and note.snapshot):
            raise VerificationError(
                "This copy has no tuf/ folder, but this list has had one: someone may be hiding it. "
                f"Try another network or mirror. {self._way_to_forget()}"
            )
        if note and note.as_of and note.public_key == str(self._key):
            known = ReleaseLabel(version=note.version, sequence=note.sequence, as_of=note.as_of)
            return ManifestOffer(mirror, self._key, known, note.files)
        return ManifestOffer(mirror, self._key, None, {})

    def update(self, offer: Offer, make: MakeCopy) -> Pulled:
        self._require_not_older(offer)
        label, held = offer.label, self._output.read_bytes() if self._output.is_file() else None
        data = make(offer, held)
        note = PullNote(**dict(label), snapshot=offer.snapshot, public_key=str(self._key), files=offer.fetched)
        # The note goes first: after a crash between the two, the next pull mends the list and still cannot go back.
        if note != self._note:
            write_file(self._note_file, note.model_dump_json().encode())
        if data != held:
            write_file(self._output, data)
        return Pulled(self._output, label.version, label.sequence, label.as_of.date(), is_new=data != held)

    def _require_not_older(self, offer: Offer) -> None:
        """Refuses an older release, whose signature is still good, unless TUF shows that it was signed anew."""
        note, label = self._note, offer.label
        if note is None or 0 < note.snapshot < offer.snapshot:
            return
        if label.sequence <= note.sequence and label.version != note.version:
            relation = "older than" if label.sequence < note.sequence else "a rival of"
            raise VerificationError(
                f"The release on offer, {label.version}, is {relation} {note.version}, which you have. "
                f"A cache may be stale, or someone is replaying it. {self._way_to_forget()}"
            )

    def _way_to_forget(self) -> str:
        folder = f" and {self._folder}" if self._folder.exists() else ""
        return f"Only if the publisher has started afresh, delete {self._note_file}{folder}."
