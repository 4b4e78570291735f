"""Searches for where dead and moved sites went, and proposes their new addresses and mirrors."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Row, literal, select

from probekeeper.curation.cautions import note_blocking
from probekeeper.curation.listed import case_of, last_removals
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import announcing_proposals, raise_proposals
from probekeeper.curation.safety import Safety, load_safety, unharvested_categories
from probekeeper.errors import InputError, ServiceError
from probekeeper.harvest.copy_search import CopySearch, last_good_reading
from probekeeper.harvest.kinship import Kinship
from probekeeper.harvest.new_addresses import NewAddress, address_of_copy, ask_wikidata
from probekeeper.harvest.records import WIKIDATA
from probekeeper.history.status import Status
from probekeeper.lists.records import GLOBAL
from probekeeper.progress import progress
from probekeeper.services.client import BudgetSpentError
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.schema.lists import current_category, entries, is_curated, is_listed, is_watched
from probekeeper.store.schema.observations import captures, urls
from probekeeper.urls import host_of, is_home_page, same_site, site_of, spelling_key
from probekeeper.verdicts.records import Verdict
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_RAISED_BY = "successors"
# A new domain takes weeks to reach the search engines, so a search that found nothing is worth repeating.
SEARCH_AGAIN_AFTER = timedelta(days=60)
MAX_PROPOSALS_PER_URL = 3
_MAX_FAILURES = 3
NO_SOURCE_ADVICE = "There is nowhere to look. Set searxng_url or brave_key, or add wikidata to harvest_sources."


@dataclass(frozen=True, slots=True)
class Searched:
    url: str
    # Pages elsewhere that carry its text, the site's own among them.
    copies: int
    successors: list[str]
    proposals: list[int]


def has_sources(ws: Workspace) -> bool:
    return WIKIDATA in ws.settings.harvest_sources or CopySearch(ws).is_available


def find_successors(ws: Workspace, only: Collection[str] = (), *, audited: str | None = None) -> list[Searched]:
    """Looks for new addresses of the URLs named, or else of dead and moved ones not searched for lately.

    `audited` names a list whose audit takes the named URLs for dead. They get proposals on that list alone.
    A source that fails is named in the log. Raises ServiceError if that leaves no source, and keeps what was found.
    """
    if not has_sources(ws):
        log.info("%s", NO_SOURCE_ADVICE)
        return []
    safety, rows_by_url = load_safety(ws), _rows_by_url(ws, only, audited)
    is_by_hand = bool(only) and not audited
    # Each source keeps its own record, so that one's failure costs neither its turn.
    asked, searched = (
        ReplyCache(ws.db, f"{audited} {name}" if audited else name, ws.now, SEARCH_AGAIN_AFTER).drop_expired()
        for name in ("wikidata-successors/1", "successors/1")
    )
    asked_lately, searched_lately = ({} if is_by_hand else cache.get_many(rows_by_url) for cache in (asked, searched))
    official = ask_wikidata(ws, {url: _names(rows) for url, rows in rows_by_url.items() if url not in asked_lately})
    if official.failure:
        log.warning("%s", official.failure)
    web, results = _WebSearch(ws, safety), []
    missed = rows_by_url.keys() - asked_lately.keys() - searched_lately.keys()
    with progress("Searching for successors", len(rows_by_url)) as advance, announcing_proposals(ws):
        for url, rows in rows_by_url.items():
            on_the_web = None if url in searched_lately else web.search(url, rows)
            if on_the_web is not None or url in official.addresses:
                copies, addresses = on_the_web or (0, [])
                results.append(_propose(ws, safety, rows, [*official.addresses.get(url, ()), *addresses], copies))
                missed.discard(url)
                searched.put_many({url: {"copies": copies}} if on_the_web else {})
                asked.put_many({url: True} if url in official.addresses else {})
            advance(1)
    note_blocking(ws, _RAISED_BY)
    failures = [error for error in (web.failure, official.failure) if error]
    if is_by_hand and missed and not failures:
        raise InputError(f"{min(missed)} has no good page to search for. Find its past with `run --archive wayback`.")
    has_failed = any(not isinstance(error, BudgetSpentError) for error in failures)
    if missed and (is_by_hand or (has_failed and (web.has_failed_for_good or not results))):
        causes = " ".join(map(str, failures))
        raise ServiceError(f"The search for successors failed, and goes on in the next run. {causes}")
    return results


class _WebSearch:
    """Searches for one URL's copies after another, until the engines fail too often or the budget is spent."""

    def __init__(self, ws: Workspace, safety: Safety) -> None:
        self.failure: ServiceError | None = None
        self._ws, self._safety, self._search = ws, safety, CopySearch(ws)
        self._failed_in_a_row = 0

    @property
    def has_failed_for_good(self) -> bool:
        return self._failed_in_a_row >= _MAX_FAILURES

    def search(self, url: str, rows: list[Row[Any]]) -> tuple[int, list[NewAddress]] | None:
        """The number of copies, and the site's own addresses among them. None if there was no search."""
        if not self._search.is_available or self.has_failed_for_good or isinstance(self.failure, BudgetSpentError):
            return None
        if (original := last_good_reading(self._ws, url)) is None:
            log.debug("%s has no good page to search the web for.", url)
            return None
        names, safety = _names(rows), self._safety
        try:
            copies = self._search.find(url, original, lambda lead: any(not safety.objection(n, lead) for n in names))
        except ServiceError as error:
            if isinstance(error, BudgetSpentError):
                log.warning("The web search for successors stops here, and goes on in the next run. %s", error)
            self.failure, self._failed_in_a_row = error, self._failed_in_a_row + 1
            return None
        self._failed_in_a_row, day = 0, f"{rows[0].last_good_at:%Y-%m-%d}"
        own = [copy for copy in copies if copy.likeness.kinship is Kinship.SITE]
        own.sort(key=lambda copy: is_home_page(url) and not is_home_page(copy.url))
        return len(copies), [address_of_copy(copy, len(copies), names, safety, day) for copy in own]


def _names(rows: list[Row[Any]]) -> list[str]:
    return [row.list_name for row in rows]


def _rows_by_url(ws: Workspace, only: Collection[str], audited: str | None) -> dict[str, list[Row[Any]]]:
    """Each URL's rows in the lists, the most recently alive first."""
    # A curator who took a live URL off a list does not want its mirrors.
    is_lost = ((urls.c.status == Status.DEAD) & is_watched) | ((urls.c.verdict == Verdict.MOVED) & is_listed)
    status = literal(Status.DEAD.value).label("status") if audited else urls.c.status
    query = (
        select(*urls.c["url", "last_good_at"], status, *entries.c["list_name", "retired"], current_category)
        .add_columns(captures.c.final_url, (urls.c.status != status).label("is_first_sight"))
        .select_from(urls)
        .outerjoin(captures, captures.c.id == urls.c.last_good_capture_id)
        .join(entries, entries.c.url_id == urls.c.id)
        .where(urls.c.url.in_(only) & is_watched if only else is_lost)
        .where(entries.c.list_name == audited if audited else is_curated)
        .order_by(urls.c.last_good_at.desc().nulls_last(), urls.c.id, entries.c.list_name)
    )
    rows_by_url: dict[str, list[Any]] = defaultdict(list)
    with ws.db.read() as connection:
        by_choice = {key for key, removal in last_removals(connection).items() if not case_of(removal)}
        for row in connection.execute(query):
            if only or not (row.retired and (row.list_name, row.url) in by_choice):
                rows_by_url[row.url].append(row)
    if unknown := sorted(set(only) - rows_by_url.keys()):
        raise InputError(f"{unknown[0]} is on no list. Spell it as its list does.")
    return rows_by_url


def _propose(ws: Workspace, safety: Safety, rows: list[Row[Any]], found: list[NewAddress], copies: int) -> Searched:
    url = rows[0].url
    # A redirect's target is proposed by the cycle that saw it. A dead page may have moved within its site.
    known = () if rows[0].status == Status.DEAD else (url, rows[0].final_url or "")
    by_site: dict[str, NewAddress] = {}
    for address in sorted(found, key=lambda address: not address.is_alike):
        if address.lists and not any(same_site(address.url, other) for other in known):
            by_site.setdefault(site_of(host_of(address.url)), address)
    sites = list(by_site.values())
    drafts = [draft for row in rows for draft in _drafts(ws, safety, row, sites)]
    with ws.db.write() as connection:
        proposals = raise_proposals(connection, drafts, _RAISED_BY, ws.now())
    return Searched(url, copies, [site.url for site in sites], proposals)


def _drafts(ws: Workspace, safety: Safety, row: Row[Any], sites: list[NewAddress]) -> Iterator[Draft]:
    barred = unharvested_categories(safety.policy_for(row.list_name))
    # What makes a site dangerous to test holds for its mirrors too.
    if row.category_code in barred or safety.objection(row.list_name, row.url) or not sites:
        return
    if barred & _global_categories(ws, row.url):
        return
    allowed = [site for site in sites if row.list_name in site.lists]
    for rank, site in enumerate(allowed[:MAX_PROPOSALS_PER_URL]):
        if _is_listed(ws, row.list_name, site.url):
            continue
        why, evidence = site.why, {"original": row.url, **site.evidence}
        common = {"list_name": row.list_name, "category_code": row.category_code, "score": site.score}
        if rank == 0 and row.status == Status.DEAD:
            reason, evidence["notes"] = f"The site seems to have moved: {why}", f"Successor of {row.url}"
            evidence |= {"first_sight": True} if row.is_first_sight else {}
            yield Draft(action=Action.MOVE, url=row.url, target=site.url, reason=reason, evidence=evidence, **common)
        else:
            kind = "a mirror" if site.is_alike else "another address"
            reason = f"It seems to be {kind} of {row.url}: {why}"
            evidence["notes"] = f"{'Mirror' if site.is_alike else 'Another address'} of {row.url}"
            yield Draft(action=Action.ADD, url=site.url, reason=reason, evidence=evidence, **common)


def _global_categories(ws: Workspace, url: str) -> set[str]:
    query = select(current_category).join_from(entries, urls).where(urls.c.spelling == spelling_key(url), is_watched)
    with ws.db.read() as connection:
        return set(connection.scalars(query.where(entries.c.list_name == GLOBAL)))


def _is_listed(ws: Workspace, list_name: str, url: str) -> bool:
    """Whether this list or the global one has the URL, in any spelling. A retired row counts too."""
    query = select(entries.c.id).join(urls).where(urls.c.spelling == spelling_key(url), is_watched, is_curated)
    with ws.db.read() as connection:
        return connection.scalar(query.where(entries.c.list_name.in_((list_name, GLOBAL))).limit(1)) is not None
