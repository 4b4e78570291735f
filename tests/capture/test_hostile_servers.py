import gzip
import socket
import tracemalloc
import zlib
from contextlib import suppress

import brotli
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.capture.bodies import MAX_FILE_BYTES, MAX_PAGE_BYTES, UndecodableError, read_body, zstd
from probekeeper.capture.live.http_client import MAX_HEADER_BYTES, MAX_HEADERS
from tests.support.capturing import PAGE, fault, fetch, held_port
from tests.support.web import Reply, endless, hang, raw, reset

URL = "http://a.example/"
BODY = PAGE.encode()
SKIPPED = b"\x53\x2a\x4d\x18\x03\0\0\0abc"
PACKERS = {
    "gzip": lambda data: gzip.compress(data, 1),
    "deflate": lambda data: zlib.compress(data, 1),
    "br": lambda data: brotli.compress(data, quality=2),
    "zstd": zstd.compress,
}


def visit(web, handler, **settings):
    web.serve(URL, handler)
    return fetch(URL, **settings)


@pytest.mark.parametrize(
    ("coding", "packed"),
    [
        *((name, pack(BODY)) for name, pack in PACKERS.items()),
        ("deflate", zlib.compress(BODY, wbits=-15)),
        ("gzip, br", brotli.compress(gzip.compress(BODY))),
        ("gzip", gzip.compress(BODY) + b"trailing rubbish"),
        ("gzip", gzip.compress(BODY[:9]) + gzip.compress(b"") + gzip.compress(BODY[9:]) + b"\n"),
        ("zstd", SKIPPED + zstd.compress(BODY[:9]) + SKIPPED + zstd.compress(BODY[9:]) + SKIPPED),
        ("gzip, br, zstd", b"".join(zstd.compress(bytes([byte])) for byte in brotli.compress(gzip.compress(BODY)))),
        ("gzip", BODY),
        ("utf-8", BODY),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bodies_are_decoded(web, coding, packed):
    final = visit(web, Reply(packed, headers={"Content-Encoding": coding})).final
    assert (final.body, final.truncated) == (BODY, "")


@pytest.mark.parametrize("coding", PACKERS)
@pytest.mark.slow
def test_a_bomb_is_unpacked_only_to_the_limit(web, coding):
    bomb = Reply(PACKERS[coding](b" " * 12 * MAX_PAGE_BYTES), headers={"Content-Encoding": coding})
    tracemalloc.start()
    final = visit(web, bomb).final
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(final.body), final.truncated) == (MAX_PAGE_BYTES, "length")
    assert peak < 8 * MAX_PAGE_BYTES


@pytest.mark.parametrize("coding", ["br", "zstd", "gzip, gzip, gzip, gzip, gzip"])
def test_a_body_that_cannot_be_decoded_is_no_evidence(web, coding):
    assert fault(visit(web, Reply(b"\xff" * 99, headers={"Content-Encoding": coding}))) == "body/protocol"


@pytest.mark.parametrize("coding", ["gzip", "zstd"])
def test_frames_share_one_limit_and_the_last_must_be_whole(coding):
    pack = PACKERS[coding]
    body, truncated = read_body([pack(b" " * 2**20) * 50], "text/html", coding)
    assert (len(body), truncated) == (MAX_PAGE_BYTES, "length")
    assert read_body([pack(b"") * 30_000], "text/html", coding) == (b"", "length")
    assert read_body([pack(BODY) + pack(BODY)[:-5]], "text/html", coding)[1] == "disconnect"


def test_an_endless_body_stops_at_the_limit(web):
    final = visit(web, endless(b"<p>more</p>" * 9999)).final
    assert (len(final.body), final.truncated) == (MAX_PAGE_BYTES, "length")


def test_an_endless_stream_that_decodes_to_nothing_stops_too(web):
    empty_blocks = endless(b"\0\0\0\xff\xff" * 20000, headers={"Content-Encoding": "deflate"}, start=b"\x78\x01")
    assert visit(web, empty_blocks).final.truncated == "length"


@pytest.mark.slow
def test_a_drip_ends_at_the_time_limit(web):
    snapshot = visit(web, endless(b"x", pause=0.02), fetch_timeout=1)
    assert (fault(snapshot), snapshot.hops[0].truncated) == ("body/timeout", "time")


def test_silence_and_endless_redirect_delays_time_out(web):
    assert fault(visit(web, hang, fetch_timeout=0.3)) in ("http/timeout", "proxy/timeout")
    web.serve("http://b.example/*", lambda request: Reply("", 302, {"Location": request.path + "x"}, delay=0.1))
    assert fetch("http://b.example/", fetch_timeout=0.3).failure.cause == "timeout"


def test_a_name_that_resolves_but_never_connects_times_out(dns, direct):
    dns.add("inside-only.example", "127.0.0.1")
    # With its queue full, a listener drops new connections as a firewall would.
    with held_port(is_listening=True) as port, socket.create_connection(("127.0.0.1", port)):
        snapshot = fetch(f"http://inside-only.example:{port}/", fetch_timeout=0.7, **direct)
    assert (fault(snapshot), snapshot.dns[0].addresses) == ("connect/timeout", ("127.0.0.1",))


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (reset, "http/reset"),
        (raw(b"SSH-2.0-server\r\n\r\n"), "http/protocol"),
        (Reply(headers={"X-Long": "x" * 10 * MAX_HEADER_BYTES}), "http/protocol"),
        (Reply(headers=[("X-Many", "x")] * 200 * MAX_HEADERS), "http/protocol"),
        (Reply(BODY[:40], headers={"Content-Encoding": "identity", "Set-Cookie": "x" * 20_000}), None),
        (raw(Reply().head(999) + BODY[:40]), "body/reset"),
        (Reply(gzip.compress(BODY)[:40], headers={"Content-Encoding": "gzip"}), "body/reset"),
        (raw(Reply().head(999) + BODY), None),
        (raw(b"HTTP/1.0 200 OK\nContent-Type: text/html\nX-Latin: \xe9\n\n" + BODY), None),
    ],
    ids=["reset", "no http", "long", "many", "big cookie", "half", "half gzip", "wrong length", "old server"],
)
def test_broken_responses(web, handler, expected):
    assert fault(visit(web, handler)) == expected


def test_a_servers_words_cannot_steer_a_terminal(web):
    assert visit(web, raw(b"\x1b[2J\x07 nonsense\r\n\r\n")).failure.detail.isprintable()


@pytest.mark.parametrize(
    ("content_type", "start"),
    [("image/png", b""), ("Video/MP4", b""), ("text/html", b"\xff\xd8\xff\xe0"), ("", b"\0\0\0\x18ftypmp42")],
)
def test_images_and_video_are_never_downloaded(web, content_type, start):
    final = visit(web, endless(b"x" * 20, 0.5, {"Content-Type": content_type}, start)).final
    assert (final.status, final.body, final.truncated) == (200, b"", "media")


def test_a_file_needs_only_to_answer(web):
    final = visit(web, endless(b"x" * 9999, headers={"Content-Type": "application/pdf"})).final
    assert (len(final.body), final.truncated) == (MAX_FILE_BYTES, "length")
    assert visit(web, Reply(b"\0\1", headers={"Content-Type": "application/dns-message"})).final.body == b"\0\1"
    assert visit(web, Reply("Disallow:", headers={"Content-Type": "text/plain"})).final.body == b"Disallow:"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(max_size=300), st.sampled_from(list(PACKERS)), st.integers(1, 40))
def test_a_body_may_arrive_in_any_pieces(text, coding, size):
    body = f"<p>{text}".encode()
    frames = [body[:2], body[2:size], body[max(2, size) :]] if coding in ("gzip", "zstd") else [body]
    packed = b"".join(map(PACKERS[coding], frames))
    pieces = [packed[start : start + size] for start in range(0, len(packed), size)]
    assert read_body(pieces, "text/html", coding) == (body, "")


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(list(PACKERS)), st.integers(0, 60), st.binary(max_size=50))
def test_rubbish_is_decoded_within_the_limit_or_refused(coding, kept, rubbish):
    with suppress(UndecodableError):
        assert len(read_body([PACKERS[coding](BODY)[:kept], rubbish], "", coding)[0]) <= MAX_PAGE_BYTES
