"""Decodes a body piece by piece, and stops at its limit or as soon as it proves to be an image or video."""

import re
import sys
from collections.abc import Callable, Iterable
from typing import Protocol

import brotli
from isal import isal_zlib

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_PAGE_BYTES = 4 * 2**20
# A file is judged by reachability, so its beginning is enough.
MAX_FILE_BYTES = 64 * 2**10
_MAX_CODINGS = 4
# Each frame costs a new decompressor, so a flood of empty ones would hold up every other fetch.
_MAX_FRAMES = 20_000
_PIECE_BYTES = 2**16
_SNIFFED_BYTES = 16
# The window that HTTP allows zstd: 8 MB.
_ZSTD_WINDOW_LOG = 23

# A sitemap's newest date may be its last line.
_TEXT_TYPE = re.compile(r"\s*(?:text/|application/xml)", re.IGNORECASE)
_MEDIA_TYPES = ("image/", "video/", "audio/", "multipart/x-mixed-replace", "application/ogg", "application/mp4")
_MEDIA_START = re.compile(
    rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a|RIFF....(?:WEBP|AVI |WAVE)|\x00...(?:ftyp|moov|moof|styp|jP  |JXL )"
    rb"|\x1aE\xdf\xa3|OggS\x00|FLV\x01|II\*\x00|MM\x00\*|BM....\x00\x00\x00\x00|\x00\x00\x01[\xba\xb3]|0&\xb2u\x8ef"
    rb"|ID3[\x02-\x04]|\x00\x00\x01\x00[\x01-\x20]\x00",
    re.DOTALL,
)

_GZIP_START = re.compile(rb"\x1f\x8b")
# A frame of data, or one to skip.
_ZSTD_START = re.compile(rb"\x28\xb5|[\x50-\x5f]\x2a")
_START_BYTES = 2


class UndecodableError(ValueError):
    """The body is not in the coding that its header names."""


def may_be_html(content_type: str) -> bool:
    kind = content_type.partition(";")[0].strip().lower()
    return "html" in kind or "/" not in kind


def is_media(content_type: str) -> bool:
    return content_type.lstrip().lower().startswith(_MEDIA_TYPES)


def is_enough(content_type: str, partial_body: bytes) -> bool:
    """Half a page could pass for an empty or a different one. A file needs only to answer."""
    return not may_be_html(content_type) or b"</html>" in partial_body[-512:].lower()


class BodyReader:
    """Feed it until `truncated` is set or the body ends, then call `finish`."""

    def __init__(self, content_type: str, content_encoding: str = "") -> None:
        self.truncated = "media" if is_media(content_type) else ""
        is_text = may_be_html(content_type) or _TEXT_TYPE.match(content_type) is not None
        self._limit = MAX_PAGE_BYTES if is_text else MAX_FILE_BYTES
        names = [name.strip() for name in content_encoding.lower().split(",")]
        self._codings = [_Coding(name) for name in reversed(names) if name in _CODINGS]
        self._body = bytearray()
        self._received = 0

    def feed(self, data: bytes) -> None:
        if self.truncated:
            return
        if len(self._codings) > _MAX_CODINGS:
            raise UndecodableError(f"more than {_MAX_CODINGS} content codings")
        # A frame's end copies all that follows it, so a large piece of small frames is taken in parts.
        if self._codings and len(data) > _PIECE_BYTES:
            for start in range(0, len(data), _PIECE_BYTES):
                self.feed(data[start : start + _PIECE_BYTES])
            return
        self._received += len(data)
        # Counting what arrives too ends an endless stream that decodes to nothing.
        overflowed = self._received > self._limit
        for coding in self._codings:
            data = coding.decode(data, self._limit + 1)
            overflowed |= coding.decoded > self._limit or coding.frames > _MAX_FRAMES
        unsniffed = len(self._body) < _SNIFFED_BYTES
        self._body += data
        if unsniffed and _MEDIA_START.match(self._body):
            self._body.clear()
            self.truncated = "media"
        elif overflowed or len(self._body) > self._limit:
            del self._body[self._limit :]
            self.truncated = "length"

    def finish(self) -> bytes:
        if not self.truncated and self._received and not all(coding.is_whole for coding in self._codings):
            self.truncated = "disconnect"
        return bytes(self._body)


def read_body(pieces: Iterable[bytes], content_type: str, content_encoding: str = "") -> tuple[bytes, str]:
    """The decoded body, and why it is not whole. Raises UndecodableError."""
    reader = BodyReader(content_type, content_encoding)
    for piece in pieces:
        reader.feed(piece)
        if reader.truncated:
            break
    return reader.finish(), reader.truncated


class _Frame(Protocol):
    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, most: int, /) -> bytes: ...


class _Coding:
    """One content coding: a stream, or a row of gzip members or zstd frames. Whatever follows them is dropped."""

    def __init__(self, name: str) -> None:
        self.frames = 0
        self.decoded = 0
        self._name = name
        self._open, self._next_start = _CODINGS[name]
        self._frame: _Frame | None = None
        self._waiting = b""
        self._is_over = False

    @property
    def is_whole(self) -> bool:
        return self._frame is None or self._frame.eof or isinstance(self._frame, _Unpacked)

    def decode(self, data: bytes, most: int) -> bytes:
        """Stops once it has given `most` bytes in all."""
        pieces = []
        data, self._waiting = self._waiting + data, b""
        while data and not self._is_over and self.decoded < most and self.frames <= _MAX_FRAMES:
            if self._frame is None or self._frame.eof:
                if len(data) < _START_BYTES:
                    self._waiting = data
                    break
                if self.frames and not (self._next_start and self._next_start.match(data)):
                    self._is_over = True
                    break
                self._frame = self._open(data)
                self.frames += 1
            try:
                pieces.append(self._frame.decompress(data, most - self.decoded))
            except (isal_zlib.IsalError, brotli.error, zstd.ZstdError) as error:  # type: ignore[misc]
                raise UndecodableError(f"the body is not valid {self._name}") from error
            self.decoded += len(pieces[-1])
            data = self._frame.unused_data if self._frame.eof else b""
        return b"".join(pieces)


class _Unpacked:
    """Servers and archives label bodies as gzip that are not."""

    eof = False
    unused_data = b""

    def decompress(self, data: bytes, most: int) -> bytes:
        return data


class _Brotli:
    eof = False
    unused_data = b""

    def __init__(self, start: bytes) -> None:
        self._stream = brotli.Decompressor()

    def decompress(self, data: bytes, most: int) -> bytes:
        decoded: bytes = self._stream.process(data, output_buffer_limit=most)
        self.eof = self._stream.is_finished()
        return decoded


def _gzip(start: bytes) -> _Frame:
    return isal_zlib.decompressobj(31) if _GZIP_START.match(start) else _Unpacked()


def _deflate(start: bytes) -> _Frame:
    has_zlib_header = start[0] & 0x0F == 8 and int.from_bytes(start[:2]) % 31 == 0
    return isal_zlib.decompressobj(15 if has_zlib_header else -15)


def _zstd(start: bytes) -> _Frame:
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG})


# What opens a frame, given its first bytes, and how a further frame begins.
_CODINGS: dict[str, tuple[Callable[[bytes], _Frame], re.Pattern[bytes] | None]] = {
    "gzip": (_gzip, _GZIP_START),
    "x-gzip": (_gzip, _GZIP_START),
    "deflate": (_deflate, None),
    "br": (_Brotli, None),
    "zstd": (_zstd, _ZSTD_START),
}
