"""The Internet Archive's Wayback Machine.

EDGI's client reads the index. It would download any memento whole, images included, so replay is our own.
"""

import io
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any
from urllib.parse import urldefrag

import requests
from wayback import WaybackClient
from wayback.exceptions import WaybackException

from probekeeper.capture.archives.base import (
    PATIENT,
    ArchivedCapture,
    IndexPart,
    NoEvidenceError,
    Pace,
    shows_something,
)
from probekeeper.capture.archives.replay import ReplayAddress, is_exclusion, load_memento, parse_timestamp
from probekeeper.capture.bodies import MAX_PAGE_BYTES
from probekeeper.capture.snapshot import Response
from probekeeper.services.client import Service, ServiceClient
from probekeeper.settings import Settings
from probekeeper.store.database import Database
from probekeeper.urls import spelling_key

log = logging.getLogger(__name__)

# The Archive allows 30 index queries and 600 replays a minute, and asks clients to keep to 80% of that.
INDEX_INTERVAL = 60 / 24
REPLAY_INTERVAL = 60 / 480
# With one row a day, a single page holds every year that the Archive has existed.
ROWS_PER_PAGE = 15_000
MAX_ROWS = 3 * ROWS_PER_PAGE
MAX_PAGES = 20

_ROW = re.compile(r"\S+ (\d{14}) \S+ \S+ (?:\d{3}|-) \S+ (?:\d+|-)(?: .*)?")


def index_service(url: str, setting: str = "wayback_url") -> Service:
    name = "The Wayback Machine's index"
    return Service(name, url, setting, INDEX_INTERVAL, timeout=90, max_bytes=64 << 20, **PATIENT)


def replay_service(url: str, setting: str = "wayback_url") -> Service:
    name = "The Wayback Machine"
    return Service(name, url, setting, REPLAY_INTERVAL, timeout=60, max_bytes=MAX_PAGE_BYTES, **PATIENT)


class Wayback:
    name = "wayback"

    def __init__(self, db: Database, settings: Settings, **limits: Any) -> None:
        base = settings.wayback_url.rstrip("/")
        self._prefix = f"{base}/web/"
        self._index = ServiceClient(db, replace(index_service(f"{base}/cdx/search/cdx"), **limits), settings.contact)
        self._replay = ServiceClient(db, replace(replay_service(base), **limits), settings.contact)
        self.pace = Pace(self._index.interval, self._replay.interval)

    def index(self, url: str, since: datetime) -> Iterator[IndexPart]:
        session: Any = _IndexSession(self._index)
        rows = WaybackClient(session).search(
            urldefrag(url).url, match_type="exact", from_date=since, collapse="timestamp:8", limit=ROWS_PER_PAGE
        )
        wanted = spelling_key(url)
        try:
            captures = [
                ArchivedCapture(row.timestamp, row.original)
                for row in islice(rows, MAX_ROWS)
                # The index also folds together hosts and paths that may be different pages.
                if shows_something(row.statuscode) and spelling_key(row.original) == wanted
            ]
        except NoEvidenceError:
            log.warning("The Wayback Machine does not show the past of %s. Try --archive commoncrawl.", url)
            captures = []
        except WaybackException:
            raise self._index.error("sent rows that cannot be read") from None
        yield IndexPart(captures)

    def load(
        self, capture: ArchivedCapture, check_date: Callable[[datetime], None]
    ) -> tuple[ArchivedCapture, Response]:
        address = ReplayAddress(self._prefix, capture.at, capture.url).written()
        return load_memento(self._replay, address, capture.url, check_date)

    def locate(self, url: str, near: ArchivedCapture) -> ArchivedCapture:
        return ArchivedCapture(near.at, url)

    def close(self) -> None:
        self._index.close()
        self._replay.close()


class _IndexSession:
    """Sends one search's requests to the configured address, within the limits that all workers share."""

    def __init__(self, client: ServiceClient) -> None:
        self._client = client
        self._pages = 0

    def request(self, _method: str, _url: str, params: dict[str, Any]) -> requests.Response:
        self._pages += 1
        if self._pages > MAX_PAGES:
            raise self._client.error(f"sent more than {MAX_PAGES} pages for one URL")
        reply = self._client.get(self._client.service.url, params, is_answer=is_exclusion)
        text, _, resume_key = reply.text.strip().partition("\n\n")
        # The library gives up on a whole search at the first damaged row.
        rows = [line for line in text.split("\n") if (row := _ROW.fullmatch(line)) and parse_timestamp(row[1])]
        if not rows and is_exclusion(reply):
            raise NoEvidenceError("the site is excluded")
        if reply.status != 200 or reply.truncated or (text and not rows):
            raise self._client.error(f"answered HTTP {reply.status} with something other than an index")
        response = requests.Response()
        response.status_code = 200
        response.raw = io.BytesIO("\n".join([*rows, "", resume_key.strip()] if resume_key else rows).encode())
        return response
