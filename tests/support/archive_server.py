"""A loopback stand-in for the Wayback Machine: its index, its replay and its TimeMaps."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import format_datetime
from functools import cached_property
from urllib.parse import urljoin

from probekeeper.urls import spelling_key
from tests.support.stand_in import Answer, StandIn

EXCLUDED = "org.archive.wayback.exception.AdministrativeAccessControlException: Blocked Site Error"
FAULT_HEADER = "X-Archive-Wayback-Runtime-Error"


def moment(at):
    """A datetime, from one or from text such as 2020-01-15."""
    return datetime.fromisoformat(at).replace(tzinfo=UTC) if isinstance(at, str) else at


@dataclass
class Held:
    url: str
    at: datetime
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    # In the index, but replay fails.
    broken: bool = False

    @cached_property
    def key(self):
        return spelling_key(self.url)

    @property
    def mime(self):
        return self.headers["content-type"].partition(";")[0]

    @property
    def stamp(self):
        return f"{self.at:%Y%m%d%H%M%S}"


class ArchiveServer(StandIn):
    """Fill it with `add(url, "2020-01-15", html)`, and set wayback_url to its `url`."""

    def __init__(self):
        super().__init__()
        self.held = []
        self.excluded = set()
        self.page_size = 1000
        self.timemap = f"{self.url}/web/timemap/link/"

    def add(self, url, at, body="", status=200, *, broken=False, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.held.append(
            Held(url, moment(at), body, status, {"content-type": "text/html; charset=utf-8", **named}, broken)
        )

    @property
    def index_queries(self):
        return [request.params["url"] for request in self.requests if request.path == "/cdx/search/cdx"]

    @property
    def replays(self):
        return [request.target for request in self.requests if re.match(r"/web/\d", request.target)]

    def answer(self, request):
        if request.path == "/cdx/search/cdx":
            url, reply = request.params["url"], lambda held: self._index(held, request.params)
        elif match := re.fullmatch(r"/web/timemap/link/(.+)", request.target):
            url, reply = match[1], self._timemap
        elif match := re.fullmatch(r"/web/(\d{14})(id_)?/(.+)", request.target):
            url, reply = match[3], lambda held: self._replay(held, *match.groups())
        else:
            return Answer("Not found", 404)
        if url in self.excluded:
            return Answer(EXCLUDED, 403, {FAULT_HEADER: EXCLUDED})
        wanted = spelling_key(url)
        held = [capture for capture in self.held if capture.key == wanted]
        return reply(sorted(held, key=lambda capture: capture.at))

    def _index(self, held, params):
        digits = int(params.get("collapse", "timestamp:14").partition(":")[2])
        firsts = {}
        for capture in held:
            if params.get("from", "") <= capture.stamp <= params.get("to", "9"):
                firsts.setdefault(capture.stamp[:digits], capture)
        start = int(params.get("resumeKey", 0))
        end = start + min(self.page_size, int(params.get("limit", self.page_size)))
        rows = [
            f"{row.key} {row.stamp} {row.url} {row.mime} {row.status} D 1\n" for row in list(firsts.values())[start:end]
        ]
        return Answer(
            "".join(rows) + (f"\n{end}\n" if end < len(firsts) else ""), headers={"content-type": "text/plain"}
        )

    def _timemap(self, held):
        if not held:
            return Answer("Not found", 404)
        links = [f'<{held[0].url}>; rel="original"'] + [
            f'<{self.url}/web/{capture.stamp}/{capture.url}>; rel="{"first " if capture is held[0] else ""}memento"; '
            f'datetime="{format_datetime(capture.at, usegmt=True)}"'
            for capture in held
        ]
        return Answer(",\n".join(links), headers={"content-type": "application/link-format"})

    def _replay(self, held, stamp, raw, url):
        # Like the real one, it passes over a capture that only redirects to the address asked for.
        held = [capture for capture in held if capture.url == url or capture.headers.get("location") != url]
        if not held:
            return Answer("The Wayback Machine has not archived that URL.", 404)
        asked = datetime.strptime(stamp, "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        nearest = min(held, key=lambda capture: abs(capture.at - asked))
        if nearest.stamp != stamp:
            return Answer("", 302, {"location": f"{self.url}/web/{nearest.stamp}{raw or ''}/{nearest.url}"})
        if nearest.broken:
            return Answer("Sorry.", 503, {FAULT_HEADER: "ResourceNotAvailableException"})
        headers = {f"x-archive-orig-{name}": value for name, value in nearest.headers.items()} | {
            "content-type": nearest.headers["content-type"],
            "memento-datetime": format_datetime(nearest.at, usegmt=True),
            "link": f'<{nearest.url}>; rel="original"',
        }
        if "location" in nearest.headers:
            headers["location"] = f"/web/{stamp}{raw or ''}/{urljoin(nearest.url, nearest.headers['location'])}"
        return Answer(nearest.body if raw else f"<div>Archive banner</div>{nearest.body}", nearest.status, headers)
