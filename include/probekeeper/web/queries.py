"""What the pages read from the database, for the lists that a person may see."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, case, func, select

from probekeeper.curation.proposals import Action, State, Strength
from probekeeper.curation.rights import Rights
from probekeeper.store.schema.lists import (
    current_category,
    decisions,
    entries,
    is_curated,
    is_listed,
    is_watched,
    lists,
    proposals,
)
from probekeeper.store.schema.observations import captures, urls
from probekeeper.store.schema.topics import page_topics
from probekeeper.web.search import matcher

PAGE_SIZE = 100
_EXAMPLES = 4
_EXAMPLES_WEIGHED = 30


@dataclass(slots=True)
class Health:
    name: str
    study_only: bool
    statuses: Counter[str] = field(default_factory=Counter)
    # Open proposals by action.
    waiting: Counter[str] = field(default_factory=Counter)
    urgent: int = 0
    confirmed_dead: int = 0
    # How long the oldest proposal has waited.
    days_waiting: int = 0


@dataclass(frozen=True, slots=True)
class ResultPage:
    rows: Sequence[Any]
    number: int
    total: int

    @property
    def last(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))


def paged(connection: Connection, query: Select[Any], number: int) -> ResultPage:
    total = connection.scalar(select(func.count()).select_from(query.order_by(None).subquery())) or 0
    number = min(number, ResultPage([], 1, total).last)
    return ResultPage(connection.execute(query.limit(PAGE_SIZE).offset((number - 1) * PAGE_SIZE)).all(), number, total)


def searched(
    connection: Connection, query: Select[Any], number: int, search: str, key: Any, *columns: Any
) -> ResultPage:
    """Gives a page of the rows that have the text in one of the columns. SQL could fold only Latin letters' case."""
    if not search.strip():
        return paged(connection, query, number)
    matches = matcher(search)
    found = [row[0] for row in connection.execute(query.with_only_columns(key, *columns)) if matches(row[1:])]
    number = min(number, ResultPage([], 1, len(found)).last)
    shown = query.where(key.in_(found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]))
    return ResultPage(connection.execute(shown).all(), number, len(found))


def health(connection: Connection, now: datetime, rights: Rights, list_name: str | None = None) -> list[Health]:
    """Counts each list's statuses and proposals. The lists that need a curator most come first."""

    def chosen(name: Any) -> Any:
        return name == list_name if list_name else rights.among_own(name)

    found = {
        row.name: Health(row.name, row.study_only)
        for row in connection.execute(select(lists).where(chosen(lists.c.name)))
    }
    statuses = select(entries.c.list_name, urls.c.status, func.count()).join(urls).where(is_listed)
    for name, status, count in connection.execute(
        statuses.where(chosen(entries.c.list_name)).group_by(entries.c.list_name, urls.c.status)
    ):
        found[name].statuses[status] = count
    kind = proposals.c["list_name", "action", "urgent", "strength"]
    counts = func.count().label("number"), func.min(proposals.c.created_at).label("oldest")
    waiting = select(*kind, *counts).where(proposals.c.state == State.OPEN)
    for row in connection.execute(waiting.where(chosen(proposals.c.list_name)).group_by(*kind)):
        item = found[row.list_name]
        item.waiting[row.action] += row.number
        item.urgent += row.number * row.urgent
        item.confirmed_dead += row.number * (row.action == Action.RETIRE and row.strength == Strength.CONFIRMED)
        item.days_waiting = max(item.days_waiting, (now - row.oldest).days)
    return sorted(found.values(), key=lambda item: (-item.urgent, -item.waiting.total(), item.name))


def rows_of(rights: Rights, status: str = "", category: str = "", pin: str = "") -> Select[Any]:
    """Returns a query for listed and retired rows, each with the title of its last good page."""
    query = (
        select(
            *urls.c["id", "url", "status", "reason", "pinned", "last_good_at"],
            *entries.c["list_name", "retired", "notes", "date_added"],
            current_category,
            *captures.c["title", "language"],
        )
        .select_from(entries.join(urls).outerjoin(captures, captures.c.id == urls.c.last_good_capture_id))
        .where(is_watched, rights.among_own(entries.c.list_name))
        .order_by(entries.c.list_name, entries.c.position.nulls_last(), entries.c.id)
    )
    if status:
        query = query.where(entries.c.retired if status == "retired" else (urls.c.status == status) & is_listed)
    if category:
        query = query.where(current_category == category)
    return query.where(urls.c.pinned == (pin == "pinned")) if pin else query


def find_rows(connection: Connection, query: Select[Any], number: int, search: str) -> ResultPage:
    return searched(connection, query, number, search, entries.c.id, urls.c.url, entries.c.notes, captures.c.title)


def decisions_for(rights: Rights, list_name: str = "") -> Select[Any]:
    """Returns a query for the log, newest first. A pin names no list, and shows on each that has its URL."""
    columns: dict[str, Any] = dict(decisions.c.items())
    if not rights.everywhere:
        # Anybody could read a pin's name and note by adding its URL to their own list.
        elsewhere = select(entries.c.id).join(urls).where(urls.c.url == decisions.c.url, is_curated)
        is_closed = decisions.c.list_name.is_(None) & elsewhere.where(~rights.among_own(entries.c.list_name)).exists()
        for name, shown in (("actor", "a curator"), ("undone_by", "a curator"), ("note", "")):
            columns[name] = case((is_closed, shown), else_=columns[name]).label(name)
    query = select(*columns.values(), proposals.c.target).select_from(decisions.outerjoin(proposals))
    if list_name or not rights.everywhere:
        names = [list_name] if list_name else list(rights.by_list)
        theirs = select(urls.c.url).join(entries).where(entries.c.list_name.in_(names), is_watched)
        is_about_their_url = decisions.c.list_name.is_(None) & decisions.c.url.in_(theirs)
        query = query.where(decisions.c.list_name.in_(names) | is_about_their_url)
    return query.order_by(decisions.c.id.desc())


def find_decisions(connection: Connection, query: Select[Any], number: int, search: str) -> ResultPage:
    texts = query.selected_columns["url", "actor", "action", "outcome", "note"]
    return searched(connection, query, number, search, decisions.c.id, *texts, proposals.c.target)


def topic_examples(connection: Connection, rights: Rights) -> dict[int, list[Any]]:
    """Returns a few sites that are plainly of each topic."""
    is_own = select(entries.c.id).where(entries.c.url_id == page_topics.c.url_id, is_listed)
    place = func.row_number().over(partition_by=page_topics.c.topic_id, order_by=page_topics.c.url_id).label("place")
    ranked = select(page_topics, place).where(is_own.where(rights.among_own(entries.c.list_name)).exists()).subquery()
    query = (
        select(*ranked.c["topic_id", "weights", "language"], *urls.c["id", "url"], captures.c.title)
        .join_from(ranked, urls, urls.c.id == ranked.c.url_id)
        .outerjoin(captures, captures.c.id == urls.c.last_good_capture_id)
        .where(ranked.c.place <= _EXAMPLES_WEIGHED, ranked.c.topic_id.is_not(None))
    )
    found = defaultdict(list)
    for row in sorted(connection.execute(query), key=lambda row: -max((row.weights or {0: 0}).values())):
        found[row.topic_id].append(row)
    return {topic: rows[:_EXAMPLES] for topic, rows in found.items()}
