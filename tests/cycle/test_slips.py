"""An operator's or curator's slip must not publish what is private or denied, nor take lists from probes."""

import json
from datetime import timedelta

import pytest

from probekeeper.curation.batches import decide_each, drop_list
from probekeeper.curation.lookups import logged_decisions
from probekeeper.curation.newcomers import vet_addition
from probekeeper.curation.sheets import queue_sheet
from probekeeper.errors import InputError, SettingsError, StoreError, UnsoundStateError
from probekeeper.lists.importing import import_lists
from probekeeper.operations.backups import back_up
from probekeeper.operations.doctor import examine
from probekeeper.publish.export import export_patches
from probekeeper.publish.steps import publish, roll_back
from probekeeper.workspace import Workspace
from tests.support.scenes import CASINO, dying, numbered, site_page, write_list
from tests.support.web import Reply, redirect

URLS = numbered(4)
DENIED = "http://militia.example/"


def decide(scene, method, *arguments):
    return decide_each(scene.ws, "ana", [0], lambda decider, _: getattr(decider, method)(*arguments))


@pytest.fixture
def released(scene):
    """One list with one proposal, published once."""
    scene.list("xa", URLS)
    scene.replay(dying(URLS[0], CASINO), day=15)
    return scene


def test_exports_and_deny_files_beside_a_list_are_not_lists(released):
    folder = released.folder
    (folder / "queue.csv").write_bytes(queue_sheet(released.ws))
    decide(released, "reject", released.proposals()[0]["id"], "A private note")
    (folder / "decisions.json").write_text(json.dumps(logged_decisions(released.ws), default=str))
    (folder / "deny.txt").write_text("militia.example\n")
    released.configure(lists={"xa": {"deny_file": str(folder / "deny.txt")}})
    summary = import_lists(released.ws, [str(folder)])
    assert (summary.names, len(summary.unreadable)) == (["xa"], 2)


def test_an_archive_is_not_taken_for_a_list(released):
    with pytest.raises(InputError, match="Put --archive before it"):
        import_lists(released.ws, [str(released.folder / "captures.warc.gz")])


def test_a_list_saved_with_a_filter_on_removes_nothing_until_forced(workspace, tmp_path):
    urls = numbered(40)
    import_lists(workspace, [str(write_list(tmp_path / "xa.csv", urls))])
    filtered = [str(write_list(tmp_path / "xa.csv", urls[3::4]))]
    assert (import_lists(workspace, filtered).removed, import_lists(workspace, filtered, force=True).removed) == (0, 30)


def test_a_dropped_list_leaves_the_release_and_its_decisions_stay(released):
    released.list("xb", [URLS[0], *numbered(2, "other")])
    released.replay(dying(URLS[0], CASINO), day=15)
    [decision] = decide(released, "approve", released.proposals()[0]["id"]).decided[0]
    drop_list(released.ws, "ana", "XA")
    publish(released.ws)
    assert list(json.loads(released.ws.published.get("latest/manifest.json"))["lists"]) == ["xb"]
    assert [logged["action"] for logged in logged_decisions(released.ws)] == ["retire", "drop list"]
    assert "cannot be undone" in decide(released, "undo", decision).refused[0]
    with pytest.raises(InputError, match="only list"):
        drop_list(released.ws, "ana", "xb")


def test_an_undo_after_a_drop_leaves_the_rows_that_came_since_alone(released):
    gone, new = numbered(2, "old"), numbered(2, "new")
    released.list("zz", gone)
    released.replay(dying(gone[0]), day=15)
    [pin] = decide(released, "pin", gone[0]).decided[0]
    drop_list(released.ws, "ana", "zz")
    import_lists(released.ws, [str(write_list(released.folder / "cn.csv", new))])
    assert decide(released, "undo", pin).decided
    publish(released.ws)
    assert released.published("cn") == new


def test_another_database_does_not_take_a_list_from_probes(released):
    released.configure(database_url=f"sqlite:///{released.folder}/new.db")
    import_lists(released.ws, [str(write_list(released.folder / "xb.csv", URLS))])
    with pytest.raises(InputError, match="has the list xa, and this database has not"):
        publish(released.ws)
    assert publish(released.ws, force=True).is_new


def test_upstream_may_merge_most_of_a_lists_retirements_at_once(scene):
    urls = numbered(20)
    import_lists(scene.ws, [str(write_list(scene.folder / "xa.csv", urls))])
    for url in urls[:11]:
        decide(scene, "retire", "xa", url)
    summary = import_lists(scene.ws, [str(write_list(scene.folder / "xa.csv", urls[12:]))])
    assert (summary.removed, summary.held) == (1, [])


def test_releases_made_before_the_first_cycle_are_no_sign_of_a_lost_database(scene):
    scene.list("xa", URLS)
    import_lists(scene.ws, list(scene.sources.values()))
    publish(scene.ws)
    scene.ws.clock_offset += timedelta(minutes=1)
    assert scene.replay(dying(URLS[0], CASINO), day=15).publication.is_new


def test_a_database_that_started_afresh_publishes_nothing(released):
    decide(released, "retire", "xa", URLS[1])
    publish(released.ws)
    released.configure(database_url=f"sqlite:///{released.folder}/new.db")
    with pytest.raises(UnsoundStateError, match=URLS[1]):
        released.replay(dying(URLS[0], CASINO), day=15)
    assert URLS[1] not in released.published()


def test_a_row_that_passes_through_a_denied_host_is_urgent_whatever_its_verdict(scene):
    scene.configure(deny=["militia.example"])
    scene.list("xa", URLS)
    back = f"{URLS[0]}home"
    captures = [(URLS[0], 0, redirect(DENIED)), (DENIED, 0, redirect(back)), (back, 0, site_page(back))]
    scene.replay([*captures, (URLS[1], 0, redirect(f"{DENIED}unarchived"))], day=1)
    assert [(proposal["url"], proposal["urgent"]) for proposal in scene.proposals()] == [
        (url, True) for url in URLS[:2]
    ]


def test_our_own_filters_redirect_to_a_private_address_raises_nothing(scene):
    scene.list("xa", URLS)
    scene.replay(dying(URLS[0], redirect("http://10.10.34.34/?type=x"), days=(1,)), day=1)
    assert (scene.status(URLS[0])["verdict"], scene.asked()) == ("blocked", set())


@pytest.mark.slow
def test_an_addition_that_a_script_sends_to_a_denied_host_is_refused(released, proxied_web, chromium):
    proxied_web.serve("http://script.example/", Reply(f'<script>location="{DENIED}"</script>'))
    proxied_web.serve(DENIED, site_page(DENIED))
    released.configure(deny=["militia.example"], browser=str(chromium))
    with pytest.raises(InputError, match="deny rule"):
        vet_addition(released.ws, "xa", "http://script.example/")


def test_a_row_that_was_denied_later_is_kept_from_upstream_and_its_rule_from_the_public(released, caplog):
    decide(released, "add", "xa", DENIED, "NEWS")
    publish(released.ws)
    released.configure(deny=["*.militia.example"])
    assert list(export_patches(released.ws)) == []

    released.replay(dying(URLS[0], CASINO), day=15)
    decide(released, "approve", released.proposals()[0]["id"])
    publish(released.ws)
    changes = released.ws.published.get("latest/changes.md").decode()
    assert ("It breaks a deny rule." in changes, "*." in changes) == (True, False)

    roll_back(released.ws, "previous")
    assert f"This release has {DENIED} on xa" in caplog.text


def test_a_policy_for_a_list_that_does_not_exist_is_warned_of(released, caplog):
    released.configure(lists={"iran": {"deny": [".il"]}, "xa": {"size_budget": 10}})
    released.replay(dying(URLS[0], CASINO), day=15)
    assert ("[lists.iran]" in caplog.text, "[lists.xa]" in caplog.text) == (True, False)


def test_missing_evidence_stops_a_cycle_before_any_visit(released, proxied_web):
    released.configure(blocking_evidence="of")
    with pytest.raises(SettingsError, match="ooni, off"):
        released.visit(16)
    assert proxied_web.requests == []


def test_a_retirement_takes_no_category(released):
    assert "takes no category" in decide(released, "approve", released.proposals()[0]["id"], "", "REL").refused[0]


@pytest.mark.parametrize("lost", ["published/latest.json", "published/releases/*/lists/xa.txt", "snapshots/keys/*.key"])
def test_the_doctor_finds_a_damaged_release_or_a_lost_key(released, lost):
    def release():
        return next(finding.result for finding in examine(released.ws) if finding.check == "release")

    assert release() == "ok"
    [path] = released.ws.settings.home.glob(lost)
    path.unlink() if "keys" in lost else path.write_text("{")
    assert release() == "failed"


def test_the_database_is_private(workspace, home):
    with pytest.raises(InputError, match="nothing to back up"):
        back_up(workspace, str(home / "backup"))
    assert (home / "probekeeper.db").stat().st_mode & 0o077 == 0
    with pytest.raises(SettingsError, match="database_url lies inside published"):
        Workspace.open(home, database_url=f"sqlite:///{home}/published/x.db").db  # noqa: B018


def test_a_damaged_database_points_to_the_backup(home):
    home.mkdir()
    (home / "probekeeper.db").write_text("Not a database. " * 100)
    with pytest.raises(StoreError, match="probekeeper restore"):
        Workspace.open(home).db  # noqa: B018
