"""Turns our decisions on a list into edits of upstream's files that pass upstream's lint."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from probekeeper.categories import CATEGORIES
from probekeeper.lists.lint import row_faults
from probekeeper.lists.patches import UpstreamFile
from probekeeper.lists.records import GLOBAL, Row


class Part(StrEnum):
    REMOVALS = "removals"
    ADDITIONS = "additions"
    REPAIRS = "repairs"


@dataclass(frozen=True, slots=True)
class OurChanges:
    """Where a list differs from upstream's by our choice. Each mapping is by URL."""

    retired: Collection[str] = ()
    added: Mapping[str, Row] = field(default_factory=dict)
    categories: Mapping[str, str] = field(default_factory=dict)
    # The URL that takes a retired one's place.
    successors: Mapping[str, str] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Edit:
    part: Part
    list_name: str
    url: str
    reason: str
    # What the row becomes, for a repair; its category, for an addition.
    outcome: str = ""


def edit_upstream(
    name: str, parts: Collection[Part], decided: Mapping[str, OurChanges], files: Mapping[str, UpstreamFile]
) -> tuple[list[Edit], dict[str, str]]:
    """Edits the list's file. The global list's patch edits countries' files too, as no URL may be in both."""
    editor = _Editor(name, decided, files)
    own, file = decided[name], files[name]
    replaced = {url: own.successors[url] for url in own.retired if url in file and url in own.successors}
    for url in (url for url in own.retired if url in file):
        if url in replaced and Part.REPAIRS in parts:
            editor.replace(url, replaced[url])
        elif url not in replaced and Part.REMOVALS in parts:
            editor.remove(url)
    if Part.REPAIRS in parts and file.is_csv:
        for url, code in own.categories.items():
            if url in file and file.row(url).category_code != code:
                editor.recategorise(url, code)
    if Part.ADDITIONS in parts:
        for url, row in own.added.items():
            if url not in file and url not in replaced.values():
                editor.add(row)
    return editor.edits, editor.left_out


class _Editor:
    def __init__(self, name: str, decided: Mapping[str, OurChanges], files: Mapping[str, UpstreamFile]) -> None:
        self.edits: list[Edit] = []
        # Each URL that upstream's lint would refuse, and why.
        self.left_out: dict[str, str] = {}
        self._name = name
        self._decided = decided
        self._own, self._file = decided[name], files[name]
        self._global = files.get(GLOBAL) if name != GLOBAL else None
        self._countries = {other: file for other, file in files.items() if other != name} if name == GLOBAL else {}
        self._joined: set[str] = set()

    def remove(self, url: str) -> None:
        self._file.remove(url)
        self._log(Part.REMOVALS, self._name, url)
        for country, file in self._countries.items():
            row = self._decided[country].added.get(url) if country in self._decided else None
            if row and url not in file and self._passes(row, file):
                file.append(row)
                self._log(Part.ADDITIONS, country, url, row.category_code)

    def replace(self, url: str, successor: str) -> None:
        row = self._own.added.get(successor)
        if row is None or successor in self._file or successor in self._joined or self._is_global(successor):
            self._file.remove(url)
        elif self._passes(row, self._file):
            was = self._file.row(url)
            # It is the same site, so it keeps what upstream's contributors wrote about it.
            kept = replace(row, source=was.source, notes=was.notes or row.notes)
            self._file.replace(url, row if any(row_faults(kept.cells())) else kept)
            self._join(successor)
        else:
            return
        self._log(Part.REPAIRS, self._name, url, successor)

    def recategorise(self, url: str, code: str) -> None:
        self._file.replace(url, replace(self._file.row(url), category_code=code, category_description=CATEGORIES[code]))
        self._log(Part.REPAIRS, self._name, url, code)

    def add(self, row: Row) -> None:
        if self._is_global(row.url):
            self.left_out[row.url] = "upstream's global list has it; the global list's patch moves it if it left"
        elif self._passes(row, self._file):
            self._file.append(row)
            self._log(Part.ADDITIONS, self._name, row.url, row.category_code)
            self._join(row.url)

    def _join(self, url: str) -> None:
        self._joined.add(url)
        for country, file in self._countries.items():
            if url in file:
                file.remove(url)
                self.edits.append(Edit(Part.REMOVALS, country, url, "It moves to the global list."))

    def _is_global(self, url: str) -> bool:
        return self._global is not None and url in self._global

    def _passes(self, row: Row, file: UpstreamFile) -> bool:
        if file.is_csv and (fault := next(row_faults(row.cells()), None)):
            self.left_out[row.url] = fault
        return row.url not in self.left_out

    def _log(self, part: Part, list_name: str, url: str, outcome: str = "") -> None:
        self.edits.append(Edit(part, list_name, url, self._decided[list_name].reasons.get(url, ""), outcome))
