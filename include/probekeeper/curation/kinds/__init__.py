"""The kinds of proposal. Each says in one place how it is worded, what it does, and when it still applies."""

from probekeeper.curation.kinds import joining, keeping, leaving
from probekeeper.curation.kinds.base import ProposalKind
from probekeeper.curation.proposals import Action
from probekeeper.errors import InputError

KINDS: dict[str, ProposalKind] = {
    Action.INCIDENT: leaving.IncidentQuestion(),
    Action.RETIRE: leaving.Retire(),
    Action.MOVE: joining.Move(),
    Action.REPAIR: joining.Repair(),
    Action.RESTORE: joining.Restore(),
    Action.INSPECT: leaving.Inspect(),
    Action.PIN: keeping.Pin(),
    Action.UNPIN: keeping.Unpin(),
    Action.ADD: joining.Add(),
    Action.ACCEPT: keeping.Accept(),
    Action.RECATEGORISE: keeping.Recategorise(),
    Action.MERGE: leaving.Merge(),
    Action.TRIM: leaving.Trim(),
}


def kind_of(action: str) -> ProposalKind:
    if action not in KINDS:
        raise InputError(f"{action[:30]} is not an action. Choose from {', '.join(KINDS)}.")
    return KINDS[action]
