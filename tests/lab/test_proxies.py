"""Short cycles through real proxies."""

import pytest

from tests.lab import IN_THE_LAB
from tests.lab.proxies import SOCKS, SOCKS_ADDRESS, SQUID, SQUID_ADDRESS
from tests.lab.scenarios import SCENARIOS

pytestmark = IN_THE_LAB

# The variables of each run, and the address that sites must see.
PROXIES = {
    "squid": ({"HTTP_PROXY": SQUID, "HTTPS_PROXY": SQUID}, SQUID_ADDRESS),
    "socks": ({"ALL_PROXY": SOCKS}, SOCKS_ADDRESS),
}


@pytest.mark.parametrize("proxy", PROXIES)
def test_a_cycle_goes_wholly_through_the_proxy(lab, home, proxy):
    variables, address = PROXIES[proxy]
    right = {scenario.listed_as: scenario.proxied for scenario in SCENARIOS if scenario.proxied}
    earlier = lab.log("nginx")

    statuses = lab.cycle(home, dict.fromkeys(right, "NEWS"), **variables)

    requests = lab.log("nginx").removeprefix(earlier).splitlines()
    assert {line.split()[0] for line in requests} == {address}
    assert {url: record["verdict"] for url, record in statuses.items()} == right
