"""Finds listed URLs whose pages plainly belong to another category."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from probekeeper.categories import UNCATEGORISED
from probekeeper.curation.members import Member
from probekeeper.curation.proposals import Action, Draft
from probekeeper.history.status import Status

LEAST_CONFIDENCE = 0.9
MAX_PER_LIST = 10
# A model that has seen fewer pages of a category is in no position to contradict a curator.
LEAST_EXAMPLES = 20


def miscategorised(members: Sequence[Member]) -> list[Draft]:
    """Returns proposals to recategorise the few surest cases on each list."""
    judged = [member for member in members if member.listed and member.suggested_category]
    examples = Counter(category for _url_id, category in {(member.url_id, member.category) for member in judged})
    by_list: dict[str, list[Draft]] = defaultdict(list)
    for member in judged:
        suggested, confidence = member.suggested_category or "", member.category_confidence or 0
        is_known = member.category == UNCATEGORISED or examples[member.category] >= LEAST_EXAMPLES
        if (
            suggested != member.category
            and confidence >= LEAST_CONFIDENCE
            and is_known
            and examples[suggested] >= LEAST_EXAMPLES
            and member.category != "CTRL"
            and member.status == Status.ALIVE
            and not member.recategorised
        ):
            reason = f"Its page looks like {suggested}, not {member.category}."
            evidence = {"listed_as": member.category, "confidence": confidence}
            by_list[member.list_name].append(
                Draft(
                    member.list_name,
                    Action.RECATEGORISE,
                    member.url,
                    suggested,
                    reason,
                    "",
                    suggested,
                    evidence,
                    score=confidence,
                )
            )
    return [draft for drafts in by_list.values() for draft in sorted(drafts, key=lambda d: -d.score)[:MAX_PER_LIST]]
