"""Turns a file's records into rows, saying what it mended and what it refused."""

import re
from collections.abc import Collection, Iterator, Sequence

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.errors import InputError
from probekeeper.lists.cleaning import clean_url, quoted, visible
from probekeeper.lists.dates import AmbiguousDateError, date_order, read_date
from probekeeper.lists.records import Problem, Row
from probekeeper.lists.tables import Record

# The codes that Citizen Lab's legend says each of today's replaces.
_REPLACED_CODES = {
    "POLR": "POLT",
    "HUMR": "MINR WOMR MINF",
    "NEWS": "FEXP",
    "PUBH": "SELFHARM",
    "LGBT": "GAYL",
    "FILE": "P2P SFTWR WRZ",
    "COMT": "VOIP EMAIL TRNS MSG",
    "HOST": "BLGSERV CLOUD",
    "CULTR": "HAL",
    "ECON": "DEV",
    "GOVT": "FREL USMIL",
    "CTRL": "CACH",
    "MISC": "KWRD",
}
_CODE_BY_SPELLING = (
    {old: code for code, replaced in _REPLACED_CODES.items() for old in replaced.split()}
    | {description.upper(): code for code, description in CATEGORIES.items()}
    | {code: code for code in CATEGORIES}
)
# What people and their tools write in a cell that has no value.
_BLANKS = frozenset({"", "-", "--", "–", "—", "?", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "\\n"})
_EMBEDDED_URL = re.compile(r"https?://[^\s,;|\"]+")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def category_code(text: str) -> str | None:
    """Today's code for a code in any case, an earlier code, or a description."""
    return _CODE_BY_SPELLING.get(text) or _CODE_BY_SPELLING.get(" ".join(visible(text).upper().split()))


def refuse_our_own_export(columns: Collection[str], file: str) -> None:
    """A queue holds unapproved URLs, and a log private notes. Read as a list, either would be published."""
    if {"id", "list", "action"} <= set(columns):
        raise InputError(f"{file}: this is an export of proposals or decisions, not a list. Keep it somewhere else.")


class RowCollector:
    """Takes a file's records in order."""

    def __init__(self, file: str, records: Sequence[Record]) -> None:
        self.file = file
        self.rows: dict[str, Row] = {}
        self.lines: dict[str, int] = {}
        self.problems: list[Problem] = []
        self.refused_urls: set[str] = set()
        self.unclear_dates: set[str] = set()
        self._has_columns = any(len(record.cells) > 1 for record in records)
        self._lines_without_category: list[int] = []
        self._date_order = date_order(map(visible, {record.cells.get("date_added", "") for record in records}))

    def take(self, record: Record) -> None:
        text = record.cells.get("url", "")
        try:
            url = clean_url(text)
        except InputError as error:
            # Whichever URL the row was meant to hold, upstream has not removed it.
            self.refused_urls.update(_EMBEDDED_URL.findall(" ".join(record.cells.values())))
            self.refuse(record, record.fault or (str(error) if visible(text) else "the row has no URL"))
            return
        if record.fault:
            self.refused_urls.add(url)
            self.refuse(record, record.fault)
        elif url in self.rows:
            self._note(record, f"{url} is already on line {self.lines[url]}, whose row is kept")
        else:
            for remark in record.remarks:
                self._note(record, remark)
            code = self._category(record)
            # A bare host is a form of its own, not a slip.
            if url != text and (text != visible(text) or "://" in text):
                self._note(record, f"{quoted(text)} is read as {url}")
            source, notes = self._text(record, "source"), self._text(record, "notes")
            self.rows[url] = Row(url, code, CATEGORIES[code], self._date(record, url), source, notes)
            self.lines[url] = record.line

    def uncategorised(self) -> Iterator[Problem]:
        """One remark for all such rows. A list of URLs alone has no categories to miss."""
        if self._has_columns and (lines := self._lines_without_category):
            cause = f"rows with no category ({len(lines):,}, from this one) get {UNCATEGORISED}. Fill in category_code."
            yield Problem(self.file, lines[0], cause, rejected=False)

    def refuse(self, record: Record, cause: str) -> None:
        self.problems.append(Problem(self.file, record.line, f"row skipped: {cause}", rejected=True))

    def _note(self, record: Record, cause: str) -> None:
        self.problems.append(Problem(self.file, record.line, cause, rejected=False))

    def _text(self, record: Record, column: str) -> str:
        text, damaged = _UNSTORABLE.subn("\ufffd", record.cells.get(column, ""))
        if damaged:
            self._note(record, f"some letters in {column} are damaged or not UTF-8. Save the file as UTF-8.")
        return text

    def _category(self, record: Record) -> str:
        text, description = record.cells.get("category_code", ""), record.cells.get("category_description", "")
        if CATEGORIES.get(text) == description:
            return text
        code, described = category_code(text), category_code(description)
        if code and described and described != code:
            self._note(record, f"the code {code} and the description {quoted(description)} disagree; the code is kept")
        if code:
            return code
        if _is_blank(text):
            if not described:
                self._lines_without_category.append(record.line)
            return described or UNCATEGORISED
        code = next(filter(None, map(category_code, re.split(r"[,;|/+]", text))), described or UNCATEGORISED)
        self._note(record, f"{quoted(text)} is not one of Citizen Lab's category codes, such as NEWS. {code} is used.")
        return code

    def _date(self, record: Record, url: str) -> str:
        text = visible(record.cells.get("date_added", ""))
        if _is_blank(text):
            return ""
        try:
            return read_date(text, self._date_order)
        except AmbiguousDateError:
            doubt = "is ambiguous (day or month first?)"
        except ValueError:
            doubt = "cannot be read"
        self.unclear_dates.add(url)
        self._note(record, f"the date {quoted(text)} {doubt} and is left out. Write it as YYYY-MM-DD.")
        return ""


def _is_blank(text: str) -> bool:
    return visible(text).lower() in _BLANKS
