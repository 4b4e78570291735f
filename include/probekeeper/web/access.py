"""Who is asking, and whether the request really came from the app's own pages."""

import hashlib
import hmac
from dataclasses import dataclass
from urllib.parse import quote, unquote

from fastapi import HTTPException, Request

# Another site's page cannot send a header of its own without a CORS permission, which is never given.
OWN_HEADER = "x-probekeeper"
COOKIE = "probekeeper_curator"


@dataclass(frozen=True, slots=True)
class Curator:
    name: str
    may_decide: bool = True


def require_own_page(request: Request) -> None:
    if OWN_HEADER not in request.headers or request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise HTTPException(403, "This request did not come from the review app's own pages.")


class TokenLogin:
    """The login of the app when it runs alone: one token, and the name that each curator gives with it."""

    def __init__(self, token: str, default_name: str) -> None:
        self._token = token
        self._default_name = default_name

    def session_for(self, token: str, name: str) -> str:
        """Returns the cookie's value. It does not hold the token, since every port on localhost sees cookies."""
        if not hmac.compare_digest(token.encode("utf-8", "replace"), self._token.encode()):
            raise HTTPException(
                401, f"{'That is not' if token else 'Sign in with'} the token that probekeeper serve printed."
            )
        encoded = quote(" ".join(name.split())[:80] or self._default_name, safe="", errors="replace")
        return f"{encoded}:{self._signature(encoded)}"

    def __call__(self, request: Request) -> Curator:
        encoded, _, signature = request.cookies.get(COOKIE, "").rpartition(":")
        if not hmac.compare_digest(signature.encode(), self._signature(encoded).encode()):
            raise HTTPException(401, "Sign in with the token that probekeeper serve printed.")
        return Curator(unquote(encoded))

    def _signature(self, encoded_name: str) -> str:
        return hmac.new(self._token.encode(), encoded_name.encode(), hashlib.sha256).hexdigest()
