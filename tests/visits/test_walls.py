"""A wall gets one more try, with Chrome's handshake."""

import pytest

from probekeeper.capture import warc
from probekeeper.capture.snapshot import FollowUp
from probekeeper.verdicts.judge import Judge
from probekeeper.visits.checking import check_urls
from tests.support.scenes import site_page
from tests.support.web import Reply, redirect, reset

URL = "https://walled.org/"
CHALLENGE = Reply(
    "<title>Just a moment...</title>Enable JavaScript and cookies to continue",
    503,
    {"cf-mitigated": "challenge", "Set-Cookie": "wall=1"},
)


def behind(wall, handler):
    def answer(request):
        # Of the two clients, only curl sends this.
        chosen = handler if "connection" in request.headers else wall
        return chosen(request) if callable(chosen) else chosen

    return answer


def check(scene, url=URL):
    """The visit, once its stored form is shown to give the same verdict."""
    [visit] = check_urls(scene.ws, [url])
    stored = warc.decode(warc.encode(visit.snapshot), None)
    assert stored == visit.snapshot
    assert Judge().assess(stored).judgement.rule == visit.judgement.rule
    return visit


@pytest.mark.parametrize("wall", [CHALLENGE, Reply("No", 403), Reply("", 505)], ids=["challenge", "403", "505"])
def test_the_page_behind_a_wall_counts_and_the_wall_is_kept(scene, proxied_web, wall):
    proxied_web.serve(URL, behind(wall, site_page(URL)))
    visit = check(scene)
    assert visit.judgement.verdict == "live"
    assert visit.snapshot.follow_ups[FollowUp.FIRST_TRY].final.status == wall.status
    assert ["cookie" in request.headers for request in proxied_web.requests] == [False, False]


@pytest.mark.parametrize("second", [reset, Reply("No", 403), Reply("Oops", 500)], ids=["reset", "wall", "error"])
def test_a_second_try_that_shows_nothing_leaves_the_verdict(scene, proxied_web, second):
    proxied_web.serve(URL, behind(CHALLENGE, second))
    visit = check(scene)
    assert (visit.judgement.rule, len(proxied_web.requests)) == ("page.challenge", 2)
    assert set(visit.snapshot.follow_ups) == {FollowUp.SECOND_TRY}


@pytest.mark.parametrize(
    "wall", [Reply(CHALLENGE.body, 429), Reply("No", 403, {"Retry-After": "1"})], ids=["429", "403"]
)
def test_a_request_for_a_pause_is_no_wall(scene, proxied_web, wall):
    proxied_web.serve(URL, wall)
    assert (check(scene).judgement.verdict, len(proxied_web.requests)) == ("unknown", 1)


def test_a_wall_that_curl_met_gets_no_third_try(scene, proxied_web):
    proxied_web.serve(URL, Reply("No", 403, {"Odd Name": "1"}))
    assert (check(scene).judgement.rule, len(proxied_web.requests)) == ("http.forbidden", 2)


def test_further_looks_pass_the_wall_too(scene, proxied_web):
    proxied_web.serve(f"{URL}*", behind(CHALLENGE, Reply("Not found", 404)))
    proxied_web.serve(f"{URL}report.html", behind(CHALLENGE, site_page(URL)))
    assert check(scene, f"{URL}report.html/").judgement.rule == "repair.slash"


def test_a_private_address_behind_a_wall_is_flagged(scene, proxied_web):
    proxied_web.serve(URL, behind(CHALLENGE, redirect(f"{proxied_web.proxy_url}/")))
    assert "unsafe" in check(scene).judgement.flags
