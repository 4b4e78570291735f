"""Common Crawl: an index for each monthly crawl, and records cut out of its WARC files by byte range."""

import io
import json
import random
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urldefrag

from warcio.archiveiterator import ArchiveIterator

from probekeeper.capture.archives.base import (
    PATIENT,
    ArchivedCapture,
    IndexPart,
    NoEvidenceError,
    Pace,
    shows_something,
)
from probekeeper.capture.archives.replay import parse_timestamp
from probekeeper.capture.bodies import MAX_PAGE_BYTES, is_media, read_body
from probekeeper.capture.snapshot import Response
from probekeeper.progress import progress
from probekeeper.services.client import Service, ServiceClient, objects_in
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.settings import Settings
from probekeeper.store.database import Database
from probekeeper.urls import host_of, is_private_host, site_of, spelling_key

MAX_RECORD_BYTES = 8 << 20
MAX_ROWS_PER_URL = 100
# The index cannot be asked for everything at once, only for all that lies under one suffix.
COMMON_SUFFIXES = tuple(
    re.findall(r"\w+", "com org net info ru de uk jp fr it pl nl br cn es au ca in ir tr ua vn id kr tw mx ar za")
)
# An index block is 3,000 neighbours in alphabetical order, so a few sites from each is enough.
_SITES_PER_BLOCK = 5
_CRAWL_ID = re.compile(r"CC-MAIN-(\d{4})(?:-(\d\d)|-\d{4})?")
_WARC_FILE = re.compile(r"[\w-]+(?:/[\w-][\w.-]*)*\.w?arc\.gz")
_REPLACED_HEADERS = frozenset({"content-encoding", "content-length", "transfer-encoding"})


class Crawl(NamedTuple):
    start: datetime
    end: datetime
    id: str


class CommonCrawl:
    name = "commoncrawl"

    def __init__(self, db: Database, settings: Settings) -> None:
        # Common Crawl says "slow down" with a 503. The intervals are those of its own client, cdx_toolkit.
        limits: dict[str, Any] = PATIENT | {"timeout": 60, "max_bytes": MAX_RECORD_BYTES, "fault_pause": 2}
        index_url, data_url = settings.commoncrawl_index_url.rstrip("/"), settings.commoncrawl_data_url.rstrip("/")
        index = Service("Common Crawl's index", index_url, "commoncrawl_index_url", 1, **limits)
        data = Service("Common Crawl", data_url, "commoncrawl_data_url", 0.55, **limits)
        self._index, self._data = (ServiceClient(db, service, settings.contact) for service in (index, data))
        self._cache = ReplyCache(db, "commoncrawl-crawls/1", lambda: datetime.now(UTC), timedelta(days=1))
        self.pace = Pace(self._index.interval, self._data.interval, monthly_index=True)

    @cached_property
    def crawls(self) -> list[Crawl]:
        """Every crawl, oldest first."""
        listed = self._cache.remember(self._index.service.url, self._list_crawls)
        return sorted(crawl for entry in listed if (crawl := _crawl(entry)))

    def index(self, url: str, since: datetime) -> Iterator[IndexPart]:
        crawls = [crawl for crawl in self.crawls if crawl.end >= since]
        for crawl, following in zip(crawls, [*crawls[1:], None], strict=False):
            yield IndexPart(
                self._captures(crawl.id, url), following.start - timedelta(seconds=1) if following else None
            )

    def load(
        self, capture: ArchivedCapture, check_date: Callable[[datetime], None]
    ) -> tuple[ArchivedCapture, Response]:
        check_date(capture.at)
        _, file, offset, length, media_type = capture.locator.split(" ", 4)
        if media_type:
            return capture, Response(capture.url, 200, (("content-type", media_type),), truncated="media")
        reply = self._data.get(
            f"{self._data.service.url}/{file}",
            headers={"Range": f"bytes={offset}-{int(offset) + int(length) - 1}", "Accept-Encoding": "identity"},
            # A 200 would be the whole gigabyte.
            wants_body=lambda head: head.status == 206,
        )
        if reply.status in (404, 416):
            raise NoEvidenceError("the record is missing")
        if reply.status != 206:
            raise self._data.error(f"answered HTTP {reply.status} to a request for part of a file")
        return capture, read_record(reply.body, capture.url)

    def locate(self, url: str, near: ArchivedCapture) -> ArchivedCapture:
        others = [capture for capture in self._captures(near.locator.split()[0], url) if capture != near]
        if not others:
            raise NoEvidenceError("the redirect's target is not in this crawl")
        return min(others, key=lambda capture: (capture.url != url, abs(capture.at - near.at)))

    def count_blocks(self, suffix: str) -> int:
        rows = self._query(self.crawls[-1].id, {"url": f"*.{suffix}", "showNumPages": "true", "pageSize": 1})
        return next((row["pages"] for row in rows if isinstance(row.get("pages"), int) and row["pages"] > 0), 0)

    def pages_in_block(self, suffix: str, block: int) -> list[str]:
        rows = self._query(self.crawls[-1].id, {"url": f"*.{suffix}", "page": block, "pageSize": 1})
        return [
            row["url"]
            for row in rows
            if row.get("status") == "200" and "html" in str(row.get("mime")) and _is_public_url(row.get("url"))
        ]

    def close(self) -> None:
        self._index.close()
        self._data.close()

    def _list_crawls(self) -> list[dict[str, Any]]:
        reply = self._index.get_whole(f"{self._index.service.url}/collinfo.json")
        entries = [entry for entry in objects_in(self._index.json_of(reply, list)) if _crawl(entry)]
        if not entries:
            self._index.give_up("lists no crawls")
        return [{name: entry.get(name) for name in ("id", "from", "to")} for entry in entries]

    def _captures(self, crawl_id: str, url: str) -> list[ArchivedCapture]:
        rows = self._query(crawl_id, {"url": urldefrag(url).url, "matchType": "exact", "limit": MAX_ROWS_PER_URL})
        captures = filter(None, (_capture(crawl_id, row) for row in rows))
        return [capture for capture in captures if spelling_key(capture.url) == spelling_key(url)]

    def _query(self, crawl_id: str, params: dict[str, Any]) -> list[dict[str, Any]]:
        reply = self._index.get_whole(f"{self._index.service.url}/{crawl_id}-index", params | {"output": "json"})
        # A 404 in JSON means no captures, and a 400 a page past the last.
        if (reply.status == 404 and reply.body.lstrip()[:1] == b"{") or (reply.status == 400 and "page" in params):
            return []
        if reply.status != 200:
            raise self._index.error(f"answered HTTP {reply.status}")
        try:
            return objects_in([json.loads(line) for line in reply.body.splitlines() if line.strip()])
        except (ValueError, RecursionError):
            raise self._index.error("sent rows that cannot be read") from None


def sample_urls(
    db: Database, settings: Settings, count: int, *, seed: int = 0, suffixes: Sequence[str] = COMMON_SUFFIXES
) -> list[str]:
    """Up to `count` pages of the newest crawl, one a site, from index blocks drawn at random."""
    chance = random.Random(seed)
    by_site: dict[str, str] = {}
    with closing(CommonCrawl(db, settings)) as archive, progress("Sampling Common Crawl", count) as advance:
        blocks = [(suffix, block) for suffix in suffixes for block in range(min(archive.count_blocks(suffix), 10**6))]
        for suffix, block in chance.sample(blocks, min(len(blocks), 2 * count)):
            pages = archive.pages_in_block(suffix, block)
            chance.shuffle(pages)
            fresh = {site: url for url in pages if (site := site_of(host_of(url))) not in by_site}
            taken = chance.sample(sorted(fresh.items()), min(len(fresh), _SITES_PER_BLOCK, count - len(by_site)))
            by_site.update(taken)
            advance(len(taken))
            if len(by_site) == count:
                break
    return list(by_site.values())


def read_record(member: bytes, url: str) -> Response:
    """The response in one gzipped WARC record."""
    try:
        plain = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(member, MAX_RECORD_BYTES)
        record = next(iter(ArchiveIterator(io.BytesIO(plain), arc2warc=True)))
        status = int(record.http_headers.get_statuscode())
        # Common Crawl stores bodies decoded, whatever their headers say.
        body = record.raw_stream.read(MAX_PAGE_BYTES + 1)
    except Exception as error:  # warcio raises a different kind for each way in which a record can be damaged.
        raise NoEvidenceError("the record is damaged") from error
    if record.rec_type != "response":
        raise NoEvidenceError("the record holds no page")
    headers = tuple(pair for pair in record.http_headers.headers if pair[0].lower() not in _REPLACED_HEADERS)
    body, truncated = read_body([body], record.http_headers.get_header("content-type", ""))
    cut_by_crawler = "length" if record.rec_headers.get_header("WARC-Truncated") else ""
    return Response(url, status, headers, body, truncated or cut_by_crawler)


def _crawl(entry: dict[str, Any]) -> Crawl | None:
    if not (named := _CRAWL_ID.fullmatch(str(entry.get("id")))):
        return None
    try:
        start, end = (datetime.fromisoformat(str(entry.get(name))).replace(tzinfo=UTC) for name in ("from", "to"))
    except ValueError:
        # Older lists give no dates, but an id names the year and a week near the crawl.
        middle = datetime(max(int(named[1]), 2000), 1, 1, tzinfo=UTC) + timedelta(weeks=int(named[2] or 26))
        start, end = middle - timedelta(weeks=3), middle + timedelta(weeks=3)
    return Crawl(start, end, named[0])


def _capture(crawl_id: str, row: dict[str, Any]) -> ArchivedCapture | None:
    url, file, offset, length, status = (
        str(row.get(name)) for name in ("url", "filename", "offset", "length", "status")
    )
    at = parse_timestamp(str(row.get("timestamp")))
    if not (
        at and _WARC_FILE.fullmatch(file) and re.fullmatch(r"\d{1,15} \d{1,9} \d{3}", f"{offset} {length} {status}")
    ):
        return None
    if not shows_something(int(status)) or row.get("mime") == "warc/revisit":
        return None
    media = next((kind for name in ("mime-detected", "mime") if is_media(kind := str(row.get(name)))), "")
    if media and status != "200":
        return None
    return ArchivedCapture(at, url, f"{crawl_id} {file} {offset} {min(int(length), MAX_RECORD_BYTES)} {media[:100]}")


def _is_public_url(url: object) -> bool:
    return isinstance(url, str) and url.startswith(("http://", "https://")) and not is_private_host(host_of(url))
