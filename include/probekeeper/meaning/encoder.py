"""Runs every layer of a multilingual sentence model, in 8 bits on the CPU."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import orjson

from probekeeper.meaning.arrays import unit_rows
from probekeeper.meaning.conversion import UnsupportedModelError, Weights, cache_folder, converted, weights_mark
from probekeeper.meaning.download import output_steps
from probekeeper.meaning.embedding import load_tokenizer, reading_model
from probekeeper.meaning.extract import Extract
from probekeeper.store.database import batches

# A page's subject shows in its title and first sentences, and time grows with every token.
MAX_TOKENS = 64
_TOKENS_AT_ONCE = 512
# Each runs batches of its own, over one copy of the weights.
_THREADS = min(os.cpu_count() or 1, 8)
_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"Tanh": np.tanh, "Identity": np.asarray}


class WholeEncoder:
    def __init__(self, folder: Path, name: str) -> None:
        import ctranslate2

        self.takes_first_token = False
        self._dense_layers: list[tuple[np.ndarray, np.ndarray | float, Callable[[np.ndarray], np.ndarray]]] = []
        with reading_model(folder):
            self.name = f"encoder:{name}:{weights_mark(folder)}"
            self.cache = cache_folder(folder)
            for kind, path in output_steps(folder):
                self._add_step(kind, path)
            self._model = ctranslate2.Encoder(
                str(converted(folder)), compute_type="int8", inter_threads=_THREADS, intra_threads=1
            )
            self._tokenizer, _vocabulary = load_tokenizer(folder)
            self._size = self._run([self._tokens("a")]).shape[1]

    def embed_pages(self, pages: Sequence[Extract]) -> np.ndarray:
        return self.embed_texts([page.lead for page in pages])

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Returns a row of unit length for each text, or of zeros for an empty one."""
        vectors = np.zeros((len(texts), self._size), np.float32)
        tokens = {row: self._tokens(text) for row, text in enumerate(texts) if text.strip()}
        # Texts of one length go together: nothing is padded, and no vector depends on the other texts.
        groups = [
            group
            for length in set(map(len, tokens.values()))
            for group in batches([row for row, ids in tokens.items() if len(ids) == length], _TOKENS_AT_ONCE // length)
        ]
        with ThreadPoolExecutor(_THREADS) as pool:
            results = pool.map(self._run, ([tokens[row] for row in group] for group in groups))
            for group, found in zip(groups, results, strict=True):
                vectors[group] = found
        return vectors

    def _tokens(self, text: str) -> list[int]:
        *ids, end = self._tokenizer.encode(text).ids
        return [*ids[: MAX_TOKENS - 1], end]

    def _run(self, batch: list[list[int]]) -> np.ndarray:
        states = np.array(self._model.forward_batch(batch).last_hidden_state)
        vectors = states[:, 0] if self.takes_first_token else states.mean(axis=1)
        for weight, bias, activation in self._dense_layers:
            vectors = activation(np.einsum("ij,kj->ik", vectors, weight) + bias)
        return unit_rows(vectors)

    def _add_step(self, kind: str, path: Path) -> None:
        if not (path / "config.json").is_file():
            raise UnsupportedModelError(f"The model in {path.parent} lacks {path.name}/config.json.")
        config = orjson.loads((path / "config.json").read_bytes())
        activation = _ACTIVATIONS.get(config.get("activation_function", "").rpartition(".")[2])
        modes = {key for key, value in config.items() if key.startswith("pooling_mode_") and value}
        mode = config.get("pooling_mode") or "+".join(sorted(key.split("_")[2] for key in modes))
        if kind == "Pooling" and mode in ("cls", "mean"):
            self.takes_first_token = mode == "cls"
        elif kind == "Dense" and activation:
            weights = Weights(path)
            bias = weights.read("linear.bias") if config["bias"] else 0
            self._dense_layers.append((weights.read("linear.weight"), bias, activation))
        else:
            raise UnsupportedModelError(f"The model in {path.parent} ends with an unusual step, {path.name}.")
