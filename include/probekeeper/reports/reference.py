"""Keeps the sample of the web at large in the private store, as plain data."""

from collections.abc import Mapping, Sequence
from typing import Any

from probekeeper.reports.leanings import WebSample
from probekeeper.store.documents import StoredDocument
from probekeeper.topics import current
from probekeeper.workspace import Workspace

_REFERENCE = StoredDocument("models/reference.json", version=1, made_by="reference")


def save_reference(ws: Workspace, source: str, pages: Sequence[Mapping[str, Any]]) -> None:
    """Each page has its `url` and the counts of its `words`."""
    _REFERENCE.save(ws.snapshots, {"source": source, "drawn_on": ws.now().date(), "pages": pages})


def load_reference(ws: Workspace) -> WebSample | None:
    """The stored sample under the newest topics; None if none was drawn."""
    stored = _REFERENCE.load(ws.snapshots)
    if stored is None:
        return None
    models = current.load_models(ws)
    pages = [models.topic_weights(page["words"]) for page in stored["pages"]] if models else []
    return WebSample(f"the web at large ({stored['source']}, {stored['drawn_on']})", pages)
