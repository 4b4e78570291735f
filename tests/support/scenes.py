"""Lists, pages and archives for tests of whole cycles."""

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from probekeeper.categories import CATEGORIES
from probekeeper.curation.lookups import statuses, url_ids, waiting_proposals
from probekeeper.cycle.running import run_cycle
from probekeeper.sample.sites import Site
from probekeeper.workspace import Workspace
from tests.support.web import Reply

START = datetime(2024, 3, 1, 12, tzinfo=UTC)

NOT_FOUND = Reply("<title>404 Not Found</title><h1>Not Found</h1>", 404)
PARKED = Reply("<title>This domain is for sale</title><h1>This domain is for sale</h1><p>Buy this domain.</p>")
CHALLENGE = Reply("<title>Just a moment...</title><p>Checking your browser before accessing the site.</p>", 403)
SEIZED = Reply(
    "<title>This website has been seized</title><h1>This domain has been seized</h1>"
    "<p>by the Federal Bureau of Investigation in accordance with a seizure warrant.</p>"
)
CASINO = Reply(Site("Lucky Spin Casino", "casino", listed=False).home_page(0).html)


def site_page(url, edition=0):
    """A real-looking page that is this URL's own. Editions differ as a news site's days do."""
    name = url.split("/")[2].partition(".")[0].replace("-", " ").title()
    theme = random.Random(name).choice(["health", "rights"])
    return Reply(Site(name, theme, listed=True).home_page(edition).html)


def numbered(count, name="site"):
    return [f"http://{name}{number}.example/" for number in range(count)]


def write_list(path, urls, notes=None, category="NEWS"):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["url", "category_code", "category_description", "date_added", "source", "notes"])
        writer.writerows(
            [url, category, CATEGORIES[category], "2024-01-01", "test", (notes or {}).get(url, "")] for url in urls
        )
    return path


def write_warc(path, captures):
    """`captures` are (url, days after START, Reply)."""
    with path.open("wb") as file:
        writer = WARCWriter(file)
        for url, day, reply in captures:
            body = reply.body.encode() if isinstance(reply.body, str) else reply.body
            headers = [("Content-Type", "text/html; charset=utf-8"), *dict(reply.headers).items()]
            writer.write_record(
                writer.create_warc_record(
                    url,
                    "response",
                    io.BytesIO(body),
                    http_headers=StatusAndHeaders(f"{reply.status} Status", headers, protocol="HTTP/1.1"),
                    warc_headers_dict={"WARC-Date": f"{START + timedelta(days=day):%Y-%m-%dT%H:%M:%SZ}"},
                )
            )
    return path


class Scene:
    """A home with lists, driven through cycles on days counted from START."""

    def __init__(self, folder, **settings):
        self.folder = folder
        self.sources = {}
        self.ws = None
        self._settings = {"browser": "off", "host_delay": 0, "workers": 1}
        self.configure(**settings)

    def configure(self, **settings):
        self._settings |= settings
        offset = self.ws.clock_offset if self.ws else timedelta()
        self.close()
        self.ws = Workspace.open(self.folder / "home", **self._settings)
        self.ws.clock_offset = offset

    def close(self):
        if self.ws:
            self.ws.close()

    def list(self, name, urls, **details):
        self.sources[name] = str(write_list(self.folder / f"{name}.csv", urls, **details))

    def go_to(self, day):
        self.ws.clock_offset = START + timedelta(days=day) - datetime.now(UTC)

    def visit(self, day, visit_all=True):
        # A few seconds more each day, so that jitter never leaves a gap just short of whole days.
        self.go_to(day * 1.001)
        return run_cycle(self.ws, list(self.sources.values()), visit_all=visit_all)

    def replay(self, captures, day):
        archive = write_warc(self.folder / "captures.warc.gz", captures)
        as_of = (START + timedelta(days=day)).date()
        return run_cycle(self.ws, list(self.sources.values()), archive=str(archive), as_of=as_of)

    def status(self, url):
        return next(statuses(self.ws, url_ids(self.ws, [url])))

    def proposals(self):
        return waiting_proposals(self.ws)

    def asked(self):
        return {(proposal["list"], proposal["action"], proposal["url"]) for proposal in self.proposals()}

    def published(self, name="xa"):
        version = json.loads(self.ws.published.get("latest.json"))["version"]
        return self.ws.published.get(f"releases/{version}/lists/{name}.txt").decode().split()


def dying(url, reply=NOT_FOUND, days=(1, 8, 15)):
    return [(url, 0, site_page(url)), *((url, day, reply) for day in days)]
