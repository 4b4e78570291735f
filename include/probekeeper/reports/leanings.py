"""Which subjects a list or a language leans towards: Weinberg's chi-square tests and odds ratios."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from probekeeper.errors import InputError
from probekeeper.reports.facts import Listing
from probekeeper.store.documents import StoredDocument
from probekeeper.topics import current
from probekeeper.workspace import Workspace

MIN_PAGES = 20

_ALPHA = 0.05
_Z = 1.959964
# Below this expected count, chi-square is unreliable and Fisher's exact test stands in.
_MIN_EXPECTED = 5


def associate(
    subjects: Sequence[str],
    weights: np.ndarray,
    groups: Mapping[str, Sequence[int]],
    reference: np.ndarray | None = None,
) -> dict[str, Any]:
    """`weights` has a row for each page and a column for each subject; `groups` gives each group's rows.

    `reference` holds the rows to compare with. Without it, each group is compared with all pages outside it.
    """
    tested = {name: list(rows) for name, rows in groups.items() if len(rows) >= MIN_PAGES}
    if reference is None:
        tested = {name: rows for name, rows in tested.items() if len(weights) - len(rows) >= MIN_PAGES}
    if not tested or np.count_nonzero(weights.sum(axis=0)) < 2:
        note = f"Too little data: a test needs two subjects, and {MIN_PAGES} pages on each side of the comparison."
        return {"overall": None, "tests": 0, "significant": [], "note": note}

    inside = np.array([weights[rows].sum(axis=0) for rows in tested.values()])
    outside = weights.sum(axis=0) - inside if reference is None else np.tile(reference.sum(axis=0), (len(inside), 1))
    cells = np.maximum([inside, _others(inside), outside, _others(outside)], 0)
    p_values = _p_values(*cells)
    tests = int((inside + outside > 0).sum())

    # Haldane's correction keeps the ratio finite where a cell is all but empty.
    a, b, c, d = cells + 0.5 * (cells < 0.5).any(axis=0)
    ratios, errors = a * d / (b * c), np.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
    names = list(tested)
    significant = [
        {
            "group": names[row],
            "subject": subjects[column],
            "share": round(float(inside[row, column] / inside[row].sum()), 4),
            "reference_share": round(float(outside[row, column] / outside[row].sum()), 4),
            "odds_ratio": float(ratios[row, column]),
            "low": float(ratios[row, column] * np.exp(-_Z * errors[row, column])),
            "high": float(ratios[row, column] * np.exp(_Z * errors[row, column])),
            "corrected_p_value": float(p_values[row, column] * tests),
        }
        for row, column in np.argwhere(p_values * tests < _ALPHA)
    ]
    return {
        "overall": _independence(inside if len(inside) > 1 else np.vstack([inside, outside])),
        "tests": tests,
        "significant": sorted(significant, key=lambda found: found["corrected_p_value"]),
        "note": "" if significant else "No difference is significant after Bonferroni's correction.",
    }


def _others(counts: np.ndarray) -> np.ndarray:
    return counts.sum(axis=1, keepdims=True) - counts


def _p_values(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    total = a + b + c + d
    margins = (a + b) * (c + d) * (a + c) * (b + d)
    statistic = np.divide(total * (a * d - b * c) ** 2, margins, out=np.zeros_like(a), where=margins > 0)
    p_values = stats.chi2.sf(statistic, 1)
    sparse = np.minimum(a + b, c + d) * np.minimum(a + c, b + d) / total < _MIN_EXPECTED
    a, b, c, d = (np.rint(cell[sparse]).astype(int) for cell in (a, b, c, d))
    shape = (a + b + c + d, a + c, a + b)
    p_values[sparse] = np.minimum(2 * np.minimum(stats.hypergeom.cdf(a, *shape), stats.hypergeom.sf(a - 1, *shape)), 1)
    return p_values


def _independence(table: np.ndarray) -> dict[str, Any] | None:
    table = table[:, table.sum(axis=0) > 1e-9]
    if table.shape[1] < 2:
        return None
    result = stats.chi2_contingency(table, correction=False)
    return {
        "chi_square": round(float(result.statistic), 2),
        "degrees_of_freedom": int(result.dof),
        "p_value": float(result.pvalue),
        "sparse_cell_share": round(float((result.expected_freq < _MIN_EXPECTED).mean()), 3),
    }


@dataclass(frozen=True, slots=True)
class WebSample:
    """Pages drawn from the web at large, as topic weights."""

    label: str
    pages: Sequence[Mapping[int, float]]


def leanings(
    lists: Mapping[str, Sequence[Listing]], topic_labels: Mapping[int, str], reference: str | WebSample | None
) -> dict[str, Any]:
    """`reference` is a list's name or a sample. Until topics have been fitted, categories stand in for them."""
    if isinstance(reference, str) and reference not in lists:
        raise InputError(
            f"There is no list named {reference!r} to compare with. Import it first, or name another. "
            "A published report cannot use a study list."
        )
    # A dead URL's last good page says nothing of what a probe tests today.
    rows = [row for listed in lists.values() for row in listed if not row.page.looks_dead]
    by_topic = any(row.page.topic_weights.keys() & topic_labels.keys() for row in rows)
    labels: Mapping[Any, str] = topic_labels if by_topic else {row.category: row.category for row in rows}
    columns = {subject: index for index, subject in enumerate(sorted(labels))}

    pages: list[Mapping[Any, float]] = []
    index_of: dict[tuple[int, str], int] = {}
    by_list, by_language = defaultdict(list), defaultdict(list)
    for row in rows:
        weights: Mapping[Any, float] = row.page.topic_weights if by_topic else {row.category: 1}
        if not weights.keys() & columns.keys():
            continue
        key = (row.page.id, "" if by_topic else row.category)
        if key not in index_of:
            index_of[key] = len(pages)
            if row.page.language:
                by_language[row.page.language].append(len(pages))
            pages.append(weights)
        by_list[row.list_name].append(index_of[key])
    matrix = _matrix(pages, columns)

    compared_with, against, note = None, None, ""
    if isinstance(reference, str):
        compared_with, against = f"the list {reference}", matrix[by_list.pop(reference, [])]
    elif reference is not None:
        compared_with, against = reference.label, _matrix(reference.pages, columns)
    if against is not None and len(against) < MIN_PAGES:
        note = f"Not compared with {compared_with}: it has fewer than {MIN_PAGES} pages of known subject."
        compared_with, against = None, None
    subjects = [labels[subject] for subject in columns]
    return {
        "subject": "topic" if by_topic else "category",
        "note": note,
        "by_list": {"reference": compared_with or "all other lists", **associate(subjects, matrix, by_list, against)},
        "by_language": {
            "reference": compared_with or "all other languages",
            **associate(subjects, matrix, by_language, against),
        },
    }


def _matrix(pages: Sequence[Mapping[Any, float]], columns: Mapping[Any, int]) -> np.ndarray:
    """A row for each page that has a known subject, adding up to 1."""
    matrix = np.zeros((len(pages), len(columns)))
    for row, weights in enumerate(pages):
        for subject, weight in weights.items():
            if subject in columns:
                matrix[row, columns[subject]] = max(weight, 1e-12)
    totals = matrix.sum(axis=1)
    return matrix[totals > 0] / totals[totals > 0, None]


_REFERENCE = StoredDocument("models/reference.json", version=1, made_by="reference")


def save_reference(ws: Workspace, source: str, pages: Sequence[Mapping[str, Any]]) -> None:
    """Each page has its `url` and the counts of its `words`."""
    _REFERENCE.save(ws.snapshots, {"source": source, "drawn_on": ws.now().date(), "pages": pages})


def load_reference(ws: Workspace) -> WebSample | None:
    """The stored sample under the newest topics; None if none was drawn."""
    stored = _REFERENCE.load(ws.snapshots)
    if stored is None:
        return None
    models = current.load_models(ws)
    pages = [models.topic_weights(page["words"]) for page in stored["pages"]] if models else []
    return WebSample(f"the web at large ({stored['source']}, {stored['drawn_on']})", pages)
