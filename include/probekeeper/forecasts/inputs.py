"""Reads what the forecasts learn from: each URL's captures, and what curators removed or chose to keep."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import select

from probekeeper.curation.opinions import is_opinion
from probekeeper.curation.proposals import POLICY, Action, State
from probekeeper.errors import InputError, ServiceError
from probekeeper.forecasts.features import Look
from probekeeper.forecasts.ranking import Past
from probekeeper.history.lifetimes import day_number
from probekeeper.history.timelines import is_evidence
from probekeeper.lists import git
from probekeeper.lists.clones import repository_root
from probekeeper.lists.importing import git_cache
from probekeeper.lists.removals import Removal, find_removals
from probekeeper.progress import progress
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import decisions, entries, is_listed, lists
from probekeeper.store.schema.observations import captures, urls
from probekeeper.urls import site_of, spelling_key
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)


class ListedUrl(NamedTuple):
    """A URL that is or was on a list."""

    url: str
    host: str
    spelling: str
    first_listed_on: float | None
    is_listed: bool


class Labels(NamedTuple):
    # Days since 1970, by URL id.
    removed_on: dict[int, float]
    kept_on: dict[int, float]
    removals_in_git: int


def load_listed_urls(ws: Workspace) -> dict[int, ListedUrl]:
    found: dict[int, ListedUrl] = {}
    query = select(urls.c.id, urls.c.url, urls.c.host, urls.c.spelling, entries.c.date_added, is_listed)
    with ws.db.read() as connection:
        for url_id, url, host, spelling, added, listed in connection.execute(query.join_from(entries, urls)):
            days = [day_number(added)]
            if other := found.get(url_id):
                days.append(other.first_listed_on)
                listed = listed or other.is_listed
            first = min((day for day in days if day is not None), default=None)
            found[url_id] = ListedUrl(url, host, spelling, first, bool(listed))
    return dict(sorted(found.items()))


def read_pasts(ws: Workspace, wanted: Mapping[int, ListedUrl]) -> Iterator[Past]:
    """Yields each URL's history, a batch at a time: the captures of all URLs would not fit in memory."""
    query = select(*captures.c["url_id", "captured_at", "verdict", "change"]).where(is_evidence)
    with progress("Reading histories", len(wanted)) as advance:
        for batch in batches(wanted, 200):
            looks = defaultdict(list)
            with ws.db.read() as connection:
                for url_id, at, verdict, change in connection.execute(
                    query.where(captures.c.url_id.in_(batch)).order_by(captures.c.url_id, captures.c.captured_at)
                ):
                    looks[url_id].append(Look(_day(at), verdict, change))
            for url_id in batch:
                listed = wanted[url_id]
                yield Past(url_id, site_of(listed.host), listed.first_listed_on, listed.is_listed, looks[url_id])
            advance(len(batch))


def load_labels(ws: Workspace, listed: Mapping[int, ListedUrl]) -> Labels:
    """Reads what curators removed or kept. The policy's retirements are left out: they only repeat verdicts."""
    with ws.db.read() as connection:
        origins = {row.name: row.origin for row in connection.execute(select(lists))}
        decided = connection.execute(
            select(urls.c.id, *decisions.c["action", "outcome", "decided_at"])
            .join_from(decisions, urls, decisions.c.url == urls.c.url)
            .where(decisions.c.actor != POLICY, ~is_opinion, decisions.c.undone_at.is_(None))
            .order_by(decisions.c.id)
        ).all()

    removals = [removal for removal in _git_removals(ws, set(origins.values()) - {""}) if removal.list_name in origins]
    still_listed = {url.spelling for url in listed.values() if url.is_listed}
    # One that is still listed somewhere left as a duplicate, or came back.
    departed = {url.spelling: url_id for url_id, url in listed.items() if url.spelling not in still_listed}
    removed_on: dict[int, float] = {}
    for removal in sorted(removals, key=lambda removal: removal.at):
        if (url_id := departed.get(spelling_key(removal.url))) is not None:
            removed_on[url_id] = _day(removal.at)

    kept_on: dict[int, float] = {}
    for url_id, action, outcome, at in decided:
        if url_id not in listed:
            continue
        if (action, outcome) == (Action.RETIRE, State.APPROVED):
            removed_on[url_id] = min(_day(at), removed_on.get(url_id, _day(at)))
            kept_on.pop(url_id, None)
        elif (action, outcome) in (
            (Action.RETIRE, State.REJECTED),
            (Action.PIN, State.APPROVED),
            (Action.RESTORE, State.APPROVED),
        ):
            kept_on[url_id] = _day(at)
            removed_on.pop(url_id, None)
    return Labels(removed_on, kept_on, len(removals))


def _git_removals(ws: Workspace, origins: set[str]) -> list[Removal]:
    remotes = {origin for origin in origins if git.is_git_location(origin)}
    folders = {path if (path := Path(origin)).is_dir() else path.parent for origin in origins - remotes}
    in_git = (folder for folder in folders if folder.is_dir() and repository_root(folder.resolve()))
    found = []
    places: list[str | Path] = [*sorted(remotes), *sorted(in_git)]
    for place in places:
        try:
            if isinstance(place, Path):
                found += find_removals(place)
            else:
                with git.checked_out(place, git_cache(ws), history=True) as folder:
                    found += find_removals(folder)
        except (InputError, ServiceError) as error:
            log.warning("Going on without the removals in one history: %s", error)
    return found


def _day(at: datetime) -> float:
    return at.timestamp() / 86400
