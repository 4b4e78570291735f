"""A random forest that scores every page with trees that never saw its site."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from zlib import crc32

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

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
    """Trains and scores fold by fold. Returns None if there are so few sites that a fold has one class."""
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
