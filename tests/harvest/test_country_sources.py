import gzip
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import insert, select

from probekeeper.harvest.brief import checked_brief
from probekeeper.harvest.steps import harvest
from probekeeper.store.schema.lists import lists, proposals
from tests.support.ooni_server import Ooni
from tests.support.scenes import PARKED
from tests.support.search_servers import Document, Searxng
from tests.support.shelves import shelve
from tests.support.stand_in import Answer, StandIn
from tests.support.subjects import listed, page, text
from tests.support.web import redirect
from tests.support.wikidata_server import NEWSPAPER, PARTY, UNION, Wikidata

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_waiting")]

PARTY_SITE, PAPER, BLOCKED = "http://party.example/", "http://paper.example/", "http://blocked.example/"


class TopLists(StandIn):
    """Has Malawi's file of the month before last, as in the first days of a month."""

    def __init__(self):
        super().__init__()
        self.ranks = {}

    def answer(self, request):
        month = (datetime.now(UTC).replace(day=1) - timedelta(days=1)).replace(day=1) - timedelta(days=1)
        if request.path != f"/mw/{month:%Y%m}.csv.gz":
            return Answer("404: Not Found", 404)
        rows = "".join(f"{origin},{rank}\n" for origin, rank in self.ranks.items())
        return Answer(gzip.compress(f"origin,rank\n{rows}".encode()))


class Country:
    def __init__(self, web, enter, configured):
        self.web, self._open = web, configured
        self.wikidata, self.ooni, self.crux, self.searxng = (
            enter(kind()) for kind in (Wikidata, Ooni, TopLists, Searxng)
        )
        self.settings = {f"{name}_url": getattr(self, name).url for name in ("wikidata", "ooni", "crux", "searxng")}
        self.settings |= {"browser": "off", "host_delay": 0, "topic_count": 2, "topic_alpha": 1}
        self.settings["harvest_sources"] = "wikidata,ooni,crux,searxng,links"
        self._seeds = iter(range(1000, 2000))

    def begin(self, pages=()):
        ws = self._open()
        if pages:
            shelve(ws, pages)
            return
        with ws.db.write() as connection:
            connection.execute(insert(lists).values(name="mw", origin="", imported_at=ws.now()))

    def site(self, url, subject="health", language="en"):
        self.web.serve(url, page(subject, next(self._seeds), language))
        return url

    def harvest(self, name="mw", brief=None, **settings):
        ws = self._open(**self.settings | settings)
        self.summary = harvest(ws, [name], brief)
        with ws.db.read() as connection:
            return {row.url: row for row in connection.execute(select(proposals).where(proposals.c.action == "add"))}


@pytest.fixture
def country(proxied_web, enter, configured, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return Country(proxied_web, enter, configured)


def test_an_empty_list_gets_its_countrys_organisations_and_blocked_sites_once_they_are_vetted(country):
    country.begin()
    country.wikidata.add(PARTY, country.site(PARTY_SITE, "money"), name="Maize Party")
    country.wikidata.add(NEWSPAPER, country.site(PAPER, language="fr"))
    country.wikidata.add(UNION, "http://lapsed.example/", "http://hop.example/", country.site("http://union.il/"))
    country.web.serve("http://lapsed.example/", PARKED)
    country.web.serve("http://hop.example/", redirect(country.site("http://via.il/")))
    country.ooni.add(country.site(BLOCKED), "mw", 100, confirmed=80)
    country.ooni.add(country.site("http://denied.il/"), "mw", 100, confirmed=80)
    country.crux.ranks = {"https://www.paper.example": 5000, "https://popular.example": 1000}
    added = country.harvest(deny=".il")
    categories = {url: row.category_code for url, row in added.items()}
    assert categories == {PARTY_SITE: "POLR", PAPER: "NEWS", BLOCKED: "MISC"}
    assert "Maize Party (Q1000001): political party" in added[PARTY_SITE].reason
    assert "80 confirmed blocks and 0 anomalies in 100 measurements" in added[BLOCKED].reason
    assert (added[PAPER].evidence["chrome_rank"], added[PARTY_SITE].evidence["chrome_rank"]) == (5000, None)
    assert not {"http://union.il/", "http://denied.il/", "https://popular.example/"} & set(country.web.urls)
    assert country.summary.failures == {}


def test_only_much_measured_and_blocked_home_pages_on_no_list_are_taken(country):
    country.begin(elsewhere := listed("ke", "money", 1) + listed("mw", "health", 1))
    for url in ("http://a.example/secret", "http://a.example/?key=1", "http://a.example:8080/", "http://8.8.8.8/"):
        country.ooni.add(url, "mw", 100, confirmed=90)
    country.ooni.add("http://rare.example/", "mw", 100, confirmed=5, failures=95)
    country.ooni.add("http://open.example/", "mw", 100, anomalies=10)
    country.ooni.add("http://abroad.example/", "ke", 100, confirmed=90)
    country.ooni.add(elsewhere[0].url, "mw", 100, confirmed=90)
    country.ooni.add(country.site(BLOCKED), "mw", 100, anomalies=90)
    country.ooni.is_too_large = lambda params: len(country.ooni.requests) == 1
    assert list(country.harvest(harvest_queries=0)) == [BLOCKED]
    assert country.web.urls == [BLOCKED]
    cut_off, shorter = country.ooni.requests
    assert cut_off.params["since"] < shorter.params["since"]


def test_what_is_blocked_or_found_from_a_blocked_page_is_never_approved_by_policy(country):
    country.begin(listed("mw", "health", 12) + listed("mw", "money", 12))
    country.ooni.add(country.site(BLOCKED), "mw", 100, confirmed=80)
    country.searxng.index.add(Document(BLOCKED, "", text("health", 1)))
    for number in range(4):
        country.searxng.index.add(Document(country.site(f"http://kin{number}.example/"), "", text("health", 1000)))
        country.searxng.index.add(Document(country.site(f"http://bank{number}.example/", "money"), "", "bank market"))
    added = country.harvest(auto_approve_confidence=0.01)
    outward = [row for url, row in added.items() if "kin" in url]
    assert outward
    assert all(f"the words of {BLOCKED}" in row.reason for row in outward)
    assert {row.state for row in (added[BLOCKED], *outward)} == {"open"}
    assert {row.state for url, row in added.items() if "bank" in url} == {"approved"}


def test_a_new_theme_list_draws_on_its_countrys_sources_and_its_blocked_finds_wait(country, model_folder):
    country.wikidata.add(PARTY, country.site(PARTY_SITE, "sport"))
    country.wikidata.add(NEWSPAPER, country.site(PAPER))
    country.ooni.add(country.site(BLOCKED), "mw", 100, confirmed=80)
    country.crux.ranks = {"https://paper.example": 5000}
    country.searxng.index.add(Document(kin := country.site("http://kin.example/"), "", text("health", 1002)))
    country.searxng.index.add(Document(bank := country.site("http://bank.example/", "money"), "", "bank market"))
    seed = country.site("http://seed.example/")
    settings = {"auto_approve_confidence": 0.01, "harvest_queries": 4, "languages": "en"}
    brief = checked_brief("MW", keywords=["bank market"], seeds=[seed])
    added = country.harvest("care", brief, embedding_model=str(model_folder), **settings)
    assert {url: row.state for url, row in added.items() if url != PAPER} == {
        BLOCKED: "open",
        kin: "open",
        bank: "approved",
    }
    assert (added[PAPER].category_code, added[PAPER].evidence["chrome_rank"]) == ("NEWS", 5000)


def test_of_two_like_sites_the_one_that_is_read_goes_first(country):
    country.begin()
    for url in PAPER, "http://read.example/":
        country.wikidata.add(NEWSPAPER, country.site(url))
    country.crux.ranks = {"https://read.example": 1000}
    assert list(country.harvest(max_additions=1)) == ["http://read.example/"]


@pytest.mark.parametrize("failing", ["wikidata", "ooni", "crux"])
def test_a_source_that_fails_is_named_and_stops_no_other(country, failing):
    country.begin()
    country.wikidata.add(PARTY, country.site(PARTY_SITE))
    country.ooni.add(country.site(BLOCKED), "mw", 100, confirmed=80)
    getattr(country, failing).answer = lambda request: Answer("<h1>Maintenance</h1>")
    lost = {"wikidata": PARTY_SITE, "ooni": BLOCKED}.get(failing)
    assert country.harvest().keys() == {PARTY_SITE, BLOCKED} - {lost}
    assert str(country.summary).endswith(f"Sources that failed: {failing}.")


def test_a_source_that_is_turned_off_is_not_asked(country):
    country.begin()
    country.harvest(harvest_sources="searxng,links")
    assert country.wikidata.requests + country.ooni.requests + country.crux.requests == []
    country.harvest(blocking_evidence="off")
    assert (bool(country.wikidata.requests), country.ooni.requests) == (True, [])


def test_a_file_of_evidence_stands_in_for_ooni(country, tmp_path):
    country.begin()
    rows = f"url,country,confirmed,anomalies,measurements\n{country.site(BLOCKED)},MW,40,3,46\n"
    (path := tmp_path / "blocking.csv").write_text(rows)
    assert (list(country.harvest(blocking_evidence=str(path))), country.ooni.requests) == ([BLOCKED], [])


def test_a_linked_site_whose_robots_file_leads_somewhere_denied_is_refused(country):
    [home] = listed("mw", "health", 1)
    country.begin([home._replace(body=home.body + f'<a href="{country.site(PAPER)}">A paper</a>'.encode())])
    country.web.serve(f"{PAPER}robots.txt", redirect("http://via.il/robots.txt"))
    country.harvest(deny=".il")
    assert (country.summary.lists[0].dropped["denied"], PAPER in country.web.urls) == (1, False)
