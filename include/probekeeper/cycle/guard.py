"""Applies the vantage guard to a live cycle, before its work and again after it."""

import logging
import random
from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Row, select, update

from probekeeper.capture.snapshot import LIVE, Snapshot
from probekeeper.history.incidents import Group, page_marks
from probekeeper.history.losses import PAGE_COLUMNS, load_groups
from probekeeper.history.vantage import (
    CLOCK_TOLERANCE,
    ENOUGH_TO_TELL,
    NETWORK_STAGES,
    ClockReading,
    Sighting,
    our_fault,
    wrong_clock,
)
from probekeeper.store.database import hold_until_commit
from probekeeper.store.schema.lists import is_visited_for
from probekeeper.store.schema.observations import captures, cycles, urls
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.records import ALIVE
from probekeeper.visits.due import Due, snapshot_urls
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# How long an archive's capture shows that a URL should answer.
_RECENT = timedelta(days=60)
# Once most of the sample has answered, the guard has its answer, and slow hosts can wait for their shard.
_GRACE_SECONDS = 1.0


def visit_sample(ws: Workspace, cycle: Row, due: Sequence[Due]) -> None:
    """Visits the guard's sample, drawn from the due URLs where possible. These visits count like any other."""
    size = ws.settings.vantage_sample
    with ws.db.read() as connection:
        query = select(urls.c.id, urls.c.shard_key).where(_recently_alive(cycle.as_of), is_visited_for(cycle.list_name))
        alive = {Due(*row) for row in connection.execute(query)}
    sample: list[Due] = []
    for choice in (alive.intersection(due), alive, due if len(alive) < ENOUGH_TO_TELL else ()):
        unused = list(set(choice).difference(sample)) if len(sample) < size else []
        sample += random.sample(unused, min(size - len(sample), len(unused)))

    answered = 0
    work_remains = not set(due) <= set(sample)

    def count(snapshot: Snapshot) -> None:
        nonlocal answered
        answered += not (snapshot.failure and snapshot.failure.stage in NETWORK_STAGES)

    def seconds_left() -> float | None:
        return _GRACE_SECONDS if work_remains and answered > len(sample) / 2 else None

    snapshot_urls(ws, cycle.id, sample, count, seconds_left)


def find_fault(ws: Workspace, cycle: Row) -> str | None:
    """Says what is wrong on our side and what to do about it, or None."""
    if not ws.settings.vantage_sample:
        return None
    good = captures.alias("good")
    query = (
        select(
            *captures.c["url_id", "verdict", "address", "captured_at", "server_time"],
            *PAGE_COLUMNS,
            *(good.c[name].label(f"good_{name}") for name in ("address", "captured_at", "server_time")),
            urls.c.host,
            _recently_alive(cycle.as_of).label("was_alive"),
        )
        .select_from(captures.join(urls).outerjoin(good, good.c.id == urls.c.last_good_capture_id))
        .where(captures.c.cycle_id == cycle.id)
    )
    with ws.db.read() as connection:
        rows = connection.execute(query).all()
        if fault := wrong_clock(_clock_readings(rows)):
            return f"{fault}. Set the clock right, and run again."
        were_alive = [row for row in rows if row.was_alive]
        answering = sum(row.verdict in ALIVE for row in were_alive)
        if answering > len(were_alive) / 2:
            return None
        # Of one or two such URLs, one that still answers clears us. Otherwise look at all URLs.
        has_a_past = len(were_alive) >= ENOUGH_TO_TELL or answering > 0
        groups = load_groups(connection, _visited_in(cycle)) if has_a_past else {}
    sightings = [_sighting(row, groups) for row in (were_alive if has_a_past else rows)]
    if fault := our_fault(sightings, has_a_past):
        return (
            f"{fault}. The fault is probably in our own network: `probekeeper doctor` tests it. "
            "If you have made sure from another network that these URLs are down, set vantage_sample to 0."
        )
    return None


def void_future_cycles(ws: Workspace) -> None:
    """Voids what was seen under a clock that ran ahead. Call it once the guard has passed today's clock."""
    ahead = cycles.c.live, cycles.c.state != "stopped", cycles.c.started_at > ws.now() + CLOCK_TOLERANCE
    with ws.db.read() as connection:
        found = connection.execute(select(cycles).where(*ahead)).all()
    for cycle in found:
        log.warning("The visits dated %s are in the future, so they no longer count.", f"{cycle.started_at:%Y-%m-%d}")
        close_cycle(ws, cycle, "stopped")


def close_cycle(ws: Workspace, cycle: Row, state: str) -> None:
    """Ends the cycle. If it was stopped, voids its captures and marks their URLs to be judged again."""
    stopped = state == "stopped"
    visited = _visited_in(cycle)
    with ws.db.write() as connection:
        hold_until_commit(connection, "captures")
        if stopped:
            connection.execute(update(captures).where(captures.c.cycle_id == cycle.id).values(void=True))
            connection.execute(update(urls).where(visited).values(needs_rejudging=True))
        connection.execute(update(urls).where(visited, ~urls.c.unsettled).values(unsettled=True))

        connection.execute(update(cycles).where(cycles.c.id == cycle.id).values(state=state, finished_at=ws.now()))


def _visited_in(cycle: Row) -> ColumnElement[bool]:
    own = captures.alias("own")
    return urls.c.id.in_(select(own.c.url_id).where(own.c.cycle_id == cycle.id))


def _recently_alive(as_of: datetime) -> ColumnElement[bool]:
    """Matches URLs last seen alive. Our own visit counts however old, so the guard still sees a long fault."""
    last = captures.alias("last")
    is_ours = select(last.c.id).where(last.c.id == urls.c.last_capture_id, last.c.origin == LIVE).exists()
    return urls.c.verdict.in_(sorted(ALIVE)) & (is_ours | (urls.c.last_good_at >= as_of - _RECENT))


def _clock_readings(rows: Sequence[Row]) -> list[ClockReading]:
    by_site = {
        site_of(row.host): ClockReading(
            row.captured_at - row.server_time, row.good_server_time and row.good_captured_at - row.good_server_time
        )
        for row in rows
        if row.server_time
    }
    return list(by_site.values())


def _sighting(row: Row, groups: dict[int, frozenset[Group]]) -> Sighting:
    final_site = site_of(host_of(row.final_url)) if row.final_url and row.verdict not in ALIVE else None
    return Sighting(
        row.verdict,
        row.failure,
        row.http_status,
        page_marks(row.host, row),
        row.address if row.address != row.good_address else None,
        final_site if final_site and final_site != site_of(row.host) else None,
        groups.get(row.url_id, frozenset()),
    )
