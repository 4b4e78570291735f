"""Tells a site at a new address from a page that copies or quotes it."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from probekeeper.harvest.sources.base import Hit
from probekeeper.reading.record import Reading
from probekeeper.reading.words import split_words
from probekeeper.urls import host_of, site_of

_SHINGLE_WORDS = 4
_MAX_CHARACTERS_COMPARED = 50_000
# Shares of text: a page that has this much of another is a copy of it...
COPIED_SHARE = 0.5
# ...and two pages that have this much of each other are the same page.
SAME_PAGE_SHARE = 0.6
_SAME_MENU_SHARE = 0.6
_MIN_MENU_ITEMS = 4
_MAX_MENU_WORDS = 3
SAME_SEARCH_SIMILARITY = 0.5
_KERNEL_TERMS = 5
_KERNEL_HITS = 10
_TITLE_PARTS = re.compile(r"\s[-–—:/]+\s|[|｜·•»«]|:\s|::")


class Kinship(StrEnum):
    # The site itself, or a mirror of it.
    SITE = "site"
    # Its text under another name: a scraper or a reprint.
    COPY = "copy"
    # A quotation, or nothing in common.
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class CopyLikeness:
    kinship: Kinship
    # The share of the original's text that the page has, and of the page's text that is the original's.
    text_kept: float
    text_owed: float
    same_name: bool
    menu_kept: float
    search_similarity: float | None = None

    @property
    def score(self) -> float:
        return (min(self.text_kept, self.text_owed) + max(self.menu_kept, self.text_kept) + self.same_name) / 3


def compare_pages(original: Reading, page: Reading, search_similarity: float | None = None) -> CopyLikeness:
    """Says how alike two pages are. Anyone can paste text, so the same site must also have the same name."""
    kept, owed = _overlap(original.text, page.text, original.language)
    same_name, menu_kept = _has_same_name(original, page), _menu_kept(original, page)
    same_page, same_menu = min(kept, owed) >= SAME_PAGE_SHARE, menu_kept >= _SAME_MENU_SHARE
    description = split_words(original.description)
    same_description = len(description) >= 5 and description == split_words(page.description)
    same_subject = (search_similarity or 0) >= SAME_SEARCH_SIMILARITY
    old_name, new_name = set(_name_parts(original)), set(_name_parts(page))
    if same_name:
        # A news site's headlines are all new, but its menu is not.
        is_site = same_page or same_menu or same_subject
    elif old_name & new_name:
        # The slogan has changed, or a scraper has put its own name after the site's.
        is_site = same_menu and (same_page or same_description)
    else:
        is_site = same_page and not old_name and not new_name
    if is_site:
        kinship = Kinship.SITE
    elif max(kept, _overlap(original.main_text, page.text, original.language)[0]) >= COPIED_SHARE:
        kinship = Kinship.COPY
    else:
        kinship = Kinship.OTHER
    return CopyLikeness(kinship, kept, owed, same_name, menu_kept, search_similarity)


def kernel_terms(reading: Reading) -> str:
    """What to search for to learn more about a page that says too little."""
    ranked = sorted(reading.words, key=lambda word: (-reading.words[word] * len(word), word))
    return " ".join(ranked[:_KERNEL_TERMS])


def search_similarity(first: Reading, first_hits: Iterable[Hit], second: Reading, second_hits: Iterable[Hit]) -> float:
    """AlNoamany's web-based kernel: the cosine of two pages, each filled out with the snippets that its words find."""
    left, right = _expanded(first, first_hits), _expanded(second, second_hits)
    lengths = math.hypot(*left.values()) * math.hypot(*right.values())
    return sum(weight * right.get(word, 0) for word, weight in left.items()) / lengths if lengths else 0.0


def _expanded(reading: Reading, hits: Iterable[Hit]) -> Mapping[str, float]:
    counts = Counter(reading.words)
    for hit in list(hits)[:_KERNEL_HITS]:
        counts.update(split_words(f"{hit.title} {hit.snippet}", reading.language))
    # Damped, and short words discounted, or a language's commonest words would make all its pages alike.
    return {word: math.log1p(count) * min(len(word.encode()), 6) ** 2 for word, count in counts.items()}


def _overlap(original: str, page: str, language: str) -> tuple[float, float]:
    old, new = _shingles(original, language), _shingles(page, language)
    shared = len(old & new)
    return (shared / len(old), shared / len(new)) if shared else (0.0, 0.0)


def _shingles(text: str, language: str) -> set[tuple[str, ...]]:
    words = split_words(text[:_MAX_CHARACTERS_COMPARED], language)
    return set(zip(*(words[start:] for start in range(_SHINGLE_WORDS)), strict=False))


def _has_same_name(original: Reading, page: Reading) -> bool:
    old, new = (split_words(reading.meta.get("og:site_name", "")) for reading in (original, page))
    if old and new:
        return old == new
    return bool(parts := _name_parts(original)) and parts == _name_parts(page)


def _name_parts(reading: Reading) -> list[tuple[str, ...]]:
    """The parts of the title. A site named after its domain keeps its name under another suffix."""
    site = site_of(host_of(reading.url))
    title = re.sub(re.escape(site), site.partition(".")[0], reading.title, flags=re.IGNORECASE)
    return [words for part in _TITLE_PARTS.split(title) if (words := tuple(split_words(part)))]


def _menu_kept(original: Reading, page: Reading) -> float:
    old = _menu(original)
    return len(old & _menu(page)) / len(old) if len(old) >= _MIN_MENU_ITEMS else 0.0


def _menu(reading: Reading) -> set[tuple[str, ...]]:
    """The short labels of the links that stay on the page's own site."""
    site = site_of(host_of(reading.url))
    labels = (tuple(split_words(link.text)) for link in reading.links if site_of(host_of(link.url)) == site)
    return {label for label in labels if 0 < len(label) <= _MAX_MENU_WORDS}
