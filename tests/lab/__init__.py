"""A small real internet, in a network namespace that has no route out.

nsd serves a root, the top-level domains and the sites' zones, each from its own address. One unbound is the system's
resolver, and another stands at the default second resolvers' addresses. nginx serves the sites, beside squid,
microsocks, pywb and MediaWiki. The product runs as a command with its default settings: the lab's resolv.conf and
certificate authority are mounted over the machine's. `python scripts/install_tools.py lab` fetches the servers.

To add to it, put a row in `scenarios.SCENARIOS`. `model.py` has every field.

A site, with its zone and certificate:
    Scenario("410", "https://a.org/x", "gone", Site("a.org", {"/x": Page("Removed", 410)}))
A zone of its own kind:
    Scenario("lame", "http://b.org/", "unknown", Zone("b.org", fault="lame"))
    Scenario("alias", "http://www.c.org/", "live", Zone("c.org", ["www CNAME d.net."]), Site("d.net"))
An odd reply, sent byte for byte over HTTP and HTTPS:
    Scenario("odd", "https://e.org/", "live", Site("e.org", raw=raw_reply(article("e"), "Bad Name: 1")))
A visit through the proxies too: add `proxied="live"` to the row. Another way to name a proxy is a row in
`test_proxies.PROXIES`.

In a test, `lab.probekeeper(home, "check", url, HTTPS_PROXY=SQUID)` runs the product and `lab.run(...)` any command.
`lab.log("nginx")` is what a server logged; the logs and configuration stay in pytest's temporary folder. A test module
needs `pytestmark = IN_THE_LAB`, so that the lab starts only once.
"""

import pytest

IN_THE_LAB = [pytest.mark.slow, pytest.mark.xdist_group("lab")]
