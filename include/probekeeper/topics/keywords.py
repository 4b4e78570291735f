"""A group of pages' keywords and short phrases, in the words that those pages use."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from probekeeper.meaning.extract import bare_word, is_content_word
from probekeeper.reading.words import fold, split_words
from probekeeper.topics.model import TopicModel
from probekeeper.topics.vocabulary import Bags

MAX_KEYWORDS = 15
MAX_PHRASES = 5
_PAGES_READ_FOR_PHRASES = 20
# A page lends its words to a topic's keywords from this probability up.
_KEYWORD_PROBABILITY = 0.2
_CLAUSE_END = re.compile(r"[\n.,;:!?()|\"“”«»—。，、；：！？،؛؟။၊።፣।]")


class KeywordFinder:
    def __init__(self, bags: Bags, languages: Sequence[str], leads: Sequence[str]) -> None:
        """`languages` and `leads` describe the rows of the bags."""
        self._words = bags.words
        self._leads = leads
        self._presence = bags.counts.sign()
        self._spread = bags.page_counts()
        self._page_languages = np.array(languages)
        self._word_languages = np.array([language for language, _word in bags.words])

    def find(self, membership: np.ndarray, language: str, relevance: np.ndarray | None = None) -> list[str]:
        """Returns the group's keywords, best first, and then its phrases.

        `membership` is each page's share in the group, and `relevance` each word's, if that is known.
        """
        in_language = self._page_languages == language
        rows = np.flatnonzero(in_language & (membership > 0))
        if not len(rows):
            return []
        members = self._presence[rows]
        inside = membership[rows] @ members
        # A word from a single page describes that page, unless the group has no other.
        shared = np.bincount(members.indices, minlength=len(self._words)) >= min(2, len(rows))
        columns = np.flatnonzero(shared & (self._word_languages == language))
        size = membership[rows].sum()
        rate = inside[columns] / size
        rate_elsewhere = (self._spread[columns] - inside[columns] + 0.5) / (in_language.sum() - size + 1)
        # The group may be all that we have in this language, so being common in it counts for a little by itself.
        scores = rate * np.maximum(np.log(rate / rate_elsewhere), 0.01 * (1 - rate))
        if relevance is not None:
            scores *= relevance[columns]
        best = np.argsort(-scores, kind="stable")[:MAX_KEYWORDS]
        words = [self._words[columns[place]][1] for place in best if scores[place] > 0]
        closest = rows[np.argsort(-membership[rows], kind="stable")[:_PAGES_READ_FOR_PHRASES]]
        return words + find_phrases([self._leads[row] for row in closest], words, language)


def find_phrases(texts: Sequence[str], keywords: Sequence[str], language: str) -> list[str]:
    """Finds runs of two or three words that hold a keyword and appear in at least two of the texts."""
    wanted = set(keywords)
    counts: Counter[str] = Counter()
    for text in texts:
        clauses = [
            clause for clause in _CLAUSE_END.split(fold(text, language)) if any(word in clause for word in keywords)
        ]
        counts.update(sorted({phrase for clause in clauses for phrase in _phrases_in(clause, wanted, language)}))
    chosen: list[str] = []
    for phrase, count in counts.most_common():
        if count < 2 or len(chosen) == MAX_PHRASES:
            break
        if not any(phrase in other or other in phrase for other in chosen):
            chosen.append(phrase)
    return chosen


def _phrases_in(clause: str, keywords: set[str], language: str) -> list[str]:
    words = [bare_word(word) for word in split_words(clause, language)]
    phrases = []
    for length in (2, 3):
        for start in range(len(words) - length + 1):
            run = words[start : start + length]
            if (
                not keywords.isdisjoint(run)
                and is_content_word(run[0], language)
                and is_content_word(run[-1], language)
            ):
                # Scripts without spaces write the phrase as one.
                phrases += [phrase for phrase in (" ".join(run), "".join(run)) if phrase in clause][:1]
    return phrases


@dataclass(frozen=True, slots=True)
class Corpus:
    """The pages to fit on. Every sequence has an item for each row of the bags."""

    bags: Bags
    languages: Sequence[str]
    leads: Sequence[str]
    vectors: np.ndarray | None = None


def topic_keywords(
    model: TopicModel, corpus: Corpus, to_terms: sparse.csr_array, weights: Sequence[Mapping[int, float]]
) -> dict[int, dict[str, list[str]]]:
    """Returns each topic's keywords in every language that has pages on it, the best covered language first."""
    finder = KeywordFinder(corpus.bags, corpus.languages, corpus.leads)
    languages = np.array(corpus.languages)
    # How much of each term's use falls to each topic.
    shares = model.term_weights / model.term_weights.sum(axis=0)
    if model.vocabulary.weights is not None:
        # Where a topic has few pages in a language, its weightiest terms say more than those pages do.
        shares *= np.sqrt(model.term_weights / model.term_weights.max(axis=1, keepdims=True))
    keywords = {}
    for topic, share in zip(model.ids, shares, strict=True):
        membership = np.array([page.get(topic, 0) for page in weights], np.float32)
        membership[membership < _KEYWORD_PROBABILITY] = 0
        present, pages = np.unique(languages[membership > 0], return_counts=True)
        relevance = np.sqrt(np.minimum(to_terms @ share, 1))
        found = {str(code): finder.find(membership, code, relevance) for code in present[np.argsort(-pages)]}
        keywords[topic] = {language: words for language, words in found.items() if words and language != "und"}
    return keywords
