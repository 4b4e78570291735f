"""Fits a topic model and its keywords from pages. No I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from probekeeper.errors import InputError
from probekeeper.topics.keywords import KeywordFinder
from probekeeper.topics.lda import Trial, fit_lda, select_model
from probekeeper.topics.model import LEAST_TERMS, TopicModel
from probekeeper.topics.vocabulary import Bags, Vocabulary

LEAST_PAGES = 5
# A page lends its words to a topic's keywords from this probability up.
_KEYWORD_PROBABILITY = 0.2


class TooFewPagesError(InputError):
    """There is not enough text to find topics in."""


class Choice(NamedTuple):
    """The number of topics and alpha. None leaves a value to model selection."""

    topic_count: int | None
    alpha: float | None


@dataclass(frozen=True, slots=True)
class Corpus:
    """The pages to fit on. Every sequence has an item for each row of the bags."""

    bags: Bags
    languages: Sequence[str]
    leads: Sequence[str]
    vectors: np.ndarray | None = None


def fit_topic_model(
    counts: sparse.csr_array, vocabulary: Vocabulary, choice: Choice, seed: int, last: TopicModel | None = None
) -> tuple[TopicModel, list[Trial]]:
    """Returns the model, and what selection tried."""
    usable = np.flatnonzero(np.diff(counts.indptr) >= LEAST_TERMS)
    if len(usable) < LEAST_PAGES:
        raise TooFewPagesError(
            f"Topics need {LEAST_PAGES} live pages with words in common, and there are {len(usable)}. "
            "Run `probekeeper run LISTS` first."
        )
    salient = vocabulary.salient(counts[usable])
    if choice.topic_count and choice.alpha:
        return fit_lda(salient, vocabulary, choice.topic_count, choice.alpha, seed, last), []
    trials = select_model(salient, vocabulary, seed, *choice)
    return fit_lda(salient, vocabulary, trials[0].topic_count, trials[0].alpha, seed, last), trials


def topic_keywords(
    model: TopicModel, corpus: Corpus, to_terms: sparse.csr_array, weights: Sequence[Mapping[int, float]]
) -> dict[int, dict[str, list[str]]]:
    """Returns each topic's keywords in every language that has pages on it, the best covered language first."""
    finder = KeywordFinder(corpus.bags, corpus.languages, corpus.leads)
    languages = np.array(corpus.languages)
    # How much of each term's use falls to each topic.
    shares = model.term_weights / model.term_weights.sum(axis=0)
    keywords = {}
    for topic, share in zip(model.ids, shares, strict=True):
        membership = np.array([page.get(topic, 0) for page in weights], np.float32)
        membership[membership < _KEYWORD_PROBABILITY] = 0
        present, pages = np.unique(languages[membership > 0], return_counts=True)
        relevance = np.sqrt(np.minimum(to_terms @ share, 1))
        found = {str(code): finder.find(membership, code, relevance) for code in present[np.argsort(-pages)]}
        keywords[topic] = {language: words for language, words in found.items() if words and language != "und"}
    return keywords
