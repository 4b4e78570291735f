"""Recognises pages that plainly sell gambling or pills, or exist only to carry such links."""

import tomllib
from collections import Counter
from collections.abc import Collection
from functools import cache
from pathlib import Path

from probekeeper.categories import UNCATEGORISED
from probekeeper.reading.record import Reading
from probekeeper.reading.words import TermFinder
from probekeeper.urls import host_of, site_of

_TERMS_FILE = Path(__file__).with_name("spam_terms.toml")
# Categories under which such a page may be just what was listed.
_EXPECTED_IN = {"gambling": {"GMB", "PORN"}, "pharmacy": {"ALDR"}, "links": {"GMB", "PORN"}}
_CHARACTERS_READ = 6000
_GLANCE_CHARACTERS = 300
# Mentions of the subject per word of the page, with and without one in the title.
_DENSITY_IF_TITLED = 0.015
_DENSITY_IF_UNTITLED = 0.05
_FEWEST_MENTIONS = 4
_FEWEST_FARMED_SITES = 8


def spam_kind(reading: Reading) -> str | None:
    """Gives "gambling", "pharmacy", "links" or None. News and advice on these subjects are not spam."""
    heading, text = f"{reading.title}\n{reading.description}\n", reading.text[:_CHARACTERS_READ]
    # Plain spam shows wherever one looks, so a glance settles most pages.
    glance = " ".join(text[len(text) * n // 3 :][:_GLANCE_CHARACTERS] for n in range(3))
    if not _names_subject(heading + glance):
        return None
    found = _terms().count(heading + text)
    in_title = _terms().count(reading.title)
    word_count = sum(reading.words.values()) * min(1, _CHARACTERS_READ / (len(reading.text) or 1))
    for kind in ("gambling", "pharmacy"):
        mentions = found[f"{kind}.subject"].total()
        density = _DENSITY_IF_TITLED if in_title[f"{kind}.subject"] else _DENSITY_IF_UNTITLED
        is_about_it = mentions >= max(_FEWEST_MENTIONS, density * word_count)
        # Stuffing a title or a page with the subject's terms is a pitch in itself.
        is_stuffed = len(in_title[f"{kind}.subject"]) >= 3 or len(found[f"{kind}.subject"]) >= 7
        pitches = len(found[f"{kind}.pitch"]) + is_stuffed
        if is_about_it and pitches >= 2 + _weight_of_reporting(found["reporting"], in_title["reporting"]):
            return kind
    mentions = sum(terms.total() for role, terms in found.items() if role.endswith(".subject"))
    return "links" if mentions >= _FEWEST_FARMED_SITES and _is_link_farm(reading) else None


def count_mentions(text: str, kind: str) -> tuple[int, int]:
    """Counts the mentions of a kind's subject, and the different terms that a report on it would use."""
    found = _terms().count(text)
    return found[f"{kind}.subject"].total(), len(found["reporting"])


def contradicts(kind: str | None, categories: Collection[str]) -> bool:
    """Whether the URL's categories say that it should be something other than this kind of spam."""
    return is_unexpected(kind, categories) and any(category != UNCATEGORISED for category in categories)


def is_unexpected(kind: str | None, categories: Collection[str]) -> bool:
    """Whether there is spam, and no category accounts for it."""
    return kind is not None and _EXPECTED_IN.get(kind, set()).isdisjoint(categories)


def _weight_of_reporting(anywhere: Counter[str], in_title: Counter[str]) -> int:
    """Spam is often padded with copied articles, so one such word in the text proves nothing."""
    return 3 * max(0, len(anywhere) - 1) + 6 * bool(in_title)


def _is_link_farm(reading: Reading) -> bool:
    labelled = [link for link in reading.links if link.text]
    selling = [link for link in labelled if _names_subject(link.text)]
    sites = {site_of(host_of(link.url)) for link in selling} - {site_of(host_of(reading.url))}
    return len(sites) >= _FEWEST_FARMED_SITES and 2 * len(selling) >= len(labelled)


def _names_subject(text: str) -> bool:
    return any(role.endswith(".subject") for role in _terms().count(text))


@cache
def _terms() -> TermFinder:
    data = tomllib.loads(_TERMS_FILE.read_text(encoding="utf-8"))
    reporting = {"reporting": data.pop("reporting")}
    return TermFinder(reporting | {f"{kind}.{role}": terms for kind in data for role, terms in data[kind].items()})
