"""Loads a memento (RFC 7089): the part that the Wayback Machine and other Memento archives share."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urljoin, urlsplit

from probekeeper.capture.archives.base import ArchivedCapture, NoEvidenceError
from probekeeper.capture.bodies import is_media, read_body
from probekeeper.capture.snapshot import Response
from probekeeper.http_dates import http_date
from probekeeper.patterns import compile_possessive
from probekeeper.services.client import ServiceClient
from probekeeper.services.exchange import Reply
from probekeeper.urls import host_of

_LINK = compile_possessive(r'<([^<>\s]*+)>((?:\s*+;\s*+[\w*-]++\s*+=\s*+(?:"[^"<]*+"|[^\s";,<]*+))*+)')
_PARAMETER = re.compile(r';\s*+([\w*-]++)\s*+=\s*+(?:"([^"]*+)"|([^\s";,]*+))')


class HeaderLink(NamedTuple):
    url: str
    relations: frozenset[str]
    parameters: dict[str, str]


def parse_links(text: str) -> Iterator[HeaderLink]:
    for match in _LINK.finditer(text):
        parameters = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(match[2])}
        yield HeaderLink(match[1], frozenset(parameters.get("rel", "").lower().split()), parameters)


_MAX_ARCHIVE_REDIRECTS = 5
_REPLAY_ADDRESS = re.compile(r"(https?://.+?/)(\d{14})(?:[a-z]{2}_)?/(https?):/+(.+)", re.IGNORECASE)
_ORIGINAL_HEADER = "x-archive-orig-"
_FAULT_HEADER = "x-archive-wayback-runtime-error"
# These describe bytes that we no longer hold, or are taken from the archive's own headers.
_REPLACED_HEADERS = frozenset({"content-encoding", "content-length", "transfer-encoding", "content-type", "location"})
_EXCLUSION = re.compile(r"(Administrative|Robot)AccessControlException|URL has been excluded")


class ReplayAddress(NamedTuple):
    """PREFIX/TIMESTAMP/URL, as Wayback, OpenWayback and pywb all write it."""

    prefix: str
    at: datetime
    url: str

    def written(self, raw: bool = True) -> str:
        """The address as text. A raw one gives the body without the archive's banner and rewritten links."""
        return f"{self.prefix}{self.at:%Y%m%d%H%M%S}{'id_' if raw else ''}/{self.url}"


class NotHeldError(NoEvidenceError):
    """The archive has nothing at that address."""


def parse_address(address: str) -> ReplayAddress | None:
    match = _REPLAY_ADDRESS.match(address)
    at = match and parse_timestamp(match[2])
    return ReplayAddress(match[1], at, f"{match[3]}://{match[4]}") if match and at else None


def parse_timestamp(digits: str) -> datetime | None:
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=UTC) if len(digits) == 14 else None
    except ValueError:
        return None


def is_exclusion(reply: Reply) -> bool:
    """Whether the archive withholds this one site. Wayback shows the index of some publishers only after a login."""
    said = reply.headers.get(_FAULT_HEADER, "") + reply.text
    return _EXCLUSION.search(said) is not None or (reply.status == 403 and "requires authorization" in said)


def load_memento(
    client: ServiceClient, address: str, url: str, check_date: Callable[[datetime], None], *, raw: bool = True
) -> tuple[ArchivedCapture, Response]:
    """Loads one capture, following redirects only inside the archive at `address`."""
    for _ in range(_MAX_ARCHIVE_REDIRECTS):
        if parts := parse_address(address):
            check_date(parts.at)
            address, url = parts.written(raw), parts.url
        reply = client.get(address, is_answer=_is_final, wants_body=_is_not_media)
        if at := http_date(reply.headers.get("memento-datetime", "")):
            check_date(at)
            url = _original_url(reply) or url
            return ArchivedCapture(at, url, address), _as_site_sent_it(reply, url)
        if not 300 <= reply.status < 400:
            if reply.status in (400, 404):
                raise NotHeldError(f"the archive does not have it (HTTP {reply.status})")
            if reply.status in (410, 451) or _FAULT_HEADER in reply.headers or is_exclusion(reply):
                raise NoEvidenceError(f"the archive cannot play it (HTTP {reply.status})")
            # This may be a ban on our address, or a portal in the way, so the capture is not written off.
            raise client.error(f"answered HTTP {reply.status} with something other than a capture")
        address = _nearer_capture(address, reply.location)
    raise NoEvidenceError("the archive keeps redirecting")


def _nearer_capture(address: str, location: str) -> str:
    here, there = parse_address(address), parse_address(location)
    if here and there:
        return there._replace(prefix=here.prefix).written()
    if host_of(location) == host_of(address) and urlsplit(location).netloc == urlsplit(address).netloc:
        return location
    raise NoEvidenceError("the archive redirects to the live web")


def _is_final(reply: Reply) -> bool:
    """Whether a retry is pointless. A captured 503 is the site's, not the archive's."""
    is_fault = _FAULT_HEADER in reply.headers or is_exclusion(reply)
    return "memento-datetime" in reply.headers or (is_fault and reply.status != 429)


def _is_not_media(head: Reply) -> bool:
    return not is_media(head.headers.get("content-type", ""))


def _original_url(reply: Reply) -> str:
    links = parse_links(reply.headers.get("link", ""))
    return next((link.url for link in links if "original" in link.relations and host_of(link.url)), "")


def _as_site_sent_it(reply: Reply, url: str) -> Response:
    headers = [
        (original, value)
        for name, value in reply.headers.items()
        if (original := name.removeprefix(_ORIGINAL_HEADER)) != name and original not in _REPLACED_HEADERS
    ]
    if "content-type" in reply.headers:
        headers.append(("content-type", reply.headers["content-type"]))
    if location := reply.location:
        rewritten = parse_address(location)
        headers.append(("location", rewritten.url if rewritten else urljoin(url, reply.headers["location"])))
    body, truncated = read_body([reply.body], reply.headers.get("content-type", ""))
    return Response(url, reply.status, tuple(headers), body, truncated or reply.truncated)
