"""Everything seen in one visit to a URL: enough to judge it again without the network."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

LIVE = "live"


class Stage(StrEnum):
    URL = "url"
    GUARD = "guard"
    PROXY = "proxy"
    DNS = "dns"
    CONNECT = "connect"
    TLS = "tls"
    HTTP = "http"
    BODY = "body"
    REDIRECT = "redirect"
    RENDER = "render"
    ARCHIVE = "archive"


class Cause(StrEnum):
    # Every resolver that answered says so, and a second resolver is among them.
    NO_SUCH_NAME = "no_such_name"
    # One resolver knows no such name, or no address for it; another disagreed, or no second one answered.
    NAME_UNCONFIRMED = "name_unconfirmed"
    # Our resolver gives a private address, and a second resolver a public one.
    FILTERED = "filtered"
    # Our resolver gives a private address, and the second resolvers give none.
    ADDRESS_UNCONFIRMED = "address_unconfirmed"
    # The name exists, and a second resolver has no address for it either.
    NO_ADDRESS = "no_address"
    SERVER_FAILURE = "server_failure"
    PRIVATE_ADDRESS = "private_address"
    TIMEOUT = "timeout"
    REFUSED = "refused"
    RESET = "reset"
    UNREACHABLE = "unreachable"
    # A proxy works, and answered that it could not get through to the host.
    BAD_GATEWAY = "bad_gateway"
    CERTIFICATE = "certificate"
    PROTOCOL = "protocol"
    INVALID = "invalid"
    TOO_MANY = "too_many"
    # The server asked, with Retry-After, for a longer pause than a cycle waits.
    BACKED_OFF = "backed_off"
    NOT_ARCHIVED = "not_archived"
    CRASHED = "crashed"
    OTHER = "other"


class FollowUp(StrEnum):
    """A further look that a verdict may ask for."""

    RENDER = "render"
    # A made-up path beside the listed one.
    SIBLING = "sibling"
    OTHER_SCHEME = "other_scheme"
    # The same URL with "www." added or taken away.
    WWW_TWIN = "www_twin"
    # The URL without a slash that looks added by mistake.
    REPAIR = "repair"
    # The same URL once more.
    REPEAT = "repeat"
    SECOND_VANTAGE = "second_vantage"
    # After a wall the visit is made twice. The one that does not count is kept as one of these.
    FIRST_TRY = "first_try"
    SECOND_TRY = "second_try"


@dataclass(frozen=True, slots=True)
class Failure:
    stage: Stage
    cause: Cause
    # The hop that failed, which after a redirect is not the listed URL.
    url: str
    detail: str = ""


@dataclass(frozen=True, slots=True)
class DnsAnswer:
    host: str
    addresses: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    name_servers: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TlsFacts:
    version: str = ""
    subject: str = ""
    issuer: str = ""
    names: tuple[str, ...] = ()
    not_after: str = ""
    # Why the certificate was not accepted, or empty.
    fault: str = ""


@dataclass(frozen=True, slots=True)
class Response:
    url: str
    status: int
    headers: tuple[tuple[str, str], ...] = ()
    # After transfer and content decoding.
    body: bytes = b""
    # Why the body is not whole: "length", "time", "disconnect", "media" (never downloaded), or empty.
    truncated: str = ""
    address: str = ""
    tls: TlsFacts | None = None

    def header(self, name: str) -> str:
        """The first value of the header with this lower-case name, or ""."""
        return next((value for key, value in self.headers if key.lower() == name), "")


@dataclass(frozen=True, slots=True)
class Snapshot:
    url: str
    captured_at: datetime
    # LIVE for our own fetch, else the archive's name.
    origin: str = LIVE
    # Every response in order, HTTP redirects and meta refreshes included.
    hops: tuple[Response, ...] = ()
    # What ended the visit early, if anything did.
    failure: Failure | None = None
    # One answer per host looked up, the listed host first.
    dns: tuple[DnsAnswer, ...] = ()
    # The server answered 304, and the last hop repeats the earlier capture's response.
    not_modified: bool = False
    # A render's last hop holds the page's final address and its DOM as UTF-8.
    follow_ups: Mapping[FollowUp, "Snapshot"] = field(default_factory=dict)
    # Anything further that was learnt, by name, as plain JSON. It is stored, and a change in it means a new verdict.
    facts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def final(self) -> Response | None:
        """The response that the visit ended on, unless it ended in a failure."""
        return self.hops[-1] if self.hops and self.failure is None else None

    def addresses_passed(self) -> list[str]:
        """Lists every other URL that a probe or a browser would be sent to, reached or not."""
        return self._others(url for look in self.looks(FollowUp.SIBLING) for url in look._places())

    def addresses_touched(self) -> list[str]:
        """Lists every other URL that any look led to, and each DNS alias as a URL. All of them bind a newcomer."""
        looks = list(self.looks())
        aliases = (f"http://{alias.rstrip('.')}/" for look in looks for name in look.dns for alias in name.aliases)
        return self._others([*(url for look in looks for url in look._places()), *aliases])

    def looks(self, but: FollowUp | None = None) -> Iterator["Snapshot"]:
        """Yields this visit and every further look. A second try has further looks of its own."""
        yield self
        for kind, look in self.follow_ups.items():
            if kind is not but:
                yield from look.looks(but)

    def _places(self) -> list[str]:
        return [place.url for place in (*self.hops, self.failure) if place]

    def _others(self, urls: Iterable[str]) -> list[str]:
        return [url for url in dict.fromkeys(urls) if url != self.url and url.startswith(("http://", "https://"))]
