"""Makes the scorecard, and publishes it."""

from typing import Any

from sqlalchemy import true

from probekeeper.errors import InputError
from probekeeper.forecasts.steps import summary_of
from probekeeper.history.risks import load_forecasts
from probekeeper.logs import escaped
from probekeeper.publish.writing import put_public
from probekeeper.reports.facts import load_facts
from probekeeper.reports.leanings import load_reference
from probekeeper.reports.page import as_html
from probekeeper.reports.scorecard import build_scorecard
from probekeeper.reports.tables import as_csv, as_json
from probekeeper.store.schema.lists import lists
from probekeeper.workspace import Workspace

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
        files = {name: escaped(render(report)).encode() for name, render in _FILES.items()}
        for folder in (f"reports/{report['as_of']}", "reports"):
            for name, content in files.items():
                put_public(ws.published, f"{folder}/{name}", content)
    return ws.published.address("reports/index.html")
