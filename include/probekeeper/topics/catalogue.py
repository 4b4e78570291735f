"""Topics as curators know them: ids, names, keywords and merges. Each change is logged as a decision."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, func, select, update

from probekeeper.curation.decisions import Decider
from probekeeper.errors import ConflictError, InputError
from probekeeper.store.database import hold_until_commit, storable, upsert
from probekeeper.store.schema.topics import page_topics, topics
from probekeeper.topics.labels import topic_label
from probekeeper.topics.model import merge_weights
from probekeeper.workspace import Workspace

MAX_NAME_LENGTH = 80
_MAX_ID = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Topic:
    id: int
    name: str | None
    # By language, best first.
    keywords: Mapping[str, list[str]]
    # Pages whose main topic it is.
    pages: int
    merged: tuple[int, ...] = ()

    @property
    def label(self) -> str:
        return topic_label(self.id, self.name, self.keywords)


def load_merges(connection: Connection) -> dict[int, int]:
    merged = select(topics.c.id, topics.c.merged_into).where(topics.c.merged_into.is_not(None))
    return {row.id: row.merged_into for row in connection.execute(merged)}


def load_topics(connection: Connection) -> dict[int, Topic]:
    """Returns the newest model's topics, with those that were merged folded into one."""
    rows = connection.execute(select(topics).order_by(topics.c.id)).all()
    counted = select(page_topics.c.topic_id, func.count().label("pages")).group_by(page_topics.c.topic_id)
    pages = {row.topic_id: row.pages for row in connection.execute(counted)}
    found = {}
    for row in rows:
        parts = [part for part in rows if part.active and (part.merged_into or part.id) == row.id]
        if parts:
            keywords = _interleave([part.keywords or {} for part in parts])
            merged = tuple(part.id for part in parts if part.id != row.id)
            found[row.id] = Topic(row.id, row.name, keywords, pages.get(row.id, 0), merged)
    return found


def save_topics(connection: Connection, keywords: Mapping[int, Mapping[str, list[str]]]) -> None:
    """Makes these the active topics. Names and merges stay."""
    connection.execute(update(topics).values(active=False))
    insert = upsert(connection, topics)
    statement = insert.on_conflict_do_update(
        index_elements=["id"], set_={"keywords": insert.excluded.keywords, "active": True}
    )
    connection.execute(
        statement, [{"id": topic, "keywords": words, "active": True} for topic, words in keywords.items()]
    )


def name_topic(ws: Workspace, actor: str, topic_id: int, name: str, was: str | None = None) -> None:
    """Names a topic. Refuses if its name is no longer `was`, the one that the curator saw."""
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), actor)
        topic = load_topics(connection).get(topic_id)
        if topic and was not in (None, topic.name or ""):
            raise ConflictError(f"Someone has just renamed this topic to {topic.label}. Reload, and look again.")
        tidy = " ".join(storable(name).split())
        if len(tidy) > MAX_NAME_LENGTH:
            raise InputError(f"A topic's name may have {MAX_NAME_LENGTH} characters. Shorten it.")
        connection.execute(
            update(topics).where(topics.c.id == _group_of(connection, topic_id)).values(name=tidy or None)
        )
        decider.record("name topic", f"{topic_id}: {name}")


def merge_topics(ws: Workspace, actor: str, topic_id: int, into: int) -> tuple[int, list[int]]:
    """Makes two topics count as one, with their probabilities summed. Returns the one that moved, and all its parts."""
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), actor)
        hold_until_commit(connection, "topic merges")
        source, target = _group_of(connection, topic_id), _group_of(connection, into)
        if source == target:
            raise InputError(f"Topics {topic_id} and {into} are one topic already.")
        members = (topics.c.id == source) | (topics.c.merged_into == source)
        parts = list(connection.scalars(select(topics.c.id).where(members)))
        connection.execute(update(topics).where(members).values(merged_into=target))
        name = connection.scalar(select(topics.c.name).where(topics.c.id == source))
        connection.execute(update(topics).where(topics.c.id == target, topics.c.name.is_(None)).values(name=name))
        changes = []
        for row in connection.execute(select(page_topics.c.url_id, page_topics.c.weights)).all():
            if str(source) in (row.weights or {}):
                weights = merge_weights({int(topic): p for topic, p in row.weights.items()}, {source: target})
                changes.append({"page": row.url_id, "weights": weights, "topic_id": next(iter(weights))})
        if changes:
            connection.execute(update(page_topics).where(page_topics.c.url_id == bindparam("page")), changes)
        decider.record("merge topics", f"{topic_id} into {into}")
    return source, parts


def separate_topic(ws: Workspace, actor: str, topic_id: int, into: int = 0, parts: Collection[int] = ()) -> None:
    """Undoes a merge, if it is still the one with `into`. `parts` leave with it. Pages return at the next fit."""
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), actor)
        if (group := _group_of(connection, topic_id)) == topic_id:
            raise InputError(f"Topic {topic_id} is not merged into another.")
        if into and _group_of(connection, into) != group:
            raise ConflictError(f"Topic {topic_id} has been merged into {group} since. Reload, and look again.")
        leaving = topics.c.id.in_([part for part in parts if part <= _MAX_ID]), topics.c.merged_into == group
        connection.execute(update(topics).where(*leaving).values(merged_into=topic_id))
        # A topic with no name takes that of one which is merged into it, and now gives it back.
        if name := connection.scalar(select(topics.c.name).where(topics.c.id == topic_id)):
            connection.execute(update(topics).where(topics.c.id == group, topics.c.name == name).values(name=None))
        connection.execute(update(topics).where(topics.c.id == topic_id).values(merged_into=None))
        decider.record("separate topic", str(topic_id))


def _group_of(connection: Connection, topic_id: int) -> int:
    row = connection.execute(select(topics).where(topics.c.id == min(max(topic_id, 0), _MAX_ID))).first()
    if row is None:
        raise InputError(f"There is no topic {topic_id}. `probekeeper topics list` shows them.")
    return row.merged_into or row.id


def _interleave(parts: list[Mapping[str, list[str]]]) -> dict[str, list[str]]:
    ranked: dict[str, list[tuple[int, str]]] = {}
    for part in parts:
        for language, words in part.items():
            ranked.setdefault(language, []).extend(enumerate(words))
    return {language: list(dict.fromkeys(word for _rank, word in sorted(words))) for language, words in ranked.items()}
