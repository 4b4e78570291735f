"""Facts about URLs and hosts. Nothing here rewrites a listed string: the keys are for comparing."""

import ipaddress
import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote_to_bytes, urlsplit

import idna

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

OONI_EXPLORER = "https://explorer.ooni.org/search"

_LOCAL_SUFFIXES = (".localhost", ".local", ".localdomain", ".internal", ".intranet", ".lan", ".home", ".home.arpa")
MAX_URL_LENGTH = 2048
_TRACKING = re.compile(
    r"utm_\w+|\w*clid|_ga|_gl|mc_[ce]id|igshid|at_(?:medium|campaign)|_rdr|guccounter|guce_\w+|\w*sess(?:ion)?_?id",
    re.IGNORECASE,
)
_INDEX_PAGE = re.compile(r"/(?:(?:index|default)\.(?:html?|php|aspx?|jsp)/?)?", re.IGNORECASE)
_NUMERIC_LABEL = re.compile(r"0x[0-9a-f]*|[0-9]+")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


@cache
def _suffixes(only_icann: bool) -> "PublicSuffixList":
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList(only_icann=only_icann)


def ascii_host(host: str) -> str:
    """The host as DNS knows it: lower case, punycode, no final dot. Raises UnicodeError if it has no such form."""
    if not host.isascii():
        host = idna.encode(host, uts46=True).decode("ascii")
    return host.lower().removesuffix(".")


@lru_cache(maxsize=65536)
def host_of(url: str) -> str:
    """The URL's `ascii_host`, or "" if it has none."""
    try:
        return ascii_host(urlsplit(url).hostname or "")
    except ValueError:
        return ""


def bare_host(url: str) -> str:
    return host_of(url).removeprefix("www.")


def is_ip(host: str) -> bool:
    """Whether the host is an address. As in browsers, a numeric last label makes it one: 0x7f.1 is 127.0.0.1."""
    return ":" in host or _NUMERIC_LABEL.fullmatch(host.rpartition(".")[2]) is not None


@lru_cache(maxsize=65536)
def site_of(host: str) -> str:
    """The name that one owner controls: news.bbc.co.uk gives bbc.co.uk, and a.blogspot.com stays whole."""
    return host if is_ip(host) else _suffixes(False).privatesuffix(host) or host


@lru_cache(maxsize=65536)
def platform_of(host: str) -> str:
    """The registered domain, whose servers bear the load: a.blogspot.com gives blogspot.com."""
    return host if is_ip(host) else _suffixes(True).privatesuffix(host) or host


def same_site(url: str, other: str) -> bool:
    return site_of(host_of(url)) == site_of(host_of(other))


def without_tracking(query: str) -> str:
    """Drops the parameters that only identify a visitor or a campaign."""
    return "&".join(pair for pair in query.split("&") if not _TRACKING.fullmatch(pair.partition("=")[0]))


def is_home_page(url: str) -> bool:
    parts = urlsplit(url)
    return not parts.query and _INDEX_PAGE.fullmatch(parts.path or "/") is not None


def spelling_key(url: str) -> str:
    """Equal for URLs that differ only in scheme, www, host case, default port, escapes, fragment or final slash."""
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
    except ValueError:
        return url
    path = quote(unquote_to_bytes(parts.path.encode("utf-8", "replace"))).rstrip("/")
    query = f"?{parts.query}" if parts.query else ""
    return f"{host_of(url).removeprefix('www.')}{port}{path}{query}"


def is_public_address(address: str) -> bool:
    """False for private, loopback, link-local and other special addresses, and for any that is not in standard form."""
    try:
        ip = ipaddress.ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, ipaddress.IPv6Address):
        # These forms carry an IPv4 address, which is where the packets end up.
        carried = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        if carried is not None:
            return is_public_address(str(carried))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def is_private_host(host: str) -> bool:
    """Whether the host alone, with no look-up, shows that it is not on the public internet."""
    if is_ip(host):
        return not is_public_address(host)
    return "." not in host or host.endswith(_LOCAL_SUFFIXES)


def without_credentials(text: str) -> str:
    """The text with the user and password of every URL in it masked, fit for a log or a message."""
    return re.sub(r"(?<=://)[^/\s]*@", "***@", text)
