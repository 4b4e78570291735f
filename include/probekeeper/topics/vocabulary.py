"""One vocabulary for all languages: words become English stems, and a page keeps its weightiest ones."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import Stemmer
from scipy import sparse

from probekeeper.meaning.extract import bare_word, is_content_word

# A language and a word in it.
Word = tuple[str, str]

SALIENT_SHARE = 0.9
MAX_TERMS = 50_000
# One word repeated without end must not decide a page's topic.
_MAX_COUNT = 20


@dataclass(frozen=True, slots=True)
class Bags:
    """Word counts with a row for each page and a column for each word."""

    words: list[Word]
    counts: sparse.csr_array

    def page_counts(self) -> np.ndarray:
        """Returns how many pages have each word."""
        return np.bincount(self.counts.indices, minlength=len(self.words))


def collect_bags(pages: Iterable[Mapping[str, Mapping[str, int]]]) -> Bags:
    columns: dict[Word, int] = {}
    indices, values, starts = array("i"), array("f"), [0]
    for page in pages:
        for language, counts in page.items():
            indices.extend(columns.setdefault((language, word), len(columns)) for word in counts)
            values.extend(counts.values())
        starts.append(len(indices))
    parts = (np.asarray(values, np.float32), np.asarray(indices, np.int32), np.array(starts, np.int32))
    return Bags(list(columns), sparse.csr_array(parts, shape=(len(starts) - 1, len(columns))))


@dataclass(frozen=True)
class Vocabulary:
    terms: list[str]
    idf: np.ndarray
    # The terms that each known word stands for, whatever its language.
    lexicon: Mapping[str, Sequence[int]]
    # How much each term counts towards a topic. None if all count alike.
    weights: np.ndarray | None = None

    @cached_property
    def positions(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}

    def count(self, pages: Sequence[Mapping[str, int]]) -> sparse.csr_array:
        """Counts terms in pages that were not in the fit. Unknown words are left out."""
        cells = [
            (row, term, count)
            for row, words in enumerate(pages)
            for word, count in words.items()
            for term in self.lexicon.get(word) or self.lexicon.get(bare_word(word), ())
        ]
        rows, columns, counts = np.array(cells, np.int32).reshape(-1, 3).T
        return sparse.csr_array((counts.astype(np.float32), (rows, columns)), shape=(len(pages), len(self.terms)))

    def tf_idf(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Returns tf-idf weights, in rows of unit length."""
        weights = counts.astype(np.float32)
        weights.data = np.where(weights.data < 1, weights.data, 1 + np.log(weights.data)) * self.idf[weights.indices]
        lengths = np.sqrt(weights.power(2).sum(axis=1))
        weights.data /= np.repeat(np.maximum(lengths, 1e-9), np.diff(weights.indptr))
        return weights

    def salient(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Returns each row weighted, and cut to the fewest terms that hold 90% of its tf-idf weight."""
        kept = counts.copy()
        for start, end in zip(kept.indptr, kept.indptr[1:], strict=False):
            row = kept.data[start:end]
            np.minimum(row, _MAX_COUNT, out=row)
            if self.weights is not None:
                row *= self.weights[kept.indices[start:end]]
            weights = row * self.idf[kept.indices[start:end]]
            order = np.argsort(-weights, kind="stable")
            needed = np.searchsorted(np.cumsum(weights[order]), SALIENT_SHARE * weights.sum()) + 1
            row[order[needed:]] = 0
        kept.eliminate_zeros()
        return kept


def build_vocabulary(bags: Bags, english: Mapping[Word, str]) -> tuple[Vocabulary, sparse.csr_array]:
    """Returns the vocabulary, and a matrix that takes the bags' words to its terms."""
    terms, to_terms = _map_to_terms(bags.words, english)
    page_count = bags.counts.shape[0]
    spread = np.bincount((bags.counts @ to_terms).indices, minlength=len(terms))
    # A term on a single page links no pages.
    usable = np.flatnonzero(spread >= 2)
    kept = sorted(usable[np.argsort(-spread[usable], kind="stable")[:MAX_TERMS]], key=terms.__getitem__)
    to_terms = to_terms[:, np.array(kept, np.int32)].tocsr()
    lexicon = {}
    # Where languages share a spelling, the commonest reading comes last and wins.
    for column in np.argsort(bags.page_counts(), kind="stable"):
        if found := to_terms.indices[to_terms.indptr[column] : to_terms.indptr[column + 1]].tolist():
            lexicon[bags.words[column][1]] = found
    idf = np.log((page_count + 1) / spread[kept]).astype(np.float32)
    return Vocabulary([terms[term] for term in kept], idf, lexicon), to_terms


def _map_to_terms(words: Sequence[Word], english: Mapping[Word, str]) -> tuple[list[str], sparse.csr_array]:
    stemmer = Stemmer.Stemmer("porter")
    terms: dict[str, int] = {}
    indices, starts = array("i"), [0]
    for language, word in words:
        translation = english.get((language, word), word)
        if language != "en" and translation == word and not word.isascii():
            stems = [word]
        else:
            stems = stemmer.stemWords([part for part in translation.split() if is_content_word(part, "en")])
        indices.extend(terms.setdefault(stem, len(terms)) for stem in dict.fromkeys(stems))
        starts.append(len(indices))
    parts = (np.ones(len(indices), np.float32), np.asarray(indices, np.int32), np.array(starts, np.int32))
    return list(terms), sparse.csr_array(parts, shape=(len(words), len(terms)))
