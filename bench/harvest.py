"""Harvests of MasakhaNEWS's articles, through the real commands.

Every article of the language is behind a local server that speaks SearXNG's protocol. A harvest starts from three seed
articles, from one English keyword, or from a list of 30 health and 30 business articles. The baseline takes the same
searches' best hits in turn, unvetted.
"""

import argparse
import csv
import html
import random
import tempfile
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from bench.vectors import share_vectors
from probekeeper.harvest.queries import take_turns
from tests.support.cli import Cli
from tests.support.offline import go_offline
from tests.support.search_servers import Document, Index, Searxng, terms
from tests.support.web import Web

CODES = {"health": "PUBH", "business": "ECON", "politics": "POLR", "sports": "CULTR"}
COUNTRIES = {"eng": "GB", "fra": "SN", "amh": "ET", "hau": "NG", "swa": "TZ", "som": "SO"}
LISTED_LABELS = ("health", "business")
LISTED = 30
SEEDS = 3
CAP = 50
LEAST_PROPOSED = {"seeds": 15, "keyword": 15, "list": 10}
LEAST_ON_TOPIC = 0.85
MOST_WRONG_WITH_NOTHING_LEFT = 2


class Outcome(NamedTuple):
    """One category in one harvest. `proposed` and `unvetted` say of each page whether it is on topic."""

    left: int
    proposed: list[bool]
    unvetted: list[bool]


class Article(NamedTuple):
    url: str
    label: str
    title: str
    text: str


class EveryWordIndex(Index):
    """Finds only the pages that hold every word of the query."""

    def search(self, query, language="all"):
        wanted = set(terms(query))
        found = super().search(query, language)
        return [(page, score) for page, score in found if wanted <= set(terms(f"{page.title} {page.text}"))]


def read_articles(corpus, language):
    csv.field_size_limit(1 << 24)
    with (corpus / "topics" / "masakhanews" / f"{language}.tsv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    return [
        Article(f"http://{language}-{number}.example/story", row["category"], row["headline"], row["text"])
        for number, row in enumerate(rows)
    ]


def as_page(article):
    title = html.escape(article.title)
    paragraphs = "".join(f"<p>{html.escape(line)}</p>" for line in article.text.splitlines())
    return f"<!doctype html><title>{title}</title><article><h1>{title}</h1>{paragraphs}</article>"


@contextmanager
def world(articles, options):
    """A new home, and an engine and a web that have these articles."""
    with tempfile.TemporaryDirectory() as folder, Web() as web, Searxng() as engine:
        index = EveryWordIndex if options.engine == "all" else Index
        engine.index = index(Document(article.url, article.title, article.text) for article in articles)
        for article in articles:
            web.serve(article.url, as_page(article))
        cli = Cli(Path(folder) / "home")
        cli.env = {**web.env, "NO_PROXY": "127.0.0.1", "PROBEKEEPER_BROWSER": "off"}
        # The other services are not there, and each would be waited for.
        cli.env |= {"PROBEKEEPER_HARVEST_SOURCES": "searxng,links", "PROBEKEEPER_HOST_DELAY": "0"}
        cli.env |= {"PROBEKEEPER_SEARXNG_URL": engine.url, "PROBEKEEPER_EMBEDDING_MODEL": options.model}
        yield cli, engine


def run_once(language, articles, labels, draw, options):
    """Harvests for the labels together, and returns each one's outcome."""
    count, choose = {"seeds": SEEDS, "keyword": 0, "list": LISTED}[options.start], random.Random(draw)
    given = [one for label in labels for one in choose.sample([a for a in articles if a.label == label], count)]
    if options.nothing_left:
        articles = [article for article in articles if article in given or article.label not in labels]
    with world(articles, options) as (cli, engine):
        if options.start == "list":
            file = cli.home.parent / "news.csv"
            file.write_text("url,category_code\n" + "".join(f"{one.url},{CODES[one.label]}\n" for one in given))
            cli("run", file)
            cli("harvest")
        else:
            flags = [f"--seed={one.url}" for one in given] or [f"--keyword={labels[0]}"]
            flags += [f"--category={CODES[labels[0]]}"] if options.category else []
            cli("harvest", "theme", "--country", COUNTRIES[language], *flags)
        added = [row for row in cli.records("proposals") if row["action"] == "add"]
        hits = take_turns([page.url for page, _score in engine.index.search(query)] for query in engine.queries)
        new = {article.url: article.label for article in articles if article not in given}
        unvetted = [new[url] in labels for url in islice((url for url in dict.fromkeys(hits) if url in new), CAP)]
    return {
        label: Outcome(
            list(new.values()).count(label),
            [new[row["url"]] == label for row in added if len(labels) == 1 or row["category_code"] == CODES[label]],
            unvetted,
        )
        for label in labels
    }


def is_on_target(outcome, options):
    proposed = outcome.proposed
    if options.nothing_left:
        return len(proposed) <= MOST_WRONG_WITH_NOTHING_LEFT
    least = min(LEAST_PROPOSED[options.start], outcome.left / 2 if options.start == "list" else CAP)
    return len(proposed) >= least and sum(proposed) >= LEAST_ON_TOPIC * len(proposed)


def report(language, label, outcomes, options):
    proposed = [right for outcome in outcomes for right in outcome.proposed]
    unvetted = [right for outcome in outcomes for right in outcome.unvetted]
    met = sum(is_on_target(outcome, options) for outcome in outcomes)
    each = " ".join(f"{sum(outcome.proposed)}/{len(outcome.proposed)}" for outcome in outcomes)
    print(
        f"| {language} | {label} | {outcomes[0].left} | {len(proposed) / len(outcomes):.1f} "
        f"| {sum(proposed) / max(len(proposed), 1):.0%} | {met} of {len(outcomes)} | {each} "
        f"| {sum(unvetted) / max(len(unvetted), 1):.0%} |",
        flush=True,
    )


def main():
    from probekeeper.settings import Settings

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--start", choices=LEAST_PROPOSED, default="seeds", help="what the harvest is given")
    parser.add_argument("--category", action="store_true", help="give the category too")
    parser.add_argument("--nothing-left", action="store_true", help="hide the other articles of what is wanted")
    parser.add_argument("--languages", nargs="+", default=["eng", "fra", "amh", "hau", "swa"])
    parser.add_argument("--labels", nargs="+", default=list(CODES), help="one harvest for each, unless from a list")
    parser.add_argument("--draws", nargs="+", type=int, default=[401])
    parser.add_argument(
        "--model", default=Settings.model_fields["embedding_model"].default, help="a name, a folder or off"
    )
    parser.add_argument("--engine", choices=["any", "all"], default="any", help="how many of the words a hit must hold")
    parser.add_argument("--vectors", default=":memory:", help="a file that keeps the vectors between runs")
    options = parser.parse_args()
    go_offline()
    share_vectors(options.vectors)
    print("| Language | Category | Left to find | Proposed | On topic | Draws on target | Each draw | Unvetted |")
    print("|---|---|---|---|---|---|---|---|")
    for language in options.languages:
        articles = read_articles(options.corpus, language)
        for labels in [LISTED_LABELS] if options.start == "list" else [[label] for label in options.labels]:
            runs = [run_once(language, articles, labels, draw, options) for draw in options.draws]
            for label in labels:
                report(language, label, [run[label] for run in runs], options)


if __name__ == "__main__":
    main()
