"""What each person can see and do."""

import csv
import io

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select

from probekeeper.curation.lookups import logged_decisions, url_ids
from probekeeper.curation.people import INVITATION_LASTS, invite, revoke
from probekeeper.curation.sheets import queue_sheet
from probekeeper.lists.importing import import_lists
from probekeeper.operations.backups import back_up, restore
from probekeeper.operations.jobs import start_job
from probekeeper.private_store import audit_report_key
from probekeeper.store.schema import metadata
from probekeeper.web import actions, pages, release_pages, sign_in, team, work
from probekeeper.workspace import Workspace
from tests.support.review import CHINESE, OWN, PERSIAN, STAYING, client_for, invited
from tests.support.scenes import CASINO, site_page

KENYAN, SHARED = "http://kenyan.example/", STAYING[3]
SECRETS = ("Shirin", "met her in Tabriz")


@pytest.fixture
def lists(queue):
    """Beside ir there is ke, which shares one URL with it. Shirin has decided on ir, with private notes."""
    queue.list("ke", [KENYAN, SHARED])
    import_lists(queue.ws, [queue.sources["ke"]])
    shirin, note = client_for(queue, SECRETS[0]), {"note": SECRETS[1]}
    rejected = next(one["id"] for one in queue.proposals() if one["url"] == CHINESE)
    shirin.post("/api/proposals", json={"decision": "reject", "ids": [rejected], **note})
    shirin.post("/api/rows", json={"decision": "retire", "list_name": "ir", "urls": [SHARED], **note})
    shirin.post("/api/rows", json={"decision": "pin", "urls": STAYING[:1], **note})
    queue.ws.snapshots.put(audit_report_key("ir"), b"a report")
    start_job(queue.ws, "gists", "ir", {}, lambda _: None)
    return queue


def everything_stored(scene):
    with scene.ws.db.read() as connection:
        rows = {table.name: connection.execute(select(table)).all() for table in metadata.sorted_tables}
    return rows, scene.ws.published.get("latest.json")


def sheet_approving_all(scene):
    rows = list(csv.reader(io.StringIO(queue_sheet(scene.ws).decode("utf-8-sig"))))
    csv.writer(text := io.StringIO()).writerows([rows[0], *([row[0], "yes", *row[2:]] for row in rows[1:])])
    return text.getvalue().encode()


def attempts_on_ir(scene):
    """For every route, requests that reach for the list ir. Pages that answer must show only what is public."""
    ids = [one["id"] for one in scene.proposals()]
    persian, shared = url_ids(scene.ws, [PERSIAN, SHARED])
    row = {"list_name": "ir", "urls": [PERSIAN], "category": "POLR"}
    of_list = ("", "/queue.csv", "/urls", "/work", "/audit.html", "/pull-request")
    refused = {f"/lists/{{name}}{tab}": [f"/lists/ir{tab}", f"/lists/IR{tab}"] for tab in of_list} | {
        "/lists/{name}/pull-request.{ending}": ["/lists/ir/pull-request.patch", "/lists/ir/pull-request.md"],
        "/proposals/{proposal_id}": [f"/proposals/{ids[0]}"],
        "/urls/{url_id}": [f"/urls/{persian}"],
        "/jobs/{job_id}": ["/jobs/1", "/jobs/1?part=true"],
        "/decisions": ["/decisions?only=ir"],
        "/people": ["/people"],
        "/name": ["/name"],
        "/login": ["/login?token=guess"],
    }
    shown = {path: [path] for path in ("/", "/topics", "/releases", "/unpublished", "/scorecard", "/join")} | {
        "/search": ["/search?search=example"],
        "/urls/{url_id}": [f"/urls/{shared}"],
        "/decisions": ["/decisions", "/decisions?search=tabriz", "/decisions?only=ke"],
        "/releases/{version}": ["/releases/latest"],
        "/releases/{version}/counts": ["/releases/latest/counts"],
    }
    posted = {
        "/api/proposals": [{"decision": how, "ids": ids} for how in ("approve", "approve_plain", "reject", "pin")],
        "/api/rows": [
            *(row | {"decision": how} for how in ("add", "retire", "recategorise")),
            row | {"decision": "retire", "is_unsafe": True},
            *({"decision": how, "urls": [PERSIAN, SHARED, STAYING[0]]} for how in ("pin", "unpin", "accept")),
        ],
        "/api/undo": [{"ids": [entry["id"] for entry in logged_decisions(scene.ws)]}],
        "/api/sheet": [sheet_approving_all(scene)],
        "/api/topics": [{"change": "name", "id": 1, "name": "Mine"}],
        "/api/publish": [{}],
        "/api/jobs": [
            *({"kind": kind, "list_name": "ir"} for kind in ("audit", "harvest", "gists")),
            {"kind": "harvest", "list_name": "new", "keywords": "vote"},
            {"kind": "harvest", "list_name": "ke", "country": "NO"},
        ],
        "/api/sent": [{"list_name": "ir"}],
        "/api/people": [{"change": how, "name": "heron", "lists": "ir"} for how in ("invite", "revoke")],
        "/api/name": [{"name": "Shirin"}],
        "/api/login": [{"token": "guess"}, {}],
        "/api/join": [{"token": "guess"}, {}],
    }
    return refused, shown, posted


@pytest.mark.parametrize("through", ["link", "airflow"])
def test_no_route_lets_a_person_read_or_change_another_list(lists, through):
    if through == "airflow":
        invite(lists.ws, "heron", ["ke"], in_airflow=True)
    client = invited(lists, "heron", ["ke"]) if through == "link" else client_for(lists, "Heron")
    refused, shown, posted = attempts_on_ir(lists)
    routes = {
        route.path for part in (actions, pages, release_pages, sign_in, team, work) for route in part.router.routes
    }
    assert routes == {*refused, *shown, *posted, "/api/logout"} >= set(client.app.openapi()["paths"])
    before = everything_stored(lists)

    for path in (path for paths in refused.values() for path in paths):
        reply = client.get(path)
        assert (reply.status_code in (401, 403, 404), ".example" in reply.text) == (True, False), path
    for path in (path for paths in shown.values() for path in paths if through == "link" or path != "/join"):
        reply = client.get(path)
        assert (reply.status_code, [word for word in (*SECRETS, PERSIAN) if word in reply.text]) == (200, []), path
    for path, bodies in posted.items():
        for body in bodies:
            reply = client.post(path, **{"content" if isinstance(body, bytes) else "json": body})
            assert reply.json()["refused"], (path, body)
            assert not any(secret in reply.text for secret in SECRETS), (path, body)
    assert everything_stored(lists) == before


def test_a_person_sees_names_and_notes_on_their_own_lists(lists):
    page = invited(lists, "heron", ["ir"], "suggest").get("/decisions").text
    assert page.count(SECRETS[1]) == 3


def test_adding_another_lists_url_does_not_open_the_name_and_note_of_its_pin(lists, proxied_web):
    proxied_web.serve(STAYING[0], site_page(STAYING[0]))
    heron, asked = invited(lists, "heron", ["ke"]), {"list_name": "ke", "urls": STAYING[:1], "category": "NEWS"}
    assert heron.post("/api/rows", json={"decision": "add", **asked}).json()["done"]
    for path in ("/decisions", "/decisions?only=ke", f"/urls/{url_ids(lists.ws, STAYING[:1])[0]}"):
        page = heron.get(path).text
        assert [word in page for word in (*SECRETS, "<bdi>a curator")] == [False, False, True], path
    found = [STAYING[0] in heron.get(f"/decisions?search={word}").text for word in ("shirin", "tabriz", "pin")]
    assert found == [False, False, True]


def test_each_role_may_do_only_its_part(lists):
    suggester, decider, publisher = (invited(lists, role, ["ir"], role) for role in ("suggest", "decide", "publish"))
    waiting = next(one["id"] for one in lists.proposals() if one["url"] == PERSIAN)
    reply = suggester.post("/api/proposals", json={"decision": "approve", "ids": [waiting], "note": "a casino"}).json()
    suggester.post("/api/rows", json={"decision": "retire", "list_name": "ir", "urls": STAYING[1:2], "is_unsafe": True})
    assert reply["waiting"] == [waiting]
    assert {("ir", "retire", PERSIAN), ("ir", "retire", STAYING[1])} <= lists.asked()
    assert suggester.post("/api/proposals", json={"decision": "pin", "ids": [waiting]}).json()["refused"]
    assert suggester.post("/api/undo", json={"ids": [1]}).json()["refused"]
    assert suggester.post("/api/jobs", json={"kind": "audit", "list_name": "ir"}).status_code == 403

    assert "is for it. <bdi>a casino" in decider.get(f"/proposals/{waiting}").text
    assert decider.post("/api/undo", json=reply["undo"]["body"]).json()["refused"]
    decider.post("/api/proposals", json={"decision": "approve", "ids": [waiting]})
    assert lists.status(PERSIAN)["retired_from"] == ["ir"]
    assert [client.post("/api/publish").status_code for client in (suggester, decider, publisher)] == [403, 403, 200]


def test_rejecting_a_takeover_moves_no_baseline_under_another_list(scene):
    for name in ("ke", "global"):
        scene.list(name, [KENYAN, *STAYING])
    scene.replay([(KENYAN, 0, site_page(KENYAN)), (KENYAN, 1, CASINO)], day=2)
    [own] = [one["id"] for one in scene.proposals() if (one["list"], one["action"]) == ("ke", "retire")]
    assert (
        invited(scene, "heron", ["ke"]).post("/api/proposals", json={"decision": "reject", "ids": [own]}).json()["done"]
    )
    assert ("global", "retire", KENYAN) in scene.asked()


def test_a_link_works_once_and_for_a_week_and_no_secret_is_stored(any_scene):
    any_scene.list("ke", [KENYAN])
    import_lists(any_scene.ws, [any_scene.sources["ke"]])
    heron = invited(any_scene, "heron", ["ke"])

    def joins(secret):
        return TestClient(heron.app, headers=OWN).post("/api/join", json={"token": secret}).is_success

    replaced, fresh = invite(any_scene.ws, "Heron"), invite(any_scene.ws, "heron")
    assert TestClient(heron.app, cookies={"probekeeper_curator": fresh}).get("/").status_code == 401
    with any_scene.ws.db.read() as connection:
        stored = str([connection.execute(select(table)).all() for table in metadata.sorted_tables])
    assert (fresh in stored, heron.cookies["probekeeper_curator"] in stored) == (False, False)
    assert [joins(replaced), joins(fresh), joins(fresh), joins(heron.cookies["probekeeper_curator"])] == [0, 1, 0, 0]
    late = invite(any_scene.ws, "heron")
    any_scene.ws.clock_offset += INVITATION_LASTS
    assert (joins(late), heron.get("/").status_code) == (False, 200)


def test_one_person_is_revoked_alone_and_a_restore_does_not_let_them_back(lists, tmp_path):
    heron, stork = (invited(lists, name, ["ke", "ir"]) for name in ("heron", "stork"))
    back_up(lists.ws, str(tmp_path / "backup"))
    revoke(lists.ws, "coordinator", "heron", ["IR"])
    assert [heron.get(f"/lists/{name}").status_code for name in ("ke", "ir")] == [200, 403]
    revoke(lists.ws, "coordinator", "heron")
    assert [client.get("/lists/ke").status_code for client in (heron, stork)] == [401, 200]
    with Workspace.open(tmp_path / "restored") as restored:
        restore(restored, str(tmp_path / "backup"))
        heron.app.state.workspace = lambda: restored
        assert heron.get("/lists/ke").status_code == 401


def test_signing_out_ends_the_session_on_the_server(lists):
    heron = invited(lists, "heron", ["ke"])
    copied = TestClient(heron.app, cookies=dict(heron.cookies))
    assert copied.get("/").status_code == 200
    heron.post("/api/logout")
    assert copied.get("/").status_code == 401


def test_an_airflow_login_keeps_todays_rights_until_it_is_given_some(lists):
    viewer = client_for(lists, "ana", may_decide=False)
    asked = {"decision": "retire", "list_name": "ke", "urls": [KENYAN]}
    assert (viewer.get("/lists/ir").status_code, viewer.post("/api/rows", json=asked).status_code) == (200, 403)
    client_for(lists).post("/api/people", json={"change": "invite", "name": "ana", "lists": "ke"})
    assert (viewer.get("/lists/ir").status_code, viewer.post("/api/rows", json=asked).json()["done"]) == (403, [KENYAN])
    revoke(lists.ws, "coordinator", "ana")
    assert client_for(lists, "ana").get("/").status_code == 403


def test_the_coordinator_sees_lists_without_a_curator_and_queues_that_age(lists):
    invite(lists.ws, "heron", ["ke"])
    invite(lists.ws, "stork", ["ir"], "suggest")
    lists.ws.clock_offset += 3 * INVITATION_LASTS
    ageing, _, uncurated = client_for(lists).get("/people").text.partition("No curator")
    assert (">ir · 21 days" in ageing, ">ir · 3 waiting" in uncurated, "/lists/ke" in uncurated) == (True, True, False)
