"""A proposal is true when it is decided, or it is gone."""

import pytest
from sqlalchemy import update

from probekeeper.curation.batches import decide_each
from probekeeper.curation.kinds import KINDS
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.publish.steps import publish
from probekeeper.store.schema.lists import proposals
from tests.support.scenes import CASINO, NOT_FOUND, PARKED, dying, numbered, site_page
from tests.support.web import Reply, redirect

OTHERS = numbered(3)
URL, NEW = "http://subject.example/", "http://subject-online.example/"


@pytest.fixture(autouse=True)
def listed(scene):
    scene.list("xa", [*OTHERS, URL])


def decide(scene, method, *arguments):
    """The decision's id, or the refusal."""
    outcome = decide_each(scene.ws, "curator", [0], lambda decider, _: getattr(decider, method)(*arguments))
    publish(scene.ws)
    return outcome.refused.get(0) or outcome.decided[0][0]


def propose(scene, action, url, **details):
    with scene.ws.db.write() as connection:
        return raise_proposals(
            connection, [Draft("xa", action, url, "NEWS", "Why.", **details)], "test", scene.ws.now()
        )[0]


def test_every_action_has_its_kind():
    assert set(KINDS) >= set(Action)


def test_a_row_retired_on_purpose_takes_its_move_and_mirrors_with_it_until_that_is_undone(any_scene):
    any_scene.replay([(URL, 0, site_page(URL)), (URL, 7, redirect(NEW, 301)), (NEW, 7, site_page(URL, 1))], day=7)
    propose(any_scene, Action.ADD, "http://mirror.example/", evidence={"original": URL})
    waiting = any_scene.proposals()
    assert [proposal["action"] for proposal in waiting] == ["move", "add"]
    decision = decide(any_scene, "retire", "xa", URL)
    assert any_scene.asked() == set()
    assert "withdrawn" in decide(any_scene, "approve", waiting[0]["id"])
    assert any_scene.published() == OTHERS
    decide(any_scene, "undo", decision)
    assert any_scene.proposals() == waiting


def test_a_successor_goes_when_the_site_revives(scene):
    scene.configure(auto_retire=[])
    scene.replay(dying(URL), day=15)
    propose(scene, Action.MOVE, URL, target=NEW)
    scene.replay(dying(URL), day=15)
    assert ("xa", "move", URL) in scene.asked()
    scene.replay([(URL, 16, site_page(URL))], day=16)
    assert scene.asked() == set()


@pytest.mark.parametrize("then", [[], [(URL, 16, Reply(status=503))]], ids=["at once", "after a 503"])
def test_accept_takes_the_page_that_was_seen_and_withdraws_the_retirement(scene, then):
    scene.list("xa", [*OTHERS, URL], category="GMB")
    scene.replay([*dying(URL, CASINO), *then], day=16)
    assert scene.asked() == {("xa", "retire", URL)}
    decide(scene, "accept", URL)
    assert (scene.status(URL)["status"], scene.asked()) == ("alive", set())
    scene.replay([(URL, 17, site_page("http://stranger.example/"))], day=17)
    assert scene.status(URL)["verdict"] == "changed"


def test_a_dead_page_cannot_be_accepted(scene):
    scene.replay(dying(URL, days=[1]), day=1)
    assert "no site to accept" in decide(scene, "accept", URL)


def test_a_stricter_rule_restores_nothing_that_is_still_dead(scene):
    scene.configure(strikes=1, strike_span_days=0)
    scene.replay(dying(URL, days=[1]), day=1)
    scene.configure(strikes=3, strike_span_days=14)
    scene.replay(dying(URL, days=[1, 5]), day=5)
    assert (scene.published(), scene.asked()) == (OTHERS, set())


def test_spam_is_queued_the_same_day_and_is_alive_only_once_a_curator_says_so(scene):
    scene.replay([(URL, 0, site_page(URL)), (URL, 1, NOT_FOUND), (URL, 2, CASINO)], day=2)
    assert (scene.status(URL)["status"], scene.asked()) == ("failing", {("xa", "retire", URL)})
    decide(scene, "reject", scene.proposals()[0]["id"])
    scene.replay([(URL, 9, CASINO)], day=9)
    assert (scene.status(URL)["status"], scene.asked()) == ("alive", set())


@pytest.mark.parametrize(("accepted", "is_asked"), [(CASINO, False), (site_page("http://stranger.example/"), True)])
def test_accept_answers_for_the_spam_that_was_seen_and_no_other(scene, accepted, is_asked):
    scene.replay([(URL, 0, site_page(URL)), (URL, 1, accepted)], day=1)
    decide(scene, "accept", URL)
    assert scene.asked() == set()
    scene.replay([(URL, day, CASINO) for day in (9, 16, 23)], day=23)
    assert (("xa", "retire", URL) in scene.asked()) is is_asked


def test_an_addition_expires(scene):
    scene.replay(dying(URL, days=[]), day=0)
    scene.go_to(0)
    propose(scene, Action.ADD, NEW)
    scene.go_to(91)
    scene.replay(dying(URL, days=[]), day=0)
    assert scene.asked() == set()


@pytest.mark.parametrize(
    ("today", "refusal"),
    [
        (site_page(NEW), None),
        (PARKED, "no longer"),
        (CASINO, "no longer"),
        (redirect("http://denied.example/"), "deny"),
    ],
)
def test_an_addition_that_has_waited_is_visited_again(scene, proxied_web, today, refusal):
    scene.configure(deny=["denied.example"])
    scene.replay(dying(URL, days=[]), day=0)
    scene.go_to(0)
    proposal = propose(scene, Action.ADD, NEW)
    scene.go_to(60)
    proxied_web.serve(NEW, today)
    answer = decide(scene, "approve", proposal)
    assert (NEW in scene.published(), NEW in proxied_web.urls, scene.asked()) == (not refusal, True, set())
    assert not refusal or refusal in answer


def test_an_unknown_action_is_an_error_and_changes_nothing(scene):
    scene.replay(dying(URL, days=[]), day=0)
    decide(scene, "pin", URL)
    proposal = propose(scene, Action.UNPIN, URL)
    with scene.ws.db.write() as connection:
        connection.execute(update(proposals).values(action="polish"))
    assert "not an action" in decide(scene, "approve", proposal)
    assert scene.status(URL)["pinned"]
