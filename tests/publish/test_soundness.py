"""Damaged or older state is never signed, and each way out works."""

import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import text

from probekeeper.curation.batches import drop_list
from probekeeper.curation.decisions import Decider
from probekeeper.curation.removals import note_removals
from probekeeper.errors import ProbekeeperError, UnsoundStateError
from probekeeper.operations.backups import back_up, restore
from probekeeper.operations.doctor import examine
from probekeeper.private_store import require_sound_state
from probekeeper.publish import steps
from probekeeper.publish.publisher import resume
from probekeeper.publish.steps import publish, roll_back, signing_key
from probekeeper.workspace import Workspace
from tests.support.lists import assert_whole, csv_text, current_manifest, load, released, site

pytestmark = pytest.mark.slow

KEY = "A" * 43 + "="


def decide(ws, method, *arguments):
    with ws.db.write() as connection:
        return getattr(Decider(connection, ws.settings, ws.now(), "ana"), method)(*arguments)


def run_sql(ws, *statements):
    with ws.db.write() as connection:
        for statement in statements:
            connection.execute(text(statement))


def listed(ws):
    return "".join(url[8] for url in released(ws, "lists/ir.txt").split())


def doctor(ws):
    return next(finding for finding in examine(ws) if finding.check == "release")


def assert_stops(ws, cause):
    before = list(ws.published.keys())
    with pytest.raises(UnsoundStateError, match=cause):
        publish(ws)
    assert list(ws.published.keys()) == before
    assert doctor(ws).result == "failed"


def assert_goes_on(ws, sequence):
    assert assert_whole(ws.published)["sequence"] == sequence
    assert (publish(ws).is_new, doctor(ws).result) == (False, "ok")


def lose_database(ws):
    ws.close()
    for path in ws.settings.home.glob("probekeeper.db*"):
        path.unlink()


def forget(ws):
    """Leaves the home as the upgrade finds one of 0.1.0."""
    run_sql(ws, "DELETE FROM releases", "DELETE FROM row_marks", "UPDATE row_checks SET last_decision = NULL")
    shutil.rmtree(ws.snapshots.address("state"))


@pytest.fixture
def ws(workspace):
    load(workspace, "ir", csv_text(*"abcd"))
    publish(workspace)
    decide(workspace, "retire", "ir", site("d"))
    publish(workspace)
    return workspace


@pytest.mark.slow
def test_no_zeroed_sector_gives_a_wrong_list(workspace, home, tmp_path):
    load(workspace, "ir", csv_text(*(f"s{number}" for number in range(60))))
    publish(workspace)
    decide(workspace, "retire", "ir", site("s0"))
    right = released(workspace, "lists/ir.csv").replace(csv_text("s0"), csv_text())
    with workspace.db.read() as connection:
        wanted = "SELECT pageno FROM dbstat JOIN sqlite_master USING (name) WHERE tbl_name IN ('entries', 'row_marks')"
        pages = connection.scalars(text(wanted)).all()
    workspace.close()
    stopped = 0
    for start in [(page - 1) * 4096 + offset for page in pages for offset in (0, 3072, 3584)]:
        copy = shutil.copytree(home, tmp_path / str(start))
        with (copy / "probekeeper.db").open("r+b") as file:
            file.seek(start)
            file.write(bytes(512))
        with Workspace.open(copy) as damaged:
            try:
                publish(damaged)
            except UnsoundStateError:
                stopped += 1
                assert (current_manifest(damaged.published)["sequence"], doctor(damaged).result) == (1, "failed")
            else:
                assert released(damaged, "lists/ir.csv") == right
    assert stopped >= len(pages)


DAMAGE = {
    "b.example/ on ir .lost": "DELETE FROM entries WHERE id = 2",
    "b.example/ on ir .altered": "UPDATE entries SET notes = 'x' WHERE id = 2",
    "c.example/ on ir .lost": "UPDATE entries SET retired = true WHERE id = 3",
    "d.example/ on ir .added": "UPDATE entries SET retired = false WHERE id = 4",
    "z.example/ on ir .added": "UPDATE urls SET url = 'https://z.example/' WHERE id = 1",
    "d.example/ on ir .(added|no longer retired)": "DELETE FROM entries WHERE id = 4",
}


def test_rows_that_nothing_explains_are_named_even_beside_an_import(any_workspace):
    ws = any_workspace
    load(ws, "ir", csv_text(*"abcd"))
    decide(ws, "retire", "ir", site("d"))
    publish(ws)
    run_sql(ws, "DELETE FROM entries WHERE id = 4")
    load(ws, "ir", csv_text(*"abcde"))
    assert_stops(ws, r"explains it: https://d.example/ on ir \(added\)\.")
    decide(ws, "retire", "ir", site("d"))
    publish(ws)
    assert listed(ws) == "abce"


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_row_changed_behind_our_back_stops_until_forced(ws, cause):
    run_sql(ws, DAMAGE[cause])
    assert_stops(ws, cause)
    publish(ws, force=True)
    assert_goes_on(ws, 3)


def test_ordinary_work_under_a_jumping_clock_raises_no_alarm(ws, tmp_path):
    steps = [
        lambda: decide(ws, "undo", 1),
        lambda: decide(ws, "add", "ir", site("e"), "NEWS"),
        lambda: decide(ws, "recategorise", "ir", site("a"), "REL"),
        lambda: (decide(ws, "pin", site("b")), load(ws, "ir", csv_text(*"eca"), force=True)),
        lambda: (roll_back(ws, "1"), resume(ws)),
        lambda: load(ws, "cn", csv_text("x")),
        lambda: (drop_list(ws, "ana", "ir"), load(ws, "ir", csv_text("d", "f"))),
        lambda: (back_up(ws, str(tmp_path / "b")), lose_database(ws), restore(ws, str(tmp_path / "b"))),
        lambda: drop_list(ws, "ana", "cn"),
    ]
    for number, step in enumerate(steps):
        ws.clock_offset = timedelta(days=-30 * number)
        step()
        publish(ws, current_as_of(ws))
        assert doctor(ws).result == "ok"
    assert listed(ws) == "df"


def current_as_of(ws):
    return steps.load_manifest(ws.published, current_manifest(ws.published)["version"]).as_of


def test_a_publisher_killed_just_after_the_pointer_moved_raises_no_alarm(ws, monkeypatch):
    load(ws, "ir", csv_text(*"abcde"))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("probekeeper.publish.publisher.refresh_copies", lambda _: 1 / 0)
        publish(ws)
    assert not publish(ws).is_new
    assert_goes_on(ws, 3)


@pytest.mark.parametrize("inherited", [False, True])
def test_no_second_key_is_ever_made(ws, home, tmp_path, inherited):
    if inherited:
        forget(ws)
    (home / "snapshots").rename(tmp_path / "away")
    for step in (require_sound_state, signing_key, lambda ws: publish(ws, force=True)):
        with pytest.raises(UnsoundStateError):
            step(ws)
    assert_stops(ws, "private store .* is absent")
    assert not (home / "snapshots").exists()
    with Workspace.open(home, signing_key=KEY, snapshots="elsewhere") as rekeyed:
        with pytest.raises(UnsoundStateError):
            publish(rekeyed)
        shutil.copytree(tmp_path / "away", home / "snapshots")
        assert_goes_on(ws, 2)
        publish(rekeyed, force=True)
        assert_goes_on(rekeyed, 3)


def test_a_changed_key_needs_the_setting_and_force(ws, home):
    with Workspace.open(home, signing_key=KEY) as rekeyed:
        assert_stops(rekeyed, "signing key is not the one")
        publish(rekeyed, force=True)
        assert_goes_on(rekeyed, 3)
    with pytest.raises(UnsoundStateError, match="Set signing_key as it was"):
        publish(ws, force=True)


@pytest.mark.parametrize("loss", ["absent", "pointer", "older", "with the database"])
def test_the_sequence_never_goes_back(ws, home, tmp_path, loss):
    shutil.copytree(home / "published", tmp_path / "older")
    load(ws, "ir", csv_text(*"abcde"))
    publish(ws)
    (home / "published/latest.json").unlink() if loss == "pointer" else shutil.rmtree(home / "published")
    if loss == "older":
        shutil.copytree(tmp_path / "older", home / "published")
    if loss == "with the database":
        lose_database(ws)
        load(ws, "ir", csv_text(*"abcde"))
    assert_stops(ws, "probes may have seen release 3")
    with pytest.raises(ProbekeeperError, match="probes may have seen"):
        roll_back(ws, "1")
    publish(ws, force=True)
    assert_goes_on(ws, 4)
    assert listed(ws) == "abce"


@pytest.mark.parametrize("after", ["published", "not published", "releases lost too"])
def test_a_removal_outlives_the_restore_of_an_older_backup(ws, home, tmp_path, after):
    back_up(ws, str(tmp_path / "backup"))
    decide(ws, "retire", "ir", site("b"))
    note_removals(ws) if after == "not published" else publish(ws)
    lose_database(ws)
    if after == "releases lost too":
        shutil.rmtree(home / "published")
    restore(ws, str(tmp_path / "backup"))
    decide(ws, "recategorise", "ir", site("b"), "REL")
    assert_stops(ws, f"lost those decisions: {site('b')} on ir")
    publish(ws, force=True)
    assert listed(ws) == "ac"
    decide(ws, "add", "ir", site("b"), "NEWS")
    publish(ws)
    assert listed(ws) == "abc"


def test_a_row_that_came_and_was_removed_after_the_backup_does_not_return_with_an_import(ws, tmp_path):
    back_up(ws, str(tmp_path / "backup"))
    load(ws, "ir", csv_text(*"abcde"))
    decide(ws, "retire", "ir", site("e"))
    publish(ws, force=True)
    lose_database(ws)
    restore(ws, str(tmp_path / "backup"))
    roll_back(ws, "1")
    resume(ws)
    assert_stops(ws, "does not know the current release")
    publish(ws, force=True)
    load(ws, "ir", csv_text(*"abcde"))
    assert_stops(ws, site("e"))


def test_the_rows_are_named_when_only_the_releases_outlived_the_fault(ws, home, tmp_path):
    back_up(ws, str(tmp_path / "backup"))
    decide(ws, "retire", "ir", site("b"))
    publish(ws)
    with Workspace.open(tmp_path / "new", published=ws.published.address()) as restored:
        restore(restored, str(tmp_path / "backup"))
        assert_stops(restored, "b.example/ on ir .would be listed")
        decide(restored, "retire", "ir", site("b"))
        publish(restored, force=True)
        assert_goes_on(restored, 4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("DELETE FROM entries WHERE id = (SELECT min(id) FROM entries WHERE NOT retired)", "lost"),
        ("UPDATE entries SET notes = 'x' WHERE change_reason = 'Added upstream'", "altered"),
        ("UPDATE entries SET retired = false", "back after its removal"),
        ("published", "probes may have seen a later one"),
        ("snapshots", "private store"),
    ],
)
def test_a_home_of_the_first_version_is_protected_from_its_first_run(home, fault, cause):
    home.mkdir()
    subprocess.run(["tar", "-xJf", Path(__file__).parents[1] / "upgrades/0.1.0.tar.xz", "-C", home], check=True)
    with Workspace.open(home) as ws:
        assert doctor(ws).result == "ok"
        run_sql(ws, fault) if " " in fault else shutil.rmtree(home / fault)
        assert_stops(ws, cause)
        if fault != "snapshots":
            publish(ws, force=True)
            assert current_manifest(ws.published)["sequence"] > 4
