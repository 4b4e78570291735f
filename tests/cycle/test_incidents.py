"""URLs that die together are one incident: held, announced once, and one question."""

import pytest

from probekeeper.curation.batches import decide_each
from probekeeper.errors import VantageError
from probekeeper.publish.steps import publish
from tests.support.dns import DnsServer
from tests.support.scenes import CASINO, NOT_FOUND, PARKED, dying, numbered, site_page
from tests.support.web import Reply, Web, redirect, reset

HOOK = "http://hooks.example/x"
OTHERS = numbered(30)
ACCOUNTS = [f"http://platform.example/user{number}" for number in range(12)]


@pytest.fixture
def web(proxied_web, scene):
    for url in (*OTHERS, *ACCOUNTS):
        proxied_web.serve(url, site_page(url))
    proxied_web.serve(HOOK, Reply())
    scene.configure(webhook_url=HOOK, vantage_sample=6)
    scene.list("xa", [*OTHERS, *ACCOUNTS])
    return proxied_web


def serve(web, urls, reply=None):
    for url in urls:
        web.serve(url, reply or site_page(url))


def decide(scene, method, item):
    outcome = decide_each(scene.ws, "curator", [item], lambda decider, item: getattr(decider, method)(item))
    assert not outcome.refused
    publish(scene.ws)
    return outcome.decided[item][0]


def held_incident(scene, web, reply=NOT_FOUND):
    scene.visit(0)
    serve(web, ACCOUNTS, reply)
    for day in (1, 8, 15):
        scene.visit(day)
    [question] = scene.proposals()
    return question


@pytest.mark.parametrize("reply", [NOT_FOUND, CASINO], ids=["gone", "spam"])
def test_a_site_that_dies_at_once_is_held_and_clears_itself(scene, web, reply):
    question = held_incident(scene, web, reply)
    assert (question["action"], question["evidence"]["urls"]) == ("incident", ACCOUNTS)
    assert "12 of the 12 live URLs on platform.example" in question["reason"]
    assert (scene.published(), web.urls.count(HOOK)) == ([*OTHERS, *ACCOUNTS], 1)

    # They are not due for weeks, and one of them is really gone.
    serve(web, ACCOUNTS[1:])
    web.serve(ACCOUNTS[0], NOT_FOUND)
    scene.visit(16, visit_all=False)
    assert {scene.status(url)["status"] for url in ACCOUNTS[1:]} == {"alive"}
    assert "incident" not in {proposal["action"] for proposal in scene.proposals()}
    if reply is NOT_FOUND:
        assert scene.published() == [*OTHERS, *ACCOUNTS[1:]]


def test_approving_retires_them_and_can_be_undone(any_scene, web):
    decision = decide(any_scene, "approve", held_incident(any_scene, web)["id"])
    assert (any_scene.published(), any_scene.asked()) == (OTHERS, set())
    decide(any_scene, "undo", decision)
    assert any_scene.published() == [*OTHERS, *ACCOUNTS]
    any_scene.visit(16)
    assert (len(any_scene.published()), [p["action"] for p in any_scene.proposals()]) == (42, ["incident"])


def test_an_early_approval_lets_them_leave_on_time_and_come_back(scene, web):
    scene.visit(0)
    serve(web, ACCOUNTS, NOT_FOUND)
    scene.visit(1)
    decide(scene, "approve", scene.proposals()[0]["id"])
    scene.visit(8)
    assert len(scene.published()) == 42
    scene.visit(15)
    assert (scene.published(), scene.asked()) == (OTHERS, set())
    serve(web, ACCOUNTS[:1])
    scene.visit(16)
    assert scene.asked() == {("xa", "restore", ACCOUNTS[0])}


def test_a_rejection_keeps_them_and_is_not_asked_again_while_others_die_on_time(scene, web):
    decide(scene, "reject", held_incident(scene, web)["id"])
    serve(web, ACCOUNTS[:3])
    web.serve(OTHERS[0], NOT_FOUND)
    for day in (22, 29, 36):
        scene.visit(day)
    assert (scene.published(), scene.asked()) == ([*OTHERS[1:], *ACCOUNTS], set())


def test_an_urgent_proposal_is_never_held(scene, web):
    held_incident(scene, web)
    scene.configure(deny=[ACCOUNTS[3]])
    scene.visit(16)
    assert [(p["action"], p["urgent"]) for p in scene.proposals()] == [("retire", True), ("incident", False)]


def test_several_deaths_bring_a_visit_to_the_rest_of_their_group(scene, web):
    scene.list("xa", [*OTHERS, *ACCOUNTS[:3]])
    scene.visit(0)
    scene.configure(min_visit_days=20, vantage_sample=0)
    scene.list("xa", [*OTHERS, *ACCOUNTS])
    scene.visit(1, visit_all=False)
    serve(web, ACCOUNTS, NOT_FOUND)
    web.requests.clear()
    scene.visit(3, visit_all=False)
    assert set(ACCOUNTS) <= set(web.urls)
    assert scene.proposals()[0]["evidence"]["urls"] == ACCOUNTS


def test_unrelated_sites_that_turn_into_one_page_are_an_incident(scene):
    urls = numbered(60)
    scene.list("xa", urls)
    captures = [(url, 0, site_page(url)) for url in urls] + [c for url in urls[:10] for c in dying(url, PARKED)[1:]]
    scene.replay(captures, day=15)
    [question] = scene.proposals()
    assert ("one and the same page" in question["reason"], scene.published()) == (True, urls)


def test_scattered_deaths_leave_on_time_until_the_brake_counts_too_many(scene):
    urls = numbered(40)
    scene.list("xa", urls)
    captures = [
        (url, day, NOT_FOUND if day > 2 * number and number < 12 else site_page(url))
        for number, url in enumerate(urls)
        for day in (range(0, 42, 2) if number < 12 else [0])
    ]
    for day, gone in ((18, 1), (28, 6), (36, 10)):
        scene.replay(captures, day)
        assert (scene.published(), scene.asked()) == (urls[gone:], set())
    scene.replay(captures, 40)
    assert (scene.published(), len(scene.asked())) == (urls[10:], 2)


def test_an_ending_that_vanishes_is_an_incident_even_where_it_is_most_of_the_home(scene):
    national = [f"http://site{number}.test/" for number in range(12)]
    with Web() as web, DnsServer() as dns:
        scene.configure(resolvers=[dns.address], second_resolvers=[dns.address], allow_private=True)
        for url in (*national, *OTHERS[:6]):
            dns.add(url.split("/")[2], web.address)
            web.serve(url, site_page(url))
        scene.list("xa", [web.local(url) for url in (*national, *OTHERS[:6])])
        scene.visit(0)
        dns.faults |= {url.split("/")[2]: "NXDOMAIN" for url in national}
        for day in (1, 8, 15):
            scene.visit(day)
    [question] = scene.proposals()
    assert ("that end in .test" in question["reason"], len(scene.published())) == (True, 18)


def portal(request):
    return Reply(
        "<title>Hotel Aurora guest network</title><h1>Welcome, dear guest</h1><p>Enjoy our rooftop pool, the spa and "
        "our breakfast buffet from seven to ten. Surfing is free for all who stay with us, so relax and browse.</p>"
        f"<form><input type=hidden name=next value='{request.url}'><button>Connect</button></form>"
    )


def half_broken(request):
    return reset(request) if len(request.host) % 2 and "site" in request.host[:4] else Reply("Bad gateway", 502)


@pytest.mark.parametrize(
    "fault", [NOT_FOUND, PARKED, portal, Reply("Bad gateway", 502), half_broken, redirect("http://portal.example/")]
)
def test_a_fault_on_everything_stops_every_cycle_while_it_lasts(scene, web, fault):
    scene.visit(0)
    serve(web, [*OTHERS, *ACCOUNTS], fault)
    for day in (0.1, 0.2, 10, 100):
        with pytest.raises(VantageError):
            scene.visit(day, visit_all=day == 0.1)
    serve(web, [*OTHERS, *ACCOUNTS])
    assert scene.visit(101, visit_all=False).counts["live"] == 42
    assert (len(scene.published()), scene.asked()) == (42, set())


def test_a_broken_proxy_stops_a_first_cycle_too(scene, web):
    serve(web, [*OTHERS, *ACCOUNTS], Reply("Bad gateway", 502))
    with pytest.raises(VantageError, match="broken proxy"):
        scene.visit(0)


def test_an_approval_does_not_cover_urls_that_die_after_it(scene, web):
    scene.list("xa", [*OTHERS[:12], *ACCOUNTS])
    scene.list("xb", OTHERS[12:])
    scene.configure(vantage_sample=0)
    scene.visit(0)
    serve(web, ACCOUNTS, NOT_FOUND)
    scene.visit(1)
    decide(scene, "approve", scene.proposals()[0]["id"])
    serve(web, OTHERS[:12], NOT_FOUND)
    for day in (3, 10, 18):
        scene.visit(day)
    [question] = scene.proposals()
    assert scene.published() == question["evidence"]["urls"] == OTHERS[:12]


def test_no_url_leaves_before_some_of_its_group_are_visited(scene, web):
    scene.configure(vantage_sample=0, min_visit_days=20)
    scene.list("xa", [*OTHERS, ACCOUNTS[0]])
    scene.visit(0)
    # The others are due two weeks after the first.
    scene.list("xa", [*OTHERS, *ACCOUNTS])
    scene.visit(18, visit_all=False)
    serve(web, ACCOUNTS, NOT_FOUND)
    for day in (21, 28, 35):
        scene.visit(day, visit_all=False)
    assert scene.status(ACCOUNTS[0])["status"] == "dead"
    assert scene.published() == [*OTHERS, *ACCOUNTS]


def test_the_last_of_one_incident_are_held_by_the_next(scene, web):
    scene.list("xb", [*OTHERS[:10], *ACCOUNTS[:2]])
    scene.visit(0)
    serve(web, ACCOUNTS, NOT_FOUND)
    for day in (1, 8, 15):
        scene.visit(day)
    scene.configure(vantage_sample=0)
    serve(web, ACCOUNTS[2:])
    serve(web, OTHERS[:10], NOT_FOUND)
    scene.visit(16, visit_all=False)
    assert (scene.published(), len(scene.published("xb"))) == ([*OTHERS, *ACCOUNTS], 12)


def test_a_group_that_mostly_lies_in_a_larger_incident_is_held_whole(scene, web):
    strays = ["http://one.test/", "http://two.test/"]
    serve(web, strays)
    scene.list("xa", [*OTHERS[10:], *ACCOUNTS])
    scene.list("xb", [*OTHERS[:10], *strays])
    scene.list("xc", [f"http://well{number}.test/" for number in range(20)])
    web.default = lambda request: site_page(request.url)
    scene.configure(vantage_sample=0)
    scene.visit(0)
    serve(web, [*OTHERS, *ACCOUNTS, *strays], NOT_FOUND)
    for day in (1, 8, 15):
        scene.visit(day)
    assert scene.published("xb") == [*OTHERS[:10], *strays]
