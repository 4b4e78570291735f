"""How fast near-duplicates are grouped, and how well a site is told from other pages."""

import argparse
import csv
import random
import time
from itertools import permutations
from pathlib import Path

import numpy as np

from probekeeper.capture.files.archive_file import ArchiveFile
from probekeeper.harvest.copies import group_copies
from probekeeper.harvest.kinship import Kinship, compare_pages
from probekeeper.harvest.sentences import distinctive_sentences
from probekeeper.reading.fingerprint import NEAR_DUPLICATE_BITS, are_near_duplicates
from probekeeper.reading.page import read_snapshot
from probekeeper.reading.words import split_words
from tests.support.offline import go_offline

PAGES, PLANTED, BASELINE_ROWS = 320_000, 10_000, 1000


def grouping():
    chance = random.Random(0)
    prints = [chance.getrandbits(64) for _ in range(PAGES - PLANTED)]
    prints += [one ^ sum(1 << bit for bit in chance.sample(range(64), NEAR_DUPLICATE_BITS)) for one in prints[:PLANTED]]
    started = time.process_time()
    groups = set(map(tuple, group_copies(dict(enumerate(prints)))))
    took = time.process_time() - started
    found = sum((number, PAGES - PLANTED + number) in groups for number in range(PLANTED))
    print(f"{PAGES:,} random fingerprints: {took:.1f} CPU s, {found:,} of {PLANTED:,} planted pairs found")

    array, started = np.array(prints, np.uint64), time.process_time()
    for one in array[:BASELINE_ROWS]:
        np.flatnonzero(np.bitwise_count(array ^ one) <= NEAR_DUPLICATE_BITS)
    every_pair = (time.process_time() - started) * PAGES / BASELINE_ROWS / 2
    print(f"  every pair with NumPy: {every_pair:.0f} CPU s, extrapolated from {BASELINE_ROWS:,} rows")


def labelled(corpus, name):
    with (corpus / f"{name}.csv").open() as labels, ArchiveFile(corpus / f"{name}.warc.gz") as archive:
        for row in csv.DictReader(labels):
            readings = [read_snapshot(snapshot) for snapshot in archive.snapshots(row["url"])]
            if all(readings):
                yield row["label"], readings


def report(name, pairs):
    sites = sum(compare_pages(old, new).kinship is Kinship.SITE for old, new in pairs)
    near = sum(are_near_duplicates(old.fingerprint, new.fingerprint) for old, new in pairs)
    print(f"{name}: {len(pairs):,} pairs, {sites} taken for the site; by fingerprint alone {near}")


def keeps_a_sentence(old, new):
    text = " ".join(split_words(f"{new.description}\n{new.text}"))
    return any(" ".join(split_words(sentence)) in text for sentence in distinctive_sentences(old))


def recognition(corpus):
    history = list(labelled(corpus, "history"))
    same = [pair for label, pair in history if label == "live"]
    report("The same site two years later", same)
    print(f"  {sum(keeps_a_sentence(*pair) for pair in same)} still have one of the sentences searched for")
    report("Another site under the same host name", [pair for label, pair in history if label == "changed"])
    live = [readings[0] for label, readings in labelled(corpus, "pages") if label == "live"]
    report("A live page and itself", [(page, page) for page in live])
    print(f"  {sum(bool(distinctive_sentences(page)) for page in live)} have a sentence to search for")
    strangers = [(a, b) for a, b in permutations(live, 2) if a.language == b.language]
    report("Two live sites in one language", random.Random(0).sample(strangers, 1000))
    groups = group_copies({number: page.fingerprint for number, page in enumerate(live)})
    print(f"Groups of near-duplicates among {len(live)} live pages: {len(groups)}")
    for group in groups:
        print(" ", *(live[number].url for number in group))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    corpus = parser.parse_args().corpus
    go_offline()
    grouping()
    recognition(corpus)


if __name__ == "__main__":
    main()
