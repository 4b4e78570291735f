"""A cycle over one list of several."""

import pytest

from probekeeper.cycle.daily import begin_cycle, finish_cycle, snapshot_shard
from probekeeper.cycle.running import run_cycle
from probekeeper.errors import InputError
from tests.support.scenes import NOT_FOUND, numbered, site_page

OURS, THEIRS = numbered(5, "ours"), numbered(5, "theirs")


@pytest.fixture
def two_lists(scene, proxied_web):
    for url in OURS + THEIRS:
        proxied_web.serve(url, site_page(url))
    scene.list("xa", OURS)
    scene.list("xb", THEIRS)
    scene.visit(0)
    proxied_web.requests.clear()
    return scene


def test_only_the_named_list_is_visited_and_curated(two_lists, proxied_web):
    two_lists.configure(witnesses=[])
    proxied_web.serve(OURS[0], NOT_FOUND)
    proxied_web.serve(THEIRS[0], NOT_FOUND)
    for day in (1, 9, 17):
        two_lists.go_to(day)
        run_cycle(two_lists.ws, visit_all=True, list_name="XA")
    assert {request.host.removeprefix("www.") for request in proxied_web.requests} == {
        url.split("/")[2] for url in OURS
    }
    assert (two_lists.published("xa"), two_lists.published("xb")) == (OURS[1:], THEIRS)


def test_it_leaves_the_daily_cycle_running(two_lists):
    two_lists.configure(vantage_sample=0)
    two_lists.go_to(1)
    daily = begin_cycle(two_lists.ws, "daily", (), visit_all=True)
    run_cycle(two_lists.ws, visit_all=True, list_name="xa")
    assert snapshot_shard(two_lists.ws, daily.cycle_id, 0, 1) == len(THEIRS)
    assert finish_cycle(two_lists.ws, daily.cycle_id)["live"] == len(THEIRS)


def test_an_unknown_list_is_refused_before_any_visit(two_lists, proxied_web):
    with pytest.raises(InputError, match="no list named xc"):
        run_cycle(two_lists.ws, list_name="xc")
    assert not proxied_web.requests
