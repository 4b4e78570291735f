"""Looks sites up among those that Chrome's users in a country load most. It is evidence, and names no candidate."""

import gzip
import io
import zlib
from collections.abc import Collection
from datetime import timedelta

from probekeeper.platforms import is_shared_platform
from probekeeper.services.client import Service, ServiceClient
from probekeeper.urls import bare_host
from probekeeper.workspace import Workspace

# A month's file appears in the middle of the next.
_MONTHS_TRIED = 4
# A million rows take about 35 MB.
_MAX_TEXT_BYTES = 64 << 20


class TopSites:
    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        service = Service("Chrome's top sites", ws.settings.crux_url, "crux_url", 1, timeout=120, max_bytes=32 << 20)
        self._client = ServiceClient(ws.db, service, ws.settings.contact)

    def ranks(self, country: str, urls: Collection[str]) -> dict[str, int]:
        """The rank of each URL that has one: 1000 for the top thousand, and so on. Raises ServiceError."""
        # A platform's rank says nothing of one account on it.
        hosts = {url: bare_host(url) for url in urls if not is_shared_platform(url)}
        found = self._read(self._newest_file(country), set(hosts.values())) if hosts else {}
        return {url: found[host] for url, host in hosts.items() if host in found}

    def _newest_file(self, country: str) -> bytes:
        folder, month = self._client.service.url.rstrip("/"), self._ws.now().date()
        for _ in range(_MONTHS_TRIED):
            month = month.replace(day=1) - timedelta(days=1)
            reply = self._client.get_whole(f"{folder}/{country.lower()}/{month:%Y%m}.csv.gz")
            if reply.status == 200:
                return reply.body
            if reply.status != 404:
                raise self._client.error(f"answered HTTP {reply.status}")
        raise self._client.error(f"has no recent file for {country.upper()}", "Check crux_url.")

    def _read(self, packed: bytes, hosts: Collection[str]) -> dict[str, int]:
        try:
            with gzip.open(io.BytesIO(packed)) as file:
                lines = io.BytesIO(file.read(_MAX_TEXT_BYTES))
        except (OSError, EOFError, zlib.error):
            raise self._client.error("sent a damaged file") from None
        if lines.readline().strip() != b"origin,rank":
            raise self._client.error("sent a file without the columns origin and rank")
        ranks: dict[str, int] = {}
        for line in lines:
            origin, _, rank = line.decode("ascii", "replace").strip().rpartition(",")
            host = origin.partition("://")[2].removeprefix("www.")
            if host in hosts and rank.isdigit() and len(rank) < 10 and int(rank):
                ranks[host] = min(int(rank), ranks.get(host, int(rank)))
        return ranks
