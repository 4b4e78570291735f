"""Reads the sheets of an .xlsx, .ods or .xls workbook as lines of text, so that they go the way of any other table."""

import io
import re
import signal
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass

import orjson

from probekeeper.errors import InputError
from probekeeper.lists import workbook_cells
from probekeeper.lists.cleaning import clean_url, is_url, quoted
from probekeeper.lists.records import Problem
from probekeeper.textfiles import WORKBOOK_STARTS

MAX_UNPACKED_BYTES = 300 * 2**20
_TIME_LIMIT_SECONDS = 120
_TOO_LARGE = "is too large as a workbook. Delete the rows and columns beyond the table, or save it as CSV (UTF-8)."
_BROKEN = "is a damaged workbook, or an archive of another kind. Save it again as .xlsx, .ods or CSV (UTF-8)."
_FAILURES = {
    workbook_cells.TOO_LARGE: _TOO_LARGE,
    -signal.SIGABRT: _TOO_LARGE,
    -signal.SIGKILL: _TOO_LARGE,
    workbook_cells.LOCKED: "is a workbook with a password. Save it without one.",
}


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    hidden: bool
    rows: list[list[str]]
    # By row and column, from 0.
    links: dict[tuple[int, int], str]
    # Where a formula gave an error or was never calculated.
    failed: list[tuple[int, int]]

    def lines(self, url_column: int | None = None, start: int = 0) -> list[str]:
        """One for each row, with tabs between cells. From row `start`, a link stands in for words in the URL column.

        Until that column is known, every link does.
        """
        rows = [list(row) for row in self.rows]
        for (row, column), link in self.links.items():
            if start <= row < len(rows) and url_column in (None, column):
                rows[row] += [""] * (column + 1 - len(rows[row]))
                rows[row][column] = rows[row][column] if is_url(rows[row][column]) else link
        return ["\t".join(map(_cell, row)) + "\n" if len(row) > 1 else "".join(row) + "\n" for row in rows]

    def problems(self, file: str, url_column: int, start: int) -> Iterator[Problem]:
        """What `lines` leaves out."""
        for row, column in self.failed:
            cause = f"the formula in column {column + 1} has no result, so the cell is empty. Type its value."
            yield Problem(file, row + 1, cause, rejected=False)
        for (row, column), link in self.links.items():
            shown = "".join(self.rows[row][column : column + 1]) if start <= row < len(self.rows) else link
            if _address(shown) != _address(link) and (column != url_column or is_url(shown)):
                cause = f"{quoted(shown)} is read as it is shown, without its link to {quoted(link)}"
                yield Problem(file, row + 1, cause, rejected=False)


def is_workbook(data: bytes) -> bool:
    return data.startswith(WORKBOOK_STARTS)


def read_sheets(data: bytes, file: str) -> list[Sheet]:
    """Those that hold something, in order."""
    if data.startswith(b"PK") and _unpacked_size(data, file) > MAX_UNPACKED_BYTES:
        raise InputError(f"{file} {_TOO_LARGE}")
    command = [sys.executable, "-P", workbook_cells.__file__]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=_TIME_LIMIT_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise InputError(f"{file} {_TOO_LARGE}") from None
    if done.returncode:
        raise InputError(f"{file} {_FAILURES.get(done.returncode, _BROKEN)}")
    sheets = []
    for found in orjson.loads(done.stdout):
        links = {(row, column): link for row, column, link in found["links"]}
        # calamine ends a sheet at its last value, and a link made by a formula may have none.
        rows = found["rows"] + [[] for _ in range(len(found["rows"]), min(max(links, default=(-1,))[0] + 1, 2**20))]
        sheets.append(Sheet(found["name"], found["hidden"], rows, links, found["failed"]))
    return [sheet for sheet in sheets if sheet.rows]


def _unpacked_size(data: bytes, file: str) -> int:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            return sum(member.file_size for member in package.infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise InputError(f"{file} {_BROKEN}") from None


def _cell(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if re.search('[\t"\r\n]', text) else text


def _address(text: str) -> str:
    """Spreadsheets add a scheme and a slash when they make a link of what was typed."""
    return clean_url(text).partition("://")[2] if is_url(text) else text
