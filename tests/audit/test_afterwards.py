"""An audit's proposals beside the daily cycle, a second audit, and faults."""

import pytest

from probekeeper.errors import VantageError
from probekeeper.progress import watching
from probekeeper.publish.export import export_patches
from tests.support import subjects
from tests.support.scenes import CASINO, CHALLENGE, NOT_FOUND, PARKED, site_page, write_list
from tests.support.web import redirect, reset


def test_the_daily_cycle_keeps_them_and_still_waits_its_two_weeks(review):
    own = site_page("http://coast-voice.example/")
    gone, casino = review.plant("gone", NOT_FOUND), review.plant("casino", CASINO)
    review.archive.add(gone, "2024-02-01", NOT_FOUND.body, 404)
    moved = review.plant("coast-voice", redirect("http://sauti.example/", 301), as_listed=own)
    review.web.serve("http://sauti.example/", own)
    review.audit(100)
    before = review.queue
    assert [before[url]["strength"] for url in (gone, moved)] == ["confirmed"] * 2
    for day in (104, 108, 113):
        review.scene.visit(day)
        assert {url: (one["id"], one["strength"], one["reason"]) for url, one in review.queue.items()} == {
            url: (one["id"], one["strength"], one["reason"]) for url, one in before.items()
        }
    review.scene.visit(117)
    assert review.scene.status(gone)["retired_from"] == ["ke"]
    assert set(review.queue) == {casino, moved}


def test_they_lapse_when_the_site_returns_even_behind_a_wall(review):
    back, walled = review.plant("back", PARKED), review.plant("walled", PARKED)
    taken = review.plant("taken", subjects.page("nature", "b"), as_listed=site_page("http://taken.example/"))
    review.audit()
    assert set(review.queue) == {back, walled, taken}
    for url, reply in ((back, site_page(back)), (walled, CHALLENGE), (taken, site_page(taken))):
        review.web.serve(url, reply)
    review.scene.visit(103)
    assert not review.queue


def test_a_second_audit_repeats_nothing_and_respects_rejections(review):
    kept, waiting = review.plant("kept", NOT_FOUND), review.plant("waiting", NOT_FOUND)
    redesigned = review.plant("new-look", subjects.page("nature", "b"), as_listed=site_page("http://new-look.example/"))
    anew = review.urls[0]
    review.registry.add("steady0.example", created="2024-05-01")
    review.audit()
    first = review.queue
    for url in (kept, redesigned, anew):
        review.decide("reject", first[url]["id"])
    for day in (101, 108, 120):
        review.audit(day)
        assert [one["id"] for one in review.queue.values()] == [first[waiting]["id"]]
    assert review.scene.status(waiting)["lists"] == ["ke"]
    review.scene.visit(124)
    assert [review.scene.status(url)["lists"] for url in (kept, redesigned, waiting)] == [["ke"], ["ke"], []]


def test_an_approved_row_is_offered_back_if_it_returns(review):
    gone = review.plant("gone", NOT_FOUND)
    review.audit()
    review.decide("approve", review.queue[gone]["id"])
    review.scene.visit(103)
    assert not review.queue
    review.web.serve(gone, site_page(gone))
    review.scene.visit(106)
    assert review.actions == {gone: "restore"}


@pytest.mark.parametrize("is_blocked", [False, True])
def test_a_moves_pull_request_links_to_the_capture_that_confirms_it(review, is_blocked):
    own = site_page("http://coast-voice.example/")
    moved = review.plant("coast-voice", redirect("http://sauti.example/", 301), as_listed=own)
    review.web.serve("http://sauti.example/", own)
    review.ooni.add(moved, "ke", 46, confirmed=40 * is_blocked)
    review.audit()
    review.decide("approve", review.queue[moved]["id"])
    [export] = export_patches(review.scene.ws)
    assert f"[As listed, 2024-01-05]({review.archive.url}/web/20240105" in export.pull_request
    assert "input=http%3A%2F%2Fcoast-voice.example" in export.pull_request
    assert ("stays beside it" in export.pull_request) == is_blocked


def test_it_goes_on_where_it_stopped_and_tells_a_watcher(any_scene, review):
    gone = review.plant("gone", NOT_FOUND)
    told = []

    def stop(label, done, total):
        told.append((label, done, total))
        if label == "Reading the pages":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), watching(stop):
        review.audit()
    assert any(done == total == 14 for _, done, total in told)
    review.web.requests.clear()
    asked = len(review.archive.replays)
    review.audit(100.1)
    assert not set(review.urls) & set(review.web.urls)
    assert all(gone in replay for replay in review.archive.replays[asked:])
    assert review.actions == {gone: "retire"}


def test_it_finishes_without_a_witness_and_names_it(review):
    sold = review.plant("sold", PARKED)
    del review.registry.answers["sold.example"]
    review.scene.configure(wayback_url="http://127.0.0.1:9")
    summary = review.audit()
    assert list(summary.witnesses_down) == ["archive"]
    assert "did not answer: archive" in summary.describe()
    assert review.queue[sold]["strength"] == "confirmed"


def test_nothing_is_proposed_when_our_own_network_is_down(review):
    for url in review.urls:
        review.web.serve(url, reset)
    with pytest.raises(VantageError):
        review.audit()
    assert not review.queue
    assert not review.registry.requests


def test_other_lists_are_neither_visited_nor_curated(review):
    other = "http://other.example/"
    review.web.serve(other, site_page(other))
    review.scene.list("xb", [other])
    review.scene.visit(90)
    review.web.serve(other, PARKED)
    review.web.requests.clear()
    review.audit()
    assert other not in review.web.urls


def test_the_command_takes_a_file_or_a_name_and_refuses_the_rest(cli, proxied_web, tmp_path):
    cli.env = {"PROBEKEEPER_WITNESSES": "", "PROBEKEEPER_BROWSER": "off", "PROBEKEEPER_HOST_DELAY": "0"}
    listed = write_list(tmp_path / "Ke.csv", ["http://gone.example/"])
    told = cli("audit", listed, "--out", tmp_path / "ke.html").stdout
    assert told.split()[:3] == ["retire", "unconfirmed", "http://gone.example/"]
    assert told.endswith(f"Report: {tmp_path}/ke.html\nNext:\n  probekeeper proposals --list ke\n")
    assert "gone.example" in (tmp_path / "ke.html").read_text()
    assert "would replace it" in cli("audit", listed, "--out", listed, expect=1).stderr
    [summary] = cli.records("audit", "KE")
    assert (summary["list"], summary["verdicts"]) == ("ke", {"gone": 1})
    (tmp_path / "empty.csv").write_bytes(b"\0\1\2")
    for wanted, cause in {
        "ug": "no list named ug",
        "ug.csv": "does not exist",
        tmp_path: "takes one list",
        tmp_path / "empty.csv": "no rows to audit",
        "x/" * 3000: "too long",
    }.items():
        assert cause in cli("audit", wanted, expect=1).stderr
