"""What the lab is built from: sites, zones, and scenarios with their right verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from tests.support import subjects

# Addresses where no server can be reached: the first fails at once, and the second swallows every packet.
NO_ROUTE = "93.185.0.1"
SILENT = "93.185.0.2"


@dataclass(frozen=True)
class Page:
    body: str | bytes = ""
    status: int = 200
    headers: Mapping[str, str] | None = None
    content_type: str = "text/html; charset=utf-8"


@dataclass(frozen=True)
class Site:
    """A host that nginx serves. Its address goes into its domain's zone, which is made if no `Zone` describes it."""

    host: str
    # By path; "*" stands for every other, which otherwise gets nginx's 404. Default: an article at "/".
    pages: Mapping[str, Page | str] | None = None
    _: KW_ONLY
    # What port 80 serves, if it differs.
    http_pages: Mapping[str, Page | str] | None = None
    ports: Sequence[int] = (80, 443)
    # "valid", "expired", "wrong name", "untrusted", or "none", which refuses the handshake.
    certificate: str = "valid"
    # Default: one IPv4 address of its own.
    addresses: Sequence[str] = ()
    # More directives for its server block.
    nginx: str = ""
    # The bytes that answer every request, in place of nginx.
    raw: bytes | None = None

    @property
    def name(self):
        return self.host.encode("idna").decode()


@dataclass(frozen=True)
class Zone:
    """A second-level domain, delegated from its top-level domain."""

    name: str
    # Lines of a zone file.
    records: Sequence[str] = ()
    _: KW_ONLY
    name_server: str = "ns1.lab-hosting.net"
    # "lame": its server does not know it. "servfail": its server cannot load it.
    # "filtered": the system's resolver says that it does not exist.
    fault: str | None = None


class Archived(NamedTuple):
    """A capture that pywb holds."""

    url: str
    day: str
    page: Page


class Scenario:
    """A listed URL, its right verdict, and the sites and zones that it needs.

    `reason` is a part of the reason given, which shows that the verdict came about in the way meant.
    `proxied` is the right verdict through a proxy; without it, the URL is left out of those runs.
    `listed_as` is the URL after import, if that has to respell it.
    """

    def __init__(self, name, url, verdict, *parts, reason="", proxied=None, listed_as=None):
        self.name, self.url, self.verdict, self.parts = name, url, verdict, parts
        self.reason, self.proxied, self.listed_as = reason, proxied, listed_as or url


def article(seed, subject="nature"):
    return subjects.page(subject, seed)


def redirect(target, status=301):
    return Page(status=status, headers={"Location": target})


def raw_reply(body, *headers, status="200 OK"):
    body = body.encode() if isinstance(body, str) else body
    head = [f"HTTP/1.1 {status}", "Content-Type: text/html", f"Content-Length: {len(body)}", "Connection: close"]
    return "\r\n".join([*head, *headers, "", ""]).encode("latin-1") + body
