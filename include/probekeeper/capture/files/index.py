"""Where each capture lies in an archive file. This is all that stays in memory."""

from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime

from probekeeper.capture.files.records import ArchiveRecord, DamageError, Location, Volume
from probekeeper.capture.targets import wire_url
from probekeeper.capture.warc import SNAPSHOT_TYPE

MAX_DAMAGED_PLACES = 1000
# A record this far into a gzip member shows that the file was gzipped as a whole.
_DEEP = 2**18


@dataclass(frozen=True, slots=True, eq=False)
class IndexedCapture:
    # As recorded.
    url: str
    at: datetime
    # "response", "revisit", "resource", or "snapshot" for one of our own.
    kind: str
    volume: Volume
    location: Location


class ArchiveIndex:
    def __init__(self) -> None:
        # By `wire_url`, in file order.
        self.by_url: dict[str, list[IndexedCapture]] = {}
        # What a revisit may point at, by record id and by payload digest.
        self.originals: dict[str, IndexedCapture] = {}
        self.damage: list[str] = []
        self._own: tuple[str, IndexedCapture] | None = None

    def add(self, volume: Volume, files: ExitStack) -> None:
        if _is_gzipped_whole(volume):
            volume, cut_short = volume.unpacked(files)
            if cut_short:
                self.damage.append(str(cut_short))
        offset: int | None = volume.start
        indexed = (-1, 0)
        while offset is not None and len(self.damage) < MAX_DAMAGED_PLACES:
            try:
                for record in volume.records((offset, 0)):
                    offset = record.location[0]
                    if record.location > indexed:
                        indexed = record.location
                        self._add_record(volume, record)
                break
            except DamageError as damage:
                self.damage.append(str(damage))
                offset = volume.next_start(offset)

    def _add_record(self, volume: Volume, record: ArchiveRecord) -> None:
        fields = record.fields
        kind = fields.get("warc-type", "").lower()
        if self._own and fields.get("warc-concurrent-to") == self._own[0]:
            if kind == "response":
                self.originals[fields.get("warc-record-id", "")] = self._own[1]
            return
        if kind == "metadata" and fields.get("content-type") == SNAPSHOT_TYPE:
            kind = "snapshot"
        url = fields.get("warc-target-uri", "").strip("<>")
        if kind not in ("response", "revisit", "resource", "snapshot") or (key := wire_url(url)) is None:
            return
        at = parse_date(fields.get("warc-date", ""))
        if at is None:
            self.damage.append("a record has no date")
            return
        capture = IndexedCapture(url, at, kind, volume, record.location)
        self.by_url.setdefault(key, []).append(capture)
        if kind == "snapshot":
            self._own = fields.get("warc-record-id", ""), capture
        elif kind != "revisit":
            for name in filter(None, (fields.get("warc-record-id"), fields.get("warc-payload-digest"))):
                self.originals.setdefault(name, capture)


def _is_gzipped_whole(volume: Volume) -> bool:
    if volume.is_gzipped:
        try:
            for record in volume.records((volume.start, 0)):
                offset, depth = record.location
                if offset != volume.start or depth > _DEEP:
                    return depth > _DEEP
        except DamageError:
            pass
    return False


def parse_date(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
