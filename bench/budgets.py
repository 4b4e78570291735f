"""Simulates censors over the real lists, and counts the blocked URLs that each way of choosing finds."""

import argparse
import csv
import random
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, median

from warcio import ArchiveIterator

from probekeeper.capture.costs import probe_bytes
from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.lists.sources import read_lists
from probekeeper.publish.budgets import Budget, choose
from probekeeper.publish.priorities import Audience, candidate, lot_of, rank
from probekeeper.publish.records import PublishedRow
from probekeeper.publish.short_forms import Priced

# The chance that a site is blocked: in these categories, and in any other.
CENSORS = {
    "political": ({"NEWS", "POLR", "HUMR", "LGBT", "ANON"}, 0.25, 0.03),
    "vice": ({"GMB", "ALDR", "FILE", "DATE", "XED"}, 0.5, 0.02),
    "indifferent": (set(), 0, 0.1),
}
LEAST_ROWS, PULLS = 300, 30


def page_costs(corpus):
    with (corpus / "recent.csv").open() as file:
        live = {row["url"] for row in csv.DictReader(file) if row["label"] == "live"}
    with (corpus / "recent.warc.gz").open("rb") as file:
        pages = (
            Response(url, 200, body=record.content_stream().read())
            for record in ArchiveIterator(file)
            if (url := record.rec_headers.get_header("WARC-Target-URI")) in live
        )
        return [probe_bytes(Snapshot(page.url, None, hops=(page,))) for page in pages]


def most_varied(candidates):
    """The short list of 0.1.0, where no topics are known: one row of each category in turn, new sites first."""
    sites, categories = Counter(), Counter()

    def times_seen(counter, key):
        counter[key] += 1
        return counter[key]

    by_lot = sorted(candidates, key=lambda one: lot_of(one.item.row.url))
    by_site = sorted(by_lot, key=lambda one: times_seen(sites, one.site))
    return sorted(by_site, key=lambda one: times_seen(categories, one.item.row.category_code))[:100]


def until_spent(candidates, budget):
    room, urls = budget.amount, set()
    for one in candidates:
        if (cost := one.item.cost if budget.is_bytes else 1) <= room:
            room -= cost
            urls.add(one.item.row.url)
    return urls


def simulate(rows, costs, censor, known_share, budget, chance):
    """Yields each method's name, and what it finds: in one pull, in all, and in all of what was not known."""
    candidates = [candidate(PublishedRow(row, "alive", cost=chance.choice(costs))) for row in rows]
    safe = [one for one in candidates if Audience().may_test(one)]
    (codes, high, low), sites = censor, {one.site: one.item.row.category_code for one in safe}
    blocked_sites = [site for site, code in sites.items() if chance.random() < (high if code in codes else low)]
    reported = {site for site in blocked_sites if chance.random() < known_share}
    # A fifth of the evidence is out of date.
    reported |= set(chance.sample(sorted(sites.keys() - {*blocked_sites}), len(reported) // 4))
    blocked, known = ({one.item.row.url for one in safe if one.site in some} for some in ({*blocked_sites}, reported))
    ranked = rank(candidates, Audience(blocked=dict.fromkeys(known, 3)))
    priced = [Priced(item.row.url, priority, item.cost) for item, priority in ranked]
    turn, budgeted = chance.randbytes(8), []
    for _ in range(PULLS):
        chosen, turn = choose(priced, budget, turn)
        budgeted.append({row.url for row in chosen})
    methods = {
        "budget": budgeted,
        "random": [until_spent(chance.sample(safe, len(safe)), budget) for _ in range(PULLS)],
        "short list of 0.1.0": [until_spent(most_varied(candidates), budget)],
    }
    for method, pulls in methods.items():
        found = set().union(*pulls) & blocked
        yield method, (fmean(len(pull & blocked) for pull in pulls), len(found), len(found - known))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    corpus = parser.parse_args().corpus.resolve()
    sources = read_lists([str(corpus / "test-lists")], Path())
    countries = [source.rows for source in sources if len(source.name) == 2 and len(source.rows) >= LEAST_ROWS]
    costs = page_costs(corpus)
    print(f"{len(countries)} lists; {len(costs)} pages, which cost {median(costs):,.0f} bytes at the median")
    print(f"Blocked URLs found, mean per list: in one pull / in {PULLS} / of those, not known before")
    for text in ("20", "5MB"):
        for name, censor in CENSORS.items():
            for known_share in (0, 0.5):
                chance, results = random.Random(0), defaultdict(list)
                for rows in countries:
                    for method, found in simulate(rows, costs, censor, known_share, Budget.parse(text), chance):
                        results[method].append(found)
                cells = (
                    f"{method} " + " / ".join(f"{fmean(column):.1f}" for column in zip(*found, strict=True))
                    for method, found in results.items()
                )
                print(f"{text}, {name}, {known_share:.0%} known:", "; ".join(cells), flush=True)


if __name__ == "__main__":
    main()
