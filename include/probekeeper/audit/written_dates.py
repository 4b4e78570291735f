"""Finds dates as people write them, in any language. Where a date can be read in several ways, it gives them all."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError
from babel.dates import format_timedelta, get_month_names

# By language, what to add to another calendar's year for the year in which it ends. Its months are left unread.
_OTHER_CALENDARS = {
    **dict.fromkeys(("fa", "ps"), (622, 579)),
    **dict.fromkeys(("ar", "ur", "ms"), (579,)),
    **dict.fromkeys(("th", "lo", "km"), (-543,)),
    **dict.fromkeys(("am", "ti", "om"), (8,)),
    "ku": (622, -699),
    "ne": (-56,),
    "bn": (594,),
    "my": (639,),
    "zh": (1911,),
}
_FOREIGN_DIGIT = re.compile(r"(?![0-9])\d")
_YEAR_FIRST = re.compile(r"(?<![\d.])(\d{3,4}) ?[-/.年년] ?(\d\d?) ?(?:[-/.月월] ?(\d\d?)(?!\d|\.\d)|[月월])")
_YEAR_LAST = re.compile(r"(?<![\d.])(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?!\d|\.\d)")
# A day and a year around the name of any month, or the other way round.
_UNKNOWN_MONTH = re.compile(r"(?<!\d)(?:\d\d? [^\d\n]{2,20}|[^\d\s]{2,12} \d\d?\W{1,2})(\d{4})(?!\d)")


class WrittenDate(NamedTuple):
    # Where it begins in the line.
    start: int
    readings: tuple[date, ...]
    # False if it lacks the day, the century or a month that we can read. It may then be no date at all.
    is_plain: bool


def plain_text(text: str) -> str:
    """Returns the text in lower case, with ASCII digits."""
    return _FOREIGN_DIGIT.sub(lambda digit: str(unicodedata.decimal(digit[0])), text).lower()


def dates_in(line: str, language: str) -> list[WrittenDate]:
    """Finds the dates in a line of `plain_text`."""
    found: list[WrittenDate] = []
    taken: set[int] = set()
    for match, year, months_and_days, is_plain in _candidates(line, language):
        if match.end() - 1 not in taken and (readings := _readings(year, months_and_days, language)):
            taken.update(range(*match.span()))
            found.append(WrittenDate(match.start(), readings, is_plain))
    return found


def speaks_of_lately(text: str, language: str) -> bool:
    """Tells whether `plain_text` has a phrase such as "3 hours ago"."""
    return _lately(language).search(text) is not None


def count_yearless(line: str, language: str) -> int:
    """Counts dates such as "24 December", which news sites write for the current year."""
    return sum(match["year"] is None and bool(match["before"] or match["after"]) for match in _named(line, language))


def _candidates(line: str, language: str) -> Iterator[tuple[re.Match[str], int, list[tuple[int, int]], bool]]:
    for match in _YEAR_FIRST.finditer(line):
        yield match, int(match[1]), [(int(match[2]), int(match[3] or 28))], bool(match[3])
    for match in _YEAR_LAST.finditer(line):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        yield match, year + 2000 * (year < 100), [(first, second), (second, first)], year >= 100
    for match in _named(line, language):
        if match["year"]:
            day = match["before"] or match["after"]
            yield match, int(match["year"]), [(_months(language)[match["month"]], int(day or 28))], bool(day)
    for match in _UNKNOWN_MONTH.finditer(line):
        yield match, int(match[1]), [], language in _OTHER_CALENDARS


def _readings(year: int, months_and_days: list[tuple[int, int]], language: str) -> tuple[date, ...]:
    own: list[date] = []
    for month, day in months_and_days:
        with suppress(ValueError):
            own.append(date(year, month, day))
    if months_and_days and not own and language not in _OTHER_CALENDARS:
        return ()
    years = [year + offset - before for offset in _OTHER_CALENDARS.get(language, ()) for before in (0, 1)]
    years += [year] * (not months_and_days)
    return tuple(day for day in (*own, *(date(y, 12, 31) for y in years if 0 < y < 9999)) if 1995 < day.year < 2200)


def _named(line: str, language: str) -> Iterator[re.Match[str]]:
    return (match for match in _named_pattern(language).finditer(line) if match["month"] in _months(language))


@cache
def _named_pattern(language: str) -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(_months(language), key=len, reverse=True)))
    return re.compile(
        rf"(?:(?<!\d)(?P<before>\d\d?)(?:st|nd|rd|th|er|º)?[.,]?[ /-]?(?:de |of )?)?(?<![^\W\d])(?P<month>{names})"
        r"(?![^\W\d])\.?(?(before)|(?: (?P<after>\d\d?)(?:st|nd|rd|th)?(?!\d))?)"
        r"(?:[,،]?[ /-]?(?:del? |năm )?(?P<year>\d{4})(?!\d))?"
    )


@cache
def _months(language: str) -> dict[str, int]:
    return {
        plain_text(name).rstrip("."): number
        for locale in _locales(language)
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for number, name in get_month_names(width, context, locale).items()
        if not name[0].isdigit()
    } | {"sept": 9}


@cache
def _lately(language: str) -> re.Pattern[str]:
    # Enough numbers to meet each language's plural forms.
    spans = [timedelta(**{unit: n}) for unit in ("minutes", "hours", "days", "weeks") for n in (1, 2, 3, 5, 11, 21)]
    phrases = {
        plain_text(format_timedelta(-span, threshold=1, add_direction=True, format=style, locale=locale))
        for locale in _locales(language)
        for span in spans
        for style in ("long", "short")
    }
    patterns = {re.sub(r"\d+", r"\\d+", re.escape(phrase)).replace(r"\ ", " ?") for phrase in phrases}
    return re.compile("|".join(sorted(pattern for pattern in patterns if not pattern.startswith(r"\-"))))


def _locales(language: str) -> list[Locale]:
    """Returns English, which many templates keep, and then the language's own."""
    found = [Locale("en")]
    # The Levant has its own names for the months.
    for code in (language, "ar_SY") if language == "ar" else (language,):
        with suppress(UnknownLocaleError, ValueError):
            found.append(Locale.parse(code))
    return found
