"""Every form in which a release gives a list."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import orjson

from probekeeper.categories import CATEGORIES
from probekeeper.lists.records import GLOBAL, Row, country_of
from probekeeper.lists.writing import as_lines, csv_line, csv_rows, list_csv
from probekeeper.publish.priorities import Audience, Candidate, candidate, rank
from probekeeper.publish.records import ListState, PublishedRow
from probekeeper.publish.short_forms import short_files
from probekeeper.spreadsheets import as_text_cell, from_text_cell
from probekeeper.urls import host_of, is_ip, spelling_key

_STATUS_COLUMNS = ("url", "status", "verdict", "last_good_date", "topic", "language")


@dataclass(frozen=True, slots=True)
class GlobalRows:
    """The global list, rendered once for all the lists that it is joined to."""

    csv_lines: dict[str, bytes]
    results: dict[str, dict[str, str]]
    # By URL, the best first.
    candidates: dict[str, Candidate]
    # By spelling key. Only a row on one of the `sites` need be looked up.
    categories: dict[str, str]
    sites: frozenset[str]

    @classmethod
    def of(cls, state: ListState) -> Self:
        rows = [item.row for item in state.listed]
        found = {item.row.url: candidate(item) for item in state.listed}
        return cls(
            {row.url: csv_rows([row]) for row in rows},
            {row.url: _result(row, GLOBAL) for row in rows},
            {item.row.url: found[item.row.url] for item, _ in rank(found.values(), Audience(barred=frozenset()))},
            {spelling_key(row.url): row.category_code for row in rows},
            frozenset(one.site for one in found.values()),
        )

    def candidate(self, item: PublishedRow) -> Candidate:
        """Makes a candidate of another list's row, with the category that the global list gives its URL."""
        one = candidate(item)
        return candidate(item, self.categories.get(spelling_key(item.row.url))) if one.site in self.sites else one


def list_files(
    state: ListState, global_rows: GlobalRows | None, audience: Audience, earlier_descriptor: bytes | None = None
) -> Iterator[tuple[str, bytes]]:
    """Yields each file's path inside the release, and its bytes."""
    name, rows = state.name, [item.row for item in state.listed]
    own_csv, own_text = list_csv(rows), as_lines(row.url for row in rows)
    results = [_result(row, name) for row in rows]
    yield f"lists/{name}.csv", own_csv
    yield f"lists/{name}.txt", own_text
    yield f"lists/{name}.domains.txt", _domains(rows)
    yield f"lists/{name}.json", _test_list(results)
    yield f"lists/{name}.status.csv", _status_csv(state.listed)
    # Given no inputs, a probe would test OONI's own list instead.
    if rows:
        yield f"lists/{name}.oonirun.json", _descriptor(name, rows, earlier_descriptor)
    joining = None
    if global_rows and name != GLOBAL:
        own, unsafe = {row.url for row in rows}, set(map(spelling_key, state.withheld))
        joining = {
            url: one
            for url, one in global_rows.candidates.items()
            if url not in own and url not in audience.forbidden and audience.denied.isdisjoint(one.categories)
            if not (unsafe and spelling_key(url) in unsafe)
        }
        shared = [url for url in global_rows.results if url in joining]
        yield f"combined/{name}.csv", own_csv + b"".join([global_rows.csv_lines[url] for url in shared])
        yield f"combined/{name}.txt", own_text + as_lines(shared)
        yield f"combined/{name}.json", _test_list(results + [global_rows.results[url] for url in shared])
    candidates = list(map(global_rows.candidate if global_rows else candidate, state.listed))
    yield from short_files(name, candidates, None if joining is None else list(joining.values()), audience)


def read_listed(rows_csv: bytes, status_csv: bytes) -> list[PublishedRow]:
    """Returns a published list, from its CSV and its status file."""
    return [
        PublishedRow(row, status=from_text_cell(known[1]), verdict=from_text_cell(known[2]))
        for row, known in zip(read_rows(rows_csv), _body(status_csv), strict=True)
    ]


def read_rows(rows_csv: bytes) -> list[Row]:
    return [Row(*cells) for cells in _body(rows_csv)]


def _body(data: bytes) -> list[list[str]]:
    return list(csv.reader(io.StringIO(data.decode(), newline="")))[1:]


def _domains(rows: Sequence[Row]) -> bytes:
    hosts = dict.fromkeys(host_of(row.url) for row in rows)
    return as_lines(host for host in hosts if host and not is_ip(host))


def _result(row: Row, list_name: str) -> dict[str, str]:
    return {"category_code": row.category_code, "country_code": country_of(list_name) or "XX", "url": row.url}


def _test_list(results: Sequence[Mapping[str, str]]) -> bytes:
    metadata = {"count": len(results), "current_page": -1, "limit": -1, "next_url": "", "pages": 1}
    return orjson.dumps({"metadata": metadata, "results": results}, option=orjson.OPT_APPEND_NEWLINE)


def _status_csv(listed: Sequence[PublishedRow]) -> bytes:
    lines = (
        (item.row.url, item.status, item.verdict, item.last_good_date, *map(as_text_cell, (item.topic, item.language)))
        for item in listed
    )
    return as_lines(map(csv_line, (_STATUS_COLUMNS, *lines)))


def _descriptor(name: str, rows: Sequence[Row], earlier: bytes | None) -> bytes:
    """Builds the OONI Run descriptor. A probe stops at any change, so it changes only when the URLs do."""
    inputs = [row.url for row in rows]
    codes = _earlier_codes(earlier, inputs) or {row.url: row.category_code for row in rows}
    nettest = {
        "test_name": "web_connectivity",
        "inputs": list(codes),
        "inputs_extra": [{"category_code": code} for code in codes.values()],
    }
    descriptor = {
        "name": f"Test list {name}"[:50],
        "short_description": f"The URLs of the list {name}",
        "description": f"Tests whether the sites on the list {name} can be reached. Dead sites are taken off the list.",
        "author": "probekeeper",
        "nettests": [nettest],
    }
    return orjson.dumps(descriptor, option=orjson.OPT_APPEND_NEWLINE)


def _earlier_codes(descriptor: bytes | None, inputs: list[str]) -> dict[str, str] | None:
    """Returns the earlier descriptor's order and categories, if it has these URLs. Nothing else is reused."""
    try:
        nettest = orjson.loads(descriptor or b"")["nettests"][0]
        codes = {
            url: extra["category_code"] for url, extra in zip(nettest["inputs"], nettest["inputs_extra"], strict=True)
        }
        return codes if codes.keys() == set(inputs) and set(codes.values()) <= CATEGORIES.keys() else None
    except (ValueError, LookupError, TypeError):
        return None
