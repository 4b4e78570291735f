"""Tells the words that are about something from those that any text in a language has."""

from collections.abc import Mapping
from functools import cache

import numpy as np
from scipy import sparse

from probekeeper.meaning.extract import has_stop_list, is_content_word
from probekeeper.topics.vocabulary import Bags, Word

# In a language with no stop list, a word on this share of its pages is a function word, unless its translation is not.
_COMMON_SHARE = 1 / 3
_LEAST_PAGES = 4
# With fewer words of a language than this, a page only quotes it.
_WORDS_OF_A_PAGE = 10
# A language is read well enough if this share of its words, counted once a page, has a translation.
_READ_SHARE = 0.4


@cache
def english_content_words(text: str) -> tuple[str, ...]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return tuple(word for word in text.split() if is_content_word(word, "en") and word not in ENGLISH_STOP_WORDS)


def without_function_words(bags: Bags, english: Mapping[Word, str]) -> Bags:
    """Drops the words that translate as English function words, and untranslated ones that most pages have."""
    translated = _is_translated(bags, english)
    dropped = np.array(
        [
            known and not english_content_words(english[word])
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


def stray_words(bags: Bags, english: Mapping[Word, str]) -> set[Word]:
    """Returns the untranslated words of languages that are mostly translated.

    Only pages in that language can share them, so they would draw those pages into a topic of their own.
    """
    translated, spread = _is_translated(bags, english), bags.page_counts()
    strays: set[Word] = set()
    for columns in _by_language(bags).values():
        shared = columns[spread[columns] >= 2]
        if spread[shared] @ translated[shared] >= max(_READ_SHARE * spread[shared].sum(), 1):
            strays.update(bags.words[column] for column in columns[~translated[columns]])
    return strays


def _is_translated(bags: Bags, english: Mapping[Word, str]) -> np.ndarray:
    return np.array([english.get(word, word[1]) != word[1] for word in bags.words], bool)


def _by_language(bags: Bags) -> dict[str, np.ndarray]:
    languages = np.array([language for language, _word in bags.words])
    return {str(language): np.flatnonzero(languages == language) for language in np.unique(languages)}
