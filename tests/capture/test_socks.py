import certifi
import pytest

from probekeeper.errors import ServiceError, SettingsError
from probekeeper.lists.git import checked_out
from probekeeper.services.exchange import download
from tests.support.capturing import PAGE, fault, fetch, fetch_all, held_port
from tests.support.socks import SocksProxy
from tests.support.web import Reply

URLS = ["http://a.example/", "https://a.example/"]


@pytest.fixture
def socks(site, monkeypatch):
    with SocksProxy(site, ("user", "p@ss")) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://user:p%40ss@{proxy.address}")
        yield proxy


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize(("headers", "tries"), [({}, 1), ({"Odd Name": "1"}, 2)])
def test_both_clients_let_the_proxy_look_names_up(site, socks, dns, url, headers, tries):
    site.serve(url, Reply(PAGE, headers=headers))
    assert fetch(url, resolvers=(dns.address,)).final.body == PAGE.encode()
    assert (socks.names, dns.queries) == (["a.example"] * tries, [])
    assert not any(request.is_proxied or "proxy-authorization" in request.headers for request in site.requests)


def test_a_second_vantages_own_faults_differ_from_a_host_that_it_cannot_reach(socks):
    def faults(proxy):
        return set(map(fault, fetch_all(URLS, proxy=proxy)))

    socks.refusals["a.example"] = 4
    assert faults(f"socks5h://user:p%40ss@{socks.address}") == {"proxy/bad_gateway"}
    assert faults(f"socks5h://user:wrong@{socks.address}") == {"proxy/refused"}
    socks.refusals["a.example"] = 1
    assert faults(f"socks5h://user:p%40ss@{socks.address}") == {"proxy/refused"}
    with held_port() as port:
        assert faults(f"socks5h://127.0.0.1:{port}") == {"proxy/refused"}


def test_a_silent_proxy_times_out():
    with held_port(is_listening=True) as port:
        assert fault(fetch(URLS[0], proxy=f"socks5h://127.0.0.1:{port}", fetch_timeout=0.3)) == "proxy/timeout"


@pytest.mark.parametrize("url", URLS)
def test_services_let_the_proxy_look_names_up(site, socks, url, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", certifi.where())
    site.serve(url, PAGE)
    assert download(url, seconds=30, max_bytes=999).text == PAGE
    assert socks.names == ["a.example"]


def test_services_heed_no_proxy_and_stop_at_an_unusable_proxy(site, socks, monkeypatch):
    url = f"{site.proxy_url}/"
    site.serve(url, PAGE)
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/8")
    assert download(url, seconds=30, max_bytes=999).text == PAGE
    monkeypatch.setenv("ALL_PROXY", "tor://127.0.0.1:9")
    with pytest.raises(SettingsError, match="ALL_PROXY"):
        download(url, seconds=30, max_bytes=999)
    assert site.connections == 1


def test_git_lets_the_proxy_look_names_up(site, socks, tmp_path):
    with pytest.raises(ServiceError, match="not found"), checked_out("http://lists.localhost/a.git", tmp_path):
        pass
    assert set(socks.names) == {"lists.localhost"}


def test_git_does_not_go_round_an_unusable_proxy(site, monkeypatch, tmp_path):
    monkeypatch.setenv("ALL_PROXY", "tor://127.0.0.1:9")
    with pytest.raises(SettingsError, match="ALL_PROXY"), checked_out(f"{site.proxy_url}/a.git", tmp_path):
        pass
    assert site.connections == 0
