"""Meaning across languages: vectors for words and pages from a multilingual sentence model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import orjson
from scipy import sparse

from probekeeper.errors import SettingsError
from probekeeper.meaning.arrays import unit_rows
from probekeeper.meaning.conversion import Weights, weights_mark
from probekeeper.meaning.download import TOKENIZER
from probekeeper.meaning.extract import Extract
from probekeeper.store.database import batches

# A token this probable weighs half as much as a rare one (smooth inverse frequency, Arora et al. 2017).
_HALF_WEIGHT_PROBABILITY = 3e-6
_TITLE_WEIGHT = 0.7


class Embedder(Protocol):
    # Vectors of different names cannot be compared.
    name: str

    def embed_pages(self, pages: Sequence[Extract]) -> np.ndarray:
        """Returns a row of unit length for each page, or of zeros if it has no text."""


@contextmanager
def reading_model(folder: Path) -> Iterator[None]:
    """Turns whatever goes wrong while a model loads into a message. Its libraries raise plain exceptions."""
    try:
        yield
    except SettingsError:
        raise
    except Exception as error:
        raise SettingsError(f"The model in {folder} cannot be loaded ({error}).") from error


def load_tokenizer(folder: Path) -> tuple[Any, list | dict]:
    """Returns the model's tokenizer, which neither pads nor cuts, and its vocabulary."""
    from tokenizers import Tokenizer

    spec = orjson.loads((folder / TOKENIZER).read_bytes()) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(orjson.dumps(spec).decode())
    # From tokenizers 1.0 on, a tokenizer must be compiled before it encodes.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer, spec["model"]["vocab"]


class TokenVectors:
    """The model's first layer alone, which is quick and rough: a text is the weighted mean of its tokens."""

    def __init__(self, folder: Path, name: str) -> None:
        with reading_model(folder):
            self.name = f"tokens:{name}:{weights_mark(folder)}"
            self._tokenizer, vocabulary = load_tokenizer(folder)
            # Only each row's direction is used.
            self._table, _scales = Weights(folder).read_8_bit("word_embeddings.weight")
        lengths = np.sqrt(np.einsum("ij,ij->i", self._table, self._table, dtype=np.float32))
        weights = _token_weights(vocabulary, len(self._table))
        self._text_weights, self._word_weights = np.array([weights, np.cbrt(weights)]) / np.maximum(lengths, 1e-9)

    def embed_words(self, words: Sequence[str]) -> np.ndarray:
        # Weighed as in a text, a word's rarest piece would speak for it alone: banque would be banquet.
        return self._embed(words, self._word_weights)

    def embed_pages(self, pages: Sequence[Extract]) -> np.ndarray:
        """Returns the title and the opening as they are written, together with the words of the whole page."""
        titles = self._embed([page.title for page in pages], self._text_weights)
        openings = self._embed([page.lead for page in pages], self._text_weights)
        bags = [
            " ".join(word for word, count in page.all_words().items() for _ in range(min(count, 9))) for page in pages
        ]
        return unit_rows(_TITLE_WEIGHT * titles + openings + self._embed(bags, self._text_weights))

    def _embed(self, texts: Sequence[str], weights: np.ndarray) -> np.ndarray:
        parts = [np.zeros((0, self._table.shape[1]), np.float32)]
        for batch in batches(texts, 500):
            ids = [encoding.ids for encoding in self._tokenizer.encode_batch(batch, add_special_tokens=False)]
            columns = np.array([token for tokens in ids for token in tokens], np.int32)
            starts = np.cumsum([0, *map(len, ids)])
            counts = sparse.csr_array(
                (np.ones(len(columns), np.float32), columns, starts), (len(ids), len(self._table))
            )
            counts.sum_duplicates()
            counts.data = np.sqrt(counts.data) * weights[counts.indices]
            used = np.unique(counts.indices)
            parts.append(unit_rows(counts[:, used] @ self._table[used].astype(np.float32)))
        return np.vstack(parts)


def _token_weights(vocabulary: list | dict, size: int) -> np.ndarray:
    """Weighs tokens by their rarity. Only a unigram tokenizer lists that; other kinds get equal weights."""
    weights = np.ones(size, np.float32)
    if isinstance(vocabulary, list):
        scores = np.array([score for _token, score in vocabulary])
        is_word = np.array([any(map(str.isalpha, token)) for token, _score in vocabulary])
        weights[: len(scores)] = is_word * _HALF_WEIGHT_PROBABILITY / (_HALF_WEIGHT_PROBABILITY + np.exp(scores))
    return weights
