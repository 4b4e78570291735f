"""Fetches and judges without keeping anything."""

import asyncio
import logging
import queue
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from probekeeper.capture.files.archive_file import ArchiveFile
from probekeeper.capture.rendering.browser import NO_BROWSER_ADVICE, Browser
from probekeeper.capture.snapshot import FollowUp, Snapshot
from probekeeper.reading.record import Reading
from probekeeper.urls import host_of, platform_of
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.records import Flag, Judgement
from probekeeper.visits.conclusions import UrlJudge
from probekeeper.visits.last_seen import WatchedUrl
from probekeeper.visits.visitor import Visitor, into_lanes, visit_lanes
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

Categories = Mapping[str, Collection[str]]

_VISITS_AHEAD = 50


class Visit(NamedTuple):
    snapshot: Snapshot
    reading: Reading | None
    judgement: Judgement
    # What a later visit would be compared with.
    baseline: Baseline | None = None


def check_urls(ws: Workspace, urls: Iterable[str], categories: Categories | None = None) -> Iterator[Visit]:
    """Visits each distinct URL, and yields the visits in the order that they finish."""
    watched_urls = [WatchedUrl(url, categories=(categories or {}).get(url, ())) for url in dict.fromkeys(urls)]
    if not watched_urls:
        return
    # Fetching has a thread of its own, so that a slow consumer cannot make fetches time out.
    finished: queue.SimpleQueue[Visit | None] = queue.SimpleQueue()
    room = asyncio.Semaphore(_VISITS_AHEAD)
    loop = asyncio.new_event_loop()
    work = loop.create_task(_visit_all(ws, watched_urls, room, finished.put))
    work.add_done_callback(lambda _: finished.put(None))
    thread = threading.Thread(target=loop.run_until_complete, args=(asyncio.wait([work]),), daemon=True)
    thread.start()
    unrendered = 0
    try:
        while visit := finished.get():
            unrendered += FollowUp.RENDER in visit.judgement.wants and FollowUp.RENDER not in visit.snapshot.follow_ups
            yield visit
            loop.call_soon_threadsafe(room.release)
        work.result()
    finally:
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(work.cancel)
        thread.join()
        loop.close()
    explain_unrendered(ws, unrendered)


def check_newcomers(ws: Workspace, urls: Iterable[str], categories: Categories | None = None) -> Iterator[Visit]:
    """Visits URLs that may join a list. One is unsafe if any look at it was, even a look that its verdict ignores."""
    judge = cache(lambda: UrlJudge(ws))
    for visit in check_urls(ws, urls, categories):
        _, *further = visit.snapshot.looks()
        alone = (judge().assess(WatchedUrl(look.url), look).judgement for look in further)
        unsafe = next((judgement for judgement in alone if Flag.UNSAFE in judgement.flags), None)
        yield visit._replace(judgement=unsafe or visit.judgement)


def check_archive(
    ws: Workspace, path: Path, urls: Iterable[str] | None = None, categories: Categories | None = None
) -> Iterator[Visit]:
    """Judges every capture of the URLs (by default, of all in the file), each against that URL's earlier ones."""
    judge = UrlJudge(ws)
    with ArchiveFile(path) as archive:
        for url in archive.urls() if urls is None else dict.fromkeys(urls):
            watched = WatchedUrl(url, categories=(categories or {}).get(url, ()))
            for snapshot in archive.snapshots(url):
                judgement, reading, baseline = judge.assess(watched, snapshot)
                watched.last_seen = replace(watched.last_seen, baseline=baseline.to_json() if baseline else None)
                yield Visit(snapshot, reading, judgement, baseline)


def explain_unrendered(ws: Workspace, count: int) -> None:
    """Warns once of all the pages that needed a browser."""
    if not count or ws.settings.browser == "off":
        return
    advice = "Raise render_budget." if Browser(ws.settings, ws.now).available else NO_BROWSER_ADVICE
    log.warning("Pages left unknown for want of a render: %d. %s", count, advice)


async def _visit_all(
    ws: Workspace, watched_urls: list[WatchedUrl], room: asyncio.Semaphore, deliver: Callable[[Visit], None]
) -> None:
    renders = iter(range(ws.settings.render_budget))

    async def may_render() -> bool:
        return next(renders, None) is not None

    async with Visitor(ws, UrlJudge(ws), may_render) as visitor:

        async def visit(watched: WatchedUrl) -> None:
            snapshot, assessment = await visitor.examine(watched, await visitor.fetcher.fetch(watched.url))
            await room.acquire()
            deliver(Visit(snapshot, assessment.reading, assessment.judgement, assessment.baseline))

        lanes = into_lanes(watched_urls, lambda watched: platform_of(host_of(watched.url)))
        await visit_lanes(lanes, visit, ws.settings.concurrency)
