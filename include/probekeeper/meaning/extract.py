"""What topics, categories and the harvest need from a page: small enough to keep for every listed URL."""

import hashlib
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import orjson

from probekeeper.reading.languages import language_runs
from probekeeper.reading.record import Link, Reading
from probekeeper.reading.words import count_words, fold
from probekeeper.store.database import storable
from probekeeper.urls import host_of, site_of

MAX_WORD_LENGTH = 30
_STOP_WORDS = 200
# Where the language detector's codes differ from wordfreq's.
_ALIASES = {"no": "nb", "nn": "nb", "tl": "fil", "hr": "sh", "sr": "sh", "bs": "sh"}
_DIGIT_OR_MARK = re.compile(r"[\d_./:@'’]")
_ELISION = re.compile(r"^(?:[cdjlmnst]|qu|dell|all|nell)'|'s$")
_WEB_WORDS = frozenset({"http", "https", "www", "com", "html", "cookie", "cookies", "javascript", "copyright"})


def bare_word(word: str) -> str:
    """Returns the word without an elided article or a possessive: l'hôpital gives hôpital."""
    return _ELISION.sub("", word) if "'" in word else word


def is_content_word(word: str, language: str) -> bool:
    shortest = 3 if word.isascii() else 2
    return (
        shortest <= len(word) <= MAX_WORD_LENGTH
        and word not in _stop_words(language)
        and _DIGIT_OR_MARK.search(word) is None
    )


def has_stop_list(language: str) -> bool:
    return _stop_words(language) != _WEB_WORDS


def english_words(count: int) -> list[str]:
    """Returns the commonest English words, stop words included."""
    from wordfreq import top_n_list

    return [word for word in top_n_list("en", count, wordlist="small") if word.isascii() and word.isalpha()]


@cache
def _stop_words(language: str) -> frozenset[str]:
    from wordfreq import available_languages, top_n_list

    code = _ALIASES.get(language, language)
    if code not in available_languages("small"):
        return _WEB_WORDS
    return _WEB_WORDS | {fold(word, language) for word in top_n_list(code, _STOP_WORDS, wordlist="small")}


FORMAT = 2
MAX_CHARACTERS = 20_000
MAX_LINKS = 100
MAX_WORDS = 600
_LEAD_CHARACTERS = 1500
_MAX_LINK_LENGTH = 500


@dataclass(frozen=True, slots=True)
class Extract:
    title: str
    language: str
    # Counts of content words, by the language of the run that they stand in.
    words: Mapping[str, Mapping[str, int]]
    # The start of the text, where phrases come from and all that the whole encoder reads.
    lead: str
    # Links to other sites.
    links: tuple[Link, ...] = ()

    def all_words(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for counts in self.words.values():
            total.update(counts)
        return total

    def content_key(self) -> str:
        """Returns a key that changes whenever anything that a model reads does."""
        return hashlib.sha256(orjson.dumps([self.title, self.lead, self.words])).hexdigest()[:32]

    def pack(self) -> bytes:
        return zlib.compress(orjson.dumps(self, default=list), level=3)

    @classmethod
    def unpack(cls, packed: bytes) -> "Extract":
        fields = orjson.loads(zlib.decompress(packed))
        return cls(**{**fields, "links": tuple(Link(*link) for link in fields["links"])})


def extract_page(reading: Reading) -> Extract:
    # Main-text extraction drops most of a home page, whose links are its content.
    is_article = len(reading.main_text) * 3 >= len(reading.text)
    body = reading.main_text if is_article else reading.text
    text = storable("\n".join(filter(None, (reading.title, reading.description, body[:MAX_CHARACTERS]))))
    return Extract(
        storable(reading.title[:200]),
        reading.language,
        _content_words(text[:MAX_CHARACTERS], reading.language),
        _lead(text),
        _outward_links(reading),
    )


def extract_text(text: str, language: str) -> Extract:
    """Returns the extract of a page that holds only this text."""
    return Extract("", language, _content_words(text[:MAX_CHARACTERS], language), text[:_LEAD_CHARACTERS])


def _lead(text: str) -> str:
    """Returns the start of the text without repeated lines, such as a heading that is also in the title."""
    lead = ""
    for line in text[: 2 * _LEAD_CHARACTERS].splitlines(keepends=True):
        if line.strip() not in lead:
            lead += line
    return lead[:_LEAD_CHARACTERS]


def _content_words(text: str, page_language: str) -> dict[str, dict[str, int]]:
    counts: Counter[tuple[str, str]] = Counter()
    for run in language_runs(text):
        language = page_language if run.language == "und" else run.language
        for written, count in count_words(run.text, language).items():
            if is_content_word(word := bare_word(written), language):
                counts[language, word] += count
    by_language: dict[str, dict[str, int]] = defaultdict(dict)
    for (language, word), count in counts.most_common(MAX_WORDS):
        by_language[language][word] = count
    return dict(by_language)


def _outward_links(reading: Reading) -> tuple[Link, ...]:
    own_site = site_of(host_of(reading.url))
    found: dict[str, Link] = {}
    for link in reading.links:
        if len(found) == MAX_LINKS:
            break
        if link.url.startswith(("http://", "https://")) and len(link.url) <= _MAX_LINK_LENGTH:
            host = host_of(link.url)
            if host and site_of(host) != own_site:
                found.setdefault(link.url, Link(storable(link.url), storable(link.text[:100])))
    return tuple(found.values())
