"""Whole audits of real pages on loopback: which takeovers they find, and how long the services' limits make them last.

python -m bench.audit takeovers | time [--model FOLDER]
"""

import argparse
import csv
import os
import random
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from datetime import date, timedelta
from itertools import cycle
from pathlib import Path

from probekeeper.audit.steps import audit_list
from probekeeper.capture.archives.wayback import INDEX_INTERVAL, REPLAY_INTERVAL
from probekeeper.curation.lookups import waiting_proposals
from probekeeper.lists.records import Row
from probekeeper.lists.writing import list_csv
from probekeeper.meaning.download import find_model
from probekeeper.progress import watching
from probekeeper.settings import Settings
from probekeeper.urls import host_of, is_home_page, platform_of
from probekeeper.witnesses import rdap
from probekeeper.workspace import Workspace
from tests.support.corpus_pages import read_labelled
from tests.support.offline import go_offline
from tests.support.web import Reply, Web
from tests.support.witness_servers import witness_servers

LISTED_ON = "2016-01-01"
ROWS, SUSPECTS = 1000, 150
OONI_INTERVAL = 1


@contextmanager
def bench_world(model):
    """Gives the web, the witnesses, and a function that audits (URL, category) pairs and returns the proposals."""
    with Web() as web, witness_servers() as servers, tempfile.TemporaryDirectory() as folder:
        os.environ.update(web.env | {"NO_PROXY": "127.0.0.1"})
        settings = servers.settings | {"browser": "off", "workers": 1, "harvest_sources": (), "embedding_model": model}

        def audit(rows, watcher=None, **more):
            path = Path(folder, "xx.csv")
            path.write_bytes(list_csv([Row(url, code, "", LISTED_ON, "", "") for url, code in rows]))
            with Workspace.open(Path(folder, "home"), **settings | more) as ws, watching(watcher):
                audit_list(ws, str(path))
                return waiting_proposals(ws)

        yield web, servers, audit


def real_categories(corpus):
    found = {}
    for path in sorted((corpus / "test-lists").glob("[a-z]*.csv")):
        with path.open(encoding="utf-8") as file:
            rows = [row for row in csv.DictReader(file) if is_home_page(row["url"])]
        found |= {host_of(row["url"]).removeprefix("www."): row["category_code"] for row in rows}
    return found


def measure_takeovers(corpus, model):
    """A live page keeps the category that a real list gives its host. Every other row is listed as news."""
    categories = real_categories(corpus)
    print("| Pages | Capture at listing | Label | Rows | Proposed for retirement |\n|---|---|---|---|---|")
    for name in ("history", "takeovers", "pages", "recent"):
        labelled = [pages for pages in read_labelled(corpus, name) if pages.label in ("live", "changed")]
        with bench_world(model) as (web, servers, audit):
            rows = {}
            for pages in labelled:
                web.serve(pages.url, Reply(pages.bodies[-1]))
                if len(pages.bodies) > 1:
                    servers.archive.add(pages.url, LISTED_ON, pages.bodies[0], content_type="text/html")
                known = pages.label == "live" and categories.get(host_of(pages.url).removeprefix("www."))
                rows[pages.url] = known or "NEWS"
            proposals = audit(rows.items(), witnesses=["archive"], abandoned_years=0, host_delay=0, vantage_sample=0)
        retired = {one["url"]: one["reason"] for one in proposals if one["action"] == "retire"}
        for label in sorted({pages.label for pages in labelled}):
            urls = {pages.url for pages in labelled if pages.label == label}
            past = "yes" if name == "history" else "no"
            print(f"| `{name}` | {past} | {label} | {len(urls)} | {len(urls & retired.keys())} |", flush=True)
            for url in sorted(urls & retired.keys() if label == "live" else urls - retired.keys()):
                print("   ", url, retired.get(url, "missed")[:90])
        inspected = [one["url"] for one in proposals if "page is about" in one["reason"]]
        print("    Asked about for their subject:", len(inspected), *inspected)


def measure_time(corpus, model):
    """The global list's hosts. Every suspect needs the archive's index, and has a capture for each month."""
    with (corpus / "test-lists" / "global.csv").open(encoding="utf-8") as file:
        hosts = sorted({host_of(row["url"]) for row in csv.DictReader(file)})
    draw = random.Random(0)
    urls = [f"http://{host}/" for host in draw.sample(hosts, ROWS)]
    same = cycle(pages for pages in read_labelled(corpus, "history") if pages.label == "live")
    dead = cycle(pages for pages in read_labelled(corpus, "pages") if pages.label in ("parked", "placeholder"))
    months = [str(date.fromisoformat(LISTED_ON) + timedelta(days=30 * month)) for month in range(1, 110)]
    with bench_world(model) as (web, servers, audit):
        archive, registry = servers.archive, servers.registry
        registry.services[0][0] = sorted({url[:-1].rpartition(".")[2] for url in urls})
        for number, url in enumerate(urls):
            pages = next(same)
            then, now = pages.at(url, 0), pages.at(url) if number >= SUSPECTS else next(dead).at(url)
            web.serve(url, now)
            registry.add(platform_of(host_of(url)))
            archive.add(url, "2016-01-20", then)
            died = draw.choice(months)
            for day in months if number < SUSPECTS else ():
                archive.add(url, day, then if day < died else now)

        def counted():
            # IANA's file gives each ending a server, except that .com and .net share Verisign's.
            endings = Counter(name.rpartition(".")[2].replace("net", "com") for name in registry.asked)
            asked = {"replays": archive.replays, "index queries": archive.index_queries, "OONI": servers.ooni.requests}
            return Counter(
                {name: len(sent) for name, sent in asked.items()}
                | {"busiest registry": max(endings.values(), default=0)}
            )

        at_start = {}
        began = time.process_time()
        proposals = audit(
            [(url, "NEWS") for url in urls], lambda label, *_: label in at_start or at_start.update({label: counted()})
        )
        seconds = time.process_time() - began
        listing = at_start["Reading the pages"]
        testimony = counted() - listing
    intervals = {"replays": REPLAY_INTERVAL, "index queries": INDEX_INTERVAL, "busiest registry": rdap.INTERVAL}
    waited = 0
    for step, requests in (("Pages at listing", listing), ("Testimony", testimony)):
        # The witnesses are asked side by side, except that OONI's blocking counts come first.
        wait = max(requests[name] * interval for name, interval in intervals.items()) + requests["OONI"] * OONI_INTERVAL
        print(f"{step}: {dict(+requests)}: {wait:.0f} s at the limits")
        waited += wait
    print(
        f"Requests to the sites: {len(web.requests):,}. Proposals: {dict(Counter(one['action'] for one in proposals))}"
    )
    print(
        f"CPU, with the stand-ins': {seconds:.0f} s. If none of it overlaps a wait: {(waited + seconds) / 60:.1f} min"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["takeovers", "time"])
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--model", default=Settings.model_fields["embedding_model"].default, help="or off")
    options = parser.parse_args()
    model = "off" if options.model == "off" else str(find_model(options.model, Path.cwd()))
    go_offline()
    (measure_takeovers if options.measure == "takeovers" else measure_time)(options.corpus, model)


if __name__ == "__main__":
    main()
