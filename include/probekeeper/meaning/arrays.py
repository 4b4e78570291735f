"""Stores models as plain arrays, and the little arithmetic that they share."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from probekeeper.errors import StoreError

FORMAT = 1


class UnreadableModelError(StoreError):
    """The stored model is damaged or from another version. A new fit replaces it."""


def pack_arrays(facts: Mapping[str, Any], **arrays: np.ndarray) -> bytes:
    """Packs the arrays as an .npz file whose `facts` member is JSON."""
    buffer = io.BytesIO()
    header = np.frombuffer(orjson.dumps({**facts, "format": FORMAT}), np.uint8)
    np.savez_compressed(buffer, allow_pickle=False, facts=header, **arrays)
    return buffer.getvalue()


def unpack_arrays(data: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            arrays = dict(file)
        facts = orjson.loads(arrays.pop("facts").tobytes())
    except (ValueError, KeyError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise UnreadableModelError("The stored topic model is damaged. Run `probekeeper topics fit`.") from error
    if facts.get("format") != FORMAT:
        raise UnreadableModelError("The stored topic model comes from another version. Run `probekeeper topics fit`.")
    return facts, arrays


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.maximum(np.linalg.norm(matrix, axis=-1, keepdims=True), 1e-9)


def standard_rows(matrix: np.ndarray) -> np.ndarray:
    """Gives each value in standard deviations from the mean of its own row."""
    centred = matrix - matrix.mean(axis=-1, keepdims=True)
    return centred / np.maximum(centred.std(axis=-1, keepdims=True), 1e-9)
