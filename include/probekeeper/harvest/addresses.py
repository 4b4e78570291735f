"""The form in which a found URL would be listed."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from urllib.parse import urlsplit, urlunsplit

from probekeeper.errors import InputError
from probekeeper.harvest.sources.base import is_web_url
from probekeeper.lists.cleaning import clean_url
from probekeeper.platforms import is_shared_platform
from probekeeper.urls import host_of, is_home_page

# A host on which curators have listed this many inner pages is, to them, a shared platform.
_INNER_PAGES_OF_A_PLATFORM = 3
_TRACKING = re.compile(r"(?:utm_\w+|fbclid|gclid|yclid|msclkid|igshid|mc_[ce]id|at_(?:medium|campaign))(?:=|$)")


def hosts_listed_by_path(listed_urls: Iterable[str]) -> frozenset[str]:
    inner = Counter(_bare_host(url) for url in listed_urls if not is_home_page(url))
    return frozenset(host for host, count in inner.items() if count >= _INNER_PAGES_OF_A_PLATFORM)


def listable_form(url: str, hosts_with_paths: Collection[str] = ()) -> str | None:
    """None for what no list should hold. A censor sees only the host of an https URL, so that loses its path."""
    try:
        if not is_web_url(url) or "@" in urlsplit(url).netloc:
            return None
        parts = urlsplit(clean_url(url))
        if parts.scheme == "https" and not (is_shared_platform(url) or _bare_host(url) in hosts_with_paths):
            path, query = "/", ""
        else:
            path, query = parts.path or "/", "&".join(p for p in parts.query.split("&") if not _TRACKING.match(p))
        default_port = 443 if parts.scheme == "https" else 80
        host = f"[{host_of(url)}]" if ":" in host_of(url) else host_of(url)
        netloc = host if parts.port in (None, default_port) else f"{host}:{parts.port}"
        return clean_url(urlunsplit((parts.scheme, netloc, path, query, "")))
    except (ValueError, InputError):
        return None


def _bare_host(url: str) -> str:
    return host_of(url).removeprefix("www.")
