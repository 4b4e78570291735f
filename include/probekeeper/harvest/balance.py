"""What a list needs, which candidates meet that need best, and which rows it can spare."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np

from probekeeper.curation.listed import Member
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.safety import unharvested_categories
from probekeeper.harvest.records import Candidate
from probekeeper.history.status import Status
from probekeeper.settings import Policy
from probekeeper.topics.categories import NEVER_SUGGESTED
from probekeeper.urls import host_of, platform_of, site_of

_Key = TypeVar("_Key", bound=Hashable)

# A topic or category is thin below this part of its share in the reference.
THIN = 0.5
# A curator will weigh a few likely pages in a category; past those, only the plainest cases are worth their time.
LIKELY_PAGES = 10
SURE_RELEVANCE = 0.9
_FRESHNESS_WEIGHT = 0.1
_AUDIENCE_WEIGHT = 0.15
_SAME_SITE_COST = 0.3
_LIKENESS_COST = 0.3

# A topic is over-covered past all of these. A country's list is meant to differ from the reference, so they are wide.
LEAST_ROWS = 30
LEAST_SHARE = 0.2
TIMES_THE_REFERENCE = 4
MAX_TRIMS = 10
# With this share of its pages in one language, a topic must show that it is more than that language.
ONE_LANGUAGE = 0.7
_NOTES_BLOCKING = re.compile(r"block|censor|filter|\bban", re.IGNORECASE)


class Purpose(IntEnum):
    """Why a page is added, in the order in which needs are served."""

    RESCUED = 0
    REPLACEMENT = 1
    SUGGESTION = 2
    THEME = 3
    THIN_CATEGORY = 4
    THIN_TOPIC = 5
    VOUCHED = 6
    MORE = 7


@dataclass(frozen=True, slots=True)
class Needs:
    room: int
    # Dead URLs that were retired and have no replacement yet.
    vacancies: Sequence[Member]
    # How many rows each lacks.
    thin_categories: Mapping[str, int]
    thin_topics: Mapping[int, int]
    own_categories: Mapping[str, int]
    # Every category that may be harvested for the list.
    categories: frozenset[str]
    # Additions that wait for a decision, by category.
    waiting: Mapping[str, int]
    sites: frozenset[str]


class Waiting(NamedTuple):
    category: str
    topic_id: int | None


class Pick(NamedTuple):
    candidate: Candidate
    purpose: Purpose
    replaces: str | None = None


def assess_needs(
    members: Sequence[Member],
    reference: Sequence[Member],
    waiting: Sequence[Waiting],
    replaced: Collection[str],
    policy: Policy,
) -> Needs:
    listed = [member for member in members if member.listed]
    yardstick = [member for member in reference if member.listed]
    room = max(min(policy.max_additions, policy.size_budget - len(listed)) - len(waiting), 0)
    barred = NEVER_SUGGESTED | unharvested_categories(policy)
    vacancies = [
        member
        for member in members
        if not member.listed
        and member.status in (Status.DEAD, Status.UNREACHABLE)
        and member.category not in barred
        and member.url not in replaced
    ]
    rows: list[Member | Waiting] = [*listed, *waiting]
    thin_categories = _thin([row.category for row in rows], [member.category for member in yardstick], room)
    thin_topics = _thin(_topics(rows), _topics(member for member in yardstick if member.category not in barred), room)
    return Needs(
        room,
        vacancies,
        {code: lack for code, lack in thin_categories.items() if code not in barred},
        thin_topics,
        Counter(member.category for member in listed if member.category not in barred),
        frozenset(member.category for member in (*listed, *vacancies, *yardstick)) - barred,
        Counter(row.category for row in waiting),
        frozenset(site_of(host_of(member.url)) for member in listed),
    )


def choose_additions(candidates: Sequence[Candidate], likeness: np.ndarray, needs: Needs) -> list[Pick]:
    """Picks additions, most needed first. Categories take turns, and within one, fresh and unusual pages go first."""
    vacancies = list(needs.vacancies)
    thin_categories, thin_topics = Counter(needs.thin_categories), Counter[int | None](needs.thin_topics)
    taken, sites = Counter(needs.waiting), set(needs.sites)
    resemblance = np.zeros(len(candidates))
    left = set(range(len(candidates)))

    def purpose_of(candidate: Candidate) -> Purpose | None:
        is_sure = candidate.relevance >= SURE_RELEVANCE or candidate.lead.is_suggestion or candidate.lead.is_vouched
        if taken[candidate.category] >= LIKELY_PAGES and not is_sure:
            return None
        reasons = {
            Purpose.REPLACEMENT: any(vacancy.category == candidate.category for vacancy in vacancies),
            Purpose.SUGGESTION: candidate.lead.is_suggestion,
            Purpose.THIN_CATEGORY: thin_categories[candidate.category] > 0,
            Purpose.THIN_TOPIC: thin_topics[candidate.topic_id] > 0,
            Purpose.VOUCHED: candidate.lead.is_vouched,
            Purpose.MORE: candidate.category in needs.own_categories,
        }
        return next((purpose for purpose, applies in reasons.items() if applies), None)

    def merit(index: int) -> float:
        candidate = candidates[index]
        costs = _SAME_SITE_COST * (_site(candidate) in sites) + _LIKENESS_COST * resemblance[index]
        gains = _FRESHNESS_WEIGHT * candidate.freshness + _AUDIENCE_WEIGHT * candidate.audience
        return candidate.relevance + gains - costs

    picks: list[Pick] = []
    while len(picks) < needs.room:
        options = [
            (purpose, taken[candidates[index].category], -merit(index), index)
            for index in left
            if (purpose := purpose_of(candidates[index])) is not None
        ]
        if not options:
            break
        purpose, *_, index = min(options)
        chosen = candidates[index]
        replaces = _fill_vacancy(vacancies, chosen) if purpose is Purpose.REPLACEMENT else None
        picks.append(Pick(chosen, purpose, replaces))
        left.remove(index)
        taken[chosen.category] += 1
        thin_categories[chosen.category] -= 1
        thin_topics[chosen.topic_id] -= 1
        sites.add(_site(chosen))
        resemblance = np.maximum(resemblance, likeness[index])
    return picks


def _fill_vacancy(vacancies: list[Member], candidate: Candidate) -> str:
    same_category = [vacancy for vacancy in vacancies if vacancy.category == candidate.category]
    filled = max(same_category, key=lambda vacancy: vacancy.topic_id == candidate.topic_id)
    vacancies.remove(filled)
    return filled.url


def _site(candidate: Candidate) -> str:
    return site_of(host_of(candidate.lead.url))


def _topics(rows: Iterable[Member | Waiting]) -> list[int]:
    return [row.topic_id for row in rows if row.topic_id is not None]


def _thin(own: Sequence[_Key], reference: Sequence[_Key], room: int) -> dict[_Key, int]:
    """The rows that each thin key lacks to reach its share of the reference, once the room is filled; most first."""
    have, lacks = Counter(own), {}
    for key, count in Counter(reference).items():
        share = count / len(reference)
        if have[key] < THIN * share * max(len(own), 1):
            lacks[key] = max(round(share * (len(own) + room)) - have[key], 1)
    return dict(sorted(lacks.items(), key=lambda item: -item[1]))


def over_covered(
    members: Sequence[Member], reference: Sequence[Member], size_budget: int, kept: Collection[str] = ()
) -> list[Draft]:
    """Drafts trims, but none of `kept`. With no reference, only a list that is over its budget is trimmed."""
    listed = [member for member in members if member.listed]
    own = Counter(member.topic_id for member in listed if member.topic_id is not None)
    theirs = Counter(member.topic_id for member in reference if member.listed and member.topic_id is not None)
    drafts: list[Draft] = []
    for topic, count in own.most_common():
        if _is_only_a_language(topic, listed, reference):
            continue
        if theirs:
            share = max(LEAST_SHARE, TIMES_THE_REFERENCE * theirs[topic] / theirs.total())
            excess = count - max(LEAST_ROWS, int(share * own.total()))
        else:
            excess = min(len(listed) - size_budget - len(drafts), count - max(LEAST_ROWS, own.total() // len(own)))
        on_topic = [member for member in listed if member.topic_id == topic]
        # A row of another category than most is there for something else, and is not one too many.
        usual = Counter(member.category for member in on_topic).most_common(1)[0][0]
        spare = _most_alike_first([member for member in on_topic if member.category == usual], kept)
        reason = f"Its topic is over-covered: {count} of {own.total()} pages."
        evidence = {"topic": topic, "pages": count, "reference_share": round(theirs[topic] / max(theirs.total(), 1), 4)}
        drafts += [
            Draft(member.list_name, Action.TRIM, member.url, member.category, reason, evidence=evidence)
            for member in spare[: max(excess, 0)]
        ]
    return drafts[:MAX_TRIMS]


def _is_only_a_language(topic: int, listed: Sequence[Member], reference: Sequence[Member]) -> bool:
    """Tells whether a topic may hold its pages for their language alone, so that its size says nothing."""
    rows = [member for member in listed if member.topic_id is not None]
    spoken = Counter(member.language for member in rows if member.topic_id == topic)
    language, speakers = spoken.most_common(1)[0]
    yardstick = [member for member in reference if member.listed and member.topic_id is not None]
    main_language = Counter(member.language for member in yardstick or rows).most_common(1)[0][0]
    is_like_with_like = language == main_language and (yardstick or all(row.language == language for row in rows))
    if is_like_with_like or speakers < ONE_LANGUAGE * spoken.total():
        return False
    crosses_languages = any(member.topic_id == topic and member.language != language for member in yardstick)
    takes_the_language = 2 * speakers > sum(member.language == language for member in rows)
    return takes_the_language or (bool(yardstick) and not crosses_languages)


def _most_alike_first(on_topic: Sequence[Member], kept: Collection[str]) -> list[Member]:
    """Puts first the rows of domains with many rows, since a censor mostly blocks all of a domain or none."""
    domains = Counter(platform_of(host_of(member.url)) for member in on_topic)
    free = [m for m in on_topic if not (m.pinned or m.url in kept or _NOTES_BLOCKING.search(m.notes))]
    return sorted(free, key=lambda member: (-domains[platform_of(host_of(member.url))], -len(member.url), member.url))
