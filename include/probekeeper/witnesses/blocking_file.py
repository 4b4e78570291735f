"""Reads blocking evidence from a table, or from a saved reply of OONI's aggregation API.

One row that cannot be read refuses the file: skipping it could retire a URL that is still blocked.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import NoReturn

from probekeeper.errors import InputError
from probekeeper.lists.cleaning import clean_url, quoted, visible
from probekeeper.lists.dates import AmbiguousDateError, Order, date_order, read_date
from probekeeper.lists.tables import read_table
from probekeeper.lists.workbooks import is_workbook
from probekeeper.textfiles import read_file_bytes, read_text_file
from probekeeper.witnesses.blocking import Blocking

_COUNTS = ("confirmed", "anomalies", "measurements")
_OONI_NAMES = {
    "input": "url",
    "probe_cc": "country",
    "confirmed_count": "confirmed",
    "anomaly_count": "anomalies",
    "measurement_count": "measurements",
    "failure_count": "failures",
    "measurement_start_day": "date",
}
_COUNT = re.compile(r"(\d{1,12}|\d{1,3}(?:[,.' \u00a0\u202f]\d{3}){1,3})(?:[.,]00?)?")
_EXPONENT = re.compile(r"\d(?:\.\d{1,15})?[Ee]\+?0?\d")


def read_evidence(path: Path, since: date, until: date) -> dict[str, list[Blocking]]:
    """Reads counts by URL. Rows that have a date count from `since` up to, but not including, `until`."""
    text = "" if is_workbook(read_file_bytes(path)) else read_text_file(path)
    rows = list(_json_rows(text, path) if text.lstrip()[:1] in ("{", "[") else _table_rows(path))
    order = date_order(cells.get("date", "") for _, cells in rows)
    counts: dict[str, list[Blocking]] = defaultdict(list)
    for where, cells in rows:
        try:
            url, blocking, day = clean_url(cells["url"]), _blocking(cells), _day(cells.get("date", ""), order)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        if day is None or since <= day < until:
            counts[url].append(blocking)
    return counts


def _table_rows(path: Path) -> Iterator[tuple[str, Mapping[str, str]]]:
    for record in read_table(path, ("url", "country", *_COUNTS), _OONI_NAMES):
        if record.fault:
            raise InputError(f"{path}:{record.line}: {record.fault}.")
        yield f"{path}:{record.line}", record.cells


def _json_rows(text: str, path: Path) -> Iterator[tuple[str, Mapping[str, str]]]:
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not valid JSON. Save OONI's reply again.") from None
    rows = saved.get("result") if isinstance(saved, dict) else saved
    for number, row in enumerate(rows if isinstance(rows, list) else [None], 1):
        cells = (
            {_OONI_NAMES.get(name, str(name)): str(value) for name, value in row.items()}
            if isinstance(row, dict)
            else {}
        )
        if not cells.keys() >= {"url", "country", *_COUNTS}:
            raise InputError(f"{path} has no counts by URL and country. Ask OONI for axis_x=input&axis_y=probe_cc.")
        yield f"{path}, row {number}", cells


def _blocking(cells: Mapping[str, str]) -> Blocking:
    country = visible(cells["country"]).removeprefix("'").lower()
    if not re.fullmatch("[a-z]{2}", country):
        _refuse(cells["country"], "is no country code. Write two letters, such as IR.")
    confirmed, anomalies, measurements = (_count(cells[name]) for name in _COUNTS)
    failures = _count(visible(cells.get("failures", "")) or "0")
    if max(confirmed, anomalies, failures) > measurements:
        raise InputError("there are more blocks, anomalies or failures than measurements. Check the columns.")
    return Blocking(country, confirmed, anomalies, measurements, failures)


def _count(cell: str) -> int:
    text = visible(cell).removeprefix("'")
    if _EXPONENT.fullmatch(text) and float(text).is_integer():
        return int(float(text))
    if not (match := _COUNT.fullmatch(text)):
        _refuse(cell, "is no count. Write a whole number, or 0.")
    return int(re.sub(r"\D", "", match[1]))


def _day(cell: str, order: Order | None) -> date | None:
    try:
        return date.fromisoformat(read_date(visible(cell), order)) if visible(cell) else None
    except AmbiguousDateError:
        _refuse(cell, "could be day first or month first. Write it as YYYY-MM-DD.")
    except ValueError:
        _refuse(cell, "is no date. Write it as YYYY-MM-DD.")


def _refuse(cell: str, why: str) -> NoReturn:
    raise InputError(f"{quoted(cell)} {why}")
