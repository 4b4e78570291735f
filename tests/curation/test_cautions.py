"""Blocking evidence binds people too, and approval by filter leaves the delicate proposals to them."""

from datetime import UTC, date, datetime

import pytest

from probekeeper.curation.batches import decide_each
from probekeeper.curation.cautions import note_blocking
from probekeeper.curation.proposals import Action, Strength
from probekeeper.publish.export import export_patches
from probekeeper.witnesses.records import Question
from probekeeper.witnesses.testimony import Testimony
from tests.curation.test_lapses import NEW, OTHERS, URL, decide, propose
from tests.support.lists import released_rows
from tests.support.scenes import SEIZED, dying, numbered, site_page
from tests.support.web import redirect

BLOCKED = "Still blocked in XA: 40 confirmed blocks and 2 anomalies in 46 measurements."


def block(scene, *urls):
    path = scene.folder / "blocking.txt"
    rows = [f"{url},XA,40,2,46" for url in urls] + [f"{url},IR,9,0,9" for url in OTHERS]
    path.write_text("\n".join(["url,country,confirmed,anomalies,measurements", *rows]))
    scene.configure(blocking_evidence=str(path))
    return {"PROBEKEEPER_HOME": str(scene.ws.settings.home), "PROBEKEEPER_BLOCKING_EVIDENCE": str(path)}


def move(scene, target=NEW, day=7):
    scene.replay([(URL, 0, site_page(URL)), (URL, day, redirect(target, 301)), (target, day, site_page(URL, 1))], day)


@pytest.fixture(autouse=True)
def listed(scene):
    scene.list("xa", [*OTHERS, URL], notes={URL: "An old weekly."})
    scene.replay([(url, 0, site_page(url)) for url in [*OTHERS, URL]], day=0)


def test_retiring_a_blocked_row_by_hand_warns_and_the_pull_request_says_so(scene, cli):
    warned = cli("retire", "xa", URL, OTHERS[0], env=block(scene, URL)).stderr
    assert (BLOCKED in warned, OTHERS[0] in warned) == (True, False)
    [export] = export_patches(scene.ws)
    assert export.pull_request.count(f"**{BLOCKED}**") == 1


@pytest.mark.parametrize("action", [Action.TRIM, Action.INSPECT])
def test_the_proposal_and_its_approval_carry_the_warning(scene, action):
    block(scene, URL)
    id_ = propose(scene, action, URL)
    note_blocking(scene.ws, "test")
    assert scene.proposals()[0]["warning"] == BLOCKED
    assert BLOCKED in decide_each(scene.ws, "curator", [id_], lambda decider, id_: decider.approve(id_)).warnings[id_]


def test_a_cycle_shows_blocking_on_a_merge(scene):
    twin = URL.replace("http", "https")
    block(scene, twin)
    scene.list("xa", [*OTHERS, URL, twin])
    scene.replay([(URL, 7, redirect(twin, 301)), (twin, 7, site_page(URL))], day=7)
    assert [(found["action"], found["warning"]) for found in scene.proposals()] == [("merge", BLOCKED)]


def test_a_blocked_address_stays_beside_its_successor_until_the_blocking_ends(scene):
    block(scene, URL)
    move(scene)
    decide(scene, "approve", scene.proposals()[0]["id"])
    move(scene, day=9)
    assert (scene.published(), scene.asked()) == ([*OTHERS, URL, NEW], set())
    [export] = export_patches(scene.ws)
    assert f"\n-{URL}" not in export.patch.decode()
    assert f"`{URL}` stays beside it. **{BLOCKED}**" in export.pull_request
    block(scene)
    move(scene, day=10)
    decide(scene, "approve", scene.proposals()[0]["id"])
    assert scene.published() == [*OTHERS, NEW]


def test_a_blocked_address_stays_beside_another_spelling(scene):
    block(scene, URL)
    scene.configure(auto_retire=[])
    scene.replay(dying(URL), day=15)
    decide(scene, "approve", propose(scene, Action.MOVE, URL, target=(secure := URL.replace("http", "https"))))
    assert scene.published() == [*OTHERS, URL, secure]


def test_a_moved_rows_note_names_the_old_address(scene):
    move(scene)
    decide(scene, "approve", scene.proposals()[0]["id"])
    assert released_rows(scene.ws, "lists/xa.csv")[-1]["notes"] == f"Moved from {URL}"
    [export] = export_patches(scene.ws)
    assert f",test,An old weekly. Moved from {URL}\n" in export.patch.decode()


def test_unreadable_evidence_retires_nothing(scene, cli):
    env = block(scene, "not a url")
    assert "blocking.txt:2" in cli("retire", "xa", URL, env=env, expect=1).stderr
    assert scene.status(URL)["lists"] == ["xa"]


def test_a_filter_approves_the_plain_and_lists_the_rest(scene, cli):
    plain, weak, blocked, seized, on_hold, odd, lost = rows = numbered(7, "row")
    scene.list("xa", [*OTHERS, URL, *rows])
    scene.configure(auto_retire=[])
    scene.replay([*dying(seized, SEIZED, days=[1]), *dying(lost)], day=15)
    hold = {"rdap": {"domain": "row4.example", "registered": True, "statuses": ["serverhold"]}}
    testimony = Testimony(Question(on_hold), date(2024, 3, 2), hold)
    assert testimony.may_be_seized
    strong = {"strength": Strength.CONFIRMED}
    propose(scene, Action.RETIRE, weak)
    propose(scene, Action.RETIRE, plain, **strong)
    propose(scene, Action.TRIM, plain, **strong)
    skipped = [
        propose(scene, Action.RETIRE, blocked, **strong),
        propose(scene, Action.RETIRE, seized, **strong),
        propose(scene, Action.RETIRE, on_hold, evidence={"witnesses": testimony.to_json()}, **strong),
        propose(scene, Action.INSPECT, odd, **strong),
        propose(scene, Action.ADD, NEW, **strong),
        propose(scene, Action.MOVE, lost, target="http://found-by-search.example/", **strong),
    ]
    said = cli("approve", "--list", "XA", "--strength", "confirmed", env=block(scene, blocked)).stdout
    assert [url for url in rows if not scene.status(url)["lists"]] == [plain]
    assert all(f"Skipped {id_}," in said for id_ in skipped) and BLOCKED in said
    assert {proposal["id"] for proposal in scene.proposals()} >= set(skipped)


def test_a_filter_waits_for_ooni_if_the_audit_did(scene, cli, no_waiting):
    unanswered = Testimony(Question(URL), datetime.now(UTC).date(), failed=("ooni",))
    id_ = propose(scene, Action.RETIRE, URL, evidence={"witnesses": unanswered.to_json()})
    env = {"PROBEKEEPER_HOME": str(scene.ws.settings.home)}
    assert "OONI has not said" in cli("approve", "--action", "retire", env=env).stdout
    assert "OONI has not said" in cli("approve", id_, env=env).stderr
    assert scene.status(URL)["lists"] == []


@pytest.mark.parametrize("arguments", [(), (1, "--list", "xa"), ("--list", "xa", "--category", "NEWS")])
def test_approve_takes_ids_or_a_filter(cli, arguments):
    assert "id" in cli("approve", *arguments, expect=2).stderr
