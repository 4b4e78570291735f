"""The cost of fitting topics, and how well the topic-change test tells a takeover.

python -m bench.topics fit       time and memory for 30,000 pages
python -m bench.topics history   the test on the `history` pairs
"""

import argparse
import csv
import html
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from warcio.archiveiterator import ArchiveIterator

from bench.harvest import read_articles
from probekeeper.categories import CATEGORIES
from probekeeper.reading.page import read_page
from probekeeper.settings import Settings
from probekeeper.topics.current import load_models
from probekeeper.topics.steps import fit_topics
from probekeeper.workspace import Workspace
from tests.support.cli import COMMAND
from tests.support.offline import go_offline
from tests.support.shelves import Listed, shelve

_SENTENCES_ADDED = 12


def live_pages(corpus):
    with (corpus / "pages.csv").open(encoding="utf-8") as table:
        live = {row["url"] for row in csv.DictReader(table) if row["label"] == "live"}
    with (corpus / "pages.warc.gz").open("rb") as archive:
        return {
            url: record.content_stream().read()
            for record in ArchiveIterator(archive)
            if record.rec_type == "response" and (url := record.rec_headers["WARC-Target-URI"]) in live
        }


def made_pages(corpus, count):
    """Half are real home pages, whole; half are real articles. Each gains sentences in one of 21 languages."""
    draw = random.Random(0)
    homes = [read_page(url, body).html for url, body in live_pages(corpus).items()]
    articles = [
        f"<title>{html.escape(article.title)}</title><p>{html.escape(article.text)}</p>"
        for path in sorted((corpus / "topics" / "masakhanews").glob("*.tsv"))
        for article in read_articles(corpus, path.stem)
    ]
    sentences = []
    for path in sorted((corpus / "topics" / "sib200").glob("*/train.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            sentences.append([row["text"] for row in csv.DictReader(file, delimiter="\t")])
    codes = sorted(CATEGORIES)
    for number in range(count):
        bases = homes if number % 2 else articles
        base = draw.randrange(len(bases))
        added = html.escape(" ".join(draw.sample(draw.choice(sentences), _SENTENCES_ADDED)))
        body = f"\ufeff{bases[base]}<p>{added}</p>".encode(errors="replace")
        yield Listed(f"list{number % 147}", f"http://site{number}.example/", codes[base % len(codes)], body)


def timed_fit(home, **settings):
    """Runs `topics fit` as a process of its own, and says what it cost."""
    environment = os.environ | {f"PROBEKEEPER_{name}": str(value) for name, value in {"HOME": home, **settings}.items()}
    started = time.monotonic()
    process = subprocess.Popen([*COMMAND, "topics", "fit"], env=environment)
    _pid, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("The fit failed.")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - started
    return f"{cpu:.0f} CPU s, {wall:.0f} s in all, {usage.ru_maxrss / 2**20:.2f} GB at most"


def time_fits(options):
    with tempfile.TemporaryDirectory() as home:
        with Workspace.open(home) as ws:
            shelve(ws, made_pages(options.corpus, options.pages))
        for label in ("First fit, which reads, embeds and translates every page", "Second fit, with all that stored"):
            print(f"{label}: {timed_fit(home, EMBEDDING_MODEL=options.model, TOPIC_COUNT=100, TOPIC_ALPHA=5)}")


def score_history(options):
    from bench.history import summary
    from bench.history_training import load_sites

    sites = load_sites(options.corpus)
    pairs = [site for site in sites if len(site.captures) == 2]
    with tempfile.TemporaryDirectory() as home, Workspace.open(home, embedding_model=options.model) as ws:
        # As in use, the model has seen each site's earlier capture and not its later one.
        shelve(ws, (Listed("all", site.url, "MISC", site.captures[0].body) for site in sites))
        print(fit_topics(ws))
        test = load_models(ws).shares_topic
        alone = [
            (site.label == "changed", test(*(read_page(site.url, page.body).words for page in site.captures)) is False)
            for site in pairs
        ]
        print(f"The test alone:                {summary(alone)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["fit", "history"], nargs="?", default="fit")
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--model", default=Settings.model_fields["embedding_model"].default)
    parser.add_argument("--pages", type=int, default=30_000)
    options = parser.parse_args()
    go_offline()
    (time_fits if options.part == "fit" else score_history)(options)


if __name__ == "__main__":
    main()
