"""Takes a decision back, with all that followed from it."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Row, select, update

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import revert
from probekeeper.curation.opinions import Opinion, end_first_approvals, opinions_on
from probekeeper.curation.proposals import BY_HAND, MAX_ID, State
from probekeeper.curation.queue import set_state
from probekeeper.curation.refusals import ForbiddenError
from probekeeper.curation.rights import Rights, Role
from probekeeper.errors import ConflictError, InputError
from probekeeper.store.schema.lists import decisions, entries, proposals
from probekeeper.store.schema.observations import urls


def undo_decision(lists: CurrentLists, decision_id: int, actor: str, rights: Rights) -> None:
    decision = lists.connection.execute(
        select(decisions).where(decisions.c.id == min(max(decision_id, 0), MAX_ID))
    ).first()
    if decision is None:
        raise InputError(f"There is no decision {decision_id}. `probekeeper decisions` lists them.")
    if not rights.coordinates:
        _require_right(lists, decision, actor, rights)
    if decision.undone_at:
        raise ConflictError(f"Decision {decision_id} was already undone by {decision.undone_by}.")
    if not (decision.before or decision.proposal_id):
        raise InputError(f"Decision {decision_id} ({decision.action}) cannot be undone from the log.")
    if decision.outcome not in tuple(Opinion):
        _undo(lists, decision, actor)
        # Otherwise the other approver could make the change again, alone.
        own = decisions.c.proposal_id.in_([decision.proposal_id]), decisions.c.actor == actor
        end_first_approvals(lists.connection, actor, lists.now, *own)
    elif lists.connection.scalar(select(proposals.c.state).where(proposals.c.id == decision.proposal_id)) == State.OPEN:
        _mark_undone(lists, decision, actor)
    else:
        raise ConflictError(f"Proposal {decision.proposal_id} no longer waits. Undo the decision that settled it.")
    if decision.proposal_id and decision.outcome not in (Opinion.OPPOSED, State.REJECTED):
        _withdraw_if_unwanted(lists.connection, decision.proposal_id)


def _withdraw_if_unwanted(connection: Connection, proposal_id: int) -> None:
    """A person's own proposal ends once nobody is for it."""
    if all(one.outcome == Opinion.OPPOSED for one in opinions_on(connection, [proposal_id])):
        this = proposals.c.id == proposal_id, proposals.c.raised_by == BY_HAND
        connection.execute(update(proposals).where(*this).values(state=State.WITHDRAWN))


def _require_right(lists: CurrentLists, decision: Row, actor: str, rights: Rights) -> None:
    is_opinion = decision.outcome in tuple(Opinion)
    if decision.list_name:
        rights.require(Role.SUGGEST if is_opinion else Role.DECIDE, decision.list_name)
    if not decision.list_name or (decision.before or {}).get("urls"):
        rights.require_for_url(lists.connection, decision.url)
    if is_opinion and decision.actor != actor:
        raise ForbiddenError("This is another person's opinion, which only they can take back.")
    if decision.list_name and decision.before and lists.safety.policy_for(decision.list_name).approvers > 1:
        firsts = opinions_on(lists.connection, [decision.proposal_id])
        if actor not in (decision.actor, *(one.actor for one in firsts if one.outcome == Opinion.ENDORSED)):
            raise ForbiddenError(
                f"{decision.list_name} needs two approvers, so only they or the coordinator may undo this. "
                "You can propose the opposite change."
            )


def _undo(lists: CurrentLists, decision: Row, actor: str) -> None:
    connection, before = lists.connection, decision.before or {}
    with connection.begin_nested():
        for other in _standing(connection, before.get("decisions", ())):
            _undo(lists, other, actor)
            set_state(connection, other.proposal_id, State.WITHDRAWN)
        if before:
            _require_no_later_decision(connection, decision)
            for earlier in before["entries"]:
                _require_safe_return(lists, earlier)
            revert(connection, before, lists.now)
        for answer in _standing(connection, before.get("answers", ())):
            _undo(lists, answer, actor)
    for proposal_id in filter(None, (decision.proposal_id, *(other["id"] for other in before.get("proposals", ())))):
        set_state(connection, proposal_id, State.OPEN)
    _mark_undone(lists, decision, actor)


def _mark_undone(lists: CurrentLists, decision: Row, actor: str) -> None:
    this = decisions.c.id == decision.id
    lists.connection.execute(update(decisions).where(this).values(undone_at=lists.now, undone_by=actor))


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
