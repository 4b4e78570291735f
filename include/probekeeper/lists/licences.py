"""Finds the terms that a folder of lists comes under. Where nothing says, there are none to report."""

import re
from dataclasses import dataclass
from pathlib import Path

_LEGEND = "00-LEGEND-new_category_codes.csv"
_LICENCE_FILE = re.compile(r"(?:licen[cs]e|copying)(?:\.(?:md|txt|rst))?", re.IGNORECASE)
# Each licence's own title, most specific first.
_TITLES = {
    r"attribution-noncommercial-sharealike 4\.0": "CC BY-NC-SA 4.0",
    r"attribution-noncommercial-noderivatives 4\.0": "CC BY-NC-ND 4.0",
    r"attribution-noncommercial 4\.0": "CC BY-NC 4.0",
    r"attribution-sharealike 4\.0": "CC BY-SA 4.0",
    r"attribution-noderivatives 4\.0": "CC BY-ND 4.0",
    r"attribution 4\.0": "CC BY 4.0",
    r"cc0 1\.0": "CC0 1.0",
    r"apache license,? version 2\.0": "Apache-2.0",
    r"mit license": "MIT",
}


@dataclass(frozen=True, slots=True)
class Terms:
    licence: str | None = None
    credit: str | None = None


CITIZEN_LAB = Terms(
    "CC BY-NC-SA 4.0",
    "Derived from the URL testing lists of Citizen Lab and others, https://github.com/citizenlab/test-lists",
)


def find_terms(folder: Path, origin: str) -> Terms:
    """`folder` holds the list; `origin` is the git URL or path that it came from."""
    # Upstream keeps lists in lists/, and official ones two folders further down.
    depth = 2 if folder.parent.name == "official" else 0
    lists_folder = folder.parents[depth - 1] if depth else folder
    if re.search(r"[/:]citizenlab/test-lists(?:\.git)?(?:/|$)", origin.lower()) or (lists_folder / _LEGEND).is_file():
        return CITIZEN_LAB
    for place in (folder, folder.parent) if folder.name == "lists" else (folder,):
        if terms := _stated_terms(place):
            return terms
    return Terms()


def _stated_terms(folder: Path) -> Terms | None:
    try:
        path = next((path for path in sorted(folder.iterdir()) if _LICENCE_FILE.fullmatch(path.name)), None)
        if path is None:
            return None
        with path.open(encoding="utf-8", errors="replace") as file:
            text = file.read(2000)
    except OSError:
        return None
    opening = " ".join(text.lower().split())
    licence = next((name for title, name in _TITLES.items() if re.search(rf"\b{title}", opening)), None)
    if licence == CITIZEN_LAB.licence and "citizen lab" in opening:
        return CITIZEN_LAB
    holder = re.search(r"^\s*(Copyright (?:\(c\) |© )?\d{4}.{1,200})$", text, re.MULTILINE)
    return Terms(licence, holder[1].strip() if holder and licence else None)
