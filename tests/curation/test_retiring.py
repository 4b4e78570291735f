"""What leaves a list, what waits for a curator and what stays, through whole cycles from archives."""

import pytest

from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import logged_decisions, timeline, url_ids
from probekeeper.errors import InputError
from probekeeper.publish.steps import publish
from probekeeper.visits.statuses import update_statuses
from tests.support.scenes import CASINO, CHALLENGE, NOT_FOUND, PARKED, SEIZED, dying, numbered, site_page
from tests.support.web import Reply, redirect

OTHERS = numbered(3)
URL = "http://subject.example/"


def decide(scene, method, *arguments):
    with scene.ws.db.write() as connection:
        decision = getattr(Decider(connection, scene.ws.settings, scene.ws.now(), "curator"), method)(*arguments)
    update_statuses(scene.ws)
    publish(scene.ws)
    return decision


@pytest.mark.parametrize("reply", [NOT_FOUND, PARKED])
def test_leaves_on_the_third_strike_and_not_before(any_scene, reply):
    any_scene.list("xa", [*OTHERS, URL])
    any_scene.replay(dying(URL, reply), day=14)
    assert (any_scene.status(URL)["status"], any_scene.published()) == ("failing", [*OTHERS, URL])
    outcome = any_scene.replay(dying(URL, reply), day=15)
    assert (any_scene.status(URL)["status"], any_scene.published()) == ("dead", OTHERS)
    assert (outcome.counts["retired"], outcome.counts["captures"], any_scene.asked()) == (1, 1, set())
    assert not any_scene.replay(dying(URL, reply), day=16).publication.is_new


@pytest.mark.parametrize("reply", [CHALLENGE, Reply(status=401), Reply(status=403), Reply(status=429)])
def test_a_site_behind_a_wall_is_never_proposed(scene, reply):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL, reply, days=range(1, 120, 13)), day=120)
    assert (scene.status(URL)["status"], scene.asked(), URL in scene.published()) == ("alive", set(), True)


def test_no_evidence_never_retires(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL, Reply(status=503), days=range(1, 100, 7)), day=100)
    assert URL in scene.published()
    assert (scene.status(URL)["status"], scene.asked()) == ("unreachable", {("xa", "retire", URL)})


def test_old_evidence_retires_nothing(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL), day=46)
    assert URL in scene.published()


@pytest.mark.parametrize(
    "replies", [[CASINO] * 3, [SEIZED] * 3, [CASINO, CASINO, NOT_FOUND], [SEIZED, NOT_FOUND, NOT_FOUND]]
)
def test_takeovers_and_seizures_go_to_a_curator(scene, replies):
    scene.list("xa", [*OTHERS, URL])
    scene.replay([(URL, 0, site_page(URL)), *zip([URL] * 3, (1, 8, 15), replies, strict=True)], day=15)
    assert (URL in scene.published(), scene.asked()) == (True, {("xa", "retire", URL)})
    decide(scene, "approve", scene.proposals()[0]["id"])
    assert scene.published() == OTHERS


def test_policy_is_per_list(scene):
    scene.configure(lists={"xb": {"auto_retire": []}})
    scene.list("xa", [*OTHERS, URL])
    scene.list("xb", [*OTHERS, URL])
    scene.replay(dying(URL), day=15)
    assert (URL in scene.published("xa"), URL in scene.published("xb")) == (False, True)
    assert scene.asked() == {("xb", "retire", URL)}


def test_a_pinned_url_never_leaves_and_a_late_pin_brings_it_back(scene):
    late = "http://late.example/"
    scene.list("xa", [*OTHERS, URL, late])
    scene.replay([(URL, 0, site_page(URL))], day=0)
    decide(scene, "pin", URL)
    scene.replay(dying(URL) + dying(late), day=15)
    assert (scene.published(), scene.asked()) == ([*OTHERS, URL], set())
    decide(scene, "pin", late)
    assert scene.published() == [*OTHERS, URL, late]


def test_a_note_that_keeps_a_url_is_offered_as_a_pin(scene):
    scene.list("xa", [*OTHERS, URL], notes={URL: "Site is down but still blocked"})
    scene.replay(dying(URL), day=15)
    assert URL in scene.published()
    assert [proposal["action"] for proposal in scene.proposals()] == ["pin", "retire"]


@pytest.mark.parametrize(("listed", "dead", "held"), [(43, 11, True), (44, 11, False), (12, 10, False), (2, 2, True)])
def test_too_many_retirements_wait_while_other_lists_publish(scene, listed, dead, held):
    urls = numbered(listed, "many")
    scene.list("xa", urls)
    scene.list("xb", [*OTHERS, URL])
    captures = [(url, day, NOT_FOUND) for url in [*urls[:dead], URL] for day in (1, 8, 15)]
    for day in (15, 16):
        scene.replay(captures, day)
        assert scene.published("xa") == (urls if held else urls[dead:])
        assert len(scene.proposals()) == dead * held
        assert scene.published("xb") == OTHERS


def test_a_rejection_stands_until_the_url_lives_and_dies_again(scene):
    scene.configure(auto_retire=[])
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL), day=15)
    decide(scene, "reject", scene.proposals()[0]["id"])
    scene.configure(auto_retire=["gone"])
    scene.replay(dying(URL, days=(22, 29)), day=29)
    assert (URL in scene.published(), scene.asked()) == (True, set())
    scene.replay([(URL, 30, site_page(URL)), *dying(URL, days=(31, 38, 45))], day=45)
    assert URL not in scene.published()


def test_the_policy_does_not_redo_what_a_curator_undid(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL), day=15)
    decide(scene, "undo", logged_decisions(scene.ws)[0]["id"])
    scene.replay(dying(URL, days=(22,)), day=22)
    assert (URL in scene.published(), scene.asked()) == (True, {("xa", "retire", URL)})


def test_a_revival_is_proposed_and_restores_the_row_in_its_place(any_scene):
    any_scene.list("xa", [URL, *OTHERS])
    any_scene.replay(dying(URL), day=15)
    any_scene.replay([(URL, 20, site_page(URL, 1))], day=20)
    assert (any_scene.published(), any_scene.asked()) == (OTHERS, {("xa", "restore", URL)})
    decide(any_scene, "approve", any_scene.proposals()[0]["id"])
    assert any_scene.published() == [URL, *OTHERS]


def test_a_proposal_is_withdrawn_when_the_site_returns(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL, CASINO), day=15)
    assert scene.asked()
    scene.replay([(URL, 16, site_page(URL))], day=16)
    assert scene.asked() == set()


def test_a_move_is_proposed_unless_its_target_is_denied(scene):
    new = "http://subject-online.example/"
    captures = [(URL, 0, site_page(URL)), (URL, 7, redirect(new, 301)), (new, 7, site_page(URL, 1))]
    scene.list("xa", [URL, *OTHERS])
    scene.list("xb", [URL, *OTHERS])
    scene.configure(lists={"xb": {"deny": ["subject-online.example"]}})
    scene.replay(captures, day=7)
    assert (scene.published(), scene.asked()) == ([URL, *OTHERS], {("xa", "move", URL), ("xb", "retire", URL)})
    urgent, move = scene.proposals()
    assert (urgent["urgent"], "redirects to subject-online.example" in urgent["reason"]) == (True, True)
    decide(scene, "approve", move["id"])
    assert scene.published() == [*OTHERS, new]


def test_an_accepted_baseline_ends_the_alarm(scene):
    scene.list("xa", [*OTHERS, URL], category="GMB")
    scene.replay(dying(URL, CASINO, days=(1, 8)), day=8)
    decision = decide(scene, "accept", URL)
    assert scene.status(URL)["status"] == "alive"
    scene.replay(dying(URL, CASINO, days=(15,)), day=15)
    assert scene.status(URL)["verdict"] == "live"
    decide(scene, "undo", decision)
    assert scene.status(URL)["status"] == "dead"


def test_a_first_capture_of_spam_is_proposed(scene):
    scene.list("xa", [*OTHERS, URL], category="HUMR")
    scene.replay([(URL, 0, CASINO)], day=0)
    assert scene.asked() == {("xa", "retire", URL)}


def test_an_older_capture_that_arrives_late_redoes_those_after_it(any_scene):
    any_scene.list("xa", [*OTHERS, URL], category="GMB")
    any_scene.replay([(URL, day, CASINO) for day in (1, 8, 15)], day=15)
    assert any_scene.status(URL)["status"] == "alive"
    any_scene.replay([(URL, 0, site_page(URL))], day=15)
    verdicts = [capture["verdict"] for capture in timeline(any_scene.ws, url_ids(any_scene.ws, [URL])[0])]
    assert (verdicts, any_scene.status(URL)["status"]) == (["live", "changed", "changed", "changed"], "dead")


def test_nothing_is_published_as_of_an_earlier_date(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL), day=15)
    latest = scene.ws.published.get("latest.json")
    assert scene.replay(dying(OTHERS[0]), day=5).publication is None
    assert scene.ws.published.get("latest.json") == latest
    with pytest.raises(InputError, match="future"):
        scene.replay([], day=100_000)


def test_spellings_that_end_on_one_page_are_proposed_for_merging(scene):
    secure = URL.replace("http:", "https:")
    scene.list("xa", [secure, URL])
    scene.replay([(URL, 0, redirect(secure, 301)), (secure, 0, site_page(URL))], day=0)
    assert scene.published() == [secure, URL]
    assert [(p["action"], p["url"], p["target"]) for p in scene.proposals()] == [("merge", secure, URL)]


def test_danger_goes_to_the_top_of_the_queue(scene):
    scene.configure(lists={"ir": {"deny": [".il"]}})
    scene.list("global", [URL, "http://news.co.il/", "http://192.168.1.1/", *OTHERS])
    scene.replay(dying(URL, CASINO), day=15)
    assert [(proposal["url"], proposal["urgent"]) for proposal in scene.proposals()] == [
        ("http://news.co.il/", True),
        ("http://192.168.1.1/", True),
        (URL, False),
    ]


def evidence(scene, *rows):
    path = scene.folder / "blocking.csv"
    lines = [",".join(map(str, row)) for row in rows]
    path.write_text("\n".join(["input,probe_cc,confirmed_count,anomaly_count,measurement_count", *lines, ""]))
    scene.configure(blocking_evidence=str(path))


@pytest.mark.parametrize(
    ("reply", "counts", "stays"),
    [
        (NOT_FOUND, (1, 0, 3), True),
        (NOT_FOUND, (0, 8, 10), True),
        (NOT_FOUND, (0, 8, 9), False),
        (PARKED, (0, 90, 100), False),
        (PARKED, (1, 0, 100), True),
    ],
)
def test_a_dead_url_stays_where_it_is_still_blocked(scene, reply, counts, stays):
    evidence(scene, (URL, "IR", *counts))
    scene.list("ir", [*OTHERS, URL])
    scene.list("ru", [*OTHERS, URL])
    scene.replay(dying(URL, reply), day=15)
    assert (URL in scene.published("ir"), URL in scene.published("ru")) == (stays, False)


def test_a_dead_global_url_is_proposed_for_the_countries_that_block_it(scene):
    countries = ["ae", "ir", "sa"]
    evidence(scene, *((URL, country.upper(), 5, 0, 9) for country in countries))
    scene.list("global", [*OTHERS, URL])
    for name in [*countries, "de"]:
        scene.list(name, numbered(1, name))
    scene.replay(dying(URL, PARKED), day=15)
    assert scene.asked() == {("global", "retire", URL), *((name, "add", URL) for name in countries)}
    for proposal in reversed(scene.proposals()):
        decide(scene, "approve", proposal["id"])
    scene.replay(dying(URL, PARKED, days=(22,)), day=22)
    assert [name for name in ["global", *countries, "de"] if URL in scene.published(name)] == countries
    assert b"blocked in IR" in scene.ws.published.get("latest/lists/ir.csv")
    assert scene.asked() == set()


def test_the_policy_does_not_retire_again_what_a_curator_put_back(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL), day=15)
    decide(scene, "add", "xa", URL, "NEWS")
    for day in (22, 29):
        scene.replay(dying(URL, days=(day,)), day)
        assert (URL in scene.published(), scene.asked()) == (True, {("xa", "retire", URL)})


def test_an_old_good_capture_does_not_cancel_a_rejection(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL)[1:], day=15)
    decide(scene, "undo", logged_decisions(scene.ws)[0]["id"])
    decide(scene, "reject", scene.proposals()[0]["id"])
    scene.replay([(URL, -900, site_page(URL))], day=16)
    assert (URL in scene.published(), scene.asked()) == (True, set())


def test_held_retirements_stay_a_curators_when_few_are_left(scene):
    urls = numbered(20)
    scene.list("xa", urls)
    captures = [(url, day, NOT_FOUND) for url in urls[:11] for day in (1, 8, 15)]
    scene.replay(captures, day=15)
    decide(scene, "reject", scene.proposals()[0]["id"])
    for day in (16, 17):
        scene.replay(captures, day)
        assert (scene.published(), len(scene.proposals())) == (urls, 10)


def test_a_retirement_whose_evidence_has_fallen_is_questioned(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL), day=15)
    scene.replay([(URL, 10, site_page(URL))], day=15)
    assert (scene.status(URL)["status"], scene.asked()) == ("failing", {("xa", "restore", URL)})


def test_a_pin_does_not_bring_back_what_a_curator_retired(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL), day=15)
    decide(scene, "undo", logged_decisions(scene.ws)[0]["id"])
    decide(scene, "retire", "xa", URL)
    decide(scene, "pin", URL)
    assert scene.published() == OTHERS
