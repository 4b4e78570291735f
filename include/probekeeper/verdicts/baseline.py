"""What a URL's earlier good captures looked like."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from probekeeper.errors import ProbekeeperError
from probekeeper.verdicts.identity.profile import Profile

FORMAT_VERSION = 1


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
