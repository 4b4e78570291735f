import numpy as np

from probekeeper.topics.function_words import subject_weights, without_function_words, without_languages
from probekeeper.topics.vocabulary import collect_bags

# Oromo has no stop list.
GRAMMAR = dict.fromkeys(["akka", "kana", "keessatti", "irratti", "waliin", "garuu", "yeroo", "kan", "isaa"], 2)


def test_words_that_most_pages_have_are_dropped_unless_they_translate_as_a_subject():
    own = [{"fayyaa": 1} if number < 3 else {"kubbaa": 1, "jedhe": 1} if number < 6 else {} for number in range(20)]
    bags = collect_bags({"om": {**GRAMMAR, "filannoo": 1, **words}} for words in own)
    assert {word for _code, word in without_function_words(bags, {}).words} == {"fayyaa", "kubbaa", "jedhe"}
    english = {("om", "filannoo"): "election", ("om", "jedhe"): "said"}
    assert {word for _code, word in without_function_words(bags, english).words} == {"fayyaa", "kubbaa", "filannoo"}


def test_a_term_counts_for_its_subject_and_not_for_its_language():
    languages, subjects = np.repeat([0, 1], 40), np.tile(np.arange(4), 20)
    vectors = np.hstack([3 * np.eye(2)[languages], np.eye(4)[subjects]])
    uses = {
        "subject": subjects == 0,
        "local name": (subjects == 0) & (languages == 1),
        "any page": np.arange(80) % 8 < 4,
        "language": languages == 1,
    }
    bags = collect_bags({"en": {term: 1 for term, used in uses.items() if used[page]}} for page in range(80))
    codes = [("en", "om")[language] for language in languages]
    found = subject_weights(bags.counts, without_languages(vectors, codes), codes)
    weights = {word: weight for (_code, word), weight in zip(bags.words, found, strict=True)}
    assert weights["subject"] > 2 * weights["local name"] > 10 * weights["any page"]
    assert weights["subject"] > 10 * weights["language"]
