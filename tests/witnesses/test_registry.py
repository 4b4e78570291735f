import json
from dataclasses import replace
from datetime import date

import pytest

from probekeeper.verdicts.records import Verdict
from probekeeper.witnesses import rdap
from probekeeper.witnesses.records import Question
from probekeeper.witnesses.steps import ask_witnesses
from probekeeper.witnesses.testimony import Testimony
from tests.support.stand_in import Answer
from tests.support.witness_servers import RDAP, Registry

GONE = Question("http://www.paper.co.ke/news", date(2018, 5, 1), ("ke",), Verdict.GONE, "dns.no_such_name")


def said(question=GONE, **facts):
    return Testimony(question, date(2024, 6, 1), {"rdap": {"domain": "paper.co.ke", "registered": True, **facts}})


def ask(ws, *questions):
    return ask_witnesses(ws, questions or [GONE], only=["rdap"])


@pytest.mark.parametrize(
    ("facts", "state", "strength", "seized"),
    [
        ({"registered": False}, "Not registered", "confirmed", False),
        ({"statuses": ["active"]}, "Still registered", "unconfirmed", False),
        ({"statuses": ["redemptionperiod"]}, "About to be deleted", "confirmed", False),
        ({"expires": "2024-05-20"}, "Expired on 2024-05-20", "unconfirmed", False),
        ({"statuses": ["serverhold"]}, "On hold", "unconfirmed", True),
        ({"statuses": ["clienthold"]}, "On hold", "unconfirmed", True),
        (
            {"statuses": ["clienthold"], "expires": "2024-05-20"},
            "On hold and expired on 2024-05-20",
            "unconfirmed",
            False,
        ),
        (
            {"statuses": ["serverhold", "pendingdelete"]},
            "On hold and about to be deleted",
            "unconfirmed",
            True,
        ),
        ({"created": "2023-02-03"}, "Registered anew on 2023-02-03", "unconfirmed", False),
        ({"created": "2018-05-09"}, "Still registered", "unconfirmed", False),
    ],
)
def test_what_each_state_proves(facts, state, strength, seized):
    testimony = said(**facts)
    assert testimony.sentence == f"{state}, says the registry"
    assert (testimony.strength, testimony.may_be_seized, testimony.says_alive) == (strength, seized, [])
    assert bool(testimony.registered_anew) == ("anew" in state)


@pytest.mark.parametrize(("verdict", "rule"), [(Verdict.GONE, "http.not_found"), (Verdict.LIVE, "page.content")])
def test_a_name_that_resolves_is_registered_somewhere(verdict, rule):
    testimony = said(replace(GONE, verdict=verdict, rule=rule), registered=False)
    assert (testimony.strength, testimony.sentence) == ("unconfirmed", "")


@pytest.mark.parametrize(
    ("url", "domain"),
    [
        ("https://a.b.Paper.co.ke.:8443/x", "paper.co.ke"),
        ("http://www.bücher.com/", "xn--bcher-kva.com"),
        ("http://пример.рф/", "xn--e1afmkfd.xn--p1ai"),
        ("http://someone.blogspot.com/", None),
        ("http://someone.wordpress.com/", None),
        ("https://twitter.com/someone", None),
        ("http://go.ke/", None),
        ("http://203.0.113.9/", None),
    ],
)
def test_only_a_name_of_its_own_is_looked_up(url, domain):
    assert rdap.registered_domain(url) == domain


def test_the_longest_ending_wins_by_whole_labels_and_https_is_preferred():
    services = [
        [["ke", "OM"], ["http://a.test/", "https://a.test/v1/"]],
        [["co.ke"], ["https://b.test"]],
        [["org"], ["http://10.0.0.1/"]],
        ["damaged"],
        None,
    ]
    servers = rdap.read_servers({"services": services})
    found = [rdap.server_for(name, servers) for name in ("x.co.ke", "taco.ke", "x.om", "x.com", "x.org")]
    assert found == ["https://b.test", "https://a.test/v1", "https://a.test/v1", None, None]


def test_real_replies(corpus):
    def load(name):
        return json.loads((corpus / "api-replies" / "rdap" / f"{name}.json").read_text())

    servers = rdap.read_servers(load("iana-dns-2022"))
    assert rdap.server_for("google.com", servers) == "https://rdap.verisign.com/com/v1"
    assert rdap.server_for("paper.ir", servers) is None
    assert rdap.read_domain(load("themarquetry.com"), "themarquetry.com") == {
        "registered": True,
        "statuses": ["clienttransferprohibited"],
        "created": "2021-03-16",
        "expires": "2022-03-16",
    }
    assert rdap.read_domain(load("google.com"), "google.com")["created"] == "1997-09-15"
    assert rdap.read_domain(load("norway.no"), "norway.no")["registered"]


def test_a_domain_is_asked_about_once_and_an_ending_without_a_server_not_at_all(open_home, servers):
    others = [replace(GONE, url=url) for url in ("http://paper.co.ke/", "http://paper.ir/", "http://nas.lan/")]
    for _ in range(2):
        hearing = ask(open_home(), GONE, *others)
        assert [each.strength == "confirmed" for each in hearing.testimonies.values()] == [True, True, False, False]
    assert (servers.registry.asked, len(servers.registry.requests), hearing.down) == (["paper.co.ke"], 2, {})
    assert "application/rdap+json" in servers.registry.requests[1].headers["accept"]


@pytest.mark.parametrize(
    "answer",
    [
        Answer("<html>Blocked by your provider</html>", 404),
        Answer("", 302, {"location": "/elsewhere"}),
        Answer({"errorCode": 403}, 403),
        Answer({"errorCode": 404}),
        Answer({"objectClassName": "domain", "ldhName": "other.ke", "status": ["pending delete"]}),
        Answer("", 429, {"retry-after": "3600"}),
    ],
)
def test_only_the_registrys_own_word_counts(open_home, servers, answer):
    servers.registry.answers["paper.co.ke"] = answer
    hearing = ask(open_home())
    testimony = hearing.testimonies[GONE.url]
    assert (testimony.facts, testimony.failed, list(hearing.down)) == ({}, ("rdap",), ["rdap"])
    assert len(servers.registry.asked) == 1


def test_a_missing_bootstrap_file_unregisters_nothing(open_home, servers):
    hearing = ask(open_home(rdap_bootstrap_url=f"{servers.registry.url}/moved.json"))
    assert (hearing.testimonies[GONE.url].facts, "rdap_bootstrap_url" in hearing.down["rdap"]) == ({}, True)


def test_a_429_is_waited_out(open_home, servers):
    servers.registry.script += [Answer({"services": servers.registry.services}), Answer("", 429, {"retry-after": "1"})]
    assert ask(open_home()).testimonies[GONE.url].strength == "confirmed"
    _, refused, repeated = servers.registry.requests
    assert repeated.at - refused.at > 0.9


def test_one_registry_that_is_down_does_not_stop_another(open_home, servers):
    with Registry(["ir"]) as other:
        other.answers["paper.ir"] = Answer({"errorCode": 403}, 403, RDAP)
        servers.registry.services += other.services
        testimonies = ask(open_home(), replace(GONE, url="http://paper.ir/"), GONE).testimonies
    assert [each.strength for each in testimonies.values()] == ["unconfirmed", "confirmed"]
