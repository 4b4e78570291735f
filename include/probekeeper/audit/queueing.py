"""Puts an audit's findings in the queue of proposals."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection

from probekeeper.audit import findings
from probekeeper.audit.languages import list_languages
from probekeeper.audit.records import AuditedRow
from probekeeper.audit.together import dead_together
from probekeeper.curation.current import CurrentLists
from probekeeper.curation.incidents import Holds, announce_incidents, load_incidents, open_incident, update_incidents
from probekeeper.curation.proposals import Action, Concern, Draft
from probekeeper.curation.queue import open_drafts, withdraw_lapsed, withdraw_others
from probekeeper.curation.safety import Safety, load_safety
from probekeeper.curation.upkeep import upkeep_drafts
from probekeeper.lists.countries import list_country
from probekeeper.verdicts.records import ALIVE
from probekeeper.workspace import Workspace

RAISED_BY = "audit"
_ADDRESS_CHANGES = (Action.MOVE, Action.REPAIR, Action.MERGE)


def queue_findings(
    ws: Workspace, name: str, rows: Sequence[AuditedRow], global_urls: Mapping[str, str]
) -> dict[str, str]:
    """Raises the proposals, and withdraws an earlier audit's others. Returns why dead-looking URLs were left alone."""
    safety, now = load_safety(ws), ws.now()
    by_url = {audited.url: audited for audited in rows}
    with ws.db.write() as connection:
        began, ended = update_incidents(connection, now)
        began += _open_incidents(connection, rows, now)
        holds = Holds(connection, name, [audited.row for audited in rows], load_incidents(connection))
        upkeep = _upkeep(ws, rows, safety, holds)
        spoken = (audited.page.languages[0] for audited in rows if audited.page and audited.page.languages)
        languages = list_languages(safety.policy_for(name).languages, list_country(connection, name), spoken)
        drafts: list[Draft] = []
        left_alone: dict[str, str] = {}
        for audited in rows:
            own = upkeep.get(audited.url, [])
            drafts += [findings.witnessed_move(draft, audited) for draft in own]
            if any(draft.concern == Concern.UNSAFE for draft in own):
                continue
            is_dead = findings.is_suspect(audited) or findings.is_unregistered(audited)
            if is_dead and not findings.has_shed_spam(audited):
                in_incident = "It died together with many others." if audited.url in holds.held else None
                if why := findings.reason_to_leave(audited) or in_incident:
                    left_alone[audited.url] = why
                else:
                    drafts.append(findings.retirement(audited))
            elif not any(draft.action in _ADDRESS_CHANGES for draft in own):
                choices = _questions(audited, global_urls, languages, safety)
                drafts += [draft for draft in choices if draft][:1]
        drafts = [findings.with_evidence(draft, by_url[draft.url], now.date()) for draft in drafts]
        opened = open_drafts(connection, [*drafts, *holds.questions({})], RAISED_BY, now)
        left_alone |= {
            draft.url: "A curator has decided to keep it."
            for draft in drafts
            if draft.action == Action.RETIRE and draft.key not in opened
        }
        withdraw_others(connection, name, RAISED_BY, set(opened.values()))
        withdraw_lapsed(CurrentLists(connection, safety, now))
    announce_incidents(ws, began, ended)
    return left_alone


def _questions(
    audited: AuditedRow, global_urls: Mapping[str, str], languages: set[str], safety: Safety
) -> list[Draft | None]:
    """Returns what may be asked of a row that is not dead, the most pressing first."""
    answers = audited.verdict in ALIVE or findings.has_shed_spam(audited)
    is_new = bool(audited.testimony and audited.testimony.registered_anew)
    may_join = audited.secure_url and not safety.objection(audited.row.list_name, audited.secure_url)
    return [
        findings.global_duplicate(audited, global_urls),
        findings.inspection(audited, languages) if answers or is_new else None,
        findings.upgrade(audited) if may_join else None,
    ]


def _upkeep(ws: Workspace, rows: Sequence[AuditedRow], safety: Safety, holds: Holds) -> dict[str, list[Draft]]:
    """Returns, by URL, what the daily cycle would propose too. Of its retirements, only the unsafe need no witness."""
    found: dict[str, list[Draft]] = {}
    for draft in upkeep_drafts([audited.row for audited in rows], safety, ws.settings.unreachable_days):
        if (draft.action != Action.RETIRE or draft.concern == Concern.UNSAFE) and not holds.cover(draft):
            found.setdefault(draft.url, []).append(draft)
    return found


def _open_incidents(connection: Connection, rows: Sequence[AuditedRow], now: datetime) -> list[str]:
    """Opens those among rows never seen alive, which a cycle cannot find. Returns their descriptions."""
    known = {url_id for incident in load_incidents(connection) for url_id in incident.missing}
    found = list(dead_together([audited for audited in rows if audited.row.url_id not in known]))
    for description, members in found:
        open_incident(connection, description, {audited.row.url_id: now for audited in members}, now)
    return [description for description, _ in found]
