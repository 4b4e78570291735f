"""Weinberg's five criteria for a list: each a score from 0 to 1, or None and a note, with the counts behind it."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.history.status import Status
from probekeeper.reports.facts import Listing, PageFacts
from probekeeper.urls import host_of, site_of

CRITERIA = ("breadth", "depth", "freshness", "efficiency", "upkeep")
# Working sites that a subject needs before a probe can tell how thoroughly it is censored.
DEEP = 5

_WANTED_CATEGORIES = frozenset(CATEGORIES) - {UNCATEGORISED}
_YEAR = 365.25
_ABANDONED_YEARS = 5


def breadth_and_depth(rows: Sequence[Listing], topics: Collection[int]) -> dict[str, dict[str, Any]]:
    working = [row for row in rows if not row.page.looks_dead]
    by_category = _sites_by((row.category, row.page) for row in working if row.category in _WANTED_CATEGORIES)
    with_topic = [row.page for row in working if row.page.topic in topics]
    # Topics known for a few pages only would make a list look narrow.
    by_topic = (
        _sites_by((page.topic, page) for page in with_topic) if 2 * len(with_topic) >= len(working) else Counter()
    )
    views = [
        (sites, possible)
        for sites, possible in ((by_category, len(_WANTED_CATEGORIES)), (by_topic, len(topics)))
        if sites
    ]
    note = "" if views else "No working row has a category or a topic."
    return {
        "breadth": {
            "score": _mean([len(sites) / possible for sites, possible in views]),
            "categories": len(by_category),
            "effective_categories": _effective_number(by_category),
            "missing_categories": sorted(_WANTED_CATEGORIES - by_category.keys()),
            "topics": len(by_topic) or None,
            "effective_topics": _effective_number(by_topic),
            "note": note,
        },
        "depth": {
            "score": _mean([statistics.fmean(min(n, DEEP) / DEEP for n in sites.values()) for sites, _ in views]),
            "median_sites_per_category": statistics.median(by_category.values()) if by_category else None,
            "median_sites_per_topic": statistics.median(by_topic.values()) if by_topic else None,
            "shallow_categories": sorted(code for code, sites in by_category.items() if sites < DEEP),
            "note": note,
        },
    }


def freshness(rows: Sequence[Listing], today: float) -> dict[str, Any]:
    judged = [row.page for row in rows if row.page.evidence.days]
    alive = sum(not page.looks_dead for page in judged)
    ages = [max(today - row.listed_on, 0) for row in rows if row.listed_on is not None]
    note = _too_few_judged(rows)
    return {
        "score": None if note else round(alive / len(judged), 4),
        "judged": len(judged),
        "alive": alive,
        "median_age_days": round(statistics.median(ages)) if ages else None,
        "note": note,
    }


def efficiency(rows: Sequence[Listing], copy_group: Mapping[int, int], in_global: Collection[str]) -> dict[str, Any]:
    """`copy_group` numbers the groups of near-duplicate pages, by URL id; `in_global` holds spelling keys."""
    dead = [row.page for row in rows if row.page.looks_dead]
    seen: set[Hashable] = set()
    duplicates = []
    for page in (row.page for row in rows if not row.page.looks_dead):
        keys: set[Hashable] = {page.spelling}
        if page.id in copy_group:
            # A mirror under another domain can be blocked on its own, so it earns its request.
            keys.add((copy_group[page.id], site_of(host_of(page.final_url or page.url))))
        if keys & seen or page.spelling in in_global:
            duplicates.append(page.url)
        seen |= keys
    wasted = round((len(dead) + len(duplicates)) / len(rows), 4) if rows else None
    note = _too_few_judged(rows)
    return {
        "score": None if note or wasted is None else round(1 - wasted, 4),
        "wasted_share": wasted,
        "dead": sum(page.status == Status.DEAD for page in dead),
        "dead_but_pinned": sum(page.status == Status.DEAD and page.pinned for page in dead),
        "failing": sum(page.status != Status.DEAD for page in dead),
        "duplicates": len(duplicates),
        "duplicate_urls": duplicates,
        "note": note,
    }


def upkeep(rows: Sequence[Listing], waiting: Collection[str], death_rate: float | None, today: float) -> dict[str, Any]:
    """Half for how little work the list needs, half for how lately it was given some."""
    stuck = {
        row.page.url for row in rows if row.page.status in (Status.DEAD, Status.UNREACHABLE) and not row.page.pinned
    }
    needy = sum(row.page.url in waiting or row.page.url in stuck for row in rows)
    surviving = math.exp(-(death_rate or 0))
    dates = [row.listed_on for row in rows if row.listed_on is not None]
    idle_days = max(today - max(dates), 0) if dates else None
    note = _too_few_judged(rows)
    parts = [] if note else [(1 - needy / len(rows)) * surviving]
    if parts and idle_days is not None:
        parts.append(min(max((_ABANDONED_YEARS - idle_days / _YEAR) / (_ABANDONED_YEARS - 1), 0), 1))
    return {
        "score": _mean(parts),
        "open_proposals": len(waiting),
        "unreachable": sum(row.page.status == Status.UNREACHABLE and not row.page.pinned for row in rows),
        "expected_deaths_a_year": None
        if death_rate is None or note
        else round((1 - surviving) * sum(not row.page.looks_dead for row in rows), 1),
        "days_since_last_addition": None if idle_days is None else round(idle_days),
        "note": note,
    }


def _too_few_judged(rows: Sequence[Listing]) -> str:
    if not rows:
        return "The list is empty."
    judged = sum(bool(row.page.evidence.days) for row in rows)
    return "" if 2 * judged >= len(rows) else f"Only {judged:,} of {len(rows):,} rows have been found alive or dead."


def _sites_by(pairs: Iterable[tuple[Any, PageFacts]]) -> Counter[Any]:
    sites = defaultdict(set)
    for subject, page in pairs:
        sites[subject].add(site_of(page.host))
    return Counter({subject: len(found) for subject, found in sites.items()})


def _effective_number(counts: Counter[Any]) -> float | None:
    """How many equally large groups would be as diverse: the exponential of the entropy."""
    total = counts.total()
    return round(math.exp(-sum(n / total * math.log(n / total) for n in counts.values())), 1) if total else None


def _mean(values: Sequence[float]) -> float | None:
    return round(statistics.fmean(values), 4) if values else None
