"""Finds the pages that OONI's probes, or the file of blocking evidence, show to be blocked in a country."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from probekeeper.errors import ServiceError
from probekeeper.harvest.records import OONI
from probekeeper.harvest.sources.base import Hit, Query, is_web_url
from probekeeper.services.client import ServiceDownError
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.urls import host_of, is_home_page, is_ip
from probekeeper.witnesses.blocking import Blocking, BlockingRule, still_blocked
from probekeeper.witnesses.blocking_file import read_evidence
from probekeeper.witnesses.ooni_api import OoniApi
from probekeeper.witnesses.ooni_counts import counts_by_url
from probekeeper.workspace import Workspace

# People test private addresses by hand. What is measured this often is no one person's secret.
LEAST_MEASUREMENTS = 30
# A whole country is a large query. If OONI cuts the first span off, the second is tried.
_SPANS_IN_DAYS = (30, 7)


def open_source(ws: Workspace) -> "OoniSource | None":
    return None if ws.settings.blocking_source == "off" else OoniSource(ws)


class OoniSource:
    name = OONI

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._api = OoniApi(ws)
        self._answers = ReplyCache(ws.db, "ooni-countries/1", ws.now, timedelta(days=6)).drop_expired()

    def search(self, query: Query) -> Iterator[Hit]:
        """Yields the blocked home pages of the query's country, listed or not, the most often blocked first."""
        if not (country := (query.country or "").lower()):
            return
        settings = self._ws.settings
        rule = BlockingRule(settings.blocking_min_measurements, settings.blocking_anomaly_share)
        blocked = [
            (url, total)
            for url, counts in self._counts(country)
            for total in still_blocked(counts, False, rule)
            if total.country == country and _is_public_site(url, total)
        ]
        for url, total in sorted(blocked, key=lambda pair: (-pair[1].confirmed, -pair[1].anomalies, pair[0])):
            finding = (
                f"It is blocked in {country.upper()}: {total.confirmed:,} confirmed blocks and "
                f"{total.anomalies:,} anomalies in {total.measurements:,} measurements."
            )
            yield Hit(url, self.name, f"blocked in {country.upper()}", finding=finding, needs_curator=True)

    def _counts(self, country: str) -> Iterable[tuple[str, list[Blocking]]]:
        settings, until = self._ws.settings, self._ws.now().date() + timedelta(days=1)
        if isinstance(path := settings.blocking_source, Path):
            return read_evidence(path, until - timedelta(days=settings.blocking_days + 1), until).items()
        rows = self._answers.remember(f"{settings.ooni_url} {country}", lambda: self._ask(country, until))
        return [(url, [Blocking(*counts)]) for url, counts in rows]

    def _ask(self, country: str, until: date, spans: tuple[int, ...] = _SPANS_IN_DAYS) -> list[tuple[str, tuple]]:
        since = until - timedelta(days=min(spans[0], self._ws.settings.blocking_days) + 1)
        counts = counts_by_url(self._api, {"probe_cc": country.upper()}, since, until, country.upper())
        try:
            # What may be private is not even kept.
            return [(url, astuple(total)) for url, total in counts if _is_public_site(url, total)]
        except ServiceError as error:
            if isinstance(error, ServiceDownError) or len(spans) == 1:
                raise
        return self._ask(country, until, spans[1:])


def _is_public_site(url: str, total: Blocking) -> bool:
    """Whether it is a much measured home page under a plain name: no address, port or password."""
    if not is_web_url(url) or total.measurements - total.failures < LEAST_MEASUREMENTS:
        return False
    return is_home_page(url) and not is_ip(host_of(url)) and not {":", "@"} & set(urlsplit(url).netloc)
