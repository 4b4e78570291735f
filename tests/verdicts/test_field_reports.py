"""Faults reported against link checkers and test lists, each replayed through a real fetch and its further looks."""

import itertools
import shutil

import pytest

from probekeeper.verdicts.records import DEAD, Flag
from probekeeper.visits.checking import check_urls
from probekeeper.workspace import Workspace
from tests.support.answers import APP_SHELL, CHALLENGE, HOME, NEWS, NOT_FOUND, PARKED, page
from tests.support.capturing import held_port
from tests.support.dns import DnsServer
from tests.support.web import Reply, Web, hang, redirect

SECURE = "https://lantern.example/"


@pytest.fixture
def web(monkeypatch):
    with Web() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, str(value))
        yield server


@pytest.fixture
def dns(monkeypatch):
    with DnsServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def check(home):
    def run(url, browser="off", **settings):
        with Workspace.open(home, browser=browser, host_delay=0, **settings) as workspace:
            (seen,) = check_urls(workspace, [url])
        return seen.judgement

    return run


@pytest.mark.parametrize("path", ["watch?v=abc", "p.html"])
def test_a_stray_slash_is_repaired_not_retired(web, check, path):
    web.serve(HOME + path, NEWS)
    judgement = check(f"{HOME}{path}/")
    assert (judgement.verdict, judgement.flags, judgement.target) == ("live", {Flag.REPAIR}, HOME + path)


def test_a_server_that_fails_on_head_is_alive(web, check):
    web.serve(HOME, lambda request: NEWS if request.method == "GET" else Reply(status=404))
    assert check(HOME).verdict == "live"
    assert {request.method for request in web.requests} == {"GET"}


@pytest.mark.parametrize(("status", "rule"), [(403, "http.forbidden"), (429, "http.rate_limited")])
def test_a_refusal_is_unknown_however_often(web, check, status, rule):
    web.serve(HOME, Reply(NOT_FOUND, status))
    assert {(seen.verdict, seen.rule) for seen in (check(HOME) for _ in range(3))} == {("unknown", rule)}


def test_a_missing_intermediate_certificate_is_a_tls_fault(web, check):
    web.serve(SECURE, NEWS)
    web.certificate_faults["lantern.example"] = "no-intermediate"
    judgement = check(SECURE)
    assert (judgement.verdict, judgement.rule) == ("unknown", "tls.certificate")


@pytest.mark.slow
def test_a_time_out_is_unknown(web, check):
    web.serve(HOME, hang)
    judgement = check(HOME, fetch_timeout=1)
    assert (judgement.verdict, judgement.evidence["cause"]) == ("unknown", "timeout")


def test_a_closed_port_alone_is_unknown(check):
    with held_port() as port:
        assert check(f"http://127.0.0.1:{port}/", allow_private=True).rule == "connect.refused"


def test_a_move_is_found_under_the_other_scheme(web, check):
    web.refused_tunnels["lantern.example"] = 502
    web.serve(HOME, redirect("http://lantern.test/", 301))
    web.serve("http://lantern.test/", NEWS)
    judgement = check(SECURE)
    assert (judgement.verdict, judgement.target) == ("moved", "http://lantern.test/")


def test_a_parking_page_with_200_is_parked(web, check):
    web.serve(HOME, PARKED)
    assert check(HOME).rule == "page.parked"


def test_parking_name_servers_show_what_the_page_does_not(dns, check):
    dns.add("lantern.example", "127.0.0.1", name_servers=["ns1.sedoparking.com"])
    with Web() as site:
        site.serve(HOME, page("Welcome", "<p>Thanks for stopping by.</p>"))
        assert check(site.local(HOME), allow_private=True).rule == "dns.parked"


def test_a_different_ad_site_each_time_is_parked(web, check):
    visits = itertools.count()
    web.serve(HOME, lambda _: redirect(f"http://offer{next(visits)}.example/land?clickid=77&subid=lantern"))
    for number in range(2):
        web.serve(f"http://offer{number}.example/*", NEWS)
        judgement = check(HOME)
        assert (judgement.verdict, judgement.target) == ("parked", None)


@pytest.mark.parametrize(
    ("second", "rule"), [("Win a phone today", "redirect.rotating"), (None, "identity.unproven_move")]
)
def test_rotating_strangers_are_parking_unless_they_are_mirrors(web, check, second, rule):
    strangers = itertools.cycle(("http://first.example/", "http://second.example/"))
    first = page("Garden chairs", "<h1>Garden chairs</h1><p>Teak and oak, delivered to your door.</p>")
    web.serve(HOME, lambda _: redirect(next(strangers)))
    web.serve("http://first.example/", first)
    web.serve("http://second.example/", page(second, f"<h1>{second}</h1>") if second else first)
    judgement = check(HOME)
    assert (judgement.rule, judgement.target) == (rule, None)


def test_a_parking_page_after_no_such_name_is_no_recovery(dns, check):
    with Web() as site:
        site.serve(HOME, PARKED)
        missing = check(site.local(HOME), allow_private=True)
        dns.add("lantern.example", "127.0.0.1")
        parked = check(site.local(HOME), allow_private=True)
    assert (missing.rule, parked.rule) == ("dns.no_such_name", "page.parked")
    assert {missing.verdict, parked.verdict} <= DEAD


@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("robots.txt", Reply("User-agent: *", headers={"Content-Type": "text/plain"})),
        ("logo.png", Reply(b"\x89PNG", headers={"Content-Type": "image/png"})),
        ("dns-query?dns=AAAB", Reply(b"\0\0\x81\x80", headers={"Content-Type": "application/dns-message"})),
        ("dns-query", Reply("Missing dns parameter", 400)),
    ],
)
def test_files_and_endpoints_are_judged_by_reachability(web, check, path, reply):
    web.serve(HOME + path, reply)
    judgement = check(HOME + path)
    assert judgement.verdict == "live" and judgement.rule.startswith("reach.")


def test_a_name_with_a_private_address_is_unsafe(dns, check):
    dns.add("lantern.example", "127.0.0.1")
    with Web() as site:
        judgement = check(site.local(HOME))
        assert site.connections == 0
    assert (judgement.verdict, judgement.flags) == ("unknown", {Flag.UNSAFE})


def test_a_redirect_to_a_private_address_is_unsafe(web, check):
    web.serve(HOME, redirect(f"{web.proxy_url}/admin"))
    assert check(HOME).flags == {Flag.UNSAFE}
    assert web.urls == [HOME]


def test_a_soft_404_is_confirmed_by_a_made_up_sibling(web, check):
    web.serve(f"{HOME}*", NOT_FOUND)
    judgement = check(f"{HOME}stories/harbour")
    assert judgement.verdict == "gone" and judgement.evidence["sibling"]["alike"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        (f"document.body.innerHTML = `{NEWS}`", "live"),
        ("document.body.innerHTML = '<h1>This domain is for sale</h1>'", "parked"),
        ("location.href = 'http://www.hugedomains.com/domain_profile.cfm?d=lantern'", "parked"),
        (f"document.body.innerHTML = `{CHALLENGE}`", "unknown"),
    ],
    ids=["site", "parking", "redirect", "challenge"],
)
def test_a_browser_settles_a_script_only_page(web, check, chromium, script, verdict):
    web.serve(HOME, APP_SHELL)
    web.serve(f"{HOME}app.js", Reply(script, headers={"Content-Type": "text/javascript"}))
    assert check(HOME).rule == "page.script_only"
    judgement = check(HOME, browser=shutil.which(chromium))
    assert judgement.verdict == verdict and judgement.evidence["rendered"]


@pytest.mark.parametrize(
    ("listed", "works"), [("www.lantern.example", "lantern.example"), ("lantern.example", "www.lantern.example")]
)
@pytest.mark.parametrize("exists", [False, True], ids=["no such name", "no address"])
def test_a_www_twin_is_a_repair(dns, check, listed, works, exists):
    dns.add(works, "127.0.0.1")
    if exists:
        dns.add(listed)
    with Web() as site:
        site.serve(f"http://{works}/a?b=c", NEWS)
        judgement = check(site.local(f"http://{listed}/a?b=c"), allow_private=True)
        assert (judgement.rule, judgement.target) == ("repair.www", site.local(f"http://{works}/a?b=c"))


def test_a_name_with_no_address_is_gone_once_nothing_speaks_for_it(dns, check):
    dns.add("lantern.example")
    assert check(HOME).verdict == "gone"
    with DnsServer(default="127.0.0.1") as other:
        assert check(HOME, second_resolvers=[other.address]).rule == "dns.name_unconfirmed"
        other.faults["*"] = "SERVFAIL"
        assert check(HOME, second_resolvers=[other.address]).rule == "dns.name_unconfirmed"
    dns.faults["www.lantern.example"] = "SERVFAIL"
    assert check(HOME).verdict == "unknown"


@pytest.mark.parametrize(
    ("target", "status", "verdict"),
    [
        ("http://lantern.fi/", 302, "live"),
        ("http://www.lantern.co.uk/en/", 307, "live"),
        ("http://lantern.fi/", 301, "moved"),
        ("http://lantern.org/", 302, "moved"),
        ("http://lantern.to/", 302, "moved"),
    ],
)
def test_the_visitors_own_country_is_no_move(web, check, target, status, verdict):
    web.serve(HOME, redirect(target, status))
    web.serve(target, NEWS)
    judgement = check(HOME)
    assert (judgement.verdict, judgement.target) == (verdict, target if verdict == "moved" else None)


@pytest.mark.parametrize(("on_port_80", "verdict"), [(PARKED, "parked"), (NEWS, "unknown"), (NOT_FOUND, "unknown")])
def test_only_parking_on_port_80_speaks_for_a_bad_certificate(web, check, on_port_80, verdict):
    web.serve(SECURE, NEWS)
    web.serve(HOME, on_port_80)
    web.certificate_faults["lantern.example"] = "no-intermediate"
    assert check(SECURE).verdict == verdict
