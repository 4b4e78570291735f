"""The one question about a list's URLs that died together."""

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.edits import Edits
from probekeeper.curation.incidents import load_incidents
from probekeeper.curation.kinds.base import Proposal, ProposalKind, cannot_leave
from probekeeper.curation.proposals import Action, Draft
from probekeeper.history.status import Status


class IncidentQuestion(ProposalKind):
    label, worth = "Incident", 9
    effect = "retires those that are dead by now, and lets the others leave when they are"

    def carry_out(self, draft: Draft, lists: CurrentLists, edits: Edits) -> None:
        """The approval itself lifts the hold."""

    def brings_with_it(self, proposal: Proposal, lists: CurrentLists) -> list[Draft]:
        ready = proposal.evidence["ready"]
        return [
            row.draft(Action.RETIRE, ready[row.url], **row.case.draft_fields)
            for row in lists.rows(proposal.list_name, ready)
            if row.case and row.status is Status.DEAD and not cannot_leave(row)
        ]

    def lapsed(self, proposal: Proposal, lists: CurrentLists) -> str | None:
        rows = lists.rows(proposal.list_name, proposal.evidence["urls"])
        for incident in load_incidents(lists.connection):
            if incident.id == proposal.evidence["incident"] and not incident.is_over:
                is_held = any(row.url_id in incident.missing and not cannot_leave(row) for row in rows)
                return None if is_held else "None of its URLs is held on this list any more."
        return "Its URLs have come back."
