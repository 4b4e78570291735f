"""Assembles the scorecard, one plain object from which every format is drawn, and publishes it."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

from sqlalchemy import true

from probekeeper.errors import InputError
from probekeeper.forecasts.steps import summary_of
from probekeeper.harvest.copies import group_copies
from probekeeper.history.risks import load_forecasts
from probekeeper.lists.records import GLOBAL
from probekeeper.logs import escaped
from probekeeper.publish.writing import put_public
from probekeeper.reports import criteria
from probekeeper.reports.advice import first_tasks, tasks_for
from probekeeper.reports.facts import Facts, Listing, load_facts
from probekeeper.reports.leanings import WebSample, leanings, load_reference
from probekeeper.reports.longevity import first_listings, hazards, longevity, longevity_by
from probekeeper.reports.page import as_html
from probekeeper.reports.ranking import keep_ranking
from probekeeper.reports.tidy import as_csv, as_json
from probekeeper.store.schema.lists import lists
from probekeeper.workspace import Workspace


def overlaps(lists: Mapping[str, Sequence[Listing]]) -> list[dict[str, Any]]:
    """Every pair that shares a host, most alike first. Spellings of one URL, and www, count as the same."""
    urls = {name: {row.page.spelling for row in rows} for name, rows in lists.items()}
    hosts = {name: {row.page.host.removeprefix("www.") for row in rows} for name, rows in lists.items()}
    pairs = []
    for first, second in combinations(sorted(lists), 2):
        if shared_hosts := len(hosts[first] & hosts[second]):
            shared_urls = len(urls[first] & urls[second])
            pairs.append(
                {
                    "lists": [first, second],
                    "shared_urls": shared_urls,
                    "url_jaccard": _jaccard(shared_urls, urls[first], urls[second]),
                    "shared_hosts": shared_hosts,
                    "host_jaccard": _jaccard(shared_hosts, hosts[first], hosts[second]),
                }
            )
    return sorted(pairs, key=lambda pair: (pair["url_jaccard"], pair["host_jaccard"]), reverse=True)


def _jaccard(shared: int, first: set[str], second: set[str]) -> float:
    return round(shared / (len(first) + len(second) - shared), 4)


VERSION = 1

_STALE_NAMED = 5
_STALE_FROM_RANK = 0.9


def build_scorecard(
    facts: Facts, reference: str | WebSample | None, stale_ranks: Mapping[int, float]
) -> dict[str, Any]:
    ever = [row for rows in facts.lists.values() for row in rows]
    current = {name: [row for row in rows if row.is_listed] for name, rows in facts.lists.items()}
    # First, since a wrong name for the reference should not cost the whole report's time.
    associations = leanings(current, facts.topic_labels, reference)

    pages = {row.page.id: row.page for row in ever if row.is_listed}
    copies = group_copies({page.id: page.fingerprint or 0 for page in pages.values() if not page.looks_dead})
    copy_group = {url_id: number for number, group in enumerate(copies) for url_id in group}
    in_global = {row.page.spelling for row in current.get(GLOBAL, ()) if GLOBAL not in facts.study_lists}
    cards = {
        name: _card(
            facts, name, rows, copy_group, () if name in {GLOBAL, *facts.study_lists} else in_global, stale_ranks
        )
        for name, rows in current.items()
    }
    return {
        "version": VERSION,
        "as_of": facts.as_of.date().isoformat(),
        "tasks": first_tasks(cards),
        "lists": cards,
        "overall": {"rows": sum(map(len, current.values())), "urls": len(pages), **longevity(first_listings(ever))},
        "categories": longevity_by(ever, lambda row: row.category),
        "topics": longevity_by(ever, lambda row: facts.topic_labels.get(row.page.topic)),  # type: ignore[arg-type]
        "hazards": hazards(ever),
        "overlap": overlaps(current),
        "associations": associations,
        "copies": [[pages[url_id].url for url_id in group] for group in copies],
        "credits": list(facts.credits),
    }


def _card(
    facts: Facts,
    name: str,
    rows: Sequence[Listing],
    copy_group: Mapping[int, int],
    in_global: set[str] | tuple[()],
    stale_ranks: Mapping[int, float],
) -> dict[str, Any]:
    lifetimes = longevity(facts.lists[name])
    at_risk = [row.page for row in rows if stale_ranks.get(row.page.id, 0) >= _STALE_FROM_RANK]
    at_risk = sorted((page for page in at_risk if not page.looks_dead), key=lambda page: -stale_ranks[page.id])
    card = {
        "rows": len(rows),
        "former_rows": len(facts.lists[name]) - len(rows),
        **criteria.breadth_and_depth(rows, facts.topic_labels),
        "freshness": criteria.freshness(rows, facts.today),
        "efficiency": criteria.efficiency(rows, copy_group, in_global),
        "upkeep": criteria.upkeep(rows, facts.waiting.get(name, ()), lifetimes["deaths_per_url_year"], facts.today),
        "going_stale": [page.url for page in at_risk[:_STALE_NAMED]],
        **lifetimes,
    }
    study_only = name in facts.study_lists
    return {"tasks": [] if study_only else tasks_for(card), "study_only": study_only, **card}


_FILES = {"scorecard.json": as_json, "scorecard.csv": as_csv, "index.html": as_html}


def make_report(ws: Workspace, reference_list: str | None = None, *, public: bool = False) -> dict[str, Any]:
    """A public report knows nothing of study lists."""
    with ws.db.read() as connection:
        facts = load_facts(connection, ws.now(), ~lists.c.study_only if public else true())
    forecasts = load_forecasts(ws)
    ranks = {int(url_id): rank for url_id, rank in forecasts["staleness"]["ranks"].items()} if forecasts else {}
    reference = reference_list.lower() if reference_list else load_reference(ws)
    return build_scorecard(facts, reference, ranks) | {"forecasts": summary_of(forecasts) if forecasts else None}


def publish_report(ws: Workspace, reference_list: str | None = None) -> str:
    """Writes it under its date and at a fixed address, and returns the address of that page."""
    with ws.db.lock("report"):
        report = make_report(ws, reference_list, public=True)
        if not report["lists"]:
            raise InputError(
                "There are no lists to report on. Check --home and database_url, or import a list. "
                "A published report leaves out study lists."
            )
        keep_ranking(ws, report)
        files = {name: escaped(render(report)).encode() for name, render in _FILES.items()}
        for folder in (f"reports/{report['as_of']}", "reports"):
            for name, content in files.items():
                put_public(ws.published, f"{folder}/{name}", content)
    return ws.published.address("reports/index.html")
