"""Finds and reads the records of WARC and ARC files, plain, gzipped or inside a WACZ.

warcio cannot seek in a file gzipped as a whole, passes over a cut-off record in silence and reads lines of any length.
"""

import io
import os
import re
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO, Any

from isal import isal_zlib

from probekeeper.capture.headers import header_text

MAX_HEAD_BYTES = 65_536
# What has to be unpacked to disk may grow this many times, beyond the first 64 MB.
MAX_EXPANSION, _FREE_BYTES = 200, 64 * 2**20
_GZIP_MAGIC = b"\x1f\x8b\x08"
_PIECE = 65_536
_ARCHIVE_NAME = re.compile(r"\.w?arc(\.gz)?$", re.IGNORECASE)
_ARC_HEAD = re.compile(rb"(\w+:.{0,16384}?) (\S+) ([0-9]{14}) (?:.* )?([0-9]+)\r?\n")

# The offset of a gzip member or plain record, and how many bytes into that member the record starts.
Location = tuple[int, int]


class DamageError(Exception):
    """The file cannot be read on from here."""


@dataclass(frozen=True, slots=True)
class ArchiveRecord:
    location: Location
    # WARC's fields with names in lower case. An ARC record's are translated.
    fields: dict[str, str]
    # The beginning of the block, as much as was asked for.
    block: bytes
    is_whole: bool


@dataclass(frozen=True, slots=True)
class Volume:
    """The stretch of an open file that holds one WARC or ARC."""

    file: IO[bytes]
    start: int
    end: int

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.file.fileno(), max(0, min(size, self.end - offset)), offset)

    @property
    def is_gzipped(self) -> bool:
        return self.read(self.start, 3) == _GZIP_MAGIC

    def is_archive(self) -> bool:
        try:
            return _Stream(self, self.start).read(64).lstrip().startswith((b"WARC/", b"filedesc://"))
        except DamageError:
            return False

    def records(self, location: Location, block_bytes: int = 0) -> Iterator[ArchiveRecord]:
        """From `location` on. Raises DamageError at the first that is broken."""
        stream = _Stream(self, location[0])
        buffered = io.BufferedReader(stream, _PIECE)
        _skip(buffered, location[1])
        while _skip_blank_lines(buffered):
            place = stream.locate(buffered.tell())
            fields = _read_head(buffered)
            length = fields.get("content-length", "")
            if not (length.isascii() and length.isdigit() and len(length) < 19):
                raise DamageError("a record has no length")
            block = buffered.read(min(int(length), block_bytes))
            _skip(buffered, int(length) - len(block))
            yield ArchiveRecord(place, fields, block, len(block) == int(length))

    def next_start(self, after: int) -> int | None:
        """Where reading may begin again beyond damage."""
        marker, lead = (_GZIP_MAGIC, 0) if self.is_gzipped else (b"\nWARC/1.", 1)
        for offset in range(after + 1, self.end, _PIECE):
            if (found := self.read(offset, _PIECE + len(marker)).find(marker)) >= 0:
                return offset + found + lead
        return None

    def unpacked(self, files: ExitStack) -> tuple["Volume", DamageError | None]:
        """A plain copy on disk, in which any record can be reached at once."""
        return _spool(_Stream(self, self.start), self.end - self.start, files)


def open_volumes(file: IO[bytes], files: ExitStack) -> Iterator[tuple[Volume, DamageError | None]]:
    """The file itself, or each archive inside a WACZ, with what cut its unpacking short. Raises DamageError."""
    whole = Volume(file, 0, os.fstat(file.fileno()).st_size)
    if whole.read(0, 4) != b"PK\x03\x04":
        yield whole, None
        return
    try:
        with zipfile.ZipFile(file) as package:
            for member in package.infolist():
                if not _ARCHIVE_NAME.search(member.filename):
                    continue
                if member.compress_type == zipfile.ZIP_STORED:
                    start = (
                        member.header_offset + 30 + sum(struct.unpack("<HH", whole.read(member.header_offset + 26, 4)))
                    )
                    yield Volume(file, start, min(start + member.file_size, whole.end)), None
                elif member.compress_type == zipfile.ZIP_DEFLATED:
                    yield _spool(package.open(member), min(member.compress_size, whole.end), files)
                else:
                    raise DamageError("a WACZ may only be stored or deflated")
    except (zipfile.BadZipFile, struct.error, RuntimeError, ValueError, OverflowError) as error:
        raise DamageError(f"the ZIP is broken ({error})") from error


def _spool(source: Any, packed_bytes: int, files: ExitStack) -> tuple[Volume, DamageError | None]:
    copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    damage = None
    try:
        while piece := source.read(_PIECE):
            if copy.tell() > _FREE_BYTES + packed_bytes * MAX_EXPANSION:
                raise DamageError(f"it unpacks to over {MAX_EXPANSION} times its size")
            copy.write(piece)
    except (DamageError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        damage = DamageError(str(error))
    copy.flush()
    return Volume(copy, 0, copy.tell()), damage


class _Stream(io.RawIOBase):
    """A volume's bytes from an offset on, unzipped if need be. One read never spans two gzip members."""

    def __init__(self, volume: Volume, offset: int) -> None:
        self._volume = volume
        self._is_gzipped = volume.is_gzipped
        self._offset = offset
        self._position = 0
        # The offset in the file and the position in this stream at which the current member began.
        self._member = offset, 0
        self._inflater: Any = None
        self._pending = b""

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def locate(self, position: int) -> Location:
        offset, began = self._member
        return (offset, position - began) if self._is_gzipped else (offset + position, 0)

    def readinto(self, buffer: Any) -> int:
        data = self._inflate(len(buffer)) if self._is_gzipped else self._take(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _take(self, size: int) -> bytes:
        data = self._volume.read(self._offset, size)
        self._offset += len(data)
        return data

    def _inflate(self, most: int) -> bytes:
        while True:
            if self._inflater is None or self._inflater.eof:
                self._offset -= len(self._inflater.unused_data) if self._inflater else 0
                self._inflater, self._pending = None, b""
                if self._offset >= self._volume.end:
                    return b""
                self._member = self._offset, self._position
                self._inflater = isal_zlib.decompressobj(31)
            packed = self._pending or self._take(_PIECE // 4)
            try:
                data: bytes = self._inflater.decompress(packed, most)
            except isal_zlib.IsalError as error:  # type: ignore[misc]
                raise DamageError("its gzip data is broken") from error
            self._pending = self._inflater.unconsumed_tail
            if data:
                return data
            if not packed and not self._inflater.eof:
                raise DamageError("it ends in the middle of a record")


def _skip(stream: IO[bytes], count: int) -> None:
    while count:
        piece = stream.read(min(count, _PIECE))
        if not piece:
            raise DamageError("it ends in the middle of a record")
        count -= len(piece)


def _skip_blank_lines(stream: "io.BufferedReader[_Stream]") -> bool:
    """Whether anything follows."""
    while ahead := stream.peek(1):
        blank = len(ahead) - len(ahead.lstrip())
        stream.read(blank)
        if blank < len(ahead):
            return True
    return False


def _read_head(stream: IO[bytes]) -> dict[str, str]:
    line = stream.readline(MAX_HEAD_BYTES)
    if not line.startswith(b"WARC/"):
        return _arc_fields(line)
    fields: dict[str, str] = {}
    room = MAX_HEAD_BYTES
    while (line := stream.readline(room)) not in (b"\r\n", b"\n"):
        if not line.endswith(b"\n"):
            raise DamageError("a record's header is cut off or too long")
        room -= len(line)
        name, _, value = header_text(line).partition(":")
        fields.setdefault(name.strip().lower(), value.strip())
    return fields


def _arc_fields(line: bytes) -> dict[str, str]:
    head = _ARC_HEAD.fullmatch(line) if line.rstrip()[-1:].isdigit() and line.count(b" ") < 64 else None
    if head is None:
        raise DamageError("something that is no record lies between records")
    url, address, date, length = map(header_text, head.groups())
    return {
        "warc-type": "response",
        "warc-target-uri": url,
        "warc-ip-address": address,
        "warc-date": f"{date[:8]}T{date[8:]}Z",
        "content-length": length,
    }
