from contextlib import ExitStack

import pytest

from probekeeper.verdicts.judge import Judge
from tests.support.capturing import fault, fetch
from tests.support.dns import DnsServer
from tests.support.offline import NOWHERE

HOST = "lantern.example"
# Only ever given by a resolver whose addresses are not dialled.
PUBLIC = "45.0.0.7"


@pytest.fixture(autouse=True)
def no_connection(monkeypatch):
    asked = []

    async def get(_client, route, *_):
        asked.append(route)
        raise ConnectionRefusedError

    monkeypatch.setattr("probekeeper.capture.live.http_client.HttpClient.get", get)
    yield
    assert asked == []


def visit_with(firsts, seconds, url=f"http://{HOST}/"):
    """Each resolver is given as what it says: an address, an error code, "no address" or "down"."""
    with ExitStack() as stack:

        def resolver(says):
            if says == "down":
                return NOWHERE
            server = stack.enter_context(DnsServer())
            if says.isupper():
                server.faults["*"] = says
            else:
                server.add(HOST, *[says] * (says != "no address"))
            return server.address

        return fetch(url, resolvers=tuple(map(resolver, firsts)), second_resolvers=tuple(map(resolver, seconds)))


@pytest.mark.parametrize(
    ("firsts", "seconds", "cause"),
    [
        (["NXDOMAIN"], ["NXDOMAIN", "NXDOMAIN"], "no_such_name"),
        (["NXDOMAIN"], ["down", "NXDOMAIN", "REFUSED"], "no_such_name"),
        (["NXDOMAIN"], ["NXDOMAIN", PUBLIC], "name_unconfirmed"),
        (["NXDOMAIN"], ["NXDOMAIN", "no address"], "name_unconfirmed"),
        (["NXDOMAIN", "no address"], ["NXDOMAIN"], "name_unconfirmed"),
        (["NXDOMAIN", "NXDOMAIN"], ["SERVFAIL"], "name_unconfirmed"),
    ],
)
def test_every_resolver_that_answers_must_agree_that_a_name_is_gone(firsts, seconds, cause):
    assert fault(visit_with(firsts, seconds)) == f"dns/{cause}"


@pytest.mark.parametrize("ours", ["0.0.0.0", "::", "127.0.0.1", "10.10.34.34"])
@pytest.mark.parametrize(
    ("seconds", "rule"),
    [
        ([PUBLIC], "dns.filtered"),
        (["0.0.0.0", PUBLIC], "dns.filtered"),
        ([], "dns.address_unconfirmed"),
        (["SERVFAIL"], "dns.address_unconfirmed"),
        (["127.0.0.1", "NXDOMAIN"], "dns.address_unconfirmed"),
        (["REFUSED", "127.0.0.1"], "guard.private_address"),
    ],
)
def test_a_private_address_is_unsafe_only_if_the_second_resolvers_agree(ours, seconds, rule):
    judgement = Judge().assess(visit_with([ours], seconds)).judgement
    assert (judgement.verdict, judgement.rule) == ("unknown", rule)
    assert judgement.flags == ({"unsafe"} if rule.startswith("guard") else set())


def test_a_listed_private_address_needs_no_resolver():
    assert Judge().assess(visit_with(["down"], [], "http://127.0.0.1:9/")).judgement.flags == {"unsafe"}
