"""The bar that a candidate must clear: how like it is to what is wanted, on a scale that poor candidates do not lower.

A page is placed among fixed, named subjects. Its profile there hardly depends on its language or on the model.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from probekeeper.curation.sensitive import SENSITIVE
from probekeeper.harvest.relevance import word_likeness
from probekeeper.meaning.arrays import standard_rows, unit_rows
from probekeeper.meaning.embedding import Embedder
from probekeeper.meaning.extract import Extract, extract_text
from probekeeper.reading.words import fold
from probekeeper.topics.subjects import CATEGORY_WORDS, SUBJECT_WORDS, SUBJECTS

# A score is the log odds of a wanted subject, plus these times the likeness in profile and the root of that in words.
_PROFILE_WEIGHT = 5
_WORD_WEIGHT = 4
BAR = 5.8
# Examples that have little in common score low themselves, so the bar moves part of the way to their score.
_LEAST_EXAMPLES = 3
_PULL_OF_EXAMPLES = 0.45
# Once so many pages clear the bar the theme is not exhausted, and those just under it are mostly right too.
_PLENTY = 5
_BENEFIT_OF_DOUBT = 1.5
# Without a model there is only the likeness in words.
_BAR_IN_WORDS = 0.1
# Kinds of site, whose pages may be on any subject. A page need only be as typical as half of the examples.
_KINDS = frozenset({"NEWS", "HOST", "SRCH", "GRP", "MMED", "COMM", "GOVT"})
_SHARPNESS = 2
# In standard deviations of a profile: what a stated category adds, and where a subject is more than chance.
_CATEGORY_LEAD = 1.5
_PLAIN_KEYWORD = 3.0
_PLAIN_PAGE = 2.5
_NEAREST_EXAMPLES = 3
# The likeness in words that stands for a page with a keyword in its opening, and for one without.
_NAMED, _UNNAMED = 0.2, 0.03
_NEIGHBOURS = 6
_NEIGHBOUR_WEIGHT = 1.5
_WORDS_READ = 40
_NEWS = SUBJECTS.index("NEWS")


@dataclass(frozen=True, slots=True)
class Wanted:
    """What is looked for in one category."""

    category: str | None = None
    keywords: Sequence[str] = ()
    examples: Sequence[Extract] = ()
    rejected: Sequence[Extract] = ()


class Rating(NamedTuple):
    # From 0 to 1, with the bar at a half.
    likeness: float
    is_like_rejected: bool = False
    # The category that suits both the page and what is wanted, and how likely the page is to be on that subject.
    category: str = ""
    probability: float = 0.0

    @property
    def clears_bar(self) -> bool:
        return self.likeness >= 0.5


class SubjectSpace:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder

    @cached_property
    def anchors(self) -> np.ndarray:
        """A row for each of SUBJECTS, from its words both together and one by one, less what all rows share."""
        texts = list(SUBJECT_WORDS.values())
        singly = [self.embed_texts(text.split()).mean(axis=0) for text in texts]
        vectors = self.embed_texts(texts) + unit_rows(np.array(singly))
        return unit_rows(vectors - vectors.mean(axis=0))

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        return self._embedder.embed_pages([extract_text(text, "und") for text in texts])

    def embed_pages(self, pages: Sequence[Extract]) -> np.ndarray:
        """Reads each page's opening and its main words: an opening alone is often an anecdote."""
        return unit_rows(self._embedder.embed_pages(pages) + self.embed_texts([_main_words(page) for page in pages]))

    def profiles(self, vectors: np.ndarray) -> np.ndarray:
        """How near each vector is to each subject, in standard deviations of its own row."""
        return standard_rows(vectors @ self.anchors.T)

    def plain_subjects(self, pages: Sequence[Extract]) -> list[str]:
        """The subject that each page is plainly about, or an empty string."""
        profiles = self.profiles(self.embed_pages(pages))
        return [SUBJECTS[row.argmax()] if row.max() >= _PLAIN_PAGE else "" for row in profiles]

    def targets(self, wanted: Wanted, of_examples: np.ndarray) -> list[np.ndarray]:
        """The profiles to look for: the examples' or else the category's, and each plain keyword's."""
        column = SUBJECTS.index(wanted.category) if wanted.category in SUBJECTS else None
        of_keywords = self.profiles(self.embed_texts(wanted.keywords)) if wanted.keywords else ()
        # A name, or a word that the model does not know, has no subject.
        targets = [profile for profile in of_keywords if profile.max() >= _PLAIN_KEYWORD]
        if len(of_examples):
            targets.insert(0, of_examples.mean(axis=0))
        elif column is not None and not (targets and wanted.category in _KINDS):
            targets.append(self.profiles(self.anchors[[column]])[0])
        return targets


def rate_pages(space: SubjectSpace | None, wanted: Wanted, pages: Sequence[Extract]) -> list[Rating]:
    if not pages:
        return []
    everything = [*wanted.examples, *wanted.rejected, *pages]
    known, first = len(wanted.examples), len(everything) - len(pages)
    in_words = word_likeness(everything)
    np.fill_diagonal(in_words, 0)
    named = np.array([_names_a_keyword(page, wanted.keywords) for page in everything])
    nearness = np.sort(in_words[:, :known], axis=1)[:, -_NEAREST_EXAMPLES:].mean(axis=1) if known else _UNNAMED
    nearness = np.maximum(nearness, _NAMED * named)
    scores, alike = _WORD_WEIGHT * (np.sqrt(nearness) - np.sqrt(_BAR_IN_WORDS)), in_words
    probabilities, categories = np.zeros(len(everything)), [""] * len(everything)
    if space:
        own = space.embed_pages(everything)
        vectors = _with_neighbours(own, in_words)
        profiles, alike = space.profiles(vectors), in_words + vectors @ vectors.T
        categories = [_category_for(profile, profile) for profile in profiles]
        # The examples are taken as they are, or poor candidates would draw the target towards themselves.
        profiles[:known] = space.profiles(own[:known])
        if targets := space.targets(wanted, profiles[:known]):
            odds = np.array([_subject_odds(profiles, target, wanted.category) for target in targets])
            fits = odds + _PROFILE_WEIGHT * unit_rows(np.array(targets)) @ unit_rows(profiles).T
            scores = fits.max(axis=0) + _WORD_WEIGHT * np.sqrt(nearness)
            scores -= _bar(scores[:known], (wanted.category or _category_of(targets[0])) in _KINDS)
            scores += _BENEFIT_OF_DOUBT * ((scores[first:] >= 0).sum() >= _PLENTY)
            probabilities = expit(odds.max(axis=0))
            categories = [_category_for(targets[best], profiles[row]) for row, best in enumerate(fits.argmax(axis=0))]
    is_like_rejected = np.zeros(len(everything), bool)
    if known and wanted.rejected:
        is_like_rejected = _affinity(alike[:, known:first]) > _affinity(alike[:, :known])
    return [
        Rating(float(expit(scores[row] / 2)), bool(is_like_rejected[row]), categories[row], float(probabilities[row]))
        for row in range(first, len(everything))
    ]


def rate_words(space: SubjectSpace, wanted: Wanted, words: Sequence[str]) -> np.ndarray:
    """How near each word is in meaning to what is wanted, in standard deviations among these words."""
    of_examples = space.profiles(space.embed_pages(wanted.examples)) if wanted.examples else np.zeros(0)
    subjects = (softmax(_SHARPNESS * target) @ space.anchors for target in space.targets(wanted, of_examples))
    vectors = space.embed_texts([*wanted.keywords, *words])
    vectors = unit_rows(vectors - vectors.mean(axis=0))
    directions = list(chain(subjects, vectors[: len(wanted.keywords)]))
    if not directions:
        return np.zeros(len(words))
    closeness = vectors[len(wanted.keywords) :] @ np.array(directions).T
    return (closeness / np.maximum(closeness.std(axis=0), 1e-9)).max(axis=1)


def _bar(of_examples: np.ndarray, is_a_kind: bool) -> float:
    bar = BAR + _PULL_OF_EXAMPLES * (of_examples.mean() - BAR) if len(of_examples) >= _LEAST_EXAMPLES else BAR
    return min(bar, float(np.median(of_examples))) if is_a_kind and len(of_examples) else bar


def _subject_odds(profiles: np.ndarray, target: np.ndarray, category: str | None) -> np.ndarray:
    """The log odds that each page is on one of the target's subjects."""
    target = target + _CATEGORY_LEAD * (np.array(SUBJECTS) == category)
    rivals = _SHARPNESS * profiles
    if target.argmax() != _NEWS:
        # News of a subject is on that subject.
        rivals[:, _NEWS] = -np.inf
    return logit(np.clip(softmax(rivals, axis=1) @ np.exp(_SHARPNESS * (target - target.max())), 1e-4, 1 - 1e-4))


def _category_for(target: np.ndarray, profile: np.ndarray) -> str:
    """The target's category. It is a sensitive one only if the page leans that way too: news of a war is not."""
    subject = SUBJECTS[profile.argmax()]
    return subject if {subject, SUBJECTS[target.argmax()]} <= SENSITIVE else _category_of(target)


def _category_of(profile: np.ndarray) -> str:
    """The nearest subject that has a code and is not sensitive. Upstream files sport under culture."""
    if SUBJECTS[profile.argmax()] == "sport":
        return "CULTR"
    return max(
        (code for code in CATEGORY_WORDS if code not in SENSITIVE), key=lambda code: profile[SUBJECTS.index(code)]
    )


def _with_neighbours(vectors: np.ndarray, in_words: np.ndarray) -> np.ndarray:
    """Lets the pages that share most words correct each other. Worse neighbours can only pull a page away."""
    least = np.sort(in_words, axis=1)[:, -min(_NEIGHBOURS, len(in_words))]
    return unit_rows(vectors + _NEIGHBOUR_WEIGHT * np.where(in_words >= least[:, None], in_words, 0) @ vectors)


def _affinity(likeness: np.ndarray) -> np.ndarray:
    """How like each page is to a group, as a whole and to its nearest member."""
    return likeness.mean(axis=1) + likeness.max(axis=1)


def _names_a_keyword(page: Extract, keywords: Sequence[str]) -> bool:
    opening = fold(page.lead)
    return any(all(word in opening for word in fold(keyword).split()) for keyword in keywords)


def _main_words(page: Extract) -> str:
    counts = page.all_words()
    # Long words are the rare ones, in any language and without a table of frequencies.
    return " ".join(sorted(counts, key=lambda word: -(counts[word] ** 0.5) * min(len(word.encode()), 9))[:_WORDS_READ])
