"""Searches for where dead and moved sites went, and proposes their new addresses and mirrors."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import Row, select

from probekeeper.curation.listed import case_of, last_removals
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import announcing_proposals, raise_proposals
from probekeeper.curation.safety import Safety, load_safety
from probekeeper.curation.sensitive import SENSITIVE
from probekeeper.errors import InputError, ServiceError
from probekeeper.harvest.copy_search import NO_ENGINE_ADVICE, Copy, CopySearch, last_good_reading
from probekeeper.harvest.kinship import Kinship
from probekeeper.history.status import Status
from probekeeper.lists.records import GLOBAL
from probekeeper.progress import progress
from probekeeper.reading.record import Reading
from probekeeper.services.client import BudgetSpentError
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.schema.lists import current_category, entries, is_curated, is_listed, is_watched
from probekeeper.store.schema.observations import urls
from probekeeper.urls import host_of, is_home_page, site_of, spelling_key
from probekeeper.verdicts.records import Verdict
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# A new domain takes weeks to reach the search engines, so a search that found nothing is worth repeating.
SEARCH_AGAIN_AFTER = timedelta(days=60)
MAX_PROPOSALS_PER_URL = 3
_MAX_FAILURES = 3


@dataclass(frozen=True, slots=True)
class Searched:
    url: str
    # Pages elsewhere that carry its text, the site's own among them.
    copies: int
    successors: list[str]
    proposals: list[int]


def find_successors(ws: Workspace, only: Collection[str] = ()) -> list[Searched]:
    """Searches for new addresses of the URLs named, or else of dead and moved ones not searched for lately.

    Raises ServiceError if the search engines fail for good, or for every URL. What was found until then is kept.
    """
    search, safety = CopySearch(ws), load_safety(ws)
    if not search.is_available:
        log.info("%s", NO_ENGINE_ADVICE)
        return []
    rows_by_url = _rows_by_url(ws, only)
    searched = ReplyCache(ws.db, "successors/1", ws.now, SEARCH_AGAIN_AFTER)
    searched.drop_expired()
    lately = {} if only else searched.get_many(rows_by_url)
    due = {url: rows for url, rows in rows_by_url.items() if url not in lately}
    results = []
    failures: list[ServiceError] = []
    with progress("Searching for successors", len(due)) as advance, announcing_proposals(ws):
        for url, rows in due.items():
            try:
                result = _search_for(ws, search, safety, url, rows)
            except ServiceError as error:
                if only:
                    raise
                if isinstance(error, BudgetSpentError):
                    log.warning("The search for successors stops here, and goes on in the next run. %s", error)
                    break
                failures.append(error)
                if len(failures) == _MAX_FAILURES:
                    break
            else:
                failures.clear()
                searched.put(url, {"copies": result and result.copies})
                results += [result] if result else []
            advance(1)
    if len(failures) == _MAX_FAILURES or (failures and not results):
        raise ServiceError(f"The search for successors failed, and goes on in the next run. {failures[0]}")
    return results


def _rows_by_url(ws: Workspace, only: Collection[str]) -> dict[str, list[Row[Any]]]:
    """Each URL's rows in the lists, the most recently alive first."""
    # A curator who took a live URL off a list does not want its mirrors.
    is_lost = ((urls.c.status == Status.DEAD) & is_watched) | ((urls.c.verdict == Verdict.MOVED) & is_listed)
    query = (
        select(urls.c.url, urls.c.status, urls.c.last_good_at, entries.c.list_name, entries.c.retired, current_category)
        .join(entries, entries.c.url_id == urls.c.id)
        .where(urls.c.last_good_capture_id.is_not(None), urls.c.url.in_(only) & is_watched if only else is_lost)
        .where(is_curated)
        .order_by(urls.c.last_good_at.desc(), urls.c.id, entries.c.list_name)
    )
    rows_by_url: dict[str, list[Any]] = defaultdict(list)
    with ws.db.read() as connection:
        by_choice = {key for key, removal in last_removals(connection).items() if not case_of(removal)}
        for row in connection.execute(query):
            if only or not (row.retired and (row.list_name, row.url) in by_choice):
                rows_by_url[row.url].append(row)
    if unknown := sorted(set(only) - rows_by_url.keys()):
        raise InputError(
            f"{unknown[0]} is on no list, or was never seen alive. Spell it as its list does, or find its past with "
            "`run --archive wayback`."
        )
    return rows_by_url


def _search_for(ws: Workspace, search: CopySearch, safety: Safety, url: str, rows: list[Row[Any]]) -> Searched | None:
    original = last_good_reading(ws, url)
    if original is None:
        log.info("%s has no good page left to search for.", url)
        return None
    copies = search.find(url, original, lambda lead: any(not safety.objection(row.list_name, lead) for row in rows))
    sites = _sites(url, original, copies, is_dead=rows[0].status == Status.DEAD)
    drafts = [draft for row in rows for draft in _drafts(ws, safety, row, sites, len(copies))]
    with ws.db.write() as connection:
        proposals = raise_proposals(connection, drafts, "successors", ws.now())
    return Searched(url, len(copies), [site.url for site in sites], proposals)


def _sites(url: str, original: Reading, copies: list[Copy], is_dead: bool) -> list[Copy]:
    """One address for each site that is the original's own."""
    # A redirect's target is proposed by the cycle that saw it. A dead page may have moved within its site.
    known = set() if is_dead else {site_of(host_of(url)), site_of(host_of(original.url))}
    by_site: dict[str, Copy] = {}
    for copy in sorted(copies, key=lambda copy: is_home_page(url) and not is_home_page(copy.url)):
        site = site_of(host_of(copy.url))
        if copy.likeness.kinship is Kinship.SITE and site not in known:
            by_site.setdefault(site, copy)
    return list(by_site.values())


def _drafts(ws: Workspace, safety: Safety, row: Row[Any], sites: list[Copy], copies: int) -> Iterator[Draft]:
    barred = SENSITIVE - set(safety.policy_for(row.list_name).sensitive_categories)
    # What makes a site dangerous to test holds for its mirrors too.
    if row.category_code in barred or safety.objection(row.list_name, row.url):
        return
    allowed = [site for site in sites if not (site.sensitive & barred or safety.objection(row.list_name, site.url))]
    for rank, site in enumerate(allowed[:MAX_PROPOSALS_PER_URL]):
        if _is_listed(ws, row.list_name, site.url):
            continue
        likeness = site.likeness
        evidence = {
            "original": row.url,
            "source": site.hit.source,
            "query": site.hit.query,
            "copies": copies,
            "text_kept": round(likeness.text_kept, 2),
            "menu_kept": round(likeness.menu_kept, 2),
            "search_similarity": likeness.search_similarity and round(likeness.search_similarity, 2),
        }
        why = (
            f"a search for its text found this address, which has its name and {likeness.text_kept:.0%} of its text "
            f"of {row.last_good_at:%Y-%m-%d}."
        )
        common = {"list_name": row.list_name, "category_code": row.category_code, "score": likeness.score}
        if rank == 0 and row.status == Status.DEAD:
            reason, evidence["notes"] = f"The site seems to have moved: {why}", f"Successor of {row.url}"
            yield Draft(action=Action.MOVE, url=row.url, target=site.url, reason=reason, evidence=evidence, **common)
        else:
            reason, evidence["notes"] = f"It seems to be a mirror of {row.url}: {why}", f"Mirror of {row.url}"
            yield Draft(action=Action.ADD, url=site.url, reason=reason, evidence=evidence, **common)


def _is_listed(ws: Workspace, list_name: str, url: str) -> bool:
    """Whether this list or the global one has the URL, in any spelling. A retired row counts too."""
    query = select(entries.c.id).join(urls).where(urls.c.spelling == spelling_key(url), is_watched, is_curated)
    with ws.db.read() as connection:
        return connection.scalar(query.where(entries.c.list_name.in_((list_name, GLOBAL))).limit(1)) is not None
