"""A WARC, ARC or WACZ file as a source of snapshots."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from datetime import datetime
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO, Self

from pydantic import TypeAdapter

from probekeeper.capture import warc
from probekeeper.capture.bodies import MAX_PAGE_BYTES, is_enough, read_body
from probekeeper.capture.failures import CaptureError
from probekeeper.capture.files.http_messages import MAX_HEAD_BYTES, parse_response
from probekeeper.capture.files.index import ArchiveIndex, IndexedCapture, parse_date
from probekeeper.capture.files.records import ArchiveRecord, DamageError, open_volumes
from probekeeper.capture.redirects import MAX_REDIRECTS, REDIRECT_STATUSES, next_url
from probekeeper.capture.revisits import digest_of
from probekeeper.capture.snapshot import LIVE, Cause, FollowUp, Response, Snapshot, Stage
from probekeeper.capture.targets import wire_url
from probekeeper.errors import InputError, StoreError

log = logging.getLogger(__name__)

_BLOCK_BYTES = MAX_PAGE_BYTES + MAX_HEAD_BYTES
_MAX_OWN_RECORDS = (MAX_REDIRECTS + 1) * (len(FollowUp) + 1)
_CUT_SHORT = {"time": Cause.TIMEOUT, "disconnect": Cause.RESET}


class ArchiveFile:
    """Keeps an index in memory and reads a capture when it is asked for."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        # Whatever the file is called, its captures must never pass for our own fetches.
        self._origin = self.path.name if self.path.name != LIVE else f"./{LIVE}"
        self._files = ExitStack()
        self._index = ArchiveIndex()

    def __enter__(self) -> Self:
        with ExitStack() as files:
            try:
                self._read_index(files)
            except OSError as error:
                raise InputError(f"Cannot read {self.path}: {error.strerror}. Give a WARC, ARC or WACZ file.") from None
            self._files = files.pop_all()
        if self._index.damage:
            log.warning("%s is damaged: %s. Its other records are used.", self.path, self._index.damage[0])
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def urls(self) -> list[str]:
        """Every captured http or https URL once, as first recorded."""
        return [captures[0].url for captures in self._index.by_url.values()]

    def snapshots(self, url: str, until: datetime | None = None) -> list[Snapshot]:
        """One for each capture of `url`, oldest first. Nothing captured after `until` is used."""
        captures = sorted(self._captures(url, until), key=lambda capture: capture.at)
        return [self._snapshot(url, capture, until) for capture in captures]

    def _read_index(self, files: ExitStack) -> None:
        is_archive = False
        try:
            for volume, cut_short in open_volumes(self._open_seekable(files), files):
                if cut_short:
                    self._index.damage.append(str(cut_short))
                if volume.is_archive():
                    is_archive = True
                    self._index.add(volume, files)
        except DamageError as damage:
            self._index.damage.append(str(damage))
        if self._index.damage and not self._index.by_url:
            raise InputError(f"{self.path} is damaged: {self._index.damage[0]}. Get a fresh copy of it.")
        if not is_archive:
            raise InputError(f"{self.path} is not a web archive. Give a WARC, ARC or WACZ file, gzipped or not.")

    def _open_seekable(self, files: ExitStack) -> IO[bytes]:
        file = files.enter_context(self.path.open("rb"))
        if file.seekable():
            return file
        copy = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        copy.flush()
        return copy

    def _captures(self, url: str, until: datetime | None) -> list[IndexedCapture]:
        captures = self._index.by_url.get(wire_url(url) or "", [])
        return [capture for capture in captures if until is None or capture.at <= until]

    def _snapshot(self, url: str, first: IndexedCapture, until: datetime | None) -> Snapshot:
        chain, hops, failure, at = [first], [], None, first.url
        try:
            if first.kind == "snapshot":
                return replace(self._own_snapshot(first), url=url, captured_at=first.at, origin=self._origin)
            while True:
                response, fault = self._response(chain[-1])
                hops.append(response)
                if fault and response.status not in REDIRECT_STATUSES:
                    raise fault
                if (onward := next_url(response)) is None:
                    break
                at = onward
                chain.append(self._nearest(onward, chain, until))
        except CaptureError as error:
            failure = error.at(at)
        except (DamageError, StoreError, ValueError) as error:
            failure = CaptureError(Stage.ARCHIVE, Cause.INVALID, str(error)).at(at)
        return Snapshot(url, first.at, self._origin, tuple(hops), failure)

    def _nearest(self, url: str, chain: list[IndexedCapture], until: datetime | None) -> IndexedCapture:
        if wire_url(url) is None:
            raise CaptureError(Stage.REDIRECT, Cause.INVALID, "not an http or https URL")
        captures = [capture for capture in self._captures(url, until) if capture.kind != "snapshot"]
        if not captures:
            raise CaptureError(Stage.ARCHIVE, Cause.NOT_ARCHIVED, "the redirect's target is not in the archive")
        unused = [capture for capture in captures if capture not in chain]
        if not unused or len(chain) > MAX_REDIRECTS:
            raise CaptureError(Stage.REDIRECT, Cause.TOO_MANY, "the redirects do not end")
        last = chain[-1]
        # Dates are often whole seconds. Of equals, a crawler wrote the target after the redirect.
        return min(unused, key=lambda capture: (abs(capture.at - last.at), capture.location < last.location))

    def _response(self, capture: IndexedCapture) -> tuple[Response, CaptureError | None]:
        """The response, and why its body is no evidence if it is not."""
        record = _read(capture)
        if capture.kind != "revisit":
            response = _parse(capture, record)
        elif original := self._original(capture, record):
            response = replace(_parse(original, _read(original)), url=wire_url(capture.url) or capture.url)
            if record.block.strip() and (own := _parse(capture, record)).status != 304:
                response = replace(own, body=response.body, truncated=response.truncated)
        else:
            is_empty = record.fields.get("warc-payload-digest") == digest_of(b"")
            if not record.block.strip():
                raise _no_original()
            return replace(_parse(capture, record), truncated=""), None if is_empty else _no_original()
        if response.truncated in _CUT_SHORT and not is_enough(response.header("content-type"), response.body):
            return response, CaptureError(Stage.BODY, _CUT_SHORT[response.truncated], "only a part was archived")
        return response, None

    def _original(self, revisit: IndexedCapture, record: ArchiveRecord) -> IndexedCapture | None:
        fields = record.fields
        for name in (fields.get("warc-refers-to", ""), fields.get("warc-payload-digest", "")):
            if (original := self._index.originals.get(name)) and original.kind != "snapshot":
                return original
        url = fields.get("warc-refers-to-target-uri", revisit.url).strip("<>")
        earlier = [capture for capture in self._captures(url, revisit.at) if capture.kind in ("response", "resource")]
        if date := parse_date(fields.get("warc-refers-to-date", "")):
            return next((capture for capture in earlier if capture.at == date), None)
        if fields.get("warc-profile", "").endswith("server-not-modified"):
            return max(earlier, key=lambda capture: capture.at, default=None)
        return None

    def _own_snapshot(self, capture: IndexedCapture, is_original: bool = False) -> Snapshot:
        records = capture.volume.records(capture.location, _BLOCK_BYTES)
        description = next(records)
        own_id = description.fields.get("warc-record-id")
        parts: list[ArchiveRecord] = []

        def bodies() -> Iterator[bytes]:
            for part in islice(records, _MAX_OWN_RECORDS):
                if part.fields.get("warc-concurrent-to") != own_id:
                    return
                parts.append(part)
                yield part.block.partition(b"\r\n\r\n")[2]

        snapshot, is_revisit = warc.assemble(description.block, bodies())
        # Unlike our own store, a file that someone hands us may hold anything.
        snapshot = _checked_snapshot().validate_python(asdict(snapshot))
        if not is_revisit:
            return snapshot
        original = self._index.originals.get(parts[len(snapshot.hops) - 1].fields.get("warc-refers-to", ""))
        if is_original or original is None or original.kind != "snapshot":
            return replace(snapshot, failure=_no_original().at(snapshot.url), not_modified=False)
        return warc.complete_revisit(snapshot, self._own_snapshot(original, is_original=True))


@cache
def _checked_snapshot() -> TypeAdapter[Snapshot]:
    return TypeAdapter(Snapshot)


def _no_original() -> CaptureError:
    return CaptureError(Stage.ARCHIVE, Cause.NOT_ARCHIVED, "it repeats a capture that is not in this file")


def _read(capture: IndexedCapture) -> ArchiveRecord:
    for record in capture.volume.records(capture.location, _BLOCK_BYTES):
        return record
    raise DamageError("the file has changed since it was opened")


def _parse(capture: IndexedCapture, record: ArchiveRecord) -> Response:
    url = wire_url(capture.url) or capture.url
    if capture.kind == "resource":
        content_type = record.fields.get("content-type", "")
        response = Response(url, 200, (("Content-Type", content_type),), *read_body([record.block], content_type))
    else:
        response = parse_response(url, record.block)
    declared = record.fields.get("warc-truncated", "" if record.is_whole else "length")
    if declared and response.truncated != "media":
        response = replace(response, truncated=declared if declared in ("length", "time") else "disconnect")
    return replace(response, address=record.fields.get("warc-ip-address", ""))
