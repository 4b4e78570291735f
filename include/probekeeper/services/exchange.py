"""Sends HTTP requests to anything but a listed site, within limits of time and size. It needs no database."""

import socket
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote, urljoin

import requests
import urllib3.exceptions
from requests.adapters import HTTPAdapter

from probekeeper.errors import ServiceError
from probekeeper.services.proxies import Proxies
from probekeeper.urls import host_of, is_ip
from probekeeper.version import __version__

_Result = TypeVar("_Result")

DNS_SECONDS = 6
_LONGEST_SILENCE = 90
_MAX_HOPS = 5
_CHUNK_BYTES = 65536


@dataclass(frozen=True, slots=True)
class Reply:
    url: str
    status: int
    # Names are lower case.
    headers: Mapping[str, str]
    body: bytes = b""
    # Why the body is not whole: "length", "unwanted" (never read), or empty.
    truncated: str = ""

    @property
    def text(self) -> str:
        return self.body.decode("utf-8", "replace")

    @property
    def location(self) -> str:
        """Where a redirect leads, or "" if this is none."""
        # Headers arrive as Latin-1, whatever the server meant.
        written = quote(self.headers.get("location", "").encode("latin-1", "replace"), safe="%/:?#[]@!$&'()*+,;=")
        try:
            return urljoin(self.url, written) if written and 300 <= self.status < 400 else ""
        except ValueError:
            return ""


class ExchangeError(ServiceError):
    """No whole reply came. The message quotes nothing that was sent, since that may hold a key."""

    def __init__(self, what_happened: str, *, connected: bool, timed_out: bool = False, status: int = 0) -> None:
        super().__init__(what_happened)
        self.status = status
        self.connected = connected
        self.timed_out = timed_out


class _SystemTrust(HTTPAdapter):
    """Trusts the system's authorities and SSL_CERT_FILE, also where REQUESTS_CA_BUNDLE would take their place."""

    @cached_property
    def _context(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def build_connection_pool_key_attributes(self, *arguments: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments)
        return host, {**pool, "ssl_context": self._context}


class Session(requests.Session):
    def __init__(self, contact: str | None = None) -> None:
        super().__init__()
        who = f" ({quote(contact.strip(), safe=' @:/?=&+,;#%')})" if contact else ""
        self.headers["User-Agent"] = f"probekeeper/{__version__}{who}"
        self.mount("https://", _SystemTrust())

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        # The same choice as for pages. Left alone, requests would look names up here for socks5://.
        proxy = Proxies().choose_for_url(request.url or "")
        options["proxies"] = {"all": proxy.url} if proxy else {}
        return super().send(request, **options)

    def get_redirect_target(self, resp: requests.Response) -> None:
        # Even when told not to follow a redirect, requests would read its body, without limit.
        return None


def download(url: str, *, allow_downgrade: bool = False, session: Session | None = None, **options: Any) -> Reply:
    """Makes an `exchange` succeed, or raises. Follows redirects, but from https to http only if allowed."""
    with nullcontext(session) if session else Session() as session:
        for _ in range(_MAX_HOPS):
            reply = exchange(session, url, **options)
            if not reply.location or (url[:6].lower() == "https:" != reply.location[:6] and not allow_downgrade):
                break
            url = reply.location
    if reply.status >= 300:
        raise ExchangeError(f"answered {reply.status}", connected=True, status=reply.status)
    return reply


def exchange(
    session: Session,
    url: str,
    params: Mapping[str, Any] | None = None,
    headers: Mapping[str, str] | None = None,
    *,
    seconds: float,
    max_bytes: int,
    connect_seconds: float = 30,
    post: Mapping[str, Any] | None = None,
    wants_body: Callable[[Reply], bool] | None = None,
) -> Reply:
    """Sends one GET, or `post` as JSON, and follows no redirect. `wants_body` sees the reply's head."""
    silence = min(seconds, _LONGEST_SILENCE)

    def send() -> Reply:
        options: dict[str, Any] = {"stream": True, "allow_redirects": False, "timeout": (connect_seconds, silence)}
        with session.request("POST" if post else "GET", url, params, headers=headers, json=post, **options) as response:
            named = {name.lower(): value for name, value in response.headers.items()}
            head = Reply(response.url, response.status_code, named)
            if wants_body and not wants_body(head):
                return replace(head, truncated="unwanted")
            body = _read(response, time.monotonic() + seconds, max_bytes)
            return replace(head, body=body[:max_bytes], truncated="length" if len(body) > max_bytes else "")

    try:
        return _within(connect_seconds + silence + seconds, send)
    except (requests.Timeout, urllib3.exceptions.ReadTimeoutError, TimeoutError) as error:
        # urllib3 calls a slow TLS handshake a read timeout, but quotes the limit that ended it.
        in_handshake = connect_seconds != silence and f"timeout={connect_seconds})" in str(error)
        if in_handshake or isinstance(error, requests.ConnectTimeout):
            raise ExchangeError(
                f"did not connect within {connect_seconds:g} s", connected=False, timed_out=True
            ) from None
        limit = seconds if isinstance(error, TimeoutError) else silence
        raise ExchangeError(f"did not answer within {limit:g} s", connected=True, timed_out=True) from None
    except requests.exceptions.ProxyError:
        raise ExchangeError("cannot be reached through the proxy", connected=False) from None
    except requests.exceptions.SSLError:
        raise ExchangeError("cannot be reached over a trusted TLS connection", connected=False) from None
    except requests.exceptions.ConnectionError as error:
        if error.args and isinstance(error.args[0], urllib3.exceptions.ProtocolError):
            raise ExchangeError("closed the connection", connected=True) from None
        raise ExchangeError("cannot be reached", connected=False) from None
    except ValueError:
        raise ExchangeError("cannot be asked: its address or key is malformed", connected=False) from None
    except (requests.RequestException, urllib3.exceptions.HTTPError, OSError):
        raise ExchangeError("sent a broken reply", connected=True) from None


def _read(response: requests.Response, deadline: float, max_bytes: int) -> bytes:
    body = bytearray()
    # read1 returns whatever has come, so a trickle cannot outlast the deadline.
    while len(body) <= max_bytes and (chunk := response.raw.read1(_CHUNK_BYTES, decode_content=True)):
        body += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)


def check_resolver_answers(url: str) -> None:
    """Fails early where DNS is dropped: a look-up takes half a minute there, outside the limit on connecting."""
    host = host_of(url)
    if not host or is_ip(host) or Proxies().choose_for_url(url):
        return
    try:
        _within(DNS_SECONDS, lambda: socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
    except (OSError, UnicodeError) as error:
        if isinstance(error, TimeoutError):
            raise ExchangeError("cannot be reached: DNS does not answer", connected=False) from None


def _within(seconds: float, work: Callable[[], _Result]) -> _Result:
    """Runs `work`, or raises TimeoutError. A socket's own limits stop neither a look-up nor headers that trickle."""
    outcome: Future[_Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result(seconds)
