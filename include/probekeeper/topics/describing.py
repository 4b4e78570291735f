"""The rules of a gist: which categories a page is likeliest of, and which English words sum it up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import Stemmer
from scipy.special import softmax

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.meaning.arrays import standard_rows, unit_rows
from probekeeper.meaning.extract import Extract, extract_text
from probekeeper.meaning.gist import LikelyCategory
from probekeeper.reading.words import split_words
from probekeeper.topics.categories import CategoryGuess, CategoryModel
from probekeeper.topics.function_words import english_content_words
from probekeeper.topics.subjects import CATEGORY_WORDS, SUBJECT_WORDS, SUBJECTS
from probekeeper.topics.vocabulary import Word

MAX_KEYWORDS = 6
MAX_CATEGORIES = 3
# What a standard deviation of closeness, and the words that a page shares with a description, add to the log odds.
_CLOSENESS_WEIGHT = 1.5
_WORD_WEIGHT = 1.5
_LEAST_PROBABILITY = 0.2
_EXAMPLES_FOR_HALF_TRUST = 50
_TITLE_COUNT = 2
# Words of at most this Zipf frequency are equally telling: rarer ones are mostly names and mistranslations.
_RARE = 4.0


def subject_pages() -> list[Extract]:
    """Returns a made-up page for each subject, to be embedded."""
    return [extract_text(", ".join(words.split()), "en") for words in SUBJECT_WORDS.values()]


def title_words(page: Extract) -> set[str]:
    return set(split_words(page.title, page.language))


def weighted_words(page: Extract) -> Counter[Word]:
    """Counts the page's words, with a bonus for those of its title."""
    in_title = title_words(page)
    return Counter(
        {
            (language, word): count + _TITLE_COUNT * (word in in_title)
            for language, counts in page.words.items()
            for word, count in counts.items()
        }
    )


def in_english(words: Mapping[Word, int], english: Mapping[Word, str]) -> Counter[str]:
    """Counts the English words that these stand for. Untranslated words are left out."""
    counts: Counter[str] = Counter()
    for (language, word), count in words.items():
        translation = english.get((language, word), word)
        if language == "en" or translation != word:
            for part in english_content_words(translation):
                counts[part] += count
    return counts


def keywords_of(counts: Mapping[str, int], closeness: np.ndarray | None = None) -> tuple[str, ...]:
    """Returns the words that are commonest in the page and least common in English, one for each stem.

    A word that was translated wrongly shows by its `closeness` to the whole page, if that is known.
    """
    scores = {word: np.log1p(count) * _rarity(word) for word, count in counts.items()}
    if closeness is not None:
        scores = {
            word: score * near**2 for (word, score), near in zip(scores.items(), closeness, strict=True) if near > 0
        }
    ranked = sorted(scores, key=lambda word: -scores[word])
    by_stem: dict[str, str] = {}
    for word in ranked[: 3 * MAX_KEYWORDS]:
        by_stem.setdefault(_stem(word), word)
    return tuple(by_stem.values())[:MAX_KEYWORDS]


def closeness_to_subjects(vectors: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Returns how near each page is to each of `subject_pages`, in standard deviations of its own row."""
    centre = subjects.mean(axis=0)
    closeness = unit_rows(vectors - centre) @ unit_rows(subjects - centre).T
    return standard_rows(closeness) * vectors.any(axis=1, keepdims=True)


def trust_in(model: CategoryModel) -> float:
    """Rates a model from 0 to 1. One that knows few categories puts every page into one of those."""
    examples = len(model.examples.languages)
    return min(len(model.codes) / len(CATEGORY_WORDS), 1) ** 0.5 * examples / (examples + _EXAMPLES_FOR_HALF_TRUST)


def likely_categories(
    counts: Mapping[str, int], closeness: np.ndarray | None, guess: CategoryGuess | None, trust: float
) -> tuple[LikelyCategory, ...]:
    """Weighs a page against the subjects' descriptions, and then leans towards what the lists taught."""
    stems: Counter[str] = Counter()
    for word, count in counts.items():
        stems[_stem(word)] += count
    shared = np.array([sum(np.sqrt(stems[stem]) for stem in own if stem in stems) for own in _subject_stems()])
    odds = _WORD_WEIGHT * np.log1p(shared) + (0 if closeness is None else _CLOSENESS_WEIGHT * closeness)
    probabilities = softmax(odds)
    if guess and guess.category in SUBJECTS:
        probabilities *= 1 - trust * guess.confidence
        probabilities[SUBJECTS.index(guess.category)] += trust * guess.confidence
    best: Sequence[int] = np.argsort(-probabilities, kind="stable")[:MAX_CATEGORIES].tolist()
    return tuple(
        _named(SUBJECTS[place], round(float(probabilities[place]), 2))
        for place in best
        if probabilities[place] >= _LEAST_PROBABILITY or (place == best[0] and closeness is not None and odds.any())
    )


def _named(subject: str, probability: float) -> LikelyCategory:
    if subject in CATEGORIES:
        return LikelyCategory(subject, CATEGORIES[subject], probability)
    return LikelyCategory(UNCATEGORISED, subject.capitalize(), probability)


@cache
def _subject_stems() -> list[frozenset[str]]:
    return [frozenset(map(_stem, words.split())) for words in SUBJECT_WORDS.values()]


@cache
def _stem(word: str) -> str:
    return Stemmer.Stemmer("english", 0).stemWord(word)


@cache
def _rarity(word: str) -> float:
    from wordfreq import zipf_frequency

    frequency = zipf_frequency(word, "en", wordlist="small")
    # A word that English hardly has may be a name, or a word of another language.
    return 7 - max(frequency, _RARE) if frequency else 1
