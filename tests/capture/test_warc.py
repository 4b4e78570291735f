import gzip
import io
from dataclasses import replace
from datetime import UTC, timedelta

import pytest
from fastwarc.warc import ArchiveIterator as FastIterator
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from warcio.archiveiterator import ArchiveIterator

from probekeeper.capture import warc
from probekeeper.capture.files.archive_file import ArchiveFile
from probekeeper.capture.revisits import original_of, repeats, with_body
from probekeeper.capture.snapshot import Cause, DnsAnswer, Failure, FollowUp, Response, Snapshot, Stage, TlsFacts
from probekeeper.errors import StoreError
from tests.support.capturing import NOW, fault

URL, HOME = "http://a.example/", "https://a.example/home"
HEADERS = (("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked"), ("ETag", '"1"'))
HOP = Response(URL, 301, (("Location", HOME),))
FINAL = Response(HOME, 200, HEADERS, b"<p>Hello\r\n\r\nagain", "", "127.0.0.1", TlsFacts("TLSv1.3", names=("a",)))
RENDER = Snapshot(URL, NOW, hops=(Response(HOME, 200, body=b"<p>DOM"),))
FIRST = Snapshot(
    URL, NOW, hops=(HOP, FINAL), dns=(DnsAnswer("a.example", ("::1",)),), follow_ups={FollowUp.RENDER: RENDER}
)
SAME = replace(FIRST, captured_at=NOW + timedelta(1), follow_ups={})
BARE_304 = Snapshot(URL, NOW + timedelta(2), hops=(HOP, Response(HOME, 304)), not_modified=True)
FAILED = Snapshot(URL, NOW + timedelta(3), failure=Failure(Stage.DNS, Cause.NO_SUCH_NAME, URL))
ORIGINAL = original_of(FIRST)
LATER = b"".join(warc.encode(snapshot, ORIGINAL) for snapshot in (SAME, BARE_304, FAILED))
FILE = warc.warcinfo() + warc.encode(FIRST, None) + LATER


def test_warcio_reads_and_checks_the_records():
    records = ArchiveIterator(io.BytesIO(FILE), check_digests="raise")
    read = [(record.rec_type, record.rec_headers, record.content_stream().read()) for record in records]
    kinds = "warcinfo metadata response response resource metadata response revisit metadata response revisit metadata"
    assert [kind for kind, _, _ in read] == kinds.split()
    assert len({fields["WARC-Record-ID"] for _, fields, _ in read}) == len(read)
    _, stored, body = read[3]
    assert body == FINAL.body
    revisits = [fields for kind, fields, _ in read if kind == "revisit"]
    assert [fields["WARC-Profile"].rpartition("/")[2] for fields in revisits] == [
        "identical-payload-digest",
        "server-not-modified",
    ]
    for fields in revisits:
        assert fields["WARC-Refers-To"] == stored["WARC-Record-ID"]
        assert fields["WARC-Refers-To-Date"] == stored["WARC-Date"]
        assert fields["WARC-Payload-Digest"] == stored["WARC-Payload-Digest"]


def test_fastwarc_checks_every_digest():
    assert [record.verify_block_digest() for record in FastIterator(io.BytesIO(FILE), parse_http=False)] == [True] * 12


@pytest.mark.parametrize("snapshot", [SAME, BARE_304, with_body(BARE_304, FIRST)], ids=["same", "304", "filled 304"])
def test_a_repeat_is_stored_without_its_body_and_read_with_it(snapshot):
    data = warc.encode(snapshot, ORIGINAL)
    assert b"Hello" not in gzip.decompress(data)
    assert warc.decode(data, lambda: FIRST) == with_body(snapshot, FIRST)


@pytest.mark.parametrize("change", [{"status": 404}, {"url": URL}, {"body": b"other"}])
def test_any_difference_is_no_repeat(change):
    assert not repeats(replace(FIRST, hops=(HOP, replace(FINAL, **change))), ORIGINAL)


def test_our_own_files_work_as_archives(tmp_path):
    (tmp_path / "all.warc.gz").write_bytes(FILE)
    with ArchiveFile(tmp_path / "all.warc.gz") as archive:
        assert archive.urls() == [URL]
        expected = [FIRST, SAME, with_body(BARE_304, FIRST), FAILED]
        assert archive.snapshots(URL) == [replace(snapshot, origin="all.warc.gz") for snapshot in expected]
    (tmp_path / "live").write_bytes(warc.warcinfo() + LATER)
    with ArchiveFile(tmp_path / "live") as archive:
        snapshots = archive.snapshots(URL)
    assert list(map(fault, snapshots)) == ["archive/not_archived", "archive/not_archived", "dns/no_such_name"]
    assert snapshots[0].origin != "live"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:50] + b"rot" + data[53:],
        lambda data: gzip.compress(gzip.decompress(data).replace(b'"format":1', b'"format":9')),
    ],
    ids=["empty", "cut", "rotten", "newer"],
)
def test_a_snapshot_that_cannot_be_read_is_a_store_error(spoil):
    with pytest.raises(StoreError):
        warc.decode(spoil(warc.encode(FIRST, None)), None)


TEXT = st.sampled_from(["", "a", "a b: c", "خبر", "\0\n", "\r\n\r\nWARC/1.1", "Content-Length", "\udc80"])
RESPONSES = st.builds(
    Response,
    TEXT.map(URL.__add__),
    st.integers(200, 999),
    st.lists(st.tuples(TEXT, TEXT), max_size=2).map(tuple),
    st.binary(max_size=20),
    st.sampled_from(["", "media", "time"]),
)
VISITS = st.builds(
    Snapshot,
    TEXT,
    st.datetimes(timezones=st.just(UTC)),
    hops=st.lists(RESPONSES, max_size=2).map(tuple),
    failure=st.none() | st.builds(Failure, st.sampled_from(Stage), st.sampled_from(Cause), TEXT, TEXT),
)


@settings(derandomize=True, deadline=None, max_examples=40, phases=[Phase.generate])
@given(VISITS, st.dictionaries(st.sampled_from(FollowUp), VISITS, max_size=2))
def test_any_snapshot_comes_back_exactly(visit, follow_ups):
    snapshot = replace(visit, follow_ups=follow_ups)
    data = warc.encode(snapshot, None)
    assert warc.decode(data, None) == snapshot
    records = 1 + sum(len(each.hops) for each in (snapshot, *follow_ups.values()))
    assert sum(1 for _ in ArchiveIterator(io.BytesIO(data), check_digests="raise")) == records
