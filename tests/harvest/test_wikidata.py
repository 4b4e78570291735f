import pytest

from probekeeper.errors import ServiceError
from probekeeper.harvest.sources.base import Query
from probekeeper.harvest.sources.gather import gather
from probekeeper.harvest.sources.wikidata import open_source
from tests.support.stand_in import Answer
from tests.support.wikidata_server import DAILY, NEWSPAPER, PARTY, RELIGIOUS, RIGHTS_GROUP, SHOP, UNION, Wikidata

pytestmark = pytest.mark.usefixtures("no_waiting")

MALAWI = Query("", country="mw")


@pytest.fixture
def server(enter):
    return enter(Wikidata())


@pytest.fixture
def source(server, configured):
    return open_source(configured(wikidata_url=server.url, contact="ops@example.org"))


def test_a_countrys_organisations_come_with_their_categories(server, source):
    server.add(PARTY, "https://small.example/", articles=1)
    server.add(PARTY, "https://large.example/en/", name="Large Party", articles=40)
    server.add(DAILY, "https://daily.example/", former=["https://old-daily.example/"], country="wdt:P495 wd:Q1020")
    server.add(RIGHTS_GROUP, "https://rights.example/")
    server.add(SHOP, "https://watch.example/", more="wdt:P101 wd:Q8458")
    server.add(UNION, "https://www.facebook.com/union", ended=["https://old-union.example/"])
    server.add(RELIGIOUS, "https://church.example/")
    server.add(PARTY, "https://dissolved.example/", more='wdt:P576 "2001-01-01"')
    server.add(NEWSPAPER, "https://closed.example/", more='wdt:P2669 "2001-01-01"')
    server.add(PARTY, "https://armed.example/", more="wdt:P3461 wd:Q30")
    server.add(PARTY, "https://kenyan.example/", country="wdt:P17 wd:Q114")
    server.add("Q5", "https://person.example/", more="wdt:P101 wd:Q8458")
    server.add(UNION, "https://university.example/staff/union", "ftp://union.example/")
    server.add(SHOP, "https://shop.example/")
    hits = list(source.search(MALAWI))
    assert [(hit.category_code, hit.url.split("/", 2)[2]) for hit in hits] == [
        ("POLR", "large.example/en/"),
        ("POLR", "small.example/"),
        ("NEWS", "daily.example/"),
        ("HUMR", "rights.example/"),
        ("HUMR", "watch.example/"),
        ("HUMR", "www.facebook.com/union"),
        ("REL", "church.example/"),
    ]
    assert hits[0].finding == "Wikidata gives it as the website of Large Party (Q1000002): political party."
    assert "ops@example.org" in server.requests[0].headers["user-agent"]
    server.requests.clear()
    assert [hit.url for hit in source.search(Query("", country="mw", category="REL"))] == ["https://church.example/"]
    assert not list(source.search(Query("", country='" }')))
    assert not server.requests


def test_a_kind_that_times_out_costs_no_other_and_is_not_remembered(server, source):
    server.add(PARTY, "https://party.example/")
    server.add(UNION, "https://union.example/")
    # A query that is cut off ends in a Java stack trace, after a status of 200.
    server.script.append(Answer('{"head": {}, "results": {"bindings": [ java.util.concurrent.TimeoutException'))
    gathered = gather([source], [MALAWI])
    assert ([hit.url for hit in gathered.hits[MALAWI]], list(gathered.failures)) == (
        ["https://union.example/"],
        ["wikidata"],
    )
    assert len(list(source.search(MALAWI))) == 2


def test_retry_after_is_obeyed_and_a_long_one_ends_the_asking(server, source):
    server.script.append(Answer("", 429, {"Retry-After": "1"}))
    list(source.search(Query("", country="mw", category="POLR")))
    assert server.requests[1].at - server.requests[0].at >= 1
    server.script.append(Answer("", 429, {"Retry-After": "3600"}))
    with pytest.raises(ServiceError, match="429"):
        list(source.search(MALAWI))
    assert len(server.requests) == 3


def test_a_new_address_is_found_under_any_spelling_and_no_url_is_query_syntax(server, source):
    server.add(NEWSPAPER, "https://new.example/", former=["http://www.old.example"], name="The Paper")
    server.add(NEWSPAPER, "https://next.example/", ended=["https://xn--bcher-kva.example/a%20b/"])
    server.add(NEWSPAPER, "https://same.example/", former=["http://same.example/"])
    server.add(PARTY, "https://heir.example/", former=["http://gone.example/"], more='wdt:P576 "2001-01-01"')
    odd = [
        "http://a.example/x>}?item?p?site.#",
        'http://a.example/\\u003E"{|^`[%zz%',
        "http://a.example/?q=<é>'",
        "http://[2001:db8::1]/",
        "http://a>b.example/",
        "http://a.example/" + "é" * 900,
        "not a url",
        "http://printer.lan/",
    ]
    known = ["https://old.example/index.php", "http://bücher.example/a%20b", "http://same.example/"]
    urls = [*odd, *known, "http://gone.example/", "http://old.example/story"]
    urls += [f"http://site{number}.example/" for number in range(60)]
    found = dict(source.current_sites(urls))
    assert list(found) == urls
    assert {url: [(site.url, site.owner) for site in sites] for url, sites in found.items() if sites} == {
        known[0]: [("https://new.example/", "The Paper (Q1000001)")],
        known[1]: [("https://next.example/", "Q1000002")],
    }
    assert len(server.requests) < 10
    assert not any("printer" in request.target for request in server.requests)
