import socket

import pytest

from probekeeper.capture.snapshot import DnsAnswer
from probekeeper.errors import SettingsError
from tests.support.capturing import PAGE, fault, fetch, fetch_all, held_port
from tests.support.dns import DnsServer
from tests.support.web import Web, redirect


def test_addresses_aliases_and_name_servers_are_recorded_for_each_host(site, dns, direct):
    dns.add("a.example", name_servers=["NS2.park.example", "ns1.park.example"])
    dns.add("www.a.example", alias_of="cdn.example")
    dns.add("cdn.example", "127.0.0.1")
    site.serve("http://www.a.example/", redirect(site.local("http://cdn.example/")))
    assert fetch(site.local("http://www.a.example/"), **direct).dns == (
        DnsAnswer("www.a.example", ("127.0.0.1",), ("cdn.example",), ("ns1.park.example", "ns2.park.example")),
        DnsAnswer("cdn.example", ("127.0.0.1",)),
    )


def test_each_name_is_asked_once(site, dns, direct):
    dns.default = "127.0.0.1"
    fetch_all([site.local(f"http://{host}.blog.example/{page}") for host in "ab" for page in "xyz"], **direct)
    assert sorted(dns.queries) == [("a.blog.example", "A"), ("b.blog.example", "A"), ("blog.example", "NS")]


def test_the_next_address_is_tried(site, dns, direct):
    dns.add("a.example", "127.0.0.2", "127.0.0.1")
    with held_port(address="127.0.0.2", port=site.port):
        assert fetch(site.local("http://a.example/"), **direct).final.address == "127.0.0.1"


def test_a_host_with_only_ipv6_has_an_address(dns):
    dns.add("six.example", "::1")
    with held_port() as port:
        assert fetch(f"http://six.example:{port}/", resolvers=(dns.address,)).dns[0].addresses == ("::1",)


def test_localhost_needs_no_dns(site, dns, direct):
    site.serve("http://localhost/", PAGE)
    assert fetch(site.local("http://localhost/"), **direct).final.status == 200
    assert dns.queries == []


@pytest.mark.parametrize(
    ("second_says", "expected"),
    [("NXDOMAIN", "dns/no_such_name"), ("SERVFAIL", "dns/name_unconfirmed"), ("silence", "dns/name_unconfirmed")],
)
def test_only_a_second_resolver_makes_a_name_gone(dns, second_says, expected):
    with DnsServer() as second:
        second.faults["*"] = second_says
        limit = 1 if second_says == "silence" else 20
        resolvers = {"resolvers": (dns.address,), "second_resolvers": (second.address,)}
        assert fault(fetch("http://gone.example/", fetch_timeout=limit, **resolvers)) == expected


def test_a_filtering_resolver_is_found_out(dns):
    with DnsServer(default="127.0.0.1") as second:
        snapshot = fetch("http://censored.example/", resolvers=(dns.address,), second_resolvers=(second.address,))
    assert (fault(snapshot), snapshot.dns[0].addresses) == ("dns/name_unconfirmed", ("127.0.0.1",))


def test_names_are_not_gone_for_want_of_someone_to_ask(dns, direct):
    assert fault(fetch("http://gone.example/", **direct | {"second_resolvers": ()})) == "dns/name_unconfirmed"
    assert fault(fetch("http://hidden.onion/", **direct)) == "dns/name_unconfirmed"


@pytest.mark.parametrize(
    ("trouble", "expected"),
    [(None, "no_address"), ("SERVFAIL", "server_failure"), ("REFUSED", "refused"), ("silence", "timeout")],
)
def test_a_resolvers_trouble_keeps_its_cause(dns, direct, trouble, expected):
    dns.add("a.example")
    dns.faults["*"] = trouble
    limit = 0.2 if trouble == "silence" else 20
    assert fault(fetch("http://a.example/", fetch_timeout=limit, **direct)) == f"dns/{expected}"


def test_a_resolver_that_is_down_is_our_fault():
    assert fault(fetch("http://a.example/", fetch_timeout=0.5)) in ("dns/unreachable", "dns/timeout")


def test_a_bad_resolver_setting_is_named():
    with pytest.raises(SettingsError, match="second_resolvers must be IP addresses"):
        fetch("http://a.example/", second_resolvers=("not an address",))


def test_tls_facts_are_recorded(site, dns, direct):
    dns.add("a.example", "127.0.0.1")
    facts = fetch(site.local("https://a.example/"), **direct).final.tls
    assert (facts.version, facts.names) == ("TLSv1.3", ("a.example",))
    assert "a.example" in facts.subject
    assert "trustme" in facts.issuer
    assert facts.not_after > "2030"


@pytest.mark.parametrize(
    ("flaw", "detail"),
    [("expired", "expired"), ("wrong-name", "mismatch"), ("untrusted", "issuer"), ("no-intermediate", "issuer")],
)
def test_a_bad_certificate_is_a_tls_fault_with_or_without_a_proxy(site, dns, direct, flaw, detail):
    dns.add("a.example", "127.0.0.1")
    site.certificate_faults["a.example"] = flaw
    for snapshot in (
        fetch(site.local("https://a.example/"), **direct),
        fetch("https://a.example/", proxy=site.proxy_url),
    ):
        assert fault(snapshot) == "tls/certificate"
        assert detail in snapshot.failure.detail
    assert site.requests == []


def test_a_handshake_that_never_ends_is_a_tls_fault(direct):
    with held_port(is_listening=True) as port:
        assert fault(fetch(f"https://127.0.0.1:{port}/", fetch_timeout=0.5, **direct)) == "tls/timeout"


def test_a_missing_authority_file_is_named(monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "/no/such/file")
    with pytest.raises(SettingsError, match="SSL_CERT_FILE"):
        fetch("https://a.example/")


def has_ipv6():
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


needs_ipv6 = pytest.mark.skipif(not has_ipv6(), reason="this machine has no IPv6 loopback")


@needs_ipv6
@pytest.mark.parametrize("is_silent", [False, True], ids=["refused", "silent"])
def test_ipv6_is_tried_when_ipv4_is_down(dns, direct, is_silent):
    dns.add("both.example", "127.0.0.3", "::1")
    with Web("::1") as site, held_port(is_silent, "127.0.0.3", site.port) as port, socket.socket() as filler:
        # With its queue full, a listener drops new connections as a firewall would.
        filler.connect_ex(("127.0.0.3", port))
        snapshot = fetch(f"http://both.example:{port}/", **direct)
    assert snapshot.final.address == "::1"
    assert len(snapshot.dns[0].addresses) == 2


@needs_ipv6
def test_a_private_ipv6_address_is_not_tried(dns, monkeypatch):
    monkeypatch.setattr("probekeeper.capture.live.routes.is_public_address", lambda address: address == "127.0.0.3")
    dns.add("both.example", "127.0.0.3", "::1")
    with Web("::1") as site, held_port(False, "127.0.0.3", site.port) as port:
        snapshot = fetch(f"http://both.example:{port}/", resolvers=(dns.address,))
    assert (fault(snapshot), site.connections) == ("connect/refused", 0)
    assert ("both.example", "AAAA") in dns.queries
