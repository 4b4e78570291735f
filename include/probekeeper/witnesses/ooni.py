"""Asks OONI's aggregation API how URLs measured in each country."""

import logging
import re
from collections import deque
from collections.abc import Collection, Mapping
from contextlib import closing
from dataclasses import astuple
from datetime import date, timedelta
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

from probekeeper.errors import ServiceError
from probekeeper.services.client import Service, ServiceClient, ServiceDownError, excerpt
from probekeeper.services.exchange import Reply
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.database import batches
from probekeeper.urls import host_of
from probekeeper.witnesses.blocking import Blocking
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# Keeps the request line to about 4 KB.
URLS_PER_REQUEST = 50
# The quota may need several daily cycles for all the URLs.
_KEPT_FOR = timedelta(days=7)
_MAX_FAILED_BATCHES = 5
# The quota counts 10 ms of the server's time as 1.
_LEAST_QUOTA = 100
_COUNTS = ("confirmed_count", "anomaly_count", "measurement_count", "failure_count")


class _BadQueryError(ServiceError):
    """OONI cut the query off as too large, or refused one of its values."""


def measured(ws: Workspace, urls: Collection[str], since: date, until: date) -> dict[str, list[Blocking]]:
    """The counts from `since` up to, but not including, `until`, or of a span that ended up to a week earlier.

    Leaves out the URLs that OONI did not answer for, and raises ServiceError if that is all of them.
    """
    # Its 429 names no pause, and the quota is by the hour: asking again at once is no use.
    service = Service("OONI", ws.settings.ooni_url, "ooni_url", interval=1, timeout=60, max_bytes=64 << 20, cool_off=60)
    with closing(ServiceClient(ws.db, service, ws.settings.contact)) as client:
        inquiry = _Inquiry(ws, client, since, until)
        counts = inquiry.kept(urls)
        error = inquiry.ask_all(set(urls) - counts.keys(), counts)
    if error and not counts:
        raise error
    if error:
        log.warning(
            "%s Until it answers, %d of %d dead URLs are not retired.", error, len(urls) - len(counts), len(urls)
        )
    return counts


class _Inquiry:
    """One run's questions, within the quota."""

    def __init__(self, ws: Workspace, client: ServiceClient, since: date, until: date) -> None:
        self._client, self._since, self._until = client, since, until
        self._answers = ReplyCache(ws.db, "ooni/2", ws.now, _KEPT_FOR).drop_expired()
        # One query that is too large can spend an hour's quota, so the next run must not begin with the same one.
        self._batch_sizes = ReplyCache(ws.db, "ooni-batch-sizes/1", ws.now, _KEPT_FOR).drop_expired()
        self._quota: int | None = None
        self._highest_cost = _LEAST_QUOTA

    def kept(self, urls: Collection[str]) -> dict[str, list[Blocking]]:
        kept = self._answers.get_many(map(self._key, urls))
        return {
            url: [Blocking(*row) for row in answer["rows"]]
            for url in urls
            if (answer := kept.get(self._key(url)))
            and self._until - _KEPT_FOR <= date.fromisoformat(answer["until"]) <= self._until
        }

    def ask_all(self, urls: Collection[str], counts: dict[str, list[Blocking]]) -> ServiceError | None:
        """Adds to `counts` what OONI answers, and returns the last failure."""
        sizes = dict.fromkeys(urls, URLS_PER_REQUEST) | self._batch_sizes.get_many(urls)
        ordered = sorted(urls, key=lambda url: (-sizes[url], host_of(url), url))
        waiting = deque(batch for size, group in groupby(ordered, sizes.__getitem__) for batch in batches(group, size))
        error, failed_in_a_row = None, 0
        while waiting and failed_in_a_row < _MAX_FAILED_BATCHES:
            batch = waiting.popleft()
            is_smallest = sizes[batch[0]] == 1
            try:
                found = self._ask(batch, is_smallest)
            except ServiceDownError as down:
                return down
            except ServiceError as failure:
                if isinstance(failure, _BadQueryError) and not is_smallest:
                    half = (len(batch) + 1) // 2
                    sizes |= dict.fromkeys(batch, half)
                    self._batch_sizes.put_many(dict.fromkeys(batch, half))
                    waiting.extendleft(reversed(list(batches(batch, half))))
                else:
                    error, failed_in_a_row = failure, failed_in_a_row + 1
                continue
            day = self._until.isoformat()
            self._answers.put_many(
                {self._key(url): {"until": day, "rows": [*map(astuple, found[url])]} for url in batch}
            )
            counts |= found
            failed_in_a_row = 0
        return error

    def _key(self, url: str) -> str:
        return f"{self._client.service.url} {(self._until - self._since).days} {url}"

    def _ask(self, urls: list[str], by_url: bool) -> dict[str, list[Blocking]]:
        client = self._client
        found: dict[str, list[Blocking]] = {url: [] for url in urls}
        # `input` takes one URL, but `domain` takes many. With no domain at all, OONI would add up everything it has.
        if not (domains := sorted({domain for url in urls for domain in _domains(url)})):
            return found
        params = {
            "domain": ",".join(domains),
            # A platform's one domain can be too large by itself.
            "input": urls[0] if by_url else None,
            "test_name": "web_connectivity",
            "since": self._since.isoformat(),
            "until": self._until.isoformat(),
            "axis_x": "input",
            "axis_y": "probe_cc",
        }
        reply = self._get(params)
        if reply.status in (400, 422):
            raise _BadQueryError(f"OONI refused to count {urls[0]} (HTTP {reply.status}). Run again later.")
        answer = client.json_of(reply)
        if not isinstance(answer.get("result"), list):
            raise client.error(f"refused the query ({excerpt(answer.get('msg', 'no result in its reply'))})")
        for row in answer["result"]:
            if not _is_count(row):
                raise client.error("sent counts in a shape that this version does not know")
            if row["input"] in found and re.fullmatch("[A-Za-z]{2}", row["probe_cc"]):
                found[row["input"]].append(Blocking(row["probe_cc"].lower(), *(row.get(name, 0) for name in _COUNTS)))
        return found

    def _get(self, params: Mapping[str, Any]) -> Reply:
        if self._quota is not None and self._quota < self._highest_cost:
            self._client.give_up("has too little of our hourly quota left", "The next run goes on from here.")
        reply = self._client.get_whole(self._client.service.url, params)
        if left := re.match(r"-?\d{1,18}", reply.headers.get("x-ratelimit-remaining", "")):
            self._highest_cost = max(self._highest_cost, (self._quota or 0) - int(left[0]))
            self._quota = int(left[0])
        return reply


def _domains(url: str) -> set[str]:
    """The names that OONI may file a URL under: its host, and its host as written, with port and capitals."""
    host = host_of(url)
    spellings = {host, urlsplit(url).netloc.rpartition("@")[2]} if host else set()
    return {domain for domain in spellings if len(domain) >= 3 and "," not in domain}


def _is_count(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and all(isinstance(row.get(name), str) for name in ("input", "probe_cc"))
        and all(name in row for name in _COUNTS[:3])
        and all(isinstance(count := row.get(name, 0), int) and 0 <= count < 1 << 53 for name in _COUNTS)
    )
