"""Scores the `changed` verdict on the corpus's pairs of captures, cross-validated by site.

python -m bench.history            score, beside AlNoamany et al.'s rule
python -m bench.history --train    write the model that the package ships
"""

import argparse
import gc
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from resiliparse.extract.html2text import extract_plain_text
from sklearn.feature_extraction.text import TfidfVectorizer

from bench.history_training import Capture, Site, learn_common_words, load_sites, split, strangers, train
from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.reading.page import read_page
from probekeeper.reading.words import split_words
from probekeeper.urls import host_of
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.identity.model import MODEL_FILE, SamenessModel
from probekeeper.verdicts.records import Verdict
from probekeeper.verdicts.sameness import judge_identity
from tests.support.offline import go_offline

Fold = tuple[SamenessModel, list[Site]]
# For each pair: whether it did change, and whether it was called changed.
Outcomes = list[tuple[bool, bool]]


def trained_folds(corpus: Path, sites: Sequence[Site]) -> list[Fold]:
    """Each fold's sites, with a model that saw none of them."""
    common_words = learn_common_words(corpus)
    return [(train(rest, common_words), held) for rest, held in split(sites, "outer")]


def score_pairs(folds: Sequence[Fold]) -> Outcomes:
    return [
        (site.label == "changed", _is_called_changed(site.url, site.captures, model))
        for model, sites in folds
        for site in sites
        if len(site.captures) == 2
    ]


def score_strangers(folds: Sequence[Fold]) -> Outcomes:
    """Further takeovers, built as the corpus's are: another site's page, with its host name replaced."""
    outcomes = []
    for model, sites in folds:
        for site, donor in {site.url: (site, donor) for site, donor in strangers(sites)}.values():
            page = donor.captures[0]
            body = page.body.replace(host_of(donor.url).encode(), host_of(site.url).encode())
            captures = [site.captures[0], Capture(page.at, body, page.traits)]
            outcomes.append((True, _is_called_changed(site.url, captures, model)))
    return outcomes


def _is_called_changed(url: str, captures: Sequence[Capture], model: SamenessModel | None) -> bool:
    baseline = None
    for capture in captures:
        snapshot = Snapshot(url, capture.at, hops=(Response(url, 200, body=capture.body),))
        judgement, after = judge_identity(snapshot, read_page(url, capture.body), baseline, model=model)
        baseline = after and Baseline.from_json(after.to_json())
    return judgement.verdict is Verdict.CHANGED


def alnoamany(sites: Sequence[Site]) -> Iterator[tuple[bool, bool]]:
    """Off topic if the main texts' tf-idf cosine is under 0.10 or the word count fell by 85%."""
    pairs = [site for site in sites if len(site.captures) == 2]
    texts = [split_words(read_page(site.url, page.body).main_text) for site in pairs for page in site.captures]
    vectors = TfidfVectorizer(analyzer=list).fit_transform(texts)
    for number, site in enumerate(pairs):
        first, second = 2 * number, 2 * number + 1
        cosine = vectors[first].multiply(vectors[second]).sum()
        yield site.label == "changed", cosine < 0.10 or len(texts[second]) < 0.15 * len(texts[first])


def summary(outcomes: Outcomes) -> str:
    found, missed = outcomes.count((True, True)), outcomes.count((True, False))
    alarms, same = outcomes.count((False, True)), len(outcomes) - found - missed
    line = f"{found} of {found + missed} found ({found / (found + missed):.1%})"
    f1 = 2 * found / (2 * found + missed + alarms)
    return f"F1 {f1:.3f}, {line}, {alarms} false alarms in {same} ({alarms / same:.1%})" if same else line


def speed(sites: Sequence[Site]) -> str:
    """Mean CPU time on the live pages of `pages`, beside that of the parser and its text extraction alone."""
    pages = [(site.url, site.captures[0]) for site in sites if len(site.captures) == 1]
    spent: dict[str, float] = defaultdict(float)

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        started = time.process_time()
        yield
        spent[step] += time.process_time() - started

    for url, capture in pages:
        snapshot = Snapshot(url, capture.at)
        with timed("reading"):
            reading = read_page(url, capture.body)
        with timed("words and fingerprint"):
            _ = reading.fingerprint
        with timed("a first profile"):
            _, baseline = judge_identity(snapshot, reading, None)
        with timed("or an unchanged page"):
            judge_identity(snapshot, reading, baseline)
        with timed("resiliparse alone"):
            extract_plain_text(reading.html)
    return ", ".join(f"{step} {1000 * seconds / len(pages):.2f} ms" for step, seconds in spent.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--train", action="store_true")
    options = parser.parse_args()
    go_offline()
    sites = load_sites(options.corpus)
    if options.train:
        MODEL_FILE.write_text(train(sites, learn_common_words(options.corpus)).dumps(), encoding="utf-8")
        print(f"Wrote {MODEL_FILE}")
        return
    gc.freeze()  # The corpus in memory would slow every collection.
    print(f"CPU per live page:   {speed(sites)}")
    folds = trained_folds(options.corpus, sites)
    print(f"probekeeper:         {summary(score_pairs(folds))}")
    print(f"AlNoamany's rule:    {summary(list(alnoamany(sites)))}")
    print(f"Further takeovers:   {summary(score_strangers(folds))}")


if __name__ == "__main__":
    main()
