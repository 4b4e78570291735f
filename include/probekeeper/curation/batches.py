"""Makes a curator's decisions, whether they come from a command, the review app or a spreadsheet."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sqlalchemy import Connection, delete, select, update

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.decisions import Decider, NeedsVisitError
from probekeeper.curation.lookups import require_list
from probekeeper.curation.queue import withdraw_lapsed
from probekeeper.curation.removals import note_removals
from probekeeper.curation.safety import Safety
from probekeeper.errors import ConflictError, InputError, StoreError, UnsoundStateError
from probekeeper.lists.countries import stored_countries
from probekeeper.store.database import hold_until_commit
from probekeeper.store.objects import POINTER, has_object
from probekeeper.store.schema.lists import DROP_LIST, curated_lists, decisions, entries, lists, proposals
from probekeeper.store.schema.topics import candidates
from probekeeper.visits.statuses import rejudge_outdated
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_Item = TypeVar("_Item")


@dataclass(slots=True)
class Decided(Generic[_Item]):
    # The ids of the decisions that each item led to.
    decided: dict[_Item, list[int]] = field(default_factory=dict)
    refused: dict[_Item, str] = field(default_factory=dict)


def decide_each(
    ws: Workspace, actor: str, items: Iterable[_Item], decide: Callable[[Decider, _Item], int | list[int]]
) -> Decided[_Item]:
    """Decides each item. One that is refused does not stop the others."""
    outcome: Decided[_Item] = Decided()
    stale: dict[_Item, NeedsVisitError] = {}

    def attempt(decider: Decider, item: _Item) -> None:
        try:
            logged = decide(decider, item)
            outcome.decided[item] = logged if isinstance(logged, list) else [logged]
        except NeedsVisitError as error:
            stale[item] = error
        except (InputError, ConflictError) as error:
            outcome.refused[item] = str(error)

    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), actor)
        for item in dict.fromkeys(items):
            attempt(decider, item)
    if stale:
        # Fetching is slow to import, and must not hold the database.
        from probekeeper.curation.newcomers import vet_again

        faults = vet_again(ws, [(needs.proposal, needs.url) for needs in stale.values()])
        with ws.db.write() as connection:
            decider = Decider(connection, ws.settings, ws.now(), actor, faults)
            for item in list(stale):
                attempt(decider, item)
    try:
        note_removals(ws)
    except (StoreError, UnsoundStateError) as error:
        log.warning("The decisions are saved, but only in the database. %s", error)
        return outcome
    if rejudge_outdated(ws):
        with ws.db.write() as connection:
            hold_until_commit(connection, "curation")
            withdraw_lapsed(CurrentLists(connection, Safety(ws.settings, stored_countries(connection)), ws.now()))
    return outcome


def drop_list(ws: Workspace, actor: str, list_name: str) -> None:
    """Removes a list. Its URLs keep their history. Its decisions stay in the log, but cannot be undone."""
    name = require_list(ws, list_name)
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), actor)
        if connection.scalars(curated_lists).all() == [name] and has_object(ws.published, POINTER):
            raise InputError(f"{name} is the only list, and a release needs one. Import another first.")
        connection.execute(update(decisions).where(decisions.c.list_name == name).values(proposal_id=None, before=None))
        _forget_rows(connection, set(connection.scalars(select(entries.c.id).where(entries.c.list_name == name))))
        for table in (proposals, candidates, entries):
            connection.execute(delete(table).where(table.c.list_name == name))
        connection.execute(delete(lists).where(lists.c.name == name))
        decider.record(DROP_LIST, name)


def _forget_rows(connection: Connection, entry_ids: set[int]) -> None:
    """Removes these rows from undo records: SQLite reuses their ids, so an undo would change other rows."""
    for id_, before in connection.execute(
        select(decisions.c.id, decisions.c.before).where(decisions.c.before.is_not(None))
    ).all():
        kept = [entry for entry in before["entries"] if entry["id"] not in entry_ids]
        if kept != before["entries"]:
            connection.execute(
                update(decisions).where(decisions.c.id == id_).values(before={**before, "entries": kept})
            )
