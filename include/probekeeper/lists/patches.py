"""Edits upstream's file in place, so that a patch touches only the rows that change."""

import difflib
import io
import re
from collections.abc import Iterator
from dataclasses import replace

from probekeeper.errors import InputError
from probekeeper.lists.blocklists import plain_entries, read_rules
from probekeeper.lists.cleaning import clean_url, is_url, without_comment
from probekeeper.lists.layouts import find_layout
from probekeeper.lists.records import COLUMNS, Row
from probekeeper.lists.tables import Record, read_records
from probekeeper.lists.workbooks import is_workbook
from probekeeper.lists.writing import csv_line
from probekeeper.textfiles import decode_text, split_lines


class UpstreamFile:
    """A Citizen Lab CSV or a text list. Lines that no edit touches keep their bytes."""

    def __init__(self, data: bytes, path: str) -> None:
        self.path = path
        self._original = data
        if is_workbook(data):
            raise InputError(
                f"{path} is a workbook, and a patch can only change text. "
                "Name upstream's CSV file with --upstream, or use the published CSV."
            )
        decoded = decode_text(data, path)
        self._lines = split_lines(data.decode("utf-8", "surrogateescape"))
        layout = find_layout(self._lines, path)
        self.is_csv = layout.columns == COLUMNS and layout.delimiter == ","
        is_text = layout.delimiter is None and not decoded.text.lstrip().startswith(("{", "["))
        records = list(read_records(self._lines, layout))
        # A line that holds more than its URL cannot be removed or replaced whole.
        is_text = is_text and not read_rules(self._lines, path) and not any(map(_is_more_than_a_url, records))
        if decoded.encoding.startswith("utf-16") or not (self.is_csv or is_text):
            raise InputError(
                f"{path} is not a UTF-8 list in Citizen Lab's six columns or with one URL a line, so it cannot be "
                "patched. Name upstream's own copy with --upstream, or use the published CSV."
            )
        self._line_end = "\r\n" if self._lines and self._lines[0].endswith("\r\n") else "\n"
        self._records: dict[str, list[Record]] = {}
        for record in records:
            if url := _url_of(record):
                self._records.setdefault(url, []).append(record)
        self._appended: list[str] = []

    def __contains__(self, url: str) -> bool:
        return url in self._records

    def row(self, url: str) -> Row:
        """As the file spells it."""
        record = self._records[url][0]
        cells = record.cells | {"notes": ",".join([record.cells.get("notes", ""), *record.surplus])}
        return replace(Row(*(cells.get(name, "") for name in COLUMNS)), url=url)

    def remove(self, url: str) -> None:
        for record in self._records[url]:
            self._lines[record.line - 1 : record.last_line] = [""] * (record.last_line - record.line + 1)

    def replace(self, url: str, row: Row) -> None:
        first = self._records[url][0]
        end = re.search(r"[\r\n]*\Z", self._lines[first.last_line - 1])
        self.remove(url)
        self._lines[first.line - 1] = self._text(row) + (end[0] if end else "")

    def append(self, row: Row) -> None:
        self._appended.append(self._text(row) + self._line_end)

    def categories(self) -> dict[str, str]:
        """Each URL's category before any edit."""
        return {url: records[0].cells.get("category_code", "") for url, records in self._records.items()}

    def edited(self) -> bytes:
        text = "".join(self._lines)
        if self._appended and text and not text.endswith(("\n", "\r")):
            text += self._line_end
        return (text + "".join(self._appended)).encode("utf-8", "surrogateescape")

    def patch(self) -> bytes:
        """The edits as `git diff` would give them; empty if there are none."""
        return b"".join(_unified_diff(self._original, self.edited(), self.path.encode("utf-8", "surrogateescape")))

    def _text(self, row: Row) -> str:
        return csv_line(row.cells()) if self.is_csv else row.url


def _is_more_than_a_url(record: Record) -> bool:
    return not _url_of(record) and any(is_url(entry.cells["url"]) for entry in plain_entries(record))


def _url_of(record: Record) -> str | None:
    try:
        return clean_url(without_comment(record.cells.get("url", "")))
    except InputError:
        return None


def _unified_diff(before: bytes, after: bytes, path: bytes) -> Iterator[bytes]:
    if before == after:
        return
    yield b"diff --git a/%s b/%s\n" % (path, path)
    # git ends a name that has a space with a tab.
    name = path + b"\t" if b" " in path else path
    old, new = io.BytesIO(before).readlines(), io.BytesIO(after).readlines()
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + name, b"b/" + name):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
