"""The operator's proxies: which one, if any, a request goes through."""

import base64
import ipaddress
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import quote, unquote, urlsplit

from probekeeper.errors import SettingsError
from probekeeper.urls import is_ip

SOCKS = "socks5h"
_PORTS = {"http": 80, "https": 443, SOCKS: 1080}
_HOST = re.compile(r"[\w.:%-]+")
_MAX_SOCKS_CREDENTIAL = 255


class Place(Protocol):
    @property
    def scheme(self) -> str: ...

    @property
    def host(self) -> str: ...

    @property
    def port(self) -> int: ...


@dataclass(frozen=True, slots=True)
class Proxy:
    # "http", "https" or SOCKS.
    scheme: str
    host: str
    port: int
    user: str | None = field(default=None, repr=False)
    password: str = field(default="", repr=False)

    @property
    def authorization(self) -> str:
        """The value of Proxy-Authorization, or empty."""
        if self.user is None:
            return ""
        return f"Basic {base64.b64encode(f'{self.user}:{self.password}'.encode()).decode()}"

    @property
    def url(self) -> str:
        """With the password, so never show it."""
        credentials = "" if self.user is None else f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@"
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{credentials}{host}:{self.port}"


class Proxies:
    """`only` takes every request. Without it, HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY decide.

    Raises SettingsError for a proxy that cannot be used, since going without it would show the operator's address.
    """

    def __init__(self, only: str | None = None) -> None:
        if only:
            self.by_scheme = dict.fromkeys(("http", "https"), _parse(only.strip(), "second_vantage"))
        else:
            for_all = _from_variable("all_proxy")
            chosen = {scheme: _from_variable(f"{scheme}_proxy") or for_all for scheme in ("http", "https")}
            self.by_scheme = {scheme: proxy for scheme, proxy in chosen.items() if proxy}
        exempt = [] if only else _variable("no_proxy").lower().replace(",", " ").split()
        self._exempts_all = "*" in exempt
        self._exempt_names = {entry.lstrip("*.").rstrip(".") for entry in exempt}
        self._exempt_networks = []
        for entry in exempt:
            with suppress(ValueError):
                self._exempt_networks.append(ipaddress.ip_network(entry.strip("[]"), strict=False))

    def choose(self, place: Place) -> Proxy | None:
        proxy = self.by_scheme.get(place.scheme)
        return None if proxy is None or self._is_exempt(place.host, place.port) else proxy

    def choose_for_url(self, url: str) -> Proxy | None:
        """A malformed URL is exempt from nothing."""
        proxy = self.by_scheme.get(url.partition(":")[0].lower())
        with suppress(ValueError):
            parts = urlsplit(url)
            if proxy and self._is_exempt(parts.hostname or "", parts.port or _PORTS[parts.scheme]):
                return None
        return proxy

    def _is_exempt(self, host: str, port: int) -> bool:
        if self._exempts_all or (f"[{host}]:{port}" if ":" in host else f"{host}:{port}") in self._exempt_names:
            return True
        if is_ip(host):
            return any(ipaddress.ip_address(host) in network for network in self._exempt_networks)
        name = host
        while name and name not in self._exempt_names and f"{name}:{port}" not in self._exempt_names:
            name = name.partition(".")[2]
        return bool(name)


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip() or os.environ.get(name.upper(), "").strip()


def _from_variable(name: str) -> Proxy | None:
    written = _variable(name)
    return _parse(written, name.upper()) if written else None


def _parse(written: str, source: str) -> Proxy:
    try:
        return _read_url(written)
    except ValueError:
        # The value may hold a password, so it is not shown.
        raise SettingsError(
            f"{source} is not a proxy that probekeeper can use, so it stops here. Give it as socks5h://HOST:PORT, "
            "http://HOST:PORT or https://HOST:PORT, with USER:PASSWORD@ before the host if the proxy needs that."
        ) from None


def _read_url(written: str) -> Proxy:
    has_scheme = "://" in written
    parts = urlsplit(written if has_scheme else f"http://{written}")
    # Other programs read socks5 as "look the name up here", which tells the local network every name.
    scheme = SOCKS if parts.scheme == "socks5" else parts.scheme
    rest = (parts.path + parts.query + parts.fragment).strip("/")
    if scheme not in _PORTS or not _HOST.fullmatch(parts.hostname or "") or parts.port == 0:
        raise ValueError("not a proxy's scheme, host and port")
    if "@" in rest or (rest and not has_scheme):
        raise ValueError("what reads as the host is a part of the password or the scheme")
    user, password = parts.username and unquote(parts.username), unquote(parts.password or "")
    if scheme == SOCKS and max(len((user or "").encode()), len(password.encode())) > _MAX_SOCKS_CREDENTIAL:
        raise ValueError("too long for SOCKS")
    return Proxy(scheme, parts.hostname or "", parts.port or _PORTS[scheme], user, password)
