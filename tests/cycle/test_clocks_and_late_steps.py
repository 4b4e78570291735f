"""A wrong clock, a step that is run again long after, and a cycle that did not do its job."""

from datetime import timedelta
from email.utils import format_datetime

import pytest

from probekeeper.cycle import daily
from probekeeper.cycle.past_runs import finish_past_run
from probekeeper.errors import InputError, ProbekeeperError, VantageError
from probekeeper.verdicts.examination import Examiner
from probekeeper.visits.backfill import backfill
from tests.support.archive_server import ArchiveServer
from tests.support.scenes import NOT_FOUND, START, numbered, site_page
from tests.support.web import Reply, reset

URLS = numbered(6)
URL = URLS[0]


@pytest.fixture
def web(proxied_web, scene):
    scene.list("xa", URLS)
    serve(proxied_web)
    return proxied_web


def serve(web, true_day=None, dead=()):
    headers = {} if true_day is None else {"Date": format_datetime(START + timedelta(days=true_day), usegmt=True)}
    for url in URLS:
        reply = NOT_FOUND if url in dead else site_page(url)
        web.serve(url, Reply(reply.body, reply.status, headers))


@pytest.mark.parametrize(
    ("listed", "wrong_day", "words"), [(6, 29, "28 days ahead"), (6, -27, "28 days behind"), (1, 29, "ahead")]
)
def test_a_wrong_clock_stops_the_cycle_and_leaves_no_trace(scene, web, listed, wrong_day, words):
    scene.list("xa", URLS[:listed])
    serve(web, 0)
    scene.visit(0)
    serve(web, 1, dead=[URL])
    with pytest.raises(VantageError, match=words):
        scene.visit(wrong_day, visit_all=False)
    serve(web, 2, dead=[URL])
    assert (scene.visit(2).counts["captures"], scene.status(URL)["strikes"]) == (listed, 1)


def test_one_site_with_a_wrong_clock_stops_nothing(scene, web):
    scene.list("xa", URLS[:1])
    serve(web, -400)
    assert [scene.visit(day).counts["live"] for day in (0, 1)] == [1, 1]


def test_where_no_site_gives_the_date_a_jump_ahead_neither_freezes_visits_nor_shortens_the_wait(scene, web):
    serve(web, dead=[URL])
    scene.visit(0)
    scene.visit(28)
    assert scene.visit(1, visit_all=False).counts["captures"] == len(URLS)
    scene.visit(4)
    assert (scene.status(URL)["status"], scene.published()) == ("failing", URLS)
    scene.visit(14)
    assert scene.published() == URLS[1:]


def test_an_old_cycle_finished_again_retires_nothing_on_stale_evidence(scene, web):
    scene.configure(auto_retire=[])
    serve(web, dead=[URL])
    for day in (0, 7):
        scene.visit(day)
    scene.go_to(15)
    plan = daily.begin_cycle(scene.ws, "old", [], visit_all=True)
    daily.finish_cycle(scene.ws, plan.cycle_id)
    scene.configure(auto_retire=["gone"])
    scene.go_to(70)
    assert daily.finish_cycle(scene.ws, plan.cycle_id)["retired"] == 0


def test_a_stopped_cycle_finished_again_asks_for_a_new_run(scene, web):
    scene.configure(vantage_sample=2)
    scene.visit(0)
    scene.go_to(7)
    plan = daily.begin_cycle(scene.ws, "second", [], visit_all=True)
    for url in URLS:
        web.serve(url, reset)
    daily.snapshot_shard(scene.ws, plan.cycle_id, 0, 1)
    with pytest.raises(VantageError, match="network level"):
        daily.finish_cycle(scene.ws, plan.cycle_id)
    with pytest.raises(VantageError, match="start a new run") as stopped:
        daily.finish_cycle(scene.ws, plan.cycle_id)
    assert "vantage_sample" not in str(stopped.value)


def test_a_cycle_whose_list_cannot_be_read_publishes_the_rest_and_then_fails(scene, web):
    scene.list("xb", URLS[:2])
    scene.visit(0)
    (scene.folder / "xb.csv").write_bytes(b"")
    scene.list("xa", URLS[1:])
    with pytest.raises(InputError, match=r"Could not read .*xb\.csv"):
        scene.visit(1)
    assert (scene.published("xa"), scene.published("xb")) == (URLS[1:], URLS[:2])


@pytest.mark.judge_crashes
def test_a_past_run_in_which_the_judge_crashes_fails(scene, monkeypatch):
    monkeypatch.setattr(Examiner, "examine", lambda *_: 1 / 0)
    scene.list("xa", URLS[:1])
    daily.sync_lists(scene.ws, [scene.sources["xa"]])
    with ArchiveServer() as archive:
        archive.add(URLS[0], "2024-01-15", site_page(URLS[0]).body)
        scene.configure(wayback_url=archive.url)
        backfill(scene.ws, "wayback", START)
    with pytest.raises(ProbekeeperError, match="judge crashed on 1 of 1"):
        finish_past_run(scene.ws)


@pytest.mark.judge_crashes
def test_a_cycle_in_which_the_judge_crashes_fails(scene, web, monkeypatch):
    monkeypatch.setattr(Examiner, "examine", lambda *_: 1 / 0)
    with pytest.raises(ProbekeeperError, match="judge crashed on 6 of 6"):
        scene.visit(0)
