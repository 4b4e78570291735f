"""What the pages tell, and the jobs that they start."""

import html
import re
import subprocess
import time
from datetime import timedelta

import pytest

from probekeeper.audit.steps import audit_list
from probekeeper.curation.lookups import waiting_proposals
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.errors import InputError
from probekeeper.lists.importing import import_lists
from probekeeper.operations.jobs import run_job
from probekeeper.publish.steps import publish, roll_back
from probekeeper.web.search import matcher
from tests.support.review import MOVED, PERSIAN, STAYING, client_for
from tests.support.scenes import PARKED, numbered, site_page
from tests.support.witness_servers import witness_servers

NEW_ADDRESS = "http://justice-online.example/"


def text_of(reply):
    assert reply.is_success, reply.text
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", reply.text)).split())


def card_of(scene, url):
    [proposal] = [one for one in scene.proposals() if one["url"] == url]
    return client_for(scene).get(f"/proposals/{proposal['id']}")


def test_a_takeovers_card_is_enough_without_reading_the_pages(queue):
    started = []
    client = client_for(queue)
    client.app.state.start_job = started.append
    client.post("/api/jobs", json={"kind": "gists", "list_name": "ir"})
    queue.configure(embedding_model="off")
    run_job(queue.ws, *started)
    card = card_of(queue, PERSIAN)
    for words in (
        "It looks taken over",
        "Approving takes it off the list",
        "What it was 2024-03-01, archived working In Persian.",
        "Looks like Gambling",
        "Nothing or little in common: site name",
        "News Media, listed on 2024-01-01. Not pinned. Notes: روزنامه مستقل",
        "Is it blocked? Not known",
    ):
        assert words in text_of(card)
    assert 'lang="fa"' in card.text


def test_a_dead_rows_card_quotes_each_witness_and_its_blocking(scene, proxied_web, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    sold, *alive = numbered(7)
    for url in alive:
        proxied_web.serve(url, site_page(url))
    proxied_web.serve(sold, PARKED)
    scene.list("ke", [sold, *alive])
    with witness_servers() as servers:
        scene.configure(**servers.settings, harvest_sources=(), embedding_model="off")
        servers.archive.add(sold, "2024-01-05", site_page(sold).body)
        servers.ooni.add(sold, "KE", 44, confirmed=40)
        audit_list(scene.ws, scene.sources["ke"])
    card = text_of(card_of(scene, sold))
    for words in (
        "Domain registry: Not registered",
        "Web archive: Last archived alive on 2024-01-05",
        "Still blocked in Kenya: 40",
    ):
        assert words in card
    [proposal] = waiting_proposals(scene.ws, action="retire")
    scene.configure(blocking_evidence="off")
    reply = client_for(scene).post("/api/proposals", json={"decision": "approve_plain", "ids": [proposal["id"]]}).json()
    assert (reply["done"], "Still blocked" in reply["warnings"][0]) == ([], True)


def test_an_additions_card_shows_the_page_and_no_machinery(queue):
    gist = {"title": "Clinic news", "excerpt": "", "categories": [{"name": "Public Health"}], "keywords": ["clinic"]}
    evidence = {"source": "wikipedia", "query": "afya", "query_topic": 2, "fingerprint": "2add57", "gist": gist}
    evidence |= {"title": "Habari za afya", "excerpt": "Kliniki mpya", "language": "sw"}
    with queue.ws.db.write() as connection:
        draft = Draft(
            "ir", Action.ADD, "http://afya.example/", "PUBH", "The list has too little PUBH.", evidence=evidence
        )
        raise_proposals(connection, [draft], "test", queue.ws.now())
    card = text_of(card_of(queue, draft.url))
    assert "Clinic news In Swahili. Looks like Public Health. About: clinic. Habari za afya" in card
    assert "Kliniki mpya" in card
    assert ("by searching for “afya”" in card, "2add57" in card, "PUBH" in card) == (True, False, False)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("HTTPS://WWW.Example.org:443/", "http://example.org"),
        ("example.org/Новости", "http://www.example.org/%D0%BD%D0%BE%D0%B2%D0%BE%D1%81%D1%82%D0%B8/"),
        ("https://example.org/%D0%9D#top", "http://example.org/н"),
        ("ПРИМЕР.РФ", "http://xn--e1afmkfd.xn--p1ai/"),
        ("xn--e1afmkfd.xn--p1ai", "http://пример.рф/"),
        ("\u200fكيهان", "روزنامه کیهان"),
        ("media  INDEPENDENT", "Independent news media"),
    ],
)
def test_search_finds_any_spelling(typed, stored):
    assert (matcher(typed)([None, stored]), matcher(typed)(["http://other.example/xn--"])) == (True, False)


def test_rows_filter_by_status_category_and_pin_and_decisions_are_searched(any_scene):
    any_scene.list("ke", urls := numbered(4))
    import_lists(any_scene.ws, [any_scene.sources["ke"]])
    client = client_for(any_scene)
    for url, how in zip(urls, ("pin", "retire", "recategorise"), strict=False):
        asked = {"decision": how, "list_name": "ke", "urls": [url], "category": "POLR", "note": f"ЗАМЕТКА {how}"}
        client.post("/api/rows", json=asked)

    def found(path):
        page = text_of(client.get(path))
        return [number for number, url in enumerate(urls) if url in page]

    queries = ("pin=pinned", "status=retired", "category=POLR", "pin=unpinned&category=NEWS&search=WWW.SITE3.example")
    assert [found(f"/lists/ke/urls?{query}") for query in queries] == [[0], [1], [2], [3]]
    assert [found("/search?search=https://site2.example"), found("/decisions?search=заметка+retire")] == [[2], [1]]


def test_a_comparison_gives_reasons_counts_its_own_changes_and_shows_a_move_once(queue, cli):
    client = client_for(queue)
    [move] = [one["id"] for one in queue.proposals() if one["url"] == MOVED]
    client.post("/api/proposals", json={"decision": "approve", "ids": [move]})
    publish(queue.ws)
    client.post("/api/rows", json={"decision": "retire", "list_name": "ir", "urls": STAYING[:1]})
    publish(queue.ws)

    page = text_of(client.get("/releases/3?against=1"))
    assert (f"moved {MOVED} → {NEW_ADDRESS}" in page, page.count(NEW_ADDRESS), "1 removed" in page) == (True, 1, False)
    assert ("under another domain" in page, "Retired by a curator" in page) == (True, True)
    assert client.get("/releases/3/counts?against=1").text == "1 added, 2 removed"
    assert f"{MOVED} → {NEW_ADDRESS}" in text_of(client.get("/decisions"))

    records = {one["url"]: one for one in cli.records("diff", "1", "3")}
    assert (records[MOVED]["moved_to"], records[NEW_ADDRESS]["moved_from"]) == (NEW_ADDRESS, MOVED)
    assert (records[STAYING[0]]["reason"], records[MOVED]["link"].endswith(MOVED)) == ("Retired by a curator.", True)
    assert [line.split()[1] for line in cli("diff", "1", "2").stdout.splitlines()[1:]] == ["moved"]
    roll_back(queue.ws, "previous")
    assert [one["reason"][:14] for one in cli.records("diff")] == ["Rolled back to"]


def test_the_patch_and_its_text_are_downloaded_and_then_followed(queue, cli):
    client = client_for(queue)
    assert "Nothing to send" in text_of(client.get("/lists/ir/pull-request?part=true"))
    client.post("/api/rows", json={"decision": "retire", "list_name": "ir", "urls": STAYING[:1]})
    assert STAYING[0] in client.get("/lists/ir/pull-request.md").text
    patch = client.get("/lists/ir/pull-request.patch").content
    assert cli.records("sent", "ir") == []
    client.post("/api/sent", json={"list_name": "ir"})
    assert [one["url"] for one in cli.records("sent", "ir")] == STAYING[:1]
    subprocess.run(["git", "apply"], input=patch, cwd=queue.folder, check=True)
    assert STAYING[0] not in (queue.folder / "ir.csv").read_text()
    (queue.folder / "ir.csv").unlink()
    page = text_of(client.get("/lists/ir/pull-request?part=true"))
    assert ("came from ir.csv, which is gone" in page, str(queue.folder) in page) == (True, False)


@pytest.mark.slow
def test_the_scorecard_is_made_in_a_process_and_ranks_the_neediest_first(queue):
    queue.list("ke", numbered(3, "unchecked"))
    import_lists(queue.ws, [queue.sources["ke"]])
    client = client_for(queue)
    job = client.post("/api/jobs", json={"kind": "scorecard"}).json()["go_to"]
    while "data-awaited" in client.get(f"{job}?part=true").text:
        time.sleep(0.2)
    assert re.search("Kenya .* never yet found alive or dead.* Iran", text_of(client.get("/scorecard")))


def test_a_job_that_fails_or_is_killed_says_so_and_blocks_no_other(queue, proxied_web):
    client, started = client_for(queue), []
    client.app.state.start_job = started.append
    asked = {"kind": "harvest", "list_name": "mw-vote", "country": "MW", "seeds": "http://absent.example/"}
    assert "country" in client.post("/api/jobs", json=asked | {"country": "QQ"}).json()["refused"][0]
    job = client.post("/api/jobs", json=asked).json()["go_to"]
    assert client.post("/api/jobs", json=asked).status_code == 409
    with pytest.raises(InputError):
        run_job(queue.ws, *started)
    assert re.search("It did not finish.*absent.example", text_of(client.get(job)))

    job = client.post("/api/jobs", json=asked).json()["go_to"]
    queue.ws.clock_offset += timedelta(hours=2)
    assert "stopped without a word" in text_of(client.get(job))
    assert client.post("/api/jobs", json=asked).is_success
