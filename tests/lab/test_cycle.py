"""A whole cycle with default settings and no proxy."""

import csv

import pytest

from tests.lab import IN_THE_LAB
from tests.lab.scenarios import ORDINARY_SITES, SCENARIOS

pytestmark = IN_THE_LAB

ORDINARY = [f"https://{site.host}/" for site in ORDINARY_SITES]


@pytest.fixture(scope="module")
def cycle_home(tmp_path_factory):
    return tmp_path_factory.mktemp("cycle")


@pytest.fixture(scope="module")
def statuses(lab, cycle_home):
    return lab.cycle(cycle_home, dict.fromkeys([scenario.url for scenario in SCENARIOS] + ORDINARY, "NEWS"))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_verdict(statuses, scenario):
    found = statuses[scenario.listed_as]
    assert found["verdict"] == scenario.verdict, found["reason"]
    assert scenario.reason in found["reason"]


def test_ordinary_sites_are_live(statuses):
    assert {statuses[url]["verdict"] for url in ORDINARY} == {"live"}


def test_a_first_cycle_retires_nothing(statuses, cycle_home):
    [published] = {path.read_text() for path in (cycle_home / "published").rglob("lists/xx.csv")}
    listed = {scenario.listed_as for scenario in SCENARIOS}.union(ORDINARY)
    assert {row["url"] for row in csv.DictReader(published.splitlines())} == listed


def test_a_private_address_gets_no_request(lab, statuses):
    assert "//leads-inward.org/" in lab.log("nginx")
    assert "//points-inward.org/" not in lab.log("nginx")


def test_the_second_resolver_hears_only_of_missing_names(lab, statuses):
    assert " lapsed.com. " in lab.log("second-resolver")
    assert " secure-news.org. " not in lab.log("second-resolver")
