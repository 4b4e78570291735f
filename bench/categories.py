"""Categories across languages: `topics fit` on a home in which only the English pages have a category.

python -m bench.categories news       MasakhaNEWS's health, politics, sports and business, and what the fit costs
python -m bench.categories sentences  SIB-200's seven topics, in 21 languages
python -m bench.categories speed      loading the model and embedding 1,000 of those articles
"""

import argparse
import csv
import html
import resource
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from sklearn.metrics import normalized_mutual_info_score

from bench.topics import timed_fit
from probekeeper.curation.listed import load_members
from probekeeper.meaning.extract import extract_page
from probekeeper.meaning.gist import load_capture_gists
from probekeeper.meaning.tools import Tools
from probekeeper.reading.page import read_page
from probekeeper.settings import Settings
from probekeeper.topics.current import list_topics
from probekeeper.topics.pages import pages_with_extracts
from probekeeper.workspace import Workspace
from tests.support.offline import go_offline
from tests.support.shelves import Listed, shelve

# Sport has no category code, so it borrows one, as do most of SIB-200's topics.
NEWS = {"health": "PUBH", "politics": "POLR", "business": "ECON", "sports": "GAME"}
SENTENCES = NEWS | {"entertainment": "CULTR", "geography": "ENV", "science/technology": "HACK", "travel": "COMM"}
# What a gist calls each, with no list to learn from.
GIST_NAMES = {"PUBH": "Public Health", "POLR": "Political Criticism", "ECON": "Economics", "GAME": "Sport"}


def read_rows(path):
    csv.field_size_limit(1 << 24)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def as_pages(list_name, rows, codes):
    for number, row in enumerate(rows):
        if row["category"] in codes:
            title, text = html.escape(row.get("headline", "")), html.escape(row["text"])
            body = f"<!doctype html><meta charset=utf-8><title>{title}</title><h1>{title}</h1><p>{text}</p>"
            url = f"http://{list_name}-{number}.example/"
            yield Listed(list_name, url, codes[row["category"]], body.encode())


def news(corpus):
    folder = corpus / "topics" / "masakhanews"
    yield from as_pages("training", read_rows(folder / "eng.tsv"), NEWS)
    for language in ("amh", "hau", "som", "swa"):
        yield from as_pages(language, read_rows(folder / f"{language}.tsv"), NEWS)


def sentences(corpus):
    folder = corpus / "topics" / "sib200"
    yield from as_pages("training", read_rows(folder / "eng_Latn" / "train.tsv"), SENTENCES)
    for path in sorted(folder.iterdir()):
        yield from as_pages(path.name[:3], read_rows(path / "dev.tsv"), SENTENCES)


def print_scores(label, members, is_right):
    by_language = defaultdict(list)
    for member in members:
        by_language[member.list_name].append(is_right(member))
    scores = {language: mean(results) for language, results in by_language.items()}
    each = ", ".join(f"{language} {score:.2f}" for language, score in scores.items())
    print(f"{label}: mean {mean(scores.values()):.3f}, least {min(scores.values()):.2f} ({each})")


def print_topics(ws, members, truth):
    """A topic about a subject has many languages and one label."""
    with_topic = [member for member in members if member.topic_id]
    for label, values in (
        ("language", [member.language for member in with_topic]),
        ("subject", [truth[member.url] for member in with_topic]),
    ):
        shared = normalized_mutual_info_score(values, [member.topic_id for member in with_topic])
        print(f"Mutual information of topic and {label}: {shared:.2f}")
    for topic in list_topics(ws):
        if own := [member for member in members if member.topic_id == topic.id]:
            language, speakers = Counter(member.language for member in own).most_common(1)[0]
            code, alike = Counter(truth[member.url] for member in own).most_common(1)[0]
            shares = f"{speakers / len(own):4.0%} {language}, {alike / len(own):4.0%} {code}"
            print(f"{len(own):4} pages, {shares}: {topic.label}")


def time_embedding(pages, model):
    extracts = [extract_page(read_page(page.url, page.body)) for page in pages]
    with tempfile.TemporaryDirectory() as home, Workspace.open(home, embedding_model=model) as ws:
        for label in ("New", "Unchanged"):
            cpu, wall = time.process_time(), time.monotonic()
            Tools(ws).embedder.embed_pages(extracts)
            cost = f"{time.process_time() - cpu:.0f} CPU s, {time.monotonic() - wall:.0f} s in all"
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(f"{label}, {len(extracts):,} pages: {cost}, {peak:.2f} GB at most")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["news", "sentences", "speed"])
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--model", default=Settings.model_fields["embedding_model"].default)
    parser.add_argument("--home", type=Path, help="keep the home here, so that a second run reuses its vectors")
    options = parser.parse_args()
    go_offline()
    pages = list((sentences if options.part == "sentences" else news)(options.corpus))
    if options.part == "speed":
        time_embedding(pages[:1000], options.model)
        return
    truth = {page.url: page.category for page in pages}
    with tempfile.TemporaryDirectory() as temporary, Workspace.open(home := options.home or temporary) as ws:
        if not pages_with_extracts(ws):
            shelve(ws, [page if page.list_name == "training" else page._replace(category="MISC") for page in pages])
        # Categories do not depend on topics, so no time goes to choosing topics for single sentences.
        topics = {"TOPIC_COUNT": 7, "TOPIC_ALPHA": 1} if options.part == "sentences" else {}
        print(f"{len(pages):,} pages: {timed_fit(home, EMBEDDING_MODEL=options.model, **topics)}")
        with ws.db.read() as connection:
            members = load_members(connection)
            gists = {url: gist for url in truth for gist in load_capture_gists(connection, url).values()}
        tested = [member for member in members if member.list_name != "training"]
        print_scores("Suggested category", tested, lambda member: member.suggested_category == truth[member.url])
        if options.part == "news":
            for label, shown in (("The gist's first category", 1), ("Any category of the gist", None)):
                names = {url: [one.name for one in gist.categories[:shown]] for url, gist in gists.items()}
                print_scores(
                    label, tested, lambda member, names=names: GIST_NAMES[truth[member.url]] in names[member.url]
                )
            print_topics(ws, members, truth)


if __name__ == "__main__":
    main()
