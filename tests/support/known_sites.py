"""A list whose fate is known, of made-up pages or of the corpus's real ones, served by the loopback web."""

import csv
import hashlib
import json
from dataclasses import dataclass

from warcio import ArchiveIterator

from tests.support.scenes import CHALLENGE, NOT_FOUND, PARKED, numbered, site_page
from tests.support.web import Reply


@dataclass
class KnownSites:
    live: list
    challenged: list
    parked: list
    missing: list

    @property
    def staying(self):
        return self.live + self.challenged

    @property
    def all(self):
        return self.staying + self.parked + self.missing


def serve_made_up_sites(web):
    """The dead are few enough to pass the guard against mass retirement."""
    sites = KnownSites(numbered(40), numbered(8, "walled"), numbered(6, "sold"), numbered(4, "lost"))
    for url in sites.live:
        link = f'<a href="{url.replace("//site", "//friend")}">A friend of ours</a></main>'
        web.serve(url, site_page(url).body.replace("</main>", link))
    for urls, reply in ((sites.challenged, CHALLENGE), (sites.parked, PARKED), (sites.missing, NOT_FOUND)):
        for url in urls:
            web.serve(url, reply)
    return sites


def serve_corpus_sites(corpus, web):
    """As `serve_made_up_sites`, with real pages."""
    with (corpus / "pages.csv").open() as file:
        labels = list(csv.DictReader(file))

    def first(count, kind):
        return [row["url"] for row in labels if row["kind"].startswith(kind)][:count]

    sites = KnownSites(
        live=first(40, "ordinary"),
        challenged=first(8, "challenge:"),
        parked=first(3, "parked:sedo") + first(3, "parked:godaddy"),
        missing=first(4, "not-found:plain"),
    )
    with (corpus / "pages.warc.gz").open("rb") as file:
        for record in ArchiveIterator(file):
            url = record.rec_headers["WARC-Target-URI"]
            if record.rec_type == "response" and url in sites.all:
                web.serve(url, Reply(record.content_stream().read(), 404 if url in sites.missing else 200))
    return sites


def latest_release(read, name="xx"):
    """The manifest and a list's URLs, read as a probe would. `read` takes a key and gives bytes."""
    latest = json.loads(read("latest.json"))
    manifest = json.loads(read(latest["manifest"]))
    text = read(f"releases/{latest['version']}/lists/{name}.txt")
    assert hashlib.sha256(text).hexdigest() == manifest["files"][f"lists/{name}.txt"]["sha256"]
    return manifest, text.decode().split()
