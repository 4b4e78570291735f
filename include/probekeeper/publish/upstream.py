"""Turns our decisions on a list into edits of upstream's files that pass upstream's lint."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from probekeeper.categories import CATEGORIES
from probekeeper.curation.edits import moved_note
from probekeeper.lists.lint import row_faults
from probekeeper.lists.patches import UpstreamFile
from probekeeper.lists.records import GLOBAL, Row
from probekeeper.lists.sent import Answer, RowChange, SentChange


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
    # None for an edit that lint forces on another file, which upstream cannot decline by itself.
    change: RowChange | None = None


class Editor:
    """Edits a list's file. The global list's patch edits countries' files too, as no URL may be in both."""

    def __init__(
        self,
        name: str,
        decided: Mapping[str, OurChanges],
        files: Mapping[str, UpstreamFile],
        sent: Collection[SentChange],
    ) -> None:
        self.edits: list[Edit] = []
        # Each URL that upstream's lint would refuse, and why.
        self.left_out: dict[str, str] = {}
        # The changes that upstream has declined, and is not asked for again.
        self.declined: list[SentChange] = []
        self._name = name
        self._decided = decided
        self._own, self._file = decided[name], files[name]
        self._global = files.get(GLOBAL) if name != GLOBAL else None
        self._countries = {other: file for other, file in files.items() if other != name} if name == GLOBAL else {}
        self._answered = {(one.list_name, one.url, one.change): one for one in sent if one.state != Answer.SENT}
        self._joined: set[str] = set()
        leaving = [url for url in self._own.retired if url in self._file]
        self._replaced = {url: self._own.successors[url] for url in leaving if url in self._own.successors}
        self._removed = [url for url in leaving if url not in self._replaced]

    def edit(self, part: Part) -> list[Edit]:
        """Makes the edits of one part, and returns them. The files pass lint after each part."""
        edits = list(
            {Part.REMOVALS: self._removals, Part.ADDITIONS: self._additions, Part.REPAIRS: self._repairs}[part]()
        )
        self.edits += edits
        return edits

    def _removals(self) -> Iterator[Edit]:
        for url in self._removed:
            if self._is_answered(self._name, url, RowChange.REMOVAL):
                continue
            self._file.remove(url)
            yield self._edit(Part.REMOVALS, RowChange.REMOVAL, self._name, url)
            for country, file in self._countries.items():
                row = self._decided[country].added.get(url) if country in self._decided else None
                if row and url not in file:
                    yield from self._append(country, file, row)

    def _additions(self) -> Iterator[Edit]:
        successors = set(self._replaced.values())
        for url, row in self._own.added.items():
            if url in self._file or url in successors:
                continue
            if self._is_global(url):
                self.left_out[url] = "upstream's global list has it; the global list's patch moves it if it left"
                continue
            for edit in self._append(self._name, self._file, row):
                yield edit
                yield from self._join(url)

    def _repairs(self) -> Iterator[Edit]:
        for url, successor in self._replaced.items():
            if not self._is_answered(self._name, url, RowChange.REMOVAL):
                yield from self._replace(url, successor)
        for url, code in self._own.categories.items():
            differs = self._file.is_csv and url in self._file and self._file.row(url).category_code != code
            if differs and not self._is_answered(self._name, url, RowChange.CATEGORY, code):
                row = replace(self._file.row(url), category_code=code, category_description=CATEGORIES[code])
                self._file.replace(url, row)
                yield self._edit(Part.REPAIRS, RowChange.CATEGORY, self._name, url, code)

    def _replace(self, url: str, successor: str) -> Iterator[Edit]:
        row = self._own.added.get(successor)
        if row is None or successor in self._file or successor in self._joined or self._is_global(successor):
            self._file.remove(url)
        elif self._passes(row, self._file):
            was = self._file.row(url)
            # It is the same site, so it keeps what upstream's contributors wrote about it.
            kept = replace(row, source=was.source, notes=moved_note(was.notes or row.notes, url))
            self._file.replace(url, row if any(row_faults(kept.cells())) else kept)
            yield from self._join(successor)
        else:
            return
        yield self._edit(Part.REPAIRS, RowChange.REMOVAL, self._name, url, successor)

    def _append(self, list_name: str, file: UpstreamFile, row: Row) -> Iterator[Edit]:
        if not self._is_answered(list_name, row.url, RowChange.ADDITION) and self._passes(row, file):
            file.append(row)
            yield self._edit(Part.ADDITIONS, RowChange.ADDITION, list_name, row.url, row.category_code)

    def _join(self, url: str) -> Iterator[Edit]:
        self._joined.add(url)
        for country, file in self._countries.items():
            if url in file:
                file.remove(url)
                yield Edit(Part.REMOVALS, country, url, "It moves to the global list.")

    def _is_answered(self, list_name: str, url: str, change: RowChange, category: str = "") -> bool:
        earlier = self._answered.get((list_name, url, change))
        if earlier is None or (category and earlier.becomes != category):
            return False
        if earlier.state == Answer.DECLINED:
            self.declined.append(earlier)
        return True

    def _is_global(self, url: str) -> bool:
        return self._global is not None and url in self._global

    def _passes(self, row: Row, file: UpstreamFile) -> bool:
        if file.is_csv and (fault := next(row_faults(row.cells()), None)):
            self.left_out[row.url] = fault
        return row.url not in self.left_out

    def _edit(self, part: Part, change: RowChange, list_name: str, url: str, outcome: str = "") -> Edit:
        return Edit(part, list_name, url, self._decided[list_name].reasons.get(url, ""), outcome, change)
