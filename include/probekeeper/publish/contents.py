"""Takes the next release's lists out of the database."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from typing import Any

import orjson
from sqlalchemy import Executable, select

from probekeeper.categories import CATEGORIES
from probekeeper.curation.safety import Safety
from probekeeper.lists.countries import stored_countries
from probekeeper.lists.records import Row
from probekeeper.lists.row_checks import Mark, RowCheck, checksum
from probekeeper.publish.manifest import ListFacts
from probekeeper.publish.publisher import ReleaseContents
from probekeeper.publish.records import ListState, PublishedRow
from probekeeper.store.schema.lists import DROP_LIST, curated_lists, decisions, entries, is_curated, is_listed, lists
from probekeeper.store.schema.observations import captures, urls
from probekeeper.store.schema.topics import page_topics, topics
from probekeeper.topics.labels import topic_label
from probekeeper.urls import without_credentials
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)


@contextmanager
def release_contents(ws: Workspace) -> Iterator[tuple[ReleaseContents, RowCheck]]:
    """One query reads every row, so a decision that touches two lists is never half in a release.

    The rows wait in a temporary file: uploading holds neither the database nor more than one list in memory.
    """
    with tempfile.TemporaryFile() as spool:
        places: dict[str, tuple[int, int]] = {}
        counted: dict[str, tuple[int, str]] = {}
        with ws.db.read_at_one_instant() as connection:
            check, safety = RowCheck(connection), Safety(ws.settings, stored_countries(connection))
            labels = {
                topic.id: topic_label(topic.id, topic.name, topic.keywords)
                for topic in connection.execute(select(topics))
            }
            found = connection.execute(_every_row().execution_options(yield_per=2000))
            for name, records in groupby(found, lambda record: record[0]):
                state = _list_state(name, records, labels, str(ws.settings.home), check)
                _withhold_unsafe(state, safety)
                counted[name] = len(state.listed), state.digest()
                places[name] = spool.tell(), spool.write(_packed(state))
            check.finish()
            known = connection.execute(curated_lists.add_columns(lists.c.licence, lists.c.credit)).all()
            dropped = frozenset(connection.scalars(select(decisions.c.note).where(decisions.c.action == DROP_LIST)))

        def load(name: str) -> ListState:
            if name not in places:
                return ListState(name, [])
            spool.seek(places[name][0])
            return _unpacked(name, spool.read(places[name][1]))

        facts = {}
        for name, licence, credit in sorted(known, key=lambda record: record[0]):
            rows, digest = counted.get(name) or (0, load(name).digest())
            licence, credit = ws.settings.licence or licence, ws.settings.credit or credit
            facts[name] = ListFacts(rows=rows, digest=digest, licence=licence, credit=credit)
        yield ReleaseContents(facts, load, dropped), check


def _every_row() -> Executable:
    return (
        select(
            entries.c.list_name,
            is_listed.label("is_listed"),
            urls.c.url,
            *entries.c["category_code", "category_description", "category_override"],
            *entries.c["date_added", "source", "notes", "change_reason"],
            *urls.c["status", "verdict", "reason", "last_good_at"],
            page_topics.c.topic_id,
            captures.c.language,
            *entries.c["id", "position", "in_upstream", "added_here", "retired"],
        )
        .join_from(entries, urls)
        .outerjoin(page_topics, page_topics.c.url_id == urls.c.id)
        .outerjoin(captures, captures.c.id == urls.c.last_good_capture_id)
        .where(is_curated)
        .order_by(entries.c.list_name, entries.c.position.asc().nulls_last(), entries.c.id)
    )


def _list_state(name: str, records: Iterable[Any], labels: dict[int, str], home: str, check: RowCheck) -> ListState:
    state = ListState(name, [])
    marks: dict[str, Mark] = {}
    entry_ids: dict[str, int] = {}
    for record in records:
        _, listed, url, code, description, override, added, source, notes, why, *seen = record
        status, verdict, reason, last_good_at, topic_id, language, entry_id, position, *standing = seen
        marks[url] = [checksum((code, description, added, source, notes), position), *standing, override]
        entry_ids[url] = entry_id
        if why:
            state.reasons[url] = publishable(why, home)
        if listed:
            if override:
                code, description = override, CATEGORIES.get(override, description)
            state.listed.append(
                PublishedRow(
                    Row(url, code, description, added, source, notes),
                    status,
                    verdict or "",
                    publishable(reason or "", home),
                    last_good_at.date().isoformat() if last_good_at else "",
                    labels.get(topic_id, ""),
                    language or "",
                )
            )
    check.add(name, marks, entry_ids)
    return state


def _withhold_unsafe(state: ListState, safety: Safety) -> None:
    """Leaves out a theme list's rows that its country's rules forbid, without waiting for a curator to retire them."""
    if not safety.is_theme_list(state.name):
        return
    for item in list(state.listed):
        if objection := safety.objection(state.name, item.row.url, item.row.category_code, public=True):
            log.warning("%s is left out of %s. %s", item.row.url, state.name, objection)
            state.listed.remove(item)
            state.reasons[item.row.url] = f"Unsafe for volunteers. {objection}"


def publishable(reason: str, home: str) -> str:
    """A reason may quote an error message that names our proxy's password or our own files."""
    return (without_credentials(reason) if "@" in reason else reason).replace(f"{home}/", "")


def _packed(state: ListState) -> bytes:
    known = attrgetter("status", "verdict", "status_reason", "last_good_date", "topic", "language")
    return orjson.dumps(([(item.row.cells(), *known(item)) for item in state.listed], state.reasons))


def _unpacked(name: str, data: bytes) -> ListState:
    listed, reasons = orjson.loads(data)
    return ListState(name, [PublishedRow(Row(*cells), *rest) for cells, *rest in listed], reasons)
