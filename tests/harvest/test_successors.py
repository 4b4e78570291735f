from datetime import timedelta

import pytest

from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.curation.decisions import Decider
from probekeeper.curation.edits import find_entry
from probekeeper.curation.queue import queue
from probekeeper.errors import InputError, ServiceError
from probekeeper.harvest.new_addresses import ask_wikidata
from probekeeper.harvest.successors import find_successors
from probekeeper.lists.importing import import_lists
from probekeeper.store.url_rows import find_urls
from probekeeper.visits.recording import Recorder
from probekeeper.visits.statuses import update_statuses
from tests.support import newspapers
from tests.support.newspapers import ABOUT, LATER_STORIES, STORIES, page
from tests.support.search_servers import Document, Searxng
from tests.support.stand_in import Answer
from tests.support.web import Web, redirect
from tests.support.wikidata_server import NEWSPAPER, Wikidata

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_waiting")]

OLD, NEW, MIRROR = "http://lantern.example/", "http://lantern-news.example/", "http://lantern-mirror.example/"
TEXT = " ".join([ABOUT, *STORIES])


class World:
    def __init__(self, web, engine, open_workspace, folder):
        self.web, self.engine, self._open, self._folder = web, engine, open_workspace, folder

    def publish(self, url, html, text=TEXT):
        self.web.serve(url, html)
        self.engine.index.add(Document(url, "", text))

    def workspace(self, pasts, **settings):
        """`pasts` gives each listed URL's visits, ten days apart, as their hops."""
        ws = self._open(**{"searxng_url": self.engine.url, "browser": "off", "host_delay": 0} | settings)
        (path := self._folder / "xx.csv").write_text("url,category_code\n" + "".join(f"{url},NEWS\n" for url in pasts))
        import_lists(ws, [str(path)])
        recorder = Recorder(ws)
        with ws.db.read() as connection:
            ids = find_urls(connection, pasts)
        for url, visits in pasts.items():
            days = (ws.now() - timedelta(days=10 * (len(visits) - number)) for number in range(len(visits)))
            recorder.add_archived(ids[url], [Snapshot(url, next(days), hops=hops) for hops in visits])
        recorder.flush()
        update_statuses(ws)
        return ws


def answered(url, html, status=200):
    return (Response(url, status, (("content-type", "text/html"),), html.encode()),)


def died(html=None):
    return {OLD: [answered(OLD, html or page()), *[answered(OLD, "<h1>Not Found</h1>", 404)] * 3]}


@pytest.fixture
def world(enter, configured, monkeypatch, tmp_path):
    web = enter(Web())
    for name, value in (web.env | {"NO_PROXY": "127.0.0.1"}).items():
        monkeypatch.setenv(name, value)
    return World(web, enter(Searxng()), configured, tmp_path)


def proposed(ws):
    with ws.db.read() as connection:
        return [(row.action, row.url, row.target) for row in connection.execute(queue())]


def test_the_new_address_and_a_mirror_are_proposed_but_no_scraper_or_quotation(world):
    world.publish(NEW, page())
    # The mirror's home page has moved on, and only an article still has the old words.
    world.web.serve(MIRROR, page(stories=LATER_STORIES))
    world.publish(f"{MIRROR}2020/bridge", page("A bridge paid for twice", STORIES[2:3]))
    world.publish("http://hoover.example/lantern", newspapers.scraper())
    world.publish("http://blog.example/press", newspapers.quoting_article())
    ws = world.workspace(died())
    [searched] = find_successors(ws)
    assert proposed(ws) == [("move", OLD, NEW), ("add", MIRROR, "")]
    assert searched.copies == 3
    assert all(query[0] == query[-1] == '"' for query in world.engine.queries)
    with ws.db.write() as connection:
        Decider(connection, ws.settings, ws.now(), "curator").approve(searched.proposals[0])
        assert [find_entry(connection, "xx", url).listed for url in (OLD, NEW)] == [False, True]


def test_denied_and_private_hits_are_never_fetched_nor_reached_by_redirect_into_a_proposal(world):
    world.publish("http://denied.example/", page())
    world.publish("http://printer.lan/", page())
    ws = world.workspace(died(), deny="denied.example")
    find_successors(ws)
    assert not world.web.requests
    world.publish("http://short.example/", redirect("http://denied.example/"))
    ws.clock_offset = timedelta(days=61)
    find_successors(ws)
    assert "http://short.example/" in world.web.urls
    assert proposed(ws) == []


def test_a_url_is_searched_for_again_only_after_a_failure_or_two_months(world):
    ws = world.workspace(died() | {NEW: [answered(NEW, newspapers.cookery_site())]})
    world.engine.engines_down = True
    with pytest.raises(ServiceError, match="search for successors failed"):
        find_successors(ws)
    world.engine.engines_down = False
    assert [searched.url for searched in find_successors(ws)] == [OLD]
    world.engine.requests.clear()
    assert (find_successors(ws), world.engine.requests) == ([], [])
    assert len(find_successors(ws, [OLD])) == 1
    ws.clock_offset = timedelta(days=61)
    assert len(find_successors(ws)) == 1
    with pytest.raises(InputError, match="on no list"):
        find_successors(ws, [MIRROR])


def test_a_moved_site_gets_its_mirrors_and_a_listed_one_is_not_proposed(world):
    listed = "http://listed.example/"
    for url in NEW, MIRROR, listed:
        world.publish(url, page())
    moved = (Response(OLD, 301, (("location", NEW),)), *answered(NEW, page()))
    ws = world.workspace({OLD: [answered(OLD, page()), moved], listed: [answered(listed, page())]})
    find_successors(ws)
    assert proposed(ws) == [("add", MIRROR, "")]


def test_a_page_too_short_for_sentences_is_compared_through_search(world):
    def brief(*lines):
        return page("Delta Lantern", lines, description="").partition("<footer>")[0]

    world.publish(NEW, brief("Reporting from exile."), "Delta Lantern investigations from the provinces")
    ws = world.workspace(died(brief("News of the river.")))
    find_successors(ws)
    with ws.db.read() as connection:
        [proposal] = connection.execute(queue())
    assert proposal.target == NEW
    assert proposal.evidence["search_similarity"] >= 0.5


def test_the_commands(world, cli):
    assert "Set searxng_url" in cli("successors", expect=1, env={"PROBEKEEPER_HARVEST_SOURCES": "links"}).stderr
    twin = "http://twin.example/"
    world.publish(NEW, page())
    world.publish("http://hoover.example/", newspapers.scraper())
    world.workspace(died() | {twin: [answered(twin, page())], MIRROR: [answered(MIRROR, newspapers.cookery_site())]})
    assert [(row["group"], row["copies"], row["url"]) for row in cli.records("copies")] == [(1, 1, OLD), (1, 1, twin)]
    cli.env |= {
        "PROBEKEEPER_SEARXNG_URL": world.engine.url,
        "PROBEKEEPER_BROWSER": "off",
        "PROBEKEEPER_HOST_DELAY": "0",
    }
    found = [(row["url"], row["kinship"]) for row in cli.records("copies", NEW)]
    assert found == [("http://hoover.example/", "copy")]
    assert NEW in cli("successors").stdout


@pytest.mark.parametrize("why", ["denied", "sensitive", "removed by choice"])
def test_a_site_that_must_not_be_tested_gets_no_successor(world, why):
    world.publish(NEW, page())
    ws = world.workspace(died(), deny=["lantern.example"] * (why == "denied"))
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), "curator")
        if why == "sensitive":
            decider.recategorise("xx", OLD, "MILX")
        elif why == "removed by choice":
            decider.retire("xx", OLD)
    find_successors(ws)
    assert proposed(ws) == []


def test_a_clone_on_an_adult_host_or_behind_an_archive_viewer_is_no_successor(world):
    viewer = f"http://web.archive.org/web/2020/{OLD}"
    world.publish("http://lantern.xxx/", page())
    world.publish("http://short.example/", redirect(viewer))
    world.web.serve(viewer, page())
    ws = world.workspace(died())
    find_successors(ws)
    assert (viewer in world.web.urls, proposed(ws)) == (True, [])


@pytest.fixture
def wikidata(enter, monkeypatch):
    server = enter(Wikidata())
    monkeypatch.setenv("PROBEKEEPER_WIKIDATA_URL", server.url)
    return server


def test_wikidata_gives_a_successor_with_no_engine_and_no_old_page(world, wikidata):
    unseen, heir = "http://unseen.example/", "http://heir.example/"
    wikidata.add(NEWSPAPER, NEW, former=[OLD], name="Delta Lantern")
    wikidata.add(NEWSPAPER, heir, "http://down.example/", ended=[unseen])
    world.web.serve(NEW, page())
    world.web.serve(heir, newspapers.cookery_site())
    ws = world.workspace(died() | {unseen: [answered(unseen, "<h1>Not Found</h1>", 404)] * 3}, searxng_url=None)
    assert [address.url for address in ask_wikidata(ws, {OLD: ["xx"]}).addresses[OLD]] == [NEW]
    assert proposed(ws) == []
    find_successors(ws)
    assert proposed(ws) == [("move", OLD, NEW), ("move", unseen, heir)]
    with ws.db.read() as connection:
        alike, on_trust = connection.execute(queue())
    assert "Delta Lantern (Q1000001), and the page is like the old" in alike.reason
    assert "no old page to compare with" in on_trust.reason
    wikidata.requests.clear()
    assert (find_successors(ws), wikidata.requests) == ([], [])


def test_one_of_many_editions_is_a_successor_only_if_it_is_alike(world, wikidata):
    others = [f"http://edition{number}.example/" for number in range(2)]
    wikidata.add(NEWSPAPER, NEW, *others, former=[OLD])
    for url in others:
        world.web.serve(url, newspapers.cookery_site())
    world.web.serve(NEW, page())
    ws = world.workspace(died())
    find_successors(ws)
    assert proposed(ws) == [("move", OLD, NEW)]


@pytest.mark.parametrize("failing", ["SearXNG", "Wikidata"])
def test_a_source_that_fails_is_named_stops_no_other_and_keeps_its_turn(world, wikidata, caplog, failing):
    wikidata.add(NEWSPAPER, NEW, former=[OLD])
    world.publish(NEW, page())
    broken, working = (world.engine, wikidata) if failing == "SearXNG" else (wikidata, world.engine)
    broken.script.extend([Answer("Bad Request", 400)] * 3)
    ws = world.workspace(died())
    find_successors(ws)
    assert (proposed(ws), failing in caplog.text) == ([("move", OLD, NEW)], True)
    for record in broken.script, broken.requests, working.requests:
        record.clear()
    find_successors(ws)
    assert (bool(broken.requests), working.requests, proposed(ws)) == (True, [], [("move", OLD, NEW)])


@pytest.mark.parametrize("source", ["searxng", "wikidata"])
def test_a_step_on_the_way_that_one_list_denies_bars_that_list_alone(world, wikidata, tmp_path, source):
    wikidata.add(NEWSPAPER, NEW, former=[OLD])
    world.publish(NEW, redirect(f"{NEW}go"))
    world.web.serve(f"{NEW}go", redirect(f"{NEW}home"))
    world.web.serve(f"{NEW}home", page())
    ws = world.workspace(died(), harvest_sources=source, lists={"xx": {"deny": ["lantern-news.example/go"]}})
    (path := tmp_path / "yy.csv").write_text(f"url,category_code\n{OLD},NEWS\n")
    import_lists(ws, [str(path)])
    find_successors(ws)
    with ws.db.read() as connection:
        assert [row.list_name for row in connection.execute(queue())] == ["yy"]


@pytest.mark.parametrize("code", ["GMB", "PORN"])
def test_a_site_that_the_global_list_puts_in_a_forbidden_category_gets_no_successor(world, tmp_path, code):
    world.publish(NEW, page())
    ws = world.workspace(died(), lists={"xx": {"deny_categories": ["GMB"]}})
    (path := tmp_path / "global.csv").write_text(f"url,category_code\nhttps://www.lantern.example/,{code}\n")
    import_lists(ws, [str(path)])
    assert [searched.successors for searched in find_successors(ws)] == [[NEW]]
    assert proposed(ws) == []


def test_a_damaged_snapshot_is_named(world, caplog):
    ws = world.workspace(died())
    for path in ws.settings.home.rglob("*.warc.gz"):
        path.write_bytes(b"x" * path.stat().st_size)
    with pytest.raises(ServiceError):
        find_successors(ws)
    assert f"The last good page of {OLD} cannot be read" in caplog.text
    assert ".warc.gz is damaged" in caplog.text
