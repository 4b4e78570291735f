"""Long work that a curator starts in the review app. It runs elsewhere, and tells its progress through the database."""

import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, insert, select, update

from probekeeper.errors import ConflictError, InputError, ProbekeeperError, StoreError
from probekeeper.logs import configure_logging, describe_bug
from probekeeper.progress import watching
from probekeeper.store.database import hold_until_commit, storable
from probekeeper.store.schema.people import jobs
from probekeeper.urls import without_credentials
from probekeeper.workspace import Workspace

_SECONDS_BETWEEN_REPORTS = 2
# A job that has been silent for longer was killed, or never began.
_SILENCE = {"running": timedelta(minutes=3), "waiting": timedelta(hours=1)}


def _audit(ws: Workspace, list_name: str, options: Mapping[str, Any]) -> str:
    from probekeeper.audit.steps import audit_list

    return "\n".join(audit_list(ws, list_name, https=options["https"]).findings())


def _harvest(ws: Workspace, list_name: str, options: Mapping[str, Any]) -> str:
    from probekeeper.harvest.brief import checked_brief
    from probekeeper.harvest.steps import harvest

    return str(harvest(ws, [list_name], checked_brief(**options)))


def _gists(ws: Workspace, list_name: str, _options: Mapping[str, Any]) -> str:
    from probekeeper.curation.lookups import waiting_proposals
    from probekeeper.topics.gists import Gister

    gists = Gister(ws).of_urls({proposal["url"] for proposal in waiting_proposals(ws, list_name)})
    return f"Pages described: {len(gists):,}."


def _scorecard(ws: Workspace, _list_name: str, _options: Mapping[str, Any]) -> str:
    from probekeeper.reports.ranking import keep_ranking
    from probekeeper.reports.steps import make_report

    keep_ranking(ws, report := make_report(ws, public=True))
    return f"Lists scored: {len(report['lists']):,}."


class JobKind(NamedTuple):
    title: str
    run: Callable[[Workspace, str, Mapping[str, Any]], str]


JOB_KINDS = {
    "audit": JobKind("Audit", _audit),
    "harvest": JobKind("Search for new URLs", _harvest),
    "gists": JobKind("Describe the pages in English", _gists),
    "scorecard": JobKind("Score the lists", _scorecard),
}


@dataclass(frozen=True, slots=True)
class Job:
    id: int
    kind: str
    list_name: str
    state: str
    message: str
    done: int | None
    total: int | None
    created_at: datetime

    @property
    def title(self) -> str:
        return JOB_KINDS[self.kind].title

    @property
    def is_active(self) -> bool:
        return self.state in _SILENCE


def load_jobs(connection: Connection, now: datetime, *conditions: Any, most: int = 5) -> list[Job]:
    """Returns the newest first."""
    query = select(jobs).where(jobs.c.kind.in_(JOB_KINDS), *conditions).order_by(jobs.c.id.desc()).limit(most)
    return [_job(row, now) for row in connection.execute(query)]


def _job(row: Row[Any], now: datetime) -> Job:
    is_lost = row.state in _SILENCE and now - row.heard_at > _SILENCE[row.state]
    state, message = (
        ("failed", "It has stopped without a word. Start it again.") if is_lost else (row.state, row.message)
    )
    return Job(row.id, row.kind, row.list_name, state, message, row.done, row.total, row.created_at)


def start_job(
    ws: Workspace, kind: str, list_name: str, options: Mapping[str, Any], start: Callable[[int], None] | None = None
) -> int:
    """Returns its id. `start` has `run_job` called somewhere; by default, in a process that outlives this one."""
    now = ws.now()
    with ws.db.write() as connection:
        hold_until_commit(connection, "jobs")
        if (last := load_jobs(connection, now, jobs.c.list_name == list_name, most=1)) and last[0].is_active:
            raise ConflictError(f"“{last[0].title}” is still under way. Wait until it ends.")
        what = {"kind": kind, "list_name": list_name, "options": dict(options), "created_at": now, "heard_at": now}
        added = insert(jobs).values(**what, state="waiting", message="Waiting to start")
        job_id = connection.execute(added.returning(jobs.c.id)).scalar_one()
    try:
        start(job_id) if start else _start_process(ws, job_id)
    except Exception as error:
        _report(ws, job_id, state="failed", message=_told(error))
        raise
    return job_id


def run_job(ws: Workspace, job_id: int) -> str:
    """Returns the result in words. An error is both stored and raised."""
    with ws.db.read() as connection:
        job = connection.execute(select(jobs).where(jobs.c.id == job_id, jobs.c.kind.in_(JOB_KINDS))).first()
    if job is None:
        raise InputError(f"There is no job {job_id}. The review app makes them.")
    latest: dict[str, Any] = {"state": "running", "message": "Starting"}
    has_ended = threading.Event()

    def keep_reporting() -> None:
        while not has_ended.is_set():
            # The job itself says so if the database is lost.
            with suppress(StoreError):
                _report(ws, job_id, **latest)
            has_ended.wait(_SECONDS_BETWEEN_REPORTS)

    reporter = threading.Thread(target=keep_reporting, daemon=True)
    reporter.start()
    outcome = {"state": "failed", "message": "It was interrupted. Start it again."}
    try:
        with watching(lambda step, done, total: latest.update(message=step, done=done, total=total)):
            outcome = {"state": "done", "message": JOB_KINDS[job.kind].run(ws, job.list_name, job.options)}
    except Exception as error:
        outcome["message"] = _told(error)
        raise
    finally:
        has_ended.set()
        reporter.join()
        _report(ws, job_id, **outcome)
    return outcome["message"]


def _told(error: Exception) -> str:
    return without_credentials(str(error)) if isinstance(error, ProbekeeperError) else "The server's log has the cause."


def _report(ws: Workspace, job_id: int, message: str, **values: Any) -> None:
    with ws.db.write() as connection:
        this = update(jobs).where(jobs.c.id == job_id)
        connection.execute(this.values(**values, message=storable(message), heard_at=ws.now()))


def _start_process(ws: Workspace, job_id: int) -> None:
    process = subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=subprocess.PIPE, start_new_session=True)
    threading.Thread(target=process.communicate, args=(pickle.dumps((ws, job_id)),), daemon=True).start()


if __name__ == "__main__":
    workspace, wanted = pickle.load(sys.stdin.buffer)
    configure_logging(workspace.settings)
    try:
        run_job(workspace, wanted)
    except Exception as failure:
        sys.exit(_told(failure) if isinstance(failure, ProbekeeperError) else describe_bug(failure))
