"""Reads a response body as a page."""

import html as html_escapes
import re

from w3lib.encoding import html_to_unicode

from probekeeper.capture.snapshot import Snapshot
from probekeeper.patterns import compile_possessive
from probekeeper.reading.document import MAX_TEXT_CHARACTERS, Document
from probekeeper.reading.limits import MAX_BYTES, within_limits
from probekeeper.reading.record import Reading
from probekeeper.reading.words import without_controls

_PAGE_TYPES = ("text/html", "application/xhtml+xml")
_VAGUE_TYPES = ("", "text/plain", "application/octet-stream", "application/unknown", "unknown/unknown", "*/*")
_OPENS_AS_HTML = compile_possessive(
    rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff|\s)*+(?:<\?xml[^>]*+>\s*+)?"
    rb"<(?:!doctype\s+html|!--|(?:html|head|body|title|meta|script|style|link|frameset|iframe|div|table|center|font"
    rb"|h1|br|p|a|b)[\s/>])",
    re.IGNORECASE,
)
_FILE_SIGNATURES = (b"%PDF-", b"\x89PNG", b"GIF87a", b"GIF89a", b"\xff\xd8\xff", b"PK\x03\x04", b"\x7fELF", b"OggS\0")


def read_page(url: str, body: bytes, content_type: str = "") -> Reading:
    """Reads any bytes at all. What lies past a limit is left unread, and the reading is marked partial."""
    encoding, html = html_to_unicode(content_type, body[:MAX_BYTES], url=without_controls(url))
    if b"\0" in body:  # Far quicker to find in bytes than in text.
        html = html.replace("\0", "")
    if _media_type(content_type) == "text/plain" and not _opens_as_html(body):
        markup, was_cut = f"<pre>{html_escapes.escape(html[:MAX_TEXT_CHARACTERS])}", len(html) > MAX_TEXT_CHARACTERS
    else:
        markup, was_cut = within_limits(html)
    document = Document(markup)
    meta = document.meta()
    text = document.text()
    return Reading(
        url=url,
        encoding=encoding,
        byte_count=len(body),
        html=html,
        title=document.title(),
        description=meta.get("description") or meta.get("og:description", ""),
        text=text,
        meta=meta,
        partial=was_cut or document.was_too_deep or len(body) > MAX_BYTES or len(text) >= MAX_TEXT_CHARACTERS,
        document=document,
    )


def read_snapshot(snapshot: Snapshot) -> Reading | None:
    """The page that the visit ended on; None if it ended in a failure or on a file, such as robots.txt or an image."""
    response = snapshot.final
    if response is None or response.truncated == "media":
        return None
    content_type = response.header("content-type")
    return read_page(response.url, response.body, content_type) if is_page(response.body, content_type) else None


def is_page(body: bytes, content_type: str) -> bool:
    media_type = _media_type(content_type)
    if media_type in _PAGE_TYPES:
        return not body.startswith(_FILE_SIGNATURES)
    return media_type in _VAGUE_TYPES and _opens_as_html(body)


def _media_type(content_type: str) -> str:
    return content_type.replace(",", ";").partition(";")[0].strip().lower()


def _opens_as_html(body: bytes) -> bool:
    return _OPENS_AS_HTML.match(body[:2048].replace(b"\0", b"")) is not None
