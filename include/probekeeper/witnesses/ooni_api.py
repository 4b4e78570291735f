"""Asks OONI's aggregation API about many URLs, within its quota."""

import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from datetime import timedelta
from itertools import groupby
from typing import Any, TypeVar

from probekeeper.errors import ServiceError
from probekeeper.services.client import Service, ServiceClient, ServiceDownError, excerpt
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.database import batches
from probekeeper.urls import host_of
from probekeeper.workspace import Workspace

_Found = TypeVar("_Found")

# Keeps the request line to about 4 KB.
URLS_PER_REQUEST = 50
_SIZES_KEPT_FOR = timedelta(days=7)
_MAX_FAILED_BATCHES = 5
# The quota counts 10 ms of the server's time as 1.
_LEAST_QUOTA = 100


class _BadQueryError(ServiceError):
    """OONI cut the query off as too large, or refused one of its values."""


class OoniApi:
    """One run's questions."""

    def __init__(self, ws: Workspace) -> None:
        # Its 429 names no pause, and the quota is by the hour: asking again at once is no use.
        service = Service("OONI", ws.settings.ooni_url, "ooni_url", 1, timeout=60, max_bytes=64 << 20, cool_off=60)
        self._ws, self._client = ws, ServiceClient(ws.db, service, ws.settings.contact)
        self._quota: int | None = None
        self._highest_cost = _LEAST_QUOTA

    def in_batches(
        self, name: str, urls: Collection[str], ask: Callable[[list[str], bool], _Found]
    ) -> Iterator[tuple[list[str], _Found]]:
        """Yields each batch with its answer, and then raises the last failure, if any.

        A batch that is too large is halved. `ask` is told when it can be halved no more.
        """
        # One query that is too large can spend an hour's quota, so the next run must not begin with the same one.
        kept_sizes = ReplyCache(self._ws.db, f"{name}-batch-sizes/1", self._ws.now, _SIZES_KEPT_FOR).drop_expired()
        sizes = dict.fromkeys(urls, URLS_PER_REQUEST) | kept_sizes.get_many(urls)
        ordered = sorted(urls, key=lambda url: (-sizes[url], host_of(url), url))
        waiting = deque(batch for size, group in groupby(ordered, sizes.__getitem__) for batch in batches(group, size))
        error, failed_in_a_row = None, 0
        while waiting and failed_in_a_row < _MAX_FAILED_BATCHES:
            batch = waiting.popleft()
            is_smallest = sizes[batch[0]] == 1
            try:
                found = ask(batch, is_smallest)
            except ServiceDownError:
                raise
            except ServiceError as failure:
                if isinstance(failure, _BadQueryError) and not is_smallest:
                    half = (len(batch) + 1) // 2
                    sizes |= dict.fromkeys(batch, half)
                    kept_sizes.put_many(dict.fromkeys(batch, half))
                    waiting.extendleft(reversed(list(batches(batch, half))))
                else:
                    error, failed_in_a_row = failure, failed_in_a_row + 1
                continue
            failed_in_a_row = 0
            yield batch, found
        if error:
            raise error

    def rows(self, path: str, params: Mapping[str, Any], key: str, about: str) -> list[Any]:
        """The rows under `key` in the reply from `path`, which is below `ooni_url`."""
        client = self._client
        if self._quota is not None and self._quota < self._highest_cost:
            client.give_up("has too little of our hourly quota left", "The next run goes on from here.")
        reply = client.get_whole(client.service.url.rstrip("/") + path if path else client.service.url, params)
        if left := re.match(r"-?\d{1,18}", reply.headers.get("x-ratelimit-remaining", "")):
            self._highest_cost = max(self._highest_cost, (self._quota or 0) - int(left[0]))
            self._quota = int(left[0])
        if reply.status in (400, 422):
            raise _BadQueryError(f"OONI refused to count {about} (HTTP {reply.status}). Run again later.")
        answer = client.json_of(reply)
        if not isinstance(answer.get(key), list):
            raise client.error(f"refused the query ({excerpt(answer.get('msg', 'no result in its reply'))})")
        return list(answer[key])

    def unknown_shape(self) -> ServiceError:
        return self._client.error("sent counts in a shape that this version does not know")

    def close(self) -> None:
        self._client.close()
