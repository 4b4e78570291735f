"""Reads dates in the spellings that people and spreadsheets give them, and never guesses between day and month."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from dateutil import parser

Order = Literal["day first", "month first"]

_TIME = r"(?:[T ,]+\d\d?:\d\d.*)?"
_YEAR_FIRST = re.compile(rf"(\d{{4}})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?{_TIME}")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)(?:T?\d{6}Z?)?")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{{4}}|\d\d)\.?{_TIME}")
_SERIAL = re.compile(r"([34]\d{4})(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
# Outside these years, a date is a slip or belongs to another calendar.
_YEARS = range(1970, 2100)


class AmbiguousDateError(ValueError):
    """The text could be day first or month first."""


def date_order(texts: Iterable[str]) -> Order | None:
    """The order that a file's own dates prove, such as 25/12/2024. None if they prove neither, or both."""
    shown: set[Order] = set()
    for text in texts:
        if match := _YEAR_LAST.fullmatch(_plain(text)):
            first, second = int(match[1]), int(match[3])
            if max(first, second) > 12 >= min(first, second):
                shown.add("day first" if first > 12 else "month first")
    return shown.pop() if len(shown) == 1 else None


@lru_cache(maxsize=4096)
def read_date(text: str, order: Order | None = None) -> str:
    """The date as YYYY-MM-DD. Raises ValueError if the text is not one whole date."""
    text = _plain(text)
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        day = date(*map(int, match.groups()))
    elif match := _YEAR_LAST.fullmatch(text):
        day = _year_last(int(match[1]), int(match[3]), int(match[4]), order)
    elif match := _SERIAL.fullmatch(text):
        day = _SPREADSHEET_EPOCH + timedelta(days=int(match[1]))
    else:
        day = _with_month_name(text)
    if day.year not in _YEARS:
        raise ValueError(text)
    return day.isoformat()


def iso_day(text: str | None) -> date | None:
    """For dates that are already in ISO form, as a stored `date_added` is. None for anything else."""
    try:
        return date.fromisoformat(text or "")
    except ValueError:
        return None


def _plain(text: str) -> str:
    """With ASCII digits and single spaces."""
    text = " ".join(text[:100].split()).removeprefix("'")
    return text if text.isascii() else "".join(str(unicodedata.decimal(character, character)) for character in text)


def _year_last(first: int, second: int, year: int, order: Order | None) -> date:
    if year < 100:
        year += 2000 if year < 70 else 1900
    if max(first, second) > 12:
        return date(year, min(first, second), max(first, second))
    if order is None and first != second:
        raise AmbiguousDateError
    return date(year, second, first) if order == "day first" else date(year, first, second)


def _with_month_name(text: str) -> date:
    if not re.search("jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text, re.IGNORECASE):
        raise ValueError(text)
    # dateutil fills what is missing from a default: two defaults show whether anything was.
    defaults = (datetime(2000, 1, 1), datetime(2004, 3, 2))  # noqa: DTZ001
    try:
        days = {parser.parse(text, default=default, ignoretz=True, dayfirst=True).date() for default in defaults}
    except ArithmeticError:
        raise ValueError(text) from None
    if len(days) > 1:
        raise ValueError(text)
    return days.pop()
