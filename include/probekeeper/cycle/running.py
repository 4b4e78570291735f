"""One whole cycle on this machine, from the live web or from an archive."""

import logging
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from pathlib import Path

from sqlalchemy import func, select

from probekeeper.capture.files.archive_file import ArchiveFile
from probekeeper.cycle.daily import begin_cycle, finish_cycle, open_cycle, require_lists_read, sync_lists
from probekeeper.cycle.workers import Workers
from probekeeper.errors import InputError, ProbekeeperError, VantageError
from probekeeper.progress import progress
from probekeeper.publish.steps import Publication, publish
from probekeeper.services.alerts import alert
from probekeeper.store.schema.lists import is_visited
from probekeeper.store.schema.observations import cycles, urls
from probekeeper.verdicts.records import Verdict
from probekeeper.visits.recording import Recorder
from probekeeper.visits.statuses import update_statuses
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class CycleResult:
    counts: dict[str, int]
    # None if the cycle's date lies before an earlier cycle's.
    publication: Publication | None

    def describe(self) -> str:
        if self.publication is None:
            return "The history is updated. The release has not changed."
        counts = self.counts
        verdicts = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in Verdict if counts[verdict])
        lines = [f"Judged {counts['captures']:,}: {verdicts}." if verdicts else "There was nothing new to judge."]
        if counts["retired"] or counts["kept_as_blocked"]:
            kept = f", and kept {counts['kept_as_blocked']:,} dead but still blocked" * bool(counts["kept_as_blocked"])
            lines.append(f"Retired {counts['retired']:,}{kept}.")
        if counts["held_in_incidents"]:
            lines.append(f"Held, because they died together: {counts['held_in_incidents']:,}.")
        if counts["waiting"]:
            urgent = f", {counts['urgent']:,} urgent" * bool(counts["urgent"])
            lines.append(f"Waiting for a curator: {counts['waiting']:,}{urgent}. See `probekeeper proposals`.")
        return "\n".join([*lines, self.publication.summary])


def run_cycle(
    ws: Workspace,
    sources: Sequence[str] = (),
    *,
    archive: str | None = None,
    as_of: date | None = None,
    visit_all: bool = False,
    list_name: str | None = None,
) -> CycleResult:
    """Imports, snapshots, judges, curates and publishes. With an archive, no listed site is contacted."""
    if list_name is not None and archive:
        raise InputError("--list is for the live web. To read one list's past, use a --home that holds only that list.")
    if as_of and not archive:
        raise InputError("--as-of needs --archive: today's pages cannot be stored under another date.")
    if as_of and as_of > ws.now().date():
        raise InputError(f"--as-of {as_of} is in the future. Give today's date (in UTC) or an earlier one.")
    sources = sources or ws.settings.list_sources
    key = f"run {ws.now().isoformat()} {secrets.token_hex(4)}"
    try:
        with ws.db.lock("cycle", wait=False):
            if archive:
                return _run_from_archive(ws, key, sources, archive, as_of or ws.now().date())
            with Workers(ws) as workers:
                plan = begin_cycle(ws, key, sources, visit_all, workers.start, list_name)
                workers.run(plan)
            return _finish(ws, plan.cycle_id)
    except ProbekeeperError as error:
        if not isinstance(error, VantageError):
            alert(ws, "cycle_failed", str(error))
        raise


def _run_from_archive(ws: Workspace, key: str, sources: Sequence[str], archive: str, day: date) -> CycleResult:
    from probekeeper.visits.backfill import backfill, is_web_archive

    until = datetime.combine(day, time.max, UTC)
    with ws.db.read() as connection:
        newest = connection.scalar(select(func.max(cycles.c.as_of)).where(cycles.c.state == "done"))
    if is_web_archive(archive):
        cycle = open_cycle(ws, key, min(until, ws.now()), live=False, unreadable=sync_lists(ws, sources))
        backfill(ws, archive, until, cycle_id=cycle.id)
    else:
        if archive.isalpha() and not Path(archive).exists():
            raise InputError(f"--archive {archive} is not a file. The web archives are wayback and commoncrawl.")
        # Opened first, so that a wrong file changes nothing.
        with ArchiveFile(Path(archive)) as file:
            cycle = open_cycle(ws, key, min(until, ws.now()), live=False, unreadable=sync_lists(ws, sources))
            _record_file(ws, cycle.id, file, until)
    if newest and day < newest.date():
        update_statuses(ws)
        log.warning("The captures are kept, but nothing is published as of %s, before %s.", day, newest.date())
        require_lists_read(ws, cycle.id)
        return CycleResult({}, None)
    return _finish(ws, cycle.id, offline=not is_web_archive(archive))


def _finish(ws: Workspace, cycle_id: int, *, offline: bool = False) -> CycleResult:
    outcome = CycleResult(finish_cycle(ws, cycle_id, offline=offline), publish(ws))
    try:
        require_lists_read(ws, cycle_id)
    except InputError as error:
        raise InputError(f"{outcome.describe()}\n{error}") from None
    return outcome


def _record_file(ws: Workspace, cycle_id: int, file: ArchiveFile, until: datetime) -> None:
    with ws.db.read() as connection:
        query = select(urls.c.id, urls.c.url).where(is_visited)
        watched = connection.execute(query).all()
    recorder = Recorder(ws, cycle_id)
    with progress("Reading the archive", len(watched)) as advance:
        for url_id, url in watched:
            recorder.add_archived(url_id, file.snapshots(url, until))
            advance(1)
    recorder.flush()
