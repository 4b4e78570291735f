"""Finds a list's rows in text or in a workbook, and says which columns and sheets it leaves out."""

import logging
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from probekeeper.categories import CATEGORIES
from probekeeper.errors import InputError
from probekeeper.lists import tables
from probekeeper.lists.blocklists import plain_entries, read_rules
from probekeeper.lists.cleaning import is_url, quoted, visible
from probekeeper.lists.dates import AmbiguousDateError, read_date
from probekeeper.lists.layouts import ALIASES, find_layout, starts_with_url
from probekeeper.lists.records import COLUMNS, Problem
from probekeeper.lists.rows import category_code, refuse_our_own_export
from probekeeper.lists.tables import Layout, Record
from probekeeper.lists.workbooks import is_workbook, read_sheets
from probekeeper.textfiles import read_file_bytes, split_lines, text_of

log = logging.getLogger(__name__)


@dataclass(slots=True)
class ListTable:
    records: list[Record]
    problems: list[Problem] = field(default_factory=list)
    # None for a file of rules.
    layout: Layout | None = None
    # False if rows may lie in a part that was not read.
    whole: bool = True


def read_url_table(path: Path, also_used: Collection[str]) -> list[Record]:
    """The rows of a file that is laid out like a list, with a warning for whatever is left out."""
    data, file = read_file_bytes(path), str(path)
    if is_workbook(data):
        table = workbook_table(data, file, also_used)
    else:
        table = text_table(split_lines(text_of(data, path)), file, also_used)
    for problem in table.problems:
        log.warning("%s", problem)
    for record in table.records:
        for remark in record.remarks:
            log.warning("%s:%d: %s", path, record.line, remark)
    return table.records


def text_table(lines: Sequence[str], file: str, also_used: Collection[str] = ()) -> ListTable:
    if rules := read_rules(lines, file):
        return ListTable(*rules)
    return _table(lines, find_layout(lines, file), file, also_used)


def workbook_table(data: bytes, file: str, also_used: Collection[str] = ()) -> ListTable:
    """One sheet: another may hold what was rejected, or another country's list, and must not be published unasked."""
    found = []
    for sheet in read_sheets(data, file):
        layout = find_layout(sheet.lines(), file)
        url_column = layout.columns.index("url")
        table = _table(sheet.lines(url_column, layout.start), layout, file, also_used)
        table.problems += sheet.problems(file, url_column, layout.start)
        table.whole &= all(column != url_column for _, column in sheet.failed)
        found.append((sheet, table, sum(is_url(record.cells["url"]) for record in table.records)))
    if not (shown := [(sheet, table, urls) for sheet, table, urls in found if not sheet.hidden]):
        raise InputError(f"{file}: the workbook is empty, or its sheets are hidden. Put the list on the first sheet.")
    stem = Path(file).stem.lower()
    chosen, table, _ = max(shown, key=lambda it: (it[2] > 0, it[0].name.lower() == stem, _has_header(it[1])))
    for sheet, _, urls in found:
        if sheet is not chosen:
            advice = f" It has URLs ({urls:,}). To use them, save that sheet as a file of its own." if urls else ""
            cause = f"the sheet {quoted(chosen.name)} is read, and the sheet {quoted(sheet.name)} is not.{advice}"
            table.problems.append(Problem(file, None, cause, rejected=False))
            table.whole &= sheet.hidden or not urls
    return table


def unused_columns(records: Sequence[Record], used: Collection[str], file: str) -> Iterator[Problem]:
    names = dict.fromkeys(
        name for record in records for name, cell in record.cells.items() if name not in used and visible(cell)
    )
    if names:
        shown = ", ".join(map(quoted, list(names)[:20])) + (" and more" if len(names) > 20 else "")
        cause = f"these columns are not read: {shown}. To keep one, name it one of {', '.join(COLUMNS[1:])}."
        yield Problem(file, None, cause, rejected=False)


def _has_header(table: ListTable) -> bool:
    return bool(table.layout and table.layout.start)


def _table(lines: Sequence[str], layout: Layout, file: str, also_used: Collection[str]) -> ListTable:
    refuse_our_own_export(layout.columns, file)
    # A column with no name is called by its place, so that a warning can name it.
    named = replace(layout, columns=tuple(name or f"column {at}" for at, name in enumerate(layout.columns, 1)))
    records = list(tables.read_records(lines, named))
    if layout.delimiter is None:
        records = [entry for record in records for entry in plain_entries(record)]
    else:
        records = [_mended(record, named, lines) if record.fault else _realigned(record, named) for record in records]
        if spares := [name for name in layout.columns if ALIASES.get(name) == "url"]:
            records = [_with_spare_url(record, spares) for record in records]
        records = [entry for record in records for entry in _urls_in_cell(record)]
    problems = [Problem(file, layout.start or None, remark, rejected=False) for remark in layout.remarks]
    problems += unused_columns([record for record in records if not record.fault], {*COLUMNS, *also_used}, file)
    # A list pasted below another, or lines of data above the header, would otherwise vanish unremarked.
    above = [
        Record(number, number, {"url": line}, 1, "it stands above the header")
        for number, line in enumerate(lines[: max(layout.start - 1, 0)], start=1)
        if "://" in line and starts_with_url(line)
    ]
    whole = not above and all(tables.OPEN_QUOTE not in (record.fault, *record.remarks) for record in records)
    return ListTable(above + records, problems, layout, whole)


def _mended(record: Record, layout: Layout, lines: Sequence[str]) -> Record:
    """A row with an open quote or too many cells is kept where it is plain where its URL ends."""
    columns, delimiter = layout.columns, layout.delimiter or ""
    if record.fault == tables.OPEN_QUOTE:
        is_cut = not lines[record.last_line - 1].endswith(("\n", "\r"))
        if is_cut or not _fits(record.cells):
            return record
        row = record.cells | {columns[-1]: delimiter.join([record.cells[columns[-1]], *record.surplus])}
        return replace(record, cells=row, fault=None, remarks=(tables.OPEN_QUOTE,))
    if not record.surplus:
        return record
    cells, extra = [*record.cells.values(), *record.surplus], len(record.surplus)
    # Two rows that ran together.
    if sum(cell.isupper() and category_code(cell) == cell for cell in cells) > 1 and "://" in "".join(cells[2:]):
        return record
    for name in ("notes", "source", "category_description", "url", columns[-1]):
        if name not in columns:
            continue
        at = columns.index(name)
        joined = [*cells[:at], delimiter.join(cells[at : at + extra + 1]), *cells[at + extra + 1 :]]
        row = dict(zip(columns, joined, strict=True))
        if _fits(row, is_prose=all(cell.startswith(" ") for cell in cells[at + 1 : at + extra + 1])) and (
            name != "url" or at < len(columns) - 1
        ):
            remark = f"the row has {record.width} cells, not {len(columns)}. {quoted(row[name])} is read as its {name}"
            return replace(record, cells=row, fault=None, remarks=(remark,))
    return record


def _urls_in_cell(record: Record) -> list[Record]:
    """A cell may hold several URLs, or a remark after its URL, as a line of a plain list may."""
    text = record.cells["url"]
    if record.fault or len(text.split()) < 2:
        return [record]
    entries = list(plain_entries(record))
    if not all(is_url(entry.cells["url"]) for entry in entries) or (len(entries) > 1 and "://" not in text):
        return [record]
    said = (f"the cell holds {len(entries)} URLs, and each becomes a row",) if len(entries) > 1 else ()
    remarks = (*record.remarks, *(said or entries[0].remarks or (f"only the URL in {quoted(text)} is read",)))
    return [
        replace(record, cells=record.cells | entry.cells, remarks=() if at else remarks)
        for at, entry in enumerate(entries)
    ]


def _with_spare_url(record: Record, spares: Sequence[str]) -> Record:
    """A row with an empty URL may name its site in a column such as `domain`."""
    spare = None if visible(record.cells["url"]) else next((n for n in spares if is_url(record.cells[n])), None)
    if spare is None:
        return record
    remarks = (*record.remarks, f"the row has no url, so its {spare} is used")
    return replace(record, cells=record.cells | {"url": record.cells[spare]}, remarks=remarks)


def _realigned(record: Record, layout: Layout) -> Record:
    """A comma in a URL pushes the category along. If the row ends in empty cells, nothing else shows it."""
    columns, code = layout.columns, record.cells.get("category_code")
    at = columns.index("url")
    if not code or category_code(code) or columns[at + 1 : at + 2] != ("category_code",):
        return record
    cells = [*record.cells.values(), ""]
    for end in range(at + 2, len(columns)):
        if cells[end] in CATEGORIES and (record.width > len(columns) or cells[end + 1] == CATEGORIES[cells[end]]):
            url = (layout.delimiter or "").join(cells[at:end])
            row = dict.fromkeys(columns, "") | dict(zip(columns, [*cells[:at], url, *cells[end:]], strict=False))
            return replace(record, cells=row, remarks=(f"{quoted(url)} is read as one URL. Put it in quotes.",))
    return record


def _fits(row: dict[str, str], *, is_prose: bool = False) -> bool:
    """Whether a category shows that the columns line up, or the URL can hardly go on into the next cell."""
    if day := visible(row.get("date_added", "")):
        try:
            read_date(day)
        except AmbiguousDateError:
            pass
        except ValueError:
            return False
    code = visible(row.get("category_code", ""))
    return is_url(row["url"]) and bool(category_code(code) if code else is_prose or visible(row["url"]).endswith("/"))
