"""A queue with something of every kind in it, and a browser to work through it."""

from contextlib import contextmanager

from fastapi.testclient import TestClient
from playwright.sync_api import sync_playwright

from probekeeper.curation.people import invite
from probekeeper.sample.sites import Site
from probekeeper.web.access import Curator, TokenLogin
from probekeeper.web.app import create_app
from tests.support.scenes import CASINO, dying, numbered, site_page
from tests.support.web import Reply, redirect

OWN = {"X-Probekeeper": "1"}
SCRIPT = "<script>document.title='pwned'</script><img src=x onerror=\"document.title='pwned'\">"
PERSIAN, CHINESE, HOSTILE, MOVED = (f"http://{name}.example/" for name in ("rooz", "minsheng", "hostile", "justice"))
STAYING = numbered(4)
URLS = [PERSIAN, CHINESE, HOSTILE, MOVED, *STAYING]


def fill_queue(scene):
    """Three takeovers and a move wait on the list `ir`."""
    escaped = SCRIPT.replace("<", "&lt;")
    hostile = Reply(CASINO.body.replace("<title>", f"<title>{escaped}").replace("<p>", f"<p>{escaped}", 1))
    new = "http://justice-online.example/"
    scene.list("ir", URLS, notes={PERSIAN: "روزنامه مستقل (از ۱۳۹۸)", HOSTILE: SCRIPT})
    scene.replay(
        [
            (PERSIAN, 0, Reply(Site("روزنامه روز", "persian", True).home_page(0).html)),
            (CHINESE, 0, Reply(Site("民生报", "chinese", True).home_page(0).html)),
            *dying(PERSIAN, CASINO)[1:],
            *dying(CHINESE, CASINO)[1:],
            *dying(HOSTILE, hostile),
            *[(MOVED, 0, site_page(MOVED)), (MOVED, 8, redirect(new, 301)), (new, 8, site_page(MOVED, 1))],
            *((url, 0, site_page(url)) for url in STAYING),
        ],
        day=15,
    )


def client_for(scene, name="Curator", may_decide=True):
    """As an Airflow login."""
    return TestClient(create_app(lambda: scene.ws, lambda: Curator(name, may_decide)), headers=OWN)


def invited(scene, name, lists, role="decide"):
    """A client that has used its invitation."""
    client = TestClient(create_app(lambda: scene.ws, TokenLogin("the-right-token")), headers=OWN)
    client.post("/api/join", json={"token": invite(scene.ws, name, lists, role)}).raise_for_status()
    return client


@contextmanager
def browser_page(chromium, origin, **options):
    """A page that may reach only `origin`. What it was refused, and its script errors, are in `page.troubles`."""
    with sync_playwright() as playwright:
        arguments = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        browser = playwright.chromium.launch(executable_path=chromium, args=[*arguments, "--no-proxy-server"])
        yield another_page(browser, origin, **options)
        browser.close()


def another_page(browser, origin, **options):
    """A page with cookies of its own."""
    page = browser.new_context(**options).new_page()
    page.set_default_timeout(90_000)
    page.troubles = []
    page.on("pageerror", lambda error: page.troubles.append(str(error)))
    page.on("request", lambda request: request.url.startswith(origin) or page.troubles.append(request.url))
    return page
