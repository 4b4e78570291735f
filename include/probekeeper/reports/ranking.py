"""The lists in order of need, kept from the last scorecard, which is too slow to make for a page."""

from collections.abc import Mapping
from typing import Any

import orjson

from probekeeper.reports.criteria import CRITERIA
from probekeeper.store.objects import MissingObjectError
from probekeeper.workspace import Workspace

_KEY = "reports/ranking.json"


def keep_ranking(ws: Workspace, report: Mapping[str, Any]) -> None:
    """A list's need is what its five scores lack. A score that could not be given counts as nil."""
    ranked = []
    for name, card in report["lists"].items():
        scores = {criterion: card[criterion]["score"] for criterion in CRITERIA}
        need = 1 - sum(score or 0 for score in scores.values()) / len(scores)
        tasks = [task["text"] for task in card["tasks"]]
        ranked.append({"name": name, "rows": card["rows"], "need": need, "scores": scores, "tasks": tasks})
    ranked.sort(key=lambda one: (-one["need"], one["name"]))
    ws.snapshots.put(_KEY, orjson.dumps({"as_of": report["as_of"], "lists": ranked}))


def load_ranking(ws: Workspace) -> dict[str, Any] | None:
    try:
        return orjson.loads(ws.snapshots.get(_KEY))
    except (MissingObjectError, orjson.JSONDecodeError):
        return None
