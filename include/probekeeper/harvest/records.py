"""A URL on its way through a harvest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from probekeeper.meaning.extract import Extract

LINKS = "links"
SEEDS = "seeds"
SUGGESTIONS = "suggestions"
WIKIDATA = "wikidata"
OONI = "ooni"
CRUX = "crux"
_EXCERPT_CHARACTERS = 400


class LeadOutcome(StrEnum):
    PROPOSED = "proposed"
    # Fit to add, but there was no room, or others were better.
    SPARE = "spare"
    LISTED = "listed"
    WAITING = "waiting"
    REJECTED = "rejected"
    DENIED = "denied"
    # Found by a link, which robots.txt forbids us to follow.
    NO_CRAWLING = "robots.txt"
    UNSAFE = "unsafe"
    SENSITIVE = "sensitive"
    SPAM = "spam"
    DEAD = "dead"
    MOVED = "moved"
    NO_ANSWER = "no answer"
    NO_TEXT = "no text"
    DUPLICATE = "near-duplicate"
    OTHER_LANGUAGE = "other language"
    OFF_TOPIC = "off topic"
    LIKE_REJECTED = "like a rejected page"
    # An example of what is wanted, which is not itself proposed.
    SEED = "seed"


@dataclass(frozen=True, slots=True)
class Lead:
    """A URL that a source named, in the form that it would be listed in."""

    url: str
    # As the source gave it.
    found_url: str
    source: str
    # For a link, a listed page that holds it.
    query: str
    topic_id: int | None = None
    source_score: float | None = None
    # Given by the person who suggested it, or by Wikidata.
    category: str | None = None
    # These three sum up every hit that named it. See `Hit`.
    findings: tuple[str, ...] = ()
    is_vouched: bool = False
    needs_curator: bool = False

    @property
    def is_suggestion(self) -> bool:
        return self.source == SUGGESTIONS

    def evidence(self) -> dict[str, Any]:
        origin = {"source": self.source, "query": self.query, "query_topic": self.topic_id, "found_url": self.found_url}
        return origin | ({"findings": list(self.findings)} if self.findings else {})


@dataclass(frozen=True, slots=True)
class Candidate:
    """A lead whose page is live and safe."""

    lead: Lead
    extract: Extract
    # From 0 for long untouched to 1 for today; 0.5 if the page does not say.
    freshness: float = 0.5
    spam_kind: str | None = None
    fingerprint: int = 0
    category: str = ""
    # The category model's probability.
    category_confidence: float = 0.0
    # The share of the category's listed pages that are less plainly of that category than this page is.
    relevance: float = 0.0
    topic_id: int | None = None
    # 1000 if it is among Chrome's top thousand sites in the country, and so on.
    chrome_rank: int | None = None
    # What the page is plainly about, by sensitive terms or the model alone: a category code, another subject, or empty.
    subject: str = ""
    # To what is wanted, with the bar at a half. None if it was not rated.
    likeness: float | None = None
    # To the list's country.
    tie: float = 0.0

    @property
    def audience(self) -> float:
        """From 1 for the top thousand to a quarter for the top million; 0 with no rank."""
        return min(max((7 - math.log10(self.chrome_rank)) / 4, 0), 1) if self.chrome_rank else 0

    @property
    def confidence(self) -> float:
        """How sure the category is. The model must pick one, so it counts in full only for a typical page."""
        return round(self.category_confidence * (1 + self.relevance) / 2, 4)

    @property
    def categories_shown(self) -> set[str]:
        """All that it may be of. The category that someone gives it hides neither its subject nor its trade."""
        return {self.category, self.subject, "GMB" if self.spam_kind == "gambling" else ""} - {""}

    def scores(self) -> Mapping[str, float | None]:
        return {
            "confidence": self.confidence,
            "category": self.category_confidence,
            "relevance": round(self.relevance, 4),
            "likeness": self.likeness and round(self.likeness, 4),
            "country": round(self.tie, 2),
            "freshness": round(self.freshness, 4),
            "source": self.lead.source_score,
        }

    def evidence(self) -> dict[str, Any]:
        return {
            **self.lead.evidence(),
            "topic": self.topic_id,
            "subject": self.subject,
            "scores": self.scores(),
            "title": self.extract.title,
            "language": self.extract.language,
            "excerpt": " ".join(self.extract.lead.removeprefix(self.extract.title).split())[:_EXCERPT_CHARACTERS],
            "fingerprint": f"{self.fingerprint:016x}",
            "chrome_rank": self.chrome_rank,
        }


@dataclass(slots=True)
class Findings:
    """What has become of one list's leads so far. One that may still be proposed is SPARE."""

    outcomes: dict[Lead, LeadOutcome] = field(default_factory=dict)
    # The leads whose pages are live and have been read.
    pages: dict[Lead, Candidate] = field(default_factory=dict)
    fetched: list[Lead] = field(default_factory=list)

    def note(self, candidate: Candidate, outcome: LeadOutcome) -> None:
        self.pages[candidate.lead], self.outcomes[candidate.lead] = candidate, outcome

    def candidates(self, *outcomes: LeadOutcome) -> list[Candidate]:
        return [candidate for lead, candidate in self.pages.items() if self.outcomes[lead] in outcomes]
