"""Questions about live rows, and how strong a proposal is."""

import pytest

from probekeeper.curation.listed import Case
from probekeeper.curation.lookups import waiting_proposals
from probekeeper.curation.proposals import Action, Strength
from probekeeper.curation.sheets import queue_sheet
from probekeeper.history.status import Status
from tests.curation.test_lapses import OTHERS, URL, decide, propose
from tests.support.scenes import dying, site_page


@pytest.fixture
def question(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay([(URL, 0, site_page(URL))], day=0)
    return propose(scene, Action.INSPECT, URL, grounds="abandoned")


def test_approving_retires_the_row_for_good(scene, question):
    decide(scene, "approve", question)
    scene.replay([(URL, 9, site_page(URL))], day=9)
    assert (scene.published(), scene.asked()) == (OTHERS, set())


def test_rejecting_keeps_the_row_and_it_is_not_asked_again(scene, question):
    decide(scene, "reject", question)
    with pytest.raises(IndexError):
        propose(scene, Action.INSPECT, URL, grounds="abandoned")
    assert URL in scene.published()


@pytest.mark.parametrize("category", ["HUMR", "NEWS"])
def test_a_category_keeps_the_row_and_one_undo_asks_again(scene, question, category):
    decision = decide(scene, "approve", question, "", category)
    version = scene.ws.published.get("latest.json").decode().split('"version": "')[1].partition('"')[0]
    assert f"{URL},{category}," in scene.ws.published.get(f"releases/{version}/lists/xa.csv").decode()
    assert scene.asked() == set()
    decide(scene, "undo", decision)
    assert scene.asked() == {("xa", "inspect", URL)}


@pytest.mark.parametrize("answer", [("pin", URL), ("accept", URL), ("recategorise", "xa", URL, "HUMR")])
def test_another_answer_withdraws_it(scene, question, answer):
    decide(scene, *answer)
    assert scene.asked() == set()


def test_death_replaces_it(scene, question):
    scene.configure(auto_retire=[])
    scene.replay(dying(URL), day=15)
    assert scene.asked() == {("xa", "retire", URL)}


def test_strength_follows_the_latest_draft(scene, question):
    assert waiting_proposals(scene.ws, strength="confirmed") == []
    assert propose(scene, Action.INSPECT, URL, grounds="abandoned", strength=Strength.CONFIRMED) == question
    assert [found["strength"] for found in waiting_proposals(scene.ws, strength="confirmed")] == ["confirmed"]
    assert queue_sheet(scene.ws).decode().splitlines()[1].endswith(",confirmed")


def test_a_retirement_at_first_sight_waits_until_the_site_is_seen_alive(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL, days=[1]), day=1)
    case = Case(Status.DEAD, scene.status(URL)["last_checked_at"])
    propose(scene, Action.RETIRE, URL, evidence={"first_sight": True}, **case.draft_fields)
    scene.replay(dying(URL, days=[1, 8]), day=8)
    assert scene.asked() == {("xa", "retire", URL)}
    scene.replay([(URL, 9, site_page(URL))], day=9)
    assert scene.asked() == set()
