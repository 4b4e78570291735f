"""Requests, redirects, cookies, conditional requests and probes."""

import asyncio

import pytest

from probekeeper.capture.redirects import MAX_REDIRECTS
from probekeeper.capture.revisits import original_of, repeats, with_body
from probekeeper.capture.snapshot import FollowUp
from tests.support.capturing import NOW, PAGE, fault, fetch, fetch_all, held_port, with_fetcher
from tests.support.web import Reply, redirect


def test_a_page_is_fetched_with_one_browser_like_get(web):
    web.serve("http://a.example/", lambda request: Reply(PAGE, 200 if request.method == "GET" else 404))
    snapshot = fetch("http://a.example")
    assert (snapshot.url, snapshot.captured_at) == ("http://a.example", NOW)
    assert (snapshot.final.status, snapshot.final.body) == (200, PAGE.encode())
    [request] = web.requests
    assert request.headers["user-agent"].startswith("Mozilla/5.0")
    assert request.headers["accept"].startswith("text/html")


def test_a_refusal_is_kept_as_a_response(web):
    web.serve("http://a.example/", Reply("Browsers only", 403))
    assert fetch("http://a.example/").final.status == 403


@pytest.mark.parametrize(
    ("listed", "sent"),
    [
        ("/a%2Fb%7e%d0%b0?x=%26&y=a+b&z=[1]|2", "/a%2Fb%7e%d0%b0?x=%26&y=a+b&z=[1]|2"),
        ("//twice//100%", "//twice//100%"),
        ("/خبر ها?q=é#part", "/%D8%AE%D8%A8%D8%B1%20%D9%87%D8%A7?q=%C3%A9"),
        ("/x\r\nInjected: 1", "/x%0D%0AInjected:%201"),
    ],
)
def test_the_listed_path_is_sent_as_written(web, listed, sent):
    fetch_all([f"http://a.example{listed}", f"https://a.example{listed}"])
    assert [request.path for request in web.requests] == [sent, sent]


def test_both_spellings_of_an_international_name_are_fetched_as_punycode(site, dns, direct):
    dns.add("xn--e1afmkfd.example", "127.0.0.1")
    site.serve("http://xn--e1afmkfd.example/", PAGE)
    urls = [f"http://{host}:{site.port}/" for host in ("пример.example", "xn--e1afmkfd.example")]
    assert [(snapshot.url, snapshot.final.status) for snapshot in fetch_all(urls, **direct)] == [(u, 200) for u in urls]


def test_an_address_with_a_port_needs_no_dns_and_has_no_twin(site, dns, direct):
    site.serve("http://127.0.0.1/", PAGE)

    async def work(fetcher):
        snapshot = await fetcher.fetch(site.local("http://127.0.0.1/"))
        return snapshot, await fetcher.follow_up(FollowUp.OTHER_SCHEME, snapshot)

    snapshot, twin = with_fetcher(work, **direct)
    assert (snapshot.final.status, snapshot.final.address, snapshot.dns, twin) == (200, "127.0.0.1", (), None)
    assert site.requests[0].headers["host"] == f"127.0.0.1:{site.port}"
    assert dns.queries == []


@pytest.mark.parametrize("url", ["", "a.example", "ftp://a.example/", "http://", "http://a b/", "http://a.example:0/"])
def test_a_bad_url_is_a_failure(web, url):
    assert fault(fetch(url)) == "url/invalid"
    assert web.connections == 0


def test_redirects_and_refreshes_make_one_chain(web):
    web.serve("http://a.example/", redirect("https://a.example/one", 301))
    web.serve("https://a.example/one", redirect("two/é", 307))
    web.serve("https://a.example/two/%C3%A9", '<meta http-equiv="refresh" content="0; url=//b.example/">')
    web.serve("https://b.example/", PAGE)
    snapshot = fetch("http://a.example/")
    assert [hop.status for hop in snapshot.hops] == [301, 307, 200, 200]
    assert snapshot.final.url == "https://b.example/"


def test_a_location_in_an_old_encoding_is_sent_back_byte_for_byte(web):
    web.serve("http://a.example/", redirect("/я".encode("cp1251").decode("utf-8", "surrogateescape")))
    assert fetch("http://a.example/").final.url == "http://a.example/%FF"


def test_each_visit_records_its_own_ad_target(web):
    web.serve("http://parked.example/", lambda request: redirect(f"http://ad{len(web.requests)}.example/"))
    assert fetch("http://parked.example/").final.url != fetch("http://parked.example/").final.url


def test_endless_redirects_are_cut_off(web):
    web.serve("http://loop.example/", redirect("/"))
    web.serve("http://on.example/*", lambda request: redirect(request.path + "x"))
    loop, onward = fetch_all(["http://loop.example/", "http://on.example/"])
    assert (fault(loop), len(loop.hops)) == ("redirect/too_many", 3)
    assert (fault(onward), len(onward.hops)) == ("redirect/too_many", MAX_REDIRECTS + 1)


@pytest.mark.parametrize("location", ["file:///no/such/file", "ftp://b.example/", "javascript:go()", "http://[bad/"])
def test_only_web_addresses_are_followed(web, location):
    web.serve("http://a.example/", redirect(location))
    snapshot = fetch("http://a.example/")
    assert (fault(snapshot), snapshot.failure.url, len(web.requests)) == ("redirect/invalid", location, 1)


def test_a_user_and_password_in_a_redirect_are_dropped(web):
    web.serve("http://a.example/", redirect("http://bank.example:secret@b.example/"))
    assert fetch("http://a.example/").final.url == "http://b.example/"
    assert "authorization" not in web.requests[1].headers


def test_cookies_last_for_one_visit_and_stay_with_their_site(web):
    def gate(request):
        has_pass = request.headers.get("cookie") == "pass=a/b=="
        return redirect("http://b.example/") if has_pass else redirect("/", Set_Cookie="pass=a/b==; Path=/")

    web.serve("http://a.example/", gate)

    async def twice(fetcher):
        return [await fetcher.fetch("http://a.example/") for _ in range(2)]

    assert [len(snapshot.hops) for snapshot in with_fetcher(twice)] == [3, 3]
    assert ["cookie" in request.headers for request in web.requests] == [False, True, False] * 2


def test_an_unchanged_page_is_not_downloaded_again(web):
    def page(request):
        is_known = request.headers.get("if-none-match") == '"v1"'
        return Reply(b"" if is_known else PAGE, 304 if is_known else 200, {"ETag": '"v1"'})

    web.serve("http://a.example/", redirect("/home"))
    web.serve("http://a.example/home", page)
    first = fetch("http://a.example/")
    second = fetch("http://a.example/", original_of(first))
    assert (second.not_modified, second.final.body) == (True, b"")
    assert repeats(second, original_of(first))
    assert with_body(second, first).hops == first.hops
    assert "if-none-match" not in web.requests[2].headers


def test_a_new_owners_older_page_does_not_pass_for_unchanged(web):
    web.serve("http://a.example/", Reply(PAGE, headers={"Last-Modified": "Sun, 01 Feb 2026 00:00:00 GMT"}))
    original = original_of(fetch("http://a.example/"))

    def default_page(request):
        headers = {"Last-Modified": "Mon, 01 Jan 2018 00:00:00 GMT"}
        return Reply(b"", 304, headers) if "if-modified-since" in request.headers else Reply("It works!", 200, headers)

    web.serve("http://a.example/", default_page)
    snapshot = fetch("http://a.example/", original)
    assert (snapshot.not_modified, snapshot.final.body, repeats(snapshot, original)) == (False, b"It works!", False)


def follow_up(kind, url):
    async def work(fetcher):
        return await fetcher.follow_up(kind, await fetcher.fetch(url))

    return with_fetcher(work, host_delay=2)


def test_the_sibling_lies_beside_a_deep_link(web):
    sibling = follow_up(FollowUp.SIBLING, "http://a.example/news/story.php?id=1")
    assert sibling.url.startswith("http://a.example/news/")
    assert sibling.url.endswith(".php")
    assert "story" not in sibling.url
    assert web.urls[1] == sibling.url
    assert follow_up(FollowUp.SIBLING, "http://a.example/").url.startswith("http://a.example/zq")


def test_the_repair_drops_a_stray_slash(web):
    web.serve("http://a.example/watch?v=abc", PAGE)
    assert follow_up(FollowUp.REPAIR, "http://a.example/watch?v=abc/").final.status == 200
    assert follow_up(FollowUp.REPAIR, "http://a.example/") is None


def test_the_other_scheme_shows_a_move_when_https_is_gone(web):
    web.refused_tunnels["a.example"] = 502
    web.serve("http://a.example/", redirect("https://new.example/"))
    assert follow_up(FollowUp.OTHER_SCHEME, "https://a.example/").final.url == "https://new.example/"


def test_a_closed_port_is_refused(direct):
    with held_port() as port:
        assert fault(fetch(f"https://127.0.0.1:{port}/", **direct)) == "connect/refused"


def test_a_cancelled_fetch_gives_back_its_place(web):
    web.serve("http://slow.example/", Reply(PAGE, delay=60))

    async def work(fetcher):
        tasks = [asyncio.create_task(fetcher.fetch("http://slow.example/")) for _ in range(3)]
        while not web.requests:
            await asyncio.sleep(0.01)
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        assert all(isinstance(outcome, asyncio.CancelledError) for outcome in outcomes)
        return await fetcher.fetch("http://slow.example/other")

    assert with_fetcher(work, concurrency=1, host_delay=0.01).final.status == 404
