"""Visits URLs on the live web, taking the further looks that their verdicts ask for."""

import asyncio
import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Self, TypeVar

from probekeeper.capture.live.fetcher import Fetcher, needed_curl
from probekeeper.capture.rendering.browser import Browser
from probekeeper.capture.snapshot import FollowUp, Snapshot
from probekeeper.verdicts.judge import Assessment
from probekeeper.verdicts.records import ALIVE, DEAD, Flag, Judgement, Verdict
from probekeeper.visits.conclusions import UrlJudge
from probekeeper.visits.last_seen import WatchedUrl
from probekeeper.workspace import Workspace

_Item = TypeVar("_Item")

# Enough to keep one platform's pace when some of its pages are slow.
_VISITS_PER_PLATFORM = 8
# Visits that wait for their turn hold no connection, so more are begun than can run.
_BEGUN_PER_CONNECTION = 3
# Refusals that may be aimed at how our first request looks, or at its HTTP/1.1.
_WALL_RULES = ("page.challenge", "page.denied")
_WALL_STATUSES = (403, 406, 421, 426, 505)


class Visitor:
    def __init__(self, ws: Workspace, judge: UrlJudge, may_render: Callable[[], Awaitable[bool]]) -> None:
        settings = self._settings = ws.settings
        self.judge = judge
        self.fetcher = Fetcher(settings, ws.now)
        self._browser = Browser(settings, ws.now)
        self._second_vantage = Fetcher(settings, ws.now, settings.second_vantage) if settings.second_vantage else None
        self._may_render = may_render
        self._open = AsyncExitStack()

    async def __aenter__(self) -> Self:
        for client in (self.fetcher, self._browser, self._second_vantage):
            if client is not None:
                await self._open.enter_async_context(client)
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self._open.aclose()

    async def examine(self, watched: WatchedUrl, snapshot: Snapshot) -> tuple[Snapshot, Assessment]:
        """Returns the snapshot with every further look attached, and its verdict."""
        assessment = self.judge.assess(watched, snapshot)
        if _is_wall(snapshot, assessment.judgement) and (second := await self.fetcher.try_again(snapshot)):
            outcome = self.judge.assess(watched, second)
            if second.final and not _is_wall(second, outcome.judgement):
                second, outcome = await self._look_further(watched, second, outcome)
            if outcome.judgement.verdict in ALIVE | DEAD or Flag.UNSAFE in outcome.judgement.flags:
                return replace(second, follow_ups={**second.follow_ups, FollowUp.FIRST_TRY: snapshot}), outcome
            snapshot = replace(snapshot, follow_ups={FollowUp.SECOND_TRY: second})
        return await self._look_further(watched, snapshot, assessment)

    async def _look_further(
        self, watched: WatchedUrl, snapshot: Snapshot, assessment: Assessment
    ) -> tuple[Snapshot, Assessment]:
        tried: set[FollowUp] = set()
        while wanted := self._wanted(assessment, tried):
            tried |= wanted
            looks = {follow_up: look for follow_up in sorted(wanted) if (look := await self._look(follow_up, snapshot))}
            if looks:
                # After a render, the reading is the rendered page's and cannot stand for the fetched one.
                reading = None if FollowUp.RENDER in snapshot.follow_ups else assessment.reading
                snapshot = replace(snapshot, follow_ups={**snapshot.follow_ups, **looks})
                assessment = self.judge.assess(watched, snapshot, reading)
        return snapshot, assessment

    def _wanted(self, assessment: Assessment, tried: set[FollowUp]) -> set[FollowUp]:
        wanted = set(assessment.judgement.wants)
        if self._settings.render_all and assessment.reading:
            wanted.add(FollowUp.RENDER)
        # Any strike may turn out to be the last, once older captures arrive.
        if assessment.judgement.verdict in DEAD and wanted <= tried:
            wanted.add(FollowUp.SECOND_VANTAGE)
        return wanted - tried

    async def _look(self, follow_up: FollowUp, snapshot: Snapshot) -> Snapshot | None:
        if follow_up is FollowUp.SECOND_VANTAGE:
            vantage = self._second_vantage
            return await vantage.fetch(snapshot.url, with_curl=needed_curl(snapshot)) if vantage else None
        if follow_up is not FollowUp.RENDER:
            return await self.fetcher.follow_up(follow_up, snapshot)
        if self._browser.available and (self._settings.render_all or await self._may_render()):
            return await self._browser.render(snapshot.url)
        return None


def _is_wall(snapshot: Snapshot, judgement: Judgement) -> bool:
    if judgement.verdict is not Verdict.UNKNOWN or snapshot.final is None or Flag.UNSAFE in judgement.flags:
        return False
    return judgement.rule in _WALL_RULES or snapshot.final.status in _WALL_STATUSES


def into_lanes(items: Iterable[_Item], platform: Callable[[_Item], object]) -> list[list[_Item]]:
    """Shuffles and groups by platform. Long lanes come first, so that their slow pace overlaps with all the rest."""
    shuffled = list(items)
    random.shuffle(shuffled)
    lanes: defaultdict[object, list[_Item]] = defaultdict(list)
    for item in shuffled:
        lanes[platform(item)].append(item)
    return sorted(lanes.values(), key=len, reverse=True)


async def visit_lanes(
    lanes: Iterable[Sequence[WatchedUrl]], visit: Callable[[WatchedUrl], Awaitable[None]], concurrency: int
) -> None:
    """Visits every URL, giving each platform only a few of the places. The first error ends every visit."""
    places = asyncio.Semaphore(concurrency * _BEGUN_PER_CONNECTION)

    async def drain(lane: Iterator[WatchedUrl]) -> None:
        try:
            for watched in lane:
                await visit(watched)
        finally:
            places.release()

    try:
        async with asyncio.TaskGroup() as group:
            for lane in lanes:
                remaining = iter(lane)
                for _ in lane[:_VISITS_PER_PLATFORM]:
                    await places.acquire()
                    group.create_task(drain(remaining))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
