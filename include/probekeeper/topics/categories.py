"""Learns category codes from labelled pages in any language, by kernel ridge regression, and finds wrong ones."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import inv
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from probekeeper.categories import UNCATEGORISED
from probekeeper.curation.listed import Member
from probekeeper.curation.proposals import Action, Draft
from probekeeper.history.status import Status
from probekeeper.meaning.arrays import pack_arrays, unit_rows, unpack_arrays

# None of these says what a page is about.
NEVER_SUGGESTED = frozenset({UNCATEGORISED, "CTRL", ""})
LEAST_EXAMPLES = 3
# Memory grows with the square of this.
MAX_EXAMPLES = 6000
_RIDGE = 0.3
_KERNEL_SHARPNESS = 2
# Terms cross languages less well than vectors do, so beside vectors they count for less.
_TERM_WEIGHT = 0.25
# With this many pages, half of what they share is put down to their language.
_PAGES_FOR_HALF_AN_OFFSET = 10
_BATCH = 1000

# What the vectors of each language's pages share, whatever their category. Under "", what all pages share.
LanguageOffsets = Mapping[str, np.ndarray]


class CategoryGuess(NamedTuple):
    category: str
    confidence: float


@dataclass(frozen=True, slots=True)
class Features:
    # Tf-idf over the one vocabulary.
    terms: sparse.csr_array
    languages: Sequence[str]
    # From the embedding model, if there is one.
    vectors: np.ndarray | None = None

    def take(self, rows: Sequence[int] | np.ndarray) -> "Features":
        rows = np.asarray(rows, np.int32)
        vectors = None if self.vectors is None else self.vectors[rows]
        return Features(self.terms[rows], [self.languages[row] for row in rows], vectors)

    def without(self, language_offsets: LanguageOffsets) -> "Features":
        if self.vectors is None or not language_offsets:
            return self
        shared = np.array([language_offsets.get(code, language_offsets[""]) for code in self.languages])
        return replace(self, vectors=unit_rows(self.vectors - shared).astype(np.float32))

    def likeness(self, others: "Features") -> np.ndarray:
        by_terms = (self.terms @ others.terms.T).toarray()
        if self.vectors is None or others.vectors is None:
            return by_terms
        return np.exp(_KERNEL_SHARPNESS * (self.vectors @ others.vectors.T - 1)) + _TERM_WEIGHT * by_terms


@dataclass(frozen=True, slots=True)
class CategoryModel:
    codes: tuple[str, ...]
    # Their language offsets are subtracted already.
    examples: Features
    # What likeness to each example says for each code.
    coefficients: np.ndarray
    intercepts: np.ndarray
    # Empty for a model that was learnt without vectors.
    language_offsets: LanguageOffsets

    def suggest(self, features: Features) -> list[CategoryGuess]:
        return _suggestions(self.codes, self.score(features))

    def score(self, features: Features) -> np.ndarray:
        rows = np.arange(len(features.languages))
        parts = (
            features.take(part).without(self.language_offsets) for part in np.array_split(rows, len(rows) // _BATCH + 1)
        )
        return np.vstack([part.likeness(self.examples) @ self.coefficients for part in parts]) + self.intercepts

    def pack(self) -> bytes:
        terms, vectors = self.examples.terms, self.examples.vectors
        arrays = {"coefficients": self.coefficients, "intercepts": self.intercepts}
        arrays |= {"weights": terms.data, "columns": terms.indices, "starts": terms.indptr}
        if vectors is not None:
            arrays |= {"vectors": vectors, "accents": np.array(list(self.language_offsets.values()))}
        facts = {"codes": self.codes, "shape": terms.shape, "languages": list(self.examples.languages)}
        return pack_arrays({**facts, "accents": list(self.language_offsets)}, **arrays)

    @classmethod
    def unpack(cls, data: bytes) -> "CategoryModel":
        facts, arrays = unpack_arrays(data)
        terms = sparse.csr_array((arrays["weights"], arrays["columns"], arrays["starts"]), tuple(facts["shape"]))
        examples = Features(terms, facts["languages"], arrays.get("vectors"))
        language_offsets = dict(zip(facts["accents"], arrays.get("accents", ()), strict=True))
        return cls(tuple(facts["codes"]), examples, arrays["coefficients"], arrays["intercepts"], language_offsets)


def learn_categories(
    features: Features, labels: Sequence[str], seed: int
) -> tuple[CategoryModel | None, list[CategoryGuess | None]]:
    """Returns the model, and for each page a suggestion made without seeing that page's label."""
    sizes = Counter(labels)
    codes = tuple(sorted(code for code in sizes if code not in NEVER_SUGGESTED and sizes[code] >= LEAST_EXAMPLES))
    if not codes:
        return None, [None] * len(labels)
    language_offsets = _find_language_offsets(features, np.array(labels), codes)
    rows = _draw_examples(np.array(labels), codes, seed)
    examples, targets = features.take(rows).without(language_offsets), np.searchsorted(codes, np.array(labels)[rows])
    wanted = np.eye(len(codes), dtype=np.float32)[targets]
    kernel = examples.likeness(examples)
    kernel[np.diag_indices_from(kernel)] += _RIDGE
    inverse, priors = inv(kernel, overwrite_a=True), wanted.mean(axis=0)
    coefficients = inverse @ (wanted - priors)
    # Ridge regression gives each example's leave-one-out prediction in closed form.
    left_out = wanted - coefficients / np.diag(inverse)[:, None]
    sharpness = _calibrate(left_out, targets)
    model = CategoryModel(codes, examples, coefficients * sharpness, priors * sharpness, language_offsets)
    scores = model.score(features)
    scores[rows] = left_out * sharpness
    return model, list(_suggestions(codes, scores))


def _draw_examples(labels: np.ndarray, codes: Sequence[str], seed: int) -> np.ndarray:
    """Draws examples from each category in turn. Otherwise NEWS, a quarter of all rows, would swamp the rest."""
    random = np.random.RandomState(seed)
    groups = [random.permutation(np.flatnonzero(labels == code)) for code in codes]
    turns = np.concatenate([np.arange(len(group)) for group in groups])
    return np.concatenate(groups)[np.argsort(turns, kind="stable")[:MAX_EXAMPLES]]


def _find_language_offsets(features: Features, labels: np.ndarray, codes: Sequence[str]) -> LanguageOffsets:
    if features.vectors is None:
        return {}
    centre = features.vectors[np.isin(labels, codes)].mean(axis=0)
    # Measured from each page's own category, or a language that is listed for one category would lose it.
    residues = features.vectors - centre
    for code in codes:
        residues[labels == code] -= residues[labels == code].mean(axis=0)
    language_offsets, languages = {"": centre}, np.array(features.languages)
    for language, pages in Counter(features.languages).items():
        language_offsets[language] = centre + residues[languages == language].sum(axis=0) / (
            pages + _PAGES_FOR_HALF_AN_OFFSET
        )
    return language_offsets


def _calibrate(scores: np.ndarray, targets: np.ndarray) -> float:
    """Returns the factor that makes held-out scores into honest probabilities (temperature scaling)."""
    # As in Platt scaling, a few examples that are all right must not give certainty.
    doubt = 1 / (len(targets) / scores.shape[1] + 2)
    wanted = np.eye(scores.shape[1])[targets] * (1 - doubt) + doubt / scores.shape[1]

    def loss(factor: float) -> float:
        return -float((wanted * log_softmax(scores * factor, axis=1)).sum())

    return float(minimize_scalar(loss, bounds=(0.1, 50), method="bounded").x)


def _suggestions(codes: Sequence[str], scores: np.ndarray) -> list[CategoryGuess]:
    return [CategoryGuess(codes[row.argmax()], round(float(row.max()), 4)) for row in softmax(scores, axis=1)]


LEAST_CONFIDENCE = 0.9
MAX_PER_LIST = 10
# A model that has seen fewer pages of a category is in no position to contradict a curator.
_EXAMPLES_TO_CONTRADICT = 20


def miscategorised(members: Sequence[Member]) -> list[Draft]:
    """Returns proposals to recategorise the few surest cases on each list."""
    judged = [member for member in members if member.listed and member.suggested_category]
    examples = Counter(category for _url_id, category in {(member.url_id, member.category) for member in judged})
    by_list: dict[str, list[Draft]] = defaultdict(list)
    for member in judged:
        suggested, confidence = member.suggested_category or "", member.category_confidence or 0
        is_known = member.category == UNCATEGORISED or examples[member.category] >= _EXAMPLES_TO_CONTRADICT
        if (
            suggested != member.category
            and confidence >= LEAST_CONFIDENCE
            and is_known
            and examples[suggested] >= _EXAMPLES_TO_CONTRADICT
            and member.category != "CTRL"
            and member.status == Status.ALIVE
            and not member.recategorised
        ):
            reason = f"Its page looks like {suggested}, not {member.category}."
            evidence = {"listed_as": member.category, "confidence": confidence}
            row = member.list_name, Action.RECATEGORISE, member.url, suggested
            by_list[member.list_name].append(
                Draft(*row, reason, grounds=suggested, evidence=evidence, score=confidence)
            )
    return [draft for drafts in by_list.values() for draft in sorted(drafts, key=lambda d: -d.score)[:MAX_PER_LIST]]
