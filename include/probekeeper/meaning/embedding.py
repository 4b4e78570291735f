"""Meaning across languages: vectors for words and pages from a multilingual sentence model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import orjson
from scipy import sparse

from probekeeper.errors import ServiceError, SettingsError
from probekeeper.meaning.arrays import unit_rows
from probekeeper.meaning.extract import Extract
from probekeeper.store.database import batches

_TOKEN_FILES = ("tokenizer.json", "model.safetensors")
_ENCODER_FILES = (*_TOKEN_FILES, "config.json", "modules.json", "tokenizer_config.json", "1_Pooling/config.json")
_ENCODER_OPTIONAL_FILES = ("sentence_bert_config.json", "special_tokens_map.json")
# A token this probable weighs half as much as a rare one (smooth inverse frequency, Arora et al. 2017).
_HALF_WEIGHT_PROBABILITY = 3e-6
_TITLE_WEIGHT = 0.7


class Embedder(Protocol):
    # Vectors of different names cannot be compared.
    name: str

    def embed_pages(self, pages: Sequence[Extract]) -> np.ndarray:
        """Returns a row of unit length for each page, or of zeros if it has no text."""


def find_model(name: str, home: Path, *, whole: bool = False) -> Path:
    """Returns the folder that holds the model, downloading it only if it is not on this machine."""
    needed = _ENCODER_FILES if whole else _TOKEN_FILES
    folder = home / Path(name).expanduser()
    if folder.is_dir() or name.startswith(("/", ".", "~")):
        if missing := [file for file in needed if not (folder / file).is_file()]:
            raise SettingsError(f"embedding_model names the folder {folder}, which lacks {missing[0]}.")
        return folder

    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        cached = [try_to_load_from_cache(name, file) for file in needed]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        return Path(snapshot_download(name, allow_patterns=[*needed, *_ENCODER_OPTIONAL_FILES]))
    # The hub's client raises its HTTP library's errors, and has changed that library before.
    except Exception as error:
        raise ServiceError(f"The model {name} could not be downloaded ({type(error).__name__}).") from error


class TokenVectors:
    """The model's first layer alone, which needs no PyTorch: a text is the weighted mean of its tokens."""

    def __init__(self, folder: Path, name: str) -> None:
        from safetensors import safe_open
        from tokenizers import Tokenizer

        self.name = f"tokens:{name}"
        try:
            spec = orjson.loads((folder / "tokenizer.json").read_bytes()) | {"padding": None, "truncation": None}
            tokenizer = Tokenizer.from_str(orjson.dumps(spec).decode())
            with safe_open(folder / "model.safetensors", "np") as tensors:
                names = tensors.keys()
                table = tensors.get_tensor(next(key for key in names if key.endswith("word_embeddings.weight")))
        # Both libraries raise plain exceptions.
        except Exception as error:
            raise SettingsError(f"The model in {folder} cannot be read ({error or 'no token vectors'}).") from error
        # From tokenizers 1.0 on, a tokenizer must be compiled before it encodes.
        self._tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self._table = table.astype(np.float32, copy=False)
        lengths = np.sqrt(np.einsum("ij,ij->i", self._table, self._table))
        weights = _token_weights(spec["model"]["vocab"], len(table))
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
            parts.append(unit_rows(counts @ self._table))
        return np.vstack(parts)


class WholeEncoder:
    """Every layer of the model, through the `encoder` extra."""

    def __init__(self, folder: Path, name: str) -> None:
        from sentence_transformers import SentenceTransformer

        self.name = f"whole:{name}"
        self._model = SentenceTransformer(str(folder), local_files_only=True)

    def embed_pages(self, pages: Sequence[Extract]) -> np.ndarray:
        return self._model.encode([page.lead for page in pages], normalize_embeddings=True, show_progress_bar=False)


def _token_weights(vocabulary: list | dict, size: int) -> np.ndarray:
    """Weighs tokens by their rarity. Only a unigram tokenizer lists that; other kinds get equal weights."""
    weights = np.ones(size, np.float32)
    if isinstance(vocabulary, list):
        scores = np.array([score for _token, score in vocabulary])
        is_word = np.array([any(map(str.isalpha, token)) for token, _score in vocabulary])
        weights[: len(scores)] = is_word * _HALF_WEIGHT_PROBABILITY / (_HALF_WEIGHT_PROBABILITY + np.exp(scores))
    return weights
