"""Converts a BERT or RoBERTa model to CTranslate2's 8-bit format, once for all homes, without PyTorch."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from filelock import FileLock

from probekeeper.errors import SettingsError
from probekeeper.meaning.download import WEIGHTS

log = logging.getLogger(__name__)

_FORMAT = 1
# The kinds that can be converted, and the row at which each one's positions begin.
_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2}
_WORDS = "embeddings.word_embeddings.weight"
_ROWS_AT_ONCE = 20_000
_MARKED_BYTES = 4 * 2**20


class UnsupportedModelError(SettingsError):
    """Only the model's token vectors can be used."""


class Weights:
    """A safetensors file, mapped anew for each read, so that memory never holds all of it."""

    def __init__(self, folder: Path) -> None:
        from safetensors import safe_open

        self._open: Any = lambda: safe_open(folder / WEIGHTS, "np")
        with self._open() as file:
            self._keys = list(file.keys())

    def read(self, name: str, rows: slice | None = None) -> np.ndarray:
        with self._open() as file:
            part = file.get_slice(self._key(name))
            return part[rows or slice(None)].astype(np.float32, copy=False)

    def read_8_bit(self, name: str, plus: np.ndarray | float = 0) -> tuple[np.ndarray, np.ndarray]:
        """Returns a large matrix as `_quantise` does, a few rows at a time."""
        with self._open() as file:
            shape = file.get_slice(self._key(name)).get_shape()
        matrix, scales = np.empty(shape, np.int8), np.empty(shape[0], np.float32)
        for start in range(0, shape[0], _ROWS_AT_ONCE):
            rows = slice(start, min(start + _ROWS_AT_ONCE, shape[0]))
            matrix[rows], scales[rows] = _quantise(self.read(name, rows) + plus)
        return matrix, scales

    def _key(self, name: str) -> str:
        # A model that was saved with a head has a prefix before every name.
        for key in self._keys:
            if key == name or key.endswith(f".{name}"):
                return key
        raise ValueError(f"it has no {name}")


def cache_folder(folder: Path) -> Path:
    """Returns where what is derived from this model is kept. Replacing its weights gives another folder."""
    from huggingface_hub import cached_assets_path

    weights = (folder / WEIGHTS).resolve()
    identity = f"{_FORMAT}:{weights}:{weights.stat().st_size}:{weights.stat().st_mtime_ns}"
    return cached_assets_path("probekeeper", "models", hashlib.sha256(identity.encode()).hexdigest()[:16])


def make_once(target: Path, fill: Callable[[Path], object]) -> Path:
    """Makes a folder unless it exists. It appears whole, and a second process waits for the first."""
    if not target.is_dir():
        with FileLock(target.with_suffix(".lock")):
            if not target.is_dir():
                log.info("Preparing the model, once for all homes, in %s", target)
                unfinished = target.with_suffix(".unfinished")
                shutil.rmtree(unfinished, ignore_errors=True)
                unfinished.mkdir()
                fill(unfinished)
                unfinished.rename(target)
    return target


def converted(folder: Path) -> Path:
    """Returns the folder of the converted model."""
    config = _read_config(folder)
    return make_once(cache_folder(folder) / "encoder", lambda new: _describe(config, Weights(folder)).save(str(new)))


def weights_mark(folder: Path) -> str:
    """Returns a short mark that tells one model from another of the same name, and is the same on every machine."""
    with (folder / WEIGHTS).open("rb") as file:
        file.seek(max((folder / WEIGHTS).stat().st_size - _MARKED_BYTES, 0))
        return hashlib.sha256(file.read()).hexdigest()[:8]


def _read_config(folder: Path) -> dict[str, Any]:
    if not (folder / "config.json").is_file():
        raise UnsupportedModelError(f"The model in {folder} lacks config.json.")
    config = orjson.loads((folder / "config.json").read_bytes())
    kind = config.get("model_type")
    is_plain = config.get("hidden_act") == "gelu" and config.get("position_embedding_type", "absolute") == "absolute"
    if kind not in _FIRST_POSITION or not is_plain:
        raise UnsupportedModelError(f"The model in {folder} is of the kind {kind}, not plain BERT or RoBERTa.")
    return config


def _describe(config: dict[str, Any], weights: Weights) -> Any:
    from ctranslate2.specs import TransformerEncoderModelSpec, TransformerEncoderSpec, common_spec

    def set_linear(spec: Any, *names: str) -> None:
        spec.weight, spec.weight_scale = _quantise(np.vstack([weights.read(f"{name}.weight") for name in names]))
        spec.bias = np.concatenate([weights.read(f"{name}.bias") for name in names])

    def set_norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights.read(f"{name}.LayerNorm.weight"), weights.read(f"{name}.LayerNorm.bias")

    encoder = TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
    )
    encoder.scale_embeddings = False
    # Every text is a first sentence, so that type's vector can be added to the words once.
    words, first_type = encoder.embeddings[0], weights.read("embeddings.token_type_embeddings.weight")[0]
    words.weight, words.weight_scale = weights.read_8_bit(_WORDS, plus=first_type)
    positions = weights.read("embeddings.position_embeddings.weight")
    encoder.position_encodings.encodings = positions[_FIRST_POSITION[config["model_type"]] :]
    set_norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{number}", layer.self_attention
        set_linear(attention.linear[0], *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        set_linear(attention.linear[1], f"{name}.attention.output.dense")
        set_norm(attention.layer_norm, f"{name}.attention.output")
        set_linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        set_linear(layer.ffn.linear_1, f"{name}.output.dense")
        set_norm(layer.ffn.layer_norm, f"{name}.output")
    spec = TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    # The encoder is given token numbers, so their spelling does not matter.
    spec.register_vocabulary([str(number) for number in range(len(words.weight))])
    spec.config.unk_token = "0"
    spec.validate()
    return spec


def _quantise(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the rows as bytes, and what each was multiplied by."""
    scales = 127 / np.maximum(np.abs(matrix).max(axis=1), 1e-9)
    return np.rint(matrix * scales[:, None]).astype(np.int8), scales
