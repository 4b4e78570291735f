"""Writes one person's entries in the log of decisions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from probekeeper.curation.opinions import Opinion, opinions_on
from probekeeper.errors import ConflictError
from probekeeper.store.database import storable
from probekeeper.store.schema.lists import decisions


@dataclass(frozen=True, slots=True)
class Logbook:
    connection: Connection
    actor: str
    now: datetime

    def write(self, list_name: str, url: str, action: str, outcome: str, note: str, **more: Any) -> int:
        """`more` are further columns of the log."""
        what = {"list_name": list_name or None, "url": url, "action": action, "outcome": outcome}
        logged = insert(decisions).values(**what, **more, actor=self.actor, note=storable(note), decided_at=self.now)
        return self.connection.execute(logged.returning(decisions.c.id)).scalar_one()

    def answer(self, proposal: Row[Any], outcome: str, note: str, **more: Any) -> int:
        return self.write(
            proposal.list_name, proposal.url, proposal.action, outcome, note, proposal_id=proposal.id, **more
        )

    def give_opinion(self, proposal: Row[Any], opinion: Opinion, note: str, category: str = "") -> int:
        """Logs it in the place of the person's earlier one."""
        for earlier in opinions_on(self.connection, [proposal.id]):
            if earlier.actor.casefold() == self.actor.casefold():
                if (earlier.outcome, earlier.category_code) == (opinion, category) and note in ("", earlier.note):
                    raise ConflictError(
                        f"You have answered proposal {proposal.id} already. It waits for another person."
                    )
                replaced = update(decisions).where(decisions.c.id == earlier.id)
                self.connection.execute(replaced.values(undone_at=self.now, undone_by=self.actor))
        return self.answer(proposal, opinion, note, category_code=category)

    def approved_by_others(self, proposal_id: int) -> set[str]:
        """Returns the categories of other people's first approvals. One without a category gives an empty one."""
        firsts = (one for one in opinions_on(self.connection, [proposal_id]) if one.outcome == Opinion.ENDORSED)
        return {one.category_code for one in firsts if one.actor.casefold() != self.actor.casefold()}

    def tie(self, decision_id: int, table: str, ids: list[int]) -> None:
        """Records what followed from a decision, so that its undo takes that back too."""
        if ids:
            this = decisions.c.id == decision_id
            before = self.connection.scalar(select(decisions.c.before).where(this))
            tied = before | {table: [{"id": id_} for id_ in ids]}
            self.connection.execute(update(decisions).where(this).values(before=tied))
