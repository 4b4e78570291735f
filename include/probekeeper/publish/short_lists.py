"""Chooses the few URLs that tell a metered probe the most."""

import hashlib
import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence

from probekeeper.publish.records import PublishedRow
from probekeeper.urls import host_of

SIZES = (100, 20)

_FAILING_OR_DEAD = ("failing", "dead")
_PREFERENCE = {"alive": 0, "unchecked": 1, "unreachable": 2, "failing": 3, "dead": 4}


def most_varied(listed: Sequence[PublishedRow], count: int) -> list[int]:
    """Returns the indexes of up to `count` rows, best first. Failing and dead URLs only if there are no others."""
    working = [index for index, item in enumerate(listed) if item.status not in _FAILING_OR_DEAD]
    return _greedy(listed, working or range(len(listed)), count)


def _greedy(listed: Sequence[PublishedRow], candidates: Sequence[int], count: int) -> list[int]:
    """Takes the row that adds most to the categories and topics covered; a repeat is worth less each time."""
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    seen_hosts: Counter[str] = Counter()
    rank: dict[int, tuple[int, int]] = {}
    for index in sorted(candidates, key=lambda index: _preference(listed[index])):
        host = host_of(listed[index].row.url).removeprefix("www.")
        rank[index] = (seen_hosts[host], len(rank))
        seen_hosts[host] += 1
    for index in sorted(rank, key=rank.__getitem__, reverse=True):
        groups[listed[index].row.category_code, listed[index].topic].append(index)
    categories: Counter[str] = Counter()
    topics: Counter[str] = Counter()

    def priority(group: tuple[str, str]) -> tuple[float, tuple[int, int], tuple[str, str]]:
        category, topic = group
        return -(_worth(categories[category]) + (_worth(topics[topic]) if topic else 0)), rank[groups[group][-1]], group

    # Worth only falls, so an entry that is still up to date at the top of the heap is the best.
    heap = sorted(map(priority, groups))
    chosen: list[int] = []
    while heap and len(chosen) < count:
        top = heapq.heappop(heap)
        group = top[2]
        if top == priority(group):
            chosen.append(groups[group].pop())
            categories[group[0]] += 1
            topics[group[1]] += 1
        if groups[group]:
            heapq.heappush(heap, priority(group))
    return chosen


def _worth(times_covered: int) -> float:
    """Returns what one more row adds. Two repeats are worth less than one new category or topic."""
    return 1 / (1 + 2 * times_covered)


def _preference(item: PublishedRow) -> tuple[int, bytes]:
    # A hash favours no part of the list, and keeps the choice steady while other rows come and go.
    return _PREFERENCE[item.status], hashlib.blake2b(item.row.url.encode(), digest_size=8).digest()
