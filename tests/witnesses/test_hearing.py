"""OONI's observations, and the witnesses together."""

import json
import threading
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from probekeeper.verdicts.records import Verdict
from probekeeper.witnesses.records import Question
from probekeeper.witnesses.steps import ask_witnesses, captures_at_listing
from probekeeper.witnesses.testimony import Testimony
from tests.support.offline import NOWHERE
from tests.support.scenes import site_page
from tests.support.stand_in import Answer

HOST = "paper.co.ke"
URL = f"http://{HOST}/"
NOW = datetime(2024, 6, 1, tzinfo=UTC)
GONE = Question(URL, date(2018, 5, 1), ("ke",), Verdict.GONE, "dns.no_such_name")
NO_NAME = "dns_isp.dns_nxdomain_error"


def ask(ws, question=GONE, **options):
    return ask_witnesses(ws, [question], NOW, **options).testimonies[URL]


def sent(servers):
    return [len(server.requests) for server in (servers.registry, servers.archive, servers.ooni)]


def test_the_sentence_and_the_proof_are_derived_again_from_plain_json(open_home, servers):
    servers.archive.add(URL, "2021-03-04", site_page(URL).body)
    servers.ooni.add(URL, "ke", 20)
    heard = ask(open_home(), replace(GONE, categories=("NEWS",), last_alive=date(2020, 1, 1)))
    testimony = Testimony.of(json.loads(json.dumps({"witnesses": heard.to_json()})))
    assert testimony == heard
    assert (
        testimony.sentence
        == "Not registered, says the registry; last archived alive on 2021-03-04; not blocked in Kenya"
    )
    assert [link.url for link in testimony.links] == [
        f"{servers.registry.url}/rdap/domain/{HOST}",
        f"{servers.archive.url}/web/20210304000000/{URL}",
        "https://explorer.ooni.org/search?test_name=web_connectivity&input=http%3A%2F%2Fpaper.co.ke%2F"
        "&since=2024-03-03&until=2024-06-02&probe_cc=KE",
    ]
    assert (testimony.strength, Testimony.of(None)) == ("confirmed", None)


def test_blocking_says_where_and_how_often(open_home, servers):
    servers.ooni.add(URL, "ir", 46, confirmed=40, anomalies=3)
    testimony = ask(open_home(), only=())
    # Nobody has measured it in Kenya.
    assert testimony.sentence == (
        "Still blocked in Iran (40 confirmed and 3 anomalous of 46 measurements); not known to be blocked in Kenya"
    )
    assert Testimony.from_json(testimony.to_json()) == testimony
    assert [len(testimony.is_blocked_for(name)) for name in ("ke", "ir", "global")] == [0, 1, 1]


@pytest.mark.parametrize(
    ("observed", "expected"),
    [
        ([("ke", "2024-05-28", 10, "none")], "alive"),
        ([("ke", "2024-04-01", 10, "none")], "unconfirmed"),
        ([("ke", "2024-05-28", 1, "none")], "unconfirmed"),
        ([("ke", "2024-05-28", 4, "none"), ("ke", "2024-05-28", 90, NO_NAME)], "unconfirmed"),
        ([(code, "2024-05-28", 90, NO_NAME) for code in ("ke", "ir", "zz")], "unconfirmed"),
        ([(code, "2024-05-28", 90, "tcp.generic_timeout_error") for code in ("ke", "de", "br")], "unconfirmed"),
        ([(code, "2024-05-28", 9, NO_NAME) for code in ("ke", "de", "br")], "confirmed"),
    ],
)
def test_what_ooni_proves(open_home, servers, observed, expected):
    for row in observed:
        servers.ooni.observe(HOST, *row)
    testimony = ask(open_home(), only=["ooni"])
    assert ("alive" if testimony.says_alive else testimony.strength, testimony.failed) == (expected, ())


def test_ooni_says_since_when_it_has_failed(open_home, servers):
    for day, failure in {
        "2024-04-01": NO_NAME,
        "2024-04-05": "none",
        "2024-04-09": NO_NAME,
        "2024-05-30": NO_NAME,
    }.items():
        servers.ooni.observe(HOST, "ke", day, failure=failure)
    assert ask(open_home(), only=["ooni"]).sentence.startswith(
        "It has failed for OONI's probes in Kenya since 2024-04-09;"
    )


@pytest.mark.parametrize(("verdict", "rule"), [(Verdict.PARKED, "dns.parking"), (Verdict.GONE, "http.not_found")])
def test_a_server_that_answers_probes_does_not_clear_a_dead_page(open_home, servers, verdict, rule):
    servers.ooni.observe(HOST, "ke", "2024-05-28")
    assert ask(open_home(), replace(GONE, verdict=verdict, rule=rule)).says_alive == []


def test_one_witness_that_says_alive_outweighs_another_that_confirms(open_home, servers):
    servers.ooni.observe(HOST, "ke", "2024-05-28")
    testimony = ask(open_home())
    assert (testimony.confirmed_by, testimony.says_alive, testimony.strength) == (["rdap"], ["ooni"], "unconfirmed")


@pytest.mark.parametrize(
    ("settings", "options", "contacted"),
    [
        ({"blocking_evidence": "off"}, {}, [True, True, False]),
        ({"witnesses": "archive"}, {}, [False, True, False]),
        ({"witnesses": "ooni"}, {}, [False, False, True]),
        ({"witnesses": []}, {}, [False, False, False]),
        ({}, {"online": False}, [False, False, False]),
    ],
)
def test_only_the_chosen_are_contacted(open_home, servers, settings, options, contacted):
    ask(open_home(**settings), **options)
    assert list(map(bool, sent(servers))) == contacted


def test_a_private_address_is_told_to_nobody(open_home, servers):
    ws, question = open_home(), replace(GONE, url="http://wiki.office.internal/")
    assert (ask_witnesses(ws, [question]).down, captures_at_listing(ws, [question]).down) == ({}, {})
    assert sent(servers) == [0, 0, 0]


def test_it_goes_on_without_a_witness_says_which_and_later_asks_only_that_one(open_home, servers, caplog):
    hearing = ask_witnesses(open_home(wayback_url=f"http://{NOWHERE}"), [GONE], NOW)
    testimony = hearing.testimonies[URL]
    assert (list(hearing.down), testimony.failed, testimony.strength) == (["archive"], ("archive",), "confirmed")
    assert "witness archive" in caplog.text
    registry, _, ooni = sent(servers)
    assert ask(open_home()).failed == ()
    assert sent(servers) == [registry, 2, ooni]


def test_observations_in_an_unknown_shape_are_no_evidence(open_home, servers):
    servers.ooni.script += [Answer({"result": []}), Answer({"results": [{"observation_count": 50}]})]
    testimony = ask(open_home(), only=["ooni"])
    assert (testimony.facts, testimony.failed, testimony.blocked_in) == ({}, ("ooni",), ())


def test_the_witnesses_are_asked_at_the_same_time(open_home, servers):
    # Each server's first answer waits until the other two have been asked.
    meeting = threading.Barrier(3, timeout=10)

    def meet(server):
        def answer(request):
            if server is not servers.ooni or "observations" in request.path:
                server.answer = plain
                meeting.wait()
            return plain(request)

        plain, server.answer = server.answer, answer

    for server in (servers.registry, servers.archive, servers.ooni):
        meet(server)
    assert (ask(open_home()).failed, meeting.broken) == ((), False)
