"""Chooses the leads to fetch from search hits and links, and follows a link only as robots.txt allows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from probekeeper.harvest.leads import Gate, choose_leads
from probekeeper.harvest.memory import earlier_outcomes
from probekeeper.harvest.records import LINKS, Findings, Lead, LeadOutcome
from probekeeper.harvest.sources.base import Hit, Query
from probekeeper.harvest.sources.links import outward_hits
from probekeeper.harvest.survey import HarvestPlan
from probekeeper.history.status import Status
from probekeeper.topics.pages import read_extracts
from probekeeper.urls import spelling_key
from probekeeper.visits.robots import ask_robots, may_crawl
from probekeeper.workspace import Workspace


class LeadChooser:
    """Chooses for one list in one harvest, and asks each robots.txt once."""

    def __init__(self, ws: Workspace, plan: HarvestPlan, gate: Gate) -> None:
        self._ws = ws
        self._gate = gate
        self._linked = _linked(ws, plan)
        self._allowed: dict[str, bool] = {}
        self._forbidden: dict[str, Lead] = {}
        with ws.db.read() as connection:
            self._earlier = earlier_outcomes(connection, plan.list_name)

    def choose(self, hits: Mapping[Query, Sequence[Hit]], budget: int, findings: Findings) -> list[Lead]:
        """Returns leads that have not been fetched yet, and notes those that are refused."""
        fetched = {spelling_key(lead.url) for lead in findings.fetched}
        while True:
            leads, refused = choose_leads(hits, self._linked, self._gate, self._earlier, budget + len(fetched))
            leads = [lead for lead in leads if spelling_key(lead.url) not in fetched][:budget]
            if self._all_may_be_followed([lead for lead in leads if lead.source == LINKS]):
                break
        # A search may still name a URL that no link may lead to, and its fetch is then a visit.
        visited = fetched | {spelling_key(lead.url) for lead in leads}
        refused |= dict.fromkeys(self._forbidden.values(), LeadOutcome.NO_CRAWLING)
        by_key = {spelling_key(lead.url): (lead, outcome) for lead, outcome in refused.items()}
        findings.outcomes = {lead: findings.outcomes[lead] for lead in findings.fetched}
        findings.outcomes.update(pair for key, pair in by_key.items() if key not in visited)
        return leads

    def _all_may_be_followed(self, links: Sequence[Lead]) -> bool:
        """Asks about the page that holds each link, and its target. Takes out those that fail, to make room."""
        allowed = self._allowed
        allowed |= may_crawl(self._ws, {lead.query for lead in links} - allowed.keys())
        robots = ask_robots(self._ws, {lead.url for lead in links if allowed[lead.query]} - allowed.keys())
        allowed |= {url: answer.is_allowed for url, answer in robots.items()}
        unfit = {
            spelling_key(url): objection
            for url, answer in robots.items()
            for objection in filter(None, map(self._gate.objection, answer.addresses))
        }
        self._gate = replace(self._gate, known={**self._gate.known, **unfit})
        barred = {lead.found_url: lead for lead in links if not (allowed[lead.query] and allowed[lead.url])}
        self._forbidden |= barred
        self._linked = [hit for hit in self._linked if hit.url not in barred]
        return not barred and not unfit


def _linked(ws: Workspace, plan: HarvestPlan) -> list[Hit]:
    if LINKS not in ws.settings.harvest_sources:
        return []
    if plan.wanted:
        return outward_hits((url, extract.links) for url, extract in plan.starts.items())
    alive = {member.url_id: member.url for member in plan.members if member.listed and member.status == Status.ALIVE}
    return outward_hits((alive[url_id], extract.links) for url_id, extract in read_extracts(ws, list(alive)))
