"""The routes that sign people in and out, when the app runs alone."""

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import JSONResponse, RedirectResponse
from pydantic import BaseModel

from probekeeper.curation.people import SESSION_LASTS, accept_invitation, checked_name, end_session
from probekeeper.errors import InputError
from probekeeper.web.access import COOKIE, require_own_page
from probekeeper.web.context import Changing, Text, Viewing
from probekeeper.web.templating import render

router = APIRouter()
_FROM_OWN_PAGE = [Depends(require_own_page)]


class Credentials(BaseModel):
    token: Text = ""
    name: Text = ""


@router.get("/login")
def follow_link(request: Request, token: str = "") -> Response:
    request.app.state.login.require_token(token)
    # Several people may have been given the link, so each is asked for a name.
    return _as_coordinator(request, RedirectResponse("/name", 303), "")


@router.post("/api/login", dependencies=_FROM_OWN_PAGE)
def sign_in(request: Request, given: Credentials) -> Response:
    request.app.state.login.require_token(given.token.strip() or " ")
    return _as_coordinator(request, JSONResponse({}), given.name)


@router.get("/name")
def name_page(viewer: Viewing) -> Response:
    viewer.rights.require_coordinator()
    return viewer.page("name.html")


@router.post("/api/name")
def give_name(viewer: Changing, given: Credentials) -> Response:
    viewer.rights.require_coordinator()
    return _as_coordinator(viewer.request, JSONResponse({}), given.name)


@router.get("/join")
def join_page(request: Request) -> Response:
    return render(request, "join.html", viewer=None)


@router.post("/api/join", dependencies=_FROM_OWN_PAGE)
def join(request: Request, given: Credentials) -> Response:
    if not (session := accept_invitation(request.app.state.workspace(), given.token.strip())):
        raise HTTPException(
            401,
            "This link has been used, or is too old. Ask the coordinator for a new one. "
            "If it was not you who used it, tell them at once.",
        )
    return _signed_in(request, JSONResponse({}), session, int(SESSION_LASTS.total_seconds()))


@router.post("/api/logout", dependencies=_FROM_OWN_PAGE)
def sign_out(request: Request) -> Response:
    end_session(request.app.state.workspace(), request.cookies.get(COOKIE, ""))
    return _signed_in(request, JSONResponse({}), "", 0)


def _as_coordinator(request: Request, response: Response, name: str) -> Response:
    if name.strip():
        with request.app.state.workspace().db.read() as connection:
            name, person = checked_name(connection, name)
        if person:
            raise InputError(f"{person.name} is the name of a person who was invited. Choose another.")
    return _signed_in(request, response, request.app.state.login.session_for(name.strip()))


def _signed_in(request: Request, response: Response, session: str, seconds: int | None = None) -> Response:
    # Lax, so that a digest's link finds its reader signed in. No GET changes a list.
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, session, seconds, secure=secure, httponly=True, samesite="lax")
    return response
