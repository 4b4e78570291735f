from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest

from probekeeper.verdicts.records import Verdict
from probekeeper.visits.pruning import purge
from probekeeper.witnesses.records import Question
from probekeeper.witnesses.steps import ask_witnesses, captures_at_listing
from tests.support.histories import add_rows
from tests.support.scenes import CASINO, CHALLENGE, NOT_FOUND, PARKED, SEIZED, site_page
from tests.support.stand_in import Answer

URL = "http://paper.example/"
NOW = datetime(2024, 6, 1, tzinfo=UTC)
GONE = Question(URL, date(2018, 5, 1), ("ke",), Verdict.GONE, "dns.no_such_name", ("NEWS",))
PAGE = site_page(URL)


def hold(servers, captures, url=URL):
    for day, reply in captures.items():
        servers.archive.add(url, day, reply.body, reply.status)


def ask(ws, question=GONE):
    return ask_witnesses(ws, [question], NOW, only=["archive"]).testimonies[question.url]


@pytest.fixture
def ws(open_home):
    return open_home(blocking_evidence="off")


def test_silence_after_a_good_capture_confirms_nothing_and_needs_no_index(ws, servers):
    hold(servers, {"2019-01-01": PAGE, "2021-03-04": PAGE})
    testimony = ask(ws)
    assert (testimony.sentence, testimony.strength) == ("Last archived alive on 2021-03-04", "unconfirmed")
    assert testimony.links == [("Archived alive on 2021-03-04", f"{servers.archive.url}/web/20210304000000/{URL}")]
    assert (testimony.says_alive, len(servers.archive.replays), servers.archive.index_queries) == ([], 2, [])


@pytest.mark.parametrize("excluded", [False, True])
def test_an_archive_that_knows_nothing_is_no_evidence_and_is_not_down(ws, servers, excluded):
    servers.archive.excluded |= {URL} if excluded else set()
    testimony = ask(ws)
    assert (testimony.sentence, testimony.strength, testimony.failed) == ("", "unconfirmed", ())


@pytest.mark.parametrize("timemap", [False, True])
def test_bisection_finds_the_last_good_capture_and_the_first_bad(open_home, servers, timemap):
    days = [date(2019, 1, 1) + timedelta(days=3 * number) for number in range(500)]
    hold(servers, {str(day): PAGE if number <= 137 else PARKED for number, day in enumerate(days)})
    hold(servers, {"2024-01-01": CHALLENGE})
    archive = {"backfill_archive": servers.archive.timemap} if timemap else {}
    testimony = ask(open_home(blocking_evidence="off", **archive))
    assert testimony.sentence == f"Last archived alive on {days[137]}; first archived as parked on {days[138]}"
    assert (testimony.confirmed_by, len(testimony.links)) == (["archive"], 2)
    assert len(servers.archive.replays) <= 13


@pytest.mark.parametrize(
    ("captures", "ours", "expected"),
    [
        ({"2024-05-25": PAGE}, {}, "alive"),
        ({"2024-04-10": PAGE}, {}, "unconfirmed"),
        ({"2024-04-10": PAGE}, {"failing_since": date(2024, 4, 1)}, "alive"),
        ({"2023-04-10": PAGE}, {"failing_since": date(2023, 4, 1)}, "unconfirmed"),
        ({"2024-05-20": PAGE, "2024-05-25": CHALLENGE}, {}, "alive"),
        ({"2024-05-25": PARKED}, {}, "confirmed"),
        ({"2024-05-20": PAGE, "2024-05-25": NOT_FOUND}, {}, "confirmed"),
        ({"2024-05-20": PAGE, "2024-05-25": NOT_FOUND}, {"failing_since": date(2024, 5, 1)}, "alive"),
        ({"2020-01-01": NOT_FOUND, "2021-01-01": PAGE}, {}, "unconfirmed"),
        ({"2017-12-01": PARKED}, {}, "unconfirmed"),
        ({"2020-01-01": NOT_FOUND}, {"last_alive": date(2024, 1, 1)}, "unconfirmed"),
        ({"2020-01-01": PAGE, "2021-01-01": SEIZED, "2022-01-01": PARKED}, {}, "seized"),
    ],
)
def test_what_captures_prove(ws, servers, captures, ours, expected):
    hold(servers, captures)
    testimony = ask(ws, replace(GONE, **ours))
    assert (
        "alive" if testimony.says_alive else "seized" if testimony.may_be_seized else testimony.strength
    ) == expected
    assert (testimony.strength == "confirmed") == (expected == "confirmed")


@pytest.mark.parametrize(("at_listing", "strength"), [({"2018-06-01": PAGE}, "confirmed"), ({}, "unconfirmed")])
def test_a_new_owners_site_is_not_alive(ws, servers, at_listing, strength):
    hold(servers, {**at_listing, "2024-05-25": CASINO})
    testimony = ask(ws, replace(GONE, verdict=Verdict.CHANGED, rule="identity.changed"))
    assert (testimony.says_alive, testimony.strength) == ([], strength)


def test_without_the_index_the_newest_capture_still_counts_and_the_search_is_taken_up_again(ws, servers):
    hold(servers, {"2020-01-01": PAGE, "2022-01-01": PARKED})
    answer = servers.archive.answer
    servers.archive.answer = lambda request: Answer("Sorry", 404) if "cdx" in request.path else answer(request)
    assert ask(ws).sentence == "Archived as parked on 2022-01-01"
    servers.archive.answer = answer
    assert ask(ws).sentence.startswith("Last archived alive on 2020-01-01")


def test_the_capture_at_listing_takes_two_requests_and_may_be_far_off_or_dead(ws, servers):
    held = {
        URL: {"2016-01-01": PARKED, "2018-04-21": PAGE, "2022-01-01": PARKED},
        "http://late.example/": {"2023-01-01": PAGE},
        "http://dead.example/": {"2018-05-02": PARKED},
        "http://unknown.example/": {},
    }
    for url, captures in held.items():
        hold(servers, captures, url)
    questions = [replace(GONE, url=url, verdict=Verdict.LIVE) for url in held] + [Question("http://undated.example/")]
    for _ in range(2):
        found = captures_at_listing(ws, questions).captures
        assert {url: (capture.days_from_listing, capture.is_baseline) for url, capture in found.items()} == {
            URL: (-10, True),
            "http://late.example/": (1706, False),
            "http://dead.example/": (1, False),
        }
    assert found[URL].snapshot.final.body == PAGE.body.encode()
    assert (len(servers.archive.replays), servers.archive.index_queries) == (7, [])
    # The registry was asked meanwhile.
    before = len(servers.registry.asked)
    ask_witnesses(ws, questions)
    assert before == len(servers.registry.asked) == 5


@pytest.mark.parametrize("keep_visiting", [True, False])
def test_purge_removes_the_archived_page_too(ws, servers, keep_visiting):
    add_rows(ws, [{"list_name": "ke", "url": URL}])
    hold(servers, {"2018-04-21": PAGE})
    assert URL in captures_at_listing(ws, [GONE]).captures
    if keep_visiting:
        servers.archive.held.clear()
    purge(ws, URL, keep_visiting=keep_visiting)
    assert captures_at_listing(ws, [GONE]).captures == {}
