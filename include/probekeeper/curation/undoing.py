"""Takes a decision back, with all that followed from it."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select, update

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import revert
from probekeeper.curation.proposals import MAX_ID, State
from probekeeper.curation.queue import set_state
from probekeeper.errors import ConflictError, InputError
from probekeeper.store.schema.lists import decisions, entries
from probekeeper.store.schema.observations import urls


def undo_decision(lists: CurrentLists, decision_id: int, actor: str) -> None:
    connection = lists.connection
    decision = connection.execute(select(decisions).where(decisions.c.id == min(abs(decision_id), MAX_ID))).first()
    if decision is None:
        raise InputError(f"There is no decision {decision_id}. `probekeeper decisions` lists them.")
    if decision.undone_at:
        raise ConflictError(f"Decision {decision_id} was already undone by {decision.undone_by}.")
    if not (decision.before or decision.proposal_id):
        raise InputError(f"Decision {decision_id} ({decision.action}) cannot be undone from the log.")
    before = decision.before or {}
    with connection.begin_nested():
        for other in _standing(connection, before.get("decisions", ())):
            undo_decision(lists, other.id, actor)
            set_state(connection, other.proposal_id, State.WITHDRAWN)
        if before:
            _require_no_later_decision(connection, decision)
            for earlier in before["entries"]:
                _require_safe_return(lists, earlier)
            revert(connection, before, lists.now)
        for answer in _standing(connection, before.get("answers", ())):
            undo_decision(lists, answer.id, actor)
    for proposal_id in filter(None, (decision.proposal_id, *(other["id"] for other in before.get("proposals", ())))):
        set_state(connection, proposal_id, State.OPEN)
    connection.execute(
        update(decisions).where(decisions.c.id == decision_id).values(undone_at=lists.now, undone_by=actor)
    )


def _standing(connection: Connection, tied: Iterable[dict[str, int]]) -> Sequence[Row]:
    """Returns those of the decisions that are not undone."""
    among = decisions.c.id.in_([other["id"] for other in tied])
    return connection.execute(select(decisions).where(among, decisions.c.undone_at.is_(None))).all()


def _require_safe_return(lists: CurrentLists, earlier: dict[str, Any]) -> None:
    entry = lists.connection.execute(select(entries, urls.c.url).join(urls).where(entries.c.id == earlier["id"])).one()
    if entry.retired and not earlier["retired"] and not entry.in_upstream:
        lists.require_safe(entry.list_name, entry.url, entry.category_override or entry.category_code)


def _require_no_later_decision(connection: Connection, decision: Row) -> None:
    touched = {(kind, item["id"]) for kind, items in decision.before.items() for item in items}
    later = select(decisions).where(decisions.c.id > decision.id, decisions.c.undone_at.is_(None))
    for other in connection.execute(later.where(decisions.c.before.is_not(None))).all():
        if touched & {(kind, item["id"]) for kind, items in other.before.items() for item in items}:
            raise ConflictError(f"{other.actor} has changed {other.url} since. Undo decision {other.id} first.")
