"""Sets up the tests of topic against list and language, and keeps the sample that they compare with."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from probekeeper.errors import InputError
from probekeeper.reports.associations import MIN_PAGES, associate
from probekeeper.reports.facts import Listing
from probekeeper.store.documents import StoredDocument
from probekeeper.topics import current
from probekeeper.workspace import Workspace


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
