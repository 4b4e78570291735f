"""What the pages read: the state of the lists, and the changes that probes do not have yet."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Select, func, select

from probekeeper.curation.proposals import State
from probekeeper.errors import ProbekeeperError
from probekeeper.publish.changes import Change, ChangeKind
from probekeeper.publish.manifest import Manifest
from probekeeper.publish.publisher import is_held
from probekeeper.publish.releases import current_release, load_list
from probekeeper.store.schema.lists import (
    curated_lists,
    current_category,
    entries,
    is_curated,
    is_listed,
    is_watched,
    lists,
    proposals,
)
from probekeeper.store.schema.observations import captures, urls
from probekeeper.urls import without_credentials
from probekeeper.workspace import Workspace

PAGE_SIZE = 100


@dataclass(slots=True)
class Health:
    name: str
    statuses: Counter[str] = field(default_factory=Counter)
    # Open proposals by action.
    waiting: Counter[str] = field(default_factory=Counter)
    urgent: int = 0


@dataclass(frozen=True, slots=True)
class ResultPage:
    rows: list[Any]
    number: int
    total: int

    @property
    def last(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))


def paged(connection: Connection, query: Select[Any], number: int) -> ResultPage:
    total = connection.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
    number = min(max(number, 1), ResultPage([], 1, total).last)
    return ResultPage(list(connection.execute(query.limit(PAGE_SIZE).offset((number - 1) * PAGE_SIZE))), number, total)


def health(connection: Connection, list_name: str | None = None) -> list[Health]:
    """Counts each list's statuses and proposals. The lists that need a curator most come first."""
    names = select(lists.c.name)
    statuses = select(entries.c.list_name, urls.c.status, func.count()).join(urls).where(is_listed)
    kind = proposals.c.list_name, proposals.c.action, proposals.c.urgent
    waiting = select(*kind, func.count()).where(proposals.c.state == State.OPEN)
    if list_name:
        names = names.where(lists.c.name == list_name)
        statuses = statuses.where(entries.c.list_name == list_name)
        waiting = waiting.where(proposals.c.list_name == list_name)
    found = {name: Health(name) for name in connection.scalars(names)}
    for name, status, count in connection.execute(statuses.group_by(entries.c.list_name, urls.c.status)):
        found[name].statuses[status] = count
    for name, action, urgent, count in connection.execute(waiting.group_by(*kind)):
        found[name].waiting[action] += count
        found[name].urgent += count * urgent
    return sorted(found.values(), key=lambda item: (-item.urgent, -item.waiting.total(), item.name))


def rows_of(list_name: str | None = None, status: str = "", search: str = "") -> Select[Any]:
    """Returns a query for listed and retired rows, each with the title of its last good page."""
    query = (
        select(
            *urls.c["id", "url", "status", "reason", "pinned", "last_good_at"],
            *entries.c["list_name", "retired", "notes", "date_added"],
            current_category,
            captures.c.title,
        )
        .select_from(entries.join(urls).outerjoin(captures, captures.c.id == urls.c.last_good_capture_id))
        .where(is_watched)
        .order_by(entries.c.list_name, entries.c.position.nulls_last(), entries.c.id)
    )
    if list_name:
        query = query.where(entries.c.list_name == list_name)
    if status:
        query = query.where(entries.c.retired if status == "retired" else (urls.c.status == status) & is_listed)
    if search:
        columns = (urls.c.url, entries.c.notes, captures.c.title)
        url, notes, title = (column.icontains(search, autoescape=True) for column in columns)
        query = query.where(url | notes | title)
    return query


# A decision is dated a moment before a release can see it.
_OVERLAP = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Unpublished:
    changes: list[Change] = field(default_factory=list)
    is_held: bool = False
    # Why the release could not be compared.
    fault: str = ""


def find_unpublished(ws: Workspace, *, thorough: bool = False) -> Unpublished:
    """Compares rows with the current release, so a decision that was undone in time counts for nothing.

    Unless `thorough`, it is quick enough for every page: it reads only the lists that were changed since.
    """
    try:
        release = current_release(ws.published)
        held = release is not None and is_held(ws.published, release)
        if held and not thorough:
            return Unpublished(is_held=True)
        with ws.db.read() as connection:
            names = set(connection.scalars(curated_lists))
            if release and (thorough or release.restores or release.created_at > ws.now()):
                names |= release.lists.keys()
            elif release:
                changed = select(entries.c.list_name).where(entries.c.changed_at >= release.created_at - _OVERLAP)
                names = (names ^ release.lists.keys()) | set(connection.scalars(changed.where(is_curated).distinct()))
            changes = [change for name in sorted(names) for change in _compare(ws, connection, release, name)]
        return Unpublished(changes, held)
    except ProbekeeperError as error:
        # Curators can go on deciding while the published store is down.
        return Unpublished(fault=without_credentials(str(error)))


def _compare(ws: Workspace, connection: Connection, release: Manifest | None, name: str) -> list[Change]:
    query = select(urls.c.url, is_listed.label("listed"), current_category, entries.c.change_reason).join(entries)
    rows = connection.execute(query.where(entries.c.list_name == name, is_curated)).all()
    reasons = {row.url: row.change_reason for row in rows}
    now = {row.url: row.category_code for row in rows if row.listed}
    before = {item.row.url: item.row.category_code for item in load_list(ws.published, release, name)}
    kinds = dict.fromkeys(before, ChangeKind.REMOVED)
    kinds |= {url: ChangeKind.EDITED if url in before else ChangeKind.ADDED for url in now}
    changed = (url for url in kinds if before.get(url) != now.get(url))
    return [Change(name, kinds[url], url, "", reasons.get(url) or "") for url in changed]
