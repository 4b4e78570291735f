import pytest

from probekeeper.curation.batches import decide_each
from probekeeper.curation.lookups import logged_decisions
from probekeeper.curation.people import invite, revoke
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.curation.rights import ALL_RIGHTS, Rights, Role
from probekeeper.lists.importing import import_lists
from probekeeper.publish.steps import publish
from tests.support.scenes import dying, numbered, site_page

ROWS, DEAD, NEW = numbered(8), "http://dead.example/", "http://new.example/"
DECIDES = Rights({"global": Role.DECIDE})


@pytest.fixture
def two(scene):
    scene.configure(lists={"global": {"approvers": 2}})
    scene.list("global", [*ROWS, DEAD])
    scene.replay([*((url, 0, site_page(url)) for url in ROWS), *dying(DEAD)], day=15)
    return scene


def by(scene, name, how, *arguments, rights=DECIDES, **options):
    return decide_each(scene.ws, name, [0], lambda decider, _: getattr(decider, how)(*arguments, **options), rights)


def propose(scene, action=Action.ADD, url=NEW, category="NEWS", list_name="global", **details):
    with scene.ws.db.write() as connection:
        return raise_proposals(
            connection, [Draft(list_name, action, url, category, "Found.", **details)], "test", scene.ws.now()
        )[0]


def test_it_takes_two_different_people_who_may_decide(two):
    proposal = propose(two)
    assert by(two, "reader", "approve", proposal, rights=Rights({"global": Role.SUGGEST})).waiting
    assert by(two, "heron", "approve", proposal).waiting
    assert "already" in by(two, "Heron", "approve", proposal).refused[0]
    assert by(two, "heron", "approve_in_bulk", proposal).skipped
    assert two.asked() == {("global", "add", NEW)}
    assert not by(two, "stork", "approve", proposal).waiting
    assert two.status(NEW)["lists"] == ["global"]
    assert "by stork" in by(two, "crane", "approve", proposal).refused[0]


def test_both_must_agree_on_the_category(two):
    proposal = propose(two)
    by(two, "heron", "approve", proposal, "", "HUMR")
    assert by(two, "stork", "approve", proposal, "", "POLR").waiting
    assert "as Human Rights Issues" in by(two, "stork", "approve", proposal).warnings[0]
    by(two, "stork", "approve", proposal, "", "HUMR")
    publish(two.ws)
    assert f"{NEW},HUMR" in two.ws.published.get("latest/lists/global.csv").decode()


@pytest.mark.parametrize(
    ("how", "arguments"),
    [("retire", [ROWS[0]]), ("recategorise", [ROWS[0], "POLR"]), ("add", [NEW, "NEWS"]), ("add", [DEAD, "NEWS"])],
)
def test_a_change_by_hand_waits_too_even_the_coordinators(two, how, arguments):
    assert by(two, "coordinator", how, "global", *arguments, rights=ALL_RIGHTS).waiting
    assert not publish(two.ws).is_new
    assert two.asked() == {("global", how, arguments[0])}
    assert by(two, "stork", how, "global", *arguments).decided
    assert (two.asked(), publish(two.ws).is_new) == (set(), True)


def test_a_change_that_cannot_be_made_leaves_no_proposal(two):
    assert "already on global" in by(two, "heron", "add", "global", ROWS[0], "NEWS").refused[0]
    assert not two.asked()


def test_safety_and_the_policy_need_no_second(two):
    assert two.status(DEAD)["retired_from"] == ["global"]
    by(two, "heron", "approve", propose(two, Action.RETIRE, ROWS[0], urgent=True))
    by(two, "heron", "retire", "global", ROWS[1], is_unsafe=True)
    assert "as unsafe" in logged_decisions(two.ws)[-1]["note"]
    assert [two.status(url)["lists"] for url in ROWS[:2]] == [[], []]


def test_one_person_cannot_get_round_it_by_a_pin_or_an_undo(two):
    assert "two approvers" in by(two, "heron", "pin", DEAD).refused[0]
    assert not two.status(DEAD)["pinned"]
    by(two, "heron", "retire", "global", ROWS[0])
    [second] = by(two, "stork", "retire", "global", ROWS[0]).decided[0]
    assert "two approvers" in by(two, "crane", "undo", second).refused[0]
    assert by(two, "heron", "undo", second).decided


@pytest.mark.parametrize("ended_by", ["undo", "revoking"])
def test_a_first_approval_can_end(two, ended_by):
    invite(two.ws, "heron", ["global"])
    [first] = by(two, "heron", "approve", proposal := propose(two)).decided[0]
    by(two, "heron", "undo", first) if ended_by == "undo" else revoke(two.ws, "coordinator", "heron")
    assert by(two, "stork", "approve", proposal).waiting


@pytest.mark.parametrize("change", [{"category": "POLR"}, {"evidence": {"notes": "New"}}, {"evidence": {"urls": ROWS}}])
def test_a_first_approval_does_not_count_for_what_the_proposal_became(two, change):
    by(two, "heron", "approve", proposal := propose(two))
    assert propose(two, **change) == proposal
    assert by(two, "stork", "approve", proposal).waiting
    assert propose(two, **change) == proposal
    assert not by(two, "heron", "approve", proposal).waiting
    assert two.status(NEW)["lists"] == ["global"]


def test_an_addition_by_hand_does_not_approve_another_persons_notes(two):
    by(two, "heron", "add", "global", NEW, "NEWS", "Run by a named person")
    assert by(two, "stork", "add", "global", NEW, "NEWS").waiting


def test_a_first_approval_ends_when_its_person_may_only_suggest(two):
    invite(two.ws, "heron", ["global"])
    by(two, "heron", "approve", proposal := propose(two))
    invite(two.ws, "heron", ["global"], "suggest")
    assert by(two, "stork", "approve", proposal).waiting


def test_the_first_approvers_undo_takes_their_approval_back_too(two):
    by(two, "heron", "approve", proposal := propose(two))
    assert by(two, "heron", "undo", *by(two, "stork", "approve", proposal).decided[0]).decided
    assert by(two, "stork", "approve", proposal).waiting


def test_undoing_ones_own_proposal_takes_it_out_of_the_queue_once_nobody_is_for_it(two):
    suggests = Rights({"global": Role.SUGGEST})
    said = {name: by(two, name, "retire", "global", ROWS[0], rights=suggests).decided[0] for name in ("owl", "tern")}
    by(two, "owl", "undo", *said["owl"], rights=suggests)
    assert two.asked() == {("global", "retire", ROWS[0])}
    by(two, "tern", "undo", *said["tern"], rights=suggests)
    assert not two.asked()


def test_a_category_that_is_refused_leaves_its_question_open(two):
    two.configure(lists={"ke": {"deny_categories": ["PORN"]}})
    two.list("ke", [NEW])
    import_lists(two.ws, [two.sources["ke"]])
    asked = propose(two, Action.INSPECT, list_name="ke")
    assert "deny_categories" in by(two, "heron", "approve", asked, "", "PORN", rights=ALL_RIGHTS).refused[0]
    assert two.asked() == {("ke", "inspect", NEW)}
