"""Proposals that keep a URL on its list, and change how it is treated."""

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import Edits, find_entry
from probekeeper.curation.kinds.base import Proposal, ProposalKind, why_not_removable
from probekeeper.curation.listed import last_removals
from probekeeper.curation.proposals import POLICY, Draft
from probekeeper.errors import InputError
from probekeeper.store.schema.lists import decisions
from probekeeper.store.url_rows import require_url
from probekeeper.verdicts.records import Flag


class Pin(ProposalKind):
    label, effect, worth = "Pin", "keeps it on the list, even if it is dead", 5
    finding = "It is kept on purpose"
    is_about_url = True

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        url = require_url(lists.connection, draft.url)
        edits.set_pinned(url, True)
        # A pin that comes after the policy retired the URL brings it back. Curators' own removals stay.
        for (list_name, _), removal in last_removals(lists.connection, decisions.c.url == url.url).items():
            entry = find_entry(lists.connection, list_name, url.url)
            if removal.actor == POLICY and entry and entry.retired:
                lists.require_safe(list_name, url.url, entry.category_override or entry.category_code)
                edits.change_entry(entry, retired=False, added_here=not entry.in_upstream)

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        return why_not_removable(lists.row(proposal.list_name, proposal.url))


class Unpin(ProposalKind):
    label, effect, worth = "Unpin", "lets it be retired again", 0
    finding = "It may not need its pin"
    is_about_url = True

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        edits.set_pinned(require_url(lists.connection, draft.url), False)

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        return None if row and row.pinned else "The URL is not pinned."


class Accept(ProposalKind):
    label, effect, worth = "Accept", "accepts today's page as the real site (the baseline)", 3
    finding = "It has slowly changed"
    is_about_url = True

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        url = require_url(lists.connection, draft.url)
        if url.last_checked_at is None:
            raise InputError(f"{url.url} has no capture to accept yet. Run a cycle first.")
        if not (page := lists.page_to_accept(url.url)):
            raise InputError(
                f"{url.url} shows no site to accept. {url.reason} Wait until it is back, or pin the URL to keep it."
            )
        edits.set_baseline_from(page, page.captured_at)

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        if row is None or row.retired:
            return why_not_removable(row)
        return None if Flag.DRIFT in row.flags else "The site no longer shows the page that was to be accepted."


class Recategorise(ProposalKind):
    label, effect, worth, takes_category = "Recategorise", "gives it this category", 2, True
    finding = "Its category looks wrong"

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        if objection := lists.safety.category_objection(draft.list_name, [draft.category_code]):
            raise InputError(f"{draft.url} cannot have that category on {draft.list_name}. {objection} Retire it.")
        edits.change_entry(lists.listed_entry(draft.list_name, draft.url), category_override=draft.category_code)

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        row = lists.row(proposal.list_name, proposal.url)
        if row is None or row.retired:
            return why_not_removable(row)
        was = (proposal.evidence or {}).get("listed_as", row.category_code)
        if row.category_code != was or row.category_code == proposal.category_code:
            return f"Its category is {row.category_code} now."
        return "The site is dead now, so its category cannot be checked." if row.case else None
