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

Event = Literal["cycle_failed", "guard_tripped", "proposals_waiting"]

_TIMEOUT_SECONDS = 10


def alert(ws: Workspace, event: Event, message: str) -> None:
    """Never raises: a webhook that is down must not stop a cycle."""
    if ws.settings.webhook_url:
        _post(ws.settings.webhook_url.get_secret_value(), event, message, ws.now())


def alert_failure(message: str, *, home: Path | None = None, webhook_url: str | None = None) -> None:
    """Needs no workspace, since the failure may be that the settings cannot be read."""
    if url := webhook_url or salvage_setting("webhook_url", home):
        _post(url, "cycle_failed", message, datetime.now(UTC))


def _post(url: str, event: Event, message: str, at: datetime) -> None:
    import requests

    # "text" is the key that Slack, Mattermost and Rocket.Chat show.
    body = {"event": event, "text": f"probekeeper: {escaped(without_credentials(message))}", "at": at.isoformat()}
    try:
        with requests.post(url, json=body, timeout=_TIMEOUT_SECONDS, stream=True) as reply:
            if not reply.ok:
                log.warning("The webhook answered %s. Check webhook_url.", reply.status_code)
    except (requests.RequestException, ValueError) as error:
        # The error's own text would give away the URL, which is the webhook's secret.
        log.warning("The webhook could not be reached (%s). Check webhook_url.", type(error).__name__)
