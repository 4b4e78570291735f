"""Proposals that put a URL on a list, alone or in another's place."""

from datetime import timedelta

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import Edits, find_entry, moved_note
from probekeeper.curation.kinds.base import Proposal, ProposalKind, is_still_failing, why_not_removable
from probekeeper.curation.proposals import BY_HAND, Concern, Draft
from probekeeper.curation.upkeep import danger_of, reason_to_restore
from probekeeper.errors import ConflictError
from probekeeper.history.status import Status
from probekeeper.lists.records import GLOBAL
from probekeeper.store.database import storable
from probekeeper.urls import spelling_key

ADDITIONS_EXPIRE_AFTER = timedelta(days=90)


def join(draft: Draft, url: str, lists: CurrentLists, edits: Edits) -> None:
    lists.require_safe(draft.list_name, url, draft.category_code)
    notes = storable(str(draft.evidence.get("notes", "")))
    edits.put_on_list(
        draft.list_name, url, draft.category_code, notes if url == draft.url else moved_note(notes, draft.url)
    )


class Add(ProposalKind):
    label, effect, worth, takes_category = "Add", "adds it to the list, so volunteers will test it", 4, True
    finding = "A new site to test"
    # Whether the URL may be added when another spelling of it is listed.
    beside_other_spellings = False

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        if duplicate := self._duplicate(draft.list_name, draft.url, lists):
            raise ConflictError(duplicate)
        join(draft, draft.url, lists, edits)

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        name, original = proposal.list_name, (proposal.evidence or {}).get("original")
        if lists.now - proposal.created_at > ADDITIONS_EXPIRE_AFTER:
            return f"It has waited for over {ADDITIONS_EXPIRE_AFTER.days} days."
        if objection := lists.objection(name, proposal.url, proposal.category_code):
            return f"{proposal.url} may not join {name}. {objection}"
        for url in filter(None, (proposal.url, original)):
            if proposal.raised_by != BY_HAND and lists.was_removed_on_purpose(name, url):
                return f"{url} was taken off the list on purpose."
        if proposal.concern == Concern.DEAD and (row := lists.row(GLOBAL, proposal.url)) and row.status is Status.ALIVE:
            return "The URL is alive again."
        return self._duplicate(name, proposal.url, lists)

    def newcomer(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        # A dead URL that moves from the global list to a country's is still watched.
        return None if proposal.concern == Concern.DEAD else proposal.url

    def _duplicate(self, list_name: str, url: str, lists: CurrentLists) -> str | None:
        twin = lists.twin(list_name, url, exact=self.beside_other_spellings)
        return f"{url} is already on {twin.list_name} as {twin.url}. There is no need to add it." if twin else None


class Restore(Add):
    label, effect, worth = "Restore", "puts it back on the list", 6
    finding = "It could come back"
    beside_other_spellings = True

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        if row is None or reason_to_restore(row, lists.safety) is None:
            return "There is no longer a reason to bring the URL back."
        return self._duplicate(proposal.list_name, proposal.url, lists)

    def newcomer(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        return None


class Move(ProposalKind):
    label, effect, worth = "Move", "replaces it with the new address", 8
    finding = "It has a new address"
    takes_category = removes_row = keeps_blocked_row = True
    # Whether the target may be added when another spelling of it is listed.
    beside_other_spellings = False

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        entry = find_entry(lists.connection, draft.list_name, draft.url)
        # A successor may be found for a URL that has been retired already.
        if entry and entry.listed and not (entry.pinned or draft.keeps_row):
            edits.change_entry(entry, retired=True)
        # An old address that stays must not pass for its own successor.
        is_respelt = spelling_key(draft.url) == spelling_key(draft.target)
        twin = lists.twin(draft.list_name, draft.target, exact=self.beside_other_spellings)
        if not twin or (
            is_respelt and twin.url == draft.url and not lists.twin(draft.list_name, draft.target, exact=True)
        ):
            join(draft, draft.target, lists, edits)

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        if row is None or (row.retired and row.retired_for is None):
            return "The URL was taken off the list on purpose."
        if danger := danger_of(row, lists.safety) or lists.objection(proposal.list_name, proposal.target):
            return f"It would be unsafe. {danger}"
        if lists.was_removed_on_purpose(proposal.list_name, proposal.target):
            return f"{proposal.target} was taken off the list on purpose."
        if not row.retired and lists.stays_as_blocked(proposal):
            return "Its new address is listed, and it stays beside that while it is blocked."
        if row.target != proposal.target and row.status is not Status.DEAD and not is_still_failing(proposal, row):
            return f"The URL is {row.status} now, and does not lead to {proposal.target}."
        return None

    def newcomer(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        # A redirect's target is seen on every visit to the URL.
        return None if row and row.target == proposal.target else proposal.target


class Repair(Move):
    label, effect, worth = "Repair", "replaces it with the spelling that works", 7
    finding = "Another spelling works better"
    beside_other_spellings = True

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        if not (proposal.evidence or {}).get("upgrade"):
            return super().lapsed(proposal, lists)
        row = lists.row(proposal.list_name, proposal.url)
        if row and row.status is not Status.ALIVE:
            return f"The URL is {row.status} now."
        if lists.stays_as_blocked(proposal):
            return "Its new address is listed, and it stays beside that while it is blocked."
        return why_not_removable(row) or lists.objection(proposal.list_name, proposal.target)
