"""Searches Wikipedia and takes the articles' external links, the most fought-over article first."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from probekeeper.harvest.sources.base import (
    Hit,
    Query,
    Source,
    is_web_url,
    language_of,
    search_cache,
    search_terms,
    short_text,
)
from probekeeper.services.client import ATTEMPTS, Service, ServiceClient, excerpt, objects_in
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.urls import bare_host, host_of, platform_of
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)


class Revision(NamedTuple):
    # Either is empty where Wikipedia hides it.
    editor: str
    text_hash: str


def controversy(revisions: Sequence[Revision]) -> int:
    """Scores edit wars (the measure M) from revisions, oldest first. Vandalism and a feud of two score 0."""
    edits = Counter(revision.editor for revision in revisions)
    reverts = _reverts(revisions)
    mutual = {frozenset(pair) for pair in reverts if pair[::-1] in reverts}
    # A pair weighs as much as its less experienced editor.
    weights = sorted(min(edits[editor] for editor in pair) for pair in mutual)
    return len(set().union(*mutual)) * sum(weights[:-1])


def _reverts(revisions: Sequence[Revision]) -> set[tuple[str, str]]:
    """Finds pairs of (who reverted, who was reverted). To restore a text is to revert whoever first changed it."""
    last_seen: dict[str, int] = {}
    reverts = set()
    for index, (editor, text_hash) in enumerate(revisions):
        if text_hash in last_seen:
            reverted = revisions[last_seen[text_hash] + 1].editor
            if editor and reverted and editor != reverted:
                reverts.add((editor, reverted))
        if text_hash:
            last_seen[text_hash] = index
    return reverts


ARTICLES_RATED = 5
ARTICLES_USED = 3
# Each page holds 500 revisions or links.
MAX_HISTORY_PAGES = 2
MAX_LINK_PAGES = 2
MAX_LINKS_PER_ARTICLE = 20

_EDITIONS = {"nb": "no", "iw": "he", "fil": "tl", "jw": "jv", "yue": "zh-yue"}
_PASSING_ERRORS = frozenset({"maxlag", "ratelimited", "cirrussearch-too-busy-error"})
_PAUSE_SECONDS = 5
# Catalogues, archives and sister projects, which nearly every article cites.
_PLUMBING = re.compile(
    r"(wiki(pedia|media|data|source|quote|books|news|voyage)|wiktionary|wmflabs|toolforge|wmcloud|doi|viaf|isni|orcid"
    r"|worldcat|oclc|jstor|semanticscholar|arxiv|webcitation|ghostarchive|openlibrary|creativecommons)\.org"
    r"|archive\.(org|today|is|ph)|d-nb\.info|bnf\.fr|idref\.fr|loc\.gov|handle\.net"
)
_ARCHIVED = re.compile(r"https?://web\.archive\.org/web/\d+\w*/(?=https?://)")


def wikipedia_service(url: str, budget: int, has_contact: bool) -> Service:
    # Wikimedia allows 200 requests a minute to a client that says who runs it, and 10 to others.
    return Service("Wikipedia", url, "wikipedia_url", interval=0.4 if has_contact else 6.5, budget=budget)


def open_source(ws: Workspace) -> Source:
    contact = ws.settings.contact
    service = wikipedia_service(ws.settings.wikipedia_url, ws.settings.query_budget, bool(contact))
    client = ServiceClient(ws.db, service, contact)
    if not contact and not client.is_local:
        log.warning("Wikipedia answers only 10 requests a minute until you set contact to your e-mail address.")
    articles = ReplyCache(ws.db, "wikipedia-articles/1", ws.now, timedelta(days=30)).drop_expired()
    return WikipediaSource(client, search_cache(ws), articles)


class WikipediaSource:
    name = "wikipedia"

    def __init__(self, client: ServiceClient, searches: ReplyCache, articles: ReplyCache) -> None:
        self._client = client
        self._searches = searches
        self._articles = articles

    def search(self, query: Query) -> Iterator[Hit]:
        if not (terms := search_terms(query)):
            return
        language = language_of(query) or "en"
        api = self._client.service.url.replace("{language}", _EDITIONS.get(language, language))
        found = self._searches.remember(f"{api} {terms}", lambda: self._find(api, terms, query.exact))
        rated = [(self._rate(api, page_id), page_id, title) for page_id, title in found]
        # The sort is stable: among peaceful articles the best match stays first.
        chosen = sorted(rated, key=lambda article: -article[0])[:ARTICLES_USED]
        per_article = [
            [
                Hit(url, self.name, query.text, snippet=f"Cited by the article {title}", score=math.log1p(measure))
                for url in self._links(api, page_id)
            ]
            for measure, page_id, title in chosen
        ]
        # In turns, so that one long bibliography does not crowd out the other articles.
        yield from filter(None, chain.from_iterable(zip_longest(*per_article)))

    def _find(self, api: str, terms: str, exact: bool) -> list[tuple[int, str]]:
        def ask(search: str) -> list[tuple[int, str]]:
            params = {"list": "search", "srsearch": search, "srlimit": ARTICLES_RATED, "srnamespace": 0, "srprop": ""}
            # MediaWiki's own search engine would otherwise read only titles.
            params["srwhat"] = "text"
            articles = chain.from_iterable(objects_in(page, "search") for page in self._pages(api, params, 2))
            return [
                (article["pageid"], short_text(article.get("title")))
                for article in islice(articles, ARTICLES_RATED)
                if isinstance(article.get("pageid"), int) and 0 < article["pageid"] < 1 << 53
            ]

        found = ask(terms)
        # Wikipedia wants every word, and a small edition may have no article with them all.
        return found if found or exact or " " not in terms else ask(terms.replace(" ", " OR "))

    def _rate(self, api: str, page_id: int) -> int:
        def ask() -> int:
            params = {"prop": "revisions", "pageids": page_id, "rvprop": "user|sha1", "rvlimit": "max"}
            newest_first = [
                Revision(short_text(revision.get("user")), short_text(revision.get("sha1")))
                for revision in self._items(api, params, "revisions", MAX_HISTORY_PAGES)
            ]
            return controversy(newest_first[::-1])

        return int(self._articles.remember(f"{api} controversy {page_id}", ask))

    def _links(self, api: str, page_id: int) -> list[str]:
        def ask() -> list[str]:
            params = {"prop": "extlinks", "pageids": page_id, "ellimit": "max"}
            return _best_links([link.get("url") for link in self._items(api, params, "extlinks", MAX_LINK_PAGES)])

        return list(self._articles.remember(f"{api} links {page_id}", ask))

    def _items(self, api: str, params: dict[str, Any], name: str, max_pages: int) -> Iterator[dict[str, Any]]:
        for page in self._pages(api, params, max_pages):
            for article in objects_in(page, "pages"):
                yield from objects_in(article, name)

    def _pages(self, api: str, params: dict[str, Any], max_pages: int) -> Iterator[Any]:
        onward: Any = {}
        for _ in range(max_pages):
            answer = self._call(api, onward | params | {"action": "query", "format": "json", "formatversion": 2})
            yield answer["query"]
            onward = answer.get("continue")
            if not isinstance(onward, dict):
                return

    def _call(self, api: str, params: dict[str, Any]) -> dict[str, Any]:
        for _ in range(ATTEMPTS):
            reply = self._client.get_whole(api, params | {"maxlag": 5})
            if reply.status == 403:
                self._client.give_up("refuses this client", "Set contact to your e-mail address.")
            answer: dict[str, Any] = self._client.json_of(reply)
            if isinstance(answer.get("query"), dict):
                return answer
            # Errors come with status 200.
            code = excerpt(error.get("code")) if isinstance(error := answer.get("error"), dict) else "no result"
            if code not in _PASSING_ERRORS:
                break
            self._client.back_off(reply, _PAUSE_SECONDS)
        raise self._client.error(f"refused the query ({code})", "Run again later.")


def _best_links(links: list[Any]) -> list[str]:
    """Picks one link a host, shallow ones first: a home page names an organisation, a deep link only cites it."""
    urls = [_ARCHIVED.sub("", f"https:{url}" if url[:2] == "//" else url) for url in links if isinstance(url, str)]
    by_host: dict[str, str] = {}
    for url in sorted(filter(is_web_url, urls), key=lambda url: url.rstrip("/").count("/")):
        if not _PLUMBING.fullmatch(platform_of(host_of(url))):
            by_host.setdefault(bare_host(url), url)
    return list(by_host.values())[:MAX_LINKS_PER_ARTICLE]
