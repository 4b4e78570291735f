import gzip
import io
import json
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from probekeeper.capture.archives import commoncrawl
from probekeeper.capture.archives.base import NoEvidenceError, play
from probekeeper.capture.archives.memento import TimeMapArchive
from probekeeper.capture.archives.replay import parse_links
from probekeeper.capture.archives.wayback import Wayback, index_service, replay_service
from probekeeper.capture.bodies import MAX_PAGE_BYTES
from probekeeper.errors import ServiceError
from tests.support.archive_server import ArchiveServer, moment
from tests.support.crawl_server import CommonCrawl, warc_member
from tests.support.stand_in import Answer, StandIn

pytestmark = pytest.mark.usefixtures("no_waiting")

URL = "http://news.example/"
SINCE, UNTIL = moment("2019-01-01"), moment("2024-01-01")
DATED = {"memento-datetime": "Wed, 15 Jan 2020 00:00:00 GMT"}


@pytest.fixture
def opened(enter, configured):
    def open_archive(kind):
        server = enter(CommonCrawl() if kind == "commoncrawl" else ArchiveServer())
        if kind == "commoncrawl":
            ws = configured(**server.settings)
            return server, commoncrawl.CommonCrawl(ws.db, ws.settings)
        ws = configured(wayback_url=server.url)
        if kind == "wayback":
            return server, Wayback(ws.db, ws.settings)
        return server, TimeMapArchive(ws.db, ws.settings, server.timemap)

    return open_archive


every_archive = pytest.mark.parametrize("kind", ["wayback", "timemap", "commoncrawl"])


def captures_of(archive, url=URL):
    return [capture for part in archive.index(url, SINCE) for capture in part.captures]


def first_snapshot(archive, url=URL):
    return play(archive, url, min(captures_of(archive, url)), UNTIL)


@every_archive
def test_redirects_and_refreshes_are_followed_inside_the_archive(opened, kind):
    server, archive = opened(kind)
    server.add(URL, "2018-01-15", "too old")
    server.add(URL, "2020-01-15", status=301, location="https://news.example/")
    server.add(
        "https://news.example/", "2020-01-16", '<meta http-equiv="refresh" content="0; url=//new.example/a?b=c">'
    )
    server.add("https://new.example/a?b=c", "2020-01-20", "the page")
    snapshot = first_snapshot(archive)
    assert [hop.url for hop in snapshot.hops] == [URL, "https://news.example/", "https://new.example/a?b=c"]
    assert (snapshot.url, snapshot.captured_at, snapshot.final.body) == (URL, moment("2020-01-15"), b"the page")
    assert captures_of(archive, "http://never-seen.example/") == []


@every_archive
def test_a_redirect_into_a_gap_or_a_circle_is_no_evidence(opened, kind):
    server, archive = opened(kind)
    server.add(URL, "2020-01-15", status=302, location="http://other.example/")
    server.add("http://other.example/", "2022-01-15", "For sale, two years later")
    server.add("http://a.example/", "2020-01-15", status=302, location="http://b.example/")
    server.add("http://b.example/", "2020-01-15", status=302, location="http://a.example/")
    for url in URL, "http://a.example/":
        with pytest.raises(NoEvidenceError):
            first_snapshot(archive, url)


@every_archive
def test_images_are_not_kept_and_pages_are_bounded(opened, kind):
    server, archive = opened(kind)
    server.add(URL, "2020-01-15", b"x" * (MAX_PAGE_BYTES + 10))
    server.add("http://mislabelled.example/", "2020-01-15", b"\x89PNG\r\n" + bytes(100))
    page, image = (first_snapshot(archive, url).final for url in (URL, "http://mislabelled.example/"))
    assert (len(page.body), page.truncated) == (MAX_PAGE_BYTES, "length")
    assert (image.body, image.truncated) == (b"", "media")


def test_wayback_does_not_read_the_body_of_an_image(opened):
    server, archive = opened("wayback")
    server.add(URL, "2020-01-15")
    [capture] = captures_of(archive)
    # Reading it would fail: the promised bytes never come.
    server.answer = lambda _: Answer("", headers=DATED | {"content-type": "video/mp4", "content-length": 10**9})
    assert play(archive, URL, capture, UNTIL).final.truncated == "media"


def test_a_captured_fault_is_the_sites_but_a_bare_one_is_the_archives(opened):
    server, archive = opened("wayback")
    server.add(URL, "2020-01-15")
    [capture] = captures_of(archive)
    server.script += [Answer("busy", 503, DATED), Answer("", 302, {"location": URL}), Answer("banned", 403)]
    assert play(archive, URL, capture, UNTIL).final.status == 503
    with pytest.raises(NoEvidenceError, match="live web"):
        play(archive, URL, capture, UNTIL)
    with pytest.raises(ServiceError, match="403"):
        play(archive, URL, capture, UNTIL)


def test_waybacks_index_is_paged_and_survives_damaged_rows(opened):
    server, archive = opened("wayback")
    server.page_size = 2
    for month in range(1, 6):
        server.add(URL, f"2020-0{month}-15", status=503 if month == 2 else 200)
    assert [capture.at.month for capture in captures_of(archive)] == [1, 3, 4, 5]
    revisit = "k 20200115000000 http://news.example:80/ warc/revisit - D -"
    rows = f"k 20201399000000 {URL} text/html 200 D 1\nrubbish\n{revisit}"
    server.script += [Answer(rows), Answer("<html>Temporarily offline</html>")]
    assert [(capture.at, capture.url) for capture in captures_of(archive)] == [(moment("2020-01-15"), URL)]
    with pytest.raises(ServiceError, match="other than an index"):
        captures_of(archive)
    server.answer = lambda _: Answer(f"{rows}\n\nthe-same-key-for-ever\n")
    with pytest.raises(ServiceError, match="more than 20 pages"):
        captures_of(archive)


def test_the_pace_is_what_the_internet_archive_asks_for(workspace):
    assert [round(60 / service("").interval) for service in (index_service, replay_service)] == [24, 480]
    by_timemap = TimeMapArchive(workspace.db, workspace.settings, "https://web.archive.org/web/timemap/link/")
    assert by_timemap._index.service.name == index_service("").name


@pytest.mark.parametrize("ending", ["link", "link/", "link/{url}", f"link/{URL}"])
def test_every_way_to_write_a_timemaps_address(enter, workspace, ending):
    server = enter(ArchiveServer())
    for url in URL, "http://other.example/":
        server.add(url, "2020-01-15", "raw")
    archive = TimeMapArchive(workspace.db, workspace.settings, f"{server.url}/web/timemap/{ending}")
    assert first_snapshot(archive).final.body == b"raw"
    assert len(captures_of(archive, "http://other.example/")) == (URL not in ending)


def test_a_paged_timemap_with_opaque_addresses_and_a_private_one(opened):
    server, archive = opened("timemap")
    dated = f'rel="memento"; datetime="{DATED["memento-datetime"]}"'
    server.script += [
        Answer(f'<http://localhost:9/admin>; {dated}, </page2>; rel="timemap"; type="application/link-format"'),
        Answer(f'</m/a;b,c>; {dated}, </m/undated>; rel="memento"; datetime="soon", </page2>; rel="timemap"'),
        Answer("the page", headers=DATED),
        Answer("<html>Welcome</html>"),
    ]
    assert first_snapshot(archive).final.body == b"the page"
    assert [request.target for request in server.requests[1:]] == ["/page2", "/m/a;b,c"]
    with pytest.raises(ServiceError, match="other than a TimeMap"):
        captures_of(archive)


@pytest.mark.parametrize(("kind", "most"), [("timemap", 50), ("wayback", 20)])
def test_an_index_that_pages_without_end_is_given_up(opened, kind, most):
    server, archive = opened(kind)
    row = f"example,news)/ 20200115000000 {URL} text/html 200 DIGEST 100"

    def next_page(_request):
        count = len(server.requests)
        return Answer(f'</page{count}>; rel="timemap"' if kind == "timemap" else f"{row}\n\nkey{count}")

    server.answer = next_page
    with pytest.raises(ServiceError, match=f"more than {most} pages"):
        captures_of(archive)


def test_an_archive_without_raw_bodies_is_asked_as_its_timemap_says(opened):
    server, archive = opened("timemap")
    server.add(URL, "2020-01-15", "the page")
    usual = server.answer
    server.answer = lambda request: Answer("", 404) if "id_" in request.target else usual(request)
    assert first_snapshot(archive).final.body.endswith(b"the page")


def test_a_real_timemap_served_as_a_file(enter, workspace, corpus):
    server = enter(StandIn())
    text = (corpus / "archives" / "5mementos.link").read_text().replace("http://localhost:2016", server.url)
    server.answer = lambda _: Answer(text)
    archive = TimeMapArchive(workspace.db, workspace.settings, f"{server.url}/saved.link")
    [part] = archive.index("https://memento.us/", moment("2014-01-01"))
    assert [capture.at.year for capture in part.captures] == [2014, 2014, 2016, 2016]
    assert captures_of(archive) == []


def test_a_real_common_crawl_record(corpus):
    data = (corpus / "archives" / "whirlwind.warc.gz").read_bytes()
    records = ArchiveIterator(io.BytesIO(data))
    offset = next(records.get_record_offset() for record in records if record.rec_type == "response")
    response = commoncrawl.read_record(data[offset:], URL)
    assert (response.status, response.truncated) == (200, "")
    assert response.body.rstrip().endswith(b"</html>")


@pytest.mark.parametrize("piece", ["<", "<a>;", '<a>;b="', "<a> ", ";b=c"])
def test_link_format_takes_no_time_over_hostile_text(piece):
    assert not any(link.relations for link in parse_links("<a>" + piece * 30_000))


def test_common_crawl_asks_for_byte_ranges_and_never_for_an_image(opened):
    server, archive = opened("commoncrawl")
    server.add("http://image.example/", "2020-01-15", b"GIF89a", mime="image/gif")
    server.add(URL, "2020-01-15", "not found", status=404)
    assert first_snapshot(archive, "http://image.example/").final.truncated == "media"
    assert not any("range" in request.headers for request in server.requests)
    server.script.append(Answer("Please reduce your request rate.", 503))
    [capture] = captures_of(archive)
    assert play(archive, URL, capture, UNTIL).final.status == 404
    server.script += [Answer("the whole file"), Answer(b"damaged", 206), Answer("<html>No such page</html>", 404)]
    with pytest.raises(ServiceError, match="part of a file"):
        play(archive, URL, capture, UNTIL)
    with pytest.raises(NoEvidenceError, match="damaged"):
        play(archive, URL, capture, UNTIL)
    with pytest.raises(ServiceError, match="404"):
        captures_of(archive)


def test_common_crawls_own_list_of_crawls_is_read(opened, corpus):
    server, archive = opened("commoncrawl")
    listed = json.loads((corpus / "api-replies" / "commoncrawl-collinfo.json").read_text())
    server.script.append(Answer([*listed, {"id": "CC-MAIN-2099-10"}, {"id": "../x"}]))
    assert [crawl.id for crawl in archive.crawls][-2:] == [listed[0]["id"], "CC-MAIN-2099-10"]
    assert len(archive.crawls) == len(listed) + 1
    assert all(crawl.end - crawl.start > timedelta() for crawl in archive.crawls)


def test_a_sample_of_common_crawl_has_one_page_a_site_and_repeats_with_its_seed(enter, configured):
    server = enter(CommonCrawl())
    for number in range(60):
        server.add(f"http://www{number}.site{number // 2}.{'org' if number < 20 else 'com'}/", "2020-01-15")
    server.add("http://gone.com/", "2020-01-15", status=404)
    ws = configured(**server.settings)

    def sample(count, seed):
        return commoncrawl.sample_urls(ws.db, ws.settings, count, seed=seed, suffixes=("com", "org", "net"))

    assert sample(7, seed=1) == sample(7, seed=1) != sample(7, seed=2)
    assert len(sample(7, seed=1)) == 7
    assert sorted(int(url.split(".")[1][4:]) for url in sample(100, seed=1)) == list(range(30))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(0, 160), st.integers(0, 10), st.binary(max_size=6))
def test_a_damaged_record_is_a_response_or_no_evidence(at, removed, inserted):
    record = gzip.decompress(warc_member(URL, "the page"))
    with suppress(NoEvidenceError):
        assert commoncrawl.read_record(gzip.compress(record[:at] + inserted + record[at + removed :]), URL).url == URL
