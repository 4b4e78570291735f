"""How alike a page and an earlier capture are, measure by measure. Each runs from 0 (unlike) to 1 (alike)."""

from collections.abc import Mapping, Set
from itertools import islice
from math import hypot, sqrt

from probekeeper.verdicts.identity.marks import Rarity, mark
from probekeeper.verdicts.identity.profile import Profile
from probekeeper.verdicts.identity.traits import Facet, Traits

_TOP_TERMS = 20


def measure(earlier: Profile, page: Profile, traits: Traits, rarity: Rarity) -> dict[str, float]:
    """Compares the earlier profile with a page, given as both its profile and its full traits."""
    before, after = _tf_idf(earlier.words, rarity), _tf_idf(page.words, rarity)
    shared = before.keys() & after.keys()
    top_terms = list(islice(earlier.words, _TOP_TERMS))
    measures = {
        "cosine": _ratio(sum(before[w] * after[w] for w in shared), hypot(*before.values()) * hypot(*after.values())),
        "top_terms": _ratio(sum(word in traits.words for word in top_terms), len(top_terms)),
        "jaccard": _ratio(len(shared), len(before) + len(after) - len(shared)),
        "word_count": _ratio(*sorted((earlier.word_count, page.word_count))),
        "byte_count": _ratio(*sorted((earlier.byte_count, page.byte_count))),
        "host_name": _host_name(earlier, page),
    }
    for facet in Facet:
        measures[facet.value] = _overlap(earlier.marks[facet], traits.marks[facet], rarity)
    return measures


def _host_name(earlier: Profile, page: Profile) -> float:
    """1 if the page goes by the name in the listed host, 0 if it has ceased to, and between if neither is known."""
    if page.bears_host_name:
        return 1.0
    # A translation may translate the name too.
    return 0.0 if earlier.bears_host_name and earlier.language == page.language else 0.5


def _tf_idf(words: Mapping[str, int], rarity: Rarity) -> dict[str, float]:
    return {word: sqrt(count) * rarity.of(mark(word)) for word, count in words.items()}


def _overlap(before: Set[int], after: Set[int], rarity: Rarity) -> float:
    """Rare marks in common, as a share of the smaller set. The added 1 keeps a lone match from being proof."""
    return _weight(before & after, rarity) / (1 + min(_weight(before, rarity), _weight(after, rarity)))


def _weight(marks: Set[int], rarity: Rarity) -> float:
    return sum([rarity.of(value) ** 3 for value in marks])


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
