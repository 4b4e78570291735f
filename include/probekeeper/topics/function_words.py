"""Tells the words that are about something from those that any text in a language has."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from probekeeper.meaning.arrays import unit_rows
from probekeeper.meaning.extract import has_stop_list, is_content_word
from probekeeper.reading.words import fold
from probekeeper.topics.vocabulary import Bags, Word

# In a language with no stop list, a word on this share of its pages is a function word, unless its translation is not.
_COMMON_SHARE = 1 / 3
_LEAST_PAGES = 4
# With fewer words of a language than this, a page only quotes it.
_WORDS_OF_A_PAGE = 10
# The mean cosine between the pages that have a term, at which it counts in full.
_FULL_COHERENCE = 0.04
# A term counts for less once one language uses it this many times as often as the others do.
_MOST_PREFERENCE = 3
_LEAST_WEIGHT = 0.02
_MEAN_WEIGHT = 0.5
# With this many pages, half of what they share is put down to their language.
_PAGES_FOR_HALF_AN_OFFSET = 10


@cache
def english_content_words(text: str) -> tuple[str, ...]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return tuple(word for word in text.split() if is_content_word(word, "en") and word not in ENGLISH_STOP_WORDS)


@cache
def listed_function_words(language: str) -> frozenset[str]:
    """Those of a few languages that have no stop list, so that a page's extract still holds them."""
    lists = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    return frozenset(fold(lists.get(language, ""), language).split())


def without_function_words(bags: Bags, english: Mapping[Word, str]) -> Bags:
    """Drops listed function words, those that translate as English ones, and untranslated ones that most pages have."""
    translated = _is_translated(bags, english)
    dropped = np.array(
        [
            word[1] in listed_function_words(word[0]) or (known and not english_content_words(english[word]))
            for word, known in zip(bags.words, translated, strict=True)
        ],
        bool,
    )
    spread = bags.page_counts()
    for language, columns in _by_language(bags).items():
        if not has_stop_list(language):
            pages = (np.diff(bags.counts[:, columns].indptr) >= _WORDS_OF_A_PAGE).sum()
            # Where a language is only quoted, no share of its pages says anything.
            if pages >= _LEAST_PAGES:
                dropped[columns] |= ~translated[columns] & (spread[columns] >= max(_COMMON_SHARE * pages, _LEAST_PAGES))
    kept = np.flatnonzero(~dropped)
    return Bags([bags.words[column] for column in kept], sparse.csr_array(bags.counts[:, kept]))


def without_languages(vectors: np.ndarray, languages: Sequence[str]) -> np.ndarray:
    """Returns the pages' vectors less what all pages share, and what the pages of each language share."""
    centred, codes = vectors - vectors.mean(axis=0), np.array(languages)
    for code in np.unique(codes):
        rows = codes == code
        centred[rows] -= centred[rows].sum(axis=0) / (rows.sum() + _PAGES_FOR_HALF_AN_OFFSET)
    return unit_rows(centred)


def subject_weights(counts: sparse.csr_array, meanings: np.ndarray, languages: Sequence[str]) -> np.ndarray:
    """Weighs each term by how much it says of a page's subject, and how little of its language.

    `meanings` comes from `without_languages`. The pages that share a function word are no more alike than any others.
    """
    has_term = counts.sign().T
    pages = has_term.sum(axis=1)
    summed = has_term @ meanings
    coherence = (np.einsum("ij,ij->i", summed, summed) - pages) / np.maximum(pages * (pages - 1), 1)
    _codes, language_of, sizes = np.unique(languages, return_inverse=True, return_counts=True)
    inside = has_term @ np.eye(len(sizes), dtype=np.float32)[language_of]
    rate_elsewhere = (pages[:, None] - inside + 1) / (len(languages) - sizes + 1)
    preference = (inside / sizes / rate_elsewhere * (inside >= 2)).max(axis=1, initial=_MOST_PREFERENCE)
    weights = np.clip(coherence / _FULL_COHERENCE, _LEAST_WEIGHT, 1)
    weights *= np.maximum(_MOST_PREFERENCE / preference, _LEAST_WEIGHT)
    # LDA weighs counts against its priors, so their sum must not depend on how many terms were set back.
    return (weights * _MEAN_WEIGHT * pages.sum() / max(weights @ pages, 1e-9)).astype(np.float32)


def _is_translated(bags: Bags, english: Mapping[Word, str]) -> np.ndarray:
    return np.array([english.get(word, word[1]) != word[1] for word in bags.words], bool)


def _by_language(bags: Bags) -> dict[str, np.ndarray]:
    languages = np.array([language for language, _word in bags.words])
    return {str(language): np.flatnonzero(languages == language) for language in np.unique(languages)}
