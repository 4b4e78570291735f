"""Puts the app together, around whichever login it is given."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from probekeeper.curation.refusals import ForbiddenError
from probekeeper.errors import ConflictError, InputError, ProbekeeperError
from probekeeper.web import actions, pages, release_pages, sign_in, team, work
from probekeeper.web.access import Curator, TokenLogin
from probekeeper.web.context import identify
from probekeeper.web.templating import render, without_paths
from probekeeper.workspace import Workspace

MAX_REQUEST_BYTES = 10 * 2**20
_STATUSES = {ForbiddenError: 403, InputError: 400, ConflictError: 409, ProbekeeperError: 503}
_HEADERS = {
    # Should captured text ever escape its escaping, it can still run nothing and load nothing.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def create_app(
    open_workspace: Callable[[], Workspace],
    login: Callable[..., Curator | Awaitable[Curator]],
    start_publishing: Callable[[str], None] | None = None,
    start_job: Callable[[int], None] | None = None,
) -> FastAPI:
    """Builds the app. `login` is a FastAPI dependency; `open_workspace` runs for each request that passes it.

    `start_publishing` is called with the curator's name once a decision is saved. `start_job` is given a job's
    id; without it, each job gets a process here.
    """
    app = FastAPI(openapi_url=None)
    app.state.workspace = open_workspace
    app.state.start_publishing = start_publishing
    app.state.start_job = start_job
    app.state.login, app.state.runs_alone = login, isinstance(login, TokenLogin)
    app.dependency_overrides[identify] = login
    for routes in (pages, release_pages, actions, work, team, *[sign_in] * app.state.runs_alone):
        app.include_router(routes.router)
    app.mount("/static", StaticFiles(packages=[("probekeeper.web", "static")]))
    app.middleware("http")(_guard)
    for error in (HTTPException, RequestValidationError, ProbekeeperError):
        app.add_exception_handler(error, _explain)
    return app


async def _guard(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    length = request.headers.get("content-length", "0")
    if "transfer-encoding" in request.headers or not length.isdecimal() or int(length[:20]) > MAX_REQUEST_BYTES:
        response = _explain(request, HTTPException(413, "A request must state its length, of 10 MB at most."))
    else:
        response = await call_next(request)
    response.headers.update(_HEADERS)
    return response


def _explain(request: Request, error: Any) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, str(error.detail)
    elif isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        status, message = 400, f"{problem['loc'][-1]}: {problem['msg']}."
    else:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        message = without_paths(request, str(error))
    if request.method != "GET":
        return JSONResponse({"refused": [message or "Sign in first."]}, status)
    return render(request, "sign_in.html" if status == 401 else "error.html", status, message=message, viewer=None)


_HOST = "127.0.0.1"


def serve(ws: Workspace, port: int, announce: Callable[[str], object]) -> None:
    """Runs the app until interrupted. A token that the operator set is never printed."""
    chosen = ws.settings.review_token
    token = chosen.get_secret_value() if chosen else secrets.token_urlsafe(24)
    app = create_app(lambda: ws, TokenLogin(token))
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
