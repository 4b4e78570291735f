"""A damaged snapshot harms nothing else, and a purge leaves nothing behind."""

import gzip
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import select, update

from probekeeper.capture.snapshot import FollowUp, Response, Snapshot
from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import timeline, url_ids
from probekeeper.errors import UnsoundStateError, VantageError
from probekeeper.lists.importing import import_lists
from probekeeper.operations.backups import back_up
from probekeeper.operations.doctor import examine
from probekeeper.store.schema.observations import memories
from probekeeper.visits import rejudging
from probekeeper.visits.pruning import purge
from probekeeper.visits.recording import Recorder
from probekeeper.visits.statuses import update_statuses
from probekeeper.visits.stored import load_snapshot
from tests.support.scenes import CASINO, START, dying, numbered, site_page
from tests.support.web import Reply, redirect

URLS = numbered(6)
URL = URLS[0]
FORBIDDEN = Reply(site_page(URL).body.replace("<title>", "<title>Forbiddenword ").replace("<p>", "<p>Forbiddenword "))


def captures_of(scene, url):
    return timeline(scene.ws, url_ids(scene.ws, [url])[0])


def damage(scene, capture):
    path = Path(scene.ws.snapshots.address(capture["warc_key"]))
    data = bytearray(path.read_bytes())
    data[capture["warc_offset"] + 100] ^= 0xFF
    path.write_bytes(data)
    return str(path)


def holders(scene):
    files = (path for path in (scene.folder / "home").rglob("*") if path.is_file())
    read = {path: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files}
    return [path for path, data in read.items() if b"forbiddenword" in data.lower()]


def test_a_damaged_byte_and_a_stop_by_the_guard_fail_no_later_cycle(scene, proxied_web, caplog, tmp_path):
    def serve():
        for url in URLS:
            proxied_web.serve(url, site_page(url))

    serve()
    scene.list("xa", URLS)
    scene.visit(0)
    path = damage(scene, captures_of(scene, URL)[0])
    for url in URLS:
        proxied_web.serve(url, redirect("http://portal.example/"))
    proxied_web.serve("http://portal.example/", Reply("<title>Sign in to the hotel network</title>"))
    with pytest.raises(VantageError):
        scene.visit(1)
    serve()
    scene.visit(2)
    assert f"{path} is damaged" in caplog.text
    assert load_snapshot(scene.ws, captures_of(scene, URL)[-1]["id"]).final.body.decode() == site_page(URL).body
    caplog.clear()
    back_up(scene.ws, str(tmp_path / "backup"))
    assert f"{path} is damaged" in caplog.text


@pytest.mark.parametrize("fault", ["the baseline's", "all files", "the store"])
def test_rejudging_without_snapshots_keeps_the_baseline(scene, fault):
    other = site_page("http://quite-another.example/")
    scene.list("xa", URLS)
    scene.replay(dying(URL, CASINO, days=(1,)), day=1)
    before = [capture["verdict"] for capture in captures_of(scene, URL)]
    memory = read_memory(scene)
    if fault == "the baseline's":
        damage(scene, captures_of(scene, URL)[0])
    else:
        shutil.rmtree(scene.ws.snapshots.address("warc" if fault == "all files" else ""))
    if fault == "the store":
        with pytest.raises(UnsoundStateError):
            rejudging.rejudge(scene.ws, url_ids(scene.ws))
    else:
        assert [rejudging.rejudge(scene.ws, url_ids(scene.ws)) for _ in range(2)] == [0, 0]
        scene.replay([(URL, 2, CASINO), (URLS[1], 2, other)], day=2)
        before.append(before[-1])
    assert [capture["verdict"] for capture in captures_of(scene, URL)] == before
    assert (read_memory(scene).baseline, before[-1]) == (memory.baseline, "changed")


def test_a_zeroed_baseline_is_named_as_damage(scene):
    scene.list("xa", URLS)
    scene.replay(dying(URL, days=()), day=0)
    with scene.ws.db.write() as connection:
        packed = connection.scalar(select(memories.c.packed))
        connection.execute(update(memories).values(packed=packed[:100] + bytes(512) + packed[612:]))
    with pytest.raises(UnsoundStateError, match=URL):
        scene.replay(dying(URL), day=15)
    assert next(examine(scene.ws)).result == "failed"


def read_memory(scene):
    with scene.ws.db.read() as connection:
        [watched] = rejudging.load_watched(connection, url_ids(scene.ws, [URL])).values()
    return watched.last_seen


def test_an_overlapping_rejudge_does_not_undo_an_accept(any_scene, monkeypatch):
    ws, replay = any_scene.ws, rejudging._replay
    any_scene.list("xa", URLS)
    any_scene.replay(dying(URL, CASINO, days=(1,)), day=1)

    def accept_meanwhile(*arguments):
        monkeypatch.setattr(rejudging, "_replay", replay)
        found = replay(*arguments)
        with ws.db.write() as connection:
            Decider(connection, ws.settings, ws.now(), "ana").accept(URL)
        update_statuses(ws)
        return found

    monkeypatch.setattr(rejudging, "_replay", accept_meanwhile)
    rejudging.rejudge(ws, url_ids(ws, [URL]))
    assert captures_of(any_scene, URL)[-1]["verdict"] == "live"


@pytest.mark.parametrize("purged", URLS[:3])
def test_a_purge_of_any_hop_takes_every_copy(scene, purged):
    scene.list("xa", URLS)
    chain = [(URLS[0], 0, redirect(URLS[1])), (URLS[1], 0, redirect(URLS[2])), (URLS[2], 0, FORBIDDEN)]
    scene.replay([*chain, (URLS[3], 0, site_page(URLS[3]))], day=0)
    assert holders(scene)
    purge(scene.ws, purged)
    assert holders(scene) == []
    assert load_snapshot(scene.ws, captures_of(scene, URLS[3])[0]["id"]).url == URLS[3]


@pytest.mark.parametrize("when", ["stored", "waiting", "being written"])
def test_a_purge_reaches_probes_and_a_shard_under_way(any_scene, when):
    def visit(url, reply):
        return Snapshot(url, START, hops=(Response(url, 200, (("content-type", "text/html"),), reply.body.encode()),))

    ws = any_scene.ws
    any_scene.list("xa", URLS)
    import_lists(ws, list(any_scene.sources.values()))
    forbidden, recorder, put = visit(URL, FORBIDDEN), Recorder(ws), ws.snapshots.put
    probed = replace(visit(URLS[1], site_page(URLS[1])), follow_ups={FollowUp.SIBLING: forbidden})
    for snapshot in (forbidden, probed, visit(URLS[2], site_page(URLS[2]))):
        recorder.add_archived(url_ids(ws, [snapshot.url])[0], [snapshot])

    def put_and_purge(*arguments, **options):
        ws.snapshots.put = put
        put(*arguments, **options)
        purge(ws, URL)

    if when == "waiting":
        purge(ws, URL)
    if when == "being written":
        ws.snapshots.put = put_and_purge
    recorder.flush()
    if when == "stored":
        purge(ws, URL)
    assert holders(any_scene) == []
    assert (captures_of(any_scene, URL)[0]["title"], captures_of(any_scene, URL)[0]["warc_key"]) == (None, None)
    assert load_snapshot(ws, captures_of(any_scene, URLS[2])[0]["id"]).url == URLS[2]
