"""The category model, trained on SIB-200's English training sentences alone and tested on 15 other languages.

With --whole it needs the `encoder` extra.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from probekeeper.meaning.download import find_model
from probekeeper.meaning.embedding import TokenVectors
from probekeeper.meaning.encoder import WholeEncoder
from probekeeper.meaning.extract import extract_text
from probekeeper.meaning.tools import NearestEnglish
from probekeeper.settings import Settings
from probekeeper.topics.categories import Features, learn_categories
from probekeeper.topics.dictionary import words_worth_translating
from probekeeper.topics.vocabulary import build_vocabulary, collect_bags
from tests.support.offline import go_offline

LANGUAGES = {
    "zho": "zh",
    "arb": "ar",
    "pes": "fa",
    "rus": "ru",
    "tur": "tr",
    "spa": "es",
    "por": "pt",
    "fra": "fr",
    "ind": "id",
    "vie": "vi",
    "tha": "th",
    "hin": "hi",
    "urd": "ur",
    "ukr": "uk",
    "mya": "my",
}


def read_split(corpus, language, code, split):
    path = next((corpus / "topics" / "sib200").glob(f"{language}_*")) / f"{split}.tsv"
    with path.open(encoding="utf-8", newline="") as file:
        return [(extract_text(row["text"], code), row["category"]) for row in csv.DictReader(file, delimiter="\t")]


def accuracies(training, tests, translator, embedder, *, sees_languages=True):
    """As in a fit, every page lends its words to the vocabulary, and only the English ones have labels.

    A fit also learns what each language's vectors share from its unlabelled pages, unless `sees_languages` is false.
    """
    pages = [page for rows in (training, *tests.values()) for page, _label in rows]
    bags, english = collect_bags(page.words for page in pages), {}
    foreign = words_worth_translating(bags) if translator else []
    for code in {code for code, _word in foreign}:
        for answers in translator.translate([word for language, word in foreign if language == code], code):
            english |= {(code, word): answer for word, answer in answers.items()}
    vocabulary, to_terms = build_vocabulary(bags, english)
    terms = vocabulary.tf_idf((bags.counts @ to_terms).tocsr())
    features = Features(terms, [page.language for page in pages], embedder and embedder.embed_pages(pages))
    labels = [label for _page, label in training] + [""] * (len(pages) - len(training)) * sees_languages
    model, _held_out = learn_categories(features.take(range(len(labels))), labels, seed=0)
    guesses = iter(model.suggest(features.take(range(len(training), len(pages)))))
    return [np.mean([next(guesses).category == label for _page, label in rows]) for rows in tests.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--model", default=Settings.model_fields["embedding_model"].default)
    parser.add_argument("--whole", action="store_true", help="measure the whole encoder too")
    options = parser.parse_args()
    folder = find_model(options.model, Path.cwd())
    go_offline()
    training = read_split(options.corpus, "eng", "en", "train")
    tests = {language: read_split(options.corpus, language, code, "dev") for language, code in LANGUAGES.items()}
    tokens = TokenVectors(folder, options.model)
    translator = NearestEnglish(tokens, "nearest")
    methods = {"No model (baseline)": (None, None), "Token vectors": (translator, tokens)}
    if options.whole:
        methods["Whole encoder"] = (translator, WholeEncoder(folder, options.model))
    print(f"| Method | Mean | {' | '.join(tests)} |\n{'|---' * (len(tests) + 2)}|")
    for name, (translator, embedder) in methods.items():
        for sees_languages in (True, False) if embedder else (True,):
            scores = accuracies(training, tests, translator, embedder, sees_languages=sees_languages)
            row = name if sees_languages else f"{name}, no language offsets"
            print(f"| {row} | {np.mean(scores):.3f} | {' | '.join(f'{score:.2f}' for score in scores)} |", flush=True)


if __name__ == "__main__":
    main()
