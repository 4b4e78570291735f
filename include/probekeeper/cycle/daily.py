"""A live cycle in the three steps that the daily DAG and `run` share: begin, snapshot in shards, finish."""

import logging
import os
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Row, func, select, update

from probekeeper.curation.lookups import require_list
from probekeeper.curation.safety import check_settings
from probekeeper.curation.steps import curate
from probekeeper.cycle.group_visits import visit_groups
from probekeeper.cycle.guard import close_cycle, find_fault, visit_sample, void_future_cycles
from probekeeper.cycle.metrics import write_metrics_file
from probekeeper.errors import InputError, ProbekeeperError, VantageError
from probekeeper.history.vantage import CLOCK_TOLERANCE
from probekeeper.lists.importing import import_lists
from probekeeper.private_store import require_sound_state
from probekeeper.publish.steps import keep_fresh
from probekeeper.services.alerts import alert
from probekeeper.store.database import upsert
from probekeeper.store.schema.lists import is_visited_for, lists
from probekeeper.store.schema.observations import captures, cycles, urls
from probekeeper.verdicts.records import RuleTrait, Verdict
from probekeeper.visits.checking import explain_unrendered
from probekeeper.visits.conclusions import UNRENDERED
from probekeeper.visits.due import Due, snapshot_urls
from probekeeper.visits.statuses import update_statuses
from probekeeper.witnesses.countries import refresh_countries
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# A shard costs a process start, which fewer URLs do not repay.
_LEAST_URLS_PER_SHARD = 200
_LONGEST_CYCLE = timedelta(days=1)


class Plan(NamedTuple):
    cycle_id: int
    shards: int


def begin_cycle(
    ws: Workspace,
    key: str,
    sources: Sequence[str],
    visit_all: bool = False,
    on_planned: Callable[[Plan], object] = lambda _: None,
    list_name: str | None = None,
) -> Plan:
    """Imports the lists and tests our own network. A key that was used before resumes that cycle.

    With `list_name`, the cycle visits and curates that list alone.
    """
    unreadable = sync_lists(ws, sources)
    list_name = require_list(ws, list_name) if list_name is not None else None
    _close_abandoned(ws, key, list_name)
    update_statuses(ws)
    cycle = open_cycle(ws, key, ws.now(), live=True, visit_all=visit_all, unreadable=unreadable, list_name=list_name)
    due = due_urls(ws, cycle.id)
    plan = Plan(cycle.id, max(1, min(ws.settings.workers or _cores(), len(due) // _LEAST_URLS_PER_SHARD)))
    on_planned(plan)
    if due or _follows_a_stop(ws, cycle):
        visit_sample(ws, cycle, due)
        _stop_if_at_fault(ws, cycle)
        void_future_cycles(ws)
    return plan


def snapshot_shard(
    ws: Workspace, cycle_id: int, shard: int, shards: int, on_visit: Callable[[], object] = lambda: None
) -> int:
    """Visits what is still due in one shard, and returns how many URLs that was."""
    due = due_urls(ws, cycle_id, shard, shards)
    snapshot_urls(ws, cycle_id, due, lambda _snapshot: on_visit())
    return len(due)


def settle_cycle(ws: Workspace, cycle_id: int) -> Row[Any]:
    """Applies the guard, closes the cycle and derives statuses. It changes no list."""
    cycle = _load_cycle(ws, cycle_id)
    if cycle.state == "stopped":
        raise VantageError(
            "This cycle was stopped earlier, so its visits do not count. Fix the problem that it reported, "
            "and start a new run."
        )
    if cycle.state == "running":
        if cycle.live:
            _stop_if_at_fault(ws, cycle)
            visit_groups(ws, cycle)
        close_cycle(ws, cycle, "done")
    update_statuses(ws)
    return cycle


def finish_cycle(ws: Workspace, cycle_id: int, *, offline: bool = False) -> dict[str, int]:
    """Turns the cycle's verdicts into statuses, retirements and proposals, and returns its counts.

    An `offline` cycle asks no service.
    """
    cycle = settle_cycle(ws, cycle_id)
    # A live cycle may be finished long after it began, and must not act on what is stale by then.
    as_of = ws.now() if cycle.live else cycle.as_of
    counts = _count_captures(ws, cycle_id) | curate(ws, as_of, live=cycle.live, offline=offline, only=cycle.list_name)
    with ws.db.write() as connection:
        connection.execute(update(cycles).where(cycles.c.id == cycle_id).values(counts=counts))
    if cycle.live:
        # After curating, which has the first call on OONI's quota.
        refresh_countries(ws, cycle.list_name)
        explain_unrendered(ws, counts[UNRENDERED])
        if blocked := counts[Verdict.BLOCKED]:
            log.warning("Our network is filtered: %d URLs showed a block page. Those visits do not count.", blocked)
    write_metrics_file(ws)
    require_judged(ws, cycle_id)
    return counts


def require_lists_read(ws: Workspace, cycle_id: int) -> None:
    """Raises InputError if the cycle had to go on without one of its list files."""
    if unreadable := _load_cycle(ws, cycle_id).unreadable_files:
        raise InputError(
            f"Could not read {', '.join(unreadable)}. The cycle went on with the rows that it had. "
            "`probekeeper lint` shows what is wrong with a file."
        )


def sync_lists(ws: Workspace, sources: Sequence[str]) -> list[str]:
    """Opens any cycle: renews the timestamp, imports the sources, and returns the files that could not be read."""
    require_sound_state(ws)
    # First, so that probes do not depend on how the cycle ends.
    keep_fresh(ws)
    unreadable = import_lists(ws, sources).unreadable if sources else []
    with ws.db.read() as connection:
        if not connection.scalar(select(lists.c.name).limit(1)):
            raise InputError("There are no lists yet. Name a file, a folder or a git URL, or set list_sources.")
    for warning in check_settings(ws):
        log.warning("%s", warning)
    return unreadable


def open_cycle(
    ws: Workspace,
    key: str,
    as_of: datetime,
    *,
    live: bool,
    visit_all: bool = False,
    unreadable: Sequence[str] = (),
    list_name: str | None = None,
) -> Row[Any]:
    with ws.db.write() as connection:
        # A cycle that was cut short gives up its key, so that a retry starts clean.
        cut_short = cycles.c.key == key, cycles.c.state.in_(["stopped", "interrupted"])
        if earlier := connection.scalar(select(cycles.c.id).where(*cut_short)):
            connection.execute(update(cycles).where(*cut_short).values(key=f"{key} (cycle {earlier})"))
        values = {"live": live, "visit_all": visit_all, "as_of": as_of, "started_at": ws.now(), "state": "running"}
        connection.execute(
            upsert(connection, cycles).values(key=key, list_name=list_name, **values).on_conflict_do_nothing()
        )
        connection.execute(update(cycles).where(cycles.c.key == key).values(unreadable_files=list(unreadable)))
        return connection.execute(select(cycles).where(cycles.c.key == key)).one()


def due_urls(ws: Workspace, cycle_id: int, shard: int = 0, shards: int = 1) -> list[Due]:
    cycle = _load_cycle(ws, cycle_id)
    if cycle.state != "running":
        return []
    # A visit dated later than this was made under a wrong clock, and must not put off the next one.
    latest = ws.now() + CLOCK_TOLERANCE
    visited = select(captures.c.id).where(
        captures.c.url_id == urls.c.id, captures.c.captured_at.between(cycle.started_at, latest), ~captures.c.void
    )
    in_shard = urls.c.shard_key % shards == shard
    query = select(urls.c.id, urls.c.shard_key).where(in_shard, is_visited_for(cycle.list_name), ~visited.exists())
    if not cycle.visit_all:
        due_at = urls.c.next_visit_at
        query = query.where(due_at.is_(None) | (due_at <= cycle.as_of) | (urls.c.last_checked_at > latest))
    with ws.db.read() as connection:
        return [Due(*row) for row in connection.execute(query)]


def _close_abandoned(ws: Workspace, key: str, list_name: str | None) -> None:
    """Closes the cycles that were killed. Their visits still count if they pass the guard."""
    with ws.db.read() as connection:
        running = connection.execute(select(cycles).where(cycles.c.state == "running", cycles.c.key != key)).all()
    for cycle in running:
        # An audit and Airflow's daily cycle may be at work side by side.
        if cycle.list_name == list_name or ws.now() - cycle.started_at > _LONGEST_CYCLE:
            close_cycle(ws, cycle, "stopped" if cycle.live and find_fault(ws, cycle) else "interrupted")


def _follows_a_stop(ws: Workspace, cycle: Row[Any]) -> bool:
    """Returns whether the last cycle was stopped, so that the guard must run even if nothing is due."""
    earlier = select(cycles.c.state).where(cycles.c.live, cycles.c.id < cycle.id).order_by(cycles.c.id.desc())
    with ws.db.read() as connection:
        return cycle.state == "running" and connection.scalar(earlier.limit(1)) == "stopped"


def _stop_if_at_fault(ws: Workspace, cycle: Row[Any]) -> None:
    if (fault := find_fault(ws, cycle)) is None:
        return
    close_cycle(ws, cycle, "stopped")
    message = f"The cycle stopped and recorded no strike. {fault}"
    alert(ws, "guard_tripped", message)
    write_metrics_file(ws)
    raise VantageError(message)


def require_judged(ws: Workspace, cycle_id: int | None) -> None:
    """Raises if the judge crashed on most pages of a cycle, or of none. One hostile page must not fail a run."""
    counted = select(func.count()).where(captures.c.cycle_id == cycle_id)
    crashed = captures.c.rule.in_(RuleTrait.JUDGE_CRASHED.rules)
    with ws.db.read() as connection:
        failed = connection.scalar(counted.where(crashed)) or 0
        # An unchanged page keeps its verdict without being judged.
        judged = connection.scalar(counted.where(~crashed, captures.c.body_captured_at.is_(None))) or 0
        total = connection.scalar(counted)
    if failed and (failed == total or failed > max(judged, 2)):
        raise ProbekeeperError(
            f"The judge crashed on {failed:,} of {total:,} pages, which count as no evidence. Run with "
            'log_level = "debug" to see why. When that is fixed, `probekeeper rejudge` judges them again.'
        )


def _count_captures(ws: Workspace, cycle_id: int) -> dict[str, int]:
    counted = select(func.count()).select_from(captures).where(captures.c.cycle_id == cycle_id)
    with ws.db.read() as connection:
        verdicts = connection.execute(counted.add_columns(captures.c.verdict).group_by(captures.c.verdict)).all()
        return {
            "captures": sum(count for count, _ in verdicts),
            **{verdict.value: 0 for verdict in Verdict},
            **{verdict: count for count, verdict in verdicts},
            "unchanged": connection.scalar(counted.where(captures.c.body_captured_at.is_not(None))) or 0,
            UNRENDERED: connection.scalar(counted.where(captures.c.flags.contains(UNRENDERED))) or 0,
        }


def _load_cycle(ws: Workspace, cycle_id: int) -> Row[Any]:
    with ws.db.read() as connection:
        return connection.execute(select(cycles).where(cycles.c.id == cycle_id)).one()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
