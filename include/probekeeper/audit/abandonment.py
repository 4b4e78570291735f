"""Finds the live sites that have published nothing for years, by their pages, feeds and sitemaps."""

import asyncio
import re
from collections.abc import Callable, Iterable
from datetime import date, timedelta
from typing import NamedTuple
from urllib.parse import urljoin

from protego import Protego

from probekeeper.audit.activity import Activity, feed_activity, feed_urls, page_activity, read_sitemap
from probekeeper.capture.live.fetcher import Fetcher
from probekeeper.capture.snapshot import Snapshot
from probekeeper.platforms import is_shared_platform
from probekeeper.reading.page import read_snapshot
from probekeeper.reading.record import Reading
from probekeeper.urls import is_home_page, same_site
from probekeeper.visits.robots import AGENT, robots_text
from probekeeper.workspace import Workspace

_SITES_AT_ONCE = 100
_MOST_SITEMAPS = 6
_MOST_FEEDS = 2


class DatedPage(NamedTuple):
    """What the search needs of a page, which itself is too large to keep for a whole list."""

    url: str
    activity: Activity
    feeds: tuple[str, ...]

    @classmethod
    def of(cls, reading: Reading, today: date) -> "DatedPage":
        return cls(reading.url, page_activity(reading, today), tuple(feed_urls(reading)[:_MOST_FEEDS]))


class Silence(NamedTuple):
    since: date
    # Which of "page", "home page", "feed" and "sitemap" had dates.
    sources: tuple[str, ...]


class _NoSilenceError(Exception):
    """The site has a recent date, or a source that might hold one could not be read."""


def find_silences(
    ws: Workspace, pages: dict[str, DatedPage], years: float, found: Callable[[str, Silence | None], object]
) -> None:
    """Calls `found` for each listed URL, as its answer comes."""
    today = ws.now().date()
    cutoff = today - timedelta(days=365.25 * years)

    async def search(fetcher: Fetcher, waiting: Iterable[str]) -> None:
        for url in waiting:
            try:
                silence = await _SiteSearch(fetcher, today, cutoff).run(pages[url])
            except _NoSilenceError:
                silence = None
            found(url, silence)

    async def search_all() -> None:
        async with Fetcher(ws.settings, ws.now) as fetcher:
            waiting = iter(pages)
            await asyncio.gather(*(search(fetcher, waiting) for _ in range(_SITES_AT_ONCE)))

    if pages:
        asyncio.run(search_all())


class _SiteSearch:
    """Reads one site's sources in turn, and stops at the first sign of life."""

    def __init__(self, fetcher: Fetcher, today: date, cutoff: date) -> None:
        self._fetcher, self._today, self._cutoff = fetcher, today, cutoff
        self._seen: list[tuple[str, Activity]] = []

    async def run(self, page: DatedPage) -> Silence | None:
        self._note("page", page.activity)
        # A platform's own dates say nothing of an account, and an account's page often needs a browser.
        if is_shared_platform(page.url):
            return None
        home, feeds = urljoin(page.url, "/"), page.feeds
        if (text := robots_text(await self._fetcher.fetch(urljoin(home, "/robots.txt")))) is None:
            return None
        self._robots, self._home = Protego.parse(text), home
        if not is_home_page(page.url):
            # An article is old by nature. It is listed for its site, so only the site's dates count.
            self._seen.clear()
            if (snapshot := await self._fetch(home)) and (reading := read_snapshot(snapshot)):
                front = DatedPage.of(reading, self._today)
                self._note("home page", front.activity)
                feeds = front.feeds or feeds
        for url in feeds:
            if (snapshot := await self._fetch(url)) and snapshot.final:
                self._note("feed", feed_activity(snapshot.final.body, self._today))
        await self._read_sitemaps([*self._robots.sitemaps] or [urljoin(home, "/sitemap.xml")])
        sources = tuple(dict.fromkeys(source for source, seen in self._seen if seen.dates_itself))
        return Silence(max(seen.newest for _, seen in self._seen if seen.newest), sources) if sources else None

    async def _read_sitemaps(self, waiting: list[str]) -> None:
        is_whole = True
        for _ in range(_MOST_SITEMAPS):
            # Numbered sitemaps end with the newest.
            waiting = [url for url in waiting if same_site(url, self._home) and not re.search("taxonom|users", url)]
            if waiting and (snapshot := await self._fetch(waiting.pop(), is_needed=False)) and snapshot.final:
                activity, named = read_sitemap(snapshot.final.body, self._today)
                self._note("sitemap", activity)
                is_whole = is_whole and not snapshot.final.truncated
                waiting += named
        # A part of a sitemap can show life, but not silence.
        if waiting or not is_whole:
            self._seen = [
                (name, seen._replace(dates_itself=name != "sitemap" and seen.dates_itself)) for name, seen in self._seen
            ]

    def _note(self, source: str, activity: Activity) -> None:
        if activity.newest and activity.newest > self._cutoff:
            raise _NoSilenceError
        self._seen.append((source, activity))

    async def _fetch(self, url: str, is_needed: bool = True) -> Snapshot | None:
        """Returns None if there is no such file, or robots.txt forbids it."""
        if same_site(url, self._home) and not self._robots.can_fetch(url, AGENT):
            return None
        snapshot = await self._fetcher.fetch(url)
        status = snapshot.final.status if snapshot.final else None
        if status == 200:
            return snapshot
        if is_needed and status not in (404, 410):
            raise _NoSilenceError
        return None
