"""Shows a curator the candidates that harvests dropped, and proposes one after all."""

import logging
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import select

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.curation.lookups import require_list
from probekeeper.curation.safety import unharvested_categories
from probekeeper.curation.sensitive import SENSITIVE, categories_by_wording
from probekeeper.errors import InputError
from probekeeper.harvest.balance import Pick, Purpose
from probekeeper.harvest.brief import checked_brief
from probekeeper.harvest.candidates import refusal_after_fetch
from probekeeper.harvest.likeness import SubjectSpace
from probekeeper.harvest.proposing import propose
from probekeeper.harvest.records import Candidate, Findings, Lead, LeadOutcome
from probekeeper.harvest.survey import Survey
from probekeeper.lists.cleaning import clean_url
from probekeeper.meaning.extract import extract_page, extract_text
from probekeeper.meaning.tools import Tools
from probekeeper.store.schema.lists import entries, is_listed
from probekeeper.store.schema.observations import urls
from probekeeper.store.schema.topics import candidates
from probekeeper.topics.gists import Gister
from probekeeper.verdicts.spam import spam_kind
from probekeeper.visits.checking import check_newcomers
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# Why a candidate with this outcome is never rescued.
_FINAL = {
    LeadOutcome.DENIED: "It breaks a deny rule, or leads to an address that does.",
    LeadOutcome.UNSAFE: "It leads to a private address or a sinkhole.",
    LeadOutcome.SENSITIVE: "It looks like a category that sensitive_categories or deny_categories keeps out.",
    LeadOutcome.LISTED: "It is listed already, here or on a list that the same probes test.",
    LeadOutcome.WAITING: "It waits for a decision already. `probekeeper proposals` shows it.",
    LeadOutcome.REJECTED: "A curator has rejected or retired it. `probekeeper undo` takes that back.",
}


@dataclass(frozen=True, slots=True)
class DroppedCandidate:
    list: str
    url: str
    reason: str
    can_be_rescued: bool
    seen_at: datetime
    source: str
    query: str
    # The rest is empty unless its page was read.
    likeness: float | None
    category_code: str
    subject: str
    language: str
    title: str
    excerpt: str


def dropped_candidates(ws: Workspace, list_name: str | None = None) -> list[DroppedCandidate]:
    """Returns what was found and not proposed, for one list or all, the nearest misses first."""
    since_listed = select(entries.c.id).join(urls).where(urls.c.url == candidates.c.url, is_listed)
    since_listed = since_listed.where(entries.c.list_name == candidates.c.list_name)
    query = select(*candidates.c["list_name", "url", "outcome", "seen_at", "evidence"])
    query = query.where(candidates.c.outcome != LeadOutcome.PROPOSED, ~since_listed.exists())
    if list_name:
        query = query.where(candidates.c.list_name == require_list(ws, list_name))
    with ws.db.read() as connection:
        rows = connection.execute(query).all()
    found = []
    for name, url, outcome, seen_at, stored in rows:
        evidence = stored or {}
        source, query_text, *page = (
            evidence.get(key, "") for key in ("source", "query", "category", "subject", "language", "title", "excerpt")
        )
        likeness = evidence.get("scores", {}).get("likeness")
        found.append(
            DroppedCandidate(name, url, outcome, outcome not in _FINAL, seen_at, source, query_text, likeness, *page)
        )
    return sorted(found, key=lambda one: (one.list, -(one.likeness or 0), one.reason, one.url))


def rescue(ws: Workspace, list_name: str, url: str, category: str | None = None) -> int:
    """Visits a dropped candidate again and proposes it. Returns the proposal's id, or raises InputError."""
    url, name, given = clean_url(url), require_list(ws, list_name), checked_brief(category=category)
    dropped = next((one for one in dropped_candidates(ws, name) if one.url == url), None)
    survey = Survey(ws)
    if name not in survey.names:
        raise InputError(f"{name} is for study only, so nothing is proposed for it.")
    plan = survey.plan(name)
    gate, barred = survey.gate(plan), unharvested_categories(plan.policy)
    # A denied URL is not even fetched.
    _require_not_final(url, gate.refusal(url))
    if dropped is None:
        raise InputError(f"No harvest for {name} has dropped {url}. Copy it from `harvest --dropped`, or use `add`.")
    [visit] = check_newcomers(ws, [url])
    _require_not_final(url, refusal := refusal_after_fetch(visit.snapshot, visit.judgement, gate))
    reading, tools = visit.reading, Tools(ws)
    extract = extract_page(reading) if reading else extract_text("", "und")
    # The harvest may have dropped it unread, and the page may have changed since.
    subject = SubjectSpace(tools.embedder).plain_subjects([extract])[0] if reading and tools.embedder else ""
    subject, by_wording = subject or dropped.subject, categories_by_wording(reading) if reading else set()
    sensitive = min(SENSITIVE & {subject, *by_wording}, default=None)
    code = (given and given.category) or sensitive or dropped.category_code or plan.brief.category
    candidate = Candidate(
        Lead(url, url, dropped.source, dropped.query, needs_curator=True),
        extract,
        spam_kind=spam_kind(reading) if reading else None,
        fingerprint=reading.fingerprint if reading else 0,
        category=code or (subject if subject in CATEGORIES else UNCATEGORISED),
        subject=subject,
        likeness=dropped.likeness,
    )
    if barred & {*candidate.categories_shown, dropped.category_code, dropped.subject, *by_wording}:
        _require_not_final(url, LeadOutcome.SENSITIVE)
    if refusal and refusal is not LeadOutcome.SEED:
        log.warning("%s is %s today. %s", url, visit.judgement.verdict, visit.judgement.reason)
    proposed, _approved = propose(ws, Gister(ws, tools), plan, [Pick(candidate, Purpose.RESCUED)], Findings())
    _require_not_final(url, None if proposed else LeadOutcome.REJECTED)
    return proposed[0]


def _require_not_final(url: str, outcome: LeadOutcome | None) -> None:
    if outcome and outcome in _FINAL:
        raise InputError(f"{url} cannot be rescued. {_FINAL[outcome]}")
