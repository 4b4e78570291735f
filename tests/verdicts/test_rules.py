from dataclasses import replace

import pytest

from probekeeper.capture.snapshot import Cause, DnsAnswer, Failure, FollowUp, Stage, TlsFacts
from probekeeper.verdicts import judge as judge_module
from probekeeper.verdicts.judge import Judge
from probekeeper.verdicts.records import Flag
from tests.support.answers import (
    APP_SHELL,
    BLOCK_PAGE,
    CHALLENGE,
    HOME,
    NEWS,
    NOT_FOUND,
    PARAGRAPHS,
    PARKED,
    SERVER_DEFAULT,
    answer,
    page,
    sent_on,
    visit,
)

DEEP = f"{HOME}stories/harbour.html"
MADE_UP = f"{HOME}stories/zq1.html"
SECURE = "https://lantern.example/"
BLAND = page("Welcome", "<p>Thanks for stopping by.</p>")


def judged(snapshot, **follow_ups):
    return (
        Judge()
        .assess(replace(snapshot, follow_ups={FollowUp(kind): look for kind, look in follow_ups.items()}))
        .judgement
    )


def failed(stage, cause, *hops, at=HOME, **more):
    return visit(*hops, failure=Failure(stage, cause, at), **more)


def served_by(name_server="", address="203.0.113.5"):
    return (DnsAnswer("lantern.example", (address,), (), (name_server,)),)


@pytest.mark.parametrize("cause", Cause)
def test_of_all_failures_only_a_missing_name_is_death(cause):
    for stage in Stage:
        judgement = judged(failed(stage, cause, dns=served_by("ns1.sedoparking.com")))
        assert judgement.verdict == ("gone" if cause is Cause.NO_SUCH_NAME else "unknown")
        assert (Flag.UNSAFE in judgement.flags) == (cause is Cause.PRIVATE_ADDRESS)


@pytest.mark.parametrize("status", [304, 400, 401, 403, 429, 451, 500, 503, 522, 999])
@pytest.mark.parametrize("body", [NEWS, PARKED, NOT_FOUND, CHALLENGE], ids=range(4))
def test_a_refusal_is_no_evidence_whatever_it_says(status, body):
    assert judged(visit(answer(body, status))).verdict == "unknown"


@pytest.mark.parametrize("status", [404, 410])
@pytest.mark.parametrize(
    ("body", "verdict"),
    [(NEWS, "gone"), ("", "gone"), (PARKED, "parked"), (CHALLENGE, "unknown"), (BLOCK_PAGE, "blocked")],
    ids=range(5),
)
def test_not_found_statuses(status, body, verdict):
    assert judged(visit(answer(body, status))).verdict == verdict


def test_a_filter_is_known_under_any_status():
    assert {judged(visit(answer(BLOCK_PAGE, status))).verdict for status in (200, 403, 451, 503)} == {"blocked"}


def test_a_challenge_is_known_by_its_header():
    assert judged(visit(answer("", 404, headers=[("cf-mitigated", "challenge")]))).rule == "page.challenge"


def test_a_dead_page_behind_a_bad_certificate_or_cut_short_is_no_evidence():
    assert judged(visit(answer(PARKED, tls=TlsFacts(fault="expired")))).rule == "tls.certificate"
    assert judged(visit(answer(PARKED, truncated="disconnect"))).rule == "body.cut_short"


@pytest.mark.parametrize(
    ("url", "status", "body", "content_type", "verdict"),
    [
        ("dns-query", 400, "no query", "text/plain", "live"),
        ("dns-query", 415, "", "text/html", "live"),
        ("dns-query", 404, "", "text/plain", "unknown"),
        ("dns-query", 200, "", "text/html", "live"),
        ("robots.txt", 200, "# page not found", "text/plain", "live"),
        ("robots.txt", 200, "", "text/html", "live"),
        ("robots.txt", 200, PARKED, "text/html", "parked"),
        ("report.pdf", 404, "", "text/plain", "gone"),
        ("", 200, "404 page not found", "text/plain", "gone"),
        ("", 200, "203.0.113.9", "text/plain", "live"),
    ],
    ids=range(10),
)
def test_files_and_endpoints(url, status, body, content_type, verdict):
    assert judged(visit(answer(body, status, HOME + url, content_type=content_type))).verdict == verdict


@pytest.mark.parametrize(
    ("body", "dns", "verdict"),
    [
        (BLAND, served_by("NS1.SEDOPARKING.COM."), "parked"),
        (APP_SHELL, served_by(address="185.53.178.7"), "unknown"),
        (NEWS, served_by("ns1.renewyourname.net"), "live"),
        (BLAND, served_by("dns1.registrar-servers.com"), "live"),
        (BLAND, served_by("ns1.jordan.com"), "live"),
        (CHALLENGE, served_by("ns1.bodis.com"), "unknown"),
        (BLAND, served_by(address="146.112.61.106"), "blocked"),
        (BLAND, served_by("ns1.fbi.seized.gov"), "placeholder"),
    ],
    ids=range(8),
)
def test_dns_as_evidence(body, dns, verdict):
    assert judged(visit(answer(body), dns=dns)).verdict == verdict


def test_a_sinkhole_is_unsafe():
    judgement = judged(visit(answer(PARKED), dns=served_by(address="199.2.137.5")))
    assert (judgement.verdict, judgement.flags) == ("unknown", {Flag.UNSAFE})
    for address in ("203.0.113.5", "nonsense"):
        assert not judged(visit(answer(PARKED), dns=served_by(address=address))).flags


@pytest.mark.parametrize(
    ("target", "rule"),
    [
        ("https://www.hugedomains.com/domain_profile.cfm?d=lantern", "redirect.parked"),
        ("http://warning.or.kr/", "redirect.filter"),
        ("https://consent.yahoo.com/v2/collectConsent", "redirect.consent"),
        (f"{HOME}cgi-sys/suspendedpage.cgi", "redirect.suspended"),
        ("http://ads.example/?clickid=1&zoneid=2", "redirect.ads"),
        ("http://new.example/?utm_source=old&utm_medium=redirect", "archive.not_archived"),
        ("http://jordan.com/", "archive.not_archived"),
    ],
)
def test_a_redirect_decides_even_if_its_target_is_not_reached(target, rule):
    assert judged(failed(Stage.ARCHIVE, Cause.NOT_ARCHIVED, sent_on(HOME, target), at=target)).rule == rule


def test_a_marketplace_may_redirect_within_itself():
    snapshot = visit(sent_on("http://dan.com/", "https://dan.com/"), answer(NEWS, url="https://dan.com/"))
    assert judged(snapshot).verdict == "live"


@pytest.mark.parametrize(
    ("listed", "end", "verdict"),
    [
        (DEEP, HOME, "gone"),
        (DEEP, "https://www.lantern.example/en/", "gone"),
        (DEEP, f"{HOME}404.html", "gone"),
        (f"{HOME}index.php?id=7", HOME, "gone"),
        (DEEP, f"{HOME}login?next=/stories", "unknown"),
        (DEEP, f"{HOME}2024/harbour", "live"),
        (DEEP, f"{HOME}#/stories/harbour", "live"),
        (f"{HOME}blog", "http://blog.lantern.example/", "live"),
        *((HOME + path, HOME, "live") for path in ("index.html", "en/", "fa/index.php", "home", "?lang=ru", "zh-cn/")),
    ],
)
def test_a_deep_link_that_is_sent_elsewhere(listed, end, verdict):
    assert judged(visit(sent_on(listed, end), answer(NEWS, url=end))).verdict == verdict


def test_a_deep_link_that_is_sent_to_a_challenge_is_not_gone():
    assert judged(visit(sent_on(DEEP, HOME), answer(CHALLENGE))).verdict == "unknown"


@pytest.mark.parametrize(
    ("first", "then", "verdict"),
    [(PARKED, NEWS, "parked"), (SERVER_DEFAULT, NEWS, "live"), (SERVER_DEFAULT, CHALLENGE, "unknown"),
     (NOT_FOUND, None, "gone"), (NEWS, None, "live"), ("<p>Moved</p>", None, "unknown")],
    ids=range(6),
)  # fmt: skip
def test_a_page_that_refreshes_to_another(first, then, verdict):
    target = f"{HOME}next"
    unarchived = failed(Stage.ARCHIVE, Cause.NOT_ARCHIVED, answer(first), at=target)
    assert judged(visit(answer(first), answer(then, url=target)) if then else unarchived).verdict == verdict


def test_a_soft_404_asks_for_a_sibling_but_stands_without_one():
    judgement = judged(visit(answer(NOT_FOUND, url=DEEP)))
    assert judgement.verdict == "gone" and FollowUp.SIBLING in judgement.wants
    assert FollowUp.SIBLING not in judged(visit(answer(NOT_FOUND))).wants
    assert not judged(visit(answer(NEWS, url=DEEP))).wants


ESSAY = page("Page not found", f"<h1>Page not found</h1>{PARAGRAPHS}")
UNWORDED = page("Lantern", "<p>Ukjent sti i arkivet vårt: {}</p>")


@pytest.mark.parametrize(
    ("body", "sibling", "status", "verdict"),
    [
        (NOT_FOUND, NOT_FOUND, 200, "gone"),
        (NOT_FOUND, NOT_FOUND, 404, "gone"),
        (NOT_FOUND, CHALLENGE, 403, "gone"),
        (NOT_FOUND, "<h1>Nope</h1>", 404, "unknown"),
        (ESSAY, "<h1>Nope</h1>", 404, "live"),
        (ESSAY, ESSAY, 200, "gone"),
        (UNWORDED.format("/stories/harbour.html"), UNWORDED.format("/stories/zq1.html"), 200, "gone"),
        (BLAND, NOT_FOUND, 200, "live"),
        (APP_SHELL, APP_SHELL, 200, "unknown"),
        (NEWS, NEWS, 200, "live"),
    ],
    ids=range(10),
)
def test_what_a_sibling_shows(body, sibling, status, verdict):
    judgement = judged(visit(answer(body, url=DEEP)), sibling=visit(answer(sibling, status, MADE_UP)))
    assert judgement.verdict == verdict
    assert FollowUp.SIBLING not in judgement.wants


def test_the_other_scheme_is_tried_before_death():
    default = visit(answer(SERVER_DEFAULT))
    assert judged(default).wants == {FollowUp.OTHER_SCHEME, FollowUp.WWW_TWIN}
    rescued = judged(default, other_scheme=visit(answer(NEWS, url=SECURE)))
    assert (rescued.verdict, rescued.flags, rescued.target) == ("live", {Flag.REPAIR}, SECURE)
    assert judged(default, other_scheme=visit(answer(CHALLENGE, 403, SECURE))).verdict == "unknown"
    assert judged(default, other_scheme=failed(Stage.CONNECT, Cause.REFUSED, url=SECURE)).verdict == "placeholder"
    assert judged(visit(sent_on(HOME, SECURE), answer(SERVER_DEFAULT, url=SECURE))).wants == {FollowUp.WWW_TWIN}
    assert judged(failed(Stage.DNS, Cause.NO_SUCH_NAME)).wants == {FollowUp.WWW_TWIN}


@pytest.mark.parametrize(("body", "verdict"), [(PARKED, "parked"), (SERVER_DEFAULT, "unknown"), (NOT_FOUND, "unknown")])
def test_a_closed_port_is_death_only_if_the_whole_domain_is(body, verdict):
    closed = failed(Stage.CONNECT, Cause.REFUSED, at=SECURE, url=SECURE)
    assert judged(closed, other_scheme=visit(answer(body))).verdict == verdict


@pytest.mark.parametrize(
    ("body", "wanted"), [(APP_SHELL, True), (CHALLENGE, False), (PARKED, False), (NEWS, False)], ids=range(4)
)
def test_only_doubtful_pages_want_a_browser(body, wanted):
    assert (FollowUp.RENDER in judged(visit(answer(body))).wants) == wanted


@pytest.mark.parametrize(
    ("fetched", "rendered", "verdict"),
    [(APP_SHELL, NEWS, "live"), (APP_SHELL, PARKED, "parked"), (APP_SHELL, APP_SHELL, "unknown"),
     (APP_SHELL, None, "unknown"), (BLAND, PARKED, "parked"), (NEWS, CHALLENGE, "live"), (NEWS, None, "live"),
     (PARKED, NEWS, "parked")],
    ids=range(8),
)  # fmt: skip
def test_a_render_is_judged(fetched, rendered, verdict):
    render = visit(answer(rendered)) if rendered else failed(Stage.RENDER, Cause.CRASHED)
    judgement = judged(visit(answer(fetched)), render=render)
    assert judgement.verdict == verdict and FollowUp.RENDER not in judgement.wants


def test_a_second_vantage_must_agree():
    parked, missing = visit(answer(PARKED)), failed(Stage.DNS, Cause.NO_SUCH_NAME)
    assert judged(parked, second_vantage=visit(answer("", 404))).verdict == "parked"
    assert judged(parked, second_vantage=visit(answer(NEWS))).rule == "vantage.unconfirmed"
    assert judged(missing, second_vantage=visit(answer("", 502))).verdict == "gone"
    assert judged(missing, second_vantage=failed(Stage.PROXY, Cause.UNREACHABLE)).verdict == "unknown"
    assert judged(missing, second_vantage=failed(Stage.PROXY, Cause.BAD_GATEWAY)).verdict == "gone"


@pytest.mark.parametrize("body", [PARKED, CHALLENGE, NOT_FOUND, BLOCK_PAGE, APP_SHELL], ids=range(5))
def test_only_real_content_changes_the_baseline(body):
    baseline = Judge().assess(visit(answer(NEWS))).baseline
    assert baseline is not None
    assert Judge().assess(visit(answer(body)), baseline).baseline is baseline
    assert Judge().assess(visit(answer(body))).baseline is None


@pytest.mark.judge_crashes
def test_a_fault_in_judging_is_no_evidence(monkeypatch):
    monkeypatch.setattr(judge_module, "judge_identity", lambda *_: 1 / 0)
    assert judged(visit(answer(NEWS))).rule == "judge.failed"
