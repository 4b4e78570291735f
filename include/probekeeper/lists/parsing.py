"""Reads one list file, whichever form it has, and says whether it can be trusted to be whole."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from publicsuffixlist import PublicSuffixList

from probekeeper.errors import InputError
from probekeeper.lists.cleaning import is_url, visible
from probekeeper.lists.layouts import starts_with_url
from probekeeper.lists.list_tables import ListTable, text_table, workbook_table
from probekeeper.lists.ooni_json import read_json_table
from probekeeper.lists.records import COLUMNS, Problem, SourceList
from probekeeper.lists.rows import RowCollector
from probekeeper.lists.tables import Layout, Record
from probekeeper.lists.workbooks import is_workbook
from probekeeper.patterns import compile_possessive
from probekeeper.textfiles import UNDECODABLE, Decoded, decode_text, split_lines

_JSON_START = compile_possessive(r'\s*(?:(?://|#)[^\n]*+\s*)*+(?:\{|\[\s*(?:["{\[\]]|$))')
_GUESSED_URL = "it is not UTF-8 text, so its URL may be misread. Save the file as UTF-8."
_CUT_SHORT = "the file seems to be cut short in this row"
_SHORT = "cells, so the rest are read as empty"
_RESERVED_DOMAINS = ("example", "test", "invalid", "localhost")


def parse_list(data: bytes, name: str, file: str) -> SourceList:
    """Never raises: a file that cannot be read gives a list with no rows and the reason."""
    try:
        return _parse(data, name, file)
    except InputError as error:
        return unreadable_list(name, file, error)


def unreadable_list(name: str, file: str, error: InputError) -> SourceList:
    place = re.match(rf"{re.escape(file)}(?::(\d+))?:? ", str(error))
    line, cause = (place[1], str(error)[place.end() :]) if place else (None, str(error))
    return SourceList(name, file, (), (Problem(file, int(line) if line else None, cause, True),), complete=False)


def _parse(data: bytes, name: str, file: str) -> SourceList:
    if is_workbook(data):
        return _collected(workbook_table(data, file), name, file, open_ended=False)
    decoded = decode_text(data, file)
    text = _without_fence(decoded.text)
    if not text.strip():
        raise InputError(f"{file}: the file is empty. Put one URL on each line.")
    is_json = bool(_JSON_START.match(text))
    table = read_json_table(text, file) if is_json else _checked_for_a_cut(split_lines(text), file)
    if decoded.is_guessed:
        table.records = [
            record if visible(record.cells.get("url", "")).isascii() else replace(record, fault=_GUESSED_URL)
            for record in table.records
        ]
    table.problems[:0] = _form_problems(file, data, decoded)
    return _collected(table, name, file, open_ended=not is_json and not text.endswith(("\n", "\r")))


def _collected(table: ListTable, name: str, file: str, *, open_ended: bool) -> SourceList:
    records, whole = table.records, table.whole
    collector = RowCollector(file, records)
    for record in records:
        collector.take(record)
    problems = [*table.problems, *collector.uncategorised(), *collector.problems]
    refused = [problem.line for problem in collector.problems if problem.rejected]
    if not collector.rows:
        problems.append(Problem(file, None, "the file has no usable rows", rejected=bool(records)))
    ends_badly = open_ended and bool(refused) and refused[-1] == records[-1].line
    return SourceList(
        name,
        file,
        tuple(collector.rows.values()),
        tuple(problems),
        complete=whole and not ends_badly and len(collector.rows) >= max(len(refused), 1),
        refused_urls=frozenset(collector.refused_urls - collector.rows.keys()),
        unclear_dates=frozenset(collector.unclear_dates),
        open_ended=open_ended,
    )


def _without_fence(text: str) -> str:
    """Text copied from a chat or a web page may keep its Markdown fence. Lines keep their numbers."""
    if not (text.startswith("```") and text.rstrip().endswith("```")):
        return text
    return re.sub(r"\A```\w*", "", text).rstrip().removesuffix("```")


def _checked_for_a_cut(lines: Sequence[str], file: str) -> ListTable:
    table = text_table(lines, file)
    records, layout = table.records, table.layout
    if layout and layout.delimiter:
        table.records = list(_with_short_rows_noted(records, layout, lines))
        # A cut file may have got its last line end from an editor.
        table.whole &= not (records and any(remark.endswith(_SHORT) for remark in table.records[-1].remarks))
    elif records and records[-1].line == len(lines) and _ends_inside_host(records[-1].cells.get("url", ""), lines[-1]):
        records[-1] = replace(records[-1], cells={}, fault=_CUT_SHORT)
    table.whole &= all(record.fault != _CUT_SHORT for record in table.records)
    return table


def _ends_inside_host(url: str, line: str) -> bool:
    """Whether a last line with no end stops at something that is not a top-level domain, as in https://www.exam."""
    stump = re.fullmatch(r"(?:https?://)?(?:[\w-]{1,63}\.){0,20}([a-z-]{1,63})", url)
    if not stump or not line.endswith(url) or stump[1] in _RESERVED_DOMAINS:
        return False
    return _known_suffixes().publicsuffix(f"a.{stump[1]}") is None


@cache
def _known_suffixes() -> PublicSuffixList:
    return PublicSuffixList(accept_unknown=False)


def _with_short_rows_noted(records: list[Record], layout: Layout, lines: Sequence[str]) -> Iterator[Record]:
    """People leave off an empty source or note. A row that lacks more than its neighbours do is remarked on."""
    if not records:
        return
    named = [index + 1 for index, name in enumerate(layout.columns) if name]
    needed = [index for index in named if layout.columns[index - 1] in COLUMNS[:4]]
    usual = min(Counter(record.width for record in records).most_common(1)[0][0], named[-1])

    def noted(record: Record) -> Record:
        if record.fault or record.width >= min(usual, needed[-1]):
            return record
        return replace(record, remarks=(*record.remarks, f"the row has {record.width} of {named[-1]} {_SHORT}"))

    yield from map(noted, records[:-1])
    last = records[-1]
    if last.last_line == len(lines) and not lines[-1].endswith(("\n", "\r")):
        expected = min((record.width for record in records[:-1] if record.width >= needed[-1]), default=usual)
        least = min(expected, named[-1]) if len(records) > 1 else named[-1]
        is_cut = last.width < least or bool(UNDECODABLE.search(lines[-1][-3:]))
    else:
        # A footer, such as a count of rows, is only a bad row.
        is_cut = last.width == 1 and _ends_inside_host(last.cells["url"], last.cells["url"]) and usual > 1
        last = noted(last) if starts_with_url(lines[last.line - 1]) or is_url(last.cells["url"]) else last
    # What is left of a cut URL may be another site's, so it is not even kept as refused.
    yield replace(last, cells={}, fault=_CUT_SHORT) if is_cut and not last.fault else last


def _form_problems(file: str, data: bytes, decoded: Decoded) -> Iterator[Problem]:
    if decoded.is_guessed:
        note = f"the file is not UTF-8. It is read as {decoded.encoding}, which may be wrong. Save it as UTF-8."
        yield Problem(file, 1, note, rejected=False)
    elif decoded.encoding != "utf-8":
        yield Problem(file, 1, "the file is read as UTF-16", rejected=False)
    elif data.startswith(codecs.BOM_UTF8):
        yield Problem(file, 1, "the byte-order mark is dropped", rejected=False)
    if (first_end := re.search(r"[\r\n]", decoded.text)) and first_end[0] == "\r":
        yield Problem(file, 1, "lines end in CRLF or CR, and are published with LF", rejected=False)
