"""The Wayback client against exchanges recorded from the real service, served from loopback."""

import gzip
from datetime import UTC, datetime

import pytest
import yaml

from probekeeper.capture.archives.base import ArchivedCapture, NoEvidenceError, TooLateError, play, shows_something
from probekeeper.capture.archives.replay import parse_timestamp
from probekeeper.capture.archives.wayback import Wayback
from probekeeper.urls import spelling_key
from tests.support.stand_in import Answer, Request, StandIn

pytestmark = pytest.mark.usefixtures("no_waiting")

LONG_AGO, TODAY = datetime(1996, 1, 1, tzinfo=UTC), datetime(2026, 1, 1, tzinfo=UTC)


class Recording(StandIn):
    """Matches a replay by its whole address, and an index query by its resume key."""

    def __init__(self, path):
        super().__init__()
        self.exchanges = yaml.load(path.read_text(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))["interactions"]
        self.served = []

    def answer(self, request):
        for exchange in self.exchanges:
            recorded = Request(exchange["request"]["uri"].removeprefix("https://web.archive.org"), {})
            is_index = request.path == recorded.path == "/cdx/search/cdx"
            same_page = request.params.get("resumeKey") == recorded.params.get("resumeKey")
            if same_page if is_index else request.target == recorded.target:
                response = exchange["response"]
                headers = {name.lower(): values[-1] for name, values in response["headers"].items()}
                for framing in ("transfer-encoding", "content-length", "connection"):
                    headers.pop(framing, None)
                self.served.append(response["body"]["string"])
                return Answer(response["body"]["string"], response["status"]["code"], headers)
        # Some recordings stop after the first page.
        if "resumeKey" in request.params:
            return Answer("")
        return Answer("This request was not recorded.", 418)


@pytest.fixture
def recorded(enter, configured, corpus):
    def open_recording(name):
        server = enter(Recording(corpus / "api-replies" / "wayback" / f"test_{name}.yaml"))
        ws = configured(wayback_url=server.url)
        return server, Wayback(ws.db, ws.settings)

    return open_recording


def replay(archive, url, timestamp, until=TODAY):
    return play(archive, url, ArchivedCapture(parse_timestamp(timestamp), url), until)


@pytest.mark.parametrize(
    ("name", "url", "pages"),
    [
        ("search", "http://nasa.gov/", 1),
        ("search_does_not_repeat_results", "http://energystar.gov/", 1),
        ("search_multipage", "http://cnn.com/", None),
        ("search_with_date", "https://dw.com/", 3),
        ("search_with_filter", "http://nasa.gov/", 1),
        ("search_with_filter_list", "http://nasa.gov/", 1),
        ("search_with_filter_tuple", "http://nasa.gov/topics/aeronautics/", 1),
        ("search_with_timezone", "http://nasa.gov/", 1),
    ],
)
def test_the_index_is_read_to_its_end(recorded, name, url, pages):
    server, archive = recorded(name)
    [part] = archive.index(url, LONG_AGO)
    rows = [line.split() for body in server.served for line in gzip.decompress(body).decode().splitlines()]
    expected = {
        row[1]
        for row in rows
        if len(row) == 7
        and spelling_key(row[2]) == spelling_key(url)
        and (row[4] == "-" or shows_something(int(row[4])))
    }
    assert {f"{capture.at:%Y%m%d%H%M%S}" for capture in part.captures} == expected
    assert expected or "filter" in name
    assert len(server.served) == (pages or len(server.exchanges))
    assert not any(":80/" in capture.url for capture in part.captures)


def test_an_excluded_site_has_no_captures(recorded):
    _, archive = recorded("search_raises_for_blocked_urls")
    assert [part.captures for part in archive.index("https://nationalpost.com/health", LONG_AGO)] == [[]]


def test_a_memento_has_the_sites_own_date_headers_and_body(recorded):
    _, archive = recorded("get_memento")
    snapshot = replay(archive, "https://www.fws.gov/birds/", "20171124151315")
    assert (snapshot.origin, snapshot.captured_at) == ("wayback", datetime(2017, 11, 24, 15, 13, 15, tzinfo=UTC))
    assert (snapshot.final.status, len(snapshot.final.body)) == (200, 122756)
    assert snapshot.final.header("date").startswith("Fri, 24 Nov 2017")
    assert not snapshot.final.header("content-encoding")


@pytest.mark.parametrize(
    ("name", "url", "timestamp", "ending"),
    [
        ("follows_historical_redirects", "http://epa.gov/climatechange", "20200201020357", "signpost/cc.html"),
        ("with_redirects", "https://www.epa.gov/ghgreporting/san5779-factsheet", "20180808094144", "global-warming"),
    ],
)
def test_the_sites_redirects_are_hops_and_the_archives_are_not(recorded, name, url, timestamp, ending):
    _, archive = recorded(f"get_memento_{name}")
    snapshot = replay(archive, url, timestamp)
    first, last = snapshot.hops
    assert (first.status, last.status, first.header("location")) == (301, 200, last.url)
    assert last.url.startswith("https://www.epa.gov/") and last.url.endswith(ending)
    with pytest.raises(TooLateError):
        replay(archive, url, timestamp, until=snapshot.captured_at)


@pytest.mark.parametrize(
    ("name", "url", "timestamp"),
    [
        ("raises_blocked_error", "https://nationalpost.com/health/", "20170929002712"),
        ("raises_no_memento_error", "https://this-is-not-real-url.whatever/", "20170929002712"),
        ("raises_when_memento_is_outside_target_window", "https://www.fws.gov/birds/", "20171101000000"),
        ("should_fail_for_non_playbackable_mementos", "https://www.fws.gov/birds/", "20150509080314"),
    ],
)
def test_exclusions_gaps_and_faults_are_no_evidence(recorded, name, url, timestamp):
    server, archive = recorded(f"get_memento_{name}")
    with pytest.raises(NoEvidenceError):
        replay(archive, url, timestamp)
    assert len(server.served) == 1
