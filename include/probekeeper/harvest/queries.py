"""Turns keywords into a list's searches."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import TypeVar

from probekeeper.harvest.country import name_in
from probekeeper.harvest.sources.base import Query
from probekeeper.reading.words import split_words
from probekeeper.topics.function_words import listed_function_words

_Item = TypeVar("_Item")

_LEAST_LANGUAGE_SHARE = 0.1
MAX_LANGUAGES = 4


@dataclass(frozen=True, slots=True)
class Theme:
    """Something to search for, in one language."""

    language: str
    topic_id: int | None
    # Words and phrases, best first.
    keywords: Sequence[str]
    category: str | None = None


def main_languages(page_languages: Iterable[str | None]) -> list[str]:
    """The languages of a good share of the pages, commonest first."""
    counts = Counter(language for language in page_languages if language and language != "und")
    ranked = counts.most_common(MAX_LANGUAGES)
    return [code for code, count in ranked if count >= min(_LEAST_LANGUAGE_SHARE * counts.total(), ranked[0][1])]


def take_turns(groups: Iterable[Iterable[_Item]]) -> Iterator[_Item]:
    """The first of each group, then the second of each, and so on."""
    return (item for turn in zip_longest(*groups) for item in turn if item is not None)


def plan_queries(
    list_name: str, country: str | None, wants: Sequence[Sequence[Theme]], budget: int, harvests_before: int = 0
) -> list[Query]:
    """Makes queries from each want in turn, and within it from each theme. A later harvest pairs keywords anew."""
    searches = take_turns(
        take_turns(_searches(theme, country, harvests_before) for theme in themes) for themes in wants
    )
    queries: dict[tuple[str, frozenset[str]], Query] = {}
    for theme, text, is_phrase in searches:
        query = Query(
            text, theme.language, country, theme.topic_id, is_phrase, list_name=list_name, category=theme.category
        )
        # Of two searches for the same words the first stays: a phrase finds only some of what its loose words do.
        queries.setdefault((theme.language, frozenset(text.split())), query)
    return list(islice(queries.values(), budget))


def _searches(theme: Theme, country: str | None, shift: int) -> list[tuple[Theme, str, bool]]:
    """Makes short searches, because some engines want every word on the page and others any."""
    split = {keyword: split_words(keyword, theme.language) for keyword in theme.keywords}
    keywords = [key for key, words in split.items() if not listed_function_words(theme.language).issuperset(words)]
    phrases = [keyword for keyword in keywords if len(split[keyword]) > 1]
    words = [keyword for keyword in keywords if keyword not in phrases]
    name = name_in(country, theme.language)
    firsts, seconds = words[::2], words[1::2]
    pairs = [f"{word} {seconds[(place + shift) % len(seconds)]}" for place, word in enumerate(firsts) if seconds]
    forms = [
        [(theme, naming(text, name), False) for text in pairs[::2]],
        [(theme, text, False) for text in pairs[1::2]],
        [(theme, text, True) for text in phrases],
        [(theme, naming(text, name), False) for text in words],
    ]
    return list(take_turns(forms))


def naming(text: str, country_name: str) -> str:
    """The search with the country's name, unless it has it already."""
    return text if country_name.casefold() in text.casefold() else f"{text} {country_name}".strip()
