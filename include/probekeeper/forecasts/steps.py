"""Fits and stores the forecasts, and lists URLs in the order that they rank them."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from probekeeper.history.risks import FORECASTS, load_forecasts
from probekeeper.history.status import Status
from probekeeper.store.schema.lists import entries, is_listed
from probekeeper.store.schema.observations import urls
from probekeeper.workspace import Workspace


def fit_forecasts(ws: Workspace) -> dict[str, Any]:
    """Fits and stores the forecasts, and returns a summary."""
    # The report reads the summary from this module, and must not pay for the forests.
    from probekeeper.forecasts.inputs import load_labels, load_listed_urls, read_pasts
    from probekeeper.forecasts.ranking import forecast

    listed = load_listed_urls(ws)
    labels = load_labels(ws, listed)
    removed = read_pasts(ws, {url_id: listed[url_id] for url_id in labels.removed_on})
    fitted = forecast(
        ((past, labels.removed_on[past.url_id]) for past in removed), read_pasts(ws, listed), labels.kept_on
    )
    fitted["staleness"]["removals_in_git"] = labels.removals_in_git
    FORECASTS.save(ws.snapshots, {"fitted_at": ws.now(), **fitted})
    return summary_of(fitted)


def summary_of(forecasts: Mapping[str, Any]) -> dict[str, Any]:
    """Returns how well each model did, without its scores."""
    return {
        model: {name: value for name, value in forecasts[model].items() if not isinstance(value, dict)}
        for model in ("staleness", "change")
    }


def going_stale(ws: Workspace, list_name: str | None = None) -> list[dict[str, Any]]:
    """Returns the listed URLs that are not dead yet, likeliest to go stale first."""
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
