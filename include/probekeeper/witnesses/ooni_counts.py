"""Asks OONI how often each URL was blocked in each country."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from dataclasses import astuple
from datetime import date, timedelta
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from probekeeper.services.reply_cache import ReplyCache
from probekeeper.urls import host_of
from probekeeper.witnesses.blocking import Blocking
from probekeeper.witnesses.ooni_api import OoniApi
from probekeeper.workspace import Workspace

# The quota may need several daily cycles for all the URLs.
_KEPT_FOR = timedelta(days=7)
_COUNTS = ("confirmed_count", "anomaly_count", "measurement_count", "failure_count")


def measured(ws: Workspace, urls: Collection[str], since: date, until: date) -> Iterator[tuple[str, list[Blocking]]]:
    """Yields the counts from `since` up to, but not including, `until`, or of a span that ended up to a week earlier.

    Raises ServiceError at the end if OONI did not answer for some URLs.
    """
    answers = ReplyCache(ws.db, "ooni/2", ws.now, _KEPT_FOR).drop_expired()
    keys = {url: f"{ws.settings.ooni_url} {(until - since).days} {url}" for url in urls}
    kept, missing = answers.get_many(keys.values()), []
    for url, key in keys.items():
        if key in kept and until - _KEPT_FOR <= date.fromisoformat(kept[key]["until"]) <= until:
            yield url, [Blocking(*row) for row in kept[key]["rows"]]
        else:
            missing.append(url)
    with closing(OoniApi(ws)) as api:
        for batch, found in api.in_batches("ooni", missing, partial(_ask, api, since, until)):
            day = until.isoformat()
            answers.put_many({keys[url]: {"until": day, "rows": [*map(astuple, found[url])]} for url in batch})
            yield from found.items()


def _ask(api: OoniApi, since: date, until: date, urls: list[str], by_url: bool) -> dict[str, list[Blocking]]:
    found: dict[str, list[Blocking]] = {url: [] for url in urls}
    # `input` takes one URL, but `domain` takes many. With no domain at all, OONI would add up everything it has.
    if not (domains := sorted({domain for url in urls for domain in _domains(url)})):
        return found
    # A platform's one domain can be too large by itself.
    chosen = {"domain": ",".join(domains), "input": urls[0] if by_url else None}
    for url, blocking in counts_by_url(api, chosen, since, until, urls[0]):
        if url in found:
            found[url].append(blocking)
    return found


def counts_by_url(
    api: OoniApi, chosen: Mapping[str, str | None], since: date, until: date, about: str
) -> Iterator[tuple[str, Blocking]]:
    """Yields the counts of each URL in each country, of the measurements that the API's parameters choose."""
    params = {
        **chosen,
        "test_name": "web_connectivity",
        "since": since.isoformat(),
        "until": until.isoformat(),
        "axis_x": "input",
        "axis_y": "probe_cc",
    }
    for row in api.rows("", params, "result", about):
        if not _is_count(row):
            raise api.unknown_shape()
        if re.fullmatch("[A-Za-z]{2}", row["probe_cc"]):
            yield row["input"], Blocking(row["probe_cc"].lower(), *(row.get(name, 0) for name in _COUNTS))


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
