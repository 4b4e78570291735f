"""Puts the app together, around whichever login it is given."""

import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from probekeeper.errors import ConflictError, InputError, ProbekeeperError
from probekeeper.urls import without_credentials
from probekeeper.web import actions, pages
from probekeeper.web.access import COOKIE, Curator, TokenLogin, require_own_page
from probekeeper.web.context import identify, render
from probekeeper.workspace import Workspace

MAX_REQUEST_BYTES = 10 * 2**20
_HEADERS = {
    # Should captured text ever escape its escaping, it can still run nothing and load nothing.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


class _Credentials(BaseModel):
    token: str
    name: str = ""


def create_app(
    open_workspace: Callable[[], Workspace],
    login: Callable[..., Curator | Awaitable[Curator]],
    start_publishing: Callable[[str], None] | None = None,
) -> FastAPI:
    """Builds the app. `login` is a FastAPI dependency; `open_workspace` runs for each request that passes it.

    `start_publishing` is called with the curator's name once a decision is saved.
    """
    app = FastAPI(openapi_url=None)
    app.state.workspace = open_workspace
    app.state.start_publishing = start_publishing
    app.state.asks_for_token = isinstance(login, TokenLogin)
    app.dependency_overrides[identify] = login
    app.include_router(pages.router)
    app.include_router(actions.router)
    app.mount("/static", StaticFiles(packages=[("probekeeper.web", "static")]))
    app.middleware("http")(_guard)
    for error in (HTTPException, RequestValidationError, ProbekeeperError):
        app.add_exception_handler(error, _explain)
    if isinstance(login, TokenLogin):
        _add_token_routes(app, login)
    return app


def _add_token_routes(app: FastAPI, login: TokenLogin) -> None:
    def signed_in(response: Response, token: str, name: str) -> Response:
        response.set_cookie(COOKIE, login.session_for(token, name), httponly=True, samesite="strict")
        return response

    @app.get("/login")
    def follow_link(token: str = "") -> Response:
        return signed_in(RedirectResponse("/", 303), token, "")

    @app.post("/api/login")
    def sign_in(request: Request, given: _Credentials) -> Response:
        require_own_page(request)
        return signed_in(JSONResponse({}), given.token.strip(), given.name)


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
        status = 400 if isinstance(error, InputError) else 409 if isinstance(error, ConflictError) else 503
        message = without_credentials(str(error))
    if request.method != "GET":
        return JSONResponse({"refused": [message]}, status)
    sign_in = ("token" if request.app.state.asks_for_token else "airflow") if status == 401 else None
    return render(request, "error.html", status, message=message, sign_in=sign_in, curator=None)


_HOST = "127.0.0.1"


def serve(ws: Workspace, port: int, default_name: str, announce: Callable[[str], object]) -> None:
    """Runs the app until interrupted. A token that the operator set is never printed."""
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
