"""Refusals and errors in words that no signature has, and short live pages. All pages are model-written."""

import pytest

from probekeeper.capture.snapshot import FollowUp
from probekeeper.verdicts.judge import Judge
from tests.support.answers import HOME, answer, page, visit

DEEP = f"{HOME}habari"


def judged(body, url=DEEP, **looks):
    return Judge().assess(visit(answer(body, url=url), **looks)).judgement


def refusal(detail):
    return page("", f"<h1>Ombi limekataliwa</h1><p>Wasiliana na msimamizi wa mtandao: {detail}</p>")


@pytest.mark.parametrize("detail", ["203.0.113.9", "9f2c41d07be85a63", "/srv/www/index.php on line 12"])
def test_a_dead_end_with_a_machines_details_starts_no_baseline(detail):
    assert judged(refusal(detail)).verdict == "unknown"


def test_a_firewall_that_refuses_a_made_up_path_too_retires_nothing():
    body = refusal("203.0.113.9")
    assert judged(body, follow_ups={FollowUp.SIBLING: visit(answer(body, url=f"{HOME}zq0123"))}).verdict == "unknown"


@pytest.mark.parametrize(
    "body",
    [
        page("", "203.0.113.9"),
        page("Redio Taa", "<h1>Redio Taa 98.2</h1><p>Sikiliza habari, muziki na michezo kila siku asubuhi.</p>"),
        page("Taa DNS", "<p>Seva yetu ni 203.0.113.9.</p><a href='/msaada'>Msaada</a> <a href='/sisi'>Sisi</a>"),
    ],
    ids=["our address", "a card", "a resolver"],
)
def test_a_short_page_may_be_all_that_a_site_is(body):
    assert judged(body, HOME).verdict == "live"
