"""A URL as it goes on the wire: only what must be escaped is escaped, as in a browser."""

import ipaddress
import re
import socket
from dataclasses import dataclass
from urllib.parse import quote

from probekeeper.urls import MAX_URL_LENGTH, ascii_host, is_ip

# Logins redirect to URLs that are far longer than any that a list may hold.
LONGEST_REQUEST = 8 * MAX_URL_LENGTH
DEFAULT_PORTS = {"http": 80, "https": 443}

_URL = re.compile(
    r"(?P<scheme>https?)://(?:[^/?#\\]*@)?(?P<host>\[[^/\]]*\]|[^/?#\\:@]*)(?::(?P<port>[0-9]*))?"
    r"(?P<path>[/\\][^?#]*)?(?P<query>\?[^#]*)?(?:#.*)?",
    re.IGNORECASE | re.DOTALL,
)
_NAME = re.compile(r"[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*")
_MUST_ESCAPE = re.compile(r'[^!-~]+|["<>]')


@dataclass(frozen=True, slots=True)
class Target:
    scheme: str
    # Lower case and punycode, or an address in standard form without brackets.
    host: str
    port: int
    # With the query.
    path: str

    @property
    def endpoint(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def authority(self) -> str:
        return self.endpoint.removesuffix(f":{DEFAULT_PORTS[self.scheme]}")

    @property
    def url(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"


def parse_target(url: str) -> Target:
    """Drops the fragment, user and password. Raises ValueError for anything but a sound http or https URL."""
    if len(url) > LONGEST_REQUEST:
        raise ValueError(f"the URL is longer than {LONGEST_REQUEST} characters")
    parts = _URL.fullmatch(url.strip())
    if parts is None:
        raise ValueError("not an http or https URL")
    scheme = parts["scheme"].lower()
    if scheme not in DEFAULT_PORTS:
        raise ValueError("not an http or https URL")
    port = int(parts["port"] or DEFAULT_PORTS[scheme])
    if not 0 < port < 65536:
        raise ValueError("the port is out of range")
    path = (parts["path"] or "/").replace("\\", "/") + (parts["query"] or "")
    return Target(scheme, _standard_host(parts["host"]), port, _MUST_ESCAPE.sub(_escape, path))


def wire_url(url: str) -> str | None:
    """Equal for URLs that make the same request; None for one that makes none."""
    try:
        return parse_target(url).url
    except ValueError:
        return None


def _escape(match: re.Match[str]) -> str:
    return quote(match[0], errors="surrogateescape")


def _standard_host(written: str) -> str:
    if written.startswith("["):
        if "%" in written:
            raise ValueError("the address names a network interface")
        return str(ipaddress.IPv6Address(written[1:-1]))
    host = ascii_host(written)
    if len(host) > 253 or not _NAME.fullmatch(host):
        raise ValueError("the host name is not valid")
    if not is_ip(host):
        return host
    try:
        # The guard must see 0x7f.1 and 2130706433 as what they are.
        return socket.inet_ntoa(socket.inet_aton(host))
    except OSError:
        raise ValueError("the address is not valid") from None
