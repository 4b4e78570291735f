"""Reads a table as spreadsheets and people save it: any common delimiter, a title above, empty rows between."""

import csv
import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from probekeeper.errors import InputError
from probekeeper.lists.cleaning import quoted, visible
from probekeeper.lists.workbooks import is_workbook, read_sheets
from probekeeper.textfiles import read_file_bytes, split_lines, text_of

log = logging.getLogger(__name__)

DELIMITERS = (",", ";", "\t", "|")
MAX_LINES_ABOVE_HEADER = 50
MAX_LINES_IN_ROW = 200
MAX_LINE_LENGTH = 100_000

OPEN_QUOTE = "a quotation mark is never closed"


@dataclass(frozen=True, slots=True)
class Layout:
    """How a file spells its table."""

    # Normalised names, "" for a column that has none.
    columns: tuple[str, ...]
    # None where each line is one cell.
    delimiter: str | None
    # The index of the first line after the header.
    start: int = 0
    # The header has space around its cells, so such space is layout and not content.
    padded: bool = False
    # What the user should know about how the columns were told apart.
    remarks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Record:
    line: int
    last_line: int
    # By normalised column name, with "" where the row is short.
    cells: dict[str, str]
    # How many cells the row itself has.
    width: int
    # Why the cells cannot be trusted, if they cannot.
    fault: str | None = None
    # What was mended.
    remarks: tuple[str, ...] = ()
    # The cells beyond the last column, if any of them holds something.
    surplus: tuple[str, ...] = ()


def read_table(path: Path, required: Collection[str], aliases: Mapping[str, str] | None = None) -> list[Record]:
    """The rows under the header that has every `required` column. Names are compared as `column_name` gives them.

    Of a workbook, every sheet that is shown and has such a header is read.
    """
    data, file = read_file_bytes(path), str(path)
    if is_workbook(data):
        found = list(_sheet_tables(data, file, required, aliases or {}))
    else:
        lines = split_lines(text_of(data, path))
        layout = find_header(lines, required, aliases or {})
        found = [(lines, layout)] if layout else []
    if not found:
        raise InputError(f"{path} has no header with the columns {', '.join(required)}. Put one above the rows.")
    for _, layout in found:
        refuse_repeats(layout, file, {*required, *(aliases or {}).values()})
    return [record for lines, layout in found for record in read_records(lines, layout)]


def _sheet_tables(
    data: bytes, file: str, required: Collection[str], aliases: Mapping[str, str]
) -> Iterator[tuple[list[str], Layout]]:
    for sheet in read_sheets(data, file):
        layout = find_header(sheet.lines(), required, aliases)
        if sheet.hidden or layout is None:
            why = "is hidden" if sheet.hidden else f"lacks the columns {', '.join(required)}"
            log.warning("%s: the sheet %s %s, so it is not read.", file, quoted(sheet.name), why)
            continue
        url_column = layout.columns.index("url") if "url" in layout.columns else -1
        for problem in sheet.problems(file, url_column, layout.start):
            log.warning("%s", problem)
        yield sheet.lines(url_column, layout.start), layout


def column_name(cell: str) -> str:
    """`Category Code`, `category-code` and `categoryCode` all give `category_code`."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", visible(cell))
    return "_".join(re.findall(r"[^\W_]+", words.lower()))


def find_header(lines: Sequence[str], required: Collection[str], aliases: Mapping[str, str]) -> Layout | None:
    """Of the first lines that name every required column, the one that names most known columns."""
    known = {*required, *aliases.values()}
    best, best_score = None, (0, 0)
    for index, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER]):
        if len(line) > MAX_LINE_LENGTH:
            continue
        for delimiter in DELIMITERS:
            cells = _loose_cells(line, delimiter)
            if any(cell.strip().lower().startswith(("http://", "https://")) for cell in cells):
                if best:
                    return best
                break
            columns = column_names(cells, aliases)
            score = (len(known.intersection(columns)), sum(map(bool, columns)))
            if set(required) <= set(columns) and score > best_score:
                padded = is_padded(line, delimiter)
                best, best_score = Layout(columns, delimiter if len(cells) > 1 else None, index + 1, padded), score
    return best


def read_records(lines: Sequence[str], layout: Layout) -> Iterator[Record]:
    """Every row that holds something, except comments and repeats of the header."""
    header = [visible(cell).lower() for cell in _split(lines, layout.start - 1, layout)[0]] if layout.start else None
    index = layout.start
    while index < len(lines):
        cells, used, fault = _split(lines, index, layout)
        index += used
        first = next(filter(None, map(visible, cells)), "")
        if not fault and (not first or _is_comment(lines[index - used])):
            continue
        if header and first.lower() in header and [visible(cell).lower() for cell in cells] == header:
            continue
        # Fixed-width exports fill their cells with NULs.
        cells = [cell.strip().rstrip("\0") if layout.padded else cell.rstrip("\0") for cell in cells]
        surplus = tuple(cells[len(layout.columns) :]) if any(map(visible, cells[len(layout.columns) :])) else ()
        if surplus and not fault:
            fault = f"the row has {len(cells)} cells, not {len(layout.columns)}: quote any that holds a delimiter"
        named = dict.fromkeys(layout.columns, "") | dict(zip(layout.columns, cells, strict=False))
        named.pop("", None)
        yield Record(index - used + 1, index, named, len(cells), fault, surplus=surplus)


def is_padded(line: str, delimiter: str) -> bool:
    cells = [cell for cell in line.rstrip("\r\n").split(delimiter)[1:] if cell]
    return bool(cells) and all(cell.startswith(" ") for cell in cells)


def column_names(cells: Sequence[str], aliases: Mapping[str, str]) -> tuple[str, ...]:
    """An alias stands for a column only if no other cell names it better: earlier aliases are better."""
    names = [column_name(cell) for cell in cells]
    for alias, name in aliases.items():
        if name not in names:
            names = [name if found == alias else found for found in names]
    return tuple(names)


def refuse_repeats(layout: Layout, file: str, known: Collection[str]) -> None:
    for name in known:
        if layout.columns.count(name) > 1:
            raise InputError(f"{file}:{layout.start}: two columns are called {name}. Remove or rename one.")


def _loose_cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line.rstrip("\r\n")], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        return []


def _split(lines: Sequence[str], index: int, layout: Layout) -> tuple[list[str], int, str | None]:
    """The cells of the row that starts here, the lines it takes, and its fault. A stray quote spoils one line only."""
    line = lines[index].rstrip("\r\n")
    if len(line) > MAX_LINE_LENGTH:
        return [], 1, f"the line is longer than {MAX_LINE_LENGTH:,} characters"
    if layout.delimiter is None:
        return [line], 1, None
    plain = line.split(layout.delimiter)
    if '"' not in line or (line.startswith("#") and _is_comment(line)):
        return plain, 1, None
    for strict in (True, False) if layout.padded and line.count('"') % 2 == 0 else (True,):
        window = (lines[at] for at in range(index, min(index + MAX_LINES_IN_ROW, len(lines))))
        reader = csv.reader(window, delimiter=layout.delimiter, skipinitialspace=layout.padded, strict=strict)
        try:
            cells = next(reader)
        except csv.Error:
            continue
        # A cell that took in whole rows holds their delimiters. One with a URL on each line does not.
        is_plain = not any(layout.delimiter in cell for cell in cells if "\n" in cell or "\r" in cell)
        if is_plain or not any(_is_whole_row(lines[index + offset], layout) for offset in range(1, reader.line_num)):
            return cells, reader.line_num, None
    # Quotes that are only punctuation, as in: "Free" press.
    punctuation = line.count('"') % 2 == 0 and len(plain) == len(layout.columns)
    return plain, 1, None if punctuation else OPEN_QUOTE


def _is_comment(line: str) -> bool:
    """A row's number, such as #12, or a formula's error, such as #REF!, starts no comment."""
    start = visible(line[:20])
    return start.startswith("#") and not re.match(r"#(?:\d+|N/A|[A-Z/0]+[!?])[,;\t|]", start)


def _is_whole_row(line: str, layout: Layout) -> bool:
    return "://" in line and line.count(layout.delimiter or "\n") >= len(layout.columns) - 1
