"""Turns a harvest's picks into proposals, each with the evidence that a curator needs."""

import logging
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection

from probekeeper.curation.decisions import Decider
from probekeeper.curation.proposals import POLICY, Action, Draft
from probekeeper.curation.queue import open_drafts
from probekeeper.errors import ConflictError, InputError
from probekeeper.harvest.balance import Pick, Purpose
from probekeeper.harvest.memory import remember
from probekeeper.harvest.records import Findings, LeadOutcome
from probekeeper.harvest.survey import HarvestPlan
from probekeeper.harvest.themes import theme_merit
from probekeeper.meaning.gist import Gist
from probekeeper.topics.catalogue import Topic
from probekeeper.topics.current import list_topics
from probekeeper.topics.gists import Gister, SeenPage
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

RAISED_BY = "harvest"
# Reasons are published, so they name no keyword or seed.
_REASONS = {
    Purpose.RESCUED: "Chosen by a curator from what a harvest found.",
    Purpose.REPLACEMENT: "Takes the place of a retired {category} site.",
    Purpose.SUGGESTION: "Suggested, and found live.",
    Purpose.THEME: "On the theme that was searched for.",
    Purpose.THIN_CATEGORY: "The list has too little {category}.",
    Purpose.THIN_TOPIC: "The list has too little on this site's topic.",
    Purpose.VOUCHED: "Found live.",
    Purpose.MORE: "Like the list's other {category} sites.",
}


def propose(
    ws: Workspace, gister: Gister, plan: HarvestPlan, picks: Sequence[Pick], findings: Findings
) -> tuple[list[int], int]:
    """Remembers all findings. Returns the proposals' ids, and how many of them the list's policy approved."""
    gists = gister.of_pages([SeenPage(pick.candidate.lead.url, pick.candidate.extract) for pick in picks])
    topics = {topic.id: topic for topic in list_topics(ws)}
    drafts = [_draft(plan, pick, gist, topics) for pick, gist in zip(picks, gists, strict=True)]
    approved = 0
    with ws.db.write() as connection:
        opened = open_drafts(connection, drafts, RAISED_BY, ws.now())
        for pick, draft in zip(picks, drafts, strict=True):
            if draft.key in opened:
                findings.note(pick.candidate, LeadOutcome.PROPOSED)
                approved += _approve_by_policy(ws, connection, plan, pick, opened[draft.key])
        remember(connection, plan.list_name, findings, ws.now())
    return list(opened.values()), approved


def _draft(plan: HarvestPlan, pick: Pick, gist: Gist, topics: Mapping[int, Topic]) -> Draft:
    candidate = pick.candidate
    topic = topics.get(candidate.topic_id or 0)
    evidence = candidate.evidence() | {
        "topic_label": topic and topic.label,
        "gist": gist.as_record(),
        "replaces": pick.replaces,
        "found_for": [*plan.brief.keywords, *plan.brief.seeds],
    }
    reason = " ".join([_REASONS[pick.purpose].format(category=candidate.category), *candidate.lead.findings])
    if candidate.chrome_rank:
        reason += f" It is among Chrome's top {candidate.chrome_rank:,} sites in the country."
    merit = theme_merit(candidate) if plan.wanted else candidate.confidence
    score = (len(Purpose) - 1 - pick.purpose + merit) / len(Purpose)
    return Draft(
        plan.list_name, Action.ADD, candidate.lead.url, candidate.category, reason, evidence=evidence, score=score
    )


def _approve_by_policy(ws: Workspace, connection: Connection, plan: HarvestPlan, pick: Pick, proposal_id: int) -> bool:
    least, candidate = plan.policy.auto_approve_confidence, pick.candidate
    if least is None or candidate.confidence < least or candidate.lead.needs_curator:
        return False
    try:
        Decider(connection, ws.settings, ws.now(), POLICY).approve(proposal_id)
    except (ConflictError, InputError) as error:
        log.warning("%s It waits for a curator.", error)
        return False
    return True
