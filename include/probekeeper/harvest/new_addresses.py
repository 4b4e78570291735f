"""Finds and vets the addresses that a lost site may have now, from Wikidata or among its copies on the web."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from probekeeper.curation.safety import Safety, load_safety
from probekeeper.curation.sensitive import category_of_address
from probekeeper.errors import ServiceError
from probekeeper.harvest.copy_search import Copy, Landing, last_good_reading, listable, visit_leads
from probekeeper.harvest.kinship import Kinship, compare_pages
from probekeeper.harvest.records import WIKIDATA
from probekeeper.harvest.sources import wikidata
from probekeeper.reading.record import Reading
from probekeeper.urls import same_site, spelling_key
from probekeeper.workspace import Workspace

_MAX_FETCHED_PER_URL = 5
# With more websites than this, an item has editions or branches, and only likeness can tell which one moved.
_MOST_TAKEN_ON_TRUST = 2
_SCORE_ON_TRUST = 0.5


@dataclass(frozen=True, slots=True)
class NewAddress:
    url: str
    # The lists whose rules allow it, and everywhere that it led.
    lists: frozenset[str]
    # Whether its page is like the lost one. If not, there is only the source's word for it.
    is_alike: bool
    score: float
    # The end of a sentence, for a proposal's reason.
    why: str
    evidence: Mapping[str, Any]


@dataclass(slots=True)
class WikidataAnswers:
    # An entry for each URL that was answered for, best address first.
    addresses: dict[str, list[NewAddress]] = field(default_factory=dict)
    # Why the other URLs have none.
    failure: ServiceError | None = None


def ask_wikidata(ws: Workspace, lists_by_url: Mapping[str, Collection[str]]) -> WikidataAnswers:
    """Finds the live, safe addresses that Wikidata gives in place of dead URLs, each with the lists that hold it.

    Needs no stored page, proposes nothing, and asks nothing if `harvest_sources` leaves Wikidata out.
    """
    answers, safety = WikidataAnswers(), load_safety(ws)
    if WIKIDATA not in ws.settings.harvest_sources or not lists_by_url:
        return answers
    named: dict[str, list[wikidata.OfficialSite]] = {}
    try:
        named.update(wikidata.open_source(ws).current_sites(lists_by_url))
    except ServiceError as error:
        answers.failure = error
    leads = {
        url: {
            lead: site
            for site in sites[:_MAX_FETCHED_PER_URL]
            if (lead := listable(site.url)) and _lists_allowing(safety, lists_by_url[url], [lead])
        }
        for url, sites in named.items()
    }
    pages = visit_leads(ws, (lead for own in leads.values() for lead in own))
    for url, own in leads.items():
        live = {lead: pages[lead] for lead in own if lead in pages}
        original = last_good_reading(ws, url) if live else None
        found = [
            _official_address(lead, own[lead], page, original, lists)
            for lead, page in live.items()
            if spelling_key(page.url) != spelling_key(url)
            and (lists := _lists_allowing(safety, lists_by_url[url], page.addresses, page.sensitive))
        ]
        kept = (address for address in found if address.is_alike or len(named[url]) <= _MOST_TAKEN_ON_TRUST)
        answers.addresses[url] = sorted(kept, key=lambda address: -address.score)
    return answers


def _official_address(
    lead: str, site: wikidata.OfficialSite, page: Landing, original: Reading | None, lists: frozenset[str]
) -> NewAddress:
    likeness = original and compare_pages(original, page.reading)
    evidence: dict[str, Any] = {"source": WIKIDATA, "item": site.owner, "title": page.reading.title}
    why = f"Wikidata gives this address too for {site.owner}"
    # The address as its owner gives it outlasts the inner page that it leads to today.
    url = lead if same_site(lead, page.url) else page.url
    if likeness and likeness.kinship is Kinship.SITE:
        evidence |= {"text_kept": round(likeness.text_kept, 2), "menu_kept": round(likeness.menu_kept, 2)}
        return NewAddress(url, lists, True, (1 + likeness.score) / 2, f"{why}, and the page is like the old.", evidence)
    doubt = "the page is not like the old" if likeness else "there is no old page to compare with"
    return NewAddress(url, lists, False, _SCORE_ON_TRUST, f"{why}. Anyone can edit Wikidata, and {doubt}.", evidence)


def address_of_copy(copy: Copy, copies: int, list_names: Collection[str], safety: Safety, day: str) -> NewAddress:
    """Makes an address of a copy that is the site's own, of the page as it was on that day."""
    likeness = copy.likeness
    evidence = {
        "source": copy.hit.source,
        "query": copy.hit.query,
        "copies": copies,
        "text_kept": round(likeness.text_kept, 2),
        "menu_kept": round(likeness.menu_kept, 2),
        "search_similarity": likeness.search_similarity and round(likeness.search_similarity, 2),
    }
    why = f"a search for its text found this address, which has its name and {likeness.text_kept:.0%} of its text"
    lists = _lists_allowing(safety, list_names, copy.page.addresses, copy.page.sensitive)
    return NewAddress(copy.url, lists, True, likeness.score, f"{why} of {day}.", evidence)


def _lists_allowing(
    safety: Safety, list_names: Collection[str], addresses: Collection[str], sensitive: Collection[str] = ()
) -> frozenset[str]:
    shown = {*sensitive, *filter(None, map(category_of_address, addresses))}
    return frozenset(
        name
        for name in list_names
        if shown.issubset(safety.policy_for(name).sensitive_categories)
        and not any(safety.objection(name, address) for address in addresses)
    )
