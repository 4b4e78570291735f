"""The scorecard as JSON, and as one flat record for each list."""

import csv
import io
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any

import orjson

from probekeeper.history.lifetimes import Shape
from probekeeper.reports.criteria import CRITERIA
from probekeeper.spreadsheets import as_text_cell

_LASTING = ("survival", "with_revival")
# Each column, and the path to it in a list's card.
_COLUMNS: dict[str, tuple[str, ...]] = {
    "rows": ("rows",),
    **{name: (name, "score") for name in CRITERIA},
    "median_lifetime_days": ("median_lifetime_days",),
    "median_low_days": (*_LASTING, "median_low_days"),
    "median_high_days": (*_LASTING, "median_high_days"),
    "median_without_revival_days": ("survival", "without_revival", "median_days"),
    **{name: (*_LASTING, name) for name in ("followed", "deaths", "dead_at_first_sight")},
    **{name: ("breadth", name) for name in ("categories", "topics")},
    **{name: ("freshness", name) for name in ("judged", "alive", "median_age_days")},
    **{name: ("efficiency", name) for name in ("wasted_share", "dead", "failing", "duplicates")},
    **{name: ("upkeep", name) for name in ("open_proposals", "unreachable", "days_since_last_addition")},
    **{shape.value: ("timelines", shape.value) for shape in Shape},
    "survival_note": (*_LASTING, "note"),
}


def as_json(scorecard: Mapping[str, Any]) -> str:
    # orjson writes null for NaN and infinity, which strict readers refuse.
    return orjson.dumps(scorecard, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE).decode()


def as_jsonl(scorecard: Mapping[str, Any]) -> str:
    return "".join(map(as_json, list_records(scorecard)))


def as_csv(scorecard: Mapping[str, Any]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["list", *_COLUMNS, "first_task"])
    for record in list_records(scorecard):
        writer.writerow(as_text_cell(value) if isinstance(value, str) else value for value in record.values())
    return output.getvalue()


def list_records(scorecard: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        {
            "list": name,
            **{column: reduce(getitem, path, card) for column, path in _COLUMNS.items()},
            "first_task": card["tasks"][0]["text"] if card["tasks"] else "",
        }
        for name, card in scorecard["lists"].items()
    ]
