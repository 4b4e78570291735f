"""Tells the operator of a forgotten hold, and of metadata that is about to expire."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count, takewhile

import orjson

from probekeeper.publish.publisher import is_held
from probekeeper.publish.releases import current_release
from probekeeper.publish.repository.layout import TIMESTAMP, metadata_key
from probekeeper.services.alerts import Event, alert
from probekeeper.store.documents import StoredDocument
from probekeeper.store.objects import ObjectStore, find_object
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

ROOT_NOTICE = timedelta(days=90)
_FORGOTTEN = timedelta(days=2)
_SENT = StoredDocument("state/reminders.json", 1, "publish")


def timestamp_expiry(store: ObjectStore) -> datetime | None:
    return _expiry(find_object(store, TIMESTAMP))


def expiry_warnings(ws: Workspace) -> Iterator[str]:
    if (expiry := timestamp_expiry(ws.published)) and _is_near(ws, expiry):
        yield (
            f"Probes refuse this store from {expiry:%F %R} UTC on, when its timestamp expires. Run `probekeeper "
            "publish`, and find out why cycles do not renew it."
        )
    roots = list(takewhile(bool, (find_object(ws.published, metadata_key("root", version)) for version in count(1))))
    if roots and (expiry := _expiry(roots[-1])) and expiry < ws.now() + ROOT_NOTICE:
        yield (
            f"Probes refuse this store from {expiry:%F} on, when its TUF root expires. Run `probekeeper rotate-keys`, "
            "with --root-key if that key is offline."
        )


def warn_if_late(ws: Workspace) -> None:
    """Logs that the timestamp which is about to be renewed has run low."""
    if (expiry := timestamp_expiry(ws.published)) and _is_near(ws, expiry):
        log.warning(
            "The timestamp for probes is renewed late: it was good only until %s UTC. "
            "Run cycles more often, or raise timestamp_days.",
            f"{expiry:%F %R}",
        )


def remind_operator(ws: Workspace) -> None:
    """Logs and sends each reminder that is due, once a day."""
    if expiring := " ".join(expiry_warnings(ws)):
        _send(ws, "metadata_expiring", expiring)
    current = current_release(ws.published)
    if current and current.created_at < ws.now() - _FORGOTTEN and is_held(ws.published, current):
        _send(
            ws,
            "publishing_held",
            f"Publishing is held since the rollback of {current.created_at:%F}, so probes get no changes. "
            "Undo what was wrong, then run `probekeeper resume`.",
        )


def _send(ws: Workspace, event: Event, message: str) -> None:
    sent, today = _SENT.load(ws.snapshots) or {}, ws.now().date().isoformat()
    if sent.get(event) != today:
        log.warning("%s", message)
        alert(ws, event, message)
        _SENT.save(ws.snapshots, sent | {event: today})


def _is_near(ws: Workspace, expiry: datetime) -> bool:
    return expiry < ws.now() + timedelta(days=ws.settings.timestamp_days / 4)


def _expiry(metadata: bytes | None) -> datetime | None:
    with suppress(ValueError, LookupError, TypeError):
        return datetime.fromisoformat(orjson.loads(metadata or b"")["signed"]["expires"]).astimezone(UTC)
    return None
