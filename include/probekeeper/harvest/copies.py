"""Groups near-duplicate pages by their fingerprints, without comparing every pair."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from probekeeper.reading.fingerprint import NEAR_DUPLICATE_BITS

_BITS = 64
# Two whole blocks must agree, which leaves few chance meetings among hundreds of thousands of pages.
_MATCHING_BLOCKS = 2


def group_copies(fingerprints: Mapping[int, int]) -> list[list[int]]:
    """Groups of two or more ids, largest first, each joined by a chain of near-duplicates.

    A fingerprint of 0 stands for a page without text, which is a copy of nothing.
    """
    ids_by_print: dict[int, list[int]] = defaultdict(list)
    for page_id, fingerprint in fingerprints.items():
        if fingerprint:
            ids_by_print[fingerprint].append(page_id)
    prints = np.fromiter(ids_by_print, np.uint64, len(ids_by_print))
    pairs = np.array([pair for mask in _masks() for pair in _near_pairs(prints, mask)], np.int64).reshape(-1, 2)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(prints), len(prints)))
    groups: dict[int, list[int]] = defaultdict(list)
    for component, ids in zip(connected_components(graph)[1].tolist(), ids_by_print.values(), strict=True):
        groups[component] += ids
    return sorted((sorted(ids) for ids in groups.values() if len(ids) > 1), key=lambda ids: (-len(ids), ids[0]))


def _masks() -> list[int]:
    """Bit masks, under one of which near-duplicates agree: k bits can spoil only k blocks (Manku and others)."""
    count = NEAR_DUPLICATE_BITS + _MATCHING_BLOCKS
    blocks = [sum(1 << bit for bit in range(block, _BITS, count)) for block in range(count)]
    return [sum(chosen) for chosen in combinations(blocks, _MATCHING_BLOCKS)]


def _near_pairs(prints: NDArray[np.uint64], mask: int) -> Iterator[tuple[int, int]]:
    """The indexes of the near-duplicates that agree under the mask."""
    keys = prints & np.uint64(mask)
    order = np.argsort(keys)
    keys, ordered = keys[order], prints[order]
    starts = np.arange(len(prints))
    for gap in range(1, len(prints)):
        starts = starts[starts < len(prints) - gap]
        starts = starts[keys[starts] == keys[starts + gap]]
        if not len(starts):
            return
        near = starts[np.bitwise_count(ordered[starts] ^ ordered[starts + gap]) <= NEAR_DUPLICATE_BITS]
        yield from zip(order[near].tolist(), order[near + gap].tolist(), strict=True)
