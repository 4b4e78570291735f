"""What every kind of proposal provides."""

from abc import ABC, abstractmethod
from typing import Any

from sqlalchemy import Row

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import Edits
from probekeeper.curation.listed import ListedRow
from probekeeper.curation.proposals import BY_HAND, Concern, Draft
from probekeeper.history.status import Status

Proposal = Row[Any]


class ProposalKind(ABC):
    # Its name in the queue, and the end of the sentence "Approving ...".
    label: str
    effect: str
    # What was found, in a few plain words.
    finding: str
    # What a curator's minute on it is worth, which orders the queue.
    worth: int
    # Whether a curator may give another category when approving it.
    takes_category = False
    # Whether giving one keeps the row in that category, in place of the change that was proposed.
    category_keeps_row = False
    # Whether approval takes the row off its list, and whether a row that is still blocked stays all the same.
    removes_row = keeps_blocked_row = False
    # Whether it changes the URL itself, and so every list that has it.
    is_about_url = False

    @abstractmethod
    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        """Makes the change. Raises InputError or ConflictError if it may not be made."""

    @abstractmethod
    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        """Says why the proposal no longer applies, or None if it does."""

    def headline(self, proposal: Proposal) -> str:
        return f"A curator asks to {self.label.lower()} it" if proposal.raised_by == BY_HAND else self.finding

    def on_rejection(self, proposal: Proposal, lists: CurrentLists, edits: Edits) -> None:  # noqa: B027
        """Makes any change that follows from a rejection."""

    def further_changes(self, proposal: Proposal, lists: CurrentLists) -> list[Draft]:
        """Returns further changes that its approval makes, each logged as a decision of its own."""
        return []

    def newcomer(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        """Returns the URL that approval would list, if no cycle is watching it."""
        return None


def is_still_failing(proposal: Proposal, row: ListedRow) -> bool:
    """Returns whether a proposal was made at first sight, before any case, and the URL has not been alive since."""
    return (
        bool((proposal.evidence or {}).get("first_sight"))
        and (
            row.status is Status.FAILING or (proposal.concern == Concern.UNREACHABLE and row.status is not Status.DEAD)
        )
        and not row.is_walled
        and (row.last_good_at is None or row.last_good_at < (proposal.since or proposal.created_at))
    )


def why_not_removable(row: ListedRow | None) -> str | None:
    if row is None or row.retired:
        return "The URL is no longer on the list."
    return "The URL has been pinned." if row.pinned else None
