"""Cycles against servers on loopback."""

import json
from collections import Counter

import pytest
from sqlalchemy import func, select
from warcio import ArchiveIterator

from probekeeper.curation.batches import decide_each
from probekeeper.curation.lookups import timeline, url_ids
from probekeeper.cycle import daily
from probekeeper.cycle.metrics import metrics_text
from probekeeper.errors import ConflictError, VantageError
from probekeeper.store.schema.observations import captures
from probekeeper.visits.due import snapshot_urls
from probekeeper.visits.rejudging import rejudge
from tests.support.dns import DnsServer
from tests.support.scenes import CASINO, NOT_FOUND, PARKED, numbered, site_page
from tests.support.web import Reply, Web, redirect, reset

URLS = numbered(8)
URL = URLS[0]


@pytest.fixture
def web(proxied_web, scene):
    for url in URLS:
        proxied_web.serve(url, site_page(url))
    scene.list("xa", URLS)
    return proxied_web


def verdicts(scene, url=URL):
    return [capture["verdict"] for capture in timeline(scene.ws, url_ids(scene.ws, [url])[0]) if not capture["void"]]


def test_a_url_on_several_lists_is_fetched_once_and_only_when_due(scene, web):
    scene.list("xb", URLS[:4])
    scene.visit(0, visit_all=False)
    assert Counter(web.urls) == Counter(URLS)
    assert not scene.visit(0.1, visit_all=False).publication.is_new
    assert len(web.urls) == len(URLS)


@pytest.mark.slow
def test_the_schedule_alone_retires_a_dead_url_in_about_two_weeks(scene, web):
    web.serve(URL, PARKED)
    retired_on = next(day for day in range(20) if scene.visit(day, visit_all=False).counts["retired"])
    assert 14 <= retired_on <= 16
    assert scene.published() == URLS[1:]


def test_unchanged_pages_are_asked_for_conditionally_and_stored_as_revisits(any_scene, web):
    page = site_page(URL).body

    def conditional(request):
        unchanged = request.headers.get("if-none-match") == '"v1"'
        return Reply("" if unchanged else page, 304 if unchanged else 200, {"ETag": '"v1"'})

    web.serve(URL, conditional)
    web.serve(URLS[1], lambda _: Reply(f"{site_page(URLS[1]).body}<p>Visit {len(web.requests)}</p>"))
    any_scene.visit(0)
    assert any_scene.visit(7).counts["unchanged"] == len(URLS) - 1
    assert [request.headers.get("if-none-match") for request in web.requests if request.url == URL] == [None, '"v1"']
    kinds = Counter()
    for path in (any_scene.folder / "home" / "snapshots").rglob("*.warc.gz"):
        with path.open("rb") as file:
            kinds.update(record.rec_type for record in ArchiveIterator(file, check_digests="raise"))
    assert (kinds["response"], kinds["revisit"]) == (len(URLS) + 1, len(URLS) - 1)

    web.requests.clear()
    assert rejudge(any_scene.ws, url_ids(any_scene.ws)) == 0
    assert (verdicts(any_scene), web.requests) == (["live", "live"], [])


def test_a_page_that_returns_after_parking_is_not_mistaken_for_it(scene, web):
    for day, reply in enumerate([site_page(URL), PARKED, PARKED, site_page(URL), CASINO, CASINO, site_page(URL)]):
        web.serve(URL, reply)
        scene.visit(day)
    assert verdicts(scene) == ["live", "parked", "parked", "live", "changed", "changed", "live"]


def test_a_live_cycle_retires_only_on_its_own_last_strike(scene, web):
    scene.configure(auto_retire=[])
    scene.replay([(URL, day, NOT_FOUND) for day in (-10, -3, 4)], day=4)
    scene.configure(auto_retire=["gone"])
    web.serve(URL, Reply(status=503))
    scene.visit(14)
    assert (scene.status(URL)["status"], URL in scene.published()) == ("dead", True)
    web.serve(URL, NOT_FOUND)
    scene.visit(15)
    assert URL not in scene.published()


def test_retirements_wait_while_ooni_cannot_be_reached(scene, web):
    scene.configure(blocking_evidence="ooni", ooni_url="http://ooni.example/api")
    web.serve("http://ooni.example/*", Reply('{"detail": "no"}', 400))
    web.serve(URL, NOT_FOUND)
    for day in (0, 7, 14):
        scene.visit(day)
    assert (URL in scene.published(), scene.asked()) == (True, {("xa", "retire", URL)})
    assert scene.replay([("http://unlisted.example/", 14, NOT_FOUND)], day=14).counts["retired"] == 0
    web.serve("http://ooni.example/*", Reply('{"v": 0, "result": []}', headers={"Content-Type": "application/json"}))
    scene.visit(15)
    assert (URL in scene.published(), scene.asked()) == (False, set())


def test_a_slash_added_by_mistake_is_repaired_not_retired(scene, web):
    broken = "http://video.example/page.html/"
    web.serve(broken.removesuffix("/"), site_page(broken))
    scene.list("xa", [*URLS, broken])
    for day in (0, 7, 14):
        scene.visit(day)
    assert broken in scene.published()
    assert [(p["action"], p["target"]) for p in scene.proposals()] == [("repair", broken.removesuffix("/"))]


@pytest.mark.parametrize(("seen_there", "leaves"), [(site_page(URL), False), (NOT_FOUND, True)])
def test_a_second_vantage_must_agree_before_the_last_strike(scene, web, seen_there, leaves):
    web.serve(URL, NOT_FOUND)
    with Web() as elsewhere:
        elsewhere.serve(URL, seen_there)
        scene.configure(second_vantage=elsewhere.proxy_url)
        for day in (0, 7, 14):
            scene.visit(day)
        assert set(elsewhere.urls) == {URL}
    assert (URL not in scene.published()) == leaves


@pytest.mark.parametrize("fault", [reset, redirect("http://portal.example/login"), CASINO])
def test_our_own_fault_stops_the_cycle_and_records_no_strike(any_scene, web, fault):
    web.serve("http://hooks.example/x", Reply())
    any_scene.configure(webhook_url="http://hooks.example/x")
    any_scene.visit(0)
    latest = any_scene.ws.published.get("latest.json")
    web.serve("http://portal.example/login", "<title>Hotel Wi-Fi</title><form><input type=password></form>")
    for url in URLS[:6]:
        web.serve(url, fault)
    with pytest.raises(VantageError, match="6 of 8 recently alive"):
        any_scene.visit(7)
    assert web.urls.count("http://hooks.example/x") == 1
    assert "probekeeper_vantage_guard_tripped 1" in metrics_text(any_scene.ws)
    assert any_scene.ws.published.get("latest.json") == latest

    for url in URLS:
        web.serve(url, site_page(url))
    any_scene.visit(8)
    assert (verdicts(any_scene), any_scene.status(URL)["strikes"]) == (["live", "live"], 0)


def test_a_fault_that_starts_after_the_sample_is_caught_at_the_end(scene, web):
    scene.configure(vantage_sample=3)
    scene.visit(0)
    scene.go_to(7)
    plan = daily.begin_cycle(scene.ws, "second", [], visit_all=True)
    for url in URLS:
        web.serve(url, CASINO)
    daily.snapshot_shard(scene.ws, plan.cycle_id, 0, 1)
    with pytest.raises(VantageError):
        daily.finish_cycle(scene.ws, plan.cycle_id)
    for url in URLS:
        web.serve(url, site_page(url))
    assert daily.begin_cycle(scene.ws, "second", [], visit_all=True).cycle_id != plan.cycle_id
    assert all(verdicts(scene, url)[0] == "live" and scene.status(url)["strikes"] == 0 for url in URLS)


def test_a_cycle_that_was_overtaken_records_nothing_more(scene, web):
    scene.configure(vantage_sample=3)
    scene.visit(0)
    scene.go_to(7)
    first = daily.begin_cycle(scene.ws, "first", [], visit_all=True)
    still_due = daily.due_urls(scene.ws, first.cycle_id)
    daily.begin_cycle(scene.ws, "second", [], visit_all=True)
    for url in URLS:
        web.serve(url, CASINO)
    with pytest.raises(ConflictError, match="newer cycle"):
        snapshot_urls(scene.ws, first.cycle_id, still_due, lambda _: None)
    assert daily.snapshot_shard(scene.ws, first.cycle_id, 0, 1) == 0
    daily.finish_cycle(scene.ws, first.cycle_id)
    assert {scene.status(url)["strikes"] for url in URLS} == {0}


def test_the_guard_works_when_only_one_url_was_alive(scene, web):
    for url in URLS[1:]:
        web.serve(url, Reply(status=503))
    scene.visit(0)
    for url in URLS[1:]:
        web.serve(url, reset)
    scene.visit(1)
    web.serve(URL, reset)
    with pytest.raises(VantageError):
        scene.visit(2)


def test_a_baseline_accepted_during_a_visit_is_not_lost(scene, web):
    scene.list("xa", URLS, category="GMB")
    scene.visit(0)
    web.serve(URL, CASINO)
    scene.visit(7)

    def accept_meanwhile(request):
        decide_each(scene.ws, "curator", [URL], lambda decider, url: decider.accept(url))
        return CASINO

    web.serve(URL, accept_meanwhile)
    scene.visit(14)
    assert verdicts(scene) == ["live", "live", "live"]


def test_every_step_is_safe_to_repeat(any_scene, web):
    any_scene.configure(vantage_sample=3, strike_gap_days=0)
    web.serve(URL, NOT_FOUND)
    ws = any_scene.ws
    plans = {daily.begin_cycle(ws, "one run", list(any_scene.sources.values()), visit_all=True) for _ in range(2)}
    [(cycle_id, _)] = plans
    for shard in (0, 1, 1, 0):
        daily.snapshot_shard(ws, cycle_id, shard, 2)
    assert daily.finish_cycle(ws, cycle_id) == daily.finish_cycle(ws, cycle_id)
    assert [web.urls.count(url) for url in URLS] == [1] * len(URLS)
    assert any_scene.status(URL)["strikes"] == 1


@pytest.mark.parametrize("fault", ["SERVFAIL", "NXDOMAIN", "one address"])
def test_a_failing_or_lying_resolver_stops_the_cycle(scene, fault):
    with Web() as web, DnsServer() as dns:
        scene.configure(resolvers=[dns.address], second_resolvers=[dns.address], allow_private=True)
        for url in URLS:
            dns.add(url.split("/")[2], web.address)
            web.serve(url, site_page(url))
        scene.list("xa", [web.local(url) for url in URLS])
        assert scene.visit(0).counts["live"] == len(URLS)
        if fault == "one address":
            for url in URLS:
                dns.add(url.split("/")[2], "127.0.0.2")
        else:
            dns.faults["*"] = fault
        with pytest.raises(VantageError):
            scene.visit(7)
    with scene.ws.db.read() as connection:
        assert connection.scalar(select(func.count()).where(~captures.c.void)) == len(URLS)


def test_a_vanished_name_stays_dead_when_a_parking_page_appears(scene):
    with Web() as web, DnsServer() as dns:
        scene.configure(resolvers=[dns.address], second_resolvers=[dns.address], allow_private=True)
        for url in URLS[1:]:
            dns.add(url.split("/")[2], web.address)
            web.serve(url, site_page(url))
        scene.list("xa", [web.local(url) for url in URLS])
        scene.visit(0)
        scene.visit(7)
        dns.add("site0.example", web.address)
        web.serve(URL, PARKED)
        scene.visit(14)
        assert verdicts(scene, web.local(URL)) == ["gone", "gone", "parked"]
        assert web.local(URL) not in scene.published()


def test_a_redirect_to_a_private_address_is_urgent_and_never_followed(scene, web):
    web.serve(URL, redirect(f"http://127.0.0.1:{web.port}/admin"))
    scene.visit(0)
    assert [(proposal["url"], proposal["urgent"]) for proposal in scene.proposals()] == [(URL, True)]
    assert not [url for url in web.urls if "admin" in url]


def test_the_webhook_hears_of_new_proposals_once_and_metrics_are_written(scene, web):
    bodies = []
    web.serve("http://hooks.example/x", lambda request: bodies.append(request) or Reply())
    scene.configure(
        webhook_url="http://hooks.example/x", metrics_file="metrics/probekeeper.prom", deny=["site0.example"]
    )
    scene.visit(0)
    scene.visit(1)
    assert [(request.method, request.headers["content-type"]) for request in bodies] == [("POST", "application/json")]
    metrics = (scene.folder / "home/metrics/probekeeper.prom").read_text()
    assert 'probekeeper_cycle_items{kind="live"} 8' in metrics
    assert 'probekeeper_urls{list="xa",status="alive"} 8' in metrics
    assert 'probekeeper_proposals{action="retire"} 1' in metrics


SCRIPTED = "<html><body><div id=app></div><script>app.innerHTML = %s</script></body></html>"


def test_only_doubtful_pages_are_rendered_within_the_budget(scene, web, chromium):
    for url in URLS[:3]:
        web.serve(url, SCRIPTED % json.dumps(site_page(url).body).replace("<", "\\u003c"))
    scene.configure(browser=str(chromium), render_budget=2, fetch_timeout=90)
    counts = scene.visit(0).counts
    assert (counts["live"], counts["unknown"], counts["unrendered"]) == (7, 1, 1)
    assert all(web.urls.count(url) == 1 for url in URLS[3:])
    assert rejudge(scene.ws, url_ids(scene.ws)) == 0

    scene.configure(render_all=True)
    assert scene.visit(1).counts["live"] == len(URLS)
    # Two fetches and a render. On a busy machine the vantage sample drops slow visits, and the shard repeats them.
    assert all(web.urls.count(url) >= 3 for url in URLS[3:])
