"""Finds the pages that OONI's probes, or the file of blocking evidence, show to be blocked in a country."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from probekeeper.harvest.records import OONI
from probekeeper.harvest.sources.base import Hit, Query, is_web_url
from probekeeper.witnesses.blocking import Blocking, BlockingRule, recent_days, still_blocked
from probekeeper.witnesses.blocking_file import read_evidence
from probekeeper.witnesses.countries import country_counts, is_public_site
from probekeeper.witnesses.ooni_api import OoniApi
from probekeeper.workspace import Workspace


def open_source(ws: Workspace) -> "OoniSource | None":
    return None if ws.settings.blocking_source == "off" else OoniSource(ws)


class OoniSource:
    name = OONI

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._api = OoniApi(ws)

    def search(self, query: Query) -> Iterator[Hit]:
        """Yields the blocked home pages of the query's country, listed or not, the most often blocked first."""
        if not (country := (query.country or "").lower()):
            return
        rule = BlockingRule.of(self._ws.settings)
        blocked = [
            (url, total)
            for url, counts in self._counts(country)
            for total in still_blocked(counts, False, rule)
            if total.country == country and is_web_url(url) and is_public_site(url, total)
        ]
        for url, total in sorted(blocked, key=lambda pair: (-pair[1].confirmed, -pair[1].anomalies, pair[0])):
            finding = (
                f"It is blocked in {country.upper()}: {total.confirmed:,} confirmed blocks and "
                f"{total.anomalies:,} anomalies in {total.measurements:,} measurements."
            )
            yield Hit(url, self.name, f"blocked in {country.upper()}", finding=finding, needs_curator=True)

    def _counts(self, country: str) -> Iterable[tuple[str, list[Blocking]]]:
        settings = self._ws.settings
        if isinstance(path := settings.blocking_source, Path):
            return read_evidence(path, *recent_days(settings, self._ws.now())).items()
        return country_counts(self._ws, self._api, country)
