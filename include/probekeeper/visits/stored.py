"""Reads stored snapshots back."""

from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, select

from probekeeper.capture import warc
from probekeeper.capture.snapshot import Snapshot
from probekeeper.errors import StoreError
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.observations import captures
from probekeeper.workspace import Workspace

SNAPSHOT_PREFIX = "warc/"
LOCATION = captures.c["url_id", "captured_at", "warc_key", "warc_offset", "warc_length", "body_captured_at"]


def load_snapshot(ws: Workspace, capture_id: int) -> Snapshot:
    """Reads a snapshot. Raises MissingObjectError if it was pruned or purged, or its file is absent or damaged."""
    return _load_where(ws, captures.c.id == capture_id)


def load_snapshot_at(ws: Workspace, url_id: int, captured_at: datetime) -> Snapshot:
    return _load_where(ws, (captures.c.url_id == url_id) & (captures.c.captured_at == captured_at))


def load_located(ws: Workspace, capture: Row[Any]) -> Snapshot:
    """Reads the snapshot of a row that has the LOCATION columns."""
    if capture.warc_key is None:
        raise MissingObjectError(f"The snapshot of {capture.captured_at:%Y-%m-%d} was pruned or purged.")
    try:
        data = ws.snapshots.get(capture.warc_key, capture.warc_offset, capture.warc_length)
    except StoreError as error:
        # One file that a disk refuses is lost like a damaged one. A server that is down is not.
        if isinstance(error.__cause__, OSError):
            raise MissingObjectError(str(error)) from error
        raise
    try:
        return warc.decode(data, lambda: load_snapshot_at(ws, capture.url_id, capture.body_captured_at))
    except warc.UnreadableError as error:
        raise MissingObjectError(damage_notice(ws, capture.warc_key)) from error


def damage_notice(ws: Workspace, key: str) -> str:
    return f"{ws.snapshots.address(key)} is damaged. Copy it from a backup, or some of its snapshots stay unreadable."


def _load_where(ws: Workspace, condition: ColumnElement[bool]) -> Snapshot:
    with ws.db.read() as connection:
        capture = connection.execute(select(*LOCATION).where(condition)).first()
    if capture is None:
        raise MissingObjectError("There is no such capture.")
    return load_located(ws, capture)
