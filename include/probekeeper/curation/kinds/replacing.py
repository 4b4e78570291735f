"""Proposals that list a target in a URL's place."""

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import Edits, find_entry
from probekeeper.curation.kinds.base import Proposal, ProposalKind
from probekeeper.curation.kinds.joining import join
from probekeeper.curation.proposals import Draft
from probekeeper.curation.upkeep import danger_of
from probekeeper.history.status import Status


class Move(ProposalKind):
    label, effect, worth = "Move", "replaces it with the new address", 8
    takes_category = True
    # Whether the target may be added when another spelling of it is listed.
    beside_other_spellings = False

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        entry = find_entry(lists.connection, draft.list_name, draft.url)
        # A successor may be found for a URL that has been retired already.
        if entry and entry.listed and not entry.pinned:
            edits.change_entry(entry, retired=True)
        if not lists.twin(draft.list_name, draft.target, exact=self.beside_other_spellings):
            join(draft, draft.target, lists, edits)

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        if row is None or (row.retired and row.retired_for is None):
            return "The URL was taken off the list on purpose."
        if danger := danger_of(row, lists.safety) or lists.objection(proposal.list_name, proposal.target):
            return f"It would be unsafe. {danger}"
        if lists.was_removed_on_purpose(proposal.list_name, proposal.target):
            return f"{proposal.target} was taken off the list on purpose."
        if row.target != proposal.target and row.status is not Status.DEAD:
            return f"The URL is {row.status} now, and does not lead to {proposal.target}."
        return None

    def newcomer(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        # A redirect's target is seen on every visit to the URL.
        return None if row and row.target == proposal.target else proposal.target


class Repair(Move):
    label, effect, worth = "Repair", "replaces it with the spelling that works", 7
    beside_other_spellings = True
