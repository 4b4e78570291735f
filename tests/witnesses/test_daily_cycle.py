"""What the witnesses change in a live cycle."""

from datetime import timedelta

import pytest
from sqlalchemy import select

from probekeeper.store.schema.lists import proposals
from probekeeper.witnesses.testimony import Testimony
from tests.support.scenes import NOT_FOUND, PARKED, START, dying, numbered, site_page
from tests.support.stand_in import Answer
from tests.support.web import reset

OTHER, URL = numbered(2)
DOMAIN = "site1.example"
RETIRE = {("ke", "retire", URL)}


@pytest.fixture(autouse=True)
def web(proxied_web, scene, servers, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")
    proxied_web.serve(OTHER, site_page(OTHER))
    proxied_web.serve(URL, PARKED)
    scene.configure(**servers.settings)
    scene.list("ke", [OTHER, URL])
    return proxied_web


def visit(scene, *days):
    """Returns whether the URL is still published."""
    for day in days:
        scene.visit(day)
    return URL in scene.published("ke")


def last_proposal(scene):
    with scene.ws.db.read() as connection:
        return connection.execute(select(proposals).order_by(proposals.c.id.desc())).first()


def on(day):
    return (START + timedelta(days=day)).date().isoformat()


def refuse(*servers):
    for server in servers:
        server.answer = lambda _: Answer("Not for you", 403)


def test_agreement_confirms_but_never_shortens_the_two_weeks(scene, servers):
    servers.archive.add(URL, "2023-03-04", site_page(URL).body)
    servers.archive.add(URL, "2024-02-01", PARKED.body)
    assert (visit(scene, 0, 4, 13), scene.asked()) == (True, set())
    assert not visit(scene, 17)
    retired = last_proposal(scene)
    assert (retired.strength, Testimony.of(retired.evidence).confirmed_by) == ("confirmed", ["rdap", "archive"])
    assert retired.reason.endswith(
        "Not registered, says the registry; last archived alive on 2023-03-04; first archived as parked on 2024-02-01; "
        "not known to be blocked in Kenya."
    )


def test_silence_and_an_active_registration_neither_confirm_nor_hold(scene, servers):
    servers.registry.add(DOMAIN)
    servers.archive.add(URL, on(-5), site_page(URL).body)
    assert (visit(scene, 0, 7, 14), last_proposal(scene).strength) == (False, "unconfirmed")


def test_alive_holds_a_retirement_even_while_that_witness_is_down(scene, servers):
    scene.configure(blocking_evidence="off")
    servers.archive.add(URL, on(10), site_page(URL).body)
    assert (visit(scene, 0, 7, 14), scene.asked()) == (True, RETIRE)
    held = last_proposal(scene)
    assert (held.strength, "saw it alive" in held.evidence["waits_because"]) == ("unconfirmed", True)
    refuse(servers.archive)
    assert visit(scene, 15)
    assert scene.replay([(OTHER, 15, site_page(OTHER))], day=15).counts["retired"] == 0
    # The sign of life grows old.
    assert (visit(scene, 101), servers.ooni.requests) == (False, [])


def test_a_hold_confirms_nothing_and_goes_to_a_curator(scene, servers):
    servers.registry.add(DOMAIN, statuses=["server hold"])
    assert (visit(scene, 0, 7, 14), scene.asked()) == (True, RETIRE)
    held = last_proposal(scene)
    assert (held.strength, "seized" in held.evidence["waits_because"]) == ("unconfirmed", True)


def test_witnesses_that_fail_hold_nothing_and_ooni_not_for_ever(scene, servers):
    refuse(servers.registry, servers.archive, servers.ooni)
    assert (visit(scene, 0, 7, 14, 40), scene.asked()) == (True, RETIRE)
    assert not visit(scene, 45)
    retired = last_proposal(scene)
    assert (retired.strength, Testimony.of(retired.evidence).failed) == ("unconfirmed", ("archive", "ooni", "rdap"))


def test_a_row_last_known_as_blocked_waits_however_long_ooni_is_down(scene, servers):
    servers.ooni.add(URL, "ke", 46, confirmed=40)
    assert (visit(scene, 0, 7, 14), scene.asked()) == (True, set())
    refuse(servers.ooni)
    assert visit(scene, 25, 60)


@pytest.mark.parametrize("answers_at_home", [True, False])
def test_a_site_that_only_refuses_foreigners_is_not_unreachable(scene, servers, web, answers_at_home):
    servers.ooni.observe(DOMAIN, "ke", on(88), failure="none" if answers_at_home else "tcp.connection_refused")
    web.serve(URL, site_page(URL))
    visit(scene, 0)
    # It hangs up on us. A refusal in words would be a wall, which needs no witness.
    web.serve(URL, reset)
    visit(scene, 1, 92)
    expected = ("alive", set()) if answers_at_home else ("unreachable", RETIRE)
    assert (scene.status(URL)["status"], scene.asked()) == expected
    # Once the probes stop seeing it, the days run out again.
    visit(scene, 93, 185)
    assert (scene.status(URL)["status"], scene.asked()) == ("unreachable", RETIRE)


@pytest.mark.parametrize(
    ("created", "known_from", "advice"),
    [
        ("2010-01-01", None, "Still registered, says the registry."),
        (on(20), "visit", "check that its owner is the same."),
        (on(20), "archive", "check that its owner is the same."),
        (on(20), None, None),
    ],
)
def test_a_name_registered_anew_is_restored_only_if_the_site_is_the_same(
    scene, servers, web, created, known_from, advice
):
    if known_from == "visit":
        scene.replay([(URL, -1, site_page(URL))], day=-1)
    elif known_from == "archive":
        servers.archive.add(URL, "2024-01-02", site_page(URL).body)
    assert not visit(scene, 0, 7, 14)
    servers.registry.add(DOMAIN, created)
    web.serve(URL, site_page(URL, 1))
    visit(scene, 21)
    assert [(each["action"], each["reason"].endswith(advice)) for each in scene.proposals()] == [
        ("restore", True)
    ] * bool(advice)


def test_a_run_from_an_archive_file_contacts_nobody(scene, servers):
    assert scene.replay(dying(URL, NOT_FOUND), day=15).counts["retired"] == 1
    scene.replay([(URL, 16, site_page(URL))], day=16)
    assert scene.asked() == {("ke", "restore", URL)}
    assert servers.registry.requests == servers.archive.requests == servers.ooni.requests == []
