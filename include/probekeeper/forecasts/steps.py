"""Keeps the forecasts that steer the schedule in the private store, as plain data."""

from collections.abc import Mapping
from typing import Any

from probekeeper.history.risks import FORECASTS
from probekeeper.workspace import Workspace


def fit_forecasts(ws: Workspace) -> dict[str, Any]:
    """Fits and stores them, and returns a summary."""
    # Every cycle imports this module for the risks, and must not pay for scikit-learn.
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
    """How each model fared, without its scores."""
    return {
        model: {name: value for name, value in forecasts[model].items() if not isinstance(value, dict)}
        for model in ("staleness", "change")
    }
