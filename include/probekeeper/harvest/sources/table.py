"""Opens the search sources that the settings turn on."""

import logging
from collections.abc import Collection
from datetime import timedelta

from sqlalchemy import select

from probekeeper.harvest.sources.base import Source
from probekeeper.harvest.sources.brave import BraveSource, brave_service
from probekeeper.harvest.sources.gdelt import GdeltSource, gdelt_service
from probekeeper.harvest.sources.searxng import SearxngSource, searxng_service
from probekeeper.harvest.sources.suggestions import SuggestionsSource
from probekeeper.harvest.sources.wikipedia import WikipediaSource, wikipedia_service
from probekeeper.services.client import Service, ServiceClient
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.schema.lists import lists
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# Long enough for a retried task, short enough that tomorrow's run sees new results.
_SEARCH_CACHE_AGE = timedelta(hours=20)
_ARTICLE_CACHE_AGE = timedelta(days=30)


def open_sources(ws: Workspace, only: Collection[str] | None = None) -> list[Source]:
    """Open them once a run: each remembers its budget, and whether its service is down."""
    settings = ws.settings
    wanted = {name for name in settings.harvest_sources if only is None or name in only}
    cache = ReplyCache(ws.db, "search/1", ws.now, _SEARCH_CACHE_AGE)
    cache.drop_expired()

    def client(service: Service) -> ServiceClient:
        return ServiceClient(ws.db, service, settings.contact)

    sources: list[Source] = []
    if "searxng" in wanted and settings.searxng_url:
        sources.append(SearxngSource(client(searxng_service(settings.searxng_url, settings.query_budget)), cache))
    if "wikipedia" in wanted:
        wikipedia = client(wikipedia_service(settings.wikipedia_url, settings.query_budget, bool(settings.contact)))
        if not settings.contact and not wikipedia.is_local:
            log.warning("Wikipedia answers only 10 requests a minute until you set contact to your e-mail address.")
        articles = ReplyCache(ws.db, "wikipedia-articles/1", ws.now, _ARTICLE_CACHE_AGE)
        articles.drop_expired()
        sources.append(WikipediaSource(wikipedia, cache, articles))
    if "gdelt" in wanted:
        sources.append(GdeltSource(client(gdelt_service(settings.gdelt_url, settings.query_budget)), cache, ws.now))
    if "brave" in wanted and settings.brave_key:
        key = settings.brave_key.get_secret_value()
        sources.append(BraveSource(client(brave_service(settings.brave_url, settings.brave_budget)), key))
    if "suggestions" in wanted and settings.suggestions_file:
        with ws.db.read() as connection:
            list_names = set(connection.scalars(select(lists.c.name)))
        sources.insert(0, SuggestionsSource(settings.path(settings.suggestions_file), list_names))
    return sources
