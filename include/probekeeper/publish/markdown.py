"""Text for people about a change: safe Markdown, and links to a URL's past and its blocking."""

import re
from datetime import datetime
from urllib.parse import quote, urlencode

from probekeeper.lists.records import country_of
from probekeeper.logs import printable
from probekeeper.urls import host_of


def wayback_link(url: str, moment: datetime | None = None) -> str:
    when = f"{moment:%Y%m%d%H%M%S}" if moment else "*"
    return f"https://web.archive.org/web/{when}/{quote(url, safe=':/?&=%')}"


def explorer_link(url: str, list_name: str = "") -> str:
    query = {"test_name": "web_connectivity", "domain": host_of(url), "probe_cc": country_of(list_name)}
    return f"https://explorer.ooni.org/search?{urlencode({name: value for name, value in query.items() if value})}"


_MARKUP = re.compile(r"[\\`*_\[\]|~#$]")
# What a renderer would make into a link or a mention even without markup.
_LINKABLE = re.compile(r"((?:https?://|www\.|@)[^\s]*[^\s.,;:)])")


def as_code(text: str) -> str:
    """Formats text as Markdown code, never as a link: a listed URL may be unsafe to open."""
    text = " ".join(printable(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"


def as_text(text: str) -> str:
    """Escapes text as one line of Markdown, to follow other text."""
    parts = _LINKABLE.split(" ".join(printable(text).split()))
    return "".join(as_code(part) if index % 2 else _escaped(part) for index, part in enumerate(parts))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
