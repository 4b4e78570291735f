import math

import pytest

from probekeeper.errors import ServiceError
from probekeeper.harvest.sources.base import Query
from probekeeper.harvest.sources.gather import open_sources
from probekeeper.harvest.sources.wikipedia import Revision, controversy, wikipedia_service
from tests.support.stand_in import Answer, StandIn

pytestmark = pytest.mark.usefixtures("no_waiting")

# Each revision is its editor's initial and its text. A and B make 4 edits each, C and D make 2.
WAR = "A1 B2 A1 B2 A3 B4 A5 B6 C7 D8 C7 D8"


def history(text):
    return [Revision(word[0].strip("_"), word[1:]) for word in text.split()]


@pytest.mark.parametrize(
    ("revisions", "expected"),
    [
        ("", 0),
        ("A1 B2 C3 D4", 0),
        # Vandals are reverted, but do not revert back.
        ("A1 V2 A1 W3 A1 X4 B1", 0),
        ("A1 B2 A1 B2 A1 B2", 0),
        # Four editors, times the weight of the lesser pair.
        (WAR, 4 * 2),
        (f"{WAR} E9 F0 E9 F0 E9 F0", 6 * (2 + 3)),
        ("A1 B2 A1 B2 _7 D8 _7 D8 C D C D", 0),
    ],
)
def test_the_mutual_revert_measure(revisions, expected):
    assert controversy(history(revisions)) == expected


class Wikipedia(StandIn):
    """Gives long answers in parts, and wants its whole `continue` object back."""

    def __init__(self, articles):
        super().__init__()
        self.articles = articles

    def answer(self, request):
        params = request.params
        if params.get("list") == "search":
            if params.get("srwhat") != "text":
                return Answer({"query": {"search": []}})
            words = params["srsearch"].split()
            matches = any if "OR" in words else all
            found = [
                {"pageid": number, "title": title}
                for number, (title, _, _) in enumerate(self.articles, 1)
                if matches(word in title for word in words)
            ]
            return Answer({"query": {"search": found}})
        _, revisions, links = self.articles[int(params["pageids"]) - 1]
        items = {
            "revisions": [{"user": editor, "sha1": text} for editor, text in reversed(history(revisions))],
            "extlinks": [{"url": url} for url in links],
        }[params["prop"]]
        half = len(items) // 2
        if (params.get("continue"), params.get("next")) == ("||", "rest"):
            return Answer({"query": {"pages": [{params["prop"]: items[half:]}]}})
        return Answer(
            {"continue": {"continue": "||", "next": "rest"}, "query": {"pages": [{params["prop"]: items[:half]}]}}
        )


@pytest.fixture
def wiki(enter, configured):
    cited = [
        "https://doi.org/10.1/x",
        "https://paper.example/2020/01/story",
        "https://web.archive.org/web/2019/http://party.example/",
        "//paper.example/",
        "mailto:a@b.example",
    ]
    server = enter(Wikipedia([("vote counting", "A1 B2", ["https://calm.example/"]), ("vote fraud", WAR, cited)]))
    return server, open_sources(configured(wikipedia_url=server.url + "/{language}/w/api.php"), ["wikipedia"])[0]


def test_links_of_the_controversial_article_come_first(wiki):
    server, source = wiki
    hits = list(source.search(Query("vote", "fa")))
    assert [(hit.url, hit.score) for hit in hits] == [
        ("http://party.example/", math.log1p(8)),
        ("https://calm.example/", 0),
        ("https://paper.example/", math.log1p(8)),
    ]
    assert {request.path for request in server.requests} == {"/fa/w/api.php"}


def test_articles_are_rated_once_and_a_query_that_finds_nothing_is_loosened(wiki):
    server, source = wiki
    list(source.search(Query("vote")))
    server.requests.clear()
    assert len(list(source.search(Query("fraud zebra")))) == 2
    assert [request.params["srsearch"] for request in server.requests] == ["fraud zebra", "fraud OR zebra"]


def test_errors_sent_with_status_200_are_not_empty_results(wiki):
    server, source = wiki
    server.script.append(Answer({"error": {"code": "maxlag"}}, headers={"Retry-After": "0"}))
    assert list(source.search(Query("zebra"))) == []
    assert len(server.requests) == 2
    server.script += [Answer({"error": {"code": "badvalue"}}), Answer("Set a user agent", 403)]
    with pytest.raises(ServiceError, match="badvalue"):
        list(source.search(Query("vote")))
    with pytest.raises(ServiceError, match="Set contact"):
        list(source.search(Query("vote")))


def test_the_pace_is_within_wikimedias_limits():
    anonymous, identified = (60 / wikipedia_service("", 1, has_contact).interval for has_contact in (False, True))
    assert anonymous <= 10 < identified <= 200
