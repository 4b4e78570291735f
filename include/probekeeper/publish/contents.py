"""Takes the next release's lists out of the database."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

import orjson
from sqlalchemy import Connection, Executable, func, select

from probekeeper.categories import CATEGORIES
from probekeeper.curation.proposals import Action, State
from probekeeper.curation.safety import Safety
from probekeeper.curation.sensitive import SENSITIVE
from probekeeper.lists.countries import stored_countries
from probekeeper.lists.records import GLOBAL, Row, country_of
from probekeeper.lists.row_checks import Mark, RowCheck, checksum
from probekeeper.publish.audiences import Audiences, doubted_rows
from probekeeper.publish.manifest import ListFacts
from probekeeper.publish.priorities import Audience, candidate
from probekeeper.publish.publisher import ReleaseContents
from probekeeper.publish.records import UNKNOWN_COST, ListState, PublishedRow, sha256
from probekeeper.store.schema.lists import (
    DROP_LIST,
    curated_lists,
    current_category,
    decisions,
    entries,
    is_curated,
    is_listed,
    lists,
    proposals,
)
from probekeeper.store.schema.observations import captures, cycles, urls
from probekeeper.store.schema.topics import page_topics, topics
from probekeeper.topics.labels import topic_label
from probekeeper.urls import spelling_key, without_credentials
from probekeeper.verdicts.records import ALIVE, Flag
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_COST_STEP = 1000


@contextmanager
def release_contents(ws: Workspace) -> Iterator[tuple[ReleaseContents, RowCheck]]:
    """One query reads every row, so a decision that touches two lists is never half in a release.

    The rows wait in a temporary file: uploading holds neither the database nor more than one list in memory.
    """
    audiences = Audiences(ws, evidence_date(ws))
    with tempfile.TemporaryFile() as spool:
        places: dict[str, tuple[int, int]] = {}
        summed: dict[str, tuple[ListFacts, Audience]] = {}
        with ws.db.read_at_one_instant() as connection:
            check, countries = RowCheck(connection), stored_countries(connection)
            safety, doubted = Safety(ws.settings, countries), doubted_rows(connection)
            labels = {
                topic.id: topic_label(topic.id, topic.name, topic.keywords)
                for topic in connection.execute(select(topics))
            }
            in_global = {row.url: row.category_code for row in connection.execute(_global_rows())}
            by_spelling = {spelling_key(url): code for url, code in in_global.items()}

            def sum_up(state: ListState) -> tuple[ListFacts, Audience]:
                country = countries.get(state.name) or (country_of(state.name) or "").lower()
                audience = audiences.of(state.name, safety, country, (item.row.url for item in state.listed), in_global)
                ranking = _ranking_digest(state, audience, set(in_global.values()))
                return ListFacts(rows=len(state.listed), digest=state.digest(), ranking=ranking), audience

            found = connection.execute(_every_row().execution_options(yield_per=2000))
            for name, records in groupby(found, lambda record: record[0]):
                state = _list_state(name, records, labels, str(ws.settings.home), check)
                state = _made_safe(state, safety, doubted, by_spelling)
                summed[name] = sum_up(state)
                places[name] = spool.tell(), spool.write(_packed(state))
            check.finish()
            known = connection.execute(curated_lists.add_columns(lists.c.licence, lists.c.credit)).all()
            dropped = frozenset(connection.scalars(select(decisions.c.note).where(decisions.c.action == DROP_LIST)))
            successors = load_successors(connection)

        def load(name: str) -> ListState:
            if name not in places:
                return ListState(name, [])
            spool.seek(places[name][0])
            return _unpacked(name, spool.read(places[name][1]))

        facts, by_list = {}, {}
        for name, licence, credit in sorted(known, key=lambda record: record[0]):
            counted, by_list[name] = summed.get(name) or sum_up(load(name))
            terms = {"licence": ws.settings.licence or licence, "credit": ws.settings.credit or credit}
            facts[name] = counted.model_copy(update=terms)
        yield ReleaseContents(facts, load, by_list, dropped, successors), check


def load_successors(connection: Connection) -> defaultdict[str, dict[str, str]]:
    """Returns, by list, the listed URL that a curator put in each removed one's place."""
    successors: defaultdict[str, dict[str, str]] = defaultdict(dict)
    target_is_listed = select(entries.c.id).join(urls).where(urls.c.url == proposals.c.target, is_listed).exists()
    replacing = proposals.c.action.in_((Action.MOVE, Action.REPAIR, Action.MERGE))
    approved = select(proposals).where(replacing, proposals.c.state == State.APPROVED, target_is_listed)
    for proposal in connection.execute(approved.order_by(proposals.c.id)):
        successors[proposal.list_name][proposal.url] = proposal.target
    return successors


def evidence_date(ws: Workspace) -> datetime:
    with ws.db.read() as connection:
        return connection.scalar(select(func.max(cycles.c.as_of)).where(cycles.c.state == "done")) or ws.now()


def _global_rows() -> Executable:
    query = select(urls.c.url, current_category).join_from(entries, urls)
    return query.where(entries.c.list_name == GLOBAL, is_listed, is_curated).order_by(entries.c.id)


def _every_row() -> Executable:
    telling, sized = captures.alias("telling"), captures.alias("sized")
    # The last good capture may be a 304, which says nothing of the page's size.
    size = (
        select(sized.c.probe_bytes)
        .where(sized.c.url_id == urls.c.id, sized.c.probe_bytes.is_not(None), sized.c.verdict.in_(ALIVE), ~sized.c.void)
        .order_by(sized.c.captured_at.desc())
        .limit(1)
    )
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
            size.scalar_subquery(),
            telling.c.flags,
            *entries.c["id", "position", "in_upstream", "added_here", "retired"],
        )
        .join_from(entries, urls)
        .outerjoin(page_topics, page_topics.c.url_id == urls.c.id)
        .outerjoin(captures, captures.c.id == urls.c.last_good_capture_id)
        .outerjoin(telling, telling.c.id == urls.c.telling_capture_id)
        .where(is_curated)
        .order_by(entries.c.list_name, entries.c.position.asc().nulls_last(), entries.c.id)
    )


def _list_state(name: str, records: Iterable[Any], labels: dict[int, str], home: str, check: RowCheck) -> ListState:
    state = ListState(name, [])
    marks: dict[str, Mark] = {}
    entry_ids: dict[str, int] = {}
    for record in records:
        _, listed, url, code, description, override, added, source, notes, why, *seen = record
        status, verdict, reason, last_good_at, topic_id, language, size, flags, entry_id, position, *standing = seen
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
                    # Rounded up, so that a page's small changes do not rewrite its list's files.
                    -(-size // _COST_STEP) * _COST_STEP if size else UNKNOWN_COST,
                    bool(flags) and not {Flag.SPAM, Flag.UNSAFE}.isdisjoint(flags.split()),
                )
            )
    check.add(name, marks, entry_ids)
    return state


def _made_safe(
    state: ListState, safety: Safety, doubted: set[tuple[str, str]], global_categories: dict[str, str]
) -> ListState:
    """Leaves out denied categories, and all that a theme list's rules forbid, without waiting for a curator.

    Any other unsafe row stays, as doubted. `global_categories` are by spelling key.
    """
    name, safe = state.name, replace(state, listed=[])
    for item in state.listed:
        url, code = item.row.url, item.row.category_code
        objection = safety.objection(name, url, code, public=True)
        barring = objection if safety.is_theme_list(name) else None
        if not barring and (safety.denied_categories(name) or safety.is_theme_list(name)):
            categories = candidate(item, global_categories.get(spelling_key(url))).categories
            barring = safety.category_objection(name, categories)
        if barring:
            safe.withheld.append(url)
            safe.reasons[url] = f"Unsafe for volunteers. {barring}"
        else:
            safe.listed.append(replace(item, is_doubted=True) if objection or (name, url) in doubted else item)
    if safe.withheld:
        first = safe.withheld[0]
        log.warning("Rows left out of %s: %d, such as %s. %s", name, len(safe.withheld), first, safe.reasons[first])
    return safe


def _ranking_digest(state: ListState, audience: Audience, global_codes: set[str]) -> str:
    """Hashes what ranks the rows, other than the rows themselves, their topics and their costs."""
    present = global_codes | {item.row.category_code for item in state.listed}
    marks = (
        [item.row.url for item in state.listed if item.is_doubted],
        sorted(audience.blocked.items()),
        sorted(audience.denied | audience.forbidden),
        sorted(audience.barred & present),
        # An address may give a category that no row has.
        sorted(SENSITIVE - audience.barred),
    )
    return sha256(orjson.dumps(marks)) if any(marks) else ""


def publishable(reason: str, home: str) -> str:
    """A reason may quote an error message that names our proxy's password or our own files."""
    return (without_credentials(reason) if "@" in reason else reason).replace(f"{home}/", "")


def _packed(state: ListState) -> bytes:
    known = attrgetter(*(field.name for field in fields(PublishedRow)[1:]))
    return orjson.dumps(([(item.row.cells(), *known(item)) for item in state.listed], state.reasons, state.withheld))


def _unpacked(name: str, data: bytes) -> ListState:
    listed, reasons, withheld = orjson.loads(data)
    return ListState(name, [PublishedRow(Row(*cells), *rest) for cells, *rest in listed], reasons, withheld)
