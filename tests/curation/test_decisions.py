import threading

import pytest

from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import logged_decisions
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.errors import ConflictError, InputError
from probekeeper.lists.importing import import_lists
from probekeeper.publish.steps import publish
from tests.support.scenes import numbered

URLS = numbered(3)
NEW = "https://new.example/"


@pytest.fixture
def lists(any_scene):
    any_scene.list("xa", URLS)
    any_scene.list("global", ["http://everywhere.example/"])
    import_lists(any_scene.ws, list(any_scene.sources.values()))
    return any_scene


def decide(scene, method, *arguments, actor="first curator", **details):
    with scene.ws.db.write() as connection:
        return getattr(Decider(connection, scene.ws.settings, scene.ws.now(), actor), method)(*arguments, **details)


def propose(scene, action, url, **details):
    with scene.ws.db.write() as connection:
        return raise_proposals(
            connection, [Draft("xa", action, url, "NEWS", "Why.", **details)], "test", scene.ws.now()
        )


def published(scene):
    publish(scene.ws)
    return scene.published()


def test_decisions_survive_a_reimport_and_can_be_undone(lists):
    made = [
        decide(lists, "add", "xa", NEW, "humr", "public words", note="secret words"),
        decide(lists, "retire", "xa", URLS[0]),
        decide(lists, "recategorise", "xa", URLS[1], "POLR"),
    ]
    import_lists(lists.ws, list(lists.sources.values()))
    assert published(lists) == [*URLS[1:], NEW]
    rows = lists.ws.published.get("latest/lists/xa.csv").decode()
    assert f"{URLS[1]},POLR,Political Criticism" in rows
    assert rows.endswith("probekeeper,public words\n")
    for key in lists.ws.published.keys():  # noqa: SIM118
        assert not any(word in lists.ws.published.get(key) for word in (b"secret words", b"first curator"))

    for decision in made:
        decide(lists, "undo", decision, actor="second curator")
    assert published(lists) == URLS
    assert b"POLR" not in lists.ws.published.get("latest/lists/xa.csv")
    assert {(entry["actor"], entry["undone_by"]) for entry in logged_decisions(lists.ws)} == {
        ("first curator", "second curator")
    }


@pytest.mark.parametrize(
    ("url", "category", "error"),
    [
        ("https://www.site0.example/", "NEWS", "already on xa"),
        ("https://everywhere.example/", "NEWS", "already on global"),
        ("http://10.1.2.3/", "NEWS", "private"),
        ("http://denied.example/", "NEWS", "deny rule"),
        (NEW, "MISC", "not a category"),
    ],
)
def test_additions_that_are_refused(scene, url, category, error):
    scene.configure(deny=["denied.example"])
    scene.list("xa", URLS)
    scene.list("global", ["http://everywhere.example/"])
    import_lists(scene.ws, list(scene.sources.values()))
    with pytest.raises((InputError, ConflictError), match=error):
        decide(scene, "add", "xa", url, category)


def test_a_move_whose_target_became_denied_changes_nothing(lists):
    [proposal] = propose(lists, Action.MOVE, URLS[0], target=NEW)
    lists.configure(deny=["new.example"])
    with lists.ws.db.write() as connection, pytest.raises(ConflictError, match="deny rule"):
        Decider(connection, lists.ws.settings, lists.ws.now(), "curator").approve(proposal)
    assert (published(lists), len(lists.proposals())) == (URLS, 0)


def test_of_two_curators_at_once_one_decides_and_the_other_is_told(lists):
    [proposal] = propose(lists, Action.ADD, NEW)
    errors = []

    def curator(method):
        try:
            decide(lists, method, proposal, actor=f"curator {method}")
        except ConflictError as error:
            errors.append(str(error))

    threads = [threading.Thread(target=curator, args=[method]) for method in ("approve", "reject")]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    [decision] = logged_decisions(lists.ws)
    assert errors == [f"Proposal {proposal} was already {decision['outcome']} by {decision['actor']}."]


def test_an_undo_does_not_overwrite_a_later_decision(lists):
    first = decide(lists, "recategorise", "xa", URLS[0], "POLR")
    decide(lists, "retire", "xa", URLS[0], actor="second curator")
    with pytest.raises(ConflictError, match="second curator has changed"):
        decide(lists, "undo", first)


def test_a_rejected_proposal_returns_only_on_new_grounds(lists):
    [proposal] = propose(lists, Action.ADD, NEW)
    assert propose(lists, Action.ADD, NEW) == [proposal]
    decide(lists, "reject", proposal)
    assert propose(lists, Action.ADD, NEW) == []
    assert propose(lists, Action.ADD, NEW, grounds="new")


def test_a_pin_outweighs_a_removal(lists):
    [proposal] = propose(lists, Action.TRIM, URLS[0])
    decide(lists, "pin", URLS[0])
    with pytest.raises(ConflictError, match="withdrawn"):
        decide(lists, "approve", proposal)
    with pytest.raises(ConflictError, match="pinned"):
        decide(lists, "retire", "xa", URLS[0])
    with pytest.raises(InputError, match=f"Did you mean {URLS[1]}"):
        decide(lists, "pin", URLS[1].replace("http:", "https:"))
