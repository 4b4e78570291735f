"""Makes a curator's decisions, whether they come from a command, the review app or a spreadsheet."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sqlalchemy import Connection, delete, select, update

from probekeeper.curation.cautions import ask_about_blocking
from probekeeper.curation.current import CurrentLists
from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import require_list
from probekeeper.curation.queue import withdraw_lapsed
from probekeeper.curation.refusals import NeedsBlockingError, NeedsVisitError, SkippedError
from probekeeper.curation.removals import note_removals
from probekeeper.curation.rights import ALL_RIGHTS, Rights
from probekeeper.curation.safety import Safety
from probekeeper.errors import ConflictError, InputError, StoreError, UnsoundStateError
from probekeeper.lists.countries import stored_countries
from probekeeper.private_store import audit_report_key
from probekeeper.store.database import hold_until_commit
from probekeeper.store.objects import POINTER, has_object
from probekeeper.store.schema.lists import DROP_LIST, curated_lists, decisions, entries, lists, proposals, sent_changes
from probekeeper.store.schema.people import jobs, people
from probekeeper.store.schema.topics import candidates
from probekeeper.visits.statuses import rejudge_outdated
from probekeeper.witnesses.testimony import Testimony
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_Item = TypeVar("_Item")


@dataclass(slots=True)
class Decided(Generic[_Item]):
    # The ids of the decisions that each item led to.
    decided: dict[_Item, list[int]] = field(default_factory=dict)
    refused: dict[_Item, str] = field(default_factory=dict)
    # Why approval by filter passed over an item.
    skipped: dict[_Item, str] = field(default_factory=dict)
    # What the curator should know of an item that was decided, such as that its row is still blocked.
    warnings: dict[_Item, str] = field(default_factory=dict)
    # Those of the decided items that got only an opinion, and wait for another person.
    waiting: set[_Item] = field(default_factory=set)

    def attempt(
        self, decider: Decider, item: _Item, decide: Callable[[Decider, _Item], int | list[int]]
    ) -> NeedsVisitError | NeedsBlockingError | None:
        """Records how the item was decided, or returns what must be found out first."""
        decider.warnings.clear()
        try:
            logged = decide(decider, item)
        except (NeedsVisitError, NeedsBlockingError) as need:
            return need
        except SkippedError as error:
            self.skipped[item] = str(error)
        except (InputError, ConflictError) as error:
            self.refused[item] = str(error)
        else:
            self.decided[item] = logged if isinstance(logged, list) else [logged]
            if decider.opinions.intersection(self.decided[item]):
                self.waiting.add(item)
            if decider.warnings:
                self.warnings[item] = " ".join(decider.warnings)
        return None


def decide_each(
    ws: Workspace,
    actor: str,
    items: Iterable[_Item],
    decide: Callable[[Decider, _Item], int | list[int]],
    rights: Rights = ALL_RIGHTS,
) -> Decided[_Item]:
    """Decides each item. One that is refused does not stop the others."""
    outcome: Decided[_Item] = Decided()
    visited: dict[int, str | None] = {}
    blocking: dict[str, Testimony] | None = None if ws.settings.blocking_source == "off" else {}
    waiting = list(dict.fromkeys(items))
    while waiting:
        with ws.db.write() as connection:
            decider = Decider(connection, ws.settings, ws.now(), actor, visited, blocking, rights)
            needs = {item: need for item in waiting if (need := outcome.attempt(decider, item, decide))}
        # Fetching must not hold the database.
        if stale := [(need.proposal, need.url) for need in needs.values() if isinstance(need, NeedsVisitError)]:
            # It is slow to import.
            from probekeeper.curation.newcomers import vet_again

            visited |= vet_again(ws, stale)
        unknown = {item: need.urls for item, need in needs.items() if isinstance(need, NeedsBlockingError)}
        try:
            if unknown:
                blocking = (blocking or {}) | ask_about_blocking(ws, set().union(*unknown.values()))
        except InputError as error:
            outcome.refused |= dict.fromkeys(unknown, str(error))
        waiting = [item for item in needs if item not in outcome.refused]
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
        for table in (proposals, candidates, entries, sent_changes, jobs):
            connection.execute(delete(table).where(table.c.list_name == name))
        # A later list of the same name may be somebody else's.
        for person in connection.execute(select(people)).all():
            roles = {other: role for other, role in person.roles.items() if other != name}
            connection.execute(update(people).where(people.c.id == person.id).values(roles=roles))
        connection.execute(delete(lists).where(lists.c.name == name))
        decider.record(DROP_LIST, name)
    ws.snapshots.delete(audit_report_key(name))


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
