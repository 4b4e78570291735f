"""Gives each listed URL a past, from a web archive. Nothing here contacts a listed site."""

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime, time

from sqlalchemy import func, select, update

from probekeeper.capture.archives.base import Archive, Pace
from probekeeper.capture.archives.months import KeptIndex, extend_index, month_of, months_due, play_months
from probekeeper.capture.snapshot import Snapshot
from probekeeper.errors import InputError, ServiceError
from probekeeper.lists.dates import iso_day
from probekeeper.progress import progress
from probekeeper.services.client import RefusedError, ServiceDownError
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import entries, is_watched
from probekeeper.store.schema.observations import captures, urls
from probekeeper.urls import is_private_host, without_credentials
from probekeeper.visits.recording import Recorder
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# An archive takes a second or more over a capture, so one URL at a time would fall far short of its limit.
_URLS_AT_ONCE = 4
# An archive fails on a few URLs every time. Up to this share of them does not fail every later backfill.
_MOST_HOPELESS = 0.1


@dataclass(slots=True)
class Backfilled:
    urls: int = 0
    captures: int = 0
    # URLs on which the archive failed. Another run takes them up.
    unfinished: int = 0


@dataclass(frozen=True, slots=True)
class _Task:
    url_id: int
    url: str
    # The end of the day on which it was first listed, if a list says.
    listed_at: datetime | None
    since: datetime
    # What is left to do; where the index has not been read, the most that there can be.
    months: int
    needs_index: bool
    failures: int


@dataclass(slots=True)
class _Outcome:
    task: _Task
    snapshots: list[Snapshot] = field(default_factory=list)
    error: ServiceError | None = None


def is_web_archive(text: str) -> bool:
    """Whether `--archive` names a service and not a file."""
    return text.lower() in ("wayback", "commoncrawl") or text.lower().startswith(("http://", "https://"))


def backfill(
    ws: Workspace, archive: str, until: datetime, shard: int = 0, shards: int = 1, *, cycle_id: int | None = None
) -> Backfilled:
    """Stores and judges a capture a month, from a year before each URL was listed up to `until`. Safe to repeat.

    Raises ServiceError if the archive is down, or fails on most of the URLs.
    """
    until = min(until, ws.now())
    with closing(_open_archive(ws, archive)) as source, ws.db.lock(f"backfill-{shard}-of-{shards}"):
        history = _History(ws, source, archive, until)
        tasks, listed = history.tasks(shard, shards)
        if not tasks:
            log.info(
                "Nothing is left to backfill up to %s. A URL's past begins a year before its date_added.", until.date()
            )
            return Backfilled()
        log.info("%s", _forecast(tasks, source.pace, source.name, shards))
        return _store(ws, Recorder(ws, cycle_id), history, tasks, listed)


def _open_archive(ws: Workspace, archive: str) -> Archive:
    # Imported late: every `run` asks is_web_archive, and few need these clients.
    from probekeeper.capture.archives.commoncrawl import CommonCrawl
    from probekeeper.capture.archives.memento import TimeMapArchive
    from probekeeper.capture.archives.wayback import Wayback

    if not is_web_archive(archive):
        raise InputError(
            f"{without_credentials(archive)!r} is no web archive. Give wayback, commoncrawl or a Memento TimeMap URL."
        )
    if archive.lower() == "wayback":
        return Wayback(ws.db, ws.settings)
    if archive.lower() == "commoncrawl":
        return CommonCrawl(ws.db, ws.settings)
    return TimeMapArchive(ws.db, ws.settings, archive)


class _History:
    """What one archive holds up to one date, and how much of it we have."""

    def __init__(self, ws: Workspace, archive: Archive, named: str, until: datetime) -> None:
        self._ws, self._archive, self._until = ws, archive, until
        self._key_prefix = named if "://" in named else archive.name
        self._indexes = ReplyCache(ws.db, "archive-index/1", ws.now)
        self._stopping = threading.Event()

    def tasks(self, shard: int, shards: int) -> tuple[list[_Task], int]:
        """What is left to do in a shard, and how many URLs it has in all."""
        listed = (
            select(urls.c.id, urls.c.url, urls.c.host, func.min(func.nullif(entries.c.date_added, "")).label("added"))
            .join(entries, entries.c.url_id == urls.c.id)
            .where(is_watched, urls.c.shard_key % shards == shard)
            .group_by(urls.c.id)
            .order_by(urls.c.id)
        )
        with self._ws.db.read() as connection:
            rows = connection.execute(listed).all()
        # A private address is in no archive, and is not for an archive's logs.
        rows = [row for row in rows if self._ws.settings.allow_private or not is_private_host(row.host)]
        tasks = []
        for batch in batches(rows):
            stored = self._indexes.get_many(self._key(row.url) for row in batch)
            done = self._months_done([row.id for row in batch])
            for row in batch:
                listed_at = _end_of_day(row.added)
                # A row without a date counts as listed on the date being backfilled.
                since = _year_before(listed_at or self._until)
                kept = self._kept(stored.get(self._key(row.url)), since)
                months = len(months_due(kept, since, self._until, done[row.id]))
                if needs_index := not kept.covers(since, self._until):
                    months += _months_between(since if since < kept.since else max(since, kept.through), self._until)
                if since <= self._until and (months or needs_index):
                    tasks.append(_Task(row.id, row.url, listed_at, since, months, needs_index, kept.failures))
        return sorted(tasks, key=lambda task: task.failures), len(rows)

    def fetch_all(self, tasks: list[_Task]) -> Generator[_Outcome, None, None]:
        """Fetches the tasks in order, only a few URLs ahead of the caller, since each may bring a hundred pages."""
        waiting: deque[Future[_Outcome]] = deque()
        with ThreadPoolExecutor(_URLS_AT_ONCE) as pool:
            try:
                for task in tasks:
                    if self._stopping.is_set():
                        break
                    waiting.append(pool.submit(self._fetch, task))
                    if len(waiting) > _URLS_AT_ONCE:
                        yield waiting.popleft().result()
                while waiting:
                    yield waiting.popleft().result()
            finally:
                self._stopping.set()
                self._archive.close()

    def _fetch(self, task: _Task) -> _Outcome:
        outcome, key = _Outcome(task), self._key(task.url)
        kept = self._kept(self._indexes.get(key), task.since)
        try:
            if task.needs_index:
                extend_index(self._archive, task.url, kept, task.since, self._until, self._ws.now())
                self._indexes.put(key, kept.to_json())
            months = months_due(kept, task.since, self._until, self._months_done([task.url_id])[task.url_id])
            for snapshot in play_months(self._archive, task.url, kept, months, self._until):
                outcome.snapshots.append(snapshot)
        except ServiceError as error:
            outcome.error = error
            kept.failures += 1
            if isinstance(error, ServiceDownError):
                self._stopping.set()
        self._indexes.put(key, kept.to_json())
        return outcome

    def _key(self, url: str) -> str:
        return f"{self._key_prefix} {url}"

    def _kept(self, stored: dict[str, object] | None, since: datetime) -> KeptIndex:
        return KeptIndex.from_json(stored) if stored else KeptIndex.unread(since, self._ws.now())

    def _months_done(self, url_ids: list[int]) -> dict[int, set[datetime]]:
        ours = select(captures.c.url_id, captures.c.captured_at).where(
            captures.c.url_id.in_(url_ids), captures.c.origin == self._archive.name
        )
        done: dict[int, set[datetime]] = defaultdict(set)
        with self._ws.db.read() as connection:
            for url_id, captured_at in connection.execute(ours):
                done[url_id].add(month_of(captured_at))
        return done


def _store(ws: Workspace, recorder: Recorder, history: _History, tasks: list[_Task], listed: int) -> Backfilled:
    result, errors, left = Backfilled(), [], set(tasks)
    with progress("Backfilling URLs", len(tasks)) as advance, closing(history.fetch_all(tasks)) as outcomes:
        for outcome in outcomes:
            if outcome.snapshots:
                _start_baseline_at_listing(ws, outcome)
                result.captures += recorder.add_archived(outcome.task.url_id, outcome.snapshots)
                # At an archive's pace a write for each URL costs nothing, and an interruption then loses little.
                recorder.flush()
            if outcome.error:
                errors.append(outcome.error)
            else:
                result.urls += 1
                left.remove(outcome.task)
            advance(1)
    result.unfinished = len(left)
    if errors:
        fatal = next((error for error in errors if isinstance(error, ServiceDownError)), None)
        message = f"{fatal or errors[0]} {result.unfinished:,} of {len(tasks):,} URLs are left for the next run."
        only_hopeless = len(left) <= _MOST_HOPELESS * listed and all(task.failures for task in left)
        # Such URLs come last, so their refusals come in a row and look like a ban.
        is_down = fatal is not None and not (only_hopeless and isinstance(fatal, RefusedError))
        if is_down or (result.unfinished > result.urls and not only_hopeless):
            raise ServiceError(message)
        log.warning("%s", message)
    log.info("Backfilled %s captures of %s URLs.", f"{result.captures:,}", f"{result.urls:,}")
    return result


def _start_baseline_at_listing(ws: Workspace, outcome: _Outcome) -> None:
    """Starts the baseline at the last page before listing: the domain may have had another site months before."""
    listed_at = outcome.task.listed_at
    pages = [
        snapshot.captured_at
        for snapshot in outcome.snapshots
        if listed_at and snapshot.captured_at <= listed_at and snapshot.hops[-1].status == 200
    ]
    if not pages:
        return
    # A later start, whether a curator's or another backfill's, is kept.
    earlier = urls.c.baseline_from.is_(None) | (urls.c.baseline_from < max(pages))
    was_judged = select(captures.c.id).where(captures.c.url_id == urls.c.id).exists()
    start = update(urls).where(urls.c.id == outcome.task.url_id, earlier)
    with ws.db.write() as connection:
        connection.execute(start.values(baseline_from=max(pages), needs_rejudging=was_judged))


def _end_of_day(text: str | None) -> datetime | None:
    return datetime.combine(day, time.max, UTC) if (day := iso_day(text)) else None


def _year_before(moment: datetime) -> datetime:
    return month_of(moment).replace(year=max(moment.year - 1, 1990))


def _months_between(start: datetime, end: datetime) -> int:
    return max(0, (end.year - start.year) * 12 + end.month - start.month + 1)


def _forecast(tasks: list[_Task], pace: Pace, name: str, shards: int) -> str:
    queries = sum(task.months if pace.monthly_index else 1 for task in tasks if task.needs_index)
    months = sum(task.months for task in tasks)
    # The two limits run side by side, and every shard draws on both.
    seconds = shards * max(queries * pace.per_index_query, months * pace.per_capture)
    return (
        f"Backfilling {len(tasks):,} URLs from {name}: {queries:,} index queries and up to {months:,} captures, "
        f"about {_duration(seconds)} at the archive's rate limits. It can be stopped and run again."
    )


def _duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"
