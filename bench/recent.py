"""How well are real pages from other sources, which the model never learnt, told apart? Run: python -m bench.recent

Rules may be mended from the open part's errors. A third of the sites are sealed: their errors are never listed.
"""

import argparse
import hashlib
from pathlib import Path

from probekeeper.urls import host_of, site_of
from probekeeper.verdicts.judge import Judge
from probekeeper.verdicts.pages.labelled import labelled_pages
from probekeeper.verdicts.records import DEAD, Verdict
from tests.support.offline import go_offline

# Each measure's target, the labels of the pages that it is taken on, and the verdicts that it counts.
MEASURES = {
    "Live called dead": ("at most 0.1%", {Verdict.LIVE}, DEAD),
    "Dead called `live`": ("at most 3%", DEAD, {Verdict.LIVE}),
    "Dead called dead": ("85%", DEAD, DEAD),
    "Walls, errors and logins called `live`": ("at most 5%", {Verdict.UNKNOWN}, {Verdict.LIVE}),
    "Live left `unknown`": ("at most 1%", {Verdict.LIVE}, {Verdict.UNKNOWN}),
}


def part_of(url):
    return "open" if hashlib.sha256(site_of(host_of(url)).encode()).digest()[0] % 3 else "sealed"


def figures(pairs):
    for _, labels, counted in MEASURES.values():
        hits = [judgement.verdict in counted for page, judgement in pairs if page.label in labels]
        yield f"{sum(hits) / len(hits):.1%} ({sum(hits)}/{len(hits)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--open", action="store_true", help="leave the sealed part unscored, as when mending rules")
    parser.add_argument("--errors", action="store_true", help="list the open part's errors")
    options = parser.parse_args()
    go_offline()
    judge, judged = Judge(), {"open": []} if options.open else {"open": [], "sealed": []}
    for page in labelled_pages(options.corpus / "recent.warc.gz", options.corpus / "recent.csv"):
        if (part := part_of(page.snapshot.url)) in judged:
            judged[part].append((page, judge.assess(page.snapshot).judgement))

    print(f"| Part | {' | '.join(MEASURES)} |\n|---|{'---|' * len(MEASURES)}")
    print(f"| Target | {' | '.join(target for target, _, _ in MEASURES.values())} |")
    for part, pairs in judged.items():
        print(f"| {part} | {' | '.join(figures(pairs))} |")
    for page, judgement in judged["open"] if options.errors else ():
        if judgement.verdict is not page.label:
            print(f"{page.snapshot.url}: {page.label} ({page.kind}) called {judgement.verdict} ({judgement.rule})")


if __name__ == "__main__":
    main()
