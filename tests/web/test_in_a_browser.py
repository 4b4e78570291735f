"""From the queue to a release that `pull` verifies, in a real browser: alone, and inside a real Airflow."""

import json
import signal
import subprocess

import pytest
from playwright.sync_api import expect

from probekeeper.curation.lookups import logged_decisions
from tests.support.cli import Cli
from tests.support.review import CHINESE, HOSTILE, PERSIAN, STAYING, browser_page, fill_queue
from tests.support.scenes import Scene

expect.set_options(timeout=90_000)


def work_through_the_queue(page):
    page.get_by_role("link", name="Iran").click()
    row = page.locator("#queue > .open")
    expect(row).to_contain_text("justice-online.example")
    page.keyboard.press("a")
    expect(row).to_contain_text("روزنامه روز")
    expect(row).to_contain_text("Lucky Spin Casino")
    assert row.locator("p", has_text="روزنامه روز").last.evaluate("p => getComputedStyle(p).direction") == "rtl"
    page.keyboard.press("a")
    expect(row).to_contain_text("民生报")
    page.keyboard.press("u")
    expect(row).to_contain_text(PERSIAN)
    page.keyboard.press("n")
    page.keyboard.type("a private reason")
    page.keyboard.press("Escape")
    page.keyboard.press("p")
    page.keyboard.press("j")
    expect(row).to_contain_text("<script>document.title='pwned'</script>")
    assert "pwned" not in page.title()
    page.keyboard.press("*")
    page.keyboard.press("a")
    expect(page.locator("#notice")).to_contain_text("Approved: 2 proposals")


def publish_by_hand(page):
    page.get_by_role("link", name="4 unpublished changes").click()
    expect(page.locator("#unpublished-rows")).to_contain_text(CHINESE)
    page.get_by_role("button", name="Publish now").click()
    expect(page.locator("#notice")).to_contain_text("1 added, 3 removed")
    expect(page.locator("#unpublished p")).to_have_count(0)
    page.locator("tbody a").first.click()
    expect(page.locator("tbody")).to_contain_text(CHINESE)
    expect(page.locator("tbody")).to_contain_text(HOSTILE)
    assert page.troubles == []


def assert_pulled(cli, published, folder):
    key = cli("public-key").stdout.split()[-1]
    Cli(folder / "probe")("pull", published, "ir", "--public-key", key, "--output", folder / "ir.txt")
    assert (folder / "ir.txt").read_text().split() == [PERSIAN, *STAYING, "http://justice-online.example/"]


@pytest.fixture
def served(scene, cli):
    fill_queue(scene)
    with cli.start("serve", "--port", "0", stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.send_signal(signal.SIGINT)


def test_alone(served, scene, cli, chromium, tmp_path):
    origin, _, token = served.partition("/login?token=")
    with browser_page(chromium, origin) as page:
        assert page.goto(origin).status == 401
        page.get_by_label("Your name").fill("Curator One")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        work_through_the_queue(page)
        publish_by_hand(page)

        page.set_viewport_size({"width": 360, "height": 700})
        for path in ("", "lists/ir", "lists/ir/urls", "urls/1", "decisions", "topics", "releases", "releases/latest"):
            assert page.goto(f"{origin}/{path}").ok
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert_pulled(cli, scene.ws.published.address(), tmp_path)
    assert {(entry["actor"], entry["note"]) for entry in logged_decisions(scene.ws)} == {
        ("Curator One", ""),
        ("Curator One", "a private reason"),
    }


def test_inside_airflow(airflow, chromium, tmp_path):
    scene = Scene(tmp_path)
    scene.ws = airflow.workspace()
    fill_queue(scene)
    app, asked = f"{airflow.address}/probekeeper", {"decision": "approve", "ids": [scene.proposals()[0]["id"]]}
    viewer = airflow.login("viewer").session
    assert PERSIAN in viewer.get(f"{app}/lists/ir").text
    assert viewer.post(f"{app}/api/proposals", json=asked, headers={"X-Probekeeper": "1"}).status_code == 403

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
        assert page.troubles == []
    assert_pulled(airflow.cli, scene.ws.published.address(), tmp_path)
    assert {entry["actor"] for entry in logged_decisions(scene.ws)} == {"admin"}
    scene.close()
