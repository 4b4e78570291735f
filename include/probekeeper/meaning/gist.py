"""A page's gist in English, for people who cannot read the page. Reading a stored one needs no model."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import pycountry
from sqlalchemy import Connection, Row, select

from probekeeper.reading.languages import UNDETERMINED
from probekeeper.store.schema.topics import NO_CAPTURE, page_gists


class LikelyCategory(NamedTuple):
    # MISC for a subject that has no code, such as sport.
    code: str
    name: str
    probability: float


@dataclass(frozen=True, slots=True)
class Gist:
    language: str
    # Likeliest first. Empty if nothing could be told.
    categories: tuple[LikelyCategory, ...]
    keywords: tuple[str, ...]
    # In English: the page's own if it is in English, else Google's translation, else empty.
    title: str = ""
    excerpt: str = ""
    # The capture that it describes; None for a page that was only looked at.
    capture_id: int | None = None
    # When the page was like this.
    seen_at: datetime | None = None

    @property
    def language_name(self) -> str:
        return language_name(self.language)

    def __str__(self) -> str:
        parts = [
            "Its language is not known"
            if self.language == UNDETERMINED
            else f"In {self.language_name} ({self.language})"
        ]
        if self.categories:
            parts.append(f"Looks like: {', or '.join(category.name for category in self.categories)}")
        if self.keywords:
            parts.append(f"Keywords: {', '.join(self.keywords)}")
        return ". ".join(parts) + "."

    def as_record(self) -> dict[str, Any]:
        return {
            "language": self.language,
            "language_name": self.language_name,
            "categories": [category._asdict() for category in self.categories],
            "keywords": list(self.keywords),
            "title": self.title,
            "excerpt": self.excerpt,
        }


def language_name(code: str) -> str:
    found = pycountry.languages.get(**{"alpha_2" if len(code) == 2 else "alpha_3": code})
    # ISO adds remarks, as in "Swahili (macrolanguage)".
    return found.name.partition(" (")[0] if found else code


def load_capture_gists(connection: Connection, url: str) -> dict[int, Gist]:
    """Returns the gists of a URL's captures, by capture id."""
    query = select(page_gists).where(page_gists.c.url == url, page_gists.c.capture_id != NO_CAPTURE)
    return {row.capture_id: _gist(row) for row in connection.execute(query.order_by(page_gists.c.seen_at))}


def _gist(row: Row[Any]) -> Gist:
    categories = tuple(LikelyCategory(*category) for category in row.categories)
    capture_id = None if row.capture_id == NO_CAPTURE else row.capture_id
    return Gist(row.language, categories, tuple(row.keywords), row.title, row.excerpt, capture_id, row.seen_at)
