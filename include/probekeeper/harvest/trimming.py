"""Finds rows that a list can spare because it has too many on one topic."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from probekeeper.curation.members import Member
from probekeeper.curation.proposals import Action, Draft
from probekeeper.urls import host_of, platform_of

# A topic is over-covered past all of these. A country's list is meant to differ from the reference, so they are wide.
LEAST_ROWS = 30
LEAST_SHARE = 0.2
TIMES_THE_REFERENCE = 4
MAX_TRIMS = 10
_NOTES_BLOCKING = re.compile(r"block|censor|filter|\bban", re.IGNORECASE)


def over_covered(
    members: Sequence[Member], reference: Sequence[Member], size_budget: int, kept: Collection[str] = ()
) -> list[Draft]:
    """With no reference, only a list that is over its budget is trimmed. `kept` are URLs that a curator has spared."""
    listed = [member for member in members if member.listed]
    own = Counter(member.topic_id for member in listed if member.topic_id is not None)
    theirs = Counter(member.topic_id for member in reference if member.listed and member.topic_id is not None)
    drafts: list[Draft] = []
    for topic, count in own.most_common():
        if theirs:
            share = max(LEAST_SHARE, TIMES_THE_REFERENCE * theirs[topic] / theirs.total())
            excess = count - max(LEAST_ROWS, int(share * own.total()))
        else:
            excess = min(len(listed) - size_budget - len(drafts), count - max(LEAST_ROWS, own.total() // len(own)))
        spare = _most_alike_first([member for member in listed if member.topic_id == topic], kept)
        reason = f"Its topic is over-covered: {count} of {own.total()} pages."
        evidence = {"topic": topic, "pages": count, "reference_share": round(theirs[topic] / max(theirs.total(), 1), 4)}
        drafts += [
            Draft(member.list_name, Action.TRIM, member.url, member.category, reason, evidence=evidence)
            for member in spare[: max(excess, 0)]
        ]
    return drafts[:MAX_TRIMS]


def _most_alike_first(on_topic: Sequence[Member], kept: Collection[str]) -> list[Member]:
    """Rows on a domain that the list has many of go first, since a censor mostly blocks all of it or none."""
    domains = Counter(platform_of(host_of(member.url)) for member in on_topic)
    free = [m for m in on_topic if not (m.pinned or m.url in kept or _NOTES_BLOCKING.search(m.notes))]
    return sorted(free, key=lambda member: (-domains[platform_of(host_of(member.url))], -len(member.url), member.url))
