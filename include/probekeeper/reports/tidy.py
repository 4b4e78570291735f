"""Tables for analysis elsewhere: the scorecard's, and tidy ones. They hold no curator's name or note."""

import csv
import io
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

import orjson
from sqlalchemy import select, true

from probekeeper.curation.lookups import require_list
from probekeeper.history.lifetimes import Shape, shape_of, spell_of
from probekeeper.publish.contents import publishable
from probekeeper.reports.criteria import CRITERIA
from probekeeper.reports.facts import Facts, load_facts, topic_labels
from probekeeper.spreadsheets import as_text_cell
from probekeeper.store.schema.lists import current_category, entries, is_listed, lists
from probekeeper.store.schema.observations import captures, urls
from probekeeper.store.schema.topics import page_topics
from probekeeper.workspace import Workspace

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


_CAPTURES = select(
    urls.c.url,
    *captures.c["captured_at", "origin", "void", "verdict", "rule", "reason", "flags", "target", "http_status"],
    *captures.c["final_url", "failure", "title", "language", "fingerprint", "judge_version"],
).join_from(captures, urls)
_STATUSES = select(
    entries.c.list_name.label("list"),
    lists.c.study_only,
    urls.c.url,
    current_category,
    entries.c.date_added,
    is_listed.label("listed"),
    entries.c.retired,
    *urls.c["status", "verdict", "reason", "strikes", "pinned", "last_checked_at", "last_good_at"],
).select_from(entries.join(urls).join(lists))

COLUMNS = {
    "captures": _CAPTURES.selected_columns.keys(),
    "statuses": _STATUSES.selected_columns.keys(),
    "lifetimes": [
        *("list", "url", "category_code", "listed", "timeline", "entry_days", "exit_days", "died"),
        *("exit_days_without_revival", "died_without_revival"),
    ],
    "topics": ["url", "topic_id", "topic", "weight"],
}


def tidy_table(ws: Workspace, table: str, list_name: str | None = None) -> Iterator[dict[str, Any]]:
    """Streams a table's records, for every list or for one."""
    chosen = lists.c.name == require_list(ws, list_name) if list_name else true()
    of_list = urls.c.id.in_(select(entries.c.url_id).join(lists).where(chosen)) if list_name else true()
    with ws.db.read_at_one_instant() as connection:
        if table == "lifetimes":
            rows = _lifetimes(load_facts(connection, ws.now(), chosen))
            yield from (dict(zip(COLUMNS[table], row, strict=True)) for row in rows)
        elif table == "topics":
            labels = topic_labels(connection)
            weighted = select(urls.c.url, page_topics.c.weights).join(page_topics).where(of_list).order_by(urls.c.id)
            for url, weights in connection.execute(weighted.execution_options(yield_per=2000)):
                for topic, weight in (weights or {}).items():
                    yield {"url": url, "topic_id": int(topic), "topic": labels.get(int(topic)), "weight": weight}
        else:
            query = {
                "captures": _CAPTURES.where(of_list).order_by(captures.c.url_id, captures.c.captured_at),
                "statuses": _STATUSES.where(chosen).order_by(lists.c.name, entries.c.id),
            }[table]
            home = str(ws.settings.home)
            for found in connection.execute(query.execution_options(yield_per=2000)).mappings():
                yield {**found, "reason": found["reason"] and publishable(found["reason"], home)}


def _lifetimes(facts: Facts) -> Iterator[tuple[Any, ...]]:
    for name, rows in facts.lists.items():
        for row in rows:
            life = row.page.evidence, row.listed_on
            if (lasting := spell_of(*life, revival=True)) and (strict := spell_of(*life, revival=False)):
                shape = shape_of(*life)
                # SQLite counts days to the millisecond and PostgreSQL more finely, which must not show.
                spells = (round(fact, 4) if isinstance(fact, float) else fact for fact in (*lasting, *strict[1:]))
                yield name, row.page.url, row.category, row.is_listed, shape and shape.value, *spells
