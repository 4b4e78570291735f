"""How well, and how fast, are kinds of page told apart? Run: python -m bench.pages"""

import argparse
import re
import time
from collections import Counter
from pathlib import Path

from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold

from probekeeper.reading.page import read_snapshot
from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.judge import Judge
from probekeeper.verdicts.kinds import verdict_of
from probekeeper.verdicts.pages.classifier import PageClassifier
from probekeeper.verdicts.pages.cues import MAX_SEARCHED_SIZE, gather_cues
from probekeeper.verdicts.pages.features import features_of
from probekeeper.verdicts.pages.labelled import first_page, labelled_pages
from probekeeper.verdicts.pages.model import PageModel
from probekeeper.verdicts.pages.training import LABELS, example_of, fit_model, written_examples
from probekeeper.verdicts.records import DEAD, Verdict
from probekeeper.verdicts.signatures import Signatures
from tests.support.offline import go_offline

FOLDS = 5
KEYWORDS = {
    Verdict.GONE: re.compile(r"404|not found"),
    Verdict.PARKED: re.compile(r"for sale|parked|buy this domain"),
    Verdict.PLACEHOLDER: re.compile(r"suspended|under construction|coming soon|default page|it works"),
    Verdict.BLOCKED: re.compile(r"blocked"),
    Verdict.UNKNOWN: re.compile(r"forbidden|denied|captcha|just a moment|\b5\d\d\b"),
}


def by_keywords(reading):
    opening = f"{reading.title} {reading.text[:300]}".lower()
    return next((label for label, words in KEYWORDS.items() if words.search(opening)), Verdict.LIVE)


def by_model(model, cues, with_signatures):
    if cues.size > MAX_SEARCHED_SIZE:
        return Verdict.LIVE
    odds = model.probabilities(features_of(cues, with_signatures))
    return max(odds, key=odds.get)


def cross_validate(pages):
    """Each method's verdict on each page, by a model that saw neither its template nor its site."""
    signatures = Signatures()
    readings = [first_page(page.snapshot) for page in pages]
    examples = [example_of(reading, page.label, signatures) for page, reading in zip(pages, readings, strict=True)]
    written = written_examples(signatures)
    sites = [site_of(host_of(page.snapshot.url)) for page in pages]
    verdicts = {
        name: [None] * len(pages) for name in ("Both (the product)", "Model alone", "Model, no signature features")
    }
    for learnt, scored in GroupKFold(FOLDS).split(pages, groups=[page.kind for page in pages]):
        scored_sites = {sites[index] for index in scored}
        fitted = fit_model([*(examples[index] for index in learnt if sites[index] not in scored_sites), *written])
        model, judge = PageModel.from_bytes(fitted.to_bytes()), Judge(model=fitted.to_bytes())
        for index in scored:
            cues = gather_cues(readings[index], signatures)
            judged = judge.assess(pages[index].snapshot, reading=readings[index]).judgement.verdict
            found = (judged, by_model(model, cues, True), by_model(model, cues, False))
            for column, verdict in zip(verdicts.values(), found, strict=True):
                column[index] = verdict
    verdicts["Signatures alone"] = [by_signatures(signatures, reading) for reading in readings]
    verdicts["English keywords"] = [by_keywords(reading) for reading in readings]
    return verdicts


def by_signatures(signatures, reading):
    return verdict_of(PageClassifier(signatures, None).classify(reading).kind)


def figures(pairs):
    """The targets' four figures. `unknown` on a live page that shows nothing without a browser counts as a miss."""
    dead = [verdict in DEAD for page, verdict in pairs if page.label in DEAD]
    wrongly_dead = [verdict in DEAD for page, verdict in pairs if page.label not in DEAD]
    parked = [verdict is Verdict.PARKED for page, verdict in pairs if page.label is Verdict.PARKED]
    truth, found = [str(page.label) for page, _ in pairs], [str(verdict) for _, verdict in pairs]
    macro = f1_score(truth, found, labels=list(map(str, LABELS)), average="macro", zero_division=0)
    shares = (f"{sum(hits) / len(hits):.1%} ({sum(hits)}/{len(hits)})" for hits in (dead, wrongly_dead, parked))
    return " | ".join([*shares, f"{macro:.3f}"])


def pages_per_second(work, snapshots):
    start = time.process_time()
    for snapshot in snapshots:
        work(snapshot)
    return len(snapshots) / (time.process_time() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--errors", action="store_true", help="list the pages that the product gets wrong")
    options = parser.parse_args()
    go_offline()
    pages = list(labelled_pages(options.corpus / "pages.warc.gz", options.corpus / "pages.csv"))
    verdicts = cross_validate(pages)

    print("| Method | Dead called dead | Others called dead | Parked called parked | Macro F1 |\n|---|---|---|---|---|")
    print("| Target | 95% | 0.5% | 90% | 0.90 |")
    for method, found in verdicts.items():
        print(f"| {method} | {figures(list(zip(pages, found, strict=True)))} |")
    product = list(zip(pages, verdicts["Both (the product)"], strict=True))
    print()
    mistakes = [(page, verdict) for page, verdict in product if verdict is not page.label]
    for (label, verdict), count in Counter((page.label, verdict) for page, verdict in mistakes).most_common():
        print(f"{count} {label} called {verdict}")
    for page, verdict in mistakes if options.errors else ():
        print(page.snapshot.url, page.kind, "->", verdict)

    snapshots = [page.snapshot for page in pages]
    print(f"\nParsing alone: {pages_per_second(read_snapshot, snapshots):.0f} pages per CPU second")
    print(f"Reading and judging: {pages_per_second(Judge().assess, snapshots):.0f} pages per CPU second (target 150)")


if __name__ == "__main__":
    main()
