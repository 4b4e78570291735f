"""Makes searches from the words that set each blocked page apart, as FilteredWeb does (Darer, Farnan and Wright)."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

from probekeeper.harvest.queries import take_turns
from probekeeper.harvest.sources.base import Query
from probekeeper.meaning.extract import Extract
from probekeeper.reading.words import split_words

_SEARCHES_PER_PAGE = 3
_TITLE_WEIGHT = 2
# Where a language has no list of stop words, its short words are mostly those.
_FULL_WORD_BYTES = 6


def outward_queries(
    blocked: Mapping[str, Extract], others: Sequence[Extract], base: Query, most: int
) -> dict[Query, str]:
    """Each search, with the blocked page that it comes from. `others` show which words are common."""
    pages = [*blocked.values(), *others]
    spread = Counter(word for page in pages for word in page.all_words())
    searches = (
        [(replace(base, text=text, language=page.language), url) for text in _word_pairs(page, spread, len(pages))]
        for url, page in blocked.items()
    )
    return dict(islice(take_turns(searches), most))


def _word_pairs(page: Extract, spread: Counter[str], pages: int) -> list[str]:
    counts, title = page.words.get(page.language, {}), set(split_words(page.title, page.language))

    def tf_idf(word: str) -> float:
        weight = min(len(word.encode()) / _FULL_WORD_BYTES, 1) ** 2 * (_TITLE_WEIGHT if word in title else 1)
        return weight * (1 + math.log(counts[word])) * math.log((pages + 1) / (spread[word] or 1))

    best = sorted(counts, key=lambda word: (-tf_idf(word), word))[: 2 * _SEARCHES_PER_PAGE]
    return [" ".join(pair) for pair in zip(best[::2], best[1::2], strict=False)]
