"""What the pages read from the database."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Select, func, select

from probekeeper.curation.proposals import State
from probekeeper.store.schema.lists import current_category, entries, is_listed, is_watched, lists, proposals
from probekeeper.store.schema.observations import captures, urls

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
