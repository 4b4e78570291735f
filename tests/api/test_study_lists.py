import pytest

from probekeeper.curation.batches import drop_list
from probekeeper.curation.decisions import Decider
from probekeeper.curation.incidents import load_incidents
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.errors import InputError
from probekeeper.harvest.survey import Survey
from probekeeper.lists.importing import import_lists
from probekeeper.publish.export import export_patches
from probekeeper.publish.steps import publish, roll_back
from probekeeper.reports.steps import make_report, publish_report
from probekeeper.reports.tidy import tidy_table
from probekeeper.web.unpublished import find_unpublished
from tests.support.scenes import dying, numbered, site_page

OURS, BANNED = numbered(2), numbered(30, "banned")
CAPTURES = [(url, 0, site_page(url)) for url in OURS] + [capture for url in BANNED for capture in dying(url)]


def study(scene, name, urls=BANNED):
    scene.list(name, urls)
    import_lists(scene.ws, [scene.sources[name]], study=True)


@pytest.mark.parametrize("name", ["blacklist", "global"])
def test_it_is_visited_and_scored_but_not_pruned_or_published(scene, name):
    scene.list("xa", OURS)
    study(scene, name)
    # The cycle imports it again, without the flag.
    scene.replay(CAPTURES, 15)
    ws = scene.ws
    assert (scene.status(BANNED[0])["status"], scene.status(BANNED[0])["lists"]) == ("dead", [name])
    card = make_report(ws)["lists"][name]
    assert (card["efficiency"]["dead"], card["tasks"]) == (30, [])
    publish_report(ws)
    public = b"".join(key.encode() + ws.published.get(key) for key in ws.published.keys())  # noqa: SIM118
    assert OURS[0].encode() in public and b"banned" not in public and b"blacklist" not in public
    with pytest.raises(InputError, match="study list"):
        publish_report(ws, name)
    assert scene.proposals() == list(export_patches(ws)) == find_unpublished(ws).changes == []
    assert Survey(ws).names == ["xa"]
    with ws.db.write() as connection:
        assert load_incidents(connection) == []
        assert raise_proposals(connection, [Draft(name, Action.RETIRE, BANNED[0], "NEWS", "")], "test", ws.now()) == []
        with pytest.raises(InputError, match="study only"):
            Decider(connection, ws.settings, ws.now(), "curator").retire(name, BANNED[0])
    assert not publish(ws).is_new


def test_a_study_list_named_global_keeps_nothing_off_other_lists(scene):
    scene.list("xa", OURS[:1])
    study(scene, "global", OURS)
    scene.replay(CAPTURES[:2], 0)
    with scene.ws.db.write() as connection:
        Decider(connection, scene.ws.settings, scene.ws.now(), "curator").add("xa", OURS[1], "NEWS")
    publish(scene.ws)
    assert scene.published() == OURS


def test_a_home_of_study_lists_publishes_nothing_until_it_has_another(scene):
    study(scene, "blacklist")
    for day in (0, 15):
        assert "every list is for study only" in scene.replay(CAPTURES, day).describe()
    assert list(scene.ws.published.keys()) == []
    scene.list("xa", OURS)
    assert scene.replay(CAPTURES, 15).publication.is_new


def test_an_undated_row_lives_from_its_first_capture(scene, tmp_path):
    (tmp_path / "bare.txt").write_text(f"{BANNED[0]}\n")
    import_lists(scene.ws, [str(tmp_path / "bare.txt")], study=True)
    scene.replay(dying(BANNED[0], days=[10]), 10)
    [life] = tidy_table(scene.ws, "lifetimes")
    assert (life["entry_days"], life["exit_days"], life["died"]) == (0, 5, True)


def test_a_published_list_is_dropped_first_and_no_rollback_brings_it_back(scene):
    scene.list("xa", OURS)
    scene.list("blacklist", BANNED)
    first = scene.replay(CAPTURES, 0).publication
    with pytest.raises(InputError, match="drop-list blacklist"):
        study(scene, "blacklist")
    drop_list(scene.ws, "curator", "blacklist")
    study(scene, "blacklist")
    assert scene.status(BANNED[0])["status"] == "alive"
    version = publish(scene.ws).version
    assert list(scene.ws.published.keys(f"releases/{version}/lists/blacklist")) == []
    with pytest.raises(InputError, match="study only"):
        roll_back(scene.ws, first.version)
    drop_list(scene.ws, "curator", "blacklist")
    assert scene.replay(CAPTURES, 0).publication.is_new and scene.published("blacklist") == BANNED
