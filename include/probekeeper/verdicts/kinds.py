"""The kinds of page that a server may answer with, and the verdict that each implies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from probekeeper.capture.snapshot import FollowUp
from probekeeper.verdicts.records import Flag, Judgement, Verdict


class PageKind(StrEnum):
    CONTENT = "content"
    NOT_FOUND = "not_found"
    PARKED = "parked"
    DEFAULT = "default"
    SUSPENDED = "suspended"
    COMING_SOON = "coming_soon"
    SEIZED = "seized"
    FILTER = "filter"
    CHALLENGE = "challenge"
    DENIED = "denied"
    ERROR = "error"
    MAINTENANCE = "maintenance"
    CONSENT = "consent"
    LOGIN = "login"
    SCRIPT_ONLY = "script_only"
    FORWARDING = "forwarding"
    FRAME = "frame"
    EMPTY = "empty"
    DOUBTFUL = "doubtful"


_MEANINGS = {
    PageKind.CONTENT: (Verdict.LIVE, "a page with content of its own"),
    PageKind.NOT_FOUND: (Verdict.GONE, "a not-found page"),
    PageKind.PARKED: (Verdict.PARKED, "a page for a parked, expired or for-sale domain"),
    PageKind.DEFAULT: (Verdict.PLACEHOLDER, "the default page of a server or hosting service"),
    PageKind.SUSPENDED: (Verdict.PLACEHOLDER, "a notice that the site is suspended or closed"),
    PageKind.COMING_SOON: (Verdict.PLACEHOLDER, "a coming-soon page"),
    PageKind.SEIZED: (Verdict.PLACEHOLDER, "a seizure notice"),
    PageKind.FILTER: (Verdict.BLOCKED, "the block page of a filter between us and the site"),
    PageKind.CHALLENGE: (Verdict.UNKNOWN, "a bot challenge"),
    PageKind.DENIED: (Verdict.UNKNOWN, "a refusal to let us in"),
    PageKind.ERROR: (Verdict.UNKNOWN, "a server error page"),
    PageKind.MAINTENANCE: (Verdict.UNKNOWN, "a maintenance notice"),
    PageKind.CONSENT: (Verdict.UNKNOWN, "a consent wall"),
    PageKind.LOGIN: (Verdict.UNKNOWN, "a login wall"),
    PageKind.SCRIPT_ONLY: (Verdict.UNKNOWN, "a page that shows nothing without a browser"),
    PageKind.FORWARDING: (Verdict.UNKNOWN, "a page that only sends a browser elsewhere"),
    PageKind.FRAME: (Verdict.UNKNOWN, "a platform's own frame, without the listed content"),
    PageKind.EMPTY: (Verdict.UNKNOWN, "an empty page"),
    PageKind.DOUBTFUL: (Verdict.UNKNOWN, "a page that may or may not be the site's own"),
}
_NEEDS_BROWSER = frozenset({PageKind.SCRIPT_ONLY, PageKind.FORWARDING, PageKind.FRAME, PageKind.CONSENT})


def verdict_of(kind: PageKind) -> Verdict:
    return _MEANINGS[kind][0]


def describe(kind: PageKind) -> str:
    return _MEANINGS[kind][1]


@dataclass(frozen=True, slots=True)
class Finding:
    """What kind of page this is, and what showed it."""

    kind: PageKind
    evidence: Mapping[str, Any] = field(default_factory=dict)

    def judgement(self, family: str = "page", lead: str = "The server answers with") -> Judgement:
        return Judgement(
            verdict_of(self.kind),
            f"{family}.{self.kind}",
            f"{lead} {describe(self.kind)}.",
            self.evidence,
            flags=frozenset({Flag.SEIZED} if self.kind is PageKind.SEIZED else ()),
            wants=frozenset({FollowUp.RENDER} if self.kind in _NEEDS_BROWSER else ()),
        )
