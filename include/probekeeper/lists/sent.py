"""Follows the changes that were sent upstream, until each is merged or declined."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, select

from probekeeper.errors import InputError
from probekeeper.lists.cleaning import clean_url
from probekeeper.store.database import batches, hold_until_commit, upsert
from probekeeper.store.schema.lists import entries, lists, sent_changes
from probekeeper.store.schema.observations import urls
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)


class RowChange(StrEnum):
    # A move is the removal of its old address.
    REMOVAL = "removal"
    ADDITION = "addition"
    CATEGORY = "category"


class Answer(StrEnum):
    SENT = "sent"
    MERGED = "merged"
    DECLINED = "declined"


@dataclass(frozen=True, slots=True)
class SentChange:
    list_name: str
    url: str
    change: str
    # The new address or category, if any.
    becomes: str
    # Changes that were sent together share it.
    sent_at: datetime
    state: str = Answer.SENT
    set_by_hand: bool = False

    def is_in(self, upstream: Mapping[str, str]) -> bool:
        """Returns whether upstream's list, given as each URL's category, has this change."""
        if self.change == RowChange.CATEGORY:
            return upstream.get(self.url, self.becomes) == self.becomes
        return (self.url in upstream) == (self.change == RowChange.ADDITION)


def answered(sent: Sequence[SentChange], upstream: Mapping[str, str]) -> list[SentChange]:
    """Returns a list's changes, each in the state that upstream's list shows.

    A change is declined if upstream took it back, or merged without it at least half of what was sent with it. Fewer
    could be the work of another contributor, who found the same dead sites.
    """
    sizes = Counter(change.sent_at for change in sent)
    merged = Counter(change.sent_at for change in sent if change.is_in(upstream))

    def state_of(change: SentChange) -> Answer:
        if change.is_in(upstream):
            return Answer.MERGED
        if change.set_by_hand:
            return Answer(change.state)
        is_passed_over = 2 * merged[change.sent_at] >= sizes[change.sent_at]
        return Answer.DECLINED if is_passed_over or change.state != Answer.SENT else Answer.SENT

    return [
        replace(change, state=state_of(change), set_by_hand=change.set_by_hand and not change.is_in(upstream))
        for change in sent
    ]


def load_sent(connection: Connection, list_name: str | None = None) -> list[SentChange]:
    query = select(sent_changes).order_by(*sent_changes.c["list_name", "sent_at", "url"])
    if list_name:
        query = query.where(sent_changes.c.list_name == list_name)
    return [SentChange(**row) for row in connection.execute(query).mappings()]


def save_sent(connection: Connection, changes: Iterable[SentChange]) -> None:
    insert = upsert(connection, sent_changes)
    replaced = {name: insert.excluded[name] for name in ("becomes", "sent_at", "state", "set_by_hand")}
    statement = insert.on_conflict_do_update(index_elements=["list_name", "url", "change"], set_=replaced)
    for batch in batches(map(asdict, changes)):
        connection.execute(statement, batch)


def note_answers(connection: Connection, list_name: str) -> None:
    """Notes what the list, as just imported, shows of the changes that were sent."""
    if not (sent := load_sent(connection, list_name)):
        return
    theirs = select(urls.c.url, entries.c.category_code).join_from(entries, urls)
    rows = connection.execute(theirs.where(entries.c.list_name == list_name, entries.c.in_upstream))
    pairs = list(zip(sent, answered(sent, {row.url: row.category_code for row in rows}), strict=True))
    save_sent(connection, (after for before, after in pairs if after != before))
    if news := Counter(after.state for before, after in pairs if after.state != before.state):
        log.log(
            logging.WARNING if news[Answer.DECLINED] else logging.INFO,
            "Changes to %s that upstream has merged: %d; declined: %d. `probekeeper sent %s` lists them.",
            *(list_name, news[Answer.MERGED], news[Answer.DECLINED], list_name),
        )


def sent_records(ws: Workspace, list_name: str, named: Collection[str] = ()) -> list[dict[str, Any]]:
    """Returns the changes to these URLs, or to the whole list, for people."""
    wanted = set(map(clean_url, named))
    with ws.db.read() as connection:
        sent = _sent_for(connection, list_name)
    return [
        {"list": one.list_name} | {key: getattr(one, key) for key in ("url", "change", "becomes", "state", "sent_at")}
        for one in sent
        if one.url in wanted or not wanted
    ]


def mark_sent(ws: Workspace, list_name: str, named: Collection[str], state: str) -> None:
    """Sets the state of the changes to these URLs, or of all that upstream has not merged."""
    if (state := state.lower()) not in list(Answer):
        raise InputError(f"{state[:30]} is not a state. Choose from {', '.join(Answer)}.")
    wanted = set(map(clean_url, named))
    with ws.db.write() as connection:
        hold_until_commit(connection, "curation")
        sent, now = _sent_for(connection, list_name), ws.now()
        chosen = [one for one in sent if (one.url in wanted if wanted else one.state != Answer.MERGED)]
        chosen += [_unrecorded(connection, list_name.lower(), url, now) for url in wanted - {one.url for one in sent}]
        if state == Answer.SENT:
            # They start again, apart from the changes beside which they were passed over.
            chosen = [replace(one, sent_at=now) for one in chosen]
        save_sent(connection, (replace(one, state=state, set_by_hand=state != Answer.SENT) for one in chosen))


def _sent_for(connection: Connection, list_name: str) -> list[SentChange]:
    """A theme list's changes include those that it offered to its country's file."""
    name = list_name.lower()
    found = connection.execute(select(lists).where(lists.c.name == name)).first()
    sent = load_sent(connection, name)
    if found is None and not sent:
        raise InputError(f"There is no list named {list_name}. A list is named after the file that it came from.")
    if found and found.country and found.country != name:
        own = set(connection.scalars(select(urls.c.url).join(entries).where(entries.c.list_name == name)))
        sent += [one for one in load_sent(connection, found.country) if one.url in own]
    return sent


def _unrecorded(connection: Connection, list_name: str, url: str, now: datetime) -> SentChange:
    """Returns the change to a row that was sent in some other way."""
    query = select(entries).join(urls).where(entries.c.list_name == list_name, urls.c.url == url)
    entry = connection.execute(query).first()
    if entry and entry.retired:
        return SentChange(list_name, url, RowChange.REMOVAL, "", now)
    if entry and entry.added_here:
        return SentChange(list_name, url, RowChange.ADDITION, entry.category_override or entry.category_code, now)
    if entry and entry.category_override:
        return SentChange(list_name, url, RowChange.CATEGORY, entry.category_override, now)
    raise InputError(f"No change to {url} was made on {list_name}. `probekeeper sent {list_name}` lists the changes.")
