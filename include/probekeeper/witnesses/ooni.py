"""Asks OONI's aggregation API how URLs measured in each country."""

import re
from collections.abc import Collection
from contextlib import closing
from dataclasses import astuple
from datetime import date, timedelta
from typing import Any
from urllib.parse import urlsplit

from probekeeper.services.client import Service, ServiceClient, excerpt
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.database import batches
from probekeeper.urls import host_of
from probekeeper.witnesses.blocking import Blocking
from probekeeper.workspace import Workspace

# Keeps the request line to about 4 KB.
URLS_PER_REQUEST = 50
_COUNTS = ("confirmed_count", "anomaly_count", "measurement_count")


def measured(ws: Workspace, urls: Collection[str], since: date, until: date) -> dict[str, list[Blocking]]:
    """Every URL's counts from `since` up to, but not including, `until`."""
    # OONI's quota counts its server's time, and its 429 names no pause: asking again at once is no use.
    service = Service("OONI", ws.settings.ooni_url, "ooni_url", interval=6, timeout=60, max_bytes=64 << 20, cool_off=60)
    cache = ReplyCache(ws.db, "ooni/1", ws.now, timedelta(days=1)).drop_expired()
    keys = {url: f"{service.url} {since} {until} {url}" for url in urls}
    kept = cache.get_many(keys.values())
    counts = {url: [Blocking(*row) for row in kept[key]] for url, key in keys.items() if key in kept}
    missing = sorted(keys.keys() - counts.keys(), key=lambda url: (host_of(url), url))
    with closing(ServiceClient(ws.db, service, ws.settings.contact)) as client:
        for batch in batches(missing, URLS_PER_REQUEST):
            found = _ask(client, batch, since, until)
            cache.put_many({keys[url]: [astuple(count) for count in found[url]] for url in batch})
            counts |= found
    return counts


def _ask(client: ServiceClient, urls: list[str], since: date, until: date) -> dict[str, list[Blocking]]:
    found: dict[str, list[Blocking]] = {url: [] for url in urls}
    # `input` takes one URL, but `domain` takes many. With no domain at all, OONI would add up everything it has.
    if not (domains := sorted({domain for url in urls for domain in _domains(url)})):
        return found
    params = {
        "domain": ",".join(domains),
        "test_name": "web_connectivity",
        "since": since.isoformat(),
        "until": until.isoformat(),
        "axis_x": "input",
        "axis_y": "probe_cc",
    }
    answer = client.json_of(client.get_whole(client.service.url, params))
    if not isinstance(answer.get("result"), list):
        raise client.error(f"refused the query ({excerpt(answer.get('msg', 'no result in its reply'))})")
    for row in answer["result"]:
        if not _is_count(row):
            raise client.error("sent counts in a shape that this version does not know")
        if row["input"] in found and re.fullmatch("[A-Za-z]{2}", row["probe_cc"]):
            found[row["input"]].append(Blocking(row["probe_cc"].lower(), *(row[name] for name in _COUNTS)))
    return found


def _domains(url: str) -> set[str]:
    """The names that OONI may file a URL under: its host, and its host as written, with port and capitals."""
    host = host_of(url)
    spellings = {host, urlsplit(url).netloc.rpartition("@")[2]} if host else set()
    return {domain for domain in spellings if len(domain) >= 3 and "," not in domain}


def _is_count(row: Any) -> bool:
    return (
        isinstance(row, dict)
        and all(isinstance(row.get(name), str) for name in ("input", "probe_cc"))
        and all(isinstance(row.get(name), int) and 0 <= row[name] < 1 << 53 for name in _COUNTS)
    )
