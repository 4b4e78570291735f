"""Finds the pages that OONI's probes, or the file of blocking evidence, show to be blocked in a country."""

from collections.abc import Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from urllib.parse import urlsplit

from probekeeper.harvest.records import OONI
from probekeeper.harvest.sources.base import Hit, Query, is_web_url
from probekeeper.urls import host_of, is_home_page, is_ip
from probekeeper.witnesses.blocking import Blocking, BlockingRule, still_blocked
from probekeeper.witnesses.blocking_file import read_evidence
from probekeeper.witnesses.ooni import CountryMeasurements
from probekeeper.workspace import Workspace

# People test private addresses by hand. What is measured this often is no one person's secret.
LEAST_MEASUREMENTS = 30


def open_source(ws: Workspace) -> "OoniSource | None":
    return None if ws.settings.blocking_source == "off" else OoniSource(ws)


class OoniSource:
    name = OONI

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._measurements = CountryMeasurements(ws)

    def search(self, query: Query) -> Iterator[Hit]:
        """Yields the blocked home pages of the query's country, listed or not, the most often blocked first."""
        if not (country := (query.country or "").lower()):
            return
        settings = self._ws.settings
        rule = BlockingRule(settings.blocking_min_measurements, settings.blocking_anomaly_share)
        blocked = [
            (url, total)
            for url, counts in self._counts(country).items()
            for total in still_blocked(counts, False, rule)
            if total.country == country and _is_public_site(url, total)
        ]
        for url, total in sorted(blocked, key=lambda pair: (-pair[1].confirmed, -pair[1].anomalies, pair[0])):
            finding = (
                f"Found blocked in {country.upper()}: {total.confirmed:,} confirmed blocks and "
                f"{total.anomalies:,} anomalies in {total.measurements:,} measurements."
            )
            yield Hit(url, self.name, f"blocked in {country.upper()}", finding=finding)

    def _counts(self, country: str) -> Mapping[str, list[Blocking]]:
        settings, until = self._ws.settings, self._ws.now().date() + timedelta(days=1)
        since = until - timedelta(days=settings.blocking_days + 1)
        if isinstance(path := settings.blocking_source, Path):
            return read_evidence(path, since, until)
        return self._measurements.of(country, since, until)


def _is_public_site(url: str, total: Blocking) -> bool:
    """Whether it is a much measured home page under a plain name: no address, port or password."""
    if not is_web_url(url) or total.measurements - total.failures < LEAST_MEASUREMENTS:
        return False
    return is_home_page(url) and not is_ip(host_of(url)) and not {":", "@"} & set(urlsplit(url).netloc)
