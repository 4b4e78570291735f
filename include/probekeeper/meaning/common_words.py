"""Word frequencies from wordfreq: which words say nothing of a subject, and which words are English."""

import re
from functools import cache

from probekeeper.reading.words import fold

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
