"""The latest cycle's counts and the lists' health, in Prometheus's text format."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from sqlalchemy import func, select

from probekeeper.curation.proposals import State
from probekeeper.errors import StoreError
from probekeeper.publish.repository.reminders import timestamp_expiry
from probekeeper.store.schema.lists import entries, is_listed, proposals
from probekeeper.store.schema.observations import AUDIT_KEY, cycles, urls
from probekeeper.textfiles import write_file
from probekeeper.workspace import Workspace

# Its name, meaning and label names, and its samples: the labels' values, then the number.
_Gauge = tuple[str, str, Sequence[str], Iterable[Sequence[Any]]]


def metrics_text(ws: Workspace) -> str:
    from prometheus_client import CollectorRegistry, Gauge, generate_latest

    registry = CollectorRegistry()
    for name, meaning, label_names, samples in _gauges(ws):
        gauge = Gauge(f"probekeeper_{name}", meaning, label_names, registry=registry)
        for *labels, value in samples:
            (gauge.labels(*labels) if labels else gauge).set(value)
    return generate_latest(registry).decode()


def write_metrics_file(ws: Workspace) -> None:
    if ws.settings.metrics_file:
        path = ws.settings.path(ws.settings.metrics_file)
        # Written whole, since a collector may read it at any moment.
        write_file(path, metrics_text(ws).encode())


def _gauges(ws: Workspace) -> Iterator[_Gauge]:
    # An audit must not hide that the daily cycle has stopped.
    newest = select(cycles).where(~cycles.c.key.startswith(AUDIT_KEY)).order_by(cycles.c.id.desc()).limit(1)
    by_status = select(entries.c.list_name, urls.c.status, func.count()).join(urls).where(is_listed)
    by_action = select(proposals.c.action, func.count()).where(proposals.c.state == State.OPEN)
    with ws.db.read() as connection:
        done = connection.execute(newest.where(cycles.c.state == "done")).first()
        ended = connection.execute(newest.where(cycles.c.state != "running")).first()
        statuses = connection.execute(by_status.group_by(entries.c.list_name, urls.c.status)).all()
        waiting = connection.execute(by_action.group_by(proposals.c.action)).all()
    if done:
        seconds = (done.finished_at - done.started_at).total_seconds()
        finished = done.finished_at.timestamp()
        yield "cycle_finished_timestamp_seconds", "When the last whole cycle ended.", (), [[finished]]
        yield "cycle_duration_seconds", "How long it took to visit its URLs.", (), [[seconds]]
        yield "cycle_items", "Its captures, verdicts, retirements and proposals.", ["kind"], (done.counts or {}).items()
    if ended:
        stopped = ended.state == "stopped"
        yield "vantage_guard_tripped", "1 if the vantage guard stopped the latest cycle.", (), [[stopped]]
    with suppress(StoreError):
        if expiry := timestamp_expiry(ws.published):
            yield "tuf_expiry_timestamp_seconds", "When probes begin to refuse the store.", (), [[expiry.timestamp()]]
    yield "urls", "Listed URLs.", ["list", "status"], statuses
    yield "proposals", "Proposals that wait.", ["action"], waiting
