"""The audit of one list, from its file to its report. It retires nothing and publishes nothing."""

import logging
import re
import secrets
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from sqlalchemy import Row, select, update

from probekeeper.audit.gathering import RESUME_WITHIN, Gatherer
from probekeeper.audit.queueing import RAISED_BY, queue_findings
from probekeeper.audit.records import AuditSummary
from probekeeper.audit.report import report_html
from probekeeper.curation.cautions import note_blocking
from probekeeper.curation.lookups import require_list
from probekeeper.curation.proposals import Action, Concern
from probekeeper.curation.queue import announcing_proposals, queue
from probekeeper.cycle.daily import begin_cycle, require_judged, settle_cycle
from probekeeper.cycle.workers import Workers
from probekeeper.errors import InputError, ServiceError
from probekeeper.harvest.successors import find_successors, has_sources
from probekeeper.lists.countries import country_name, list_country
from probekeeper.lists.git import is_git_location
from probekeeper.lists.importing import git_cache, import_lists
from probekeeper.lists.records import GLOBAL
from probekeeper.lists.sources import read_lists
from probekeeper.meaning.tools import Tools
from probekeeper.private_store import audit_report_key, require_sound_state
from probekeeper.progress import progress
from probekeeper.store.schema.lists import entries, is_curated, is_listed, lists
from probekeeper.store.schema.observations import AUDIT_KEY, cycles, urls
from probekeeper.topics.gists import Gister
from probekeeper.urls import spelling_key
from probekeeper.verdicts.records import Verdict
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_NEED_A_GIST = (Action.RETIRE, Action.INSPECT, Action.MOVE)
_NO_MODEL = "There is no model, so spam was found by word lists alone, and categories and notes were not checked."


def audit_list(ws: Workspace, wanted: str, *, https: bool = False) -> AuditSummary:
    """Audits a list's file, or an imported list by its name. An audit that was cut short goes on where it stopped.

    With `https`, it also proposes to respell http URLs.
    """
    name = _import(ws, wanted)
    with ws.db.lock(f"audit of {name}", wait=False):
        cycle = _visit(ws, name)
        gathered, tools = Gatherer(ws, cycle), Tools(ws)
        gathered.read_pages()
        skipped = [] if gathered.read_subjects(tools) else [_NO_MODEL]
        gathered.hear_witnesses()
        if years := ws.settings.policy_for(name).abandoned_years:
            gathered.find_abandoned(years)
        if https:
            gathered.try_https()
        global_urls = _global_urls(ws, name, skipped)
        with announcing_proposals(ws):
            left_alone = queue_findings(ws, name, gathered.rows, global_urls)
        note_blocking(ws, RAISED_BY, name, online="ooni" not in gathered.down)
        skipped += _find_successors(ws, name)
        with ws.db.read() as connection:
            waiting = connection.execute(queue(name)).all()
            country = country_name(list_country(connection, name) or "")
        with progress("Describing the pages in English", None):
            gists = Gister(ws, tools).of_urls({one.url for one in waiting if one.action in _NEED_A_GIST})
        verdicts = Counter(audited.verdict for audited in gathered.rows)
        by_action: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for proposal in waiting:
            by_action[proposal.action][proposal.strength] += 1
        summary = AuditSummary(
            list=name,
            finished_at=ws.now(),
            rows=len(gathered.rows),
            verdicts={verdict.value: verdicts[verdict] for verdict in Verdict if verdicts[verdict]},
            proposals={action: dict(counts) for action, counts in by_action.items()},
            left_alone=len(left_alone),
            witnesses_down=gathered.down,
            skipped=tuple(skipped),
            report=ws.snapshots.address(audit_report_key(name)),
        )
        html = report_html(summary, country, gathered.rows, waiting, left_alone, gists)
        ws.snapshots.put(audit_report_key(name), html.encode(errors="replace"), content_type="text/html; charset=utf-8")
        with ws.db.write() as connection:
            connection.execute(update(cycles).where(cycles.c.id == cycle.id).values(counts=summary.verdicts))
    return summary


def _import(ws: Workspace, wanted: str) -> str:
    """Imports the list if it is a file, and returns its name."""
    require_sound_state(ws)
    if re.fullmatch(r"[\w-]*", wanted) and not Path(wanted[:60]).is_file():
        name = require_list(ws, wanted)
    elif is_git_location(wanted) or Path(wanted).is_dir():
        raise InputError(
            "An audit takes one list. Name its file, such as lists/ke.csv. Or run `probekeeper import` on the folder "
            "or git URL first, and then give the list's name."
        )
    elif imported := import_lists(ws, [wanted]).names:
        name = imported[0]
    else:
        raise InputError(f"Could not read {wanted}. `probekeeper lint` shows what is wrong with it.")
    with ws.db.read() as connection:
        if connection.scalar(select(lists.c.study_only).where(lists.c.name == name)):
            raise InputError(f"{name} is for study only, so it takes no proposals. `run --list {name}` visits it.")
        if not connection.scalar(select(entries.c.id).where(entries.c.list_name == name, is_listed).limit(1)):
            raise InputError(f"{name} has no rows to audit. `probekeeper lint` shows what is wrong with its file.")
    return name


def _visit(ws: Workspace, name: str) -> Row[Any]:
    """Visits the list in a cycle of its own, which has counts only once the whole audit has ended."""
    own = select(cycles).where(cycles.c.list_name == name, cycles.c.key.startswith(AUDIT_KEY))
    with ws.db.read() as connection:
        last = connection.execute(own.order_by(cycles.c.id.desc()).limit(1)).first()
    key = f"{AUDIT_KEY}{ws.now().isoformat()} {secrets.token_hex(4)}"
    if (
        last
        and last.counts is None
        and last.state in ("running", "done")
        and ws.now() - last.started_at < RESUME_WITHIN
    ):
        log.info("Going on with the audit that began at %s UTC.", f"{last.started_at:%H:%M}")
        key = last.key
    with ws.db.lock("cycle", wait=False):
        with Workers(ws) as workers:
            plan = begin_cycle(ws, key, (), True, workers.start, name)
            workers.run(plan)
        cycle = settle_cycle(ws, plan.cycle_id)
    require_judged(ws, cycle.id)
    return cycle


def _find_successors(ws: Workspace, name: str) -> list[str]:
    """Proposes new addresses for the rows that wait to be retired as dead. Returns a sentence if that failed."""
    with ws.db.read() as connection:
        dead = [one.url for one in connection.execute(queue(name, Action.RETIRE)) if one.concern == Concern.DEAD]
    try:
        if dead and has_sources(ws):
            find_successors(ws, dead, audited=name)
    except ServiceError as error:
        log.warning("%s", error)
        return ["The search for dead sites' new addresses failed. Run the audit again later to finish it."]
    return []


def _global_urls(ws: Workspace, name: str, skipped: list[str]) -> dict[str, str]:
    """Returns the global list's URLs by spelling key, from the file beside this list, or else as imported."""
    if name == GLOBAL:
        return {}
    with ws.db.read() as connection:
        beside = Path(connection.scalar(select(lists.c.origin).where(lists.c.name == name)) or "").parent / "global.csv"
        own = select(urls.c.url, is_listed).join(entries).where(entries.c.list_name == GLOBAL, is_curated)
        imported = {row[0]: row[1] for row in connection.execute(own)}
    found = [url for url, listed in imported.items() if listed]
    if beside.is_absolute() and beside.is_file():
        [source] = read_lists([str(beside)], git_cache(ws))
        if source.unreadable:
            skipped.append("global.csv could not be read, so its duplicates were not looked for.")
        # A row that was retired here is on its way out of that file.
        found = [row.url for row in source.rows if imported.get(row.url, True)]
    elif not imported:
        skipped.append("There is no global.csv beside the list, so its duplicates were not looked for.")
    return {spelling_key(url): url for url in found}
