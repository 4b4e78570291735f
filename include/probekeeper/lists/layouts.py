"""Works out which column of a list file is which, with a header or without one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from probekeeper.lists import tables
from probekeeper.lists.cleaning import is_url, visible
from probekeeper.lists.records import COLUMNS
from probekeeper.lists.rows import category_code
from probekeeper.lists.tables import Layout

_OTHER_NAMES = {
    "url": "urls input uri full_url test_url link links website websites web_address site sites "
    "domain domains domain_name hostname host address",
    "category_code": "categorycode category categories code",
    "category_description": "categorydescription category_name",
    "date_added": "dateadded added date",
    "source": "added_by",
    "notes": "note comment comments",
}
ALIASES = {alias: name for name, aliases in _OTHER_NAMES.items() for alias in aliases.split()}


def find_layout(lines: Sequence[str], file: str) -> Layout:
    header = tables.find_header(lines, ["url"], ALIASES)
    layout = header if header and _is_believable(header, lines) else _with_own_header(_guess_layout(lines), lines)
    tables.refuse_repeats(layout, file, ["url"])
    return _with_category(_without_repeats(layout), lines) if layout.delimiter else layout


def starts_with_url(line: str) -> bool:
    return is_url(re.split(r"[,;|\t]", line[:5000], maxsplit=1)[0])


def _is_believable(header: Layout, lines: Sequence[str]) -> bool:
    """A word such as "links" may be a comment or a section's title. Alone, it heads a table only if the rows agree."""
    if len(set(COLUMNS).intersection(header.columns)) > 1:
        return True
    if any(map(starts_with_url, lines[: header.start - 1])):
        return False
    if header.delimiter and lines[header.start - 1].startswith("#"):
        return False
    below = list(islice(tables.read_records(lines, header), 50))
    return not below or any(is_url(record.cells["url"]) for record in below)


def _with_own_header(layout: Layout, lines: Sequence[str]) -> Layout:
    """A header may call its URLs anything, in any language, and still name other columns as we do."""
    numbered = replace(layout, columns=tuple(map(str, range(len(layout.columns)))))
    url_at = layout.columns.index("url")
    for record in islice(tables.read_records(lines, numbered), tables.MAX_LINES_ABOVE_HEADER):
        cells = list(record.cells.values())
        if is_url(cells[url_at]):
            break
        names = [name if name != "url" else "" for name in tables.column_names(cells, ALIASES)]
        names[url_at] = "url"
        if len(set(COLUMNS).intersection(names)) > 1:
            # What it names in other words stays as the cells' content showed.
            both = zip(names, layout.columns, strict=True)
            columns = tuple(name if name in COLUMNS or guess in ("", *names) else guess for name, guess in both)
            return replace(layout, columns=columns, start=record.last_line)
    return layout


def _without_repeats(layout: Layout) -> Layout:
    columns, remarks, seen = list(layout.columns), [], set()
    for at, name in enumerate(layout.columns):
        if name in seen:
            columns[at] = ""
            if name in COLUMNS:
                remarks.append(f"two columns are called {name}. The first is used.")
        seen.add(name)
    return replace(layout, columns=tuple(columns), remarks=tuple(dict.fromkeys(remarks)))


def _with_category(layout: Layout, lines: Sequence[str]) -> Layout:
    """The category's column is the one that holds categories, whatever it is called."""
    if layout.columns == COLUMNS:
        return layout
    numbered = replace(layout, columns=tuple(map(str, range(len(layout.columns)))))
    rows = [list(record.cells.values()) for record in islice(tables.read_records(lines, numbered), 1000)]
    # Codes count for more than descriptions, which a column of themes may share by chance.
    scores = {}
    for at, name in enumerate(layout.columns):
        cells = [cell for row in rows if (cell := visible(row[at]))]
        if (name == "category_code" or name not in COLUMNS) and _mostly([category_code(cell) for cell in cells]):
            scores[at] = (name == "category_code", "categor" in name, sum(cell.isupper() for cell in cells))
    if not scores:
        return layout
    best = max(scores, key=scores.__getitem__)
    columns = ["" if name == "category_code" else name for name in layout.columns]
    columns[best] = "category_code"
    return replace(layout, columns=tuple(columns))


def _guess_layout(lines: Sequence[str]) -> Layout:
    """Without a header: Citizen Lab's columns, some other table with a column of URLs, or one URL a line."""
    sample = [line for line in lines[:200] if len(line) < 5000 and line.strip() and not line.startswith("#")][:50]
    numbered = tuple(str(index) for index in range(40))
    for delimiter in tables.DELIMITERS:
        if sum(delimiter in line for line in sample) * 2 <= len(sample):
            continue
        padded = all(tables.is_padded(line, delimiter) for line in sample)
        records = list(tables.read_records(sample, Layout(numbered, delimiter, padded=padded)))
        width = min(max((record.width for record in records), default=0), len(numbered))
        columns = [[record.cells[number] for record in records] for number in numbered[:width]]
        url_at = next((at for at, cells in enumerate(columns) if _mostly([is_url(cell) for cell in cells])), None)
        code_at = next((at for at, cells in enumerate(columns) if _mostly([category_code(c) for c in cells])), None)
        if (url_at, code_at) == (0, 1) and (width == 6 or width < 3 or _mostly([category_code(c) for c in columns[2]])):
            return Layout(COLUMNS, delimiter, padded=padded)
        # A comma may belong to the URL itself; a line that is a URL whole stays whole.
        if url_at is not None and (code_at is not None or not _mostly([_is_whole_url(line) for line in sample])):
            names = {url_at: "url", code_at: "category_code"}
            return Layout(tuple(names.get(at, "") for at in range(width)), delimiter, padded=padded)
    return Layout(("url",), None)


def _mostly(flags: Sequence[object]) -> bool:
    return sum(map(bool, flags)) * 2 > len(flags)


def _is_whole_url(line: str) -> bool:
    return is_url(line) and not re.search(r"[,;|]\s*$|^[^/]*//[^/]*/[,;|]|[,;|]https?://", line)
