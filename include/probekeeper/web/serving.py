"""Runs the app alone, on loopback."""

import secrets
import socket
from collections.abc import Callable
from urllib.parse import quote

import uvicorn

from probekeeper.errors import InputError
from probekeeper.web.access import TokenLogin
from probekeeper.web.app import create_app
from probekeeper.workspace import Workspace

_HOST = "127.0.0.1"


def serve(ws: Workspace, port: int, default_name: str, announce: Callable[[str], object]) -> None:
    """Until interrupted. A token that the operator set is never printed."""
    chosen = ws.settings.review_token
    token = chosen.get_secret_value() if chosen else secrets.token_urlsafe(24)
    app = create_app(lambda: ws, TokenLogin(token, default_name))
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from None
    with listener:
        address = f"http://{_HOST}:{listener.getsockname()[1]}/"
        announce(address if chosen else f"{address}login?token={quote(token)}")
        # An access log would record the token in that link.
        config = uvicorn.Config(app, access_log=False, log_level="warning", timeout_graceful_shutdown=3)
        uvicorn.Server(config).run([listener])
