"""Brings upstream's lists into the database."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, func, select

from probekeeper.errors import InputError
from probekeeper.lists.merging import Entry, ListMerge, merge_list
from probekeeper.lists.records import COLUMNS, Problem, Row, SourceList
from probekeeper.lists.row_checks import note_import
from probekeeper.lists.sent import note_answers
from probekeeper.lists.sources import list_files, read_list
from probekeeper.progress import progress
from probekeeper.settings.model import files_in_settings
from probekeeper.store.database import batches, hold_until_commit, upsert
from probekeeper.store.schema.lists import curated_lists, entries, lists
from probekeeper.store.schema.observations import urls
from probekeeper.store.url_rows import ensure_urls
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_LINES_PER_FILE = 100
_URLS_PER_LINE = 20


@dataclass(slots=True)
class ImportSummary:
    names: list[str] = field(default_factory=list)
    rows: int = 0
    added: int = 0
    removed: int = 0
    edited: int = 0
    skipped_rows: int = 0
    # Files that gave nothing, and lists from which nothing was removed because their file is in doubt.
    unreadable: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    # Rows that upstream has and we have retired.
    retired: int = 0

    def __str__(self) -> str:
        doubts = {
            "bad rows skipped": self.skipped_rows,
            "files unreadable": len(self.unreadable),
            "lists with removals held": len(self.held),
            "rows retired here that upstream still lists": self.retired,
        }
        return (
            f"Read {self.rows:,} rows in {len(self.names):,} list{'' if len(self.names) == 1 else 's'}: "
            f"{self.added:,} added, {self.removed:,} removed, {self.edited:,} edited"
            f"{''.join(f'; {what}: {count:,}' for what, count in doubts.items() if count)}."
        )


def git_cache(ws: Workspace) -> Path:
    return ws.settings.home / "cache" / "git"


def import_lists(ws: Workspace, locations: Sequence[str], *, force: bool = False, study: bool = False) -> ImportSummary:
    """Imports each list in a transaction of its own, and logs every problem. `force`: see `merge_list`.

    With `study`, new lists are for study only, and stay so in later imports.
    """
    summary, ours = ImportSummary(), files_in_settings(ws.settings)
    with list_files(locations, git_cache(ws)) as files, progress("Importing lists", len(files)) as advance:
        if study:
            _refuse_curated(ws, [file.name for file in files])
        for file in files:
            if setting := ours.get(file.path.resolve()):
                log.warning("%s is your %s, so it is not imported as a list.", file.label, setting)
                continue
            source = read_list(file)
            _log_problems(source.problems)
            summary.skipped_rows += sum(problem.rejected and problem.line is not None for problem in source.problems)
            if source.unreadable:
                summary.unreadable.append(file.label)
                log.warning("%s was not imported, and no list was changed by it.", file.label)
            else:
                merge = _import_list(ws, source, force, study)
                _log_merge(file.label, merge)
                _count(summary, source, merge)
            advance(1)
    log.info("%s", summary)
    return summary


def load_entries(connection: Connection, list_name: str) -> dict[str, Entry]:
    """Every row that the list has ever had, with upstream's columns, by URL."""
    found = connection.execute(
        select(
            urls.c.url,
            *(entries.c[name] for name in (*COLUMNS[1:], "position", "in_upstream", "added_here", "retired")),
            urls.c.pinned,
        )
        .join_from(entries, urls)
        .where(entries.c.list_name == list_name)
        .order_by(entries.c.id)
    )
    return {record[0]: Entry(Row(*record[:6]), *record[6:]) for record in found}


def _refuse_curated(ws: Workspace, names: Sequence[str]) -> None:
    """A blacklist may share its name with a list that probes depend on, and must not take its place by accident."""
    with ws.db.read() as connection:
        if name := connection.scalar(curated_lists.where(lists.c.name.in_(names))):
            raise InputError(
                f"Nothing was imported: {name} is already a list for probes. Give the file another name. Or, to take "
                f"{name} out of the releases and only study it, first run `probekeeper drop-list {name}`."
            )


def _import_list(ws: Workspace, source: SourceList, force: bool, study: bool) -> ListMerge:
    now = ws.now()
    with ws.db.write() as connection:
        hold_until_commit(connection, "curation")
        known = load_entries(connection, source.name)
        study = _save_list(connection, source, now, study)
        # Dating a study list's undated rows today would leave their archived past out of their lifetimes.
        merge = merge_list(source, known, "" if study else now.date().isoformat(), force=force)
        ids = ensure_urls(connection, (entry.row.url for entry, _ in merge.writes))
        values = (
            dict(zip(COLUMNS[1:], entry.row.cells()[1:], strict=True))
            | {"list_name": source.name, "url_id": ids[entry.row.url], "position": entry.position}
            | {"in_upstream": entry.in_upstream, "added_here": entry.added_here}
            | {"change_reason": reason, "changed_at": now if reason else None}
            for entry, reason in merge.writes
        )
        insert = upsert(connection, entries)
        replaced = {name: insert.excluded[name] for name in (*COLUMNS[1:], "position", "in_upstream", "added_here")}
        kept = {name: func.coalesce(insert.excluded[name], entries.c[name]) for name in ("change_reason", "changed_at")}
        statement = insert.on_conflict_do_update(index_elements=["list_name", "url_id"], set_=replaced | kept)
        for batch in batches(values):
            connection.execute(statement, batch)
        if study:
            log.info("%s is for study only: it is visited and scored, but never published.", source.name)
        else:
            note_import(connection, source.name, (entry for entry, _ in merge.writes))
            note_answers(connection, source.name)
    return merge


def _save_list(connection: Connection, source: SourceList, now: datetime, study: bool) -> bool:
    """Returns whether the list is for study only."""
    before = connection.execute(select(lists).where(lists.c.name == source.name)).first()
    # A copy that has lost its licence file has not lost its licence.
    terms = {
        "licence": source.licence or (before and before.licence),
        "credit": source.credit or (before and before.credit),
    }
    values = {"origin": source.origin, "imported_at": now, **terms}
    if before is None:
        connection.execute(lists.insert().values(name=source.name, study_only=study, **values))
        return study
    connection.execute(lists.update().where(lists.c.name == source.name).values(values))
    return before.study_only


def _count(summary: ImportSummary, source: SourceList, merge: ListMerge) -> None:
    summary.names.append(source.name)
    summary.rows += len(source.rows)
    summary.added += merge.added
    summary.removed += merge.removed
    summary.edited += merge.edited
    summary.retired += len(merge.returned) + len(merge.still_retired)
    if merge.held:
        summary.held.append(source.name)


def _log_problems(problems: Sequence[Problem]) -> None:
    # If some must go unsaid, let it be the rows that were mended.
    shown = sorted(problems, key=lambda problem: not problem.rejected)[:_LINES_PER_FILE]
    for problem in sorted(shown, key=lambda problem: problem.line or 0):
        log.warning("%s", problem)
    if len(problems) > len(shown):
        more = len(problems) - len(shown)
        log.warning("%s: %s more problems. `probekeeper lint` shows them all.", problems[0].file, f"{more:,}")


def _log_merge(file: str, merge: ListMerge) -> None:
    if merge.held:
        advice = "If it is right, run `probekeeper import --force` on it." if merge.seems_cut else "Mend the file."
        log.warning("%s may be incomplete, so the rows that it lacks stay (%d). %s", file, len(merge.held), advice)
    for url in merge.kept_pinned:
        log.warning("%s no longer has %s, which stays because it is pinned.", file, url)
    for url in merge.returned:
        log.warning("%s has brought back %s, which was retired here and stays retired.", file, url)
    for url, retired in merge.respelt:
        log.warning(
            "%s adds %s, another spelling of the retired %s. It is listed, and will be judged.", file, url, retired
        )
    if merge.still_retired and merge.writes:
        named = " ".join(merge.still_retired[:_URLS_PER_LINE])
        more = " ..." if len(merge.still_retired) > _URLS_PER_LINE else ""
        log.warning("%s still has rows that stay retired here (%d): %s%s", file, len(merge.still_retired), named, more)
