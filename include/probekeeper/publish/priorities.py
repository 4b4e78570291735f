"""Ranks a list's rows by what testing each would tell a probe in one country."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from probekeeper.curation.sensitive import SENSITIVE, category_of_address
from probekeeper.publish.records import PublishedRow
from probekeeper.urls import bare_host, is_home_page
from probekeeper.witnesses.blocking import Blocking

# OONI's own weights, from its table url_priorities.
_WEIGHTS = {
    code: weight
    for weight, codes in {
        100: "NEWS POLR HUMR LGBT ANON",
        80: "GRP COMT MMED SRCH PUBH",
        60: "REL XED HOST ENV",
        40: "FILE CULTR IGO GOVT",
        30: "DATE HATE MILX PROV PORN GMB ALDR",
    }.items()
    for code in codes.split()
}
_OTHER_WEIGHT = 20
# Only blocking lifts a priority above this.
MOST_UNBLOCKED = 100
_PER_LEVEL_OF_BLOCKING = 200
_BY_STATUS = {"alive": 1.0, "unchecked": 0.9, "unreachable": 0.5}


def blocking_level(total: Blocking) -> int:
    """Grades a block from 1 to 3. Counts move daily, and a grade seldom, so they do not each make a release."""
    is_usual = 2 * (total.confirmed + total.anomalies) > total.measurements - total.failures
    return 2 if not total.confirmed else 3 if is_usual else 1


class Candidate(NamedTuple):
    """A row, with what ranking needs. That is worked out once, since a global row is ranked for every country."""

    item: PublishedRow
    site: str
    # Its own category, and any that its address or the global list gives it.
    categories: frozenset[str]
    # Among equals a home page goes first: it outlasts an article, and a block of the site shows there too.
    order: tuple[bool, bytes]


def lot_of(url: str) -> bytes:
    """Draws lots in a way that favours no part of the list, and stays steady while other rows come and go."""
    return hashlib.blake2b(url.encode(), digest_size=8).digest()


def candidate(item: PublishedRow, global_category: str | None = None) -> Candidate:
    url = item.row.url
    categories = frozenset(filter(None, (item.row.category_code, global_category, category_of_address(url))))
    return Candidate(item, bare_host(url), categories, (not is_home_page(url), lot_of(url)))


@dataclass(frozen=True, slots=True)
class Audience:
    """What sets one list's probes apart."""

    # The categories that it never gets, and those that it does not get in short and budget forms.
    denied: frozenset[str] = frozenset()
    barred: frozenset[str] = SENSITIVE
    # By URL, the `blocking_level` in its country.
    blocked: Mapping[str, int] = field(default_factory=dict)
    # The global URLs that a theme list's rules forbid.
    forbidden: frozenset[str] = frozenset()

    def may_test(self, one: Candidate) -> bool:
        return not one.item.is_doubted and self.barred.isdisjoint(one.categories)


class Ranked(NamedTuple):
    item: PublishedRow
    priority: int


def rank(candidates: Iterable[Candidate], audience: Audience) -> list[Ranked]:
    """Returns every row, best first. A row loses worth for each better one of its site, topic or category."""
    nil, scored = [], []
    for one in sorted(candidates, key=attrgetter("order")):
        health = _BY_STATUS.get(one.item.status, 0) if audience.may_test(one) else 0
        if health:
            weight = _WEIGHTS.get(one.item.row.category_code, _OTHER_WEIGHT) * health
            scored.append((one, weight, _PER_LEVEL_OF_BLOCKING * audience.blocked.get(one.item.row.url, 0)))
        else:
            nil.append(Ranked(one.item, 0))

    sites: Counter[str] = Counter()
    topics: Counter[tuple[str, str]] = Counter()
    placed = []
    for one, weight, bonus in sorted(scored, key=lambda entry: -entry[1] - entry[2]):
        # Counted in each category apart, or a large one would use up the topics of a small one.
        topic = one.item.topic, one.item.row.category_code
        placed.append((sites[one.site], -bonus, topics[topic], weight, one.item))
        topics[topic] += not sites[one.site]
        sites[one.site] += 1

    categories: Counter[str] = Counter()
    worths = []
    for of_site, minus_bonus, of_topic, weight, item in sorted(placed, key=lambda entry: entry[:3]):
        # From 1 down to a half, so that the last news site still comes before the first shop.
        spread = 0.5 + 2 / (4 + of_topic + categories[item.row.category_code])
        categories[item.row.category_code] += 1
        worths.append(((weight * spread - minus_bonus) / (1 + of_site) ** 2, item))
    worths.sort(key=lambda entry: -entry[0])
    return [Ranked(item, max(1, round(worth))) for worth, item in worths] + nil
