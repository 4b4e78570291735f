"""pywb, with the pasts of a few sites. It stands on a private address, as an operator's own archive does."""

import io
from http import HTTPStatus

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from tests.lab.model import Archived, Page, article, redirect
from tests.lab.plan import TOOLS
from tests.lab.scenarios import FOR_SALE

ADDRESS = "10.0.0.8"
TIMEMAP = f"http://{ADDRESS}:8080/web/timemap/link/"

STEADY, SOLD, REARRANGED = "https://steady-herald.org/", "http://sold-gazette.com/", "http://rearranged-post.net/"
DAYS = ("2021-01-10", "2021-02-10", "2021-03-10", "2021-04-10")
CAPTURES = {
    STEADY: [Page(article(STEADY))] * 4,
    SOLD: [Page(article(SOLD)), *[Page(FOR_SALE)] * 3],
    REARRANGED: [Page(article(REARRANGED)), *[redirect(f"{REARRANGED}news")] * 3],
    f"{REARRANGED}news": [Page(article(REARRANGED))] * 4,
}


def add_archive(plan, archived):
    content = io.BytesIO()
    writer = WARCWriter(content)
    own = [Archived(url, day, page) for url, pages in CAPTURES.items() for day, page in zip(DAYS, pages, strict=True)]
    for url, day, page in own + archived:
        headers = [("Content-Type", page.content_type), *(page.headers or {}).items()]
        head = StatusAndHeaders(f"{page.status} {HTTPStatus(page.status).phrase}", headers, "HTTP/1.1")
        body, date = page.body.encode(), {"WARC-Date": f"{day}T12:00:00Z"}
        writer.write_record(
            writer.create_warc_record(
                url, "response", io.BytesIO(body), len(body), warc_headers_dict=date, http_headers=head
            )
        )
    warc = plan.write("pywb/collections/web/archive/past.warc.gz", content.getvalue())
    index = plan.write("pywb/collections/web/indexes/index.cdxj", "")
    programs = TOOLS / "pywb" / "bin"
    plan.serve(
        "pywb",
        ADDRESS,
        8080,
        [programs / "cdx-indexer", "--cdxj", "--sort", "--output", index, warc],
        [programs / "wayback", "--bind", ADDRESS, "--port", 8080],
    )
