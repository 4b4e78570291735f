"""A URL on its way through a harvest."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from probekeeper.meaning.extract import Extract

LINKS = "links"
SUGGESTIONS = "suggestions"
WIKIDATA = "wikidata"
OONI = "ooni"
CRUX = "crux"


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

    @property
    def audience(self) -> float:
        """From 1 for the top thousand to a quarter for the top million; 0 with no rank."""
        return min(max((7 - math.log10(self.chrome_rank)) / 4, 0), 1) if self.chrome_rank else 0

    @property
    def confidence(self) -> float:
        """How sure the category is. The model must pick one, so it counts in full only for a typical page."""
        return round(self.category_confidence * (1 + self.relevance) / 2, 4)

    def scores(self) -> Mapping[str, float | None]:
        return {
            "confidence": self.confidence,
            "category": self.category_confidence,
            "relevance": round(self.relevance, 4),
            "freshness": round(self.freshness, 4),
            "source": self.lead.source_score,
        }
