"""Who is asking, and whether the request really came from the app's own pages."""

import hashlib
import hmac
from dataclasses import dataclass
from urllib.parse import quote, unquote

from fastapi import HTTPException, Request

from probekeeper.curation.people import COORDINATOR, person_in_session
from probekeeper.curation.rights import ALL_RIGHTS, Rights

# Another site's page cannot send a header of its own without a CORS permission, which is never given.
OWN_HEADER = "x-probekeeper"
COOKIE = "probekeeper_curator"


@dataclass(frozen=True, slots=True)
class Curator:
    name: str
    may_decide: bool = True
    # None for an Airflow login: it has the rights that it was given here, or else those that `may_decide` says.
    rights: Rights | None = None


def require_own_page(request: Request) -> None:
    if OWN_HEADER not in request.headers or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "This request did not come from the review app's own pages.")


class TokenLogin:
    """The login of the app when it runs alone: the coordinator's token, or the session of an invited person."""

    def __init__(self, token: str, default_name: str = COORDINATOR) -> None:
        self._token = token
        self._default_name = default_name

    def require_token(self, token: str) -> None:
        if not hmac.compare_digest(token.encode("utf-8", "replace"), self._token.encode()):
            raise HTTPException(401, "That is not the coordinator's token." if token else "")

    def session_for(self, name: str) -> str:
        """Returns the coordinator's cookie. It does not hold the token, since every port on localhost sees cookies."""
        encoded = quote(name or self._default_name, safe="")
        return f"{encoded}:{self._signature(encoded)}"

    def __call__(self, request: Request) -> Curator:
        encoded, is_signed, secret = request.cookies.get(COOKIE, "").rpartition(":")
        if is_signed and hmac.compare_digest(secret.encode(), self._signature(encoded).encode()):
            return Curator(unquote(encoded), rights=ALL_RIGHTS)
        if secret and not is_signed and (person := person_in_session(request.app.state.workspace(), secret)):
            return Curator(person.name, rights=person.rights)
        raise HTTPException(401, "You have been signed out." if secret else "")

    def _signature(self, encoded_name: str) -> str:
        return hmac.new(self._token.encode(), encoded_name.encode(), hashlib.sha256).hexdigest()
