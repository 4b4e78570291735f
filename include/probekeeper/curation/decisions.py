"""Carries out decisions and logs them. Every way onto or off a list passes through here."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import Edits, revert
from probekeeper.curation.kinds import kind_of
from probekeeper.curation.proposals import Action, Draft, State
from probekeeper.curation.queue import raise_proposals, withdraw_lapsed
from probekeeper.curation.safety import Safety
from probekeeper.errors import ConflictError, InputError
from probekeeper.lists.cleaning import clean_url
from probekeeper.lists.countries import stored_countries
from probekeeper.settings import Settings
from probekeeper.store.database import hold_until_commit, storable
from probekeeper.store.schema.lists import decisions, entries, lists, proposals, study_lists
from probekeeper.store.schema.observations import urls

# What was safe to add last month may have changed hands since.
_VISIT_AGAIN_AFTER = timedelta(days=7)
_MAX_ID = 2**63 - 1


class NeedsVisitError(ConflictError):
    """The URL that a proposal would list was last seen too long ago."""

    def __init__(self, proposal: Row[Any], url: str) -> None:
        super().__init__(f"{url} must be visited again before it is listed.")
        self.proposal, self.url = proposal, url


class Decider:
    """Makes decisions in the caller's write transaction. Each method returns the id of what it logged.

    A method that raises has changed no list. `note` is private; `notes` is the published column.
    """

    def __init__(
        self,
        connection: Connection,
        settings: Settings,
        now: datetime,
        actor: str,
        visited: Mapping[int, str | None] | None = None,
    ) -> None:
        """`visited` has, by proposal id, what a fresh visit found against its URL, or None."""
        hold_until_commit(connection, "curation")
        self._connection = connection
        self._safety = Safety(settings, stored_countries(connection))
        self._now = now
        self._actor = actor
        self._visited = visited or {}

    def approve(self, proposal_id: int, note: str = "", category_code: str | None = None) -> int:
        """Carries out a proposal. `category_code` replaces the category that it proposes."""
        proposal = self.open_proposal(proposal_id)
        kind, category = kind_of(proposal.action), _checked_category(category_code) if category_code else None
        if category and not kind.takes_category and category != proposal.category_code:
            raise InputError(f"Proposal {proposal_id} is to {proposal.action}, which takes no category. Leave it out.")
        if why := kind.lapsed(proposal, self._lists()) or self._visited.get(proposal_id):
            self._set_state(proposal_id, State.WITHDRAWN)
            raise ConflictError(f"Proposal {proposal_id} no longer applies, and is withdrawn. {why}")
        if category and kind.category_keeps_row:
            return self._keep_as(proposal, category, note)
        is_stale = self._now - proposal.created_at > _VISIT_AGAIN_AFTER and proposal_id not in self._visited
        if is_stale and (url := kind.newcomer(proposal, self._lists())):
            raise NeedsVisitError(proposal, url)
        draft = Draft(
            proposal.list_name,
            proposal.action,
            proposal.url,
            category or proposal.category_code,
            proposal.public_reason or proposal.reason,
            proposal.target,
            evidence=proposal.evidence or {},
        )
        further = raise_proposals(
            self._connection, kind.further_changes(proposal, self._lists()), proposal.raised_by, self._now
        )
        decision = self._carry_out(draft, note, proposal_id)
        self._tie_to(decision, "decisions", [self.approve(id_, note) for id_ in further])
        return decision

    def reject(self, proposal_id: int, note: str = "") -> int:
        proposal = self.open_proposal(proposal_id)
        edits = Edits(self._connection, self._now, "")
        kind_of(proposal.action).on_rejection(proposal, self._lists(), edits)
        self._set_state(proposal_id, State.REJECTED)
        before = edits.before if any(edits.before.values()) else None
        return self._log(proposal.list_name, proposal.url, proposal.action, State.REJECTED, note, proposal_id, before)

    def keep(self, proposal_id: int, note: str = "") -> list[int]:
        """Answers a proposal by pinning its URL."""
        proposal = self.open_proposal(proposal_id)
        if proposal.action == Action.PIN:
            return [self.approve(proposal_id, note)]
        if proposal.action in (Action.ADD, Action.RESTORE):
            raise InputError(f"{proposal.url} is not listed yet, so it cannot be pinned. Approve it first.")
        if proposal.action == Action.INCIDENT:
            raise InputError(f"Proposal {proposal_id} is about many URLs. Reject it to keep them all.")
        self._lists().listed_entry(proposal.list_name, proposal.url)
        # Set first, so that the pin does not withdraw the proposal that it answers.
        self._set_state(proposal_id, State.REJECTED)
        try:
            pinned = self.pin(proposal.url, note)
        finally:
            self._set_state(proposal_id, State.OPEN)
        return [pinned, self.reject(proposal_id, note)]

    def add(self, list_name: str, url: str, category_code: str, notes: str = "", note: str = "") -> int:
        if not self._connection.scalar(select(lists.c.name).where(lists.c.name == list_name)):
            raise InputError(f"There is no list named {list_name}. Import it first.")
        category = _checked_category(category_code)
        draft = Draft(list_name, Action.ADD, clean_url(url), category, "Added by a curator.", evidence={"notes": notes})
        return self._carry_out(draft, note)

    def retire(self, list_name: str, url: str, note: str = "") -> int:
        return self._carry_out(Draft(list_name, Action.RETIRE, clean_url(url), "", "Retired by a curator."), note)

    def recategorise(self, list_name: str, url: str, category_code: str, note: str = "", was: str = "") -> int:
        """Sets a row's category. Refuses if it is no longer `was`, the one that the curator saw."""
        category, entry = _checked_category(category_code), self._lists().listed_entry(list_name, clean_url(url))
        if was and was != (current := entry.category_override or entry.category_code):
            raise ConflictError(f"Someone has just made {url} {current}. Look again before you change it.")
        reason = "Recategorised by a curator."
        return self._carry_out(Draft(list_name, Action.RECATEGORISE, clean_url(url), category, reason), note)

    def pin(self, url: str, note: str = "") -> int:
        return self._carry_out(Draft("", Action.PIN, clean_url(url), "", "Kept on purpose."), note)

    def unpin(self, url: str, note: str = "") -> int:
        return self._carry_out(Draft("", Action.UNPIN, clean_url(url), "", ""), note)

    def accept(self, url: str, note: str = "") -> int:
        """Makes the latest page that the URL showed its baseline."""
        return self._carry_out(Draft("", Action.ACCEPT, clean_url(url), "", ""), note)

    def record(self, action: str, note: str) -> int:
        """Logs something that was done elsewhere, such as naming a topic."""
        return self._log("", "", action, State.APPROVED, note, None, None)

    def undo(self, decision_id: int) -> int:
        query = select(decisions).where(decisions.c.id == min(abs(decision_id), _MAX_ID))
        decision = self._connection.execute(query).first()
        if decision is None:
            raise InputError(f"There is no decision {decision_id}. `probekeeper decisions` lists them.")
        if decision.undone_at:
            raise ConflictError(f"Decision {decision_id} was already undone by {decision.undone_by}.")
        if not (decision.before or decision.proposal_id):
            raise InputError(f"Decision {decision_id} ({decision.action}) cannot be undone from the log.")
        before = decision.before or {}
        with self._connection.begin_nested():
            for other in self._standing(before.get("decisions", ())):
                self.undo(other.id)
                self._set_state(other.proposal_id, State.WITHDRAWN)
            if before:
                self._require_no_later_decision(decision)
                for earlier in before["entries"]:
                    self._require_safe_return(earlier)
                revert(self._connection, before, self._now)
            for answer in self._standing(before.get("answers", ())):
                self.undo(answer.id)
        for proposal_id in filter(
            None, (decision.proposal_id, *(other["id"] for other in before.get("proposals", ())))
        ):
            self._set_state(proposal_id, State.OPEN)
        undone = {"undone_at": self._now, "undone_by": self._actor}
        self._connection.execute(update(decisions).where(decisions.c.id == decision_id).values(undone))
        return decision_id

    def _lists(self) -> CurrentLists:
        return CurrentLists(self._connection, self._safety, self._now)

    def _carry_out(self, draft: Draft, note: str, proposal_id: int | None = None) -> int:
        if draft.list_name in self._connection.scalars(study_lists).all():
            raise InputError(f"{draft.list_name} is for study only. To change it, edit its file and import it again.")
        edits = Edits(self._connection, self._now, draft.reason)
        with self._connection.begin_nested():
            kind_of(draft.action).carry_out(draft, self._lists(), edits)
        if proposal_id:
            self._set_state(proposal_id, State.APPROVED)
        logged = self._log(draft.list_name, draft.url, draft.action, State.APPROVED, note, proposal_id, edits.before)
        self._tie_to(logged, "proposals", withdraw_lapsed(self._lists(), about=[draft.url, draft.target]))
        return logged

    def _keep_as(self, proposal: Row, category: str, note: str) -> int:
        """Rejects the proposal and gives its row the category, as one step to undo."""
        rejected = self.reject(proposal.id, note)
        recategorised = self.recategorise(proposal.list_name, proposal.url, category, note)
        self._tie_to(recategorised, "answers", [rejected])
        return recategorised

    def _tie_to(self, decision_id: int, table: str, ids: list[int]) -> None:
        """Records what followed from a decision, so that its undo takes that back too."""
        if ids:
            this = decisions.c.id == decision_id
            before = self._connection.scalar(select(decisions.c.before).where(this))
            tied = before | {table: [{"id": id_} for id_ in ids]}
            self._connection.execute(update(decisions).where(this).values(before=tied))

    def _standing(self, tied: Iterable[dict[str, int]]) -> Sequence[Row]:
        """Returns those of the decisions that are not undone."""
        among = decisions.c.id.in_([other["id"] for other in tied])
        return self._connection.execute(select(decisions).where(among, decisions.c.undone_at.is_(None))).all()

    def _require_safe_return(self, earlier: dict[str, Any]) -> None:
        query = select(entries, urls.c.url).join(urls).where(entries.c.id == earlier["id"])
        entry = self._connection.execute(query).one()
        if entry.retired and not earlier["retired"] and not entry.in_upstream:
            self._lists().require_safe(entry.list_name, entry.url, entry.category_override or entry.category_code)

    def _require_no_later_decision(self, decision: Row) -> None:
        touched = {(kind, item["id"]) for kind, items in decision.before.items() for item in items}
        later = select(decisions).where(decisions.c.id > decision.id, decisions.c.undone_at.is_(None))
        for other in self._connection.execute(later.where(decisions.c.before.is_not(None))).all():
            if touched & {(kind, item["id"]) for kind, items in other.before.items() for item in items}:
                raise ConflictError(f"{other.actor} has changed {other.url} since. Undo decision {other.id} first.")

    def open_proposal(self, proposal_id: int) -> Row:
        query = select(proposals).where(proposals.c.id == min(max(proposal_id, 0), _MAX_ID))
        proposal = self._connection.execute(query).first()
        if proposal is None:
            raise InputError(f"There is no proposal {proposal_id}. `probekeeper proposals` lists them.")
        if proposal.state != State.OPEN:
            not_undone = decisions.c.proposal_id == proposal_id, decisions.c.undone_at.is_(None)
            actor = self._connection.scalar(select(decisions.c.actor).where(*not_undone))
            raise ConflictError(
                f"Proposal {proposal_id} was already {proposal.state}{f' by {actor}' if actor else ''}."
            )
        return proposal

    def _set_state(self, proposal_id: int, state: State) -> None:
        self._connection.execute(update(proposals).where(proposals.c.id == proposal_id).values(state=state))

    def _log(
        self, list_name: str, url: str, action: str, outcome: State, note: str, proposal_id: int | None, before: Any
    ) -> int:
        logged = insert(decisions).values(
            proposal_id=proposal_id,
            list_name=list_name or None,
            url=url,
            action=action,
            outcome=outcome,
            actor=self._actor,
            note=storable(note),
            decided_at=self._now,
            before=before,
        )
        return self._connection.execute(logged.returning(decisions.c.id)).scalar_one()


def _checked_category(code: str) -> str:
    category = code.strip().upper()
    if category not in CATEGORIES or category == UNCATEGORISED:
        choices = ", ".join(sorted(CATEGORIES.keys() - {UNCATEGORISED}))
        raise InputError(f"{code[:20]} is not a category that you can use. Choose from {choices}.")
    return category
