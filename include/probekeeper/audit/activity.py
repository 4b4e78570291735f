"""Tells from a page, a feed or a sitemap when a site last showed life."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

import feedparser

from probekeeper.audit.written_dates import count_yearless, dates_in, plain_text, speaks_of_lately
from probekeeper.reading.links import resolve
from probekeeper.reading.record import Reading

# Time zones put a site's today a day from ours.
_CLOCK = timedelta(days=1)
_ANNOUNCED_AHEAD = timedelta(days=366)
_LINES_READ = 3000
_LONGEST_DATELINE = 100
_MOST_BYTES = 4 * 2**20
_FEED_ENTRIES_BYTES = 256 * 2**10
_STAMP = re.compile(r"\s*(\d{4})-?(\d\d)-?(\d\d)")
_STAMPED_META = re.compile(r"publish|modified|updated|pubdate|^(?:dc\.|dcterms\.)?date$")
_STAMPED_JSON = re.compile(r'"(?:datePublished|dateModified|uploadDate)"\s*:\s*"([^"]{8,40})"')
_DATED_PATH = re.compile(r"/(20\d\d)/(0[1-9]|1[0-2])/")
_COPYRIGHT = re.compile(r"©|\(c\)|copyright|all rights reserved")
_POSTED = re.compile(r"(?:post|publi|updat|modifi|actualiza|atualiza|mis à jour|обновл|опубл)\D{0,20}$")
_LASTMOD = re.compile(r"<(?:lastmod|news:publication_date)>(?:<!\[CDATA\[)?([^<]{8,40})")
_LOCATION = re.compile(r"<loc>\s*(?:<!\[CDATA\[)?([^<\]\s]{1,2000})")


class Activity(NamedTuple):
    """The newest date that one source shows."""

    newest: date | None = None
    # Whether the source dates its own content, so that an old date means something. A new one always does.
    dates_itself: bool = False


def page_activity(reading: Reading, today: date) -> Activity:
    text = plain_text(reading.text)
    if speaks_of_lately(text, reading.language):
        return Activity(today)
    shown = _stamps(reading.document.values("time[datetime]", "datetime"))
    hidden = _stamps([*(v for k, v in reading.meta.items() if _STAMPED_META.search(k)), *_json_stamps(reading)])
    linked = [date(int(m[1]), int(m[2]), 1) for href, _ in reading.anchors if (m := _DATED_PATH.search(href))]
    written, datelines, is_posted, yearless = [], set(), False, 0
    for line in text.splitlines()[:_LINES_READ]:
        if not re.search(r"\d", line) or (len(line) < 2 * _LONGEST_DATELINE and _COPYRIGHT.search(line)):
            continue
        yearless += count_yearless(line, reading.language) if len(line) <= _LONGEST_DATELINE else 0
        for found in dates_in(line, reading.language):
            # The latest reading is taken, so that a doubt never makes a site look older.
            if possible := [day for day in found.readings if day <= today + _ANNOUNCED_AHEAD]:
                day = today if any(_is_today(day, today) for day in possible) else max(possible)
                written.append(day)
                if found.is_plain and day < today - _CLOCK:
                    datelines |= {day} if len(line) <= _LONGEST_DATELINE else set()
                    is_posted = is_posted or bool(_POSTED.search(line[max(found.start - 40, 0) : found.start]))
    # A clock shows today once. A busy site shows it beside every headline.
    if max(sum(_is_today(day, today) for day in days) for days in (shown, written)) > 2:
        return Activity(today)
    stamps = [day for day in (*shown, *hidden) if day < today - _CLOCK]
    others = [day for day in (*linked, *written) if not _is_today(day, today) and day <= today + _ANNOUNCED_AHEAD]
    # One date in the text is more often a founding day or a law's than the page's own.
    dates_itself = bool(stamps) or is_posted or len(datelines) > 1
    is_current_years = yearless > max(len(written) + len(shown), 2)
    return Activity(max([*stamps, *others], default=None), dates_itself and not is_current_years)


def feed_urls(reading: Reading) -> list[str]:
    declared = reading.document.values('link[type*="rss"], link[type*="atom"]', "href")
    # Spam keeps a dead blog's comments busy.
    return [url for href in declared if "comment" not in href.lower() and (url := resolve(reading.base_url, href))]


def feed_activity(body: bytes, today: date) -> Activity:
    """Reads the entries' dates. The feed's own is often just the time of our request."""
    # Given as a stream, since feedparser would take bytes or text for a file to open.
    feed = feedparser.parse(io.BytesIO(body[:_FEED_ENTRIES_BYTES]), sanitize_html=False, resolve_relative_uris=False)
    times = (dict(entry).get(key) for entry in feed.entries for key in ("published_parsed", "updated_parsed"))
    return _newest(_stamps(f"{time[0]:04}-{time[1]:02}-{time[2]:02}" for time in times if time), today)


def read_sitemap(body: bytes, today: date) -> tuple[Activity, list[str]]:
    """Returns what a sitemap shows, and for an index without dates the sitemaps that it names."""
    if body.startswith(b"\x1f\x8b"):
        try:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(_MOST_BYTES)
        except (OSError, EOFError, zlib.error):
            return Activity(), []
    text = body.decode("utf-8", "replace")
    days = _stamps(_LASTMOD.findall(text))
    # Some generators stamp every page with the time of the request.
    if all(_is_today(day, today) for day in days):
        named = _LOCATION.findall(text) if "<sitemapindex" in text else []
        return Activity(), [url.replace("&amp;", "&") for url in named]
    return _newest(days, today), []


def _newest(days: Iterable[date], today: date) -> Activity:
    newest = max((day for day in days if day <= today + _CLOCK), default=None)
    return Activity(newest, newest is not None)


def _json_stamps(reading: Reading) -> list[str]:
    return _STAMPED_JSON.findall(reading.html) if "ld+json" in reading.html else []


def _stamps(values: Iterable[str]) -> list[date]:
    days = []
    for match in filter(None, map(_STAMP.match, values)):
        with suppress(ValueError):
            days.append(date(*map(int, match.groups())))
    # An unset date is often written as 1970.
    return [day for day in days if day.year > 1995]


def _is_today(day: date, today: date) -> bool:
    return abs(day - today) <= _CLOCK
