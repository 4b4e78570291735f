"""The second try, through curl."""

import gzip
import subprocess
import sys

import pytest

from probekeeper.capture.bodies import MAX_PAGE_BYTES
from tests.support.capturing import PAGE, fault, fetch
from tests.support.web import Reply, endless, hang, raw, redirect, reset

URL = "https://a.example/"
BODY = PAGE.encode()
# aiohttp refuses any reply with this.
ODD = {"Served By": "web1"}


def in_turn(*handlers):
    waiting = list(handlers)

    def answer(request):
        handler = waiting.pop(0)
        return handler(request) if callable(handler) else handler

    return answer


@pytest.mark.parametrize("url", [URL, "http://a.example/a/../b?c={d}"])
@pytest.mark.parametrize(
    "reply",
    [
        Reply(PAGE, headers=ODD),
        Reply(PAGE, headers=[("Content-Length", len(BODY))] * 2),
        Reply(PAGE, headers={"X-Policy": "a" * 40_000}),
        Reply(PAGE, headers=[("X-Many", "x")] * 300),
        Reply(gzip.compress(BODY), headers=ODD | {"Content-Encoding": "gzip"}),
        raw(b"HTTP/1.1 103 Early Hints\r\nContent-Type: image/png\r\n\r\n" + bytes(Reply(PAGE, headers=ODD))),
    ],
    ids=["space", "two lengths", "long", "many", "gzip", "early hints"],
)
def test_an_odd_reply_is_read_with_the_same_request(web, url, reply):
    web.serve(url, reply)
    final = fetch(url).final
    assert (final.status, final.body, final.truncated) == (200, BODY, "")
    first, second = web.requests
    assert (first.url, first.is_proxied) == (second.url, second.is_proxied)
    assert next(iter(second.headers)) == "host"
    for name in ("user-agent", "sec-ch-ua", "accept", "accept-encoding", "upgrade"):
        assert first.headers.get(name) == second.headers.get(name)


def test_it_connects_to_the_checked_address_and_reads_no_proxy_itself(site, dns, direct, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    # curl does not know this way to exempt a host.
    monkeypatch.setenv("no_proxy", f"a.example:{site.tls_port}")
    dns.add("a.example", "127.0.0.1")
    site.serve(URL, Reply(PAGE, headers=ODD))
    assert fetch(site.local(URL), **direct).final.address == "127.0.0.1"


def test_no_proxy_does_not_take_it_off_the_second_vantage(site, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    site.proxy_authorization = "Basic dXNlcjpwQHNz"
    site.serve(URL, Reply(PAGE, headers=ODD))
    assert fetch(URL, proxy=f"http://user:p%40ss@127.0.0.1:{site.port}").final.body == BODY


def test_its_redirects_keep_cookies_and_pass_the_guard(web):
    web.serve(URL, Reply("", 302, ODD | {"Location": "/next", "Set-Cookie": "a=b"}))
    web.serve(f"{URL}next", redirect(f"http://127.0.0.1:{web.port}/"))
    assert fault(fetch(URL)) == "guard/private_address"
    assert web.urls == [URL, URL, f"{URL}next"]
    assert web.requests[-1].headers["cookie"] == "a=b"


def test_it_checks_the_certificate(web):
    def change_certificate(request):
        web.certificate_faults["a.example"] = "wrong-name"
        return Reply(PAGE, headers=ODD)

    web.serve(URL, change_certificate)
    assert (fault(fetch(URL)), len(web.requests)) == ("http/protocol", 1)


def test_it_keeps_the_limits_of_size(web):
    web.serve(URL, endless(b"<p>more</p>" * 9999, headers=ODD))
    assert len(fetch(URL).final.body) == MAX_PAGE_BYTES
    web.serve(URL, endless(b"x", 0.5, ODD | {"Content-Type": "video/mp4"}))
    assert fetch(URL).final.truncated == "media"


@pytest.mark.parametrize(
    "second",
    [reset, hang, endless(b"x", 0.05), raw(Reply().head(999) + BODY[:40])],
    ids=["reset", "hang", "drip", "half"],
)
def test_when_it_fails_the_first_failure_stands(web, second):
    web.serve(URL, in_turn(Reply(PAGE, headers=ODD), second))
    snapshot = fetch(URL, fetch_timeout=1.5)
    assert (fault(snapshot), snapshot.hops) == ("http/protocol", ())
    assert set(snapshot.facts) == {"first_try", "second_try"}


@pytest.mark.parametrize(("status", "headers"), [(429, {}), (403, {"Retry-After": "1"})])
def test_a_request_for_a_pause_gets_no_second_try(web, status, headers):
    web.serve(URL, raw(Reply(status=status, headers=headers).head(999) + BODY[:40]))
    assert (fault(fetch(URL)), len(web.requests)) == ("body/reset", 1)


@pytest.mark.parametrize("curve", ["secp384r1", "X25519"])
def test_a_server_without_our_first_tries_curve_is_reached(web, curve):
    web.serve(url := "https://hardened.example/", PAGE)
    web.context_for("hardened.example").set_ecdh_curve(curve)
    snapshot = fetch(url)
    assert (snapshot.final.status, snapshot.facts["client"]) == (200, "curl")


def test_an_ordinary_page_does_not_load_curl(web):
    code = f"import sys, tests.support.capturing as c; assert c.fetch({URL!r}).final; print('curl_cffi' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
