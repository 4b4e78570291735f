"""Derives verdicts again from stored snapshots, with no fetch."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, select, update

from probekeeper.capture.revisits import original_of
from probekeeper.errors import StoreError
from probekeeper.private_store import require_sound_state
from probekeeper.progress import progress
from probekeeper.store.database import batches, hold_until_commit
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.observations import captures, memories, urls
from probekeeper.verdicts.records import ALIVE, Verdict
from probekeeper.visits.conclusions import UrlJudge
from probekeeper.visits.last_seen import LastSeen, WatchedUrl, load_watched
from probekeeper.visits.recording import save_last_seen
from probekeeper.visits.stored import LOCATION, load_located
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_URLS_PER_TRANSACTION = 100


class _Inputs(NamedTuple):
    """What a URL's verdicts are derived from."""

    baseline_from: datetime | None
    captures: list[Any]


def rejudge(ws: Workspace, url_ids: Sequence[int], *, require_all: bool = False) -> int:
    """Judges the URLs' captures again, and returns how many verdicts changed.

    A capture whose snapshot was pruned or cannot be read keeps its verdict.
    With `require_all`, one that cannot be read raises StoreError once the rest are done.
    """
    if not url_ids:
        return 0
    require_sound_state(ws)
    judge, changed = UrlJudge(ws), 0
    faults: Counter[str] = Counter()
    with progress("Judging again", len(url_ids)) as advance:
        for batch in batches(url_ids, _URLS_PER_TRANSACTION):
            changed += _rejudge_batch(ws, judge, batch, faults)
            advance(len(batch))
    for fault, count in faults.items():
        log.warning("%s Captures that keep their verdicts because of it: %d.", fault, count)
    if faults and require_all:
        raise StoreError(f"{faults.total():,} snapshots could not be read. The others were judged again.")
    return changed


def _rejudge_batch(ws: Workspace, judge: UrlJudge, url_ids: list[int], faults: Counter[str]) -> int:
    with ws.db.read_at_one_instant() as connection:
        watched_urls = load_watched(connection, url_ids)
        started_from = _inputs(connection, url_ids)
    replayed = {
        url_id: _replay(ws, judge, watched, started_from[url_id].captures, faults)
        for url_id, watched in watched_urls.items()
    }

    with ws.db.write() as connection:
        hold_until_commit(connection, "captures")
        # On PostgreSQL an `accept` does not take that turn, but must wait for these rows.
        connection.execute(select(urls.c.id).where(urls.c.id.in_(url_ids)).with_for_update(key_share=True))
        # What a visit, a decision or a purge has overtaken is left for the next round.
        current = [url_id for url_id, now in _inputs(connection, url_ids).items() if now == started_from[url_id]]
        conclusions = {capture: found for url_id in current for capture, found in replayed[url_id].items()}
        if conclusions:
            values = [{"capture": capture_id, **conclusion} for capture_id, conclusion in conclusions.items()]
            connection.execute(update(captures).where(captures.c.id == bindparam("capture")), values)
        connection.execute(delete(memories).where(memories.c.url_id.in_(current)))
        save_last_seen(
            connection,
            [
                {"url_id": url_id, "captured_at": last_seen.captured_at, "packed": last_seen.pack()}
                for url_id in current
                if (last_seen := watched_urls[url_id].last_seen).captured_at
            ],
        )
        marks = {"needs_rejudging": urls.c.id.not_in(current), "unsettled": True}
        connection.execute(update(urls).where(urls.c.id.in_(url_ids)).values(marks))
    rows = (row for url_id in current for row in started_from[url_id].captures)
    return sum(row.id in conclusions and conclusions[row.id]["verdict"] != row.verdict for row in rows)


def _inputs(connection: Connection, url_ids: list[int]) -> dict[int, _Inputs]:
    accepted = connection.execute(select(urls.c.id, urls.c.baseline_from).where(urls.c.id.in_(url_ids)))
    inputs = {url_id: _Inputs(baseline_from, []) for url_id, baseline_from in accepted}
    query = select(captures.c.id, captures.c.verdict, *LOCATION).where(captures.c.url_id.in_(url_ids), ~captures.c.void)
    for row in connection.execute(query.order_by(captures.c.captured_at)):
        inputs[row.url_id].captures.append(row)
    return inputs


def _replay(
    ws: Workspace, judge: UrlJudge, watched: WatchedUrl, rows: Sequence[Any], faults: Counter[str]
) -> dict[int, dict[str, Any]]:
    conclusions, after_a_gap, lost_a_good_page = {}, False, False
    stored, watched.last_seen = watched.last_seen, LastSeen()
    for index, row in enumerate(rows):
        try:
            snapshot = load_located(ws, row)
        except MissingObjectError as error:
            if row.warc_key:
                faults[str(error)] += 1
                lost_a_good_page = lost_a_good_page or row.verdict in ALIVE
                watched.last_seen = _past_lost_snapshot(watched.last_seen, stored, rows[: index + 1])
            after_a_gap = after_a_gap or row.verdict in ALIVE
            continue
        judged = judge.judge(watched, snapshot)
        is_accepted = watched.baseline_from is not None and watched.baseline_from <= row.captured_at
        if lost_a_good_page and not (watched.last_seen.baseline or is_accepted or row.verdict in ALIVE):
            # With nothing to compare it to, a takeover would pass for the site.
            continue
        # A site that changed by small steps must not look taken over once those steps are pruned.
        if after_a_gap and row.verdict in ALIVE and judged.conclusion["verdict"] == Verdict.CHANGED:
            judge.bridge(watched, snapshot)
            judged = judge.judge(watched, snapshot)
        after_a_gap = after_a_gap and row.verdict not in ALIVE
        conclusions[row.id] = judged.conclusion
        last_seen = judged.last_seen
        if row.body_captured_at is None and (original := original_of(snapshot)):
            last_seen = replace(last_seen, original=original, original_at=row.captured_at)
        elif row.body_captured_at is None or row.body_captured_at != last_seen.original_at:
            last_seen = replace(last_seen, conclusion=None)
        watched.last_seen = last_seen
    if rows:
        watched.last_seen = replace(watched.last_seen, captured_at=rows[-1].captured_at)
    return conclusions


def _past_lost_snapshot(last_seen: LastSeen, stored: LastSeen, rows: Sequence[Any]) -> LastSeen:
    """Takes from the stored baseline what the snapshot of the last of these captures gave to it."""
    moment = rows[-1].captured_at
    times = {part: datetime.fromisoformat(time) for part, time in stored.baseline_times.items()}
    last_seen = replace(last_seen, captured_at=moment)
    if not stored.baseline or moment not in times.values():
        return last_seen
    # The other parts are from captures that are void, or still to come.
    so_far = {row.captured_at for row in rows}
    kept = {part: stored.baseline_times[part] for part, time in times.items() if time in so_far}
    if "anchor" not in kept:
        return last_seen
    baseline = stored.baseline | dict.fromkeys(times.keys() - kept.keys())
    return replace(last_seen, baseline=baseline, baseline_times=kept, outline=stored.outline, conclusion=None)
