"""Reads the stored forecasts, which steer the schedule. `forecasts` fits them."""

from collections.abc import Mapping
from typing import Any

from probekeeper.store.documents import StoredDocument
from probekeeper.workspace import Workspace

FORECASTS = StoredDocument("models/forecasts.json", version=1, made_by="stale")


def load_forecasts(ws: Workspace) -> dict[str, Any] | None:
    """Returns the stored forecasts, if any. Scores are keyed by URL id, as text."""
    return FORECASTS.load(ws.snapshots)


def load_risks(ws: Workspace) -> Mapping[int, float]:
    """Returns each URL's risk from 0 to 1, by id. Empty if the forecasts were never fitted."""
    stored = load_forecasts(ws)
    return {int(url_id): risk for url_id, risk in stored["risks"].items()} if stored else {}
