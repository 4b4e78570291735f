"""Is a candidate really of its category? A category model cannot say: it must pick one of those that it knows.

The pages that a harvest has fetched stand in for everything else. A ridge regression sets each category's listed
pages against them, and a candidate is ranked among the listed pages, each scored by a model that never saw it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from probekeeper.meaning.arrays import unit_rows
from probekeeper.meaning.extract import Extract
from probekeeper.topics.subjects import SUBJECTS
from probekeeper.topics.vocabulary import Vocabulary, collect_bags

LEAST_EXAMPLES = 3

_RIDGE = 5.0
# Likeness in words, in meaning, and in closeness to the named subjects.
_KERNEL_WEIGHTS = (2, 2, 1)
_SUBJECT_WEIGHT = 0.3
_NEIGHBOURS = 5
# A candidate must resemble its nearest examples more than this share of the examples resemble theirs.
_LONELIEST_SHARE = 0.1
# Where the examples are all much alike, a good page falls among those by chance. This share of the median is enough.
_NEAR_ENOUGH = 0.75
_PAGES_TO_CENTRE_A_LANGUAGE = 10


@dataclass(frozen=True, slots=True)
class Pages:
    extracts: Sequence[Extract]
    # Listed or suggested.
    categories: Sequence[str]
    vectors: np.ndarray | None = None


def rate_relevance(examples: Pages, found: Pages, subjects: np.ndarray | None = None) -> np.ndarray:
    """Rates each page found from 0 to 1; 0 where its category has too few examples."""
    extracts = [*examples.extracts, *found.extracts]
    categories = np.array([*examples.categories, *found.categories])
    is_example = np.arange(len(extracts)) < len(examples.extracts)
    codes = [code for code in sorted(set(found.categories)) if examples.categories.count(code) >= LEAST_EXAMPLES]
    relevance = np.zeros(len(extracts))
    if not codes:
        return relevance[~is_example]

    members = (categories[:, None] == np.array(codes)) & is_example[:, None]
    likeness = word_likeness(extracts)
    kernel, closeness = _centred(likeness), None
    if examples.vectors is not None and found.vectors is not None and subjects is not None:
        vectors = _centre_by_language(np.vstack([examples.vectors, found.vectors]), [e.language for e in extracts])
        closeness = vectors @ subjects.T
        profiles = unit_rows(closeness)
        kernel = np.average([kernel, vectors @ vectors.T, profiles @ profiles.T], axis=0, weights=_KERNEL_WEIGHTS)
    inverse = np.linalg.inv(kernel + 1 + _RIDGE * np.eye(len(kernel)))
    # Ridge regression gives each page's leave-one-out prediction in closed form.
    left_out = members - (inverse @ members) / np.diag(inverse)[:, None]
    for code, own, scores in zip(codes, members.T, left_out.T, strict=True):
        scores = scores / max(scores.std(), 1e-9) + (0 if closeness is None else _leaning(closeness, code, own))
        is_judged = (categories == code) & _has_neighbours(likeness, own)
        relevance[is_judged] = _rank_among(scores, own)[is_judged]
    return relevance[~is_example]


def word_likeness(extracts: Sequence[Extract]) -> np.ndarray:
    """The tf-idf cosine of every pair of pages, by their own words."""
    bags = collect_bags(extract.words for extract in extracts)
    spread = bags.page_counts()
    idf = (np.log((len(extracts) + 1) / (spread + 1)) + 1).astype(np.float32)
    weights = Vocabulary([], idf, {}).tf_idf(bags.counts)
    return (weights @ weights.T).toarray()


def _centred(kernel: np.ndarray) -> np.ndarray:
    """The cosines that remain once what all pages share is taken out."""
    centred = kernel - kernel.mean(axis=0) - kernel.mean(axis=1, keepdims=True) + kernel.mean()
    lengths = np.sqrt(np.maximum(np.diag(centred), 1e-9))
    return centred / np.outer(lengths, lengths)


def _centre_by_language(vectors: np.ndarray, languages: Sequence[str]) -> np.ndarray:
    centred = vectors - vectors.mean(axis=0)
    for language in set(languages):
        rows = np.flatnonzero(np.array(languages) == language)
        if len(rows) >= _PAGES_TO_CENTRE_A_LANGUAGE:
            centred[rows] -= centred[rows].mean(axis=0)
    return unit_rows(centred)


def _leaning(closeness: np.ndarray, code: str, own: np.ndarray) -> np.ndarray:
    """How much nearer each page is to the category's own words than to any other subject's."""
    if code not in SUBJECTS:
        return np.zeros(len(closeness))
    column = SUBJECTS.index(code)
    margin = closeness[:, column] - np.delete(closeness, column, axis=1).max(axis=1)
    margin = (margin - margin.mean()) / max(margin.std(), 1e-9)
    # In a language that the model does not know, the listed pages show no leaning, and it counts for nothing.
    return _SUBJECT_WEIGHT * np.clip(2 * margin[own].mean(), 0, 1) * margin


def _rank_among(scores: np.ndarray, own: np.ndarray) -> np.ndarray:
    return ndtr((scores - scores[own].mean()) / max(scores[own].std(ddof=1), 0.25))


def _has_neighbours(likeness: np.ndarray, own: np.ndarray) -> np.ndarray:
    """Whether each page is near pages of the category. Unlike the regression, this works for a single candidate."""
    others = (likeness - 2 * np.eye(len(likeness)))[:, own]
    nearness = np.sort(others, axis=1)[:, -min(_NEIGHBOURS, own.sum() - 1) :].mean(axis=1)
    return nearness >= min(np.quantile(nearness[own], _LONELIEST_SHARE), _NEAR_ENOUGH * np.median(nearness[own]))
