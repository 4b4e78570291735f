"""Removes stored content: old snapshots by the retention rule, or all of one URL's on request."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, func, select, update

from probekeeper.capture import warc
from probekeeper.history.status import derive_status
from probekeeper.history.timelines import load_timelines
from probekeeper.lists.cleaning import clean_url
from probekeeper.private_store import AUDIT_REPORTS, require_sound_state
from probekeeper.progress import progress
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.database import batches, hold_until_commit
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.lists import proposals
from probekeeper.store.schema.observations import captures, cycles, memories, urls
from probekeeper.store.schema.topics import NO_CAPTURE, candidates, page_extracts, page_gists, page_topics, page_vectors
from probekeeper.store.url_rows import require_url
from probekeeper.verdicts.records import ALIVE, DEAD
from probekeeper.visits.last_seen import load_watched
from probekeeper.visits.recording import new_warc_key
from probekeeper.visits.stored import LOCATION, SNAPSHOT_PREFIX, damage_notice
from probekeeper.workspace import Workspace


class Stored(NamedTuple):
    captured_at: datetime
    verdict: str
    # For a revisit, the capture that holds its body.
    body_captured_at: datetime | None = None


def worth_keeping(timeline: Sequence[Stored], needed: Collection[datetime], cutoff: datetime) -> set[datetime]:
    """`timeline` is oldest first. `needed` names the baseline's captures and the strikes."""
    kept = {capture.captured_at for capture in timeline if capture.captured_at >= cutoff} | set(needed)
    kept.update(capture.captured_at for capture in timeline[-1:])
    # Both sides of every change of verdict: the last good page, and the first that was not.
    evidence = [capture for capture in timeline if capture.verdict in ALIVE or capture.verdict in DEAD]
    for index, capture in enumerate(evidence):
        inner = 0 < index < len(evidence) - 1
        if not (inner and evidence[index - 1].verdict == capture.verdict == evidence[index + 1].verdict):
            kept.add(capture.captured_at)
    bodies = {capture.body_captured_at for capture in timeline if capture.captured_at in kept}
    return kept | {moment for moment in bodies if moment}


log = logging.getLogger(__name__)

# The cache, by URL, of the pages that an archive showed as a witness.
LISTING_PAGES = "listing-pages/1"
_NO_SNAPSHOT = {"warc_key": None, "warc_offset": None, "warc_length": None}
_IS_OF_NO_LISTED_PAGE = ~select(page_extracts).where(page_extracts.c.content_key == page_vectors.c.content_key).exists()


class Removed(NamedTuple):
    snapshots: int
    bytes: int


def prune(ws: Workspace) -> Removed:
    """Verdicts stay for good; only the snapshots behind the uneventful ones go."""
    require_sound_state(ws)
    cutoff = ws.now() - timedelta(days=ws.settings.retention_days)
    with ws.db.lock("maintenance"):
        with ws.db.read() as connection:
            old = select(captures.c.url_id).where(captures.c.captured_at < cutoff, captures.c.warc_key.is_not(None))
            url_ids = list(connection.scalars(old.distinct()))
            unwanted = {found for batch in batches(url_ids) for found in _expendable(ws, connection, batch, cutoff)}
            first_key = connection.scalar(select(func.min(captures.c.warc_key)))
        removed = _drop_snapshots(ws, unwanted)
        _forget_old_meanings(ws, cutoff)
        # Left by a crash. A file older than this database's first may be another database's, and stays.
        for key in _stray_files(ws):
            if first_key and first_key < key < f"{SNAPSHOT_PREFIX}{cutoff - timedelta(days=1):%Y/%m/%d}":
                ws.snapshots.delete(key)
    return removed


def purge(ws: Workspace, url: str, *, keep_visiting: bool = False) -> Removed:
    """Removes all that the URL's pages said, also where a visit to another URL led to them. Verdicts stay."""
    require_sound_state(ws)
    with ws.db.lock("cycle", wait=False), ws.db.lock("maintenance"):
        with ws.db.write() as connection:
            hold_until_commit(connection, "captures")
            row = require_url(connection, clean_url(url))
            # From here on, a shard that is under way stores nothing of it.
            connection.execute(update(urls).where(urls.c.id == row.id).values(purged=True))
        with ws.db.read() as connection:
            led_there, copies = _captures_of(connection, row)
            started = connection.scalar(select(func.min(cycles.c.started_at)).where(cycles.c.state == "running"))
        found = led_there | copies | _snapshots_that_pass(ws, row.url)
        # Before, so that a crash leaves no text whose snapshot is gone; after, since a `rejudge` may have run.
        _forget(ws, row.id, found)
        removed = _drop_snapshots(ws, found)
        _forget(ws, row.id, found)
        # They quote pages' titles.
        for key in list(ws.snapshots.keys(AUDIT_REPORTS)):
            ws.snapshots.delete(key)
        for key in _stray_files(ws):
            # A shard may be about to point into it, and would not see a purge that lets visits go on.
            if not (keep_visiting and started and key >= new_warc_key(started).partition("-")[0]):
                _delete_if_it_passes(ws, key, row.url)
        stopped = {row.id, *led_there.values()}
        addresses: list[str] = []
        with ws.db.write() as connection:
            for batch in batches(stopped):
                connection.execute(update(urls).where(urls.c.id.in_(batch)).values(purged=not keep_visiting))
                addresses += connection.scalars(select(urls.c.url).where(urls.c.id.in_(batch)))
            for batch in batches(set(copies.values()) - stopped):
                for other in connection.scalars(select(urls.c.url).where(urls.c.id.in_(batch), ~urls.c.purged)):
                    log.warning("%s had the same page, and is still visited. Purge it too to stop that.", other)
        ReplyCache(ws.db, LISTING_PAGES, ws.now).forget(addresses)
    ws.db.scrub()
    return removed


def _captures_of(connection: Connection, url: Row[Any]) -> tuple[dict[int, int], dict[int, int]]:
    """URL ids by capture id: of the visits that were sent to the URL, and of all that ended on the very same page."""
    query = select(*captures.c["id", "url_id", "final_url", "passed", "digest"])
    near = (captures.c.url_id == url.id) | captures.c.passed.contains(url.url, autoescape=True)
    led_there = [
        row
        for row in connection.execute(query.where(near | (captures.c.final_url == url.url)))
        if row.url_id == url.id or url.url in (row.final_url, *(row.passed or "").split("\n"))
    ]
    pages = {(row.final_url, row.digest) for row in led_there if row.digest}
    copies = {
        row.id: row.url_id
        for batch in batches({digest for _, digest in pages})
        for row in connection.execute(query.where(captures.c.digest.in_(batch)))
        if (row.final_url, row.digest) in pages
    }
    return {row.id: row.url_id for row in led_there}, copies


def _snapshots_that_pass(ws: Workspace, url: str) -> dict[int, int]:
    """Reads every file, since the database does not know where each follow-up was sent."""
    with ws.db.read() as connection:
        keys = sorted(filter(None, connection.scalars(select(captures.c.warc_key).distinct())))
    found = {}
    with progress("Searching snapshot files", len(keys)) as advance:
        for key in keys:
            with ws.db.read() as connection:
                rows = connection.execute(select(captures.c.id, *LOCATION).where(captures.c.warc_key == key)).all()
            data = _read_file(ws, key) or b""
            for row in rows:
                with suppress(warc.UnreadableError):
                    if warc.passes(data[row.warc_offset : row.warc_offset + row.warc_length], url):
                        found[row.id] = row.url_id
            advance(1)
    return found


def _forget(ws: Workspace, url_id: int, found: dict[int, int]) -> None:
    """Deletes the text that was derived from these captures. Baselines are made again from what is left."""
    with ws.db.write() as connection:
        hold_until_commit(connection, "captures")
        for batch in batches(found):
            connection.execute(update(captures).where(captures.c.id.in_(batch)).values(title=None, evidence=None))
        for batch in batches({url_id, *found.values()}):
            connection.execute(update(urls).where(urls.c.id.in_(batch)).values(needs_rejudging=True))
            for table in (memories, page_extracts, page_topics):
                connection.execute(delete(table).where(table.c.url_id.in_(batch)))
            theirs = select(urls.c.url).where(urls.c.id.in_(batch))
            connection.execute(delete(page_gists).where(page_gists.c.url.in_(theirs)))
            for table in (proposals, candidates):
                connection.execute(update(table).where(table.c.url.in_(theirs)).values(evidence=None))
            connection.execute(update(candidates).where(candidates.c.url.in_(theirs)).values(packed=None))
        # A vector does not say which URL it came from, so all go but those of pages that are still listed.
        connection.execute(delete(page_vectors).where(_IS_OF_NO_LISTED_PAGE))


def _forget_old_meanings(ws: Workspace, cutoff: datetime) -> None:
    """Deletes the gists of pruned snapshots, and the old gists and vectors of pages that were only looked at."""
    is_stored = select(captures.c.id).where(captures.c.id == page_gists.c.capture_id, captures.c.warc_key.is_not(None))
    waits = page_gists.c.url.in_(select(proposals.c.url).where(proposals.c.state == "open"))
    with ws.db.write() as connection:
        connection.execute(delete(page_vectors).where(_IS_OF_NO_LISTED_PAGE, page_vectors.c.made_at < cutoff))
        is_kept = is_stored.exists() | ((page_gists.c.capture_id == NO_CAPTURE) & waits)
        connection.execute(delete(page_gists).where(page_gists.c.seen_at < cutoff, ~is_kept))


def _delete_if_it_passes(ws: Workspace, key: str, url: str) -> None:
    try:
        if not warc.passes(ws.snapshots.get(key), url):
            return
    except MissingObjectError:
        return
    except warc.UnreadableError:
        log.warning("%s is damaged and unused, and may hold the page, so it is deleted.", ws.snapshots.address(key))
    ws.snapshots.delete(key)


def _read_file(ws: Workspace, key: str) -> bytes | None:
    try:
        data = ws.snapshots.get(key)
    except MissingObjectError as error:
        log.warning("%s Restore it from a backup, or its snapshots stay unreadable.", error)
        return None
    if not warc.is_whole(data):
        log.warning("%s", damage_notice(ws, key))
    return data


def _expendable(ws: Workspace, connection: Connection, url_ids: list[int], cutoff: datetime) -> Iterator[int]:
    watched_urls, observations = load_watched(connection, url_ids), load_timelines(connection, url_ids)
    query = select(*captures.c["id", "verdict", "void"], *LOCATION).where(captures.c.url_id.in_(url_ids))
    by_url = defaultdict(list)
    for row in connection.execute(query.order_by(captures.c.captured_at)):
        by_url[row.url_id].append(row)
    for url_id, rows in by_url.items():
        watched = watched_urls[url_id]
        strikes = derive_status(observations[url_id], ws.settings).strikes
        needed = {
            *(strike.at for strike in strikes[: ws.settings.strikes] + strikes[-ws.settings.strikes :]),
            *map(datetime.fromisoformat, watched.last_seen.baseline_times.values()),
            *filter(None, (watched.last_seen.original_at, watched.baseline_from)),
        }
        timeline = [Stored(row.captured_at, "" if row.void else row.verdict, row.body_captured_at) for row in rows]
        kept = worth_keeping(timeline, needed, cutoff)
        yield from (row.id for row in rows if row.warc_key and row.captured_at not in kept)


def _drop_snapshots(ws: Workspace, capture_ids: Collection[int]) -> Removed:
    keys: set[str] = set()
    with ws.db.read() as connection:
        for batch in batches(capture_ids):
            stored = select(captures.c.warc_key).where(captures.c.id.in_(batch), captures.c.warc_key.is_not(None))
            keys.update(connection.scalars(stored))
    snapshots = size = 0
    with progress("Rewriting snapshot files", len(keys)) as advance:
        for key in sorted(keys):
            removed = _rewrite_without(ws, key, capture_ids)
            snapshots, size = snapshots + removed.snapshots, size + removed.bytes
            advance(1)
    return Removed(snapshots, size)


def _rewrite_without(ws: Workspace, key: str, capture_ids: Collection[int]) -> Removed:
    """The new file is written, then the rows point to it, then the old one goes: a crash between loses nothing."""
    with ws.db.read() as connection:
        query = select(captures.c.id, *LOCATION).where(captures.c.warc_key == key)
        rows = connection.execute(query.order_by(captures.c.warc_offset)).all()
    if (old := _read_file(ws, key)) is None:
        return Removed(0, 0)
    new_key, new = new_warc_key(ws.now()), bytearray(warc.warcinfo())
    places, dropped = [], [row for row in rows if row.id in capture_ids]
    for row in rows:
        if row.id in capture_ids:
            places.append({"capture": row.id, **_NO_SNAPSHOT})
        else:
            places.append(
                {"capture": row.id, "warc_key": new_key, "warc_offset": len(new), "warc_length": row.warc_length}
            )
            new += old[row.warc_offset : row.warc_offset + row.warc_length]
    if len(dropped) < len(rows):
        ws.snapshots.put(new_key, bytes(new), content_type="application/warc")
    with ws.db.write() as connection:
        hold_until_commit(connection, "captures")
        connection.execute(update(captures).where(captures.c.id == bindparam("capture")), places)
    ws.snapshots.delete(key)
    return Removed(len(dropped), sum(row.warc_length for row in dropped))


def _stray_files(ws: Workspace) -> list[str]:
    """Snapshot files that no capture points into."""
    stored = list(ws.snapshots.keys(SNAPSHOT_PREFIX))
    with ws.db.read() as connection:
        used = set(connection.scalars(select(captures.c.warc_key).distinct()))
    return [key for key in stored if key not in used]
