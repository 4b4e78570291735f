"""A fitted topic model: plain arrays, so that using it needs neither gensim nor a translator."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import digamma

from probekeeper.meaning.arrays import pack_arrays, unpack_arrays
from probekeeper.topics.vocabulary import Vocabulary

# Weinberg et al.'s threshold for a topic to count as one of a page's.
LEAST_PROBABILITY = 0.05
# With fewer known terms than this, a page's topics would be a guess.
LEAST_TERMS = 8
_MAX_ITERATIONS = 100


@dataclass(frozen=True)
class TopicModel:
    vocabulary: Vocabulary
    # The Dirichlet parameters of each topic over the terms.
    term_weights: np.ndarray
    # The sum of the prior over topics, as MALLET and the paper state it.
    alpha: float
    # The lasting id of each row of `term_weights`.
    ids: tuple[int, ...]

    @cached_property
    def _likelihoods(self) -> np.ndarray:
        totals = self.term_weights.sum(axis=1, keepdims=True)
        return np.ascontiguousarray(np.exp(digamma(self.term_weights) - digamma(totals)).T)

    def term_probabilities(self) -> np.ndarray:
        return self.term_weights / self.term_weights.sum(axis=1, keepdims=True)

    def infer(self, counts: sparse.csr_array) -> np.ndarray:
        """Topic probabilities for each row of term counts, by variational inference from an even start."""
        prior = self.alpha / len(self.ids)
        result = np.empty((counts.shape[0], len(self.ids)), np.float32)
        for row, (start, end) in enumerate(zip(counts.indptr, counts.indptr[1:], strict=False)):
            likelihoods = self._likelihoods[counts.indices[start:end]].astype(np.float64)
            found = counts.data[start:end]
            gamma = np.full(len(self.ids), prior + found.sum() / len(self.ids))
            for _ in range(_MAX_ITERATIONS):
                expected = np.exp(digamma(gamma))
                gamma, last = prior + expected * ((found / (likelihoods @ expected + 1e-100)) @ likelihoods), gamma
                if np.abs(gamma - last).max() < 0.05:
                    break
            result[row] = gamma / gamma.sum()
        return result

    def weigh(self, counts: sparse.csr_array, merges: Mapping[int, int]) -> list[dict[int, float]]:
        """Each row's topics by id, with merged topics summed; none for a row with too few terms."""
        probabilities = self.infer(self.vocabulary.salient(counts))
        return [
            merge_weights(dict(zip(self.ids, row.tolist(), strict=True)), merges) if terms >= LEAST_TERMS else {}
            for row, terms in zip(probabilities, np.diff(counts.indptr), strict=True)
        ]

    def pack(self) -> bytes:
        facts = {"terms": self.vocabulary.terms, "lexicon": self.vocabulary.lexicon, "alpha": self.alpha}
        arrays = {"idf": self.vocabulary.idf, "term_weights": self.term_weights}
        if self.vocabulary.weights is not None:
            arrays["subject_weights"] = self.vocabulary.weights
        return pack_arrays({**facts, "ids": self.ids}, **arrays)

    @classmethod
    def unpack(cls, data: bytes) -> "TopicModel":
        facts, arrays = unpack_arrays(data)
        vocabulary = Vocabulary(facts["terms"], arrays["idf"], facts["lexicon"], arrays.get("subject_weights"))
        return cls(vocabulary, arrays["term_weights"], facts["alpha"], tuple(facts["ids"]))


def merge_weights(weights: Mapping[int, float], merges: Mapping[int, int]) -> dict[int, float]:
    """Sums the topics that were merged, drops those under 1%, and puts the greatest first."""
    summed: dict[int, float] = {}
    for topic, weight in weights.items():
        target = merges.get(topic, topic)
        summed[target] = summed.get(target, 0) + weight
    ranked = sorted(summed.items(), key=lambda item: -item[1])
    return {topic: round(weight, 4) for topic, weight in ranked if weight >= 0.01}


def share_a_topic(first: Mapping[int, float], second: Mapping[int, float]) -> bool | None:
    """Tells whether any topic is probable in both pages (Weinberg et al.'s test). None if either has no topic."""
    ours, theirs = ({topic for topic, p in weights.items() if p >= LEAST_PROBABILITY} for weights in (first, second))
    return bool(ours & theirs) if ours and theirs else None
