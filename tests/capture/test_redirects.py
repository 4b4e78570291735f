import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.capture.redirects import next_url
from probekeeper.capture.snapshot import Response
from probekeeper.capture.targets import LONGEST_REQUEST, parse_target, wire_url

HERE = "http://a.example/dir/page"
GO = '<meta http-equiv="refresh" content="0; url=/next">'
NEXT = "http://a.example/next"


def page(body, status=200, **headers):
    return Response(HERE, status, tuple((k.replace("_", "-"), v) for k, v in headers.items()), body.encode())


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (GO, NEXT),
        ("<META CONTENT='3;URL=\"Up\"' HTTP-EQUIV=Refresh />", "http://a.example/dir/Up"),
        ("<meta http-equiv=refresh content=0;/next>", NEXT),
        ("<meta http-equiv=refresh content=\"0.5, url = '/next'\">", NEXT),
        ('<meta http-equiv=refresh content="0;url=/next?a=1&amp;b=2&copy=3">', NEXT + "?a=1&b=2&copy=3"),
        (f"<!-- x --><noscript></noscript><script>1</script><meta name=refresh>{GO}", NEXT),
        (GO.replace("0;", "30;"), NEXT),
        (GO.replace("0;", "30;") + "<p>Real news.</p>" * 500, None),
        (GO.replace("0;", "900;"), None),
        (f"<noscript>{GO}</noscript>", None),
        (f"<!--[if lt IE 9]>{GO}<![endif]-->", None),
        (f"<script>document.write('{GO}')</script>", None),
        ('<meta http-equiv="refresh" content="5">', None),
        ('<meta http-equiv="refresh" content="0;url=page#top">', None),
        ('<meta http-equiv="refresh" content="0;url=javascript:go()">', None),
    ],
    ids=range(15),
)
def test_meta_refresh(body, expected):
    assert next_url(page(body)) == expected


def test_a_refresh_starts_from_the_pages_base():
    assert next_url(page('<base href="//b.example/x/">' + GO.replace("/next", "y"))) == "http://b.example/x/y"
    assert next_url(page('<base href="//b.example/x/"><meta http-equiv="refresh" content="5">')) is None


def test_a_refresh_in_an_old_encoding_is_followed_only_if_that_is_declared():
    body = GO.replace("/next", "/я?q=я").encode("cp1251")
    declared = (("Content-Type", "text/html; charset=windows-1251"),)
    assert next_url(Response(HERE, 200, declared, body)) == "http://a.example/%D1%8F?q=%FF"
    assert next_url(Response(HERE, 200, (), body)) is None


def test_only_a_good_page_refreshes():
    assert next_url(page("", Refresh="1;url=/next")) == NEXT
    assert next_url(page(GO, 404)) is None
    assert next_url(page(GO, Content_Type="text/plain")) is None
    assert next_url(page("", 302)) is None


@pytest.mark.parametrize("piece", ["<meta ", '<meta a="', "<!--", "<meta refresh >", "<script ", "<meta ''"])
def test_a_page_of_unfinished_tags_is_scanned_to_its_end(piece):
    assert next_url(page(piece * (60_000 // len(piece)) + "refresh" + "x" * 2**20)) is None


def test_an_overlong_url_is_refused():
    with pytest.raises(ValueError, match="longer"):
        parse_target(HERE + "x" * LONGEST_REQUEST)


PIECES = ["http://", "https://", "a.example", "[", "]", "::1", "@", ":", "80", "\\", "/", "?", "#", "%", "0x7f", "."]
URLS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=8).map("".join)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(URLS)
@pytest.mark.slow
def test_a_url_on_the_wire_is_plain_and_stable(text):
    for url in filter(None, map(wire_url, (text, f"http://{text}", f"http://a.example/{text}"))):
        assert url.isascii()
        assert url.isprintable()
        assert wire_url(url) == url


@settings(derandomize=True, deadline=None)
@given(URLS)
def test_any_refresh_leads_to_a_web_address_or_nowhere(text):
    target = next_url(page(f"<meta http-equiv=refresh content='0;url={text}'>"))
    assert target is None or wire_url(target) == target
