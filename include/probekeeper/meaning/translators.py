"""Word-by-word translation into English, and the translator that needs no key."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np

from probekeeper.meaning.common_words import english_words
from probekeeper.meaning.embedding import TokenVectors
from probekeeper.store.database import batches

_ENGLISH_WORDS = 15_000
# Below this cosine the nearest English word is mostly an accident of spelling.
_LEAST_SIMILARITY = 0.35


class Translator(Protocol):
    # Each translator has its own part of the dictionary.
    name: str

    def translate(self, words: Sequence[str], language: str) -> Iterator[dict[str, str]]:
        """Yields batches of {word: English}, in order. An untranslated word maps to itself. Raises ServiceError."""
        ...


class NearestEnglish:
    """The English word whose vector lies nearest."""

    def __init__(self, vectors: TokenVectors, name: str) -> None:
        self.name = name
        self._vectors = vectors

    @cached_property
    def _english(self) -> tuple[list[str], np.ndarray]:
        words = english_words(_ENGLISH_WORDS)
        return words, self._vectors.embed_words(words)

    def translate(self, words: Sequence[str], language: str) -> Iterator[dict[str, str]]:
        english, table = self._english
        for batch in batches(words, 1000):
            similarity = self._vectors.embed_words(batch) @ table.T
            yield {
                word: english[nearest] if row[nearest] >= _LEAST_SIMILARITY else word
                for word, row, nearest in zip(batch, similarity, similarity.argmax(axis=1), strict=True)
            }
