import csv
import io

import openpyxl
import pytest
from fastapi.testclient import TestClient
from sqlalchemy import insert

from probekeeper.curation.lookups import logged_decisions, url_ids
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.curation.sheets import decide_from_sheet, queue_sheet
from probekeeper.publish.steps import roll_back
from probekeeper.store.schema.topics import page_topics
from probekeeper.topics.catalogue import save_topics
from probekeeper.topics.current import list_topics
from probekeeper.web.access import Curator, TokenLogin
from probekeeper.web.app import MAX_REQUEST_BYTES, create_app
from tests.support.review import CHINESE, HOSTILE, MOVED, OWN, PERSIAN, STAYING, client_for, fill_queue
from tests.support.scenes import NOT_FOUND, site_page
from tests.support.web import redirect

CHANGES = ["proposals", "rows", "undo", "sheet", "topics", "publish", "jobs", "sent", "people"]


def pages(scene):
    about = [f"/proposals/{proposal['id']}" for proposal in scene.proposals()]
    about += [f"/urls/{url_id}" for url_id in url_ids(scene.ws)]
    lists = [
        f"/lists/IR{tab}" for tab in ("", "/urls", "/urls?status=dead&search=%25_%00", "/work", "/pull-request?part=1")
    ]
    others = ["/topics", "/releases", "/releases/latest", "/decisions", "/people", "/scorecard", "/search?search=ex"]
    return ["/", *others, *lists, *about]


def test_nothing_is_shown_or_changed_without_the_token(queue):
    client = TestClient(create_app(lambda: queue.ws, TokenLogin("the-right-token", "operator")), headers=OWN)
    client.cookies.set("probekeeper_curator", "operator:forged")
    for path in [*pages(queue), "/lists/ir/queue.csv", "/login?token=wrong"]:
        reply = client.get(path)
        assert (reply.status_code, ".example" in reply.text) == (401, False), path
    assert {client.post(f"/api/{path}", json={}).status_code for path in CHANGES} == {401}

    client.cookies.clear()
    assert client.post("/api/login", json={"token": "the-right-token", "name": "مریم"}).is_success
    client.post("/api/rows", json={"decision": "pin", "urls": [PERSIAN]})
    assert [entry["actor"] for entry in logged_decisions(queue.ws)] == ["مریم"]


def test_the_printed_link_asks_for_a_name_and_lends_nobody_the_servers(queue):
    client = TestClient(create_app(lambda: queue.ws, TokenLogin("the-right-token")), headers=OWN)
    assert "Who are you?" in client.get("/login?token=the-right-token").text
    client.post("/api/rows", json={"decision": "pin", "urls": [PERSIAN]})
    assert client.post("/api/name", json={"name": "Policy"}).status_code == 400
    client.post("/api/name", json={"name": " Grey  Heron "})
    client.post("/api/rows", json={"decision": "unpin", "urls": [PERSIAN]})
    assert [entry["actor"] for entry in logged_decisions(queue.ws)] == ["coordinator", "Grey Heron"]


def test_viewers_and_other_sites_cannot_decide(queue):
    asked = {"decision": "approve", "ids": [queue.proposals()[0]["id"]]}
    viewer, curator = client_for(queue, may_decide=False), client_for(queue)
    assert viewer.get("/lists/ir").is_success
    for path in CHANGES:
        assert viewer.post(f"/api/{path}", json=asked).status_code == 403
        assert curator.post(f"/api/{path}", json=asked, headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
        assert TestClient(curator.app).post(f"/api/{path}", json=asked).status_code == 403
    assert logged_decisions(queue.ws) == []


def test_every_page_shows_captured_markup_as_text(any_scene):
    fill_queue(any_scene)
    client = client_for(any_scene)
    replies = [client.get(path) for path in pages(any_scene)]
    assert {reply.status_code for reply in replies} == {200}
    assert not any("<script>document" in reply.text or "<img src=x" in reply.text for reply in replies)
    assert sum("&lt;script&gt;document" in reply.text for reply in replies) >= 3
    assert all("default-src 'none'" in reply.headers["content-security-policy"] for reply in replies)


@pytest.mark.parametrize(
    ("path", "status"),
    [("/lists/zz", 400), ("/urls/999", 404), ("/urls/" + "9" * 30, 400), ("/releases/x", 400), ("/nothing", 404)],
)
def test_a_wrong_address_gets_a_page_that_says_so(queue, path, status):
    reply = client_for(queue).get(path)
    assert (reply.status_code, "That did not work" in reply.text) == (status, True)


def test_an_oversized_request_is_refused(scene):
    assert client_for(scene).post("/api/sheet", content=b"x" * (MAX_REQUEST_BYTES + 1)).status_code == 413
    too_many = client_for(scene).post("/api/proposals", json={"decision": "reject", "ids": list(range(1001))})
    assert (too_many.status_code, "1000" in too_many.text) == (400, True)


def test_the_second_of_two_curators_is_told_and_the_rest_of_a_bulk_goes_through(queue):
    ids = [proposal["id"] for proposal in queue.proposals()]
    client_for(queue, "First").post("/api/proposals", json={"decision": "reject", "ids": ids[:1]})
    reply = client_for(queue, "Second").post("/api/proposals", json={"decision": "approve", "ids": ids}).json()
    assert (reply["done"], reply["refused"]) == (ids[1:], [f"Proposal {ids[0]} was already rejected by First."])

    asked = {"decision": "recategorise", "list_name": "ir", "urls": STAYING[:1], "was": {STAYING[0]: "NEWS"}}
    assert client_for(queue, "First").post("/api/rows", json=asked | {"category": "POLR"}).json()["done"]
    assert "POLR" in client_for(queue).post("/api/rows", json=asked | {"category": "REL"}).json()["refused"][0]


def test_an_added_url_is_fetched_first_and_refused_if_it_leads_somewhere_unsafe(queue, proxied_web):
    good, sly = "http://fresh.example/", "http://sly.example/"
    proxied_web.serve(good, site_page(good))
    proxied_web.serve(sly, redirect("http://localhost/"))
    asked = {"decision": "add", "list_name": "ir", "category": "NEWS"}
    client = client_for(queue)
    assert "may not join" in client.post("/api/rows", json=asked | {"urls": [sly]}).json()["refused"][0]
    assert client.post("/api/rows", json=asked | {"urls": [good]}).json()["done"] == [good]
    remark = client.post("/api/publish").json()["remark"]
    assert ("1 added" in remark, "/" in remark) == (True, False)
    assert good in client.get("/releases/latest").text


def test_a_url_that_shows_no_site_is_added_only_at_the_second_asking(queue, proxied_web):
    proxied_web.serve(gone := "http://gone.example/", NOT_FOUND)
    client = client_for(queue)
    reply = client.post("/api/rows", json={"decision": "add", "list_name": "ir", "category": "NEWS", "urls": [gone]})
    assert ("is gone today" in reply.json()["refused"][0], logged_decisions(queue.ws)) == (True, [])
    assert client.post("/api/rows", json=reply.json()["offer"]["body"]).json()["done"] == [gone]


def test_a_pin_says_that_the_row_stays_off_and_restore_brings_it_back(queue, proxied_web):
    client, asked = client_for(queue), {"list_name": "ir", "urls": STAYING[:1]}
    client.post("/api/rows", json=asked | {"decision": "retire"})
    assert "is still off ir" in client.post("/api/rows", json=asked | {"decision": "pin"}).json()["warnings"][0]
    page = client.get(f"/urls/{url_ids(queue.ws, STAYING[:1])[0]}").text
    assert (">Restore<" in page, "<b>Retired</b> on ir" in page) == (True, True)
    proxied_web.serve(STAYING[0], site_page(STAYING[0]))
    client.post("/api/rows", json=asked | {"decision": "add", "category": "NEWS"})
    assert queue.status(STAYING[0])["lists"] == ["ir"]


def test_topics_are_named_and_merged_and_the_log_says_by_whom(scene):
    with scene.ws.db.write() as connection:
        save_topics(connection, {1: {"en": ["clinic"], "fa": ["درمانگاه"]}, 2: {"en": ["nurse"]}})
    client = client_for(scene)
    assert client.post("/api/topics", json={"change": "name", "id": 1, "name": "Health"}).is_success
    assert client.post("/api/topics", json={"change": "name", "id": 1, "name": "Medicine"}).status_code == 409
    assert client.post("/api/topics", json={"change": "merge", "id": 2, "into": 1}).is_success
    assert [(topic.label, topic.merged) for topic in list_topics(scene.ws)] == [("Health", (2,))]
    assert "درمانگاه" in client.get("/topics").text
    assert [entry["action"] for entry in logged_decisions(scene.ws)] == ["name topic", "merge topics"]


def test_a_merge_is_undone_by_its_own_undo_and_each_topic_has_its_own_name_again(queue):
    with queue.ws.db.write() as connection:
        save_topics(connection, {1: {"en": ["clinic"]}, 2: {"en": ["nurse"]}})
        page = {"url_id": url_ids(queue.ws, STAYING[:1])[0], "topic_id": 2, "weights": {"2": 0.9}, "language": "en"}
        connection.execute(insert(page_topics).values(page))
    client = client_for(queue)
    client.post("/api/topics", json={"change": "name", "id": 2, "name": "Nursing"})
    undo = client.post("/api/topics", json={"change": "merge", "id": 2, "into": 1}).json()["undo"]
    assert undo["label"] == "Undo “Merged topic 2 into 1”"
    client.post(f"/api/{undo['path']}", json=undo["body"])
    assert {topic.id: topic.name for topic in list_topics(queue.ws)} == {1: None, 2: "Nursing"}
    assert STAYING[0] in client.get("/topics").text


def test_a_merges_undo_brings_back_earlier_merges_and_leaves_later_ones(scene):
    with scene.ws.db.write() as connection:
        save_topics(connection, {number: {"en": ["clinic"]} for number in (1, 2, 3)})
    client = client_for(scene)

    def merged(id_, into):
        return client.post("/api/topics", json={"change": "merge", "id": id_, "into": into}).json()["undo"]["body"]

    first = merged(3, 2)
    client.post("/api/topics", json=merged(3, 1))
    assert {topic.id: topic.merged for topic in list_topics(scene.ws)} == {1: (), 2: (3,)}
    client.post("/api/topics", json=first)
    merged(3, 1)
    assert client.post("/api/topics", json=first).status_code == 409


def test_what_is_unpublished_is_shown_until_it_is_published_or_undone(queue):
    client, asked = client_for(queue), {"decision": "retire", "list_name": "ir", "urls": STAYING[:1]}
    assert "unpublished change" not in client.get("/").text
    decided = client.post("/api/rows", json=asked).json()["decisions"]
    assert "1 unpublished change" in client.get("/lists/ir").text
    assert STAYING[0] in client.get("/releases").text
    client.post("/api/undo", json={"ids": decided})
    assert client.get("/unpublished").text.strip() == ""
    client.post("/api/rows", json=asked)
    client.post("/api/publish")
    assert client.get("/unpublished").text.strip() == ""
    roll_back(queue.ws, "previous")
    assert "held after a rollback" in client.get("/").text
    assert STAYING[0] in client.get("/releases").text
    queue.ws.published.put("latest.json", b"damaged")
    page = client.get("/lists/ir").text
    assert ("unpublished changes cannot be shown" in page, str(queue.folder) in page) == (True, False)


def test_each_way_of_deciding_starts_publishing_and_a_refusal_does_not(queue, tmp_path):
    started = []
    client = TestClient(create_app(lambda: queue.ws, lambda: Curator("Ana"), started.append), headers=OWN)
    client.post("/api/proposals", json={"decision": "approve", "ids": [999]})
    assert started == []
    first, second, *_ = exported(queue)
    decided = client.post("/api/proposals", json={"decision": "approve", "ids": [first["id"]]}).json()["decisions"]
    client.post("/api/undo", json={"ids": decided})
    client.post("/api/sheet", content=saved(tmp_path / "queue.csv", [second | {"decision": "yes"}]).read_bytes())
    client.post("/api/rows", json={"decision": "pin", "urls": STAYING[:1]})
    assert started == ["Ana"] * 4

    client.app.state.start_publishing = lambda name: 1 / 0
    reply = client.post("/api/rows", json={"decision": "unpin", "urls": STAYING[:1]}).json()
    assert (reply["done"], "publishing did not start" in reply["refused"][0]) == (STAYING[:1], True)


def test_sheets_and_pages_escape_direction_overrides_and_keep_joiners(queue):
    with queue.ws.db.write() as connection:
        draft = Draft("ir", Action.ADD, "http://new.example/", "NEWS", "می\u200cشود\u202e\x1b")
        [added] = raise_proposals(connection, [draft], "test", queue.ws.now())
    for path in (f"/proposals/{added}", "/lists/ir/queue.csv"):
        assert "می\u200cشود\\u202e\\u001b" in client_for(queue).get(path).text


def exported(scene):
    return list(csv.DictReader(io.StringIO(queue_sheet(scene.ws).decode("utf-8-sig"))))


def saved(path, rows, encoding="utf-8", delimiter=","):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


def test_no_exported_cell_is_a_formula(queue):
    with queue.ws.db.write() as connection:
        draft = Draft("ir", Action.ADD, "http://new.example/", "NEWS", '=HYPERLINK("http://x.example/")')
        raise_proposals(connection, [draft], "test", queue.ws.now())
    assert [row["reason"][:3] for row in exported(queue) if row["action"] == "add"] == ["'=H"]


@pytest.mark.parametrize(("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t")])
def test_decisions_come_back_from_a_spreadsheet(queue, tmp_path, encoding, delimiter):
    words = {PERSIAN: "Approve ", CHINESE: "NO", HOSTILE: "pin", MOVED: ""}
    rows = [row | {"decision": words[row["url"]], "id": f"{row['id']}.0", "note": "یادداشت"} for row in exported(queue)]
    outcome = decide_from_sheet(queue.ws, "curator", saved(tmp_path / "queue.csv", rows, encoding, delimiter))
    assert (len(outcome.decided), outcome.refused, queue.asked()) == (3, {}, {("ir", "move", MOVED)})
    assert (queue.status(PERSIAN)["retired_from"], queue.status(CHINESE)["lists"]) == (["ir"], ["ir"])
    assert queue.status(HOSTILE)["pinned"]
    assert {entry["note"] for entry in logged_decisions(queue.ws)} == {"یادداشت"}


def test_decisions_come_back_in_a_workbook(queue):
    first = exported(queue)[0] | {"decision": "no"}
    book = openpyxl.Workbook()
    for row in (["Our queue"], list(first), list((first | {"id": int(first["id"])}).values())):
        book.active.append(row)
    book.save(body := io.BytesIO())
    reply = client_for(queue).post("/api/sheet", content=body.getvalue()).json()
    assert (reply["remark"], len(queue.proposals())) == ("Decisions imported: 1.", 3)


def test_rows_that_are_unclear_are_refused_by_line(queue, tmp_path):
    first, second, third, _ = exported(queue)
    rows = [first | {"decision": "maybe"}, second | {"decision": "yes", "url": STAYING[0]}, third | {"decision": "no"}]
    reply = client_for(queue).post("/api/sheet", content=saved(tmp_path / "queue.csv", rows).read_bytes()).json()
    assert [message[:16] for message in reply["refused"]] == ["Line 2: 'maybe' ", "Line 3: Proposal"]
    assert len(queue.proposals()) == 3


@pytest.mark.parametrize(
    "edit", [{"target": "http://other.example/"}, {"target": ""}, {"action": "retire"}, {"list": "ke"}]
)
def test_a_sheet_that_changes_what_was_proposed_is_refused(queue, tmp_path, edit):
    move = next(row for row in exported(queue) if row["action"] == "move") | {"decision": "yes"}
    outcome = decide_from_sheet(queue.ws, "curator", saved(tmp_path / "queue.csv", [move | edit]))
    assert [f"Its {next(iter(edit))} was changed" in message for message in outcome.refused.values()] == [True]
    assert (
        len(decide_from_sheet(queue.ws, "curator", saved(tmp_path / "queue.csv", [move | {"action": "Move "}])).decided)
        == 1
    )
