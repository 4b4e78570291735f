"""The harvest: searches for what each list needs, vets what is found, and proposes the best."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, delete, select

from probekeeper.curation.cautions import note_blocking
from probekeeper.curation.decisions import Decider
from probekeeper.curation.proposals import POLICY, Action, Draft, State
from probekeeper.curation.queue import announcing_proposals, open_drafts, raise_proposals, withdraw_others
from probekeeper.errors import ConflictError, InputError, ServiceError
from probekeeper.harvest.balance import Pick, Purpose, choose_additions, over_covered
from probekeeper.harvest.candidates import Vetter
from probekeeper.harvest.country_finds import CountryFinds
from probekeeper.harvest.leads import Gate, choose_leads
from probekeeper.harvest.queries import take_turns
from probekeeper.harvest.records import LINKS, SUGGESTIONS, Candidate, Lead, LeadOutcome
from probekeeper.harvest.relevance import word_likeness
from probekeeper.harvest.searches import queries_for
from probekeeper.harvest.sources.base import Hit, Query
from probekeeper.harvest.sources.gather import Gathered, gather, open_sources
from probekeeper.harvest.sources.links import outward_hits
from probekeeper.harvest.survey import HarvestPlan, Survey
from probekeeper.history.status import Status
from probekeeper.meaning.tools import Tools
from probekeeper.store.database import upsert
from probekeeper.store.schema.topics import candidates
from probekeeper.topics.catalogue import Topic
from probekeeper.topics.current import list_topics
from probekeeper.topics.pages import read_extracts
from probekeeper.topics.steps import fit_if_outdated
from probekeeper.urls import spelling_key
from probekeeper.visits.robots import ask_robots, may_crawl
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

RAISED_BY = "harvest"
TRIMS_RAISED_BY = "balance"
_CANDIDATES_REMEMBERED = timedelta(days=180)
# This many candidates do not all fall silent by chance.
_LEAST_SILENT_CANDIDATES = 10
_REASONS = {
    Purpose.REPLACEMENT: "Takes the place of a retired {category} site.",
    Purpose.SUGGESTION: "Suggested, and found live.",
    Purpose.THIN_CATEGORY: "The list has too little {category}.",
    Purpose.THIN_TOPIC: "The list has too little on this site's topic.",
    Purpose.VOUCHED: "Found live.",
    Purpose.MORE: "Like the list's other {category} sites.",
}


@dataclass(slots=True)
class ListHarvest:
    list: str
    room: int
    queries: int = 0
    fetched: int = 0
    proposed: int = 0
    # Of those proposed, by the list's policy.
    approved: int = 0
    trims: int = 0
    # The URLs found and not proposed, by reason.
    dropped: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class HarvestSummary:
    lists: list[ListHarvest]
    # The first failure of each source that had one.
    failures: dict[str, str]

    def __str__(self) -> str:
        fetched, proposed, approved = (
            sum(getattr(one, name) for one in self.lists) for name in ("fetched", "proposed", "approved")
        )
        failed = f" Sources that failed: {', '.join(self.failures)}." if self.failures else ""
        return (
            f"Vetted {fetched:,} candidates and proposed {proposed:,}, of which policy approved {approved:,}.{failed}"
        )


def harvest(ws: Workspace, list_names: Sequence[str] = ()) -> HarvestSummary:
    """Finds and proposes additions. Safe to repeat: additions that still wait count against a list's room."""
    with ws.db.lock("harvest"), announcing_proposals(ws):
        names = _chosen_lists(Survey(ws).names, list_names)
        tools = Tools(ws)
        models = fit_if_outdated(ws, tools, names)
        survey = Survey(ws)
        topics = {topic.id: topic for topic in list_topics(ws)}
        plans = [survey.plan(name) for name in names]
        queries = {plan.list_name: queries_for(ws, plan, topics) if plan.needs.room else [] for plan in plans}
        country = CountryFinds(ws, plans)
        for plan in plans:
            queries[plan.list_name] = country.with_outward_searches(plan, survey.gate(plan), queries[plan.list_name])
        gathered = gather(open_sources(ws), take_turns(queries.values()))
        vetter = Vetter(ws, models, tools, _suggested_for_several_lists(gathered.hits))
        results = []
        for plan in plans:
            result = ListHarvest(plan.list_name, plan.needs.room, sum(bool(q.text) for q in queries[plan.list_name]))
            result.trims = _propose_trims(ws, survey, plan)
            if plan.needs.room:
                hits = country.hits_for(plan, queries[plan.list_name], gathered)
                _fill(ws, survey, plan, hits, vetter, country, topics, result)
            else:
                log.info("%s has no room: decide on the additions that wait, or raise its limits.", plan.list_name)
            results.append(result)
        with ws.db.write() as connection:
            connection.execute(delete(candidates).where(candidates.c.seen_at < ws.now() - _CANDIDATES_REMEMBERED))
    gathered.failures |= country.failures
    _require_answers(gathered, results, country.has_answers)
    return HarvestSummary(results, gathered.failures)


def _require_answers(gathered: Gathered, results: Sequence[ListHarvest], country_answered: bool) -> None:
    """Raises ServiceError if the harvest is empty because nothing answered."""
    fetched = sum(result.fetched for result in results)
    if fetched > sum(result.dropped.get(LeadOutcome.NO_ANSWER, 0) for result in results):
        return
    if gathered.failures and not country_answered and not any(query.text for query in gathered.answered):
        raise ServiceError(f"Nothing was found, because every source failed. {next(iter(gathered.failures.values()))}")
    if fetched >= _LEAST_SILENT_CANDIDATES:
        raise ServiceError(f"None of the {fetched:,} candidates answered. `probekeeper doctor` tests our own network.")


def _chosen_lists(known: list[str], asked: Sequence[str]) -> list[str]:
    if not known:
        raise InputError("There are no lists to harvest for. Run `probekeeper run LISTS` first.")
    wanted = {name.lower() for name in asked}
    if unknown := sorted(wanted - {name.lower() for name in known}):
        raise InputError(f"There is no list named {unknown[0]}. Import it first.")
    return [name for name in known if not wanted or name.lower() in wanted]


def _suggested_for_several_lists(hits: Mapping[Query, list[Hit]]) -> set[str]:
    offers = {(hit.url, query.list_name) for query, found in hits.items() for hit in found if hit.source == SUGGESTIONS}
    return {url for url, lists in Counter(url for url, _list_name in offers).items() if lists > 1}


def _fill(
    ws: Workspace,
    survey: Survey,
    plan: HarvestPlan,
    hits: Mapping[Query, list[Hit]],
    vetter: Vetter,
    country: CountryFinds,
    topics: Mapping[int, Topic],
    result: ListHarvest,
) -> None:
    gate = survey.gate(plan)
    with ws.db.read() as connection:
        rows = connection.execute(
            select(candidates.c.url, candidates.c.outcome).where(candidates.c.list_name == plan.list_name)
        )
        earlier = {row.url: row.outcome for row in rows}
    leads, refused = _leads_to_fetch(ws, plan, hits, gate, earlier)
    passed, outcomes = vetter.vet(plan, leads, gate, survey.fingerprints(plan.list_name))
    passed = country.with_audience(plan, passed)
    picks = choose_additions(passed, word_likeness([c.extract for c in passed]), plan.needs) if passed else []
    outcomes |= {candidate.lead: LeadOutcome.SPARE for candidate in passed}
    result.fetched = len(leads)
    with ws.db.write() as connection:
        drafts = [_draft(plan, pick, topics) for pick in picks]
        opened = open_drafts(connection, drafts, RAISED_BY, ws.now())
        for pick, draft in zip(picks, drafts, strict=True):
            if draft.key in opened:
                outcomes[pick.candidate.lead] = LeadOutcome.PROPOSED
                result.proposed += 1
                result.approved += _approve_by_policy(ws, connection, plan, pick.candidate, opened[draft.key])
        _remember(ws, connection, plan.list_name, outcomes)
    dropped = refused + Counter(outcome for outcome in outcomes.values() if outcome is not LeadOutcome.PROPOSED)
    result.dropped = {str(outcome): count for outcome, count in dropped.most_common()}


def _leads_to_fetch(
    ws: Workspace, plan: HarvestPlan, hits: Mapping[Query, list[Hit]], gate: Gate, earlier: Mapping[str, str]
) -> tuple[list[Lead], Counter[LeadOutcome]]:
    """Chooses leads, and follows a link only if robots.txt allows both the page that holds it and its target."""
    linked, allowed, forbidden = _linked(ws, plan), dict[str, bool](), set[str]()
    while True:
        leads, refused = choose_leads(hits, linked, gate, earlier, plan.policy.harvest_fetches)
        followed = [lead for lead in leads if lead.source == LINKS]
        allowed |= may_crawl(ws, {lead.query for lead in followed} - allowed.keys())
        robots = ask_robots(ws, {lead.url for lead in followed if allowed[lead.query]} - allowed.keys())
        allowed |= {url: answer.is_allowed for url, answer in robots.items()}
        unfit = {
            spelling_key(url): objection
            for url, answer in robots.items()
            for objection in filter(None, map(gate.objection, answer.addresses))
        }
        gate = replace(gate, known={**gate.known, **unfit})
        barred = {lead.found_url: lead.url for lead in followed if not (allowed[lead.query] and allowed[lead.url])}
        if not barred and not unfit:
            return leads, refused + Counter({LeadOutcome.NO_CRAWLING: len(forbidden - {lead.url for lead in leads})})
        # Others take their places. A search may still name the same URL, and its fetch is then a visit.
        forbidden.update(barred.values())
        linked = [hit for hit in linked if hit.url not in barred]


def _linked(ws: Workspace, plan: HarvestPlan) -> list[Hit]:
    if LINKS not in ws.settings.harvest_sources:
        return []
    alive = {member.url_id: member.url for member in plan.members if member.listed and member.status == Status.ALIVE}
    return outward_hits((alive[url_id], extract.links) for url_id, extract in read_extracts(ws, list(alive)))


def _draft(plan: HarvestPlan, pick: Pick, topics: Mapping[int, Topic]) -> Draft:
    candidate = pick.candidate
    topic = topics.get(candidate.topic_id or 0)
    evidence = {
        **candidate.lead.evidence(),
        "topic": candidate.topic_id,
        "topic_label": topic and topic.label,
        "scores": candidate.scores(),
        "title": candidate.extract.title,
        "language": candidate.extract.language,
        "fingerprint": f"{candidate.fingerprint:016x}",
        "replaces": pick.replaces,
        "chrome_rank": candidate.chrome_rank,
    }
    reason = " ".join([_REASONS[pick.purpose].format(category=candidate.category), *candidate.lead.findings])
    if candidate.chrome_rank:
        reason += f" It is among Chrome's top {candidate.chrome_rank:,} sites in the country."
    score = (len(Purpose) - 1 - pick.purpose + candidate.confidence) / len(Purpose)
    return Draft(
        plan.list_name, Action.ADD, candidate.lead.url, candidate.category, reason, evidence=evidence, score=score
    )


def _approve_by_policy(
    ws: Workspace, connection: Connection, plan: HarvestPlan, candidate: Candidate, proposal_id: int
) -> bool:
    least = plan.policy.auto_approve_confidence
    if least is None or candidate.confidence < least or candidate.lead.needs_curator:
        return False
    try:
        Decider(connection, ws.settings, ws.now(), POLICY).approve(proposal_id)
    except (ConflictError, InputError) as error:
        log.warning("%s It waits for a curator.", error)
        return False
    return True


def _propose_trims(ws: Workspace, survey: Survey, plan: HarvestPlan) -> int:
    earlier = survey.proposals([plan.list_name])
    spared = {row.url for row in earlier if row.action == Action.TRIM and row.state == State.REJECTED}
    drafts = over_covered(plan.members, plan.reference, plan.policy.size_budget, spared)
    with ws.db.write() as connection:
        raised = raise_proposals(connection, drafts, TRIMS_RAISED_BY, ws.now())
        withdraw_others(connection, plan.list_name, TRIMS_RAISED_BY, raised)
    note_blocking(ws, TRIMS_RAISED_BY, plan.list_name)
    return len(raised)


def _remember(ws: Workspace, connection: Connection, list_name: str, outcomes: Mapping[Lead, LeadOutcome]) -> None:
    now = ws.now()
    rows: list[dict[str, Any]] = [
        {"list_name": list_name, "url": lead.url, "seen_at": now, "outcome": outcome, "evidence": lead.evidence()}
        for lead, outcome in outcomes.items()
    ]
    if rows:
        insert = upsert(connection, candidates)
        latest = {name: insert.excluded[name] for name in ("seen_at", "outcome", "evidence")}
        connection.execute(insert.on_conflict_do_update(index_elements=["list_name", "url"], set_=latest), rows)
