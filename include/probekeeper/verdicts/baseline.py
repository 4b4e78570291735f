"""What a URL's earlier good captures looked like."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from probekeeper.errors import ProbekeeperError
from probekeeper.verdicts.identity.marks import Rarity, pack, unpack
from probekeeper.verdicts.identity.traits import Facet, Traits

KEPT_WORDS = 100
KEPT_MARKS = 60
# With fewer different words than this, a page cannot show that it is another site.
THIN_WORDS = 25
FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True)
class Profile:
    """The part of a page's traits that is worth storing: about 2 kB."""

    language: str
    byte_count: int
    word_count: int
    fingerprint: int
    # The words that weigh most by tf-idf, heaviest first, with their counts.
    words: Mapping[str, int]
    marks: Mapping[Facet, frozenset[int]]
    bears_host_name: bool

    @property
    def is_thin(self) -> bool:
        return len(self.words) < THIN_WORDS

    def to_json(self) -> dict[str, Any]:
        return {
            "language": self.language,
            "byte_count": self.byte_count,
            "word_count": self.word_count,
            "fingerprint": f"{self.fingerprint:016x}",
            # Not an object, whose order a database need not keep.
            "words": "\n".join(self.words),
            "counts": list(self.words.values()),
            "marks": {facet.value: pack(marks) for facet, marks in self.marks.items()},
            "bears_host_name": self.bears_host_name,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Profile":
        return cls(
            language=data["language"],
            byte_count=data["byte_count"],
            word_count=data["word_count"],
            fingerprint=int(data["fingerprint"], 16),
            words=dict(zip(data["words"].split("\n"), data["counts"], strict=False)),
            marks={facet: unpack(data["marks"].get(facet.value, "")) for facet in Facet},
            bears_host_name=data["bears_host_name"],
        )


def profile_of(traits: Traits, rarity: Rarity) -> Profile:
    words = list(traits.words)
    counts = np.fromiter(traits.words.values(), np.int64, len(words))
    ranks = np.argsort(-np.sqrt(counts) * rarity.of_each(traits.word_marks) ** 2, kind="stable")
    # A dot marks a host name, which may be the listed one.
    heaviest = islice((words[index] for index in ranks.tolist() if "." not in words[index]), KEPT_WORDS)
    return Profile(
        language=traits.language,
        byte_count=traits.byte_count,
        word_count=int(counts.sum()),
        fingerprint=traits.fingerprint,
        words={word: traits.words[word] for word in heaviest},
        marks={facet: _lowest(marks) for facet, marks in traits.marks.items()},
        bears_host_name=traits.bears_host_name,
    )


def _lowest(marks: frozenset[int]) -> frozenset[int]:
    """The lowest hashes are a sample that every capture draws alike."""
    return marks if len(marks) <= KEPT_MARKS else frozenset(sorted(marks)[:KEPT_MARKS])


@dataclass(frozen=True, slots=True)
class Baseline:
    # The first good capture. It stays, so that many small changes cannot carry the baseline away.
    anchor: Profile
    # The last good capture that was no near-duplicate of these two; None while that is the anchor.
    latest: Profile | None = None
    # The anchor's `spam_kind`.
    spam: str | None = None
    # The latest capture is no longer like the anchor.
    has_drifted: bool = False
    # A curator saw that the anchor reads as spam, and accepted it as the site.
    is_spam_accepted: bool = False

    def to_json(self) -> dict[str, Any]:
        latest = self.latest.to_json() if self.latest else None
        return {
            "version": FORMAT_VERSION,
            "anchor": self.anchor.to_json(),
            "latest": latest,
            "spam": self.spam,
            "has_drifted": self.has_drifted,
            "is_spam_accepted": self.is_spam_accepted,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Baseline":
        if data.get("version") != FORMAT_VERSION:
            raise ProbekeeperError(
                f"A stored baseline has format {data.get('version')!r}, and this probekeeper reads {FORMAT_VERSION}. "
                "Upgrade probekeeper, or run `probekeeper rejudge` to derive baselines again."
            )
        latest = Profile.from_json(data["latest"]) if data["latest"] else None
        anchor = Profile.from_json(data["anchor"])
        return cls(anchor, latest, data["spam"], data["has_drifted"], data.get("is_spam_accepted", False))
