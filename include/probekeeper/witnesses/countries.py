"""What each country blocks, whether or not the URLs look dead."""

import logging
from collections.abc import Iterator
from contextlib import closing
from dataclasses import astuple
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sqlalchemy import select

from probekeeper.errors import ServiceError
from probekeeper.lists.records import country_of
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.schema.lists import curated_lists, is_on_a_list, lists
from probekeeper.store.schema.observations import urls
from probekeeper.urls import host_of, is_home_page, is_ip
from probekeeper.witnesses.blocking import Blocking, BlockingRule, recent_days, still_blocked
from probekeeper.witnesses.blocking_file import read_evidence
from probekeeper.workspace import Workspace

if TYPE_CHECKING:
    from probekeeper.witnesses.ooni_api import OoniApi

log = logging.getLogger(__name__)

# People test private addresses by hand. What is measured this often is no one person's secret.
LEAST_MEASUREMENTS = 30
# A whole country is a large query. If OONI cuts the first span off, the second is tried.
_SPANS_IN_DAYS = (30, 7)
_FRESH_FOR = timedelta(days=6)
# Enough for each of upstream's countries once a week.
_COUNTRIES_PER_CYCLE = 25


def known_blocks(ws: Workspace, as_of: datetime) -> Iterator[tuple[str, Blocking]]:
    """Yields each recent block, from the file of evidence or from what OONI last said. It contacts nobody."""
    settings, rule = ws.settings, BlockingRule.of(ws.settings)
    counts: list[tuple[str, list[Blocking]]] = []
    if isinstance(path := settings.blocking_source, Path):
        counts += read_evidence(path, *recent_days(settings, as_of)).items()
    elif path == "ooni":
        for answer in _Answers(ws).of(_countries(ws)).values():
            counts += _counts_in(answer)
    return ((url, total) for url, found in counts for total in still_blocked(found, False, rule))


def country_counts(ws: Workspace, api: "OoniApi", country: str) -> list[tuple[str, list[Blocking]]]:
    """Returns the counts of the listed URLs and public sites that OONI's probes there had any trouble with."""
    answers = _Answers(ws)
    answer = answers.of([country]).get(country)
    return _counts_in(answer if answer and answers.is_fresh(answer) else answers.ask(api, country))


def refresh_countries(ws: Workspace, only: str | None = None) -> None:
    """Asks OONI about the countries of all lists, or of `only` one, whose answers are oldest. A fault is logged."""
    if ws.settings.blocking_source != "ooni":
        return
    answers, countries = _Answers(ws), _countries(ws, only)
    known = answers.of(countries)
    due = [country for country in countries if country not in known or not answers.is_fresh(known[country])]
    if not due:
        return
    from probekeeper.services.client import ServiceDownError
    from probekeeper.witnesses.ooni_api import OoniApi

    # One that OONI always cuts off must not use up the quota ahead of the others.
    tries = ReplyCache(ws.db, "ooni-country-tries/1", ws.now)
    tried = tries.get_many(due)
    with closing(OoniApi(ws)) as api:
        for country in sorted(due, key=lambda country: tried.get(country, ""))[:_COUNTRIES_PER_CYCLE]:
            tries.put(country, ws.now().isoformat())
            try:
                answers.ask(api, country)
            except ServiceError as error:
                log.info("Priorities for %s rest on what was known of blocking before. %s", country.upper(), error)
                if isinstance(error, ServiceDownError):
                    return


def is_public_site(url: str, total: Blocking) -> bool:
    """Whether it is a much measured home page under a plain name: no address, port or password."""
    if total.measurements - total.failures < LEAST_MEASUREMENTS or not url.startswith(("http://", "https://")):
        return False
    host = host_of(url)
    return bool(host) and is_home_page(url) and not is_ip(host) and not {":", "@"} & set(urlsplit(url).netloc)


class _Answers:
    """OONI's last answer for each country. It serves for as long as a block counts as recent."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._cache = ReplyCache(ws.db, "ooni-countries/2", ws.now, timedelta(days=ws.settings.blocking_days))

    def of(self, countries: list[str]) -> dict[str, Any]:
        kept = self._cache.get_many(map(self._key, countries))
        return {country: kept[self._key(country)] for country in countries if self._key(country) in kept}

    def is_fresh(self, answer: Any) -> bool:
        return self._ws.now() - datetime.fromisoformat(answer["at"]) < _FRESH_FOR

    def ask(self, api: "OoniApi", country: str) -> Any:
        found = self._count(api, country, self._ws.now().date() + timedelta(days=1), _SPANS_IN_DAYS)
        with self._ws.db.read() as connection:
            listed = set(connection.scalars(select(urls.c.url).where(is_on_a_list)))
        # What may be private is not even kept.
        rows = [(url, astuple(total)) for url, total in found if url in listed or is_public_site(url, total)]
        answer = {"at": self._ws.now().isoformat(), "rows": rows}
        self._cache.drop_expired().put(self._key(country), answer)
        return answer

    def _count(self, api: "OoniApi", country: str, until: date, spans: tuple[int, ...]) -> list[tuple[str, Blocking]]:
        from probekeeper.services.client import ServiceDownError
        from probekeeper.witnesses.ooni_counts import counts_by_url

        since = until - timedelta(days=min(spans[0], self._ws.settings.blocking_days) + 1)
        counts = counts_by_url(api, {"probe_cc": country.upper()}, since, until, country.upper())
        try:
            return [(url, total) for url, total in counts if total.confirmed or total.anomalies]
        except ServiceError as error:
            if isinstance(error, ServiceDownError) or len(spans) == 1:
                raise
        return self._count(api, country, until, spans[1:])

    def _key(self, country: str) -> str:
        return f"{self._ws.settings.ooni_url} {country}"


def _counts_in(answer: Any) -> list[tuple[str, list[Blocking]]]:
    return [(url, [Blocking(*counts)]) for url, counts in answer["rows"]]


def _countries(ws: Workspace, only: str | None = None) -> list[str]:
    with ws.db.read() as connection:
        found = connection.execute(curated_lists.add_columns(lists.c.country)).all()
    codes = (country or country_of(name) for name, country in found if only in (None, name))
    return sorted({code.lower() for code in codes if code})
