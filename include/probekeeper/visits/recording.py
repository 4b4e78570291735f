"""Stores snapshots with their verdicts: first a WARC file, then in one transaction the rows that point into it."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection, select, update

from probekeeper.capture import warc
from probekeeper.capture.costs import probe_bytes
from probekeeper.capture.revisits import body_digest, lacks_body, original_of, repeats
from probekeeper.capture.snapshot import Snapshot
from probekeeper.errors import ConflictError
from probekeeper.http_dates import http_date
from probekeeper.store.database import batches, hold_until_commit, storable, upsert
from probekeeper.store.schema.observations import captures, cycles, memories, urls
from probekeeper.urls import MAX_URL_LENGTH
from probekeeper.visits.conclusions import Judged, UrlJudge
from probekeeper.visits.last_seen import LastSeen, WatchedUrl, load_watched
from probekeeper.visits.stored import SNAPSHOT_PREFIX
from probekeeper.workspace import Workspace

_BATCH_SNAPSHOTS = 500
_BATCH_BYTES = 16 * 2**20


@dataclass(slots=True)
class Batch:
    """The snapshots of one WARC file."""

    data: bytearray = field(default_factory=lambda: bytearray(warc.warcinfo()))
    rows: list[dict[str, Any]] = field(default_factory=list)
    # By URL id: the times of the last capture and the baseline when judging began, and what was seen by its end.
    started_from: dict[int, tuple[datetime | None, datetime | None]] = field(default_factory=dict)
    last_seen: dict[int, LastSeen] = field(default_factory=dict)
    # URLs with a snapshot older than the last one judged.
    late: set[int] = field(default_factory=set)
    # For each row, every URL whose content its snapshot may hold.
    sources: list[set[str]] = field(default_factory=list)

    def leave_out(self, purged: set[str]) -> None:
        """Takes out what these URLs said. The verdicts stay."""
        data = bytearray(warc.warcinfo())
        emptied: set[int] = set()
        for row, sources in zip(self.rows, self.sources, strict=True):
            if sources & purged or (row["body_captured_at"] and row["url_id"] in emptied):
                row.update(warc_offset=None, warc_length=None, title=None, evidence=None)
                sources.clear()
                emptied.add(row["url_id"])
                self.last_seen.pop(row["url_id"], None)
            elif row["warc_length"]:
                start, row["warc_offset"] = row["warc_offset"], len(data)
                data += self.data[start : start + row["warc_length"]]
        self.data = data


def new_warc_key(now: datetime) -> str:
    return f"{SNAPSHOT_PREFIX}{now:%Y/%m/%d/%Y%m%d%H%M%S}-{secrets.token_hex(6)}.warc.gz"


class Recorder:
    def __init__(self, ws: Workspace, cycle_id: int | None = None) -> None:
        self._ws = ws
        self._cycle_id = cycle_id
        self._batch = Batch()

    @cached_property
    def _url_judge(self) -> UrlJudge:
        return UrlJudge(self._ws)

    @property
    def is_full(self) -> bool:
        return len(self._batch.rows) >= _BATCH_SNAPSHOTS or len(self._batch.data) >= _BATCH_BYTES

    def add(self, watched: WatchedUrl, snapshot: Snapshot, judged: Judged) -> None:
        """Adds a snapshot and updates `watched.last_seen`, so that the URL's next snapshot can follow at once."""
        batch, before = self._batch, watched.last_seen
        original = before.original if before.original and repeats(snapshot, before.original) else None
        encoded = warc.encode(snapshot, original)
        last = snapshot.hops[-1] if snapshot.hops else None
        batch.rows.append(
            {
                **judged.conclusion,
                "url_id": watched.url_id,
                "cycle_id": self._cycle_id,
                "captured_at": snapshot.captured_at,
                "origin": snapshot.origin,
                "warc_offset": len(batch.data),
                "warc_length": len(encoded),
                "body_captured_at": before.original_at if original else None,
                "digest": original.digest if original else body_digest(snapshot),
                "http_status": last and last.status,
                "final_url": last and storable(last.url),
                "passed": storable("\n".join(url[:MAX_URL_LENGTH] for url in snapshot.addresses_passed())) or None,
                "address": _first_address(snapshot),
                "server_time": _server_time(snapshot),
                "failure": failure_code(snapshot),
                "probe_bytes": probe_bytes(snapshot),
            }
        )
        batch.data += encoded
        batch.sources.append(_sources(snapshot))
        batch.started_from.setdefault(watched.url_id, (before.captured_at, watched.baseline_from))
        if before.captured_at and snapshot.captured_at < before.captured_at:
            batch.late.add(watched.url_id)
            return
        last_seen = judged.last_seen
        if not original:
            fresh = original_of(snapshot)
            # The cached verdict goes with the cached response, so both change or neither is kept.
            last_seen = replace(last_seen, original=fresh, original_at=snapshot.captured_at) if fresh else last_seen
            last_seen = last_seen if fresh else replace(last_seen, conclusion=None)
        watched.last_seen = batch.last_seen[watched.url_id] = last_seen

    def add_archived(self, url_id: int, snapshots: Iterable[Snapshot]) -> int:
        """Judges and adds those of a URL's snapshots that are not stored yet, and returns their number."""
        by_time = {snapshot.captured_at: snapshot for snapshot in snapshots}
        if not by_time:
            return 0
        with self._ws.db.read() as connection:
            if connection.scalar(select(urls.c.purged).where(urls.c.id == url_id)):
                return 0
            stored = set(connection.scalars(select(captures.c.captured_at).where(captures.c.url_id == url_id)))
            watched = load_watched(connection, [url_id])[url_id]
        stored |= {row["captured_at"] for row in self._batch.rows if row["url_id"] == url_id}
        watched.last_seen = self._batch.last_seen.get(url_id, watched.last_seen)
        new = sorted(by_time.keys() - stored)
        for captured_at in new:
            self.add(watched, by_time[captured_at], self._url_judge.judge(watched, by_time[captured_at]))
            if self.is_full:
                self.flush()
        return len(new)

    def flush(self) -> None:
        self.write(self.take())

    def take(self) -> Batch:
        """Hands over what has been added, for `write`, which may run on another thread."""
        batch, self._batch = self._batch, Batch()
        return batch

    def write(self, batch: Batch) -> None:
        if not batch.rows:
            return
        with self._ws.db.read() as connection:
            purged = _purged(connection, batch)
        while True:
            if purged:
                batch.leave_out(purged)
            key = new_warc_key(self._ws.now())
            self._ws.snapshots.put(key, bytes(batch.data), content_type="application/warc")
            if not (purged := self._commit(batch, key)):
                return
            self._ws.snapshots.delete(key)

    def _commit(self, batch: Batch, key: str) -> set[str]:
        """Writes the rows, unless a purge has come in between: then it returns the purged URLs."""
        packed = {url_id: last_seen.pack() for url_id, last_seen in batch.last_seen.items()}
        with self._ws.db.write() as connection:
            hold_until_commit(connection, "captures")
            if purged := _purged(connection, batch):
                return purged
            # The vantage guard has had its say on such a cycle, and would never see these captures.
            closed = cycles.c.id == self._cycle_id, cycles.c.live, cycles.c.state != "running"
            if connection.scalar(select(cycles.c.id).where(*closed)):
                raise ConflictError("A newer cycle has taken this one's place, and will visit what is left.")
            outdated = batch.late | _overtaken(connection, batch)
            rows = [{**row, "warc_key": key if row["warc_length"] else None} for row in batch.rows]
            connection.execute(upsert(connection, captures).on_conflict_do_nothing(), rows)
            save_last_seen(
                connection,
                [
                    {"url_id": url_id, "captured_at": last_seen.captured_at, "packed": packed[url_id]}
                    for url_id, last_seen in batch.last_seen.items()
                    if url_id not in outdated
                ],
            )
            connection.execute(update(urls).where(urls.c.id.in_(batch.started_from)).values(unsettled=True))
            if outdated:
                connection.execute(update(urls).where(urls.c.id.in_(outdated)).values(needs_rejudging=True))
        return set()


def failure_code(snapshot: Snapshot) -> str | None:
    return f"{snapshot.failure.stage}:{snapshot.failure.cause}" if snapshot.failure else None


def save_last_seen(connection: Connection, rows: list[dict[str, Any]]) -> None:
    if rows:
        statement = upsert(connection, memories)
        newer = {"captured_at": statement.excluded.captured_at, "packed": statement.excluded.packed}
        connection.execute(statement.on_conflict_do_update(index_elements=["url_id"], set_=newer), rows)


def _sources(snapshot: Snapshot) -> set[str]:
    found = {storable(snapshot.url), *(storable(hop.url).partition("#")[0] for hop in snapshot.hops)}
    return found.union(*map(_sources, snapshot.follow_ups.values()))


def _purged(connection: Connection, batch: Batch) -> set[str]:
    query = select(urls.c.url).where(urls.c.purged)
    sources = batches(set().union(*batch.sources))
    return {url for some in sources for url in connection.scalars(query.where(urls.c.url.in_(some)))}


def _overtaken(connection: Connection, batch: Batch) -> set[int]:
    """Finds the URLs that have been judged, or given a new baseline, since this batch began."""
    query = select(urls.c.id, memories.c.captured_at, urls.c.baseline_from).select_from(urls.outerjoin(memories))
    rows = connection.execute(query.where(urls.c.id.in_(batch.started_from)))
    return {row.id for row in rows if (row.captured_at, row.baseline_from) != batch.started_from[row.id]}


def _server_time(snapshot: Snapshot) -> datetime | None:
    # A 304 that was filled in has the headers of the capture that it repeats.
    fresh = snapshot.hops[:-1] if snapshot.not_modified and not lacks_body(snapshot) else snapshot.hops
    return http_date(fresh[0].header("date")) if fresh else None


def _first_address(snapshot: Snapshot) -> str | None:
    """Gives where the listed name led, even if nothing answered there."""
    if snapshot.dns and snapshot.dns[0].addresses:
        return min(snapshot.dns[0].addresses)
    return None
