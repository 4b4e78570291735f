"""Tells the operator's webhook what needs a person."""

import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from probekeeper.logs import escaped
from probekeeper.settings.loading import salvage_setting
from probekeeper.urls import without_credentials
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

Event = Literal["publishing_held", "metadata_expiring", "cycle_failed", "guard_tripped", "proposals_waiting"]


def alert(ws: Workspace, event: Event, message: str) -> None:
    """Sends an alert, and never raises: a webhook that is down must not stop a cycle."""
    if ws.settings.webhook_url:
        _post(ws.settings.webhook_url.get_secret_value(), event, message, ws.now())


def alert_failure(message: str, *, home: Path | None = None, webhook_url: str | None = None) -> None:
    """Sends an alert without a workspace, since the failure may be that the settings cannot be read."""
    if url := webhook_url or salvage_setting("webhook_url", home):
        _post(url, "cycle_failed", message, datetime.now(UTC))


def _post(url: str, event: Event, message: str, at: datetime) -> None:
    from probekeeper.services.exchange import ExchangeError, download

    # "text" is the key that Slack, Mattermost and Rocket.Chat show.
    body = {"event": event, "text": f"probekeeper: {escaped(without_credentials(message))}", "at": at.isoformat()}
    try:
        download(url, post=body, seconds=10, max_bytes=0)
    except ExchangeError as error:
        log.warning("The webhook %s. Check webhook_url.", error)
