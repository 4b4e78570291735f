"""Every form in which a release gives a list, down to the few URLs that tell a metered probe the most."""

import csv
import hashlib
import heapq
import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import orjson

from probekeeper.categories import CATEGORIES
from probekeeper.lists.records import GLOBAL, Row, country_of
from probekeeper.lists.writing import as_lines, csv_line, csv_rows, list_csv
from probekeeper.publish.records import ListState, PublishedRow
from probekeeper.spreadsheets import as_text_cell, from_text_cell
from probekeeper.urls import host_of, is_ip

SIZES = (100, 20)
_STATUS_COLUMNS = ("url", "status", "verdict", "last_good_date", "topic", "language")


@dataclass(frozen=True, slots=True)
class GlobalRows:
    """The global list, rendered once for all the lists that it is joined to."""

    csv_lines: dict[str, bytes]
    results: dict[str, dict[str, str]]

    @classmethod
    def of(cls, state: ListState) -> Self:
        rows = [item.row for item in state.listed]
        return cls({row.url: csv_rows([row]) for row in rows}, {row.url: _result(row, GLOBAL) for row in rows})


def list_files(
    state: ListState, global_rows: GlobalRows | None, earlier_descriptor: bytes | None = None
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
    if global_rows and name != GLOBAL:
        own = {row.url for row in rows}
        shared = [url for url in global_rows.results if url not in own]
        yield f"combined/{name}.csv", own_csv + b"".join([global_rows.csv_lines[url] for url in shared])
        yield f"combined/{name}.txt", own_text + as_lines(shared)
        yield f"combined/{name}.json", _test_list(results + [global_rows.results[url] for url in shared])
    best = most_varied(state.listed, max(SIZES))
    for size in SIZES:
        chosen = [rows[index] for index in sorted(best[:size])]
        yield f"short/{name}.{size}.csv", list_csv(chosen)
        yield f"short/{name}.{size}.txt", as_lines(row.url for row in chosen)


def read_listed(rows_csv: bytes, status_csv: bytes) -> list[PublishedRow]:
    """Returns a published list, from its CSV and its status file."""
    return [
        PublishedRow(Row(*cells), status=from_text_cell(known[1]), verdict=from_text_cell(known[2]))
        for cells, known in zip(_body(rows_csv), _body(status_csv), strict=True)
    ]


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


_FAILING_OR_DEAD = ("failing", "dead")
_PREFERENCE = {"alive": 0, "unchecked": 1, "unreachable": 2, "failing": 3, "dead": 4}


def most_varied(listed: Sequence[PublishedRow], count: int) -> list[int]:
    """Returns the indexes of up to `count` rows, best first. Failing and dead URLs only if there are no others."""
    working = [index for index, item in enumerate(listed) if item.status not in _FAILING_OR_DEAD]
    return _greedy(listed, working or range(len(listed)), count)


def _greedy(listed: Sequence[PublishedRow], candidates: Sequence[int], count: int) -> list[int]:
    """Takes the row that adds most to the categories and topics covered; a repeat is worth less each time."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    seen_hosts: Counter[str] = Counter()
    rank: dict[int, tuple[int, int]] = {}
    for index in sorted(candidates, key=lambda index: _preference(listed[index])):
        host = host_of(listed[index].row.url).removeprefix("www.")
        rank[index] = (seen_hosts[host], len(rank))
        seen_hosts[host] += 1
    for index in sorted(rank, key=rank.__getitem__, reverse=True):
        groups[listed[index].row.category_code, listed[index].topic].append(index)
    categories: Counter[str] = Counter()
    topics: Counter[str] = Counter()

    def priority(group: tuple[str, str]) -> tuple[float, tuple[int, int], tuple[str, str]]:
        category, topic = group
        return -(_worth(categories[category]) + (_worth(topics[topic]) if topic else 0)), rank[groups[group][-1]], group

    # Worth only falls, so an entry that is still up to date at the top of the heap is the best.
    heap = sorted(map(priority, groups))
    chosen: list[int] = []
    while heap and len(chosen) < count:
        top = heapq.heappop(heap)
        group = top[2]
        if top == priority(group):
            chosen.append(groups[group].pop())
            categories[group[0]] += 1
            topics[group[1]] += 1
        if groups[group]:
            heapq.heappush(heap, priority(group))
    return chosen


def _worth(times_covered: int) -> float:
    """Returns what one more row adds. Two repeats are worth less than one new category or topic."""
    return 1 / (1 + 2 * times_covered)


def _preference(item: PublishedRow) -> tuple[int, bytes]:
    # A hash favours no part of the list, and keeps the choice steady while other rows come and go.
    return _PREFERENCE[item.status], hashlib.blake2b(item.row.url.encode(), digest_size=8).digest()
