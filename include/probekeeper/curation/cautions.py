"""What a person should know before a row leaves its list: that it is still blocked, or may have been seized."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, select, update

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.kinds import KINDS, kind_of
from probekeeper.curation.proposals import Action
from probekeeper.curation.queue import queue
from probekeeper.lists.countries import list_country
from probekeeper.store.database import batches, hold_until_commit
from probekeeper.store.schema.lists import proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.urls import spelling_key
from probekeeper.verdicts.records import Flag, Verdict
from probekeeper.witnesses.records import Question, place_name
from probekeeper.witnesses.steps import ask_witnesses
from probekeeper.witnesses.testimony import Testimony
from probekeeper.workspace import Workspace

_ONE_BY_ONE = {
    Action.ADD: "Volunteers carry the risk of each addition.",
    Action.RESTORE: "Volunteers carry the risk of each addition.",
    Action.INSPECT: "The site is alive, so a person must look at it.",
    Action.INCIDENT: "It is one question about many URLs.",
}


def ask_about_blocking(
    ws: Workspace, wanted: Collection[str], as_of: datetime | None = None, *, online: bool = True
) -> dict[str, Testimony]:
    """Looks up where each URL is blocked. It may wait for OONI, so call it outside a transaction."""
    with ws.db.read() as connection:
        questions = [
            Question(row.url, verdict=row.verdict and Verdict(row.verdict))
            for batch in batches(set(wanted))
            for row in connection.execute(select(*urls.c["url", "verdict"]).where(urls.c.url.in_(batch)))
        ]
    return ask_witnesses(ws, questions, as_of, online=online, only=()).testimonies if questions else {}


def note_blocking(
    ws: Workspace, raised_by: str, list_name: str | None = None, as_of: datetime | None = None, *, online: bool = True
) -> None:
    """Adds blocking evidence to a step's open proposals that would take a row off, where it was not asked for."""
    removing = [action for action, kind in KINDS.items() if kind.removes_row]
    # An unsafe URL must leave, blocked or not.
    query = queue(list_name).where(
        proposals.c.raised_by == raised_by, proposals.c.action.in_(removing), ~proposals.c.urgent
    )

    def unheard(connection: Connection) -> list[Row[Any]]:
        return [proposal for proposal in connection.execute(query) if _is_unasked(Testimony.of(proposal.evidence))]

    with ws.db.read() as connection:
        wanted = {proposal.url for proposal in unheard(connection)}
    found = ask_about_blocking(ws, wanted, as_of, online=online)
    if known := {url: testimony for url, testimony in found.items() if testimony.blocked_in is not None}:
        with ws.db.write() as connection:
            hold_until_commit(connection, "curation")
            for proposal in (proposal for proposal in unheard(connection) if proposal.url in known):
                fresh = known[proposal.url]
                whole = replace(Testimony.of(proposal.evidence) or fresh, blocked_in=fresh.blocked_in)
                evidence = {**(proposal.evidence or {}), "witnesses": whole.to_json()}
                connection.execute(update(proposals).where(proposals.c.id == proposal.id).values(evidence=evidence))


def _is_unasked(testimony: Testimony | None) -> bool:
    return testimony is None or (testimony.blocked_in is None and not is_unanswered(testimony))


def best_testimony(fresh: Testimony | None, evidence: Mapping[str, Any] | None) -> Testimony | None:
    """Prefers today's word on blocking to the one that is stored with a proposal."""
    return fresh if fresh and fresh.blocked_in is not None else Testimony.of(evidence) or fresh


def is_unanswered(testimony: Testimony | None) -> bool:
    return bool(testimony and testimony.blocked_in is None and "ooni" in testimony.failed)


def blocking_warning(connection: Connection, list_name: str, testimony: Testimony | None) -> str:
    """Says where the row is still blocked, in words that may be published. Empty if it is not known to be."""
    if not (testimony and testimony.blocked_in):
        return ""
    return " ".join(
        f"Still blocked in {place_name(seen.country)}: {seen.confirmed:,} confirmed blocks and {seen.anomalies:,} "
        f"anomalies in {seen.measurements:,} measurements."
        for seen in testimony.is_blocked_for(list_country(connection, list_name) or list_name)
    )


def proposal_warning(connection: Connection, proposal: Row[Any]) -> str:
    """Returns the warning to show on a proposal, from its stored evidence."""
    if proposal.action not in KINDS or not KINDS[proposal.action].removes_row:
        return ""
    return blocking_warning(connection, proposal.list_name, Testimony.of(proposal.evidence))


def why_not_in_bulk(proposal: Row[Any], lists: CurrentLists) -> str | None:
    """Says why a proposal must be approved by its id, blocking apart, or None."""
    if proposal.action in _ONE_BY_ONE:
        return _ONE_BY_ONE[proposal.action]
    kind = kind_of(proposal.action)
    newcomer = kind.newcomer(proposal, lists)
    if newcomer and spelling_key(newcomer) != spelling_key(proposal.url):
        return f"The site does not itself lead to {newcomer}, so that is an addition."
    if kind.removes_row and _may_be_seized(proposal, lists.connection):
        return "The site may have been seized, which is censorship that probes should measure."
    return None


def _may_be_seized(proposal: Row[Any], connection: Connection) -> bool:
    if (testimony := Testimony.of(proposal.evidence)) and testimony.may_be_seized:
        return True
    since_alive = urls.c.last_good_at.is_(None) | (captures.c.captured_at >= urls.c.last_good_at)
    notices = select(captures.c.id).join(urls, captures.c.url_id == urls.c.id).where(urls.c.url == proposal.url)
    return connection.scalar(notices.where(since_alive, captures.c.flags.contains(Flag.SEIZED))) is not None
