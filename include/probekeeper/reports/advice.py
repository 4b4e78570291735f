"""What a curator should do first, drawn from each list's scorecard."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from probekeeper.curation.sensitive import SENSITIVE

# OONI's guide to test lists: volunteers pay for the bandwidth.
_MOST_ROWS = 1000
_IDLE_DAYS = 730
_LISTS_NAMED = 5
# Testing the sensitive ones can endanger volunteers, and a harvest finds no control pages.
_NEVER_URGED = SENSITIVE | {"CTRL"}


class _Advice(NamedTuple):
    # With {n} for the count, and {s} for a plural ending.
    sentence: str
    command: str = ""


# Most pressing first: what misleads probes today, then what the list lacks.
_TASKS = {
    "proposals": _Advice("Decide on proposals for {n} URL{s}.", "probekeeper proposals"),
    "dead": _Advice("Review {n} dead row{s} that probes still test.", "probekeeper status"),
    "unjudged": _Advice("Check {n} row{s} never yet found alive or dead.", "probekeeper run"),
    "failing": _Advice("Keep cycles running to confirm or clear {n} failing row{s}.", "probekeeper run"),
    "unreachable": _Advice("Ask someone in the country about {n} row{s} that we cannot reach.", "probekeeper status"),
    "duplicates": _Advice("Remove {n} duplicate row{s}; the full report names them.", "probekeeper retire"),
    "oversize": _Advice(f"Trim {{n}} row{{s}} to come within the {_MOST_ROWS:,} that a list should hold."),
    "idle": _Advice("Look for new sites: {n} row{s} on lists with no addition for two years.", "probekeeper harvest"),
    "gaps": _Advice("Fill {n} gap{s} where a category has no working site.", "probekeeper harvest"),
}
_IDLE_LIST = "Look for new sites: nothing has been added for {years} years."


def tasks_for(card: Mapping[str, Any]) -> list[dict[str, Any]]:
    efficiency, upkeep, rows = card["efficiency"], card["upkeep"], card["rows"]
    idle_days = upkeep["days_since_last_addition"] or 0
    counts = {
        "proposals": upkeep["open_proposals"],
        "dead": efficiency["dead"] - efficiency["dead_but_pinned"],
        "unjudged": rows - card["freshness"]["judged"] if card["freshness"]["score"] is None else 0,
        "failing": efficiency["failing"],
        "unreachable": upkeep["unreachable"],
        "duplicates": efficiency["duplicates"],
        "oversize": max(rows - _MOST_ROWS, 0),
        "idle": rows if idle_days >= _IDLE_DAYS else 0,
        "gaps": len(set(card["breadth"]["missing_categories"]) - _NEVER_URGED) if card["breadth"]["categories"] else 0,
    }
    tasks = {kind: _task(kind, count) for kind, count in counts.items() if count}
    if "idle" in tasks:
        tasks["idle"]["text"] = _IDLE_LIST.format(years=idle_days // 365)
    return list(tasks.values())


def first_tasks(cards: Mapping[str, Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Each kind of task once, with the lists that need it most."""
    merged = []
    for kind in _TASKS:
        counts = {name: task["count"] for name, card in cards.items() for task in card["tasks"] if task["kind"] == kind}
        if counts:
            worst = sorted(counts, key=lambda name: -counts[name])[:_LISTS_NAMED]
            where = {"lists": {name: counts[name] for name in worst}, "other_lists": len(counts) - len(worst)}
            merged.append(_task(kind, sum(counts.values())) | where)
    return merged


def _task(kind: str, count: int) -> dict[str, Any]:
    sentence, command = _TASKS[kind]
    text = sentence.format(n=f"{count:,}", s="" if count == 1 else "s")
    return {"kind": kind, "count": count, "text": text, "command": command}
