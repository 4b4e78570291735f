"""What is known of a list's country with no keyword: its organisations, its blocked sites, and what its people read."""

import logging
import random
from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select

from probekeeper.curation.sensitive import SENSITIVE
from probekeeper.errors import ServiceError
from probekeeper.harvest.copy_search import visit_leads
from probekeeper.harvest.leads import Gate
from probekeeper.harvest.outward import outward_queries
from probekeeper.harvest.records import CRUX, OONI, SUGGESTIONS, Candidate
from probekeeper.harvest.sources.base import Hit, Query
from probekeeper.harvest.sources.crux import TopSites
from probekeeper.harvest.sources.gather import Gathered, gather, open_sources, source_names
from probekeeper.harvest.survey import HarvestPlan
from probekeeper.lists.countries import country_name
from probekeeper.lists.records import GLOBAL
from probekeeper.meaning.extract import extract_page
from probekeeper.store.schema.lists import current_category, entries, is_curated, is_watched
from probekeeper.store.schema.observations import urls
from probekeeper.topics.pages import read_extracts
from probekeeper.urls import bare_host
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_BLOCKED_PAGES_READ = 10
# Searches outward from blocked pages take at most one in so many of a list's searches.
_OUTWARD_EVERY = 4


class CountryFinds:
    """One harvest's questions to the sources that know a country. None of their failures is raised."""

    def __init__(self, ws: Workspace, plans: Sequence[HarvestPlan]) -> None:
        self._ws = ws
        self._queries = {
            plan.list_name: Query("", country=plan.country, list_name=plan.list_name)
            for plan in plans
            if plan.needs.room and country_name(plan.country or "")
        }
        # A quota may not cover every country, so none is always last.
        in_turn = random.sample(list(self._queries.values()), len(self._queries))
        self._gathered = gather(open_sources(ws, source_names("country")), in_turn)
        self._top_sites = TopSites(ws) if CRUX in ws.settings.harvest_sources else None
        self._blocked_pages: dict[Query, str] = {}
        self._listed_hosts: set[str] = set()
        # The global list's blocked giants say nothing of a country, and a sensitive page would lead to its like.
        self._no_start: set[str] = set()
        if any(hit.source == OONI for hits in self._gathered.hits.values() for hit in hits):
            self._load_listed_hosts()

    @property
    def failures(self) -> dict[str, str]:
        return self._gathered.failures

    @property
    def has_answers(self) -> bool:
        return bool(self._gathered.answered)

    def with_outward_searches(self, plan: HarvestPlan, gate: Gate, queries: list[Query]) -> list[Query]:
        """Adds searches for the words of pages that are blocked in the country, within the list's budget."""
        starts = [
            hit.url for hit in self._hits(plan) if hit.source == OONI and bare_host(hit.url) not in self._no_start
        ]
        most = -(-plan.policy.harvest_queries // _OUTWARD_EVERY)
        starts = [url for url in starts if not gate.objection(url)][:_BLOCKED_PAGES_READ] if most else []
        landings = visit_leads(self._ws, starts)
        pages = {
            url: extract_page(page.reading)
            for url in starts
            if (page := landings.get(url)) and not page.sensitive and not any(map(gate.objection, page.addresses))
        }
        if not pages:
            return queries
        others = [extract for _, extract in read_extracts(self._ws, [member.url_id for member in plan.examples])]
        found = outward_queries(pages, others, self._queries[plan.list_name], most)
        self._blocked_pages |= found
        return [*found, *queries[: max(plan.policy.harvest_queries - len(found), 1)]]

    def hits_for(self, plan: HarvestPlan, queries: Sequence[Query], searched: Gathered) -> dict[Query, list[Hit]]:
        """The hits of the list's queries, and what the country's sources named for it."""
        hits = {query: [self._marked(query, hit) for hit in searched.hits[query]] for query in queries}
        named = [hit for hit in self._hits(plan) if hit.source != OONI or bare_host(hit.url) not in self._listed_hosts]
        if query := self._queries.get(plan.list_name):
            hits[query] = [*hits.get(query, ()), *(replace(hit, is_vouched=True) for hit in named)]
        return hits

    def with_audience(self, plan: HarvestPlan, candidates: list[Candidate]) -> list[Candidate]:
        """Gives each candidate its rank among Chrome's top sites in the country, if it has one."""
        if not self._top_sites or not plan.country or plan.list_name not in self._queries:
            return candidates
        try:
            ranks = self._top_sites.ranks(plan.country, [candidate.lead.url for candidate in candidates])
        except ServiceError as error:
            if CRUX not in self.failures:
                log.warning("%s", error)
            self.failures.setdefault(CRUX, str(error))
            return candidates
        return [replace(candidate, chrome_rank=ranks.get(candidate.lead.url)) for candidate in candidates]

    def _hits(self, plan: HarvestPlan) -> list[Hit]:
        return self._gathered.hits[self._queries[plan.list_name]] if plan.list_name in self._queries else []

    def _marked(self, query: Query, hit: Hit) -> Hit:
        if query not in self._blocked_pages or hit.source == SUGGESTIONS:
            return hit
        finding = f"Found by searching for the words of {self._blocked_pages[query]}, which is blocked there."
        return replace(hit, finding=finding, needs_curator=True)

    def _load_listed_hosts(self) -> None:
        query = select(urls.c.url, entries.c.list_name, current_category).join(entries, entries.c.url_id == urls.c.id)
        with self._ws.db.read() as connection:
            for url, list_name, category in connection.execute(query.where(is_watched, is_curated)):
                self._listed_hosts.add(bare_host(url))
                if list_name == GLOBAL or category in SENSITIVE:
                    self._no_start.add(bare_host(url))
