"""Sites that the strike rule calls dead, though something still speaks for them."""

from datetime import date

import pytest

from probekeeper.cycle.running import run_cycle
from tests.support.archive_server import ArchiveServer
from tests.support.scenes import CASINO, CHALLENGE, NOT_FOUND, dying, numbered, site_page
from tests.support.web import Reply, redirect

OTHERS = numbered(3)
URL = "http://subject.example/"
DEEP = f"{URL}kurdish/"


@pytest.mark.parametrize(("newest", "waits"), [(CHALLENGE, True), (Reply(status=503), False)])
def test_a_wall_since_the_last_strike_leaves_it_to_a_curator(scene, newest, waits):
    scene.list("xa", [*OTHERS, URL])
    scene.replay([*dying(URL), (URL, 16, newest), (URL, 17, Reply(status=503))], day=17)
    assert (URL in scene.published(), bool(scene.asked())) == (waits, waits)


@pytest.mark.parametrize(("walled_days", "waits"), [(range(15, 400, 30), True), ((), False)])
def test_rare_strikes_among_many_challenges_leave_it_to_a_curator(scene, walled_days, waits):
    scene.list("xa", [*OTHERS, URL])
    scene.replay([*dying(URL, days=(1, 200, 400)), *((URL, day, CHALLENGE) for day in walled_days)], day=400)
    assert (scene.status(URL)["status"], URL in scene.published(), bool(scene.asked())) == ("dead", waits, waits)


def test_its_own_page_under_a_404_is_no_strike(scene):
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL, Reply(site_page(URL).body, 404)), day=15)
    assert (scene.status(URL)["verdict"], scene.status(URL)["strikes"]) == ("unknown", 0)


@pytest.mark.parametrize(("landing", "verdict"), [(site_page(URL), "moved"), (CASINO, "parked")])
def test_advertising_parameters_do_not_park_a_site_that_moved(scene, landing, verdict):
    target = "http://new-home.example/?campaign_id=old&pub_id=2"
    scene.list("xa", [*OTHERS, URL])
    scene.replay([*dying(URL, redirect(target), days=(1,)), (target, 1, landing)], day=1)
    assert scene.status(URL)["verdict"] == verdict


def test_a_deep_page_that_became_the_home_page_lives(scene):
    scene.list("xa", [*OTHERS, DEEP])
    scene.replay([*dying(DEEP, redirect(URL)), (URL, 1, site_page(DEEP))], day=15)
    assert scene.status(DEEP)["status"] == "alive"


@pytest.mark.parametrize(("neighbours", "targets"), [([], [URL]), ([f"{URL}news/"], [])])
def test_the_home_page_is_offered_for_a_sites_only_row(scene, neighbours, targets):
    scene.list("xa", [*OTHERS, DEEP, *neighbours])
    captures = [*dying(DEEP, redirect(URL)), (URL, 1, site_page(OTHERS[0]))]
    for _ in range(2):
        scene.replay(captures, day=15)
        assert DEEP not in scene.published()
        assert [proposal["target"] for proposal in scene.proposals()] == targets


def test_a_home_page_is_offered_once_and_never_for_a_shared_platform(scene):
    account, lost = "http://twitter.com/activist", [DEEP, f"{URL}sport/"]
    scene.list("xa", [*numbered(12), *lost, account])
    captures = [capture for url in (*lost, account) for capture in dying(url, redirect("/"))]
    scene.replay([*captures, *((home, 1, site_page(OTHERS[0])) for home in (URL, "http://twitter.com/"))], day=15)
    assert (scene.published(), [proposal["target"] for proposal in scene.proposals()]) == (numbered(12), [URL])


def test_a_web_archives_strikes_wait_for_ooni(scene):
    scene.list("xa", [*OTHERS, URL])
    with ArchiveServer() as archive:
        for month in ("01", "02", "03"):
            archive.add(URL, f"2024-{month}-10", "Not Found", status=404)
        scene.configure(wayback_url=archive.url, blocking_evidence="ooni")
        run_cycle(scene.ws, list(scene.sources.values()), archive="wayback", as_of=date(2024, 3, 20))
    assert (URL in scene.published(), "OONI" in scene.proposals()[0]["evidence"]["waits_because"]) == (True, True)


def test_retirements_are_named_and_a_skipped_blocking_check_is_owned_up_to(scene, caplog):
    caplog.set_level("INFO", "probekeeper")
    scene.configure(blocking_evidence="ooni")
    scene.list("xa", [*OTHERS, URL])
    scene.replay(dying(URL, NOT_FOUND), day=15)
    assert f"Retired {URL} from xa. Gone" in caplog.text
    assert "does not ask OONI" in caplog.text
