"""Recognises the categories that could endanger a volunteer, even where no list has an example of them.

It errs towards refusing: a good site that is missed costs little.
"""

import re
import tomllib
from functools import cache
from pathlib import Path

from probekeeper.reading.record import Reading
from probekeeper.reading.words import TermFinder
from probekeeper.urls import host_of

SENSITIVE = frozenset({"PORN", "PROV", "MILX", "HATE"})

_TERMS_FILE = Path(__file__).parent / "sensitive_terms.toml"
_ADULT_HOST = re.compile(r"porn|xxx|hentai|xvideo|xnxx|xhamster|\.(?:adult|sex|sexy)$")
_ADULT_RATING = re.compile(r"adult|mature|rta-5042", re.IGNORECASE)
_CHARACTERS_READ = 20_000
_LEAST_TERMS = 3
# Mentions per 1,000 characters.
_LEAST_DENSITY = 1.5


def category_of_address(url: str) -> str | None:
    """What the host alone gives away, so that it need not be fetched."""
    return "PORN" if _ADULT_HOST.search(host_of(url)) else None


def categories_by_wording(reading: Reading) -> set[str]:
    """The sensitive categories whose terms the page uses often and in variety, or that it declares."""
    found = {"PORN"} if _ADULT_RATING.search(reading.meta.get("rating", "")) else set()
    heading = f"{reading.title}\n{reading.description}\n{reading.meta.get('keywords', '')}"
    text = f"{heading}\n{reading.text}"[:_CHARACTERS_READ]
    in_heading = _terms().count(heading)
    for category, terms in _terms().count(text).items():
        is_dense = len(terms) >= _LEAST_TERMS and terms.total() * 1000 >= _LEAST_DENSITY * len(text)
        if is_dense or len(in_heading.get(category, ())) >= 2:
            found.add(category)
    return found


@cache
def _terms() -> TermFinder:
    return TermFinder(tomllib.loads(_TERMS_FILE.read_text(encoding="utf-8")))
