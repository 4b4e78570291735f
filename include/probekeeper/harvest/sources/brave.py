"""Brave's web search. Its replies are never cached: storing them needs a plan that grants it."""

import html
import logging
import re
from collections.abc import Iterator
from typing import Any

from probekeeper.harvest.sources.base import (
    Hit,
    Query,
    Source,
    is_web_url,
    language_of,
    search_terms,
    short_text,
)
from probekeeper.services.client import Service, ServiceClient, objects_in
from probekeeper.services.exchange import Reply
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

MAX_PAGES = 2
_PAGE_SIZE = 20
_NO_REQUESTS_LEFT = ("has no requests left this month", "Raise the plan's limit, or wait.")

# Brave answers 422 to any other value.
_COUNTRIES = frozenset(re.findall("..", "ARAUATBEBRCACLDKFIFRDEHKINIDITJPKRMYMXNLNZNOCNPLPTPHRUSAZAESSECHTWTRGBUS"))
_LANGUAGES = {
    code: code
    for code in re.findall(
        r"\w+",
        "ar eu bn bg ca hr cs da nl en et fi fr gl de gu he hi hu is it kn ko lv lt ms ml mr nb pl pa ro ru sr sk sl "
        "es sv ta te th tr uk vi",
    )
} | {"zh": "zh-hans", "ja": "jp", "pt": "pt-br", "no": "nb"}
_REGIONAL = {("zh", "TW"): "zh-hant", ("zh", "HK"): "zh-hant", ("zh", "MO"): "zh-hant", ("pt", "PT"): "pt-pt"}


def open_source(ws: Workspace) -> Source | None:
    settings = ws.settings
    if not settings.brave_key:
        return None
    # The smallest plans allow one request a second.
    service = Service("Brave Search", settings.brave_url, "brave_url", 1.1, cool_off=1.1, budget=settings.brave_budget)
    return BraveSource(ServiceClient(ws.db, service, settings.contact), settings.brave_key.get_secret_value())


class BraveSource:
    name = "brave"

    def __init__(self, client: ServiceClient, key: str) -> None:
        self._client = client
        self._headers = {"X-Subscription-Token": key.strip(), "Accept": "application/json"}
        self._month_is_spent = False
        self._languages_skipped: set[str] = set()

    def search(self, query: Query) -> Iterator[Hit]:
        if not (terms := search_terms(query)):
            return
        country, language = (query.country or "").upper(), language_of(query) or ""
        # With no language of its own Brave prefers English, which is of no use to a list. A phrase is still found.
        if language and language not in _LANGUAGES and query.list_name and not query.exact:
            if language not in self._languages_skipped:
                self._languages_skipped.add(language)
                log.warning("Brave cannot search in the language %s, so it gets only phrases. Try SearXNG.", language)
            return
        params = {
            "q": terms,
            "count": _PAGE_SIZE,
            "country": country if country in _COUNTRIES else "ALL",
            "search_lang": _REGIONAL.get((language, country)) or _LANGUAGES.get(language),
            "safesearch": "off",
            "spellcheck": "false",
            "text_decorations": "false",
            "result_filter": "web",
        }
        for page in range(MAX_PAGES):
            answer = self._ask(params | {"offset": page})
            for result in objects_in(answer, "web", "results")[:_PAGE_SIZE]:
                if is_web_url(result.get("url")):
                    title, snippet = (
                        short_text(html.unescape(short_text(result.get(part)))) for part in ("title", "description")
                    )
                    yield Hit(result["url"], self.name, query.text, title, snippet)
            if not (isinstance(about := answer.get("query"), dict) and about.get("more_results_available")):
                return

    def _ask(self, params: dict[str, Any]) -> dict[str, Any]:
        if self._month_is_spent:
            self._client.give_up(*_NO_REQUESTS_LEFT)
        reply = self._client.get(self._client.service.url, params, self._headers, is_answer=_ends_the_month)
        self._month_is_spent = _ends_the_month(reply)
        if reply.status in (401, 403) or (reply.status == 422 and "TOKEN_INVALID" in reply.text):
            self._client.give_up("refused the key", "Check brave_key.")
        if reply.status in (402, 429):
            self._client.give_up(*_NO_REQUESTS_LEFT)
        answer: dict[str, Any] = self._client.json_of(reply)
        if "query" not in answer and "web" not in answer:
            raise self._client.error("sent a reply without results")
        return answer


def _ends_the_month(reply: Reply) -> bool:
    """Whether the month's requests are spent. Each header holds "second, month"; a limit of 0 means none."""
    limit, remaining = (
        reply.headers.get(f"x-ratelimit-{name}", "").partition(",")[2].strip() for name in ("limit", "remaining")
    )
    return remaining == "0" and limit != "0"
