"""Retention, purging, backups and the doctor."""

import gzip
from dataclasses import replace

import pytest

from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import logged_decisions, statuses, timeline, url_ids
from probekeeper.errors import InputError
from probekeeper.lists.importing import import_lists
from probekeeper.operations.backups import back_up, restore
from probekeeper.operations.doctor import examine
from probekeeper.visits.pruning import prune, purge
from probekeeper.visits.rejudging import rejudge
from probekeeper.visits.stored import load_snapshot
from tests.support import sites
from tests.support.dns import DnsServer
from tests.support.scenes import CASINO, NOT_FOUND, Scene, dying, numbered, site_page
from tests.support.web import Reply, Web, redirect

URLS = numbered(4)
URL = URLS[0]


def captures_of(scene, url):
    return timeline(scene.ws, url_ids(scene.ws, [url])[0])


def test_pruning_keeps_baselines_evidence_and_the_bodies_of_revisits(any_scene):
    weeks = range(10)
    any_scene.list("xa", URLS)
    any_scene.replay(
        [(URL, 7 * week, site_page(URL, min(week, 2)) if week < 6 else CASINO) for week in weeks]
        + [(URLS[1], 7 * week, site_page(URLS[1], week)) for week in weeks],
        day=63,
    )
    before = [capture["verdict"] for capture in captures_of(any_scene, URL)]
    any_scene.go_to(63 + 180 + 1)
    assert prune(any_scene.ws).snapshots >= 8

    stored = [week for week, capture in enumerate(captures_of(any_scene, URL)) if capture["warc_key"]]
    assert {0, 2, 5, 6, 7, 8, 9} <= set(stored)
    assert not {3, 4} & set(stored)
    last_good = captures_of(any_scene, URL)[5]
    assert load_snapshot(any_scene.ws, last_good["id"]).final.body.decode() == site_page(URL, 2).body
    assert rejudge(any_scene.ws, url_ids(any_scene.ws)) == 0
    assert [capture["verdict"] for capture in captures_of(any_scene, URL)] == before
    assert prune(any_scene.ws).snapshots == 0


def test_a_purged_page_is_nowhere_and_is_not_stored_again(scene):
    page = Reply(site_page(URL).body.replace("<title>", "<title>Forbiddenword ").replace("<p>", "<p>Forbiddenword "))
    captures = [(URL, 0, page), (URL, 7, page), (URLS[1], 7, redirect(URL)), (URLS[2], 7, site_page(URLS[2]))]
    scene.list("xa", URLS)
    scene.replay(captures, day=7)

    def holders():
        files = (path for path in (scene.folder / "home").rglob("*") if path.is_file())
        read = {
            path: gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in files
        }
        return [path for path, data in read.items() if b"forbiddenword" in data.lower()]

    assert holders()
    assert purge(scene.ws, URL).snapshots == 3
    assert holders() == []
    assert load_snapshot(scene.ws, captures_of(scene, URLS[2])[0]["id"]).final.body.decode() == site_page(URLS[2]).body
    scene.replay([(URL, 14, page)], day=14)
    assert (holders(), scene.status(URL)["status"], URL in scene.published()) == ([], "alive", True)


def everything(scene):
    ids = url_ids(scene.ws)
    timelines = [timeline(scene.ws, url_id) for url_id in ids]
    return list(statuses(scene.ws, ids)), timelines, logged_decisions(scene.ws), scene.proposals(), scene.published()


@pytest.fixture
def lived_in(scene):
    scene.list("xa", URLS, notes={URL: "یادداشت"})
    scene.replay(dying(URL) + dying(URLS[1], CASINO) + dying(URLS[2], days=()), day=15)
    with scene.ws.db.write() as connection:
        Decider(connection, scene.ws.settings, scene.ws.now(), "curator").pin(URLS[3], "why")
    return scene


@pytest.mark.parametrize("target", ["sqlite", pytest.param("postgresql and s3", marks=pytest.mark.slow)])
def test_a_restored_backup_is_whole_and_goes_on(lived_in, tmp_path, request, target):
    settings = {}
    if target != "sqlite":
        s3 = request.getfixturevalue("s3")
        settings = {"database_url": request.getfixturevalue("postgres_url"), "s3_endpoint": s3.endpoint}
        settings |= {"snapshots": s3.new_bucket(), "published": s3.new_bucket()}
    back_up(lived_in.ws, str(tmp_path / "backup"))
    (tmp_path / "new").mkdir()
    restored = Scene(tmp_path / "new", blocking_evidence="off", **settings)
    restore(restored.ws, str(tmp_path / "backup"))
    assert everything(restored) == everything(lived_in)
    assert rejudge(restored.ws, url_ids(restored.ws)) == 0

    restored.list("xa", [*URLS, "http://another.example/"])
    restored.replay([(URLS[2], day, NOT_FOUND) for day in (16, 23, 30)], day=30)
    assert restored.published() == [URLS[1], URLS[3], "http://another.example/"]
    back_up(restored.ws, str(tmp_path / "second"), database_only=True)
    with pytest.raises(InputError, match="not empty"):
        restore(restored.ws, str(tmp_path / "backup"))
    restored.close()


def test_a_damaged_backup_restores_no_row(lived_in, tmp_path):
    back_up(lived_in.ws, str(tmp_path / "backup"))
    next((tmp_path / "backup/database/proposals").iterdir()).write_bytes(b"rot")
    (tmp_path / "new").mkdir()
    restored = Scene(tmp_path / "new")
    with pytest.raises(InputError, match="damaged"):
        restore(restored.ws, str(tmp_path / "backup"))
    assert url_ids(restored.ws) == []
    with pytest.raises(InputError, match="not a whole backup"):
        restore(restored.ws, str(tmp_path / "new"))


def test_the_doctor_passes_a_sound_setup_and_names_each_fault(scene, chromium, model_folder):
    with Web() as web, DnsServer() as dns:
        scene.configure(resolvers=[dns.address], second_resolvers=[dns.address], allow_private=True)
        scene.configure(browser=str(chromium), embedding_model=str(model_folder))
        for url in URLS:
            dns.add(url.split("/")[2], web.address)
            web.serve(url, site_page(url))
        scene.list("xa", [web.local(url) for url in URLS])
        import_lists(scene.ws, list(scene.sources.values()))
        assert {finding.result for finding in examine(scene.ws)} == {"ok"}

        dns.default = "127.0.0.2"
        for url in URLS:
            dns.remove(url.split("/")[2])
        scene.configure(
            published="../xa.csv/published", embedding_model="./nowhere", second_vantage="http://127.0.0.1:9"
        )
        unwell = {finding.check: finding.detail for finding in examine(scene.ws) if finding.result != "ok"}
    assert unwell.keys() == {"model", "resolver", "vantage", "second vantage", "published", "release", "tuf"}
    assert "resolves to 127.0.0.2" in unwell["resolver"]


def test_a_site_that_changed_by_steps_stays_alive_when_the_steps_are_pruned(scene):
    page = sites.Site()
    captures = [(sites.LISTED, 0, Reply(str(page)))]
    for step, part in enumerate(("stories", "theme", "name", "menu", "paths", "accounts", "accounts"), 1):
        page = replace(page, **{part: getattr(sites.STRANGER, part)} | {"stories": f"after {part}"})
        captures.append((sites.LISTED, step * 10, Reply(str(page))))
    captures += [(sites.LISTED, day, Reply(str(replace(page, stories=str(day))))) for day in (600, 610, 620)]
    scene.list("xa", [sites.LISTED])
    scene.replay(captures, day=620)
    scene.go_to(621)
    assert prune(scene.ws).snapshots
    assert rejudge(scene.ws, url_ids(scene.ws)) == 0
    assert {capture["verdict"] for capture in captures_of(scene, sites.LISTED)} == {"live"}
