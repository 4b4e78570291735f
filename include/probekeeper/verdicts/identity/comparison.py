"""Compares a page with a URL's baseline, and works out the baseline that would follow."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from probekeeper.reading.fingerprint import are_near_duplicates, distance
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.identity.measures import measure
from probekeeper.verdicts.identity.model import SamenessModel
from probekeeper.verdicts.identity.profile import Profile, profile_of
from probekeeper.verdicts.identity.traits import Traits

# Chances that it is the same site. Calling a live site changed is the worse error, so the line lies below a half.
SAME_FROM = 0.5
CHANGED_BELOW = 0.3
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
    """Settles, with no measuring, the common case of a page whose text has barely changed."""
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
