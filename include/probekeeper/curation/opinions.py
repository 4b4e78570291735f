"""What people have said of a proposal that still waits. Opinions are kept in the log of decisions."""

from collections.abc import Collection
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, select, update

from probekeeper.store.schema.lists import decisions, proposals


class Opinion(StrEnum):
    # For and against, from one who may only suggest.
    SUGGESTED = "suggested"
    OPPOSED = "opposed"
    # The first of two approvals.
    ENDORSED = "endorsed"


is_opinion = decisions.c.outcome.in_([*Opinion])


def opinions_on(connection: Connection, proposal_ids: Collection[int]) -> list[Row[Any]]:
    """Returns those that stand, oldest first. They end when a proposal is withdrawn, even if it returns."""
    standing = is_opinion, decisions.c.undone_at.is_(None), decisions.c.decided_at >= proposals.c.created_at
    query = select(decisions).join(proposals).where(proposals.c.id.in_(proposal_ids), *standing)
    return list(connection.execute(query.order_by(decisions.c.id)))


def end_first_approvals(connection: Connection, actor: str, now: datetime, *conditions: Any) -> None:
    standing = decisions.c.outcome == Opinion.ENDORSED, decisions.c.undone_at.is_(None)
    connection.execute(update(decisions).where(*standing, *conditions).values(undone_at=now, undone_by=actor))
