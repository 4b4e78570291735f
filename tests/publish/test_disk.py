"""Releases and backups share their files, old ones go on request, and nothing is left lying about."""

import fcntl
from pathlib import Path

import pytest

from probekeeper.operations.backups import back_up, restore
from probekeeper.publish.publisher import resume
from probekeeper.publish.records import HeldError
from probekeeper.publish.steps import publish, roll_back
from probekeeper.store.folder import FolderStore
from probekeeper.workspace import Workspace
from tests.support.lists import assert_whole, before_put, csv_text, load, release_folders
from tests.support.probes import contents

pytestmark = pytest.mark.slow


def inodes(folder, pattern):
    return {path.stat().st_ino for path in Path(folder).glob(pattern)}


def test_unchanged_files_are_stored_once_in_releases_backups_and_restores(field, home, tmp_path):
    load(field.ws, "cn", csv_text("z"))
    publish(field.ws)
    back_up(field.ws, str(tmp_path / "backups/monday"))
    back_up(field.ws, str(tmp_path / "backups/rows"), database_only=True)
    field.release("b")
    back_up(field.ws, str(tmp_path / "backups/tuesday"))
    with Workspace.open(tmp_path / "restored") as ws:
        restore(ws, str(tmp_path / "backups/tuesday"))
        assert contents(ws.published) == contents(field.ws.published)
    copies = [
        inodes(folder, "published/releases/*/lists/cn.csv") | inodes(folder, "published/tuf/targets/lists/*.cn.csv")
        for folder in (home, tmp_path / "backups/monday", tmp_path / "backups/tuesday", tmp_path / "restored")
    ]
    assert [len(found) for found in copies] == [1, 1, 1, 1]
    assert copies[1] == copies[2] and len(set.union(*copies)) == 3
    assert len(inodes(tmp_path / "backups", "[mr]*/database/entries/*")) == 1


def test_a_shared_file_is_never_changed_and_a_damaged_one_never_shared(tmp_path):
    store = FolderStore(tmp_path)
    store.put("first", b"good")
    for key in ("second", "second", "third"):
        store.put(key, b"good", same_as=store.address("first"))
    assert len(inodes(tmp_path, "*")) == 1
    store.put("first", b"evil")
    for source in ("first", "absent"):
        store.put(f"after/{source}", b"good", same_as=store.address(source))
    assert [key for key, data in contents(store).items() if data != b"good"] == ["first"]
    assert not list(tmp_path.rglob(".*"))


def test_an_unchanged_publish_reads_latest_only_if_it_was_touched(field, home, monkeypatch):
    store, read = field.ws.published, []
    get = store.get
    monkeypatch.setattr(store, "get", lambda key, *part: read.append(key) or get(key, *part))
    publish(field.ws)
    assert [key for key in read if "lists/" in key or key.startswith("latest/")] == []
    copy = home / "published/latest/lists/ir.txt"
    copy.write_bytes(copy.read_bytes().upper())
    publish(field.ws)
    assert_whole(store)


def test_a_killed_publishers_litter_goes_even_if_nothing_is_left_to_publish(field, home):
    def die():
        raise KeyboardInterrupt

    before = set(home.rglob("*"))
    before_put(field.ws.published, "latest.json", die)
    with pytest.raises(KeyboardInterrupt):
        field.release("b")
    for folder in ("published", "published/latest/lists", "published/tuf/targets", "snapshots/state"):
        (home / folder / ".unfinished-0").write_text("half")
    with (home / "published/.unfinished-of-a-living-writer").open("w") as living:
        fcntl.flock(living, fcntl.LOCK_SH)
        assert not field.release("a").is_new
    assert set(home.rglob("*")) - before == {Path(living.name)}


@pytest.mark.parametrize("field", ["bins", pytest.param("s3", marks=pytest.mark.slow)], indirect=True)
def test_retention_keeps_the_newest_releases_and_all_during_a_hold(field):
    def sequences():
        return sorted(int(version.split("-")[1]) for version in release_folders(field.ws.published))

    for name in "bcd":
        field.release(name)
    roll_back(field.ws, "1")
    with field.reopen(keep_releases=2) as ws:
        with pytest.raises(HeldError):
            publish(ws)
        assert sequences() == [1, 2, 3, 4, 5]
        field.assert_gives("a")
        resume(ws)
        field.release("e", into=ws)
        assert sequences() == [5, 6]
        field.assert_gives("e")
        keys = list(ws.published.keys("tuf/"))
        assert [sum(key.endswith(ending) for key in keys) for ending in (".snapshot.json", ".ir.txt")] == [2, 2]
        assert all(field.stock.fetch(path) for path in list(assert_whole(ws.published)["files"])[::5])
        roll_back(ws, "previous")
    field.assert_gives("a")
