"""Proposals that take URLs off a list."""

import zlib

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import Edits
from probekeeper.curation.incidents import load_incidents
from probekeeper.curation.kinds.base import Proposal, ProposalKind, is_still_failing, why_not_removable
from probekeeper.curation.listed import ListedRow
from probekeeper.curation.proposals import AUDITED, Action, Concern, Draft
from probekeeper.curation.upkeep import danger_of, lead_to_one_page
from probekeeper.errors import ConflictError
from probekeeper.history.status import Status
from probekeeper.lists.records import GLOBAL
from probekeeper.reading.fingerprint import are_near_duplicates
from probekeeper.verdicts.records import Flag, Verdict


class Retire(ProposalKind):
    label, effect, worth = "Retire", "takes it off the list", 5
    finding = "It looks dead"
    removes_row = True

    def headline(self, proposal: Proposal) -> str:
        if proposal.urgent:
            return "It may endanger volunteers"
        if proposal.concern == Concern.SPAM or (proposal.evidence or {}).get("verdict") == Verdict.CHANGED:
            return "It looks taken over"
        return "We cannot reach it" if proposal.concern == Concern.UNREACHABLE else super().headline(proposal)

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        entry = lists.listed_entry(draft.list_name, draft.url)
        if entry.pinned:
            raise ConflictError(f"{draft.url} is pinned. Unpin it first.")
        edits.change_entry(entry, retired=True)

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        # A pin does not make a URL safe.
        if row and not row.retired and proposal.concern == Concern.UNSAFE:
            return None if danger_of(row, lists.safety) else "The URL is no longer unsafe."
        if row is None or why_not_removable(row):
            return why_not_removable(row)
        if proposal.concern == Concern.SPAM and row.status is Status.DEAD and AUDITED in (proposal.evidence or {}):
            return "The URL is dead now, which is another question."
        if proposal.concern == Concern.SPAM:
            return None if _is_still_spam(proposal, row) else "The page is no longer spam."
        if (
            proposal.since
            and not (row.case and row.case.grounds == proposal.grounds)
            and not is_still_failing(proposal, row)
        ):
            return f"The URL is {row.status} now."
        return None

    def on_rejection(self, proposal: Proposal, lists: CurrentLists, edits: Edits) -> None:
        # Otherwise the page that the curator has vouched for would never count as alive.
        evidence = proposal.evidence or {}
        is_taken_over = proposal.concern == Concern.SPAM or (
            AUDITED in evidence and evidence.get("verdict") == Verdict.CHANGED
        )
        if is_taken_over and (page := lists.page_to_accept(proposal.url)):
            edits.set_baseline_from(page, page.captured_at)


def _is_still_spam(proposal: Proposal, row: ListedRow) -> bool:
    """Only an audit reads spam by its meaning, and that finding lasts as long as the page that it read."""
    if Flag.SPAM in row.flags or not (page := (proposal.evidence or {}).get("spam_page")):
        return Flag.SPAM in row.flags
    has_its_title = bool(row.title) and zlib.crc32(row.title.encode()) == page["title_hash"]
    return has_its_title or are_near_duplicates(row.fingerprint, int(page["fingerprint"], 16))


class Inspect(Retire):
    """Asks about a live URL that may no longer be what was listed, or is abandoned."""

    label, effect, worth = "Inspect", "takes it off the list, or with a category keeps it there", 3
    finding = "It works, but needs a look"
    takes_category = category_keeps_row = True

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        if row is None or why_not_removable(row):
            return why_not_removable(row)
        if row.status is Status.DEAD:
            return "The URL is dead now, which is another question."
        if row.category_code != proposal.category_code:
            return f"Its category is {row.category_code} now."
        return "A curator has accepted its page." if lists.was_accepted_since(row.url, proposal.created_at) else None

    def on_rejection(self, proposal: Proposal, lists: CurrentLists, edits: Edits) -> None:
        # Otherwise the page that the curator has vouched for would go on counting against the URL.
        page = lists.page_to_accept(proposal.url)
        if page and (page.verdict == Verdict.CHANGED or Flag.SPAM in page.flags.split()):
            edits.set_baseline_from(page, page.captured_at)


class Trim(Retire):
    """Removes a live URL because the list has too many on its topic."""

    label, effect, worth = "Trim", "takes it off the list, though it is alive", 0
    finding = "The list has too many like it"


class Merge(Retire):
    """Removes a URL because the target, another spelling of it, stays."""

    label, effect, worth = "Merge", "drops this spelling and keeps the other", 1
    finding = "It is listed twice"

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row, kept = (lists.row(proposal.list_name, url) for url in (proposal.url, proposal.target))
        if row is None or why_not_removable(row):
            return why_not_removable(row)
        if url := (proposal.evidence or {}).get("global_twin"):
            # The audit may have read the global list from a file, without importing it.
            twin = lists.row(GLOBAL, url)
            return f"{url} is no longer on the global list." if twin and twin.retired else None
        if kept is None or kept.retired:
            return f"{proposal.target} is no longer on {proposal.list_name}, so {proposal.url} is not a duplicate."
        return None if lead_to_one_page(row, kept) else "The two spellings no longer lead to the same page."


class IncidentQuestion(ProposalKind):
    """One proposal for all of a list's URLs that died together."""

    label, worth = "Incident", 9
    finding = "Many URLs died together"
    effect = "retires the URLs that are dead now, and lets the others be retired if they stay dead"

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        """Changes no row: the approval itself ends the hold."""

    def further_changes(self, proposal: Proposal, lists: CurrentLists) -> list[Draft]:
        ready = proposal.evidence["ready"]
        return [
            row.draft(Action.RETIRE, ready[row.url], **row.case.draft_fields)
            for row in lists.rows(proposal.list_name, ready)
            if row.case and row.status is Status.DEAD and not why_not_removable(row)
        ]

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        rows = lists.rows(proposal.list_name, proposal.evidence["urls"])
        for incident in load_incidents(lists.connection):
            if incident.id == proposal.evidence["incident"] and not incident.is_over:
                is_held = any(row.url_id in incident.missing and not why_not_removable(row) for row in rows)
                return None if is_held else "None of its URLs is waiting on this list now."
        return "Its URLs have come back."
