import gzip
import io
import random
import zipfile
from datetime import UTC, datetime

import pytest
from warcio.archiveiterator import ArchiveIterator

from probekeeper.capture import warc
from probekeeper.capture.bodies import MAX_PAGE_BYTES
from probekeeper.capture.files import records
from probekeeper.capture.files.archive_file import ArchiveFile
from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.errors import InputError
from tests.support.capturing import NOW, fault
from tests.support.web import Reply, redirect

A, B = "http://a.example/", "http://b.example/"


def record(url, reply, year=2020, kind="response", **fields):
    block = bytes(Reply(reply) if isinstance(reply, str) else reply)
    extra = "".join(f"WARC-{name.replace('_', '-')}: {value}\r\n" for name, value in fields.items())
    head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nWARC-Date: {year}-01-01T00:00:00Z\r\n{extra}"
    return f"{head}Content-Length: {len(block)}\r\n\r\n".encode() + block + b"\r\n\r\n"


def members(records):
    return b"".join(map(gzip.compress, records))


def wacz(data, compression=zipfile.ZIP_STORED, name="archive/data.warc.gz"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as package:
        package.writestr("datapackage.json", "{}")
        package.writestr(name, data)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def snapshots(data, url=None, until=None):
        (tmp_path / "file").write_bytes(data)
        with ArchiveFile(tmp_path / "file") as archive:
            return [each for listed in ([url] if url else archive.urls()) for each in archive.snapshots(listed, until)]

    return snapshots


def bodies(snapshots):
    return [snapshot.final.body.decode() for snapshot in snapshots]


def test_real_archives_read_as_warcio_reads_them(corpus):
    compared = 0
    for path in [*corpus.glob("archives/*arc"), *corpus.glob("archives/*arc.gz")]:
        with ArchiveFile(path) as archive, path.open("rb") as file:
            for theirs in ArchiveIterator(file, arc2warc=True):
                url = theirs.rec_headers["WARC-Target-URI"] or ""
                if theirs.rec_type in ("response", "resource") and url.startswith("http") and "brotli" not in path.name:
                    body = theirs.content_stream().read()
                    ours = [snapshot.hops[0] for snapshot in archive.snapshots(url)]
                    assert any(body.startswith(hop.body) if hop.truncated else body == hop.body for hop in ours), url
                    compared += 1
    assert compared > 90


@pytest.mark.parametrize(
    ("name", "count"), [("valid_example_1.wacz", 1), ("transfer_compression_brotli.warc.gz", 1), ("example.warc.gz", 2)]
)
def test_real_packages_brotli_and_revisits(corpus, read, name, count):
    pages = bodies(read((corpus / "archives" / name).read_bytes()))
    assert [page.rstrip().endswith("</html>") for page in pages] == [True] * count


def test_real_revisits_need_their_originals(corpus, read):
    first, second = (path.read_bytes() for path in sorted(corpus.glob("archives/BL-*")))
    assert list(map(fault, read(second, "http://data.gov.uk"))) == ["archive/not_archived"]
    before, after = read(second + first, "http://data.gov.uk")
    assert after.final.body == before.final.body != b""


def test_real_redirects_are_followed(corpus, read):
    [snapshot] = read((corpus / "archives/IAH-urls-wget.warc.gz").read_bytes(), "http://www.archive.org/")
    assert ([hop.status for hop in snapshot.hops], snapshot.final.url) == ([302, 301, 200], "https://archive.org/")


@pytest.mark.parametrize("size", [10, 200_000])
@pytest.mark.parametrize(
    "pack",
    [
        b"".join,
        members,
        lambda records: gzip.compress(b"".join(records)),
        lambda records: wacz(members(records)),
        lambda records: wacz(gzip.compress(b"".join(records)), zipfile.ZIP_DEFLATED),
    ],
    ids=["plain", "members", "whole", "wacz", "deflated wacz"],
)
def test_every_packing_reads_alike(read, pack, size, caplog):
    records = [record(A, letter * size, year) for letter, year in zip("cab", (2022, 2020, 2021), strict=True)]
    assert bodies(read(pack(records))) == [letter * size for letter in "abc"]
    assert not caplog.records


@pytest.mark.parametrize(
    ("listed", "matches"),
    [
        *((url, True) for url in ("http://ПРИМЕР.example", "http://xn--e1afmkfd.example:80/#top")),
        *((url, False) for url in ("https://пример.example/", "http://www.пример.example/", "nonsense")),
    ],
)
def test_a_listed_url_finds_its_captures(read, listed, matches):
    snapshots = read(record("<http://xn--e1afmkfd.example/>", "page"), listed)
    assert [snapshot.url for snapshot in snapshots] == [listed] * matches


def test_a_redirect_leads_to_the_nearest_capture_but_never_past_the_date(read):
    data = record(A, redirect(B), 2020) + record(B, "old", 2015) + record(B, "near", 2021) + record(B, "far", 2024)
    assert bodies(read(data, A)) == ["near"]
    assert bodies(read(data, A, datetime(2020, 6, 1, tzinfo=UTC))) == ["old"]
    assert read(data, A, datetime(2019, 1, 1, tzinfo=UTC)) == []


def test_a_chain_that_leaves_the_archive_keeps_its_hops(read):
    data = record(A, redirect(B)) + record(B, '<meta http-equiv="refresh" content="0;url=/lost">')
    [snapshot] = read(data, A)
    assert (fault(snapshot), snapshot.failure.url, len(snapshot.hops)) == ("archive/not_archived", B + "lost", 2)


def test_a_loop_ends_but_a_cookie_bounce_does_not(read):
    assert fault(read(record(A, redirect(B)) + record(B, redirect(A)), A)[0]) == "redirect/too_many"
    assert bodies(read(record(A, redirect(A)) + record(A, "in"))) == ["in", "in"]


def test_a_revisit_repeats_the_response_that_has_its_digest(read):
    revisit = record(A, Reply(), 2022, "revisit", Payload_Digest="sha1:OLD")
    earlier = record(A, "old", Payload_Digest="sha1:OLD") + record(A, "new", 2021, Payload_Digest="sha1:NEW")
    assert bodies(read(earlier + revisit)) == ["old", "new", "old"]
    assert list(map(fault, read(revisit))) == ["archive/not_archived"]


def test_a_not_modified_revisit_repeats_the_latest_response(read):
    revisit = record(A, Reply(status=304), 2022, "revisit", Profile="x/server-not-modified")
    snapshots = read(record(A, "old") + record(A, "new", 2021) + revisit)
    assert (bodies(snapshots), snapshots[2].final.status) == (["old", "new", "new"], 200)


@pytest.mark.parametrize("header", ["Content-Encoding: gzip", "Content-Encoding: br", "Transfer-Encoding: chunked"])
def test_a_body_stored_decoded_under_its_old_header_is_read(read, header):
    assert bodies(read(record(A, f"HTTP/1.1 200 OK\n{header}\n\n<p>Hello".encode()))) == ["<p>Hello"]


def test_limits_and_cut_pages_are_as_in_a_live_fetch(read):
    bomb = Reply(gzip.compress(b" " * 2 * MAX_PAGE_BYTES, 1), headers={"Content-Encoding": "gzip"})
    bombed, cut, garbled = read(record(A, bomb) + record(A, "<p>Ha", Truncated="time") + record(A, b"no HTTP"))
    assert (len(bombed.final.body), fault(cut), fault(garbled)) == (MAX_PAGE_BYTES, "body/timeout", "archive/invalid")


@pytest.mark.parametrize(
    "data", [b"", b"url,category\n", gzip.compress(b"text", mtime=0), wacz(b"x", name="a.txt"), b"PK\3\4"]
)
def test_other_files_are_refused(read, data):
    with pytest.raises(InputError, match=r"not a web archive|is damaged"):
        read(data)


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    for path in tmp_path, tmp_path / "absent":
        with pytest.raises(InputError, match="Cannot read"), ArchiveFile(path):
            pass


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_damage_costs_only_the_damaged_records(read, pack, caplog):
    first, second, third, fourth = (pack(record(A, word * 9)) for word in ("a", "b", "c", "d"))
    assert bodies(read(first + b"rubbish" + second[20:] + third + fourth[:-12])) == ["a" * 9, "c" * 9]
    assert caplog.text.count("is damaged") == 1


def test_an_archive_bomb_is_not_unpacked(read, monkeypatch):
    monkeypatch.setattr(records, "_FREE_BYTES", 0)
    with pytest.raises(InputError, match="200 times"):
        read(wacz(record(A, " " * 2**22), zipfile.ZIP_DEFLATED))


def test_an_endless_header_is_refused(read):
    with pytest.raises(InputError, match="too long"):
        read(b"WARC/1.0\r\nX: " + b"x" * 2**20)


@pytest.mark.slow
def test_mutated_archives_give_snapshots_or_an_input_error(read):
    own = gzip.decompress(warc.encode(Snapshot(B, NOW, hops=(Response(B, 200, (("A", "b"),), b"own"),)), None))
    chunked = Reply(b"2\r\nhi\r\n0\r\n\r\n", headers={"Transfer-Encoding": "chunked"})
    records = [record(A, redirect("/x")), record(A + "x", chunked, Record_ID="1"), own]
    records.append(record(A + "x", b"", 2021, "revisit", Refers_To="1"))
    arc = b"filedesc://a 0 20200101000000 t 0\n\nhttp://a.example/ 0 20200101000000 t 19\nHTTP/1.0 200 OK\n\nhi\n"
    seeds = [b"".join(records), members(records), wacz(members(records)), wacz(own, zipfile.ZIP_DEFLATED), arc]
    chance, readable = random.Random(1), 0
    for _ in range(500):
        data = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice([*b'09\n "[', chance.randrange(256)])
        try:
            snapshots = read(bytes(data))
        except InputError:
            continue
        readable += 1
        assert all(snapshot.final or snapshot.failure for snapshot in snapshots)
    assert readable > 250
