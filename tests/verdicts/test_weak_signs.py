"""An address, a markup string that other sites use too, or a model's score never decides alone."""

import json

import pytest

from probekeeper.capture.snapshot import Cause, DnsAnswer, Failure, Stage
from probekeeper.verdicts.judge import BUILT_IN_MODEL, Judge
from probekeeper.verdicts.public_signatures import encode_sources, read_source
from probekeeper.verdicts.signatures import built_in_sections
from tests.support.answers import APP_SHELL, HOME, NEWS, PARAGRAPHS, answer, page, sent_on, visit

PARKING, SINKHOLE, FILTER, FRONT_DOOR = "185.53.178.7", "199.2.137.5", "146.112.61.106", "13.107.246.69"
LINKS = '<a href="/about">About</a> <a href="/news">News</a>'
SMALL_SITE = page("The Lantern", f"{LINKS}<p>The harbour's own paper. Oops, we lost the missing 404 bus!</p>")
ONE_PAGE_SITE = page("The Lantern", PARAGRAPHS[: PARAGRAPHS.index("</p>")] + "<p>Write to Ana, our editor, at noon.")
SITES = pytest.mark.parametrize("html", [NEWS, SMALL_SITE, APP_SHELL], ids=["large", "small", "app"])
NOTICE = page("Notice", "<p>This domain has been sinkholed.</p>")
SHARED_MARKS = [mark for name, marks in built_in_sections().items() if "shared_markup" in name for mark in marks]


def judged(html, address="203.0.113.5", baseline=None, judge=None, name_servers=()):
    dns = (DnsAnswer("lantern.example", (address,), (), name_servers),)
    return (judge or Judge()).assess(visit(answer(html), dns=dns), baseline).judgement


def carrying(html, mark):
    return html.replace("</head>", f"<script>load('{mark}')</script></head>")


@SITES
@pytest.mark.parametrize("address", [PARKING, SINKHOLE, FILTER])
def test_an_address_changes_nothing_for_a_site_that_shows_itself(html, address):
    found = judged(html, address)
    assert (found.rule, found.flags) == (judged(html).rule, set())


def test_a_parking_address_counts_beside_a_nameless_page_of_hints():
    html = page("lantern.example", "<p>Whois. Escrow.</p>")
    assert (judged(html).verdict != "parked", judged(html, PARKING).verdict) == (True, "parked")


@pytest.mark.parametrize("html", ["", "ok", NOTICE, NOTICE.replace("<p>", f"{LINKS}<p>")], ids=range(4))
def test_a_real_sinkhole_is_unsafe_whatever_the_baseline(html):
    for earlier in (None, NEWS, html):
        baseline = earlier and Judge().assess(visit(answer(earlier))).baseline
        assert judged(html, SINKHOLE, baseline or None).flags == {"unsafe"}


def test_a_sinkhole_is_unsafe_if_it_is_silent_or_sends_us_on_or_holds_the_name():
    dns = (DnsAnswer("lantern.example", (SINKHOLE,)),)
    silent = visit(failure=Failure(Stage.CONNECT, Cause.TIMEOUT, HOME), dns=dns)
    onward = visit(sent_on(HOME, "http://lab.example/"), answer(NEWS, url="http://lab.example/"), dns=dns)
    assert [Judge().assess(snapshot).judgement.rule for snapshot in (silent, onward)] == ["dns.sinkhole"] * 2
    assert judged(NEWS, name_servers=("ns1.sinkdns.org",)).rule == "dns.sinkhole"


def test_a_shared_address_is_a_sinkhole_only_if_the_page_says_so():
    listed = read_source("misp_sinkholes", json.dumps({"list": [FRONT_DOOR]}).encode())
    judge = Judge(encode_sources({"misp_sinkholes": listed}))
    assert [bool(judged(html, FRONT_DOOR, judge=judge).flags) for html in ("", NOTICE)] == [False, True]


@SITES
def test_markup_that_ordinary_sites_use_changes_nothing(html):
    judge = Judge()
    assert {judged(carrying(html, mark), PARKING, judge=judge).rule for mark in SHARED_MARKS} == {judged(html).rule}


def test_a_parking_services_markup_is_enough_only_without_content():
    mark = "//sedoparking.com/frmpark.js"
    assert judged(carrying(page("", ""), mark)).verdict == "parked"
    assert {judged(carrying(html, mark)).verdict for html in (SMALL_SITE, ONE_PAGE_SITE)} == {"live"}


@pytest.mark.parametrize(
    ("html", "more"),
    [
        (ONE_PAGE_SITE, {"address": SINKHOLE}),
        (ONE_PAGE_SITE, {"address": FILTER}),
        (ONE_PAGE_SITE, {"name_servers": ("ns1.bodis.com",)}),
        (ONE_PAGE_SITE + '<meta name="cf_chl_opt">', {}),
    ],
    ids=range(4),
)
def test_no_weak_sign_outweighs_a_matching_baseline(html, more):
    baseline = (
        Judge()
        .assess(visit(answer(ONE_PAGE_SITE + "<p>Ferries leave hourly from seven, weather permitting.")))
        .baseline
    )
    assert judged(html, **more).verdict != "live"
    assert judged(html, baseline=baseline, **more).rule == "identity.same"


@pytest.mark.parametrize("label", ["gone", "parked", "placeholder"])
def test_a_model_that_calls_everything_dead_kills_no_site(label):
    model = json.loads(BUILT_IN_MODEL.read_bytes())
    model["intercepts"][model["labels"].index(label)] = 10**6
    judge = Judge(model=json.dumps(model).encode())
    hinting = page("The Lantern", "<p>Oops! This domain name is our new home. Stay tuned.</p>")
    assert judged(SMALL_SITE, judge=judge).verdict == "live"
    assert judged(hinting, judge=judge).verdict in ("live", "unknown")
