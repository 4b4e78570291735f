"""Finds a page's copies: among the listed URLs by fingerprint, and on the web by searching for its sentences."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import urlsplit

from sqlalchemy import select

from probekeeper.curation.safety import load_safety
from probekeeper.curation.sensitive import categories_by_wording, category_of_address
from probekeeper.errors import InputError, ServiceError, SettingsError
from probekeeper.harvest.copies import group_copies
from probekeeper.harvest.kinship import CopyLikeness, Kinship, compare_pages, kernel_terms, search_similarity
from probekeeper.harvest.sentences import distinctive_sentences
from probekeeper.harvest.sources.base import Hit, Query
from probekeeper.harvest.sources.gather import gather, open_sources, source_names
from probekeeper.lists.cleaning import clean_url
from probekeeper.lists.records import GLOBAL
from probekeeper.reading.page import read_snapshot
from probekeeper.reading.record import Reading
from probekeeper.services.client import BudgetSpentError
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.lists import entries, is_listed
from probekeeper.store.schema.observations import captures, urls
from probekeeper.urls import host_of, is_home_page, platform_of, site_of, spelling_key
from probekeeper.verdicts.records import ALIVE, Flag
from probekeeper.visits.checking import check_newcomers, check_urls
from probekeeper.visits.stored import LOCATION, load_located
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

MAX_HITS_FETCHED = 15
NO_ENGINE_ADVICE = "Searching for a page's sentences needs a web search engine. Set searxng_url or brave_key."

# These show a site as it was, or through a translator. They are copies that nobody should be sent to test.
_VIEWERS = frozenset({"archive.org", "archive.today", "archive.ph", "archive.is", "translate.goog", "webcitation.org"})


@dataclass(frozen=True, slots=True)
class ListedCopy:
    group: int
    # How many other listed URLs show this page.
    copies: int
    url: str
    lists: list[str]
    title: str


@dataclass(frozen=True, slots=True)
class Landing:
    """The live page that a lead ended on."""

    url: str
    reading: Reading
    # The lead, and every address that a look at it touched.
    addresses: tuple[str, ...]
    # The sensitive categories that those addresses or its wording show.
    sensitive: frozenset[str]


@dataclass(frozen=True, slots=True)
class Copy:
    page: Landing
    likeness: CopyLikeness
    # The hit that led to it.
    hit: Hit

    @property
    def url(self) -> str:
        return self.page.url


def listed_copies(ws: Workspace) -> Iterator[ListedCopy]:
    """The listed URLs whose last good captures are near-duplicates, largest group first."""
    query = (
        select(urls.c.id, urls.c.url, entries.c.list_name, captures.c.fingerprint, captures.c.title)
        .join(entries, entries.c.url_id == urls.c.id)
        .join(captures, captures.c.id == urls.c.last_good_capture_id)
        .where(is_listed, captures.c.fingerprint.is_not(None))
    )
    pages, lists = {}, defaultdict(list)
    with ws.db.read() as connection:
        for row in connection.execute(query):
            pages[row.id] = row
            lists[row.id].append(row.list_name)
    groups = group_copies({url_id: int(page.fingerprint, 16) for url_id, page in pages.items()})
    for number, group in enumerate(groups, 1):
        for url_id in group:
            page = pages[url_id]
            yield ListedCopy(number, len(group) - 1, page.url, sorted(lists[url_id]), page.title or "")


def last_good_reading(ws: Workspace, url: str) -> Reading | None:
    """Reads the URL's last good capture. None if it has none that is a page and is still kept."""
    query = select(*LOCATION).join_from(urls, captures, captures.c.id == urls.c.last_good_capture_id)
    with ws.db.read() as connection:
        capture = connection.execute(query.where(urls.c.url == url, captures.c.warc_key.is_not(None))).first()
    try:
        return read_snapshot(load_located(ws, capture)) if capture else None
    except MissingObjectError as error:
        log.warning("The last good page of %s cannot be read. %s", url, error)
        return None


def visit_leads(ws: Workspace, leads: Iterable[str]) -> dict[str, Landing]:
    """Where each lead ends, for those that end on a live and safe page."""
    pages = {}
    for snapshot, reading, judgement, _ in check_newcomers(ws, leads):
        if reading and judgement.verdict in ALIVE and not judgement.flags & {Flag.UNSAFE, Flag.SPAM}:
            landed, addresses = listable(reading.url), (snapshot.url, *snapshot.addresses_touched())
            sensitive = frozenset(filter(None, [*map(category_of_address, addresses), *categories_by_wording(reading)]))
            if landed and platform_of(host_of(landed)) not in _VIEWERS:
                pages[snapshot.url] = Landing(landed, reading, addresses, sensitive)
    return pages


class CopySearch:
    """Searches the web for copies of pages, within one run's budget."""

    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._engines = open_sources(ws, source_names("web"))

    @property
    def is_available(self) -> bool:
        return bool(self._engines)

    def find(self, url: str, original: Reading, may_fetch: Callable[[str], bool]) -> list[Copy]:
        """The page's copies elsewhere, likest first. Raises ServiceError if the search is left unfinished."""
        sentences = distinctive_sentences(original)
        queries = [Query(sentence, original.language, exact=True) for sentence in sentences]
        hits = self._search(queries or [Query(kernel_terms(original), original.language)])
        own = {spelling_key(url), spelling_key(original.url)}
        leads = _leads(hits, is_home_page(url), lambda lead: spelling_key(lead) not in own and may_fetch(lead))
        pages = visit_leads(self._ws, leads)
        copies: dict[str, Copy] = {}
        for lead, hit in leads.items():
            if (page := pages.get(lead)) and spelling_key(page.url) not in own and all(map(may_fetch, page.addresses)):
                reading = page.reading
                likeness = compare_pages(original, reading)
                if not sentences and likeness.same_name:
                    their_hits = self._search([Query(kernel_terms(reading), original.language)])
                    likeness = compare_pages(original, reading, search_similarity(original, hits, reading, their_hits))
                if likeness.kinship is not Kinship.OTHER:
                    copies.setdefault(spelling_key(page.url), Copy(page, likeness, hit))
        return sorted(copies.values(), key=lambda copy: (-copy.likeness.score, copy.url))

    def _search(self, queries: list[Query]) -> list[Hit]:
        gathered = gather(self._engines, queries)
        if not gathered.answered.issuperset(queries):
            if gathered.failures:
                raise ServiceError(" ".join(gathered.failures.values()))
            raise BudgetSpentError("This run's search budget is spent.")
        return [hit for query in queries for hit in gathered.hits[query]]


def web_copies(ws: Workspace, url: str) -> list[Copy]:
    """The copies of the URL's last good capture or, if it has none, of its page today."""
    search, safety = CopySearch(ws), load_safety(ws)
    if not search.is_available:
        raise SettingsError(NO_ENGINE_ADVICE)
    original = last_good_reading(ws, url)
    if original is None:
        [(_, original, judgement, _)] = check_urls(ws, [url])
        if original is None or judgement.verdict not in ALIVE:
            raise InputError(f"{url} shows no page to search for. {judgement.reason} Give a live or listed page.")
    return search.find(url, original, lambda lead: not safety.objection(GLOBAL, lead))


def _leads(hits: list[Hit], wants_home_pages: bool, is_allowed: Callable[[str], bool]) -> dict[str, Hit]:
    """The URLs to fetch, from the sites that most searches found."""
    found = Counter(site for site, _ in {(site_of(host_of(hit.url)), hit.query) for hit in hits})
    leads: dict[str, Hit] = {}
    per_site: Counter[str] = Counter()
    for hit in sorted(hits, key=lambda hit: -found[site_of(host_of(hit.url))]):
        host, url = host_of(hit.url), listable(hit.url)
        if not url or platform_of(host) in _VIEWERS:
            continue
        # A sentence from an old home page has since slipped into an article of the new site.
        for lead in ("{}://{}/".format(*urlsplit(url)[:2]), url) if wants_home_pages else (url,):
            if lead not in leads and len(leads) < MAX_HITS_FETCHED and per_site[host] < 3 and is_allowed(lead):
                leads[lead] = hit
                per_site[host] += 1
    return leads


def listable(url: str) -> str | None:
    try:
        return clean_url(url.partition("#")[0])
    except InputError:
        return None
