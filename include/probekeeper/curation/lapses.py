"""Withdraws the proposals that no longer apply."""

from collections import defaultdict
from collections.abc import Collection

from sqlalchemy import select, update

from probekeeper.curation.current import CurrentLists
from probekeeper.curation.kinds import KINDS
from probekeeper.curation.proposals import State
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import proposals


def withdraw_lapsed(lists: CurrentLists, about: Collection[str] | None = None) -> list[int]:
    """Tests every open proposal, or those that name one of these URLs. Returns the ids of those withdrawn."""
    # An action from a later version is left for that version.
    query = select(proposals).where(proposals.c.state == State.OPEN, proposals.c.action.in_(KINDS))
    if about is not None:
        named = [url for url in about if url]
        original = proposals.c.evidence["original"].as_string()
        query = query.where(proposals.c.url.in_(named) | proposals.c.target.in_(named) | original.in_(named))
    waiting = lists.connection.execute(query).all()
    by_list: defaultdict[str, set[str]] = defaultdict(set)
    for proposal in waiting:
        by_list[proposal.list_name] |= {proposal.url, proposal.target} - {""}
    for name, wanted in by_list.items():
        lists.rows(name, wanted)
    lapsed = [proposal.id for proposal in waiting if KINDS[proposal.action].lapsed(proposal, lists)]
    for batch in batches(lapsed):
        lists.connection.execute(update(proposals).where(proposals.c.id.in_(batch)).values(state=State.WITHDRAWN))
    return lapsed
