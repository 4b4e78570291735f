"""A SearXNG instance, which passes each query on to many search engines."""

import math
from collections.abc import Iterator
from typing import Any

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
from probekeeper.services.client import Service, ServiceClient, excerpt, objects_in
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.workspace import Workspace

MAX_PAGES = 3
MAX_HITS_PER_PAGE = 200
_LIMITER_ADVICE = (
    "Its limiter allows only 4 JSON searches an hour. "
    "Add our address to pass_ip in its limiter.toml, or set server.limiter to false in its settings.yml."
)


def open_source(ws: Workspace) -> Source | None:
    if not ws.settings.searxng_url:
        return None
    endpoint = f"{ws.settings.searxng_url.strip().rstrip('/').removesuffix('/search')}/search"
    budget = ws.settings.query_budget
    service = Service("SearXNG", endpoint, "searxng_url", interval=2, budget=budget, advice_on_429=_LIMITER_ADVICE)
    client = ServiceClient(ws.db, service, ws.settings.contact)
    # Its limiter refuses any request without these. The language of a search is a parameter.
    client.session.headers.update({"Accept": "application/json, text/html", "Accept-Language": "en"})
    return SearxngSource(client, search_cache(ws))


class SearxngSource:
    name = "searxng"

    def __init__(self, client: ServiceClient, cache: ReplyCache) -> None:
        self._client = client
        self._cache = cache

    def search(self, query: Query) -> Iterator[Hit]:
        if not (terms := search_terms(query)):
            return
        seen: set[str] = set()
        for page in range(1, MAX_PAGES + 1):
            results = self._page(terms, language_of(query) or "all", page)
            # Engines that cannot page repeat their first page.
            fresh = {url: rest for url, *rest in results if url not in seen}
            if not fresh:
                return
            seen.update(fresh)
            for url, (title, snippet, score) in fresh.items():
                yield Hit(url, self.name, query.text, title, snippet, score)

    def _page(self, terms: str, language: str, page: int) -> list[list[Any]]:
        key = f"{self._client.service.url} {language} {page} {terms}"
        if (kept := self._cache.get(key)) is not None:
            return kept
        params = {"q": terms, "format": "json", "language": language, "pageno": page, "safesearch": 0}
        reply = self._client.get_whole(self._client.service.url, params)
        if reply.status == 403:
            self._client.give_up("refuses to answer in JSON", "Add json to search.formats in its settings.yml.")
        if reply.status == 200 and "format=json" not in reply.url:
            self._client.give_up("sent us to its front page, as its limiter does", _LIMITER_ADVICE)
        if reply.status in (401, 404):
            self._client.give_up(f"answered HTTP {reply.status}")
        answer = self._client.json_of(reply)
        if not isinstance(answer.get("results"), list):
            raise self._client.error("sent a reply without results")
        failed_engines = answer.get("unresponsive_engines")
        if failed_engines and not answer["results"] and page == 1:
            raise self._client.error(f"got no answer from its engines ({excerpt(failed_engines)})", "Run again later.")
        results = [
            [result["url"], short_text(result.get("title")), short_text(result.get("content")), _score(result)]
            for result in objects_in(answer, "results")[:MAX_HITS_PER_PAGE]
            if is_web_url(result.get("url"))
        ]
        # Nothing found today may be found tomorrow, and an instance that is starting up finds nothing.
        if results:
            self._cache.put(key, results)
        return results


def _score(result: dict[str, Any]) -> float | None:
    score = result.get("score")
    return float(score) if isinstance(score, int | float) and abs(score) < 1e9 and math.isfinite(score) else None
