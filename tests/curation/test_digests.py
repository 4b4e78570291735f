import json

import pytest

from probekeeper.curation.people import invite, revoke
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import announcing_proposals, raise_proposals
from probekeeper.errors import InputError
from probekeeper.lists.importing import import_lists
from tests.support.scenes import numbered, site_page
from tests.support.web import Reply, Web


@pytest.fixture
def inbox(scene):
    with Web() as web:
        web.default = Reply("ok")
        scene.configure(review_url="https://review.example/")
        for name in ("ke", "ir"):
            scene.list(name, numbered(2, name))
        import_lists(scene.ws, list(scene.sources.values()))
        invite(scene.ws, "heron", ["ke"], notify=f"json://127.0.0.1:{web.port}/inbox")
        yield web


def step(scene, day, *lists, urgent=False):
    scene.go_to(day)
    with announcing_proposals(scene.ws), scene.ws.db.write() as connection:
        drafts = [
            Draft(name, Action.ADD, f"http://day{day}.example/", "NEWS", "Found.", urgent=urgent) for name in lists
        ]
        raise_proposals(connection, drafts, "test", scene.ws.now())


def test_it_counts_only_their_lists_and_names_nothing(scene, inbox):
    step(scene, 0, "ir")
    step(scene, 1, "ke", "ir")
    [request] = inbox.requests
    sent = json.loads(request.body)
    assert (sent["title"], sent["message"]) == (
        "Review",
        "Waiting for you: 1 (1 new, 0 urgent). Longest wait, in days: 0. https://review.example/",
    )


def test_it_comes_daily_with_news_at_once_if_urgent_and_weekly_otherwise(scene, inbox):
    counts = []
    for day, lists, urgent in [(0, "ke", 0), (0.1, "ke", 0), (0.2, "ke", 1), (2, "", 0), (8, "", 0), (9, "ke", 0)]:
        step(scene, day, *lists.split(), urgent=bool(urgent))
        counts.append(len(inbox.requests))
    assert counts == [1, 1, 2, 2, 3, 4]
    revoke(scene.ws, "coordinator", "heron")
    step(scene, 30, "ke")
    assert len(inbox.requests) == 4


def test_a_daily_cycle_sends_it(scene, inbox, proxied_web, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for url in (*numbered(2, "ke"), *numbered(2, "ir")):
        proxied_web.serve(url, site_page(url))
    scene.configure(deny=["ke0.example"])
    scene.visit(0)
    [request] = inbox.requests
    assert json.loads(request.body)["message"].startswith("Waiting for you: 1 (1 new, 1 urgent).")


def test_one_that_fails_stops_nothing_and_is_tried_again(scene, inbox, caplog, monkeypatch):
    inbox.default = Reply("no", 500)
    step(scene, 0, "ke")
    assert "The digest for heron was not sent" in caplog.text
    inbox.default = Reply("ok")
    with monkeypatch.context() as patched:
        patched.setenv("ALL_PROXY", "socks5h://127.0.0.1:9")
        step(scene, 0.1)
    assert len(inbox.requests) == 1
    step(scene, 0.2)
    assert len(inbox.requests) == 2


def test_an_address_that_apprise_does_not_know_is_refused(scene, inbox):
    with pytest.raises(InputError, match="Apprise"):
        invite(scene.ws, "heron", notify="heron@example.org")
