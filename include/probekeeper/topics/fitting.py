"""Fits a topic model with gensim: chooses its size and sparsity, and keeps the ids of topics that last."""

import logging
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment

from probekeeper.errors import InputError
from probekeeper.meaning.arrays import unit_rows
from probekeeper.progress import progress
from probekeeper.topics.model import LEAST_TERMS, TopicModel
from probekeeper.topics.vocabulary import Vocabulary

LEAST_PAGES = 5
ALPHAS = (0.5, 2.0, 5.0, 10.0)
MAX_SELECTION_PAGES = 10_000
_ETA = 0.1
_HELD_OUT_SHARE = 0.25
_CHUNK = 2000


class Trial(NamedTuple):
    topic_count: int
    alpha: float
    # Per held-out word.
    log_likelihood: float


def fit_lda(
    counts: sparse.csr_array,
    vocabulary: Vocabulary,
    topic_count: int,
    alpha: float,
    seed: int,
    start_from: TopicModel | None = None,
    meanings: np.ndarray | None = None,
) -> TopicModel:
    """Fits a model whose ids are its row numbers. Starting from the last one keeps topics steady."""
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    # gensim narrates every pass, and warns of small corpora.
    logging.getLogger("gensim").setLevel(logging.ERROR)
    random = np.random.RandomState(seed)
    pages = counts.shape[0]
    # Online updates need each chunk to be a fair sample, and pages arrive list by list.
    order = random.permutation(pages)
    shuffled = counts[order]
    model = LdaModel(
        num_topics=topic_count,
        id2word=dict(enumerate(vocabulary.terms)),
        alpha=np.full(topic_count, alpha / topic_count),
        eta=_ETA,
        chunksize=_CHUNK,
        passes=int(np.clip(50_000 // pages, 2, 10)),
        iterations=30,
        gamma_threshold=0.01,
        eval_every=None,
        random_state=random,
    )
    if start_from is not None and len(start_from.ids) == topic_count:
        start = carry_over(start_from, vocabulary) * (counts.sum() / topic_count)
    else:
        start = _spread_start(shuffled, vocabulary, topic_count, random, None if meanings is None else meanings[order])
    model.state.sstats[...] = start + model.state.sstats * _ETA
    model.sync_state()
    model.update(Sparse2Corpus(sparse.csr_matrix(shuffled), documents_columns=False))
    return TopicModel(vocabulary, model.state.get_lambda(), alpha, tuple(range(topic_count)))


def _spread_start(
    counts: sparse.csr_array,
    vocabulary: Vocabulary,
    topic_count: int,
    random: np.random.RandomState,
    meanings: np.ndarray | None,
) -> np.ndarray:
    """Returns term counts of k-means clusters as LDA's start. From pure noise it finds muddled topics.

    Pages are clustered by their meanings if there are any, since by their words they cluster by language.
    """
    from sklearn.cluster import KMeans
    from sklearn.decomposition import TruncatedSVD
    from sklearn.preprocessing import normalize

    sample = counts[:MAX_SELECTION_PAGES]
    if min(sample.shape) <= topic_count:
        return np.ones((topic_count, counts.shape[1]))
    if meanings is not None:
        points = meanings[:MAX_SELECTION_PAGES]
    else:
        # Identical pages have no variance to explain.
        with np.errstate(invalid="ignore", divide="ignore"):
            points = normalize(TruncatedSVD(topic_count, random_state=random).fit_transform(vocabulary.tf_idf(sample)))
    clusters = min(topic_count, len(np.unique(points.round(3), axis=0)))
    labels = KMeans(clusters, n_init=3, random_state=random).fit_predict(points)
    return (sample.T @ np.eye(topic_count, dtype=np.float32)[labels]).T


def topic_counts_to_try(pages: int) -> list[int]:
    """Returns sizes to try: around the paper's 100 for a full set of lists, and a handful for a few pages."""
    middle = min(np.sqrt(pages / 3), 100)
    return sorted({max(2, round(middle * factor)) for factor in (0.5, 1, 1.5)})


def select_model(
    counts: sparse.csr_array, vocabulary: Vocabulary, seed: int, topic_count: int | None, alpha: float | None
) -> list[Trial]:
    """Tries each number of topics, then each alpha at the best one, leaving alone whichever is given. Best first."""
    sizes = [topic_count] if topic_count else topic_counts_to_try(counts.shape[0])
    alphas = [alpha] if alpha else list(ALPHAS)
    order = np.random.RandomState(seed).permutation(counts.shape[0])[:MAX_SELECTION_PAGES]
    cut = max(1, int(len(order) * _HELD_OUT_SHARE))
    held_out, training = counts[order[:cut]], counts[order[cut:]]

    with progress("Choosing a topic model", len(sizes) + len(alphas) - 1) as advance:

        def attempt(size: int, prior: float) -> Trial:
            model = fit_lda(training, vocabulary, size, prior, seed)
            advance(1)
            return Trial(size, prior, held_out_likelihood(model, held_out, seed))

        first_alpha = alphas.pop(len(alphas) // 2)
        trials = [attempt(size, first_alpha) for size in sizes]
        best_size = max(trials, key=lambda trial: trial.log_likelihood).topic_count
        trials += [attempt(best_size, prior) for prior in alphas]
    return sorted(trials, key=lambda trial: -trial.log_likelihood)


def held_out_likelihood(model: TopicModel, counts: sparse.csr_array, seed: int) -> float:
    """Scores how well half of each page's terms predict the rest (document completion, Wallach et al. 2009)."""
    shown, hidden = counts.copy(), counts.copy()
    is_shown = np.random.RandomState(seed).rand(counts.nnz) < 0.5
    shown.data *= is_shown
    hidden.data *= ~is_shown
    topics, terms = model.infer(shown), model.term_probabilities()
    total = sum(
        hidden.data[start:end] @ np.log(mix @ terms[:, hidden.indices[start:end]])
        for mix, start, end in zip(topics, hidden.indptr, hidden.indptr[1:], strict=False)
    )
    return float(total / max(hidden.sum(), 1))


# The cosine of two topics' tf-idf profiles below which they are different topics.
_LEAST_SIMILARITY = 0.4


def carry_over(model: TopicModel, vocabulary: Vocabulary) -> np.ndarray:
    """Returns the model's term probabilities over another vocabulary."""
    carried = np.zeros((len(model.ids), len(vocabulary.terms)), np.float32)
    shared = [term for term in vocabulary.terms if term in model.vocabulary.positions]
    old_columns = [model.vocabulary.positions[term] for term in shared]
    carried[:, [vocabulary.positions[term] for term in shared]] = model.term_probabilities()[:, old_columns]
    return carried


def reworded(
    last: TopicModel, old_counts: sparse.csr_array, vocabulary: Vocabulary, counts: sparse.csr_array
) -> TopicModel:
    """Returns the model over terms from another translator: each topic takes the new terms of its own pages.

    The two counts hold the same pages, in the old terms and in the new.
    """
    shares = last.infer(last.vocabulary.salient(old_counts))
    # Squared, since every page has a trace of every topic.
    shares = shares**2 * (np.diff(old_counts.indptr) >= LEAST_TERMS)[:, None]
    term_weights = (vocabulary.salient(counts).T @ shares).T + _ETA / 100
    return TopicModel(vocabulary, term_weights.astype(np.float32), last.alpha, last.ids)


def match_topics(model: TopicModel, last: TopicModel | None, first_free_id: int) -> TopicModel:
    """Pairs topics one to one for the greatest likeness. One with no like partner gets an id never used before."""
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


class TooFewPagesError(InputError):
    """There is not enough text to find topics in."""


def fit_topic_model(
    counts: sparse.csr_array,
    vocabulary: Vocabulary,
    seed: int,
    last: TopicModel | None,
    topic_count: int | None,
    alpha: float | None,
    meanings: np.ndarray | None = None,
) -> tuple[TopicModel, list[Trial]]:
    """Returns the model, and what selection tried. Selection chooses whichever of size and alpha is None."""
    usable = np.flatnonzero(np.diff(counts.indptr) >= LEAST_TERMS)
    if len(usable) < LEAST_PAGES:
        raise TooFewPagesError(
            f"Topics need {LEAST_PAGES} live pages with words in common, and there are {len(usable)}. "
            "Run `probekeeper run LISTS` first."
        )
    salient = vocabulary.salient(counts[usable])
    meanings = None if meanings is None else meanings[usable]
    if topic_count and alpha:
        return fit_lda(salient, vocabulary, topic_count, alpha, seed, last, meanings), []
    trials = select_model(salient, vocabulary, seed, topic_count, alpha)
    return fit_lda(salient, vocabulary, trials[0].topic_count, trials[0].alpha, seed, last, meanings), trials
