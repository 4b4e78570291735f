"""Retires what stays dead and keeps the queue of proposals current."""

import logging
from collections import Counter
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from probekeeper.curation.cautions import note_blocking
from probekeeper.curation.current import CurrentLists
from probekeeper.curation.decisions import Decider
from probekeeper.curation.digests import send_digests
from probekeeper.curation.hearings import find_strangers, hear_witnesses, with_testimony
from probekeeper.curation.incidents import Holds, Incident, announce_incidents, load_incidents, update_incidents
from probekeeper.curation.listed import load_listed
from probekeeper.curation.proposals import POLICY, Action, Draft, State
from probekeeper.curation.queue import alert_waiting, open_drafts, withdraw_lapsed, withdraw_others
from probekeeper.curation.retirement import BRAKE_WINDOW, Death, held, plan_retirements, too_many
from probekeeper.curation.safety import Safety, load_safety
from probekeeper.curation.upkeep import after_hearing, upkeep_drafts
from probekeeper.history.status import Status, derive_status, is_current
from probekeeper.history.timelines import load_timelines
from probekeeper.lists.countries import list_country
from probekeeper.services.alerts import alert
from probekeeper.store.database import batches, hold_until_commit
from probekeeper.store.schema.lists import curated_lists, decisions, entries, is_curated, is_listed, lists, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.verdicts.records import DEAD, Flag, RuleTrait
from probekeeper.witnesses.testimony import Testimony
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_RAISED_BY = "curation"
_RELOCATION = "relocation"
_RETIREMENTS_NAMED = 20


class _Findings(NamedTuple):
    # By URL id.
    deaths: dict[int, Death]
    testimonies: dict[str, Testimony]
    # The retired URLs that answer again, but for a new owner.
    strangers: set[str]


def curate(
    ws: Workspace, as_of: datetime, *, live: bool, offline: bool = False, only: str | None = None
) -> dict[str, int]:
    """Curates every list, or `only` one. Counts the rows retired or kept as blocked, and the proposals."""
    deaths = _find_deaths(ws, as_of, live, only)
    testimonies = hear_witnesses(ws, deaths, as_of, live=live, offline=offline, only=only)
    findings = _Findings(
        with_testimony(ws, deaths, testimonies, offline),
        {testimony.question.url: testimony for testimony in testimonies.values()},
        find_strangers(ws, testimonies.values(), live),
    )
    safety = load_safety(ws)
    with ws.db.write() as connection:
        began, ended = update_incidents(connection, ws.now())
        incidents = load_incidents(connection)
        names = list(connection.scalars(curated_lists.order_by(lists.c.name)))
        newest_before = connection.scalar(select(func.max(proposals.c.id))) or 0

    counts: Counter[str] = Counter(retired=0, kept_as_blocked=0, held_in_incidents=0)
    relocations: list[Draft] = []
    for name in names if only is None else {only}.intersection(names):
        with ws.db.write() as connection:
            relocations += _curate_list(ws, connection, name, findings, incidents, safety, counts)
    note_blocking(ws, _RAISED_BY, only, as_of, online=live)
    with ws.db.write() as connection:
        _relocate(ws, connection, relocations, names, safety)
        withdraw_lapsed(CurrentLists(connection, safety, ws.now()))
        waiting = select(func.count()).where(proposals.c.state == State.OPEN)
        counts["waiting"] = connection.scalar(waiting) or 0
        new = waiting.where(proposals.c.id > newest_before)
        counts["proposed"] = connection.scalar(new) or 0
        # An incident has an alert of its own.
        is_news = connection.scalar(new.where(proposals.c.action != Action.INCIDENT))
        counts["urgent"] = connection.scalar(waiting.where(proposals.c.urgent)) or 0

    if counts["retired"] > _RETIREMENTS_NAMED:
        log.info("`probekeeper decisions` lists all %d retirements.", counts["retired"])
    if counts["retired"] and offline and ws.settings.blocking_source == "ooni":
        log.warning(
            "A run from an archive file does not ask OONI, so some of what it retired may still be blocked. Check that "
            "before you send a patch upstream, or name a file in blocking_evidence."
        )
    announce_incidents(ws, began, ended)
    if counts["lists_held"]:
        alert(ws, "guard_tripped", f"Lists whose retirements were too many to make unasked: {counts['lists_held']}.")
    if is_news:
        alert_waiting(ws, counts["waiting"], counts["proposed"], counts["urgent"])
    if not offline:
        send_digests(ws)
    return dict(counts)


def _curate_list(
    ws: Workspace,
    connection: Connection,
    name: str,
    findings: _Findings,
    incidents: list[Incident],
    safety: Safety,
    counts: Counter[str],
) -> list[Draft]:
    """Curates one list, and returns the additions to other lists that this one's retirements call for."""
    hold_until_commit(connection, "curation")
    now, policy = ws.now(), ws.settings.policy_for(name)
    rows = load_listed(connection, name)
    holds = Holds(connection, name, rows, incidents)
    upkeep = [draft for draft in upkeep_drafts(rows, safety, ws.settings.unreachable_days) if not holds.cover(draft)]
    upkeep = list(after_hearing(upkeep, findings.testimonies, findings.strangers))
    opened = open_drafts(connection, upkeep, _RAISED_BY, now)
    pins = {draft.url for draft in upkeep if draft.action == Action.PIN and draft.key in opened}
    # Another process may have seen a URL revive since the deaths were gathered.
    dead = [row for row in rows if row.status is Status.DEAD]
    plan = plan_retirements(
        dead, findings.deaths, policy, ws.settings, pins, holds.held, list_country(connection, name)
    )
    drafts = [*plan.automatic, *plan.waiting, *plan.held, *holds.questions(plan.ready)]
    opened |= open_drafts(connection, drafts, _RAISED_BY, now)
    automatic = [draft for draft in plan.automatic if draft.key in opened]
    unasked = [draft for draft in automatic if draft.url not in holds.confirmed]
    if unasked:
        lately = len(_retired_lately(connection, name, now) - holds.confirmed)
        if why := too_many(len(unasked) + len(plan.held), sum(not row.retired for row in rows), lately, policy):
            log.warning("%s: %s They wait as proposals.", name, why)
            open_drafts(connection, [held(draft, why) for draft in unasked], _RAISED_BY, now)
            automatic = [draft for draft in automatic if draft.url in holds.confirmed]
            counts["lists_held"] += 1
    decider = Decider(connection, ws.settings, now, POLICY)
    for draft in automatic:
        decider.approve(opened[draft.key])
        counts["retired"] += 1
        if counts["retired"] <= _RETIREMENTS_NAMED:
            log.info("Retired %s from %s. %s", draft.url, name, draft.reason)
    counts["kept_as_blocked"] += plan.kept_as_blocked
    counts["held_in_incidents"] += len(holds.held)
    withdraw_others(connection, name, _RAISED_BY, set(opened.values()))
    return plan.relocations


def _retired_lately(connection: Connection, list_name: str, now: datetime) -> set[str]:
    by_policy = decisions.c.actor == POLICY, decisions.c.action == Action.RETIRE, decisions.c.undone_at.is_(None)
    lately = decisions.c.list_name == list_name, decisions.c.decided_at > now - BRAKE_WINDOW
    return set(connection.scalars(select(decisions.c.url).where(*by_policy, *lately)))


def _relocate(ws: Workspace, connection: Connection, drafts: list[Draft], names: list[str], safety: Safety) -> None:
    wanted = select(entries.c.list_name, urls.c.url).join(urls).where(is_listed, urls.c.status == Status.DEAD)
    present = {(row.list_name, row.url) for row in connection.execute(wanted)} if drafts else set()
    missing = [
        draft
        for draft in drafts
        if draft.list_name in names
        and (draft.list_name, draft.url) not in present
        and not safety.objection(draft.list_name, draft.url, draft.category_code)
    ]
    # Raised under another name, so that they still wait after the global row has gone.
    open_drafts(connection, missing, _RELOCATION, ws.now())


def _find_deaths(ws: Workspace, as_of: datetime, live: bool, only: str | None) -> dict[int, Death]:
    """Finds the listed URLs that are dead on current evidence, by id."""
    deaths: dict[int, Death] = {}
    with ws.db.read() as connection:
        query = select(urls.c.id).join(entries)
        query = query if only is None else query.where(entries.c.list_name == only)
        rows = connection.execute(
            query.where(urls.c.status == Status.DEAD, ~urls.c.pinned, is_listed, is_curated)
        ).all()
        for batch in batches({row.id for row in rows}):
            seizures = select(captures.c.id).where(captures.c.url_id.in_(batch), captures.c.flags.contains(Flag.SEIZED))
            seized = set(connection.scalars(seizures))
            walls = select(captures.c.id).where(captures.c.url_id.in_(batch), captures.c.rule.in_(RuleTrait.WALL.rules))
            walled = set(connection.scalars(walls))
            for url_id, timeline in load_timelines(connection, batch).items():
                found = derive_status(timeline, ws.settings)
                if found.status is Status.DEAD and is_current(found.strikes[-1], ws.settings, as_of, live):
                    streak = tuple(seen for seen in timeline if seen.at >= found.strikes[0].at and seen.verdict in DEAD)
                    start, end = found.strikes[-ws.settings.strikes].at, found.strikes[-1].at
                    deaths[url_id] = Death(
                        found.strikes,
                        streak,
                        seized=any(seen.capture_id in seized for seen in streak),
                        is_walled=any(seen.at > streak[-1].at and seen.capture_id in walled for seen in timeline),
                        silent_visits=sum(start < seen.at < end and seen.verdict not in DEAD for seen in timeline),
                    )
    return deaths
