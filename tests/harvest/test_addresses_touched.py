from datetime import UTC, datetime

import pytest

from probekeeper.capture.snapshot import DnsAnswer, FollowUp, Response, Snapshot
from probekeeper.curation.newcomers import vet_addition
from probekeeper.errors import InputError
from tests.support.web import redirect

PAGE = "http://thin.example/notes/one"


def visit(*hops, **more):
    return Snapshot(PAGE, datetime.now(UTC), hops=tuple(Response(url, 200) for url in hops), **more)


def test_a_newcomer_answers_for_every_look_and_a_listed_url_for_where_probes_go():
    second_try = visit(PAGE, follow_ups={FollowUp.RENDER: visit("http://rendered.example/")})
    looks = {FollowUp.SECOND_TRY: second_try, FollowUp.SIBLING: visit("http://sibling.example/")}
    snapshot = visit(PAGE, follow_ups=looks, dns=(DnsAnswer("thin.example", aliases=("alias.example.",)),))
    assert snapshot.addresses_passed() == ["http://rendered.example/"]
    assert snapshot.addresses_touched() == [f"http://{name}.example/" for name in ("rendered", "sibling", "alias")]


@pytest.mark.parametrize(("target", "why"), [("http://via.il/", "deny rule .il"), ("http://printer.lan/", "private")])
def test_where_the_sibling_probe_leads_bars_a_url(proxied_web, configured, target, why):
    ws = configured(deny=".il", browser="off", host_delay=0)
    proxied_web.serve(PAGE, "<title>Notes</title><p>A few words about the river and its fish.</p>")
    assert vet_addition(ws, "xx", PAGE) is None
    proxied_web.serve("http://thin.example/*", redirect(target))
    with pytest.raises(InputError, match=why):
        vet_addition(ws, "xx", PAGE)
