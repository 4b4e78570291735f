"""The queue of proposals that wait for a decision."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, Select, insert, select, update

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.digests import send_digests
from probekeeper.curation.kinds import KINDS, kind_of
from probekeeper.curation.opinions import end_first_approvals
from probekeeper.curation.proposals import AUDITED, BY_HAND, POLICY, Draft, State
from probekeeper.services.alerts import alert
from probekeeper.store.database import batches, hold_until_commit, storable
from probekeeper.store.schema.lists import decisions, proposals, study_lists
from probekeeper.workspace import Workspace


def raise_proposals(connection: Connection, drafts: Iterable[Draft], raised_by: str, now: datetime) -> list[int]:
    """Opens or updates a proposal for each draft that was not rejected, and returns their ids."""
    return list(open_drafts(connection, drafts, raised_by, now).values())


def open_drafts(
    connection: Connection, drafts: Iterable[Draft], raised_by: str, now: datetime
) -> dict[tuple[str, ...], int]:
    """Does what `raise_proposals` does, but returns each id under its draft's key."""
    hold_until_commit(connection, "curation")
    opened: dict[tuple[str, ...], int] = {}
    studied = set(connection.scalars(study_lists))
    for batch in batches({draft.key: draft for draft in drafts if draft.list_name not in studied}.values()):
        earlier = connection.execute(
            select(proposals).where(proposals.c.url.in_({draft.url for draft in batch})).order_by(proposals.c.id)
        )
        known: dict[tuple[str, ...], Row[Any]] = {
            (row.list_name, row.action, row.url, row.target, row.grounds): row for row in earlier
        }
        for draft in batch:
            row = known.get(draft.key)
            if row is None or row.state != State.REJECTED:
                opened[draft.key] = _save(connection, draft, row, raised_by, now)
    return opened


def raise_by_hand(lists: CurrentLists, draft: Draft) -> int:
    """Proposes a person's own change, unless another has proposed the same. An earlier rejection does not stop it."""
    row = lists.row(draft.list_name, draft.url)
    category = draft.category_code or (row.category_code if row else "")
    same = proposals.c.url == draft.url, proposals.c.category_code == category, proposals.c.urgent == draft.urgent
    waiting = queue(draft.list_name, draft.action).where(proposals.c.raised_by == BY_HAND, *same)
    for found in lists.connection.execute(waiting).all():
        # Notes are published, so nobody's approval may go to notes that they have not seen.
        if (found.evidence or {}).get("notes") == draft.evidence.get("notes"):
            return found.id
    fresh = replace(draft, category_code=category, grounds=f"asked {lists.now.isoformat()}", score=1)
    return _save(lists.connection, fresh, None, BY_HAND, lists.now)


def withdraw_others(connection: Connection, list_name: str, raised_by: str, keep: Collection[int]) -> None:
    """Withdraws the open proposals that a step raised earlier, except those in `keep`."""
    raised = select(proposals.c.id).where(
        proposals.c.state == State.OPEN, proposals.c.list_name == list_name, proposals.c.raised_by == raised_by
    )
    for batch in batches(set(connection.scalars(raised)) - set(keep)):
        connection.execute(update(proposals).where(proposals.c.id.in_(batch)).values(state=State.WITHDRAWN))


def set_state(connection: Connection, proposal_id: int, state: State) -> None:
    connection.execute(update(proposals).where(proposals.c.id == proposal_id).values(state=state))


def queue(list_name: str | None = None, action: str | None = None, strength: str | None = None) -> Select[Any]:
    """Returns the open proposals, most useful first."""
    query = select(proposals).where(proposals.c.state == State.OPEN)
    if list_name:
        query = query.where(proposals.c.list_name == list_name)
    if action:
        query = query.where(proposals.c.action == action)
    if strength:
        query = query.where(proposals.c.strength == strength)
    return query.order_by(proposals.c.urgent.desc(), proposals.c.priority.desc(), proposals.c.id)


def _save(connection: Connection, draft: Draft, row: Row[Any] | None, raised_by: str, now: datetime) -> int:
    values: dict[str, Any] = {
        "category_code": draft.category_code,
        "reason": storable(draft.reason),
        "public_reason": draft.public_reason,
        "concern": draft.concern or "",
        "since": draft.since,
        "evidence": dict(draft.evidence),
        "strength": draft.strength,
        "urgent": draft.urgent,
        "priority": kind_of(draft.action).worth + 0.99 * min(max(float(draft.score), 0), 1),
        "state": State.OPEN,
    }
    if row is None or row.state == State.APPROVED:
        identity = dict(zip(("list_name", "action", "url", "target", "grounds"), draft.key, strict=True))
        created = insert(proposals).values(**identity, **values, raised_by=raised_by, created_at=now)
        return connection.execute(created.returning(proposals.c.id)).scalar_one()
    if row.state == State.WITHDRAWN:
        values["created_at"] = now
    elif AUDITED in (row.evidence or {}) and AUDITED not in draft.evidence and draft.since is None:
        # The audit knew more than a cycle that sees the same thing again.
        values |= {"reason": row.reason, "strength": row.strength, "evidence": {**row.evidence, **draft.evidence}}
    if _asks_more(values["evidence"], row.evidence or {}):
        end_first_approvals(connection, POLICY, now, decisions.c.proposal_id == row.id)
    if any(getattr(row, name) != value for name, value in values.items()):
        connection.execute(update(proposals).where(proposals.c.id == row.id).values(values))
    return row.id


def _asks_more(new: Mapping[str, Any], old: Mapping[str, Any]) -> bool:
    """Returns whether approval would now publish other notes, or cover further URLs of an incident."""
    return new.get("notes") != old.get("notes") or not set(new.get("urls", ())) <= set(old.get("urls", ()))


@contextmanager
def announcing_proposals(ws: Workspace) -> Iterator[None]:
    """Alerts once if the step inside leaves new proposals waiting, even if it then fails, and sends the digests."""
    before = _waiting(ws)
    try:
        yield
    finally:
        waiting = _waiting(ws)
        if new := len(waiting.keys() - before.keys()):
            alert_waiting(ws, len(waiting), new, sum(waiting.values()))
        send_digests(ws)


def alert_waiting(ws: Workspace, waiting: int, new: int, urgent: int) -> None:
    alert(ws, "proposals_waiting", f"Proposals waiting: {waiting} ({new} new, {urgent} urgent).")


def _waiting(ws: Workspace) -> dict[int, bool]:
    """Returns whether each open proposal is urgent, by id."""
    query = select(proposals.c.id, proposals.c.urgent).where(proposals.c.state == State.OPEN)
    with ws.db.read() as connection:
        return {row.id: row.urgent for row in connection.execute(query)}


def withdraw_lapsed(lists: CurrentLists, about: Collection[str] | None = None) -> list[int]:
    """Tests every open proposal, or those that name one of these URLs. Returns the ids of those withdrawn."""
    # An action from a later version is left for that version.
    query = select(proposals).where(proposals.c.state == State.OPEN, proposals.c.action.in_(KINDS))
    if about is not None:
        named = [url for url in about if url]
        original = proposals.c.evidence["original"].as_string()
        query = query.where(proposals.c.url.in_(named) | proposals.c.target.in_(named) | original.in_(named))
    waiting = lists.connection.execute(query).all()
    by_list: defaultdict[str, set[str]] = defaultdict(set)
    for proposal in waiting:
        by_list[proposal.list_name] |= {proposal.url, proposal.target} - {""}
    for name, wanted in by_list.items():
        lists.rows(name, wanted)
    lapsed = [proposal.id for proposal in waiting if KINDS[proposal.action].lapsed(proposal, lists)]
    for batch in batches(lapsed):
        lists.connection.execute(update(proposals).where(proposals.c.id.in_(batch)).values(state=State.WITHDRAWN))
    return lapsed
