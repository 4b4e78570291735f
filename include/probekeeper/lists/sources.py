"""Finds the list files in files, folders and git repositories, and reads them one at a time."""

import logging
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from probekeeper.errors import InputError
from probekeeper.lists import git
from probekeeper.lists.licences import find_terms
from probekeeper.lists.parsing import parse_list, unreadable_list
from probekeeper.lists.records import SourceList
from probekeeper.textfiles import read_file_bytes

log = logging.getLogger(__name__)

_WORKBOOKS = (".xlsx", ".ods", ".xls", ".xlsm")
_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", *_WORKBOOKS)
# Others keep lists in these too, but a folder's files with such names are as often something else.
_UNREAD_SUFFIXES = (".list", ".lst", ".hosts", ".ndjson", ".xlsb", ".fods", ".numbers", ".docx", ".odt")
_WEB_ARCHIVE = re.compile(r"\.(?:w?arc(?:\.gz)?|wacz)$", re.IGNORECASE)
_NOT_A_LIST = re.compile(
    r"[._]|~\$|00-|legend|readme|requirements"
    r"|(?:licen[cs]e|copying|notice|changes|changelog|contributing|authors|robots|manifest|package|package-lock)\.",
    re.IGNORECASE,
)
# A name becomes part of file names, object keys and URLs. A dot would let one list's files pass for another's.
_SAFE_NAME = re.compile(r"[^\W_][\w-]{0,49}")


@dataclass(frozen=True, slots=True)
class ListFile:
    path: Path
    # The file's own absolute path, or its repository's URL without credentials.
    origin: str
    # What messages call it.
    label: str

    @property
    def name(self) -> str:
        """`IR.csv` gives `ir`, and `My list (2).csv` gives `my-list-2`."""
        stem = unicodedata.normalize("NFC", self.path.stem).lower()
        return re.sub(r"[ .()]+", "-", stem).rstrip("-")


def read_lists(locations: Sequence[str], cache: Path) -> Iterator[SourceList]:
    """Every location is checked before the first list is given. `cache` keeps git checkouts."""
    with list_files(locations, cache) as files:
        for file in files:
            yield read_list(file)


def read_list(file: ListFile) -> SourceList:
    try:
        _check_name(file)
        source = parse_list(read_file_bytes(file.path), file.name, file.label)
    except InputError as error:
        source = unreadable_list(file.name, file.label, error)
    terms = find_terms(file.path.resolve().parent, file.origin)
    return replace(source, origin=file.origin, licence=terms.licence, credit=terms.credit)


@contextmanager
def list_files(locations: Sequence[str], cache: Path) -> Iterator[list[ListFile]]:
    with ExitStack() as checkouts:
        by_name: dict[str, ListFile] = {}
        distinct = {git.public_url(location): location for location in map(_as_local, locations)}
        for location in distinct.values():
            for file in _files_at(location, cache, checkouts):
                other = by_name.setdefault(file.name, file)
                if other.path.resolve() != file.path.resolve():
                    raise InputError(
                        f"{other.label} and {file.label} would both be the list {file.name}. "
                        "Rename one, or name only the files that you want."
                    )
        yield list(by_name.values())


def _as_local(location: str) -> str:
    """A file:// URL may name a plain file or folder too."""
    if not location.strip():
        raise InputError("A list's location is empty. Give a file, a folder or a git URL.")
    if location.startswith("file:///"):
        path = Path(unquote(urlsplit(location).path))
        if path.exists() and not (git.is_git_location(str(path)) or (path / ".git").exists()):
            return str(path)
    return str(Path.home() / location[2:]) if location.startswith("~/") else location


def _files_at(location: str, cache: Path, checkouts: ExitStack) -> list[ListFile]:
    if git.is_git_location(location):
        root, origin = checkouts.enter_context(git.checked_out(location, cache)), git.public_url(location)
        return [ListFile(path, origin, path.relative_to(root).as_posix()) for path in _folder_lists(root, origin)]
    path = Path(location)
    if not path.exists():
        raise InputError(f"{location} does not exist. Give a list file, a folder of them, or a git URL.")
    if path.is_dir():
        return [ListFile(found, str(found.absolute()), str(found)) for found in _folder_lists(path, location)]
    if _WEB_ARCHIVE.search(path.name):
        raise InputError(f"{location} is a web archive, not a list. Put --archive before it.")
    file = ListFile(path, str(path.absolute()), location)
    _check_name(file)
    return [file]


def _folder_lists(root: Path, label: str) -> list[Path]:
    for folder in (root / "lists", root):
        if not folder.is_dir():
            continue
        paths = sorted(folder.iterdir())
        found = [path for path in paths if path.suffix.lower() in _SUFFIXES and not _NOT_A_LIST.match(path.name)]
        # A release of ours holds each list in several forms, of which the CSV has everything.
        released = {path.name.partition(".")[0] for path in found if path.name.endswith(".status.csv")}
        found = [
            path
            for path in found
            if not path.is_dir()
            and ((stem := path.name.partition(".")[0]) not in released or path.name == f"{stem}.csv")
        ]
        # A workbook beside the text file of its name is where that was made, or a copy to look at.
        texts = {path.stem.lower() for path in found if path.suffix.lower() not in _WORKBOOKS}
        copies = [path for path in found if path.suffix.lower() in _WORKBOOKS and path.stem.lower() in texts]
        for path in paths:
            is_other = path.suffix.lower() in _UNREAD_SUFFIXES or path.name.lower().endswith((".csv.gz", ".csv.zip"))
            if path in copies:
                log.warning("%s: %s is not read, because a text file there has its name.", label, path.name)
            elif is_other and not _NOT_A_LIST.match(path.name):
                log.warning("%s: %s is not read. If it is a list, save it as .csv, .txt or .xlsx.", label, path.name)
        if found := [path for path in found if path not in copies]:
            return found
    raise InputError(f"{label} has no {', '.join(_SUFFIXES)} file at its top level or in lists/. Name the files.")


def checked_list_name(text: str) -> str:
    """Returns a name that a person typed as lists are named, or raises InputError."""
    if not _SAFE_NAME.fullmatch(name := unicodedata.normalize("NFC", text).strip().lower()):
        raise InputError(f"{text[:60]!r} cannot be a list's name. Use at most 50 letters, digits, - and _.")
    return name


def _check_name(file: ListFile) -> None:
    if not _SAFE_NAME.fullmatch(file.name):
        raise InputError(
            f"{file.label}: a list is named after its file, and {file.path.stem!r} cannot be a name. "
            "Rename the file with at most 50 letters, digits, - and _."
        )
