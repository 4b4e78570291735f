"""Brings each URL's status and next visit up to date with its captures."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, or_, select, update

from probekeeper.history.risks import load_risks
from probekeeper.history.schedule import next_visit
from probekeeper.history.status import Observation, derive_status
from probekeeper.history.timelines import load_timelines
from probekeeper.settings import Settings
from probekeeper.store.database import batches, hold_until_commit
from probekeeper.store.schema.observations import captures, urls
from probekeeper.verdicts.records import ALIVE, DEAD, Flag
from probekeeper.workspace import Workspace


def update_statuses(ws: Workspace) -> None:
    rejudge_outdated(ws)
    with ws.db.read() as connection:
        waiting = list(connection.scalars(select(urls.c.id).where(urls.c.unsettled).order_by(urls.c.id)))
    _update_urls(ws, waiting)


def rejudge_outdated(ws: Workspace) -> bool:
    """Judges again the URLs whose baseline has moved, and updates only their statuses. False if there were none."""
    with ws.db.read() as connection:
        outdated = list(connection.scalars(select(urls.c.id).where(urls.c.needs_rejudging)))
    if outdated:
        # Judging is slow to import, and most calls have nothing to redo.
        from probekeeper.visits.rejudging import rejudge

        rejudge(ws, outdated)
        _update_urls(ws, outdated)
    return bool(outdated)


def _update_urls(ws: Workspace, url_ids: list[int]) -> None:
    risks = load_risks(ws) if url_ids else {}
    for batch in batches(url_ids):
        with ws.db.write() as connection:
            hold_until_commit(connection, "captures")
            _update_batch(connection, batch, ws.settings, risks)


def _update_batch(connection: Connection, url_ids: list[int], settings: Settings, risks: Mapping[int, float]) -> None:
    urgent = or_(*(captures.c.flags.contains(flag) for flag in (Flag.UNSAFE, Flag.REPAIR, Flag.SPAM)))
    flagged = set(connection.scalars(select(captures.c.id).where(captures.c.url_id.in_(url_ids), urgent)))
    vouched = select(urls.c.id, urls.c.vouched_at).where(urls.c.id.in_(url_ids), urls.c.vouched_at.is_not(None))
    vouched_at = {row.id: row.vouched_at for row in connection.execute(vouched)}
    values = [
        {"url_id": url_id, **_summary(timeline, flagged, settings, risks.get(url_id), vouched_at.get(url_id))}
        for url_id, timeline in load_timelines(connection, url_ids).items()
    ]
    reason = select(captures.c.reason).where(captures.c.id == bindparam("latest")).scalar_subquery()
    connection.execute(update(urls).where(urls.c.id == bindparam("url_id")).values(reason=reason), values)


def _summary(
    timeline: list[Observation], flagged: set[int], settings: Settings, risk: float | None, vouched_at: datetime | None
) -> dict[str, Any]:
    found = derive_status(timeline, settings, vouched_at)
    last = timeline[-1] if timeline else None
    good = next((seen for seen in reversed(timeline) if seen.verdict in ALIVE), None)
    with_evidence = (
        seen
        for seen in reversed(timeline)
        if seen.verdict in ALIVE or seen.verdict in DEAD or seen.capture_id in flagged
    )
    return {
        "status": found.status.value,
        "status_since": found.since,
        "strikes": len(found.strikes),
        "verdict": last and last.verdict.value,
        "latest": last and last.capture_id,
        "last_capture_id": last and last.capture_id,
        "last_checked_at": last and last.at,
        "telling_capture_id": next((seen.capture_id for seen in with_evidence), None),
        "last_good_capture_id": good and good.capture_id,
        "last_good_at": good and good.at,
        "next_visit_at": next_visit(timeline, found.status, settings, risk),
        "unsettled": False,
    }
