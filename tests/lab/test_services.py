"""A backfill from pywb, and a harvest from MediaWiki."""

import pytest

from tests.lab import IN_THE_LAB
from tests.lab.archive import ADDRESS, DAYS, REARRANGED, SOLD, STEADY, TIMEMAP
from tests.lab.wiki import ROWS

pytestmark = IN_THE_LAB


def test_a_backfill_from_pywb_retires_only_the_site_that_was_sold(lab, home):
    listed = dict.fromkeys([STEADY, SOLD, REARRANGED], "NEWS")
    # OONI is not in the lab, and without its answer a retirement would wait.
    statuses = lab.cycle(
        home, listed, "--archive", TIMEMAP, "--as-of", "2021-04-20", PROBEKEEPER_BLOCKING_EVIDENCE="off"
    )

    assert {url: (record["verdict"], record["lists"]) for url, record in statuses.items()} == {
        STEADY: ("live", ["xx"]),
        SOLD: ("parked", []),
        REARRANGED: ("live", ["xx"]),
    }
    timeline = [(capture["captured_at"][:10], capture["verdict"]) for capture in lab.probekeeper(home, "explain", SOLD)]
    assert timeline == list(zip(DAYS, ["live", "parked", "parked", "parked"], strict=True))


@pytest.mark.parametrize(
    "archive", [{"PROBEKEEPER_BACKFILL_ARCHIVE": TIMEMAP}, {"PROBEKEEPER_WAYBACK_URL": f"http://{ADDRESS}:8080"}]
)
def test_pywb_testifies_about_vanished_names(lab, home, archive):
    home.mkdir()
    (home / "probekeeper.toml").write_text(
        'witnesses = ["archive"]\nstrikes = 1\nstrike_span_days = 0\nvantage_sample = 0\nauto_retire = []\n'
    )
    lab.cycle(home, dict.fromkeys([STEADY, SOLD, REARRANGED], "NEWS"), **archive)
    said = {
        record["url"]: (record["strength"], record["reason"].rpartition(". ")[2])
        for record in lab.probekeeper(home, "proposals")
    }
    # pywb replays as the Wayback Machine does, but keeps its index elsewhere, so only its TimeMap can be bisected.
    bisected = f"Last archived alive on {DAYS[0]}; first archived as parked on {DAYS[1]}."
    assert said == {
        STEADY: ("unconfirmed", f"Last archived alive on {DAYS[-1]}."),
        REARRANGED: ("unconfirmed", f"Last archived alive on {DAYS[-1]}."),
        SOLD: ("confirmed", bisected if TIMEMAP in archive.values() else f"Archived as parked on {DAYS[-1]}."),
    }


@pytest.fixture(scope="module")
def proposed(lab, tmp_path_factory):
    home = tmp_path_factory.mktemp("harvest")
    # Without a contact, Wikipedia is asked only ten times a minute.
    (home / "probekeeper.toml").write_text(
        'contact = "ops@example.org"\nharvest_sources = ["wikipedia"]\nharvest_queries = 2\n'
        'embedding_model = "off"\ntopic_count = 2\ntopic_alpha = 1\n'
    )
    lab.cycle(home, ROWS)
    lab.probekeeper(home, "harvest")
    return {record["url"]: record for record in lab.probekeeper(home, "proposals", "--action", "add")}


def test_a_harvest_proposes_the_live_site_that_an_article_cites(lab, proposed):
    assert proposed["https://clinic-watch.org/"]["category_code"] == "PUBH"
    assert " lapsed-clinic.org. " in lab.log("resolver")
    assert "https://lapsed-clinic.org/" not in proposed


def test_a_harvest_finds_an_article_by_its_text(lab, proposed):
    assert " budget-watch.org. " in lab.log("resolver")
