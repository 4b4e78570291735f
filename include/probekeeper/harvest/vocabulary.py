"""Chooses the words to search with in one language, from the pages that have been seen in it."""

from collections import Counter
from collections.abc import Sequence
from math import log1p

from probekeeper.harvest.likeness import SubjectSpace, Wanted, rate_words
from probekeeper.meaning.extract import Extract, has_stop_list, is_content_word
from probekeeper.topics.function_words import listed_function_words

_MAX_WORDS = 16
_WORDS_RATED = 500
# With no page to draw on, the language's commonest words are read for those that mean what is wanted.
_COMMON_WORDS = 3000
# In standard deviations of the words rated.
_NEAR, _NOT_FAR = 1.5, 0.5


def search_words(
    space: SubjectSpace | None, wanted: Wanted, language: str, others: Sequence[Extract]
) -> tuple[list[str], list[str]]:
    """The language's words that are nearest in meaning to what is wanted, and those that the examples share.

    The first are also how keywords are translated. `others` are pages that were found and are not wanted.
    """
    shared = _shared_words(wanted, language, others)
    if space is None:
        # With neither a model nor a list, function words cannot be told from the rest.
        return [], shared[:_MAX_WORDS] if has_stop_list(language) or listed_function_words(language) else []
    weights = _weights(wanted.examples, language) or _weights(others, language)
    words = [word for word, _weight in weights.most_common(_WORDS_RATED)] or _common_words(language)
    nearness = dict(zip(words, rate_words(space, wanted, words), strict=True)) if words else {}
    near = [word for word in words if nearness[word] >= _NEAR]
    near.sort(key=lambda word: -nearness[word] * (1 + weights[word]) ** 0.25)
    text = " ".join(page.lead for page in wanted.examples)
    names = {word for word in shared if f" {word.capitalize()}" in text and f" {word}" not in text}
    shared = [word for word in shared if nearness.get(word, 0) >= _NOT_FAR or word in names]
    return near[:_MAX_WORDS], shared[:_MAX_WORDS]


def _shared_words(wanted: Wanted, language: str, others: Sequence[Extract]) -> list[str]:
    """The words that several examples have and other pages lack, best first. Those of one example come last."""
    rest = [page for page in (*wanted.rejected, *others) if page.language == language]
    weights, elsewhere = _weights(wanted.examples, language), _weights(rest, language)
    pages = Counter(word for page in wanted.examples for word in page.words.get(language, ()))
    examples = sum(page.language == language for page in wanted.examples)

    def merit(word: str) -> float:
        return min(len(word.encode()), 8) * (weights[word] / examples - 2 * elsewhere[word] / max(len(rest), 1))

    return sorted((w for w in weights if merit(w) > 0), key=lambda word: (pages[word] > 1, merit(word)), reverse=True)


def _weights(pages: Sequence[Extract], language: str) -> Counter[str]:
    weights: Counter[str] = Counter()
    for page in pages:
        if page.language == language:
            counts = page.words.get(language, {})
            weights.update(
                {word: log1p(count) for word, count in counts.items() if word not in listed_function_words(language)}
            )
    return weights


def _common_words(language: str) -> list[str]:
    from wordfreq import available_languages, top_n_list

    if language not in available_languages("small"):
        return []
    return [word for word in top_n_list(language, _COMMON_WORDS, wordlist="small") if is_content_word(word, language)]
