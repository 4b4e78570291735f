"""The curators' jobs in a real browser: alone, two at once, and inside a real Airflow."""

import json

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from probekeeper.curation.lookups import logged_decisions
from probekeeper.curation.people import invite
from probekeeper.curation.sheets import queue_sheet
from probekeeper.lists.importing import import_lists
from probekeeper.operations.jobs import run_job, start_job
from probekeeper.publish.steps import publish
from probekeeper.topics.catalogue import save_topics
from tests.support.airflow_api import JOB
from tests.support.cli import Cli
from tests.support.review import CHINESE, HOSTILE, MOVED, PERSIAN, STAYING, another_page, browser_page, fill_queue
from tests.support.scenes import NOT_FOUND, Scene, numbered, site_page

expect.set_options(timeout=90_000)


@pytest.fixture
def origin(served):
    return served.partition("/login")[0]


@pytest.fixture
def page(served, origin, chromium):
    """The coordinator's, who has followed the printed link."""
    with browser_page(chromium, origin) as page:
        page.goto(served)
        page.get_by_role("textbox", name="Your name").fill("Curator One")
        page.keyboard.press("Enter")
        page.wait_for_url(f"{origin}/")
        yield page
        assert page.troubles == []


def work_through_the_queue(page):
    page.get_by_role("link", name="Iran").click()
    card, notice = page.locator("#card:not([aria-busy])"), page.locator("#notice")
    expect(card).to_contain_text("justice-online.example")
    page.keyboard.press("a")
    expect(card).to_contain_text("روزنامه روز")
    expect(card).to_contain_text("Lucky Spin Casino")
    assert card.locator("p", has_text="روزنامه روز").last.evaluate("p => getComputedStyle(p).direction") == "rtl"
    # The key of "a", on a Persian layout.
    page.locator("body").dispatch_event("keydown", {"key": "ش", "code": "KeyA"})
    expect(card).to_contain_text("民生报")
    page.keyboard.press("u")
    expect(notice).to_contain_text(f"Undone: “Approved “retire”: {PERSIAN}”")
    expect(card).to_contain_text(PERSIAN)
    page.keyboard.press("n")
    page.keyboard.type("a private reason")
    page.keyboard.press("Escape")
    page.keyboard.press("p")
    page.keyboard.press("j")
    expect(card).to_contain_text("<script>document.title='pwned'</script>")
    assert "pwned" not in page.title()
    page.keyboard.press("*")
    page.keyboard.press("a")
    expect(notice).to_contain_text(f"{CHINESE}, and 1 more")


def assert_pulled(cli, published, folder):
    key = cli("public-key").stdout.split()[-1]
    Cli(folder / "probe")("pull", published, "ir", "--public-key", key, "--output", folder / "ir.txt")
    assert (folder / "ir.txt").read_text().split() == [PERSIAN, *STAYING, "http://justice-online.example/"]


def test_from_the_queue_to_a_release_and_a_patch(page, queue, cli, tmp_path):
    work_through_the_queue(page)
    page.get_by_role("link", name="Prepare the pull request").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the patch").click()
    assert (download.value.suggested_filename, f"-{CHINESE}" in download.value.path().read_text()) == ("ir.patch", True)

    page.get_by_role("button", name="I have sent it").click()
    expect(page.locator("#notice")).to_contain_text("Noted")

    page.get_by_role("link", name="4 unpublished changes").click()
    expect(page.locator("#unpublished-rows")).to_contain_text(CHINESE)
    page.get_by_role("button", name="Publish now").click()
    expect(page.locator("#notice")).to_contain_text("1 added, 3 removed")
    expect(page.locator("#offer")).to_be_hidden()
    page.keyboard.press("u")
    expect(page.locator("#notice")).to_contain_text("nothing to undo")
    expect(page.locator("#unpublished p")).to_have_count(0)
    page.locator("#published a").first.click()
    expect(page.locator("tbody")).to_contain_text(HOSTILE)
    expect(page.locator("tbody tr")).to_have_count(3)
    assert_pulled(cli, queue.ws.published.address(), tmp_path)
    assert {(entry["actor"], entry["note"]) for entry in logged_decisions(queue.ws)} == {
        ("Curator One", ""),
        ("Curator One", "a private reason"),
    }


def test_two_people_at_once(proxied_web, page, origin, queue):
    dead, *alive = numbered(7, "world")
    queue.list("global", [dead, *alive])
    import_lists(queue.ws, [queue.sources["global"]])
    proxied_web.serve(dead, NOT_FOUND)
    for url in alive:
        proxied_web.serve(url, site_page(url))

    page.get_by_role("link", name="People").click()
    page.get_by_role("textbox", name="Pseudonym").fill("heron")
    page.get_by_role("textbox", name="Lists such as").fill("global")
    page.get_by_role("button", name="Make a link").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    link = page.get_by_label("Invitation link").input_value()
    heron = another_page(page.context.browser, origin, viewport={"width": 390, "height": 750})
    heron.goto(link)
    heron.get_by_role("button", name="Sign in on this browser").click()
    expect(heron.locator("tbody tr")).to_have_count(1)

    heron.get_by_role("link", name="global").click()
    heron.get_by_role("link", name="Start an audit").click()
    heron.get_by_role("button", name="Start an audit").click()
    expect(heron.locator("main")).to_contain_text("Audited global, 7 rows: 6 live, 1 gone")
    heron.get_by_role("link", name="Open the queue").click()
    page.goto(f"{origin}/lists/global")
    expect(heron.locator("#card")).to_contain_text(dead)
    heron.get_by_label("Private note").fill("gone since May")
    heron.get_by_role("button", name="Approve").click()
    expect(heron.locator("#notice")).to_contain_text("waits for another person")
    page.reload()
    expect(page.locator("#card")).to_contain_text("heron has given the first approval. gone since May")
    heron.reload()
    expect(heron.locator("#card")).to_contain_text(dead)
    page.keyboard.press("a")
    expect(page.locator("#notice")).to_contain_text("Approved")
    assert queue.status(dead)["retired_from"] == ["global"]

    heron.get_by_label("Private note").fill("second thoughts")
    heron.get_by_role("button", name="Reject").click()
    expect(heron.locator("#notice")).to_contain_text("already approved by Curator One")
    expect(heron.get_by_label("Private note")).to_have_value("second thoughts")

    page.goto(f"{origin}/people")
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Revoke heron").click()
    expect(page.locator("tbody")).to_contain_text("revoked")
    assert (heron.reload().status, heron.troubles) == (401, [])


def test_slips_of_the_hand_lose_nothing(page, origin, queue, tmp_path):
    card, notice = page.locator("#card:not([aria-busy])"), page.locator("#notice")
    page.goto(f"{origin}/lists/ir?action=retire")
    page.keyboard.press("j")
    expect(card).to_contain_text(CHINESE)
    page.get_by_role("link", name="Every visit").click()
    page.go_back()
    expect(card).to_contain_text(CHINESE)
    page.get_by_role("button", name="Approve").dblclick(delay=80)
    expect(notice).to_contain_text(CHINESE)
    expect(card).to_contain_text(HOSTILE)
    assert len(logged_decisions(queue.ws)) == 1
    page.keyboard.press("*")
    page.keyboard.press("r")
    page.get_by_role("link", name="See the 1 other proposal").click()
    expect(card).to_contain_text(MOVED)

    header, row = queue_sheet(queue.ws).decode().splitlines()
    sheet = tmp_path / "queue.csv"
    sheet.write_text("\n".join([header, *[row.replace(",,", ",perhaps,", 1)] * 80]))
    page.get_by_label("Import decisions").set_input_files(sheet)
    expect(notice).to_contain_text("Line 81")
    first_line = notice.locator("div").evaluate(
        "div => { const all = new Range(); all.selectNodeContents(div); return all.getBoundingClientRect().top }"
    )
    assert (first_line >= notice.bounding_box()["y"], page.get_by_label("Import decisions").input_value()) == (True, "")
    sheet.write_text("\n".join([header, row.replace(",,", ",yes,", 1)]))
    page.get_by_label("Import decisions").set_input_files(sheet)
    expect(page.locator("#empty")).to_contain_text("Nothing waits")
    page.get_by_role("button", name="Undo “Decisions imported: 1”").click()
    expect(card).to_contain_text(MOVED)


def test_every_screen_passes_axe_and_fits_a_phone(page, origin, queue):
    page.request.post(
        f"{origin}/api/rows",
        data={"decision": "retire", "list_name": "ir", "urls": STAYING[:1]},
        headers={"X-Probekeeper": "1"},
    )
    publish(queue.ws)
    invite(queue.ws, "heron", ["ir"])
    with queue.ws.db.write() as connection:
        save_topics(connection, {1: {"en": ["clinic"], "fa": ["درمانگاه"]}, 2: {"en": ["nurse"]}})
    run_job(queue.ws, start_job(queue.ws, "scorecard", "", {}, lambda _: None))
    tabs = [f"lists/ir{tab}" for tab in ("?action=retire", "/urls", "/work", "/pull-request")]
    others = ["", "urls/1", "search?search=site", "decisions", "topics", "releases", "releases/2", "scorecard"]
    for path in (*tabs, *others, "people", "jobs/1", "name", "join", "login", "nothing"):
        page.goto(f"{origin}/{path}")
        expect(page.locator("[data-awaited]")).to_have_count(0)
        if "action" in path:
            expect(page.locator("#card")).to_contain_text(PERSIAN)
        for scheme, width in (("light", 1280), ("dark", 360)):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 720})
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            found = Axe().run(page)
            assert found.violations_count == 0, f"{path} {scheme}\n{found.generate_report()}"


def test_inside_airflow(airflow, chromium, tmp_path):
    scene = Scene(tmp_path)
    scene.ws = airflow.workspace()
    fill_queue(scene)
    app, asked = f"{airflow.address}/probekeeper", {"decision": "approve", "ids": [scene.proposals()[0]["id"]]}
    viewer = airflow.login("viewer").session
    assert "Iran" in viewer.get(app).text
    assert PERSIAN in viewer.get(f"{app}/lists/ir").text
    assert viewer.post(f"{app}/api/proposals", json=asked, headers={"X-Probekeeper": "1"}).status_code == 403
    airflow.api.unpause(JOB)
    invite(scene.ws, "viewer", ["ir"], in_airflow=True)
    job = viewer.post(f"{app}/api/jobs", json={"kind": "scorecard"}, headers={"X-Probekeeper": "1"}).json()["go_to"]

    with browser_page(chromium, airflow.address) as page:
        assert page.goto(f"{app}/lists/ir").status == 401
        page.get_by_role("link", name="Sign in to Airflow").click()
        page.locator("[name=username]").fill("admin")
        page.locator("[name=password]").fill(json.loads((airflow.home / "airflow/passwords.json").read_text())["admin"])
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Browse").click()
        page.goto(airflow.address + page.locator("a", has_text="probekeeper").last.get_attribute("href"))
        page.troubles.clear()
        work_through_the_queue(page)
        # Nobody presses Publish.
        airflow.api.wait(lambda: {CHINESE, HOSTILE}.isdisjoint(scene.published("ir")), "the publishing DAG")
        expect(page.locator("#unpublished p")).to_have_count(0)
        page.goto(f"{app}{job}")
        expect(page.locator("main")).to_contain_text("Lists scored: 1.")
        assert page.troubles == []
    assert_pulled(airflow.cli, scene.ws.published.address(), tmp_path)
    assert {entry["actor"] for entry in logged_decisions(scene.ws)} == {"admin"}
    scene.close()
