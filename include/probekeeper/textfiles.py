"""Turns a file that a person saved into text, whatever their editor did to it."""

import logging
import os
import re
import secrets
from dataclasses import dataclass
from pathlib import Path

from w3lib.encoding import html_to_unicode

from probekeeper.errors import InputError

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 100 * 2**20

# Stands for a byte that is not valid in the file's encoding.
UNDECODABLE = re.compile("[\udc80-\udcff]")

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


@dataclass(frozen=True, slots=True)
class Decoded:
    text: str
    encoding: str

    @property
    def is_guessed(self) -> bool:
        """Whether letters outside ASCII may have been misread."""
        return not self.encoding.startswith("utf-")


def read_text_file(path: Path, exact: re.Pattern[str] | None = None) -> str:
    """Returns the whole text, or raises an InputError that names the first line that cannot be read.

    `exact` finds the parts, such as deny rules, in which a guessed letter would do harm.
    """
    return text_of(read_file_bytes(path), path, exact)


def text_of(data: bytes, path: Path, exact: re.Pattern[str] | None = None) -> str:
    """As `read_text_file`, for bytes that are already read."""
    decoded = decode_text(data, str(path))
    bad = UNDECODABLE.search(decoded.text)
    if exact and decoded.is_guessed and not bad:
        bad = next((part for part in exact.finditer(decoded.text) if not part[0].isascii()), None)
    if bad:
        line = len(split_lines(decoded.text[: bad.start() + 1]))
        raise InputError(f"{path}:{line} is not UTF-8 or UTF-16 text. Save the file as UTF-8.")
    if decoded.is_guessed:
        log.warning("%s is not UTF-8. It was read as %s, which may be wrong. Save it as UTF-8.", path, decoded.encoding)
    return decoded.text


def read_file_bytes(path: Path) -> bytes:
    try:
        too_big = path.stat().st_size > MAX_FILE_BYTES
        with path.open("rb") as file:
            # A pipe has no size, so the read is limited too.
            data = b"" if too_big else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if too_big or len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than {MAX_FILE_BYTES // 2**20} MB. Split it.")
    return data


def decode_text(data: bytes, name: str) -> Decoded:
    """Decodes a file as a browser would. Bytes that do not fit its encoding are left for `UNDECODABLE` to find."""
    if data.startswith(WORKBOOK_STARTS):
        raise InputError(f"{name} is a workbook or an archive, not text. Save it as CSV (UTF-8).")
    if data.startswith((b"\x1f\x8b", b"%PDF-", b"{\\rtf")):
        raise InputError(f"{name} is a gzip, PDF or RTF file, not plain text. Unpack it, or save it as UTF-8 text.")
    encoding, text = html_to_unicode(None, data)
    # A file may itself hold U+FFFD, as in the title of a garbled page. That is no damage.
    if text.count("\ufffd") > data.count("\ufffd".encode()):
        text = text.replace("\ufffd", "\udcff")
    # DOS ends a file with Ctrl-Z, and a crash can pad one with NULs.
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    if len(re.findall("[\0-\x08]+", text[:4096])) > 20:
        raise InputError(f"{name} is not a text file. Save it as UTF-8 text.")
    return Decoded(text, encoding)


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `str.splitlines`, this leaves alone the separators that a note may hold."""
    return _LINE.findall(text)


def write_file(path: Path, data: bytes) -> None:
    """Replaces the file at one stroke: a crash or a full disk leaves the old one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".unfinished-{secrets.token_hex(8)}")
    try:
        with unfinished.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
