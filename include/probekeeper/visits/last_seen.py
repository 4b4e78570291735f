"""What judging a URL's next capture needs from its earlier ones, so that they are not read again."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any, Self

import orjson
from isal import isal_zlib
from sqlalchemy import Connection, select

from probekeeper.capture.revisits import Original
from probekeeper.errors import DamagedDatabaseError
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import current_category, entries, is_watched
from probekeeper.store.schema.observations import memories, urls

_VERSION = 1
_STORED_CACHE_KEY = "circumstances"


@dataclass(frozen=True, slots=True)
class LastSeen:
    """Sums up a URL's earlier captures. All of it can be derived again from the snapshots."""

    # The newest capture that it reflects.
    captured_at: datetime | None = None
    # As JSON, since a page that has not changed never needs it unpacked.
    baseline: dict[str, Any] | None = None
    # When the capture behind each part of the baseline was taken, so that pruning can spare it.
    baseline_times: dict[str, str] = field(default_factory=dict)
    outline: dict[str, Any] | None = None
    # The stored response that the next capture may repeat.
    original: Original | None = None
    original_at: datetime | None = None
    # The verdict on that response, and a digest of all else that the verdict rested on.
    conclusion: dict[str, Any] | None = None
    cache_key: int = 0

    def pack(self) -> bytes:
        fields = {name: getattr(self, name) for name in self.__slots__ if name != "captured_at"}
        fields[_STORED_CACHE_KEY] = fields.pop("cache_key")
        original = self.original and asdict(self.original)
        return isal_zlib.compress(orjson.dumps({**fields, "original": original, "version": _VERSION}), 1)

    @classmethod
    def unpack(cls, captured_at: datetime, packed: bytes) -> Self:
        fields = orjson.loads(isal_zlib.decompress(packed))
        del fields["version"]
        fields["cache_key"] = fields.pop(_STORED_CACHE_KEY)
        if fields["original"]:
            fields["original"] = Original(**fields["original"])
            fields["original_at"] = datetime.fromisoformat(fields["original_at"])
        return cls(captured_at, **fields)

    def without_original(self) -> Self:
        return replace(self, original=None, original_at=None, conclusion=None)


@dataclass(slots=True)
class WatchedUrl:
    """A URL about to be judged."""

    url: str
    url_id: int = 0
    categories: Collection[str] = ()
    baseline_from: datetime | None = None
    last_seen: LastSeen = field(default_factory=LastSeen)


def load_watched(connection: Connection, url_ids: Iterable[int]) -> dict[int, WatchedUrl]:
    watched_urls: dict[int, WatchedUrl] = {}
    known = select(*urls.c["id", "url", "baseline_from"], *memories.c["captured_at", "packed"])
    for batch in batches(url_ids):
        categories: dict[int, set[str]] = {url_id: set() for url_id in batch}
        for url_id, code in connection.execute(
            select(entries.c.url_id, current_category).where(entries.c.url_id.in_(batch), is_watched)
        ):
            categories[url_id].add(code)
        for row in connection.execute(known.select_from(urls.outerjoin(memories)).where(urls.c.id.in_(batch))):
            try:
                last_seen = LastSeen.unpack(row.captured_at, row.packed) if row.packed else LastSeen()
            except isal_zlib.error:  # type: ignore[misc]
                # SQLite's own check does not look inside a long value.
                raise DamagedDatabaseError(
                    f"The database is damaged: the baseline of {row.url} cannot be read. "
                    "Move the database away, and run `probekeeper restore` on a backup."
                ) from None
            codes = tuple(sorted(categories[row.id]))
            watched_urls[row.id] = WatchedUrl(row.url, row.id, codes, row.baseline_from, last_seen)
    return watched_urls
