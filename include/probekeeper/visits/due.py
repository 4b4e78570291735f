"""Visits a set of URLs in this process and records what it finds as it goes."""

import asyncio
import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from sqlalchemy import update

from probekeeper.capture.revisits import with_body
from probekeeper.capture.snapshot import Snapshot
from probekeeper.store.database import batches
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.observations import cycles
from probekeeper.visits.conclusions import Judged, UrlJudge
from probekeeper.visits.last_seen import WatchedUrl, load_watched
from probekeeper.visits.recording import Recorder
from probekeeper.visits.stored import load_snapshot_at
from probekeeper.visits.visitor import Visitor, into_lanes, visit_lanes
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# The most finished work that a killed process can lose, and so repeat.
_SECONDS_BETWEEN_WRITES = 2
_LANES_PER_QUERY = 200
_OBJECTS_BETWEEN_COLLECTIONS = 20_000


class Due(NamedTuple):
    url_id: int
    shard_key: int


def snapshot_urls(
    ws: Workspace,
    cycle_id: int,
    due: Sequence[Due],
    on_visit: Callable[[Snapshot], object],
    seconds_left: Callable[[], float | None] = lambda: None,
) -> None:
    """`seconds_left` is asked after each visit; once it gives a number, visits that take longer are dropped."""
    if not due:
        return
    thresholds = gc.get_threshold()
    # Reading a page makes thousands of short-lived objects, each 700 of which would start a collection.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        asyncio.run(_VisitRun(ws, cycle_id).run(due, on_visit, seconds_left))
    finally:
        gc.set_threshold(*thresholds)


class _VisitRun:
    def __init__(self, ws: Workspace, cycle_id: int) -> None:
        self._ws = ws
        self._cycle_id = cycle_id
        self._recorder = Recorder(ws, cycle_id)
        self._visitor = Visitor(ws, UrlJudge(ws), self._may_render)
        self._writing = asyncio.Lock()
        self._budget_spent = False

    async def run(
        self, due: Sequence[Due], on_visit: Callable[[Snapshot], object], seconds_left: Callable[[], float | None]
    ) -> None:
        loop = asyncio.get_running_loop()
        limit = asyncio.timeout(None)

        async def visit(watched: WatchedUrl) -> None:
            snapshot, judged = await self._visit(watched)
            self._recorder.add(watched, snapshot, judged)
            on_visit(snapshot)
            if limit.when() is None and (seconds := seconds_left()) is not None:
                limit.reschedule(loop.time() + seconds)
            if self._recorder.is_full:
                await self._write(only_if_full=True)

        async def visit_all() -> None:
            with suppress(TimeoutError):
                async with self._visitor, limit:
                    await visit_lanes(self._lanes(due), visit, self._ws.settings.concurrency)

        visits = asyncio.create_task(visit_all())
        try:
            while not visits.done():
                await asyncio.wait([visits], timeout=_SECONDS_BETWEEN_WRITES)
                await self._write()
            await visits
        finally:
            visits.cancel()
            await asyncio.wait([visits])
            # On Ctrl-C too, what has been fetched is kept.
            self._recorder.flush()

    async def _visit(self, watched: WatchedUrl) -> tuple[Snapshot, Judged]:
        visitor, last_seen = self._visitor, watched.last_seen
        snapshot = await visitor.fetcher.fetch(watched.url, last_seen.original)
        if not self._ws.settings.render_all and (reused := visitor.judge.reuse(watched, snapshot)):
            return snapshot, reused
        if snapshot.not_modified and last_seen.original_at:
            try:
                earlier = await asyncio.to_thread(load_snapshot_at, self._ws, watched.url_id, last_seen.original_at)
                snapshot = with_body(snapshot, earlier)
            except MissingObjectError as error:
                log.warning("%s is fetched in full again. %s", watched.url, error)
                watched.last_seen = last_seen.without_original()
                snapshot = await visitor.fetcher.fetch(watched.url)
        snapshot, assessment = await visitor.examine(watched, snapshot)
        return snapshot, visitor.judge.conclude(watched, snapshot, assessment)

    def _lanes(self, due: Sequence[Due]) -> Iterator[list[WatchedUrl]]:
        """Loads baselines just before they are needed, since all of them together would be large."""
        for lanes in batches(into_lanes(due, lambda url: url.shard_key), _LANES_PER_QUERY):
            with self._ws.db.read() as connection:
                watched_urls = load_watched(connection, (url.url_id for lane in lanes for url in lane))
            for lane in lanes:
                yield [watched_urls.pop(url.url_id) for url in lane]

    async def _write(self, only_if_full: bool = False) -> None:
        async with self._writing:
            if self._recorder.is_full or not only_if_full:
                await asyncio.to_thread(self._recorder.write, self._recorder.take())

    async def _may_render(self) -> bool:
        self._budget_spent = self._budget_spent or not await asyncio.to_thread(self._take_from_budget)
        return not self._budget_spent

    def _take_from_budget(self) -> bool:
        within = cycles.c.id == self._cycle_id, cycles.c.renders < self._ws.settings.render_budget
        with self._ws.db.write() as connection:
            return connection.execute(update(cycles).where(*within).values(renders=cycles.c.renders + 1)).rowcount > 0
