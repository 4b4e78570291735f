import asyncio

import pytest

from probekeeper.capture.live.routes import Router
from probekeeper.capture.targets import parse_target
from probekeeper.errors import SettingsError
from probekeeper.services.proxies import Proxies
from tests.support.capturing import PAGE, fault, fetch, fetch_all, held_port, settings_with, with_fetcher
from tests.support.web import Reply, Web, redirect

LOOPBACK_SPELLINGS = "127.0.0.1 localhost LOCALHOST. 0x7f.1 2130706433 0177.0.0.1 [::ffff:127.0.0.1] １２７.0.0.1"


def test_no_spelling_of_loopback_is_reached_directly(site):
    snapshots = fetch_all([f"http://{host}:{site.port}/" for host in LOOPBACK_SPELLINGS.split()])
    assert set(map(fault, snapshots)) == {"guard/private_address"}
    assert site.connections == 0


def test_no_redirect_leads_to_loopback_even_through_a_proxy(web):
    places = [f"http://a.example@{host}:{web.port}/" for host in LOOPBACK_SPELLINGS.split()]
    for number, place in enumerate(places):
        web.serve(f"http://a.example/{number}", redirect(place))
    web.serve("http://a.example/refresh", f'<meta http-equiv=refresh content="0;url={places[0]}">')
    snapshots = fetch_all([f"http://a.example/{path}" for path in [*range(len(places)), "refresh"]])
    assert {(fault(snapshot), len(snapshot.hops)) for snapshot in snapshots} == {("guard/private_address", 1)}
    assert {request.host for request in web.requests} == {"a.example"}


def test_a_name_with_a_private_address_is_refused_on_any_hop_and_its_answer_kept(web, dns, monkeypatch):
    monkeypatch.setenv("no_proxy", "inside.example")
    dns.add("inside.example", "127.0.0.1")
    with Web() as inside:
        url = inside.local("http://inside.example/")
        web.serve("http://a.example/", redirect(url))
        for snapshot in fetch_all(
            [url, "http://a.example/"], resolvers=(dns.address,), second_resolvers=(dns.address,)
        ):
            assert (fault(snapshot), snapshot.failure.url) == ("guard/private_address", url)
            assert snapshot.dns[0].addresses == ("127.0.0.1",)
        assert inside.connections == 0


def test_of_mixed_addresses_only_the_public_ones_are_routed(dns, monkeypatch):
    monkeypatch.setattr("probekeeper.capture.live.routes.is_public_address", lambda address: address == "127.0.0.2")
    dns.add("mixed.example", "127.0.0.1", "127.0.0.2")

    async def route():
        router = Router(settings_with(resolvers=(dns.address,)))
        try:
            return await router.route(parse_target("http://mixed.example/"), {})
        finally:
            await router.close()

    assert asyncio.run(route()).addresses == ("127.0.0.2",)


def test_proxied_fetches_look_nothing_up_and_share_a_connection(web, dns):
    async def work(fetcher):
        return [await fetcher.fetch(f"http://site{number}.example/") for number in range(5)]

    snapshots = with_fetcher(work, resolvers=(dns.address,))
    assert {(snapshot.final.address, snapshot.dns) for snapshot in snapshots} == {("", ())}
    assert (dns.queries, web.connections) == ([], 1)


def test_a_connection_that_the_proxy_dropped_is_replaced(web):
    def second_request_fails(request):
        return request.writer.transport.abort() if len(web.requests) == 2 else PAGE

    web.serve("http://a.example/", second_request_fails)

    async def work(fetcher):
        return [fault(await fetcher.fetch("http://a.example/")) for _ in range(2)]

    assert with_fetcher(work) == [None, None]


def test_the_proxys_password_goes_only_to_the_proxy(site):
    site.proxy_authorization = "Basic dXNlcjpwQHNz"
    urls = ["http://a.example/", "https://a.example/"]
    assert list(map(fault, fetch_all(urls, proxy=f"http://user:p%40ss@localhost:{site.port}"))) == [None, None]
    assert ["proxy-authorization" in r.headers for r in site.requests if r.scheme == "https"] == [False]
    refused = fetch_all(urls, proxy=f"http://user:wrong@127.0.0.1:{site.port}")
    assert list(map(fault, refused)) == ["proxy/refused"] * 2
    assert "wrong" not in repr(refused)


def test_a_proxy_may_speak_tls(site):
    site.serve("http://a.example/", PAGE)
    assert fetch("http://a.example/", proxy=f"https://127.0.0.1:{site.tls_port}").final.status == 200


def test_a_proxys_own_failures_are_not_the_sites(web):
    web.refused_tunnels["a.example"] = 502
    web.serve("http://a.example/", Reply("No such host", 404, {"X-Squid-Error": "ERR_DNS_FAIL 0"}))
    urls = ["https://a.example/", "http://a.example/"]
    assert list(map(fault, fetch_all(urls))) == ["proxy/bad_gateway", "proxy/refused"]
    with held_port() as port:
        assert list(map(fault, fetch_all(urls, proxy=f"127.0.0.1:{port}"))) == ["proxy/refused"] * 2


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_proxied"),
    [
        ("", "http://a.example/", True),
        ("", "https://a.example/", False),
        ("*", "http://a.example/", False),
        ("b.example, .A.example", "http://www.a.example/", False),
        ("a.example", "http://data.example/", True),
        ("a.example:81", "http://a.example/", True),
        ("a.example:81", "http://a.example:81/", False),
        ("127.0.0.0/8", "http://127.0.0.5/", False),
        ("::1", "http://[::1]/", False),
    ],
)
def test_the_variables_choose_the_proxy(monkeypatch, no_proxy, url, is_proxied):
    monkeypatch.setenv("http_proxy", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert bool(Proxies().choose(parse_target(url))) == is_proxied
    assert Proxies("http://second.example").choose(parse_target(url)).host == "second.example"


def test_all_proxy_takes_what_no_other_variable_does(monkeypatch):
    monkeypatch.setenv("all_proxy", "SOCKS5://us%40er:p%3Ass@[::1]")
    monkeypatch.setenv("HTTP_PROXY", "proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", "b.example")
    choose = Proxies().choose_for_url
    assert choose("https://a.example/").url == "socks5h://us%40er:p%3Ass@[::1]:1080"
    assert choose("http://a.example/").url == "http://proxy.example:3128"
    assert choose("https://b.example/") is None


@pytest.mark.parametrize("name", ["HTTPS_PROXY", "ALL_PROXY"])
@pytest.mark.parametrize(
    "written",
    [
        "socks4://user:secret@127.0.0.1:9",
        "socks://127.0.0.1:9",
        "socks5h://",
        "socks5h:/127.0.0.1:9",
        "socks5h://127.0.0.1:port",
        "socks5h://127.0.0.1 9",
        "socks5h://user:1/secret@127.0.0.1:9",
    ],
)
def test_an_unusable_proxy_is_named_without_its_password(monkeypatch, name, written):
    monkeypatch.setenv(name, written)
    with pytest.raises(SettingsError, match=name) as raised:
        fetch("http://127.0.0.1:9/")
    assert "secret" not in str(raised.value)
