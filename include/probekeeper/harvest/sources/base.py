"""What a harvest source is asked, and what it answers.

A source is a module with `open_source(ws)`, which returns None until it is set up, and a line in HARVEST_SOURCES.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Protocol

from probekeeper.services.reply_cache import ReplyCache
from probekeeper.store.database import storable
from probekeeper.urls import MAX_URL_LENGTH, host_of
from probekeeper.workspace import Workspace

_MAX_TEXT_LENGTH = 500
_WEB_URL = re.compile(r"https?://[^\s\x00-\x1f\x7f\ud800-\udfff]+", re.IGNORECASE)

# The tightest of the engines' limits, less room for quotes and filters.
MAX_WORDS = 32
MAX_CHARACTERS = 280

_OPERATOR_WORDS = frozenset({"AND", "OR", "NOT", "NEAR", "AROUND"})
# Part of a word in Persian, Indic scripts and Tibetan.
_JOINERS = "\u200c\u200d\u0f0b"
# Harmless after a word's first letter. Quotes, colons, brackets and wildcards are harmless nowhere.
_IN_KEYWORDS = "-'’"
_IN_PHRASES = _IN_KEYWORDS + ",.;%،؛，、。"


@dataclass(frozen=True, slots=True)
class Query:
    # Plain words. No source reads operators in them.
    text: str
    # ISO 639-1, or "und".
    language: str = "und"
    # ISO 3166-1, lower case.
    country: str | None = None
    topic_id: int | None = None
    # The words must appear as this very phrase.
    exact: bool = False
    # The same words in English, for a source that searches translations.
    english: str = ""
    # The list that is being filled.
    list_name: str = ""
    # The category code that is wanted, if the search is for one.
    category: str | None = None


@dataclass(frozen=True, slots=True)
class Hit:
    url: str
    source: str
    query: str
    title: str = ""
    snippet: str = ""
    # On the source's own scale; higher is better.
    score: float | None = None
    category_code: str | None = None
    # What the source knows of the site itself, as a sentence for the curator.
    finding: str = ""
    # The source ties the site to the country, so it need not be like the list's pages.
    is_vouched: bool = False
    # It is, or may well be, blocked in the country: no policy may approve it.
    needs_curator: bool = False


class Source(Protocol):
    name: str

    def search(self, query: Query) -> Iterator[Hit]:
        """Yields hits, best first. Raises ServiceError on failure: no hits always means that there are none."""
        ...


def is_web_url(value: object) -> bool:
    return (
        isinstance(value, str)
        and len(value) <= MAX_URL_LENGTH
        and _WEB_URL.fullmatch(value) is not None
        and host_of(value) != ""
    )


def short_text(value: object) -> str:
    """A title or snippet from a reply, which may be of any type or length."""
    return " ".join(storable(value[:_MAX_TEXT_LENGTH]).split()) if isinstance(value, str) else ""


def plain_words(text: str, punctuation: str = _IN_KEYWORDS) -> list[str]:
    """Splits text from a page into words that no engine reads as an operator."""
    kept = "".join(
        character if unicodedata.category(character)[0] in "LMN" or character in _JOINERS + punctuation else " "
        for character in text[: 4 * MAX_CHARACTERS]
    )
    words = (word.lstrip(punctuation + _JOINERS) for word in kept.split())
    plain = " ".join([word.lower() if word in _OPERATOR_WORDS else word for word in words if word][:MAX_WORDS])
    if len(plain) > MAX_CHARACTERS:
        plain = plain[: MAX_CHARACTERS + 1].rpartition(" ")[0] or plain[:MAX_CHARACTERS].lower()
    return plain.split()


def search_terms(query: Query) -> str:
    """The query as keywords, or as one quoted phrase. Empty if the query holds no word."""
    words = " ".join(plain_words(query.text, _IN_PHRASES if query.exact else _IN_KEYWORDS))
    return f'"{words}"' if words and query.exact else words


def language_of(query: Query) -> str | None:
    """The bare language code. It ends up in host names, so nothing else passes."""
    code = query.language.lower().partition("-")[0]
    return code if code != "und" and re.fullmatch("[a-z]{2,3}", code) else None


def search_cache(ws: Workspace) -> ReplyCache:
    # Long enough for a retried task, short enough that tomorrow's run sees new results.
    return ReplyCache(ws.db, "search/1", ws.now, timedelta(hours=20)).drop_expired()
