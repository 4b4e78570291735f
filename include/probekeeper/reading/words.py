"""Splits text into comparable words, and counts terms in it. ICU's dictionaries cut scripts that have no spaces."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import chain, filterfalse, repeat

import ahocorasick
from icu4py.breakers import WordBreaker
from icu4py.locale import Locale

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


def without_controls(text: str) -> str:
    """The text without control characters (white space stays), lone surrogates and non-characters."""
    return _UNPRINTABLE.sub("", text)


MAX_WORD_CHARACTERS = 64
_LOCALE = Locale("en")
# Soft hyphens, joiners, direction marks, Arabic and Hebrew vowel points, tatweel, and the dot that İ leaves behind.
_IGNORED = re.compile(
    "[\x00\xad\u0307\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652\u0670\u200c-\u200f\u202a-\u202e\u2060-\u2069"
    "\ud800-\udfff\ufe0f\ufeff]"
)
# Normalising a run of accents, or searching ICU's dictionaries, is slow on a very long stretch without a space.
_PIECE_CHARACTERS = 2000
_PIECES = re.compile(r".{1,N}\Z|.{1,N}\s|.{N}".replace("N", str(_PIECE_CHARACTERS)), re.DOTALL)
# The blocks that hold every script written without spaces.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1100-\u11ff\u1780-\u1aff\u3000-\ud7ff\U00011000-\U0001efff\U00020000-\U0003ffff]"
)
_PUNCTUATION = ',.:;!?()[]"-/|«»“”–—،'
_LETTER = re.compile(r"[^\W\d_]")
# Arabic and Persian keyboards give different code points for the same letters, and writers mix them.
_PERSIAN = (("ي", "ی"), ("ى", "ی"), ("ك", "ک"))
_SPELLINGS = {
    "ar": (("ی", "ي"), ("ک", "ك"), ("أ", "ا"), ("إ", "ا"), ("آ", "ا")),
    "fa": _PERSIAN,
    "ur": _PERSIAN,
    "und": _PERSIAN,
}
# NFKC takes apart Thai and Lao vowels that the dictionaries know only whole.
_RESTORED = (("\u0e4d\u0e32", "\u0e33"), ("\u0ecd\u0eb2", "\u0eb3"), ("’", "'"))


def fold(text: str, language: str = "und") -> str:
    """The text with differences of case, width and keyboard removed."""
    if language in ("tr", "az"):
        text = text.replace("I", "ı")
    if text.isascii():
        return text.lower().replace("\0", "")
    # Line by line, because most lines need no normalising and many are ASCII, which both steps pass quickly.
    lines = text.splitlines(keepends=True)
    if max(map(len, lines)) > _PIECE_CHARACTERS:
        lines = [piece for line in lines for piece in _pieces(line)]
    text = _IGNORED.sub("", "".join(map(str.casefold, map(partial(unicodedata.normalize, "NFKC"), lines))))
    for written, folded in (*_RESTORED, *_SPELLINGS.get(language, ())):
        text = text.replace(written, folded)
    return text


def split_words(text: str, language: str = "und") -> list[str]:
    """The folded words in order. Numbers and punctuation are left out."""
    return [segment for segment in _segments(fold(text, language)) if _is_word(segment)]


def count_words(text: str, language: str = "und") -> dict[str, int]:
    """As counting `split_words`, but faster."""
    text = fold(text, language)
    tokens = text.split()
    unspaced = []
    if not text.isascii() and _UNSPACED.search(text):
        unspaced, tokens = list(filter(_UNSPACED.search, tokens)), list(filterfalse(_UNSPACED.search, tokens))
    # Most words stand alone between spaces or beside a punctuation mark, and need no help from ICU.
    others = list(map(str.strip, filterfalse(str.isalpha, tokens), repeat(_PUNCTUATION)))
    segments = _segments(" ".join(chain(unspaced, filter(_LETTER.search, filterfalse(str.isalpha, others)))))
    counts = Counter(filter(str.isalpha, chain(tokens, others, segments)))
    counts.update(filter(_LETTER.search, filterfalse(str.isalpha, filter(str.strip, segments))))
    if max(map(len, counts), default=0) > MAX_WORD_CHARACTERS:
        return {word: count for word, count in counts.items() if _is_word(word)}
    return dict(counts)


def _segments(text: str) -> list[str]:
    return list(chain.from_iterable(WordBreaker(piece, _LOCALE) for piece in _pieces(text)))


def _pieces(text: str) -> list[str]:
    return _PIECES.findall(text) if len(text) > _PIECE_CHARACTERS else [text]


def _is_word(segment: str) -> bool:
    return len(segment) <= MAX_WORD_CHARACTERS and (segment.isalpha() or _LETTER.search(segment) is not None)


# From here on in Unicode, words take prefixes and endings freely, or have no spaces between them.
_FIRST_UNBOUNDED_LETTER = "\u0590"


class TermFinder:
    def __init__(self, lists: Mapping[str, str]) -> None:
        """Each list's terms are separated by commas. One that ends in * may have any ending."""
        names_of = defaultdict(list)
        for name, terms in lists.items():
            for written in filter(None, map(str.strip, fold(terms).split(","))):
                names_of[written.removesuffix("*")].append((name, _continues(written[-1])))
        self._automaton = ahocorasick.Automaton()
        for term, names in names_of.items():
            self._automaton.add_word(term, (term, _continues(term[0]), names))
        self._automaton.make_automaton()

    def count(self, text: str) -> defaultdict[str, Counter[str]]:
        """The terms found, by the name of their list."""
        text = f" {fold(text)} "
        found: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for end, (term, starts_word, names) in self._automaton.iter(text):
            if not (starts_word and _continues(text[end - len(term)])):
                for name, ends_word in names:
                    if not (ends_word and _continues(text[end + 1])):
                        found[name][term] += 1
        return found


def _continues(character: str) -> bool:
    return character < _FIRST_UNBOUNDED_LETTER and character.isalpha()
