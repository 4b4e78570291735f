"""Prints the cells of the workbook on standard input as JSON.

It runs as a program of its own, because calamine ends its process when memory runs out, and a 5 kB file with one cell
in its far corner is enough for that. calamine gives values; links and failed formulas are read from the XML.
"""

import io
import json
import posixpath
import re
import resource
import sys
import zipfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from xml.etree.ElementTree import Element, fromstring, iterparse

import python_calamine as calamine

MAX_MEMORY_BYTES = 2**30
MAX_TEXT_LENGTH = 100 * 2**20
TOO_LARGE, LOCKED, BROKEN = 3, 4, 5

_LINK_FORMULA = re.compile(r'(?:\w+:)?=?HYPERLINK\(\s*"([^"]+)"\s*[,;)]', re.IGNORECASE)

# Row and column, from 0.
Place = tuple[int, int]


@dataclass
class Extras:
    links: dict[Place, str] = field(default_factory=dict)
    # Formulas that gave an error or were never calculated.
    failed: list[Place] = field(default_factory=list)
    # The top cell of cells merged downwards, and how many rows it covers.
    merged: dict[Place, int] = field(default_factory=dict)


def read_cells(data: bytes) -> list[dict[str, Any]]:
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    extras: dict[str, Extras] = defaultdict(Extras)
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            if "content.xml" in package.namelist():
                _read_ods(package, extras)
            elif "xl/workbook.xml" in package.namelist():
                _read_xlsx(package, extras)
    sheets, length = [], 0
    for about in book.sheets_metadata:
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        rows = [list(map(_text, row)) for row in book.get_sheet_by_name(about.name).to_python(skip_empty_area=False)]
        found = extras[about.name]
        for (top, column), height in found.merged.items():
            for row in rows[top + 1 : top + height]:
                row[column : column + 1] = rows[top][column : column + 1]
        if (length := length + sum(len(row) + sum(map(len, row)) for row in rows)) > MAX_TEXT_LENGTH:
            raise MemoryError
        links = [(*place, link) for place, link in found.links.items() if link.lower().startswith("http")]
        hidden = about.visible != calamine.SheetVisibleEnum.Visible
        sheets.append({"name": about.name, "hidden": hidden, "rows": rows, "links": links, "failed": found.failed})
    return sheets


def _text(value: object) -> str:
    """A spreadsheet keeps 7 as 7.0. Dates come out as YYYY-MM-DD, however they are shown."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _read_xlsx(package: zipfile.ZipFile, extras: dict[str, Extras]) -> None:
    parts = _targets(package, "xl/workbook.xml")
    for sheet in fromstring(package.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        if not (target := parts.get(_attribute(sheet, "id"))):
            continue
        part = posixpath.normpath(posixpath.join("/xl", target)).lstrip("/")
        found, targets = extras[sheet.get("name", "")], _targets(package, part)
        for _, element in iterparse(package.open(part)):
            tag, places = element.tag.rpartition("}")[2], _places(element.get("ref") or element.get("r", ""))
            if tag == "row":
                element.clear()
            elif tag == "c" and places:
                formula = element.findtext("{*}f")
                is_blank = not element.findtext("{*}v") and element.get("t") not in ("str", "inlineStr")
                if link := _LINK_FORMULA.match(formula or ""):
                    found.links[places[0]] = link[1]
                elif element.get("t") == "e" or (formula is not None and is_blank):
                    found.failed.append(places[0])
            elif tag == "hyperlink" and places and (target := targets.get(_attribute(element, "id"))):
                found.links[places[0]] = f"{target}#{element.get('location', '')}".removesuffix("#")
            elif tag == "mergeCell" and places:
                found.merged[places[0]] = places[-1][0] - places[0][0] + 1


def _targets(package: zipfile.ZipFile, part: str) -> dict[str, str]:
    folder, name = posixpath.split(part)
    try:
        relations = fromstring(package.read(f"{folder}/_rels/{name}.rels"))
    except KeyError:
        return {}
    return {relation.get("Id", ""): relation.get("Target", "") for relation in relations}


def _places(reference: str) -> list[Place]:
    """The corners of a range such as B2:C7."""
    return [
        (int(row) - 1, sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters))) - 1)
        for letters, row in re.findall(r"([A-Z]{1,3})([1-9][0-9]*)", reference)
    ]


def _read_ods(package: zipfile.ZipFile, extras: dict[str, Extras]) -> None:
    found, row = Extras(), 0
    for event, element in iterparse(package.open("content.xml"), ("start", "end")):
        if event == "start" and element.tag.endswith("}table"):
            found, row = extras[_attribute(element, "name")], 0
        elif event == "end" and element.tag.endswith("}table-row"):
            column = 0
            for cell in element:
                anchor, formula = cell.find("{*}p//{*}a"), _attribute(cell, "formula")
                is_error = any(name.endswith("value-type") and kind == "error" for name, kind in cell.items())
                if anchor is not None:
                    found.links[row, column] = _attribute(anchor, "href")
                elif link := _LINK_FORMULA.match(formula):
                    found.links[row, column] = link[1]
                elif is_error or (formula and not len(cell) and not _attribute(cell, "value-type")):
                    found.failed.append((row, column))
                if height := _attribute(cell, "number-rows-spanned"):
                    found.merged[row, column] = int(height)
                column += int(_attribute(cell, "number-columns-repeated") or 1)
            row += int(_attribute(element, "number-rows-repeated") or 1)
            element.clear()


def _attribute(element: Element, name: str) -> str:
    """In whichever namespace."""
    return next((value for key, value in element.items() if key.endswith(f"}}{name}")), "")


def main() -> int:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS refuses this limit, and a lower one may already stand.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        sys.stdout.buffer.write(json.dumps(read_cells(sys.stdin.buffer.read()), ensure_ascii=False).encode())
    except MemoryError:
        return TOO_LARGE
    except calamine.PasswordError:
        return LOCKED
    except calamine.CalamineError as error:
        return TOO_LARGE if "limit exceeded" in str(error) else BROKEN
    return 0


if __name__ == "__main__":
    sys.exit(main())
