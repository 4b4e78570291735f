"""What a harvest is asked to look for: a country, a category, keywords and seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from probekeeper.categories import CATEGORIES
from probekeeper.errors import InputError
from probekeeper.harvest.sources.base import plain_words
from probekeeper.lists.cleaning import clean_url, quoted, visible
from probekeeper.lists.countries import checked_country
from probekeeper.topics.categories import NEVER_SUGGESTED

MAX_KEYWORDS = 20
MAX_KEYWORD_LENGTH = 100
MAX_SEEDS = 50


@dataclass(frozen=True, slots=True)
class Brief:
    category: str | None = None
    keywords: tuple[str, ...] = ()
    seeds: tuple[str, ...] = ()
    # Stored beside the brief, and not in it.
    country: str | None = None

    @property
    def has_theme(self) -> bool:
        return bool(self.category or self.keywords or self.seeds)

    def over(self, stored: "Brief") -> "Brief":
        """Adds to an earlier brief, unless it names another category, which starts afresh."""
        if self.category and stored.category and self.category != stored.category:
            return self
        keywords = tuple(dict.fromkeys((*self.keywords, *stored.keywords)))[:MAX_KEYWORDS]
        seeds = tuple(dict.fromkeys((*self.seeds, *stored.seeds)))[:MAX_SEEDS]
        return replace(self, category=self.category or stored.category, keywords=keywords, seeds=seeds)

    def as_record(self) -> dict[str, Any]:
        return {"category": self.category, "keywords": list(self.keywords), "seeds": list(self.seeds)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any] | None) -> "Brief":
        return cls(record["category"], tuple(record["keywords"]), tuple(record["seeds"])) if record else cls()


def checked_brief(
    country: str | None = None, category: str | None = None, keywords: Sequence[str] = (), seeds: Sequence[str] = ()
) -> Brief | None:
    """Makes a brief of what a person typed, or raises InputError. None if nothing was given."""
    if country is None and category is None and not keywords and not seeds:
        return None
    if len(keywords) > MAX_KEYWORDS or len(seeds) > MAX_SEEDS:
        raise InputError(f"A harvest takes at most {MAX_KEYWORDS} keywords and {MAX_SEEDS} seeds. Give the best ones.")
    return Brief(
        None if category is None else _checked_category(category),
        tuple(dict.fromkeys(map(_checked_keyword, keywords))),
        tuple(dict.fromkeys(map(_checked_seed, seeds))),
        None if country is None else checked_country(visible(country)),
    )


def _checked_category(text: str) -> str:
    choices = sorted(CATEGORIES.keys() - NEVER_SUGGESTED)
    if (code := visible(text).strip().upper()) not in choices:
        raise InputError(f"{quoted(text)} is not a category that can be harvested. Choose from {', '.join(choices)}.")
    return code


def _checked_keyword(text: str) -> str:
    if len(text) > MAX_KEYWORD_LENGTH or not (words := plain_words(text)):
        raise InputError(f"{quoted(text)} is no keyword. Give a few words, of at most {MAX_KEYWORD_LENGTH} letters.")
    return " ".join(words)


def _checked_seed(text: str) -> str:
    try:
        return clean_url(text)
    except InputError as error:
        raise InputError(f"A seed must be the address of a web page. {error}") from None
