"""Takes a whole list out of the database."""

from sqlalchemy import Connection, delete, select, update

from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import require_list
from probekeeper.errors import InputError
from probekeeper.store.objects import POINTER, has_object
from probekeeper.store.schema.lists import DROP_LIST, curated_lists, decisions, entries, lists, proposals
from probekeeper.store.schema.topics import candidates
from probekeeper.workspace import Workspace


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


def dropped_lists(connection: Connection) -> frozenset[str]:
    return frozenset(connection.scalars(select(decisions.c.note).where(decisions.c.action == DROP_LIST)))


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
