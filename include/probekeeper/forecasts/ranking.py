"""Ranks URLs by how likely they are to go stale, predicts which will change, and joins the two into a risk."""

import random
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import numpy as np
from scipy.stats import rankdata
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from probekeeper.forecasts.features import Look, change_examples, change_features, rate_of, staleness_features, steps_of

_FOLDS = 5
_TREES = 60
_MAX_ROWS_A_TREE = 5000


@dataclass(slots=True)
class Examples:
    """Rows of features, in which NaN means unknown. All rows of one site, and so of one page, fall in one fold."""

    rows: list[Sequence[float]] = field(default_factory=list)
    folds: list[int] = field(default_factory=list)
    # A class to learn, or the id of the URL to score.
    labels: list[int] = field(default_factory=list)

    def add(self, site: str, row: Sequence[float], label: int) -> None:
        self.rows.append(np.array(row, dtype=np.float32))  # type: ignore[arg-type]
        self.folds.append(crc32(site.encode(errors="replace")) % _FOLDS)
        self.labels.append(label)


@dataclass(frozen=True, slots=True)
class Forecast:
    # By URL id.
    scores: dict[int, float]
    # Both on held-out sites. Kooij's minimum recall is that of the class recalled worse.
    auc: float
    minimum_recall: float


def cross_fit(training: Examples, wanted: Examples) -> Forecast | None:
    """Scores every page with a forest that never saw its site. Returns None if a fold has only one class."""
    rows, labels, folds = np.array(training.rows), np.array(training.labels), np.array(training.folds)
    held_out = np.zeros(len(rows))
    scores: dict[int, float] = {}
    for fold in range(_FOLDS):
        seen = folds != fold
        if len(set(labels[seen])) < 2:
            return None
        forest = RandomForestClassifier(
            _TREES,
            min_samples_leaf=5,
            class_weight="balanced",
            max_samples=min(_MAX_ROWS_A_TREE, int(seen.sum())),
            random_state=0,
        ).fit(rows[seen], labels[seen])
        if not seen.all():
            held_out[~seen] = forest.predict_proba(rows[~seen])[:, 1]
        if chosen := [index for index, own in enumerate(wanted.folds) if own == fold]:
            chances = forest.predict_proba(np.array([wanted.rows[index] for index in chosen]))[:, 1]
            scores.update(zip((wanted.labels[index] for index in chosen), chances.tolist(), strict=True))
    recalls = [float(np.mean((held_out[labels == label] > 0.5) == label)) for label in (0, 1)]
    return Forecast(scores, float(roc_auc_score(labels, held_out)), min(recalls))


MIN_LABELS = 30
# Features end this long before a removal: by then the page shows its death, and the point is to see that coming.
LEAD_DAYS = 30
# A forest no better than this on held-out sites is not used.
MIN_AUC = 0.6

_CHANGE_HORIZON_DAYS = 7
_CHANGE_EXAMPLES_A_PAGE = 2
_CHANGE_WEIGHT = 0.15


@dataclass(frozen=True, slots=True)
class Past:
    url_id: int
    site: str
    listed_on: float | None
    is_listed: bool
    looks: Sequence[Look]


def forecast(
    removed: Iterable[tuple[Past, float]], pasts: Iterable[Past], kept_on: Mapping[int, float]
) -> dict[str, Any]:
    """Fits both forecasts. `removed` and `kept_on` give the days on which curators removed or kept URLs."""
    stale, stale_now, change, change_now = Examples(), Examples(), Examples(), Examples()
    removed_ids, cutoffs = set(), []
    for past, day in removed:
        removed_ids.add(past.url_id)
        if features := staleness_features(past.looks, past.listed_on, day - LEAD_DAYS):
            stale.add(past.site, features, True)
            cutoffs.append(day - LEAD_DAYS)
    cutoffs.sort()

    rates, dice = {}, random.Random(0)
    for past in pasts:
        steps = steps_of(past.looks)
        for features, changed in change_examples(steps, _CHANGE_EXAMPLES_A_PAGE):
            change.add(past.site, features, changed)
        if not past.is_listed:
            continue
        if steps:
            change_now.add(past.site, change_features(steps, _CHANGE_HORIZON_DAYS), past.url_id)
            rates[past.url_id] = round(rate_of(steps) or 0, 4)
        if features := staleness_features(past.looks, past.listed_on):
            stale_now.add(past.site, features, past.url_id)
            cutoff = _cutoff_of_kept(past, kept_on, cutoffs, dice)
            if past.url_id not in removed_ids and (features := staleness_features(past.looks, past.listed_on, cutoff)):
                stale.add(past.site, features, False)

    staleness = _fit(stale, stale_now, "removed URLs with two captures a month or more before their removal", "kept")
    # Removals are rare and their reasons mixed, so the scores are no probabilities: only their order is kept.
    scores = staleness.pop("scores")
    ranks = (rankdata(list(scores.values())) - 0.5) / max(len(scores), 1)
    staleness["ranks"] = {url_id: round(float(rank), 5) for url_id, rank in zip(scores, ranks, strict=True)}
    changes = _fit(change, change_now, "captures that differed from the one before", "unchanged")
    changes["chances"] = {url_id: round(chance, 3) for url_id, chance in changes.pop("scores").items()}
    return {
        "staleness": staleness,
        "change": changes | {"rates": rates},
        "risks": _risks(staleness["ranks"], changes["chances"]),
    }


def _cutoff_of_kept(past: Past, kept_on: Mapping[int, float], cutoffs: Sequence[float], dice: random.Random) -> float:
    """Picks where a kept URL's history ends: at a removed URL's date, or the forest would learn only lengths."""
    if past.url_id in kept_on:
        return kept_on[past.url_id] - LEAD_DAYS
    first = bisect_right(cutoffs, past.looks[1].day)
    return cutoffs[dice.randrange(first, len(cutoffs))] if first < len(cutoffs) else 0


def _fit(training: Examples, wanted: Examples, positive: str, negative: str) -> dict[str, Any]:
    positives = sum(training.labels)
    negatives = len(training.labels) - positives
    result: dict[str, Any] = {"positives": positives, "negatives": negatives, "auc": None, "scores": {}, "note": ""}
    if min(positives, negatives) < MIN_LABELS:
        counts = f"{positives:,} {positive}, and {negatives:,} {negative} to compare with"
        return result | {"note": f"Too few labels: {counts}. It takes {MIN_LABELS} of each."}
    fitted = cross_fit(training, wanted)
    if fitted is None:
        return result | {"note": "Too few labels: they come from too few sites."}
    result |= {"auc": round(fitted.auc, 3), "minimum_recall": round(fitted.minimum_recall, 3)}
    if fitted.auc < MIN_AUC:
        return result | {
            "note": f"Not used: on held-out sites it does little better than chance (AUC {fitted.auc:.2f})."
        }
    return result | {"scores": fitted.scores}


def _risks(ranks: Mapping[int, float], chances: Mapping[int, float]) -> dict[int, float]:
    """Joins both forecasts into one risk. Staleness weighs most, and a missing score counts as 0.5."""
    return {
        url_id: round((1 - _CHANGE_WEIGHT) * ranks.get(url_id, 0.5) + _CHANGE_WEIGHT * chances.get(url_id, 0.5), 3)
        for url_id in sorted(ranks.keys() | chances.keys())
    }
