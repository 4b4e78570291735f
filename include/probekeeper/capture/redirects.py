"""Where a response sends its reader next: a Location or Refresh header, or a meta refresh."""

import html
import re
from urllib.parse import urljoin

from probekeeper.capture.bodies import may_be_html
from probekeeper.capture.snapshot import Response
from probekeeper.capture.targets import wire_url
from probekeeper.patterns import compile_possessive

MAX_REDIRECTS = 20
# A site may send a visitor back to the same URL to see whether a cookie was kept.
MAX_VISITS_TO_ONE_URL = 3
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})

_SCANNED_BYTES = 65_536
_SHORT_DELAY = 10
# A longer wait is followed only from a page too small to be more than a notice.
_LONG_DELAY, _NOTICE_BYTES = 60, 4096

_OPENING = re.compile(rb"<(!--|(?:meta|base|noscript|script|style|textarea|template|title|noframes)(?=[\s/>]))")
_TAG_END = compile_possessive(rb"""(?:[^<>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(r"""([^\s=/>]++)(?:\s*+=\s*+(?:"([^"]*)"|'([^']*)'|([^\s>]*)))?""")
_REFRESH = re.compile(r"\s*+([0-9]{1,9})[0-9.]*+\s*+[;,\s]?\s*+(?:url\s*+=\s*+)?(.*)", re.IGNORECASE | re.DOTALL)
_ENTITY = re.compile(r"&#?\w{1,32};")
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_CHARSET = re.compile(r"""charset\s{0,9}=[\s"']{0,9}([\w-]{1,40})""", re.IGNORECASE)
_MAX_TAG = 4096


def next_url(response: Response) -> str | None:
    """The absolute URL that a browser would go on to. After an HTTP redirect it may be one that cannot be fetched."""
    if response.status in REDIRECT_STATUSES:
        location = response.header("location").strip()
        return _join(response.url, location) if location else None
    if not 200 <= response.status < 300 or not may_be_html(response.header("content-type")):
        return None
    base, content = ("", header) if (header := response.header("refresh")) else _meta_refresh(response.body)
    refresh = _REFRESH.match(content)
    if refresh is None or int(refresh[1]) > (_LONG_DELAY if len(response.body) <= _NOTICE_BYTES else _SHORT_DELAY):
        return None
    written = refresh[2].strip()
    if written[:1] in ("'", '"'):
        written = written[1:].partition(written[0])[0].strip()
    reference = _in_page_encoding(written, response)
    target = wire_url(_join(_join(response.url, base), reference)) if reference else None
    return None if target == wire_url(response.url) else target


def _join(base: str, reference: str) -> str:
    path, mark, query = reference.partition("?")
    try:
        return urljoin(base, path.replace("\\", "/") + mark + query)
    except ValueError:
        return reference


def _in_page_encoding(reference: str, response: Response) -> str:
    """A browser sends the path as UTF-8 and the query as the page has it. Empty if the path cannot be read."""
    path, mark, query = reference.partition("?")
    if not _RAW_BYTE.search(path):
        return reference
    declared = _CHARSET.search(f"{response.header('content-type')} {response.body[:_NOTICE_BYTES].decode('latin-1')}")
    try:
        return path.encode("utf-8", "surrogateescape").decode(declared[1] if declared else "utf-8") + mark + query
    except (LookupError, ValueError):
        return ""


def _meta_refresh(body: bytes) -> tuple[str, str]:
    """The page's base address, and the content of the first refresh that a browser with scripts would obey."""
    lowered = body[:_SCANNED_BYTES].lower()
    last_mention = lowered.rfind(b"refresh")
    base, position = "", 0
    while position < last_mention and (opening := _OPENING.search(lowered, position)):
        position = opening.end()
        if opening[1] not in (b"meta", b"base"):
            position = lowered.find(b"-->" if opening[1] == b"!--" else b"</" + opening[1], position - 2)
            if position < 0:
                break
        elif tag := _TAG_END.match(lowered, position, position + _MAX_TAG):
            if opening[1] == b"base":
                base = base or _attributes(body[position : tag.end() - 1]).get("href", "")
            elif b"refresh" in tag[0]:
                attributes = _attributes(body[position : tag.end() - 1])
                if attributes.get("http-equiv", "").lower() == "refresh":
                    return base, attributes.get("content", "")
            position = tag.end()
    return "", ""


def _attributes(tag: bytes) -> dict[str, str]:
    pairs = _ATTRIBUTE.findall(tag.decode("utf-8", "surrogateescape"))
    return {name.lower(): _unescape("".join(values).strip()) for name, *values in reversed(pairs)}


def _unescape(value: str) -> str:
    # Only entities that end in ";": a query's "&copy=1" is no copyright sign.
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
