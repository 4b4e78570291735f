"""OONI's probes: whether the host still answers inside its country, and since when it has failed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple

from probekeeper.lists.dates import iso_day
from probekeeper.settings import Settings
from probekeeper.urls import host_of, is_ip
from probekeeper.verdicts.records import Verdict
from probekeeper.witnesses.blocking import NO_COUNTRY
from probekeeper.witnesses.records import Facts, Opinion, Question, place_name
from probekeeper.workspace import Workspace

if TYPE_CHECKING:
    from probekeeper.witnesses.ooni_api import OoniApi

_LOOK_BACK = timedelta(days=90)
# Fewer observations in a country may all come from one broken probe.
_LEAST_OBSERVATIONS = 3
# Some resolvers answer for every name, so a few answers among many failures are no sign of life.
_LEAST_SHARE_ANSWERED = 0.25
# In one or two countries, a missing name may be the censors' answer.
_SEVERAL_COUNTRIES = 3


class ProbeCount(NamedTuple):
    country: str
    day: date
    # "none", or a stage and a cause.
    failure: str
    observations: int


def cache_key(settings: Settings, question: Question) -> object:
    if settings.blocking_source != "ooni" or not _got_no_page(question) or is_ip(host_of(question.url)):
        return None
    return [settings.ooni_url, question.to_json()]


def _got_no_page(question: Question) -> bool:
    # Probes report that a server answered, not what it showed. That cannot clear a parked page or a 404.
    return question.has_no_address or question.verdict in (None, Verdict.UNKNOWN, Verdict.BLOCKED)


def interpret(facts: Facts, question: Question, day: date) -> Opinion:
    if not _got_no_page(question):
        return Opinion()
    countries = {code: seen for code, seen in facts["countries"].items() if seen["observations"] >= _LEAST_OBSERVATIONS}
    # The list's own country is named first.
    ordered = sorted(countries, key=lambda code: (code not in question.countries, -countries[code]["answered"], code))
    if answering := [code for code in ordered if _answers(countries[code], question.recent_from(day))]:
        last = countries[answering[0]]["last_answered"]
        return Opinion((f"it answered OONI's probes in {place_name(answering[0])} on {last}",), says_alive=True)
    missing = [code for code, seen in countries.items() if 2 * seen["no_such_name"] > seen["observations"]]
    is_silent = not any(seen["answered"] for seen in facts["countries"].values())
    is_gone = question.has_no_address and is_silent and len(missing) >= _SEVERAL_COUNTRIES
    clauses = [f"OONI's probes in {len(missing)} countries find no such name"] if is_gone else []
    if failing := [code for code in ordered if countries[code]["failing_since"]]:
        seen = countries[failing[0]]
        since = seen["failing_since"] if seen["last_answered"] else f"{seen['failing_since']} or earlier"
        clauses.append(f"it has failed for OONI's probes in {place_name(failing[0])} since {since}")
    return Opinion(tuple(clauses), confirms_death=is_gone)


def _answers(seen: Facts, recent_from: date) -> bool:
    enough = max(_LEAST_OBSERVATIONS, _LEAST_SHARE_ANSWERED * seen["observations"])
    return seen["answered"] >= enough and date.fromisoformat(seen["last_answered"]) >= recent_from


def summarise(counts: Iterable[ProbeCount], recent_from: date) -> Facts:
    """For each country, the recent counts, the last day with an answer, and the first failure after that."""
    by_country = defaultdict(list)
    for count in counts:
        by_country[count.country].append(count)
    countries = {}
    for country, seen in sorted(by_country.items()):
        answered = max((count.day for count in seen if count.failure == "none"), default=None)
        failing = min((count.day for count in seen if count.day > (answered or date.min)), default=None)
        recent = [count for count in seen if count.day >= recent_from]
        countries[country] = {
            "observations": sum(count.observations for count in recent),
            "answered": sum(count.observations for count in recent if count.failure == "none"),
            "no_such_name": sum(count.observations for count in recent if count.failure.endswith("nxdomain_error")),
            "last_answered": answered and answered.isoformat(),
            "failing_since": failing and failing.isoformat(),
        }
    return {"recent_from": recent_from.isoformat(), "countries": countries}


def ask(ws: Workspace, questions: Sequence[Question], as_of: datetime) -> Iterator[tuple[str, Facts]]:
    from probekeeper.witnesses.ooni_api import OoniApi

    today, by_url = as_of.astimezone(UTC).date(), {question.url: question for question in questions}
    with closing(OoniApi(ws)) as api:
        for batch, counts in api.in_batches("ooni-observed", by_url, lambda urls, _: _observed(api, urls, today)):
            yield from ((url, summarise(counts[host_of(url)], by_url[url].recent_from(today))) for url in batch)


def _observed(api: "OoniApi", urls: list[str], today: date) -> dict[str, list[ProbeCount]]:
    counts: dict[str, list[ProbeCount]] = {host_of(url): [] for url in urls}
    params = {
        "hostname": sorted(counts),
        "group_by": ["hostname", "probe_cc", "timestamp", "failure"],
        "since": (today - _LOOK_BACK).isoformat(),
        "until": (today + timedelta(days=1)).isoformat(),
        "time_grain": "day",
    }
    for row in api.rows("/observations", params, "results", urls[0]):
        if (count := _read_count(row)) is None:
            raise api.unknown_shape()
        if row["hostname"] in counts and re.fullmatch("[a-z]{2}", count.country) and count.country not in NO_COUNTRY:
            counts[row["hostname"]].append(count)
    return counts


def _read_count(row: Any) -> ProbeCount | None:
    if not isinstance(row, dict) or not all(isinstance(row.get(name), str) for name in ("hostname", "failure")):
        return None
    day, number = iso_day(str(row.get("timestamp"))[:10]), row.get("observation_count")
    if day is None or not isinstance(number, int) or not 0 <= number < 1 << 53:
        return None
    return ProbeCount(str(row.get("probe_cc")).lower(), day, row["failure"], number)
