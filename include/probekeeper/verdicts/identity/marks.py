"""Short hashes of words, paths and ids, and how rare each is across sites."""

import struct
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from zlib import crc32

import numpy as np


def mark(token: str) -> int:
    """A 24-bit hash. Baselines store these, so it must never change."""
    return crc32(token.encode()) >> 8


def marks_of(tokens: Iterable[str]) -> list[int]:
    """As `mark` on each, but faster."""
    return [value >> 8 for value in map(crc32, map(str.encode, tokens))]


def marks_of_hashes(hashes: np.ndarray) -> np.ndarray:
    """The marks of words whose CRC-32s are already known."""
    return hashes >> 8


def pack(marks: Iterable[int]) -> str:
    """Four characters a mark."""
    ordered = sorted(marks)
    data = bytearray(struct.pack(f">{len(ordered)}I", *ordered))
    del data[::4]
    return b64encode(data).decode()


def unpack(text: str) -> frozenset[int]:
    triples = np.frombuffer(b64decode(text), np.uint8).reshape(-1, 3)
    return frozenset((triples @ np.array([1 << 16, 1 << 8, 1])).tolist())


class Rarity:
    """The inverse document frequency of marks, scaled to between 0 and 1. A mark that is not known is unique: 1."""

    def __init__(self, levels: Mapping[int, float]) -> None:
        self.levels = levels
        # The last entry lies above every mark, so that a search always lands on one.
        marks = np.array([*levels, 1 << 24], np.uint32)
        order = marks.argsort()
        self._marks, self._levels = marks[order], np.array([*levels.values(), 1.0])[order]

    def of(self, mark: int) -> float:
        return self.levels.get(mark, 1.0)

    def of_each(self, marks: np.ndarray) -> np.ndarray:
        at = self._marks.searchsorted(marks)
        return np.where(self._marks[at] == marks, self._levels[at], 1.0)
