"""Gives a new model's topics the ids that they had in the last one."""

from dataclasses import replace
from itertools import count

import numpy as np

from probekeeper.meaning.arrays import unit_rows
from probekeeper.topics.model import TopicModel
from probekeeper.topics.vocabulary import Vocabulary

# The cosine of two topics' tf-idf profiles below which they are different topics.
_LEAST_SIMILARITY = 0.4


def carry_over(model: TopicModel, vocabulary: Vocabulary) -> np.ndarray:
    """Returns the model's term probabilities over another vocabulary."""
    carried = np.zeros((len(model.ids), len(vocabulary.terms)), np.float32)
    shared = [term for term in vocabulary.terms if term in model.vocabulary.positions]
    old_columns = [model.vocabulary.positions[term] for term in shared]
    carried[:, [vocabulary.positions[term] for term in shared]] = model.term_probabilities()[:, old_columns]
    return carried


def match_topics(model: TopicModel, last: TopicModel | None, first_free_id: int) -> TopicModel:
    """Pairs topics one to one for the greatest likeness. One with no like partner gets an id never used before."""
    from scipy.optimize import linear_sum_assignment

    old_ids = {}
    if last is not None:
        idf = model.vocabulary.idf
        old_lengths = np.linalg.norm(last.term_probabilities() * last.vocabulary.idf, axis=1, keepdims=True)
        carried = carry_over(last, model.vocabulary) * idf
        # A topic whose terms have left the vocabulary must not be judged by the few that remain.
        carried /= np.maximum(old_lengths, np.linalg.norm(carried, axis=1, keepdims=True))
        similarity = unit_rows(model.term_probabilities() * idf) @ carried.T
        for new, old in zip(*linear_sum_assignment(-similarity), strict=True):
            if similarity[new, old] >= _LEAST_SIMILARITY:
                old_ids[new] = last.ids[old]
    fresh = count(first_free_id)
    return replace(model, ids=tuple(old_ids[row] if row in old_ids else next(fresh) for row in range(len(model.ids))))
