"""The harvest: searches for what each list needs, vets what is found, and proposes the best."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from probekeeper.curation.cautions import note_blocking
from probekeeper.curation.proposals import Action, State
from probekeeper.curation.queue import announcing_proposals, raise_proposals, withdraw_others
from probekeeper.errors import InputError, ServiceError
from probekeeper.harvest.balance import choose_additions, over_covered
from probekeeper.harvest.brief import Brief
from probekeeper.harvest.candidates import Vetter
from probekeeper.harvest.country_finds import CountryFinds
from probekeeper.harvest.following import LeadChooser
from probekeeper.harvest.memory import count_harvests, forget_old
from probekeeper.harvest.proposing import propose
from probekeeper.harvest.queries import take_turns
from probekeeper.harvest.rating import Rater
from probekeeper.harvest.records import SUGGESTIONS, Findings, LeadOutcome
from probekeeper.harvest.relevance import word_likeness
from probekeeper.harvest.searches import in_english, queries_for
from probekeeper.harvest.seeding import apply_brief
from probekeeper.harvest.sources.base import Hit, Query
from probekeeper.harvest.sources.gather import Gathered, gather, open_sources
from probekeeper.harvest.survey import HarvestPlan, Survey
from probekeeper.harvest.themes import theme_picks, theme_queries
from probekeeper.meaning.tools import Tools
from probekeeper.topics.catalogue import Topic
from probekeeper.topics.current import list_topics
from probekeeper.topics.gists import Gister
from probekeeper.topics.pages import refresh_extracts
from probekeeper.topics.steps import fit_if_outdated
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

TRIMS_RAISED_BY = "balance"
# This many candidates do not all fall silent by chance.
_LEAST_SILENT_CANDIDATES = 10
# With fewer pages over the bar, a category is said to have little left.
_LITTLE = 5
_LITTLE_NAMED = 5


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
    # How many pages cleared the bar, for each category (or "theme") that was searched for and gave few.
    little_found: dict[str, int] = field(default_factory=dict)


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
            f"Vetted {fetched:,} candidates and proposed {proposed:,}, of which policy approved {approved:,}."
            f"{self._little_found()}{failed}"
        )

    def _little_found(self) -> str:
        named = [f"{one.list} ({what}: {count})" for one in self.lists for what, count in one.little_found.items()]
        more = f" and {len(named) - _LITTLE_NAMED:,} more" if len(named) > _LITTLE_NAMED else ""
        advice = "Other keywords, seeds or sources may find more. `probekeeper harvest --dropped` shows the rest."
        return f" Little was found for {', '.join(named[:_LITTLE_NAMED])}{more}. {advice}" if named else ""


def harvest(ws: Workspace, list_names: Sequence[str] = (), brief: Brief | None = None) -> HarvestSummary:
    """Finds and proposes additions. Safe to repeat: additions that still wait count against a list's room.

    With a brief, it takes exactly one list, and creates it if it is new.
    """
    if brief and len(list_names) != 1:
        raise InputError("A country, category, keyword or seed is for exactly one list. Name that list, and no other.")
    with ws.db.lock("harvest"), announcing_proposals(ws):
        if brief:
            name, brief = apply_brief(ws, list_names[0], brief)
            list_names = [name]
        run = _Harvest(ws, list_names, brief)
        results = [run.fill(plan) for plan in run.plans]
        with ws.db.write() as connection:
            forget_old(connection, ws.now())
    run.gathered.failures |= run.country.failures
    _require_answers(run.gathered, results, run.country.has_answers)
    return HarvestSummary(results, run.gathered.failures)


class _Harvest:
    """One harvest. The lists' first searches are made together, so that they share the sources' budgets."""

    def __init__(self, ws: Workspace, list_names: Sequence[str], brief: Brief | None) -> None:
        self._ws, tools, before = ws, Tools(ws), Survey(ws)
        names = _chosen_lists(before.names, list_names)
        for_balance = [] if brief and brief.has_theme else [name for name in names if name not in before.briefs]
        refresh_extracts(ws)
        self._rater = Rater(ws, fit_if_outdated(ws, tools, for_balance) if for_balance else None, tools)
        self._gister, self._survey, self._sources = Gister(ws, tools), Survey(ws), open_sources(ws)
        if not self._sources:
            log.warning("No keyword is searched for: harvest_sources names no search service that is set up.")
        self.plans = [self._survey.plan(name, brief) for name in names]
        self.country = CountryFinds(ws, self.plans)
        topics = {topic.id: topic for topic in list_topics(ws)}
        self._queries = {plan.list_name: self._first_queries(plan, topics) for plan in self.plans}
        self.gathered = gather(self._sources, take_turns(self._queries.values()))
        self._unassigned = _suggested_for_several_lists(self.gathered.hits)

    def fill(self, plan: HarvestPlan) -> ListHarvest:
        result = ListHarvest(plan.list_name, plan.needs.room)
        result.trims = 0 if plan.wanted else _propose_trims(self._ws, self._survey, plan)
        if not plan.needs.room:
            log.info("%s has no room: decide on the additions that wait, or raise its limits.", plan.list_name)
            return result
        findings = self._find(plan)
        passed = self.country.with_audience(plan, findings.candidates(LeadOutcome.SPARE))
        queries = [query for query in self._queries[plan.list_name] if query.text]
        if plan.wanted:
            picks, cleared = theme_picks(passed, plan.needs.room), {plan.wanted.category or "theme": len(passed)}
        else:
            picks = choose_additions(passed, word_likeness([c.extract for c in passed]), plan.needs) if passed else []
            counts = Counter(candidate.category for candidate in passed)
            cleared = {q.category: counts[q.category] for q in queries if q.category} or {"any category": len(passed)}
        proposed, result.approved = propose(self._ws, self._gister, plan, picks, findings)
        result.queries, result.fetched, result.proposed = len(queries), len(findings.fetched), len(proposed)
        dropped = Counter(outcome for outcome in findings.outcomes.values() if outcome is not LeadOutcome.PROPOSED)
        result.dropped = {str(outcome): count for outcome, count in dropped.most_common()}
        result.little_found = {what: count for what, count in cleared.items() if count < _LITTLE}
        return result

    def _first_queries(self, plan: HarvestPlan, topics: Mapping[int, Topic]) -> list[Query]:
        if not plan.needs.room:
            return []
        if plan.wanted:
            queries = self._theme_queries(plan, Findings(), [], -(-plan.policy.harvest_queries // 2))
        else:
            queries = queries_for(self._ws, plan, topics)
        # An empty query still gets the list its suggestions.
        queries = queries or [Query("", country=plan.country, list_name=plan.list_name)]
        return self.country.with_outward_searches(plan, self._survey.gate(plan), queries)

    def _theme_queries(self, plan: HarvestPlan, findings: Findings, asked: list[Query], budget: int) -> list[Query]:
        with self._ws.db.read() as connection:
            harvests_before = count_harvests(connection, plan.list_name)
        queries = theme_queries(plan, self._rater.space, findings, asked, max(budget, 0), harvests_before)
        return [replace(query, english=in_english(self._ws, query)) for query in queries]

    def _find(self, plan: HarvestPlan) -> Findings:
        """Fetches and rates. A brief has few words, so it searches again with those of the best pages found."""
        gate, queries, findings = self._survey.gate(plan), self._queries[plan.list_name], Findings()
        chooser = LeadChooser(self._ws, plan, gate)
        vetter = Vetter(self._ws, plan, self._survey.fingerprints(plan.list_name), self._unassigned)

        def fetch(most: int) -> None:
            hits = self.country.hits_for(plan, queries, self.gathered)
            vetter.vet(chooser.choose(hits, most - len(findings.fetched), findings), gate, findings)
            self._rater.rate(plan, findings)

        if plan.wanted:
            fetch(plan.policy.harvest_fetches // 2)
            more = self._theme_queries(plan, findings, queries, plan.policy.harvest_queries - len(queries))
            self.gathered.add(gather(self._sources, more))
            queries[:0] = more
        fetch(plan.policy.harvest_fetches)
        return findings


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


def _propose_trims(ws: Workspace, survey: Survey, plan: HarvestPlan) -> int:
    earlier = survey.proposals([plan.list_name])
    spared = {row.url for row in earlier if row.action == Action.TRIM and row.state == State.REJECTED}
    drafts = over_covered(plan.members, plan.reference, plan.policy.size_budget, spared)
    with ws.db.write() as connection:
        raised = raise_proposals(connection, drafts, TRIMS_RAISED_BY, ws.now())
        withdraw_others(connection, plan.list_name, TRIMS_RAISED_BY, raised)
    note_blocking(ws, TRIMS_RAISED_BY, plan.list_name)
    return len(raised)
