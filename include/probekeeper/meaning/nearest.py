"""Translates a word as the English word whose vector lies nearest."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from probekeeper.meaning.arrays import unit_rows
from probekeeper.meaning.conversion import make_once
from probekeeper.meaning.embedding import TokenVectors
from probekeeper.meaning.encoder import WholeEncoder
from probekeeper.meaning.extract import english_words
from probekeeper.progress import progress
from probekeeper.store.database import batches

_ENGLISH_WORDS = 15_000


class NearestEnglish:
    """Compares token vectors, which is quick."""

    is_slow = False
    # Below this cosine the nearest English word is mostly an accident of spelling.
    least_similarity = 0.35

    def __init__(self, vectors: TokenVectors, name: str) -> None:
        self.name = name
        self._embed = vectors.embed_words

    @cached_property
    def _english(self) -> tuple[list[str], np.ndarray]:
        words = english_words(_ENGLISH_WORDS)
        return words, self._embed(words)

    def translate(self, words: Sequence[str], language: str) -> Iterator[dict[str, str]]:
        english, table = self._english
        for batch in batches(words, 1000):
            similarity = self._embed(batch) @ table.T
            yield {
                word: english[nearest] if row[nearest] >= self.least_similarity else word
                for word, row, nearest in zip(batch, similarity, similarity.argmax(axis=1), strict=True)
            }


class NearestByEncoder(NearestEnglish):
    """Reads each word with every layer. The English words are read once for all homes."""

    is_slow = True
    least_similarity = 0.75

    def __init__(self, encoder: WholeEncoder, name: str) -> None:
        self.name = name
        self._encoder = encoder
        # What all single words share says nothing of their meaning.
        self._embed = lambda words: unit_rows(encoder.embed_texts(words) - self._centre)

    @cached_property
    def _english(self) -> tuple[list[str], np.ndarray]:
        stored = make_once(self._encoder.cache / "english", lambda folder: np.savez(folder / "words", **self._read()))
        with np.load(stored / "words.npz") as file:
            words, vectors = file["words"].tolist(), file["vectors"].astype(np.float32)
        self._centre = vectors.mean(axis=0)
        return words, unit_rows(vectors - self._centre)

    def closeness(self, words: Sequence[str], page: np.ndarray) -> np.ndarray:
        """Returns how near each English word is to a page's vector; 0 for an average word, or an unknown one."""
        table, rows = self._english[1], np.array([self._rows.get(word, -1) for word in words], int)
        return np.where(rows >= 0, table[rows] @ page, 0)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self._english[0])}

    def _read(self) -> dict:
        words, parts = english_words(_ENGLISH_WORDS), []
        with progress("Teaching the model English words, once for all homes", len(words)) as advance:
            for batch in batches(words, 1000):
                parts.append(self._encoder.embed_texts(batch).astype(np.float16))
                advance(len(batch))
        return {"words": np.array(words), "vectors": np.vstack(parts)}
