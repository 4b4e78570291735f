"""Compares a page with a URL's baseline, and works out the baseline that would follow."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import islice
from math import hypot, sqrt
from typing import Any

from probekeeper.reading.fingerprint import are_near_duplicates, distance
from probekeeper.verdicts.baseline import Baseline, Profile, profile_of
from probekeeper.verdicts.identity.marks import Rarity, mark
from probekeeper.verdicts.identity.model import SamenessModel
from probekeeper.verdicts.identity.traits import Facet, Traits

# Chances that it is the same site. Calling a live site changed is the worse error, so the line lies below a half.
SAME_FROM = 0.5
CHANGED_BELOW = 0.3
_TOP_TERMS = 20
_SAME_TEXT_JACCARD = 0.35
_SPARSE_WORD_COUNT = 100


class Likeness(Enum):
    # There is no baseline, or only one too thin to contradict the page.
    FIRST = auto()
    SAME = auto()
    # Like the latest capture, but no longer like the anchor.
    DRIFTED = auto()
    DOUBTFUL = auto()
    # Unlike the baseline, with too little text to show what it is.
    THIN = auto()
    DIFFERENT = auto()


@dataclass(frozen=True, slots=True)
class Comparison:
    likeness: Likeness
    # The next baseline, should the page be accepted as the site.
    baseline: Baseline
    evidence: Mapping[str, Any] = field(default_factory=dict)


def recognise(fingerprint: int, baseline: Baseline) -> Comparison | None:
    """Recognises, with no measuring, the common case of a page whose text has barely changed."""
    for profile, has_drifted in ((baseline.anchor, False), (baseline.latest, baseline.has_drifted)):
        if profile and not profile.is_thin and are_near_duplicates(fingerprint, profile.fingerprint):
            evidence = {"fingerprint_distance": distance(fingerprint, profile.fingerprint)}
            return Comparison(Likeness.DRIFTED if has_drifted else Likeness.SAME, baseline, evidence)
    return None


def compare(
    traits: Traits, baseline: Baseline | None, model: SamenessModel, turned_to_spam: bool = False
) -> Comparison:
    page = profile_of(traits, model.rarity)
    fresh = Baseline(page)
    if baseline is None:
        return Comparison(Likeness.FIRST, fresh)

    profiles = [baseline.anchor, baseline.latest] if baseline.latest else [baseline.anchor]
    measured = [measure(profile, page, traits, model.rarity) for profile in profiles]
    chances = [_chance(measures, model, turned_to_spam) for measures in measured]
    chance = max(chances)
    closest = chances.index(chance)
    evidence: dict[str, Any] = {
        "chance_of_same": round(chance, 3),
        "chance_by_anchor": round(chances[0], 3),
        "measures": {name: round(value, 2) for name, value in measured[closest].items()},
    }
    if chance >= SAME_FROM:
        if _outgrows(page, baseline.anchor):
            return Comparison(Likeness.SAME, fresh, evidence)
        has_drifted = chances[0] < CHANGED_BELOW
        if not page.is_thin:
            baseline = replace(baseline, latest=page, has_drifted=has_drifted)
        return Comparison(Likeness.DRIFTED if has_drifted else Likeness.SAME, baseline, evidence)
    if baseline.anchor.is_thin:
        return Comparison(Likeness.FIRST, fresh, evidence)
    if page.is_thin:
        return Comparison(Likeness.THIN, baseline, evidence)

    is_different = chance < CHANGED_BELOW or turned_to_spam
    return Comparison(Likeness.DIFFERENT if is_different else Likeness.DOUBTFUL, baseline, evidence)


def measure(earlier: Profile, page: Profile, traits: Traits, rarity: Rarity) -> dict[str, float]:
    """Measures how alike an earlier profile and a page are, each way from 0 (unlike) to 1 (alike)."""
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
    """Gives 1 if the page goes by the name in the listed host, 0 if it has ceased to, and 0.5 if neither is known."""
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


def _chance(measures: Mapping[str, float], model: SamenessModel, turned_to_spam: bool) -> float:
    if turned_to_spam:
        # Spammers buy a domain for its name, and keep the name.
        measures = {**measures, "host_name": 0.0, "name": 0.0}
    # The same text is the same page, even with nothing else to go by.
    return max(model.chance_of_same(measures), SAME_FROM if measures["jaccard"] >= _SAME_TEXT_JACCARD else 0.0)


def _outgrows(page: Profile, anchor: Profile) -> bool:
    if anchor.is_thin:
        return not page.is_thin
    return anchor.word_count < _SPARSE_WORD_COUNT and page.word_count >= 3 * anchor.word_count
