"""Lists URLs in the order that the stored forecasts rank them."""

from typing import Any

from sqlalchemy import select

from probekeeper.history.records import Status
from probekeeper.history.risks import load_forecasts
from probekeeper.store.schema.lists import entries, is_listed
from probekeeper.store.schema.observations import urls
from probekeeper.workspace import Workspace


def going_stale(ws: Workspace, list_name: str | None = None) -> list[dict[str, Any]]:
    """Listed URLs that are not dead yet, likeliest to go stale first. Empty if nothing could be ranked."""
    forecasts = load_forecasts(ws)
    if forecasts is None:
        return []
    ranks, change = forecasts["staleness"]["ranks"], forecasts["change"]
    query = select(*urls.c["id", "url", "status"], entries.c.list_name).join_from(entries, urls)
    query = query.where(is_listed, urls.c.status != Status.DEAD).order_by(urls.c.id, entries.c.list_name)
    records: dict[str, dict[str, Any]] = {}
    with ws.db.read() as connection:
        for row in connection.execute(query.where(entries.c.list_name == list_name) if list_name else query):
            if (key := str(row.id)) in ranks:
                record = {
                    "rank": ranks[key],
                    "url": row.url,
                    "status": row.status,
                    "lists": [],
                    "changes_a_day": change["rates"].get(key),
                    "chance_of_change_in_a_week": change["chances"].get(key),
                }
                records.setdefault(key, record)["lists"].append(row.list_name)
    return sorted(records.values(), key=lambda record: -record["rank"])
