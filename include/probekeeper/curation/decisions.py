"""Carries out decisions and logs them. Every way onto or off a list passes through here."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.curation.cautions import best_testimony, blocking_warning, is_unanswered, why_not_in_bulk
from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import Edits, find_entry
from probekeeper.curation.kinds import kind_of
from probekeeper.curation.logbook import Logbook
from probekeeper.curation.opinions import Opinion, is_opinion
from probekeeper.curation.proposals import MAX_ID, POLICY, RECOVERY, Action, Draft, State
from probekeeper.curation.queue import raise_by_hand, raise_proposals, set_state, withdraw_lapsed
from probekeeper.curation.refusals import LapsedError, NeedsBlockingError, NeedsVisitError, SkippedError
from probekeeper.curation.rights import ALL_RIGHTS, Rights, Role
from probekeeper.curation.safety import Safety
from probekeeper.curation.undoing import undo_decision
from probekeeper.errors import ConflictError, InputError
from probekeeper.lists.cleaning import clean_url
from probekeeper.lists.countries import stored_countries
from probekeeper.settings import Settings
from probekeeper.store.database import hold_until_commit
from probekeeper.store.schema.lists import decisions, lists, proposals, study_lists
from probekeeper.witnesses.testimony import Testimony

# What was safe to add last month may have changed hands since.
_VISIT_AGAIN_AFTER = timedelta(days=7)
_RECATEGORISED = "Recategorised by a curator."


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
        blocking: Mapping[str, Testimony] | None = None,
        rights: Rights = ALL_RIGHTS,
    ) -> None:
        """`visited` has, by proposal id, what a fresh visit found against its URL, or None.

        `blocking` has today's evidence by URL, and a row that it lacks may not leave. None goes by the proposals' own.
        """
        hold_until_commit(connection, "curation")
        self._connection = connection
        self._safety = Safety(settings, stored_countries(connection))
        self._now = now
        self._log = Logbook(connection, actor, now)
        self._rights = rights
        self._visited = visited or {}
        self._blocking = blocking
        self._settings = settings
        # What the curator should be told of the decisions made so far.
        self.warnings: list[str] = []
        # The entries in the log that are only opinions, so that their proposals still wait.
        self.opinions: set[int] = set()

    def approve(self, proposal_id: int, note: str = "", category_code: str | None = None) -> int:
        """Carries out a proposal, or logs an opinion if it needs another person. `category_code` replaces its own."""
        proposal = self.open_proposal(proposal_id)
        kind, category = kind_of(proposal.action), _checked_category(category_code) if category_code else None
        if category and not kind.takes_category and category != proposal.category_code:
            raise InputError(f"Proposal {proposal_id} is to {proposal.action}, which takes no category. Leave it out.")
        if why := kind.lapsed(proposal, self._lists()) or self._visited.get(proposal_id):
            set_state(self._connection, proposal_id, State.WITHDRAWN)
            raise LapsedError(f"Proposal {proposal_id} no longer applies, and is withdrawn. {why}")
        if opinion := self._only_an_opinion(proposal.list_name, proposal.urgent):
            # Spelt out, since a later harvest or fit may give the proposal another.
            meant = (category or ("" if kind.category_keeps_row else proposal.category_code)) * kind.takes_category
            others = self._log.approved_by_others(proposal_id) if opinion is Opinion.ENDORSED else set()
            if meant not in others:
                for other in others:
                    how = f"as {CATEGORIES.get(other, other)}" if other else "with no category"
                    self.warnings.append(f"Another person approved {proposal.url} {how}. To agree, do the same.")
                return self._give_opinion(proposal, opinion, note, meant)
        return self._approve(proposal, note, category)

    def _approve(self, proposal: Row, note: str, category: str | None = None) -> int:
        kind = kind_of(proposal.action)
        if category and kind.category_keeps_row:
            return self._keep_as(proposal, category, note)
        is_stale = self._now - proposal.created_at > _VISIT_AGAIN_AFTER and proposal.id not in self._visited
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
        changes = kind.further_changes(proposal, self._lists())
        # They must not be refused once this one is made.
        self._require_blocking(*(change.url for change in changes))
        further = raise_proposals(self._connection, changes, proposal.raised_by, self._now)
        decision = self._carry_out(draft, note, proposal.id)
        self._log.tie(decision, "decisions", [self._approve(self.open_proposal(id_), note) for id_ in further])
        return decision

    def approve_in_bulk(self, proposal_id: int, note: str = "") -> int:
        """Approves a proposal that a filter chose, or raises SkippedError if a person should look at it first."""
        proposal = self._proposal(proposal_id)
        kind = kind_of(proposal.action)
        if proposal.state != State.OPEN:
            raise SkippedError("Another decision has settled it.")
        if why := why_not_in_bulk(proposal, self._lists()):
            raise SkippedError(why)
        if kind.removes_row:
            testimony = self._testimony(proposal.url, proposal.evidence)
            if warning := blocking_warning(self._connection, proposal.list_name, testimony):
                raise SkippedError(warning)
            if Testimony.of(proposal.evidence) and is_unanswered(testimony):
                raise SkippedError("OONI has not said whether it is still blocked. Try again later.")
        try:
            return self.approve(proposal_id, note)
        except LapsedError as error:
            raise SkippedError(str(error)) from None

    def reject(self, proposal_id: int, note: str = "") -> int:
        proposal = self.open_proposal(proposal_id)
        if self._rights.on(proposal.list_name) < Role.DECIDE:
            return self._give_opinion(proposal, Opinion.OPPOSED, note)
        edits = Edits(self._connection, self._now, "")
        # A new baseline would answer the same question on other people's lists too.
        if self._rights.decides_for_url(self._connection, proposal.url):
            kind_of(proposal.action).on_rejection(proposal, self._lists(), edits)
        set_state(self._connection, proposal_id, State.REJECTED)
        before = edits.before if any(edits.before.values()) else None
        return self._log.answer(proposal, State.REJECTED, note, before=before)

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
        set_state(self._connection, proposal_id, State.REJECTED)
        try:
            pinned = self.pin(proposal.url, note)
        finally:
            set_state(self._connection, proposal_id, State.OPEN)
        return [pinned, self.reject(proposal_id, note)]

    def add(self, list_name: str, url: str, category_code: str, notes: str = "", note: str = "") -> int:
        self._rights.require(Role.SUGGEST, list_name)
        if not self._connection.scalar(select(lists.c.name).where(lists.c.name == list_name)):
            raise InputError(f"There is no list named {list_name}. Import it first.")
        category = _checked_category(category_code)
        draft = Draft(list_name, Action.ADD, clean_url(url), category, "Added by a curator.", evidence={"notes": notes})
        return self._by_hand(draft, note)

    def retire(self, list_name: str, url: str, note: str = "", *, is_unsafe: bool = False) -> int:
        """A URL that endangers volunteers needs only one approver."""
        draft = Draft(list_name, Action.RETIRE, clean_url(url), "", "Retired by a curator.", urgent=is_unsafe)
        # The others must be able to see that the second approver was passed over, and why.
        if is_unsafe and self._settings.policy_for(list_name).approvers > 1:
            note = f"Marked as unsafe, which needs only one approver. {note}".strip()
        return self._by_hand(draft, note)

    def recategorise(self, list_name: str, url: str, category_code: str, note: str = "", was: str = "") -> int:
        """Sets a row's category. Refuses if it is no longer `was`, the one that the curator saw."""
        self._rights.require(Role.SUGGEST, list_name)
        category, entry = _checked_category(category_code), self._lists().listed_entry(list_name, clean_url(url))
        if was and was != (current := entry.category_override or entry.category_code):
            raise ConflictError(f"Someone has just made {url} {current}. Look again before you change it.")
        return self._by_hand(Draft(list_name, Action.RECATEGORISE, clean_url(url), category, _RECATEGORISED), note)

    def pin(self, url: str, note: str = "") -> int:
        logged = self._carry_out(Draft("", Action.PIN, clean_url(url), "", "Kept on purpose."), note)
        if names := self._lists().retired_from(clean_url(url)):
            self.warnings.append(
                f"{url} is still off {', '.join(names)}: a curator retired it, and a pin does not undo that. "
                "To restore it, add it again."
            )
        return logged

    def unpin(self, url: str, note: str = "") -> int:
        return self._carry_out(Draft("", Action.UNPIN, clean_url(url), "", ""), note)

    def accept(self, url: str, note: str = "") -> int:
        """Makes the latest page that the URL showed its baseline."""
        return self._carry_out(Draft("", Action.ACCEPT, clean_url(url), "", ""), note)

    def record(self, action: str, note: str) -> int:
        """Logs something that was done elsewhere, such as naming a topic."""
        return self._log.write("", "", action, State.APPROVED, note)

    def undo(self, decision_id: int) -> int:
        undo_decision(self._lists(), decision_id, self._log.actor, self._rights)
        return decision_id

    def _lists(self) -> CurrentLists:
        return CurrentLists(self._connection, self._safety, self._now)

    def _only_an_opinion(self, list_name: str, is_urgent: bool = False) -> Opinion | None:
        """Returns what the person's approval counts as on the list, if it is not enough by itself."""
        self._rights.require(Role.SUGGEST, list_name)
        if self._rights.on(list_name) < Role.DECIDE:
            return Opinion.SUGGESTED
        is_enough = is_urgent or self._log.actor in (POLICY, RECOVERY)
        return None if is_enough or self._settings.policy_for(list_name).approvers == 1 else Opinion.ENDORSED

    def _give_opinion(self, proposal: Row, opinion: Opinion, note: str, category: str = "") -> int:
        self.opinions.add(logged := self._log.give_opinion(proposal, opinion, note, category))
        return logged

    def _by_hand(self, draft: Draft, note: str) -> int:
        """Makes a person's own change, or proposes it if another person must approve."""
        if not self._only_an_opinion(draft.list_name, draft.urgent):
            return self._carry_out(draft, note)
        self._require_curated(draft.list_name)
        # A trial, so that a change which cannot be made is refused now.
        with self._connection.begin_nested() as trial:
            kind_of(draft.action).carry_out(draft, self._lists(), Edits(self._connection, self._now, ""))
            trial.rollback()
        return self.approve(raise_by_hand(self._lists(), draft), note)

    def _require_curated(self, list_name: str) -> None:
        if list_name in self._connection.scalars(study_lists).all():
            raise InputError(f"{list_name} is for study only. To change it, edit its file and import it again.")

    def _carry_out(self, draft: Draft, note: str, proposal_id: int | None = None) -> int:
        self._require_curated(draft.list_name)
        if kind_of(draft.action).is_about_url:
            self._rights.require_for_url(self._connection, draft.url)
        kind, edits = kind_of(draft.action), Edits(self._connection, self._now, draft.reason)
        entry = find_entry(self._connection, draft.list_name, draft.url) if kind.removes_row else None
        testimony = self._testimony(draft.url, draft.evidence) if entry and entry.listed else None
        blocking = blocking_warning(self._connection, draft.list_name, testimony)
        stays = bool(blocking) and kind.keeps_blocked_row and self._settings.policy_for(draft.list_name).keep_if_blocked
        with self._connection.begin_nested():
            kind.carry_out(replace(draft, keeps_row=stays), self._lists(), edits)
            for name in edits.lists_changed - {draft.list_name}:
                if self._only_an_opinion(name):
                    raise ConflictError(
                        f"This would put {draft.url} back on {name}, which needs two approvers. Add it."
                    )
        if stays:
            self.warnings.append(f"{draft.url} stays on {draft.list_name}, beside its new address. {blocking}")
        elif blocking:
            self.warnings.append(f"{draft.url} has left {draft.list_name}, so its blocking goes unmeasured. {blocking}")
        elif is_unanswered(testimony):
            self.warnings.append(f"{draft.url} has left {draft.list_name}, and OONI has not said if it is blocked.")
        if proposal_id:
            set_state(self._connection, proposal_id, State.APPROVED)
        more = {"proposal_id": proposal_id, "before": edits.before, "blocking": blocking}
        category = draft.category_code if kind.takes_category else ""
        logged = self._log.write(
            draft.list_name, draft.url, draft.action, State.APPROVED, note, category_code=category, **more
        )
        self._log.tie(logged, "proposals", withdraw_lapsed(self._lists(), about=[draft.url, draft.target]))
        return logged

    def _testimony(self, url: str, evidence: Mapping[str, Any] | None) -> Testimony | None:
        self._require_blocking(url)
        return best_testimony((self._blocking or {}).get(url), evidence)

    def _require_blocking(self, *leaving: str) -> None:
        if self._blocking is not None and (unknown := [url for url in leaving if url not in self._blocking]):
            raise NeedsBlockingError(unknown)

    def _keep_as(self, proposal: Row, category: str, note: str) -> int:
        """Rejects the proposal and gives its row the category, as one step to undo."""
        draft = Draft(proposal.list_name, Action.RECATEGORISE, proposal.url, category, _RECATEGORISED)
        with self._connection.begin_nested():
            rejected, recategorised = self.reject(proposal.id, note), self._carry_out(draft, note)
        self._log.tie(recategorised, "answers", [rejected])
        return recategorised

    def _proposal(self, proposal_id: int) -> Row:
        query = select(proposals).where(proposals.c.id == min(max(proposal_id, 0), MAX_ID))
        proposal = self._connection.execute(query).first()
        if proposal is None:
            raise InputError(f"There is no proposal {proposal_id}. `probekeeper proposals` lists them.")
        self._rights.require(Role.SUGGEST, proposal.list_name)
        return proposal

    def open_proposal(self, proposal_id: int) -> Row:
        proposal = self._proposal(proposal_id)
        if proposal.state != State.OPEN:
            not_undone = decisions.c.proposal_id == proposal_id, decisions.c.undone_at.is_(None), ~is_opinion
            actor = self._connection.scalar(select(decisions.c.actor).where(*not_undone))
            raise ConflictError(
                f"Proposal {proposal_id} was already {proposal.state}{f' by {actor}' if actor else ''}."
            )
        return proposal


def _checked_category(code: str) -> str:
    category = code.strip().upper()
    if category not in CATEGORIES or category == UNCATEGORISED:
        choices = ", ".join(sorted(CATEGORIES.keys() - {UNCATEGORISED}))
        raise InputError(f"{code[:20]} is not a category that you can use. Choose from {choices}.")
    return category
