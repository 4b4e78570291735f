import logging
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import permutations

import pytest
from sqlalchemy import select

from probekeeper.capture.archives.base import Pace
from probekeeper.errors import InputError, ServiceError
from probekeeper.lists.importing import import_lists
from probekeeper.store.schema.observations import captures, urls
from probekeeper.visits import backfill as backfilling
from probekeeper.visits.backfill import backfill, is_web_archive
from probekeeper.visits.statuses import update_statuses
from tests.support.archive_server import ArchiveServer, moment
from tests.support.crawl_server import CommonCrawl
from tests.support.newspapers import cookery_site, page
from tests.support.stand_in import Answer

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_waiting")]

URL = "http://lantern.example/"
END = moment("2021-01-01")


@pytest.fixture
def archive(enter):
    return enter(ArchiveServer())


@pytest.fixture
def write_list(tmp_path):
    def write(listed=(URL,), added="2020-03-10"):
        rows = "".join(f"{url},NEWS,News Media,{added},,\n" for url in listed)
        (path := tmp_path / "xx.csv").write_text(
            f"url,category_code,category_description,date_added,source,notes\n{rows}"
        )
        return str(path)

    return write


@pytest.fixture
def listing(configured, archive, write_list, home):
    def workspace(listed=(URL,), added="2020-03-10", at=home, **settings):
        ws = configured(at, wayback_url=archive.url, **settings)
        import_lists(ws, [write_list(listed, added)])
        return ws

    return workspace


def history(ws):
    update_statuses(ws)
    with ws.db.read() as connection:
        rows = connection.execute(select(captures.c.captured_at, captures.c.verdict).order_by(captures.c.captured_at))
        return {f"{at:%Y-%m-%d}": verdict for at, verdict in rows}


def test_only_services_are_web_archives(workspace):
    assert all(map(is_web_archive, ["wayback", "commoncrawl", "https://archive.example/timemap/link/"]))
    assert not any(map(is_web_archive, ["wayback.warc.gz", "./wayback"]))
    with pytest.raises(InputError, match="Give wayback"):
        backfill(workspace, "waybak", END)


def test_a_capture_a_month_from_a_year_before_listing_up_to_the_date(archive, listing, caplog):
    for day in "2019-02-27", "2019-03-02", "2019-03-20", "2020-06-05", "2020-06-06", "2020-07-16":
        archive.add(URL, day, page())
    ws = listing()
    with caplog.at_level(logging.INFO):
        assert backfill(ws, "wayback", moment("2020-07-15")).captures == 2
    assert history(ws) == {"2019-03-02": "live", "2020-06-05": "live"}
    assert "1 index queries and up to 17 captures" in caplog.text
    backfill(ws, "wayback", END)
    backfill(ws, "wayback", END)
    assert list(history(ws))[2:] == ["2020-07-16"]
    assert (len(archive.index_queries), len(archive.replays)) == (1, 3)


def test_the_index_is_extended_for_a_date_well_after_it_was_read(archive, listing):
    archive.add(URL, "2020-05-05", page())
    ws = listing()
    for today, queries in ("2020-06-01", 1), ("2020-06-03", 1), ("2020-09-01", 2):
        ws.clock_offset = moment(today) - datetime.now(UTC)
        backfill(ws, "wayback", moment("2030-01-01"))
        assert len(archive.index_queries) == queries
        archive.add(URL, "2020-08-08", page())
    assert list(history(ws)) == ["2020-05-05", "2020-08-08"]


def test_a_row_whose_date_is_unclear_gets_the_year_before_the_date_asked(archive, listing):
    for day in "2018-06-01", "2019-06-01", "2020-06-01":
        archive.add(URL, day, page())
    ws = listing(added="01/02/2020")
    backfill(ws, "wayback", END)
    assert list(history(ws)) == ["2020-06-01"]
    backfill(ws, "wayback", moment("2020-01-01"))
    assert list(history(ws)) == ["2019-06-01", "2020-06-01"]


def test_faults_and_exclusions_leave_no_trace_and_are_not_asked_again(archive, listing):
    archive.add(URL, "2020-04-01", broken=True)
    archive.add(URL, "2020-04-02", page())
    archive.add(URL, "2020-05-01", broken=True)
    archive.add("http://excluded.example/", "2020-06-01", page())
    archive.excluded.add("http://excluded.example/")
    ws = listing([URL, "http://excluded.example/", "http://never-seen.example/", "http://router.lan/"])
    backfill(ws, "wayback", END)
    assert history(ws) == {"2020-04-02": "live"}
    assert len(archive.index_queries) == 3
    archive.requests.clear()
    backfill(ws, "wayback", END)
    assert not archive.requests


def test_an_outage_is_reported_and_the_next_run_goes_on_from_there(archive, listing):
    for month in range(4, 8):
        archive.add(URL, f"2020-0{month}-01", page())
    ws, healthy = listing(), archive.answer
    archive.answer = lambda request: Answer("", 429) if "/202006" in request.target else healthy(request)
    with pytest.raises(ServiceError, match="1 of 1 URLs are left"):
        backfill(ws, "wayback", END)
    assert len(history(ws)) == 2
    archive.answer = healthy
    archive.requests.clear()
    backfill(ws, "wayback", END)
    assert (len(history(ws)), len(archive.requests)) == (4, 2)


def test_one_url_that_the_archive_chokes_on_stops_no_other(archive, listing, caplog):
    archive.add(URL, "2020-04-01", page())
    healthy = archive.answer
    archive.answer = lambda request: Answer("", 504) if "huge" in request.target else healthy(request)
    done = backfill(listing(["http://huge.example/", URL]), "wayback", END)
    assert (done.captures, done.unfinished) == (1, 1)
    assert "HTTP 504" in caplog.text


def test_refusing_most_urls_is_a_failure_and_a_hopeless_few_are_not(archive, listing):
    ws, healthy = listing([f"http://site{number}.example/" for number in range(10)]), archive.answer
    archive.answer = lambda request: Answer("Forbidden", 403)
    for _retry in range(2):
        with pytest.raises(ServiceError, match="10 of 10 URLs are left"):
            backfill(ws, "wayback", END)
    archive.answer = lambda request: Answer("Forbidden", 403) if "site0" in request.target else healthy(request)
    assert [backfill(ws, "wayback", END).urls for _run in range(2)] == [9, 0]


def sites(count):
    return [f"http://site{number:03}.example/" for number in range(count)]


@pytest.mark.parametrize("answered", [0, 40])
def test_a_ban_ends_the_run_at_once_and_as_a_failure(archive, listing, answered):
    ws, healthy = listing(sites(60)), archive.answer
    archive.answer = lambda request: healthy(request) if len(archive.requests) <= answered else Answer("", 403)
    with pytest.raises(ServiceError, match="blocked our address"):
        backfill(ws, "wayback", END)
    assert len(archive.requests) < answered + 10


def test_a_few_urls_that_are_always_refused_are_no_ban(archive, listing):
    ws, healthy = listing(sites(70)), archive.answer
    archive.answer = lambda request: Answer("", 403) if "0.example" in request.target else healthy(request)
    assert [backfill(ws, "wayback", END).unfinished for _run in range(2)] == [7, 7]


@pytest.mark.parametrize("by_timemap", [False, True])
def test_publishers_whose_index_needs_a_login_are_finished_with(archive, listing, by_timemap):
    archive.answer = lambda _: Answer("<p>This type of CDX query requires authorization.</p>", 403)
    ws, name = listing(sites(12)), archive.timemap if by_timemap else "wayback"
    assert [backfill(ws, name, END).urls for _run in range(2)] == [12, 0]


def test_a_short_outage_loses_no_url(archive, listing):
    archive.add(URL, "2020-04-01", page())
    archive.script += [Answer("", 503)] * 5
    assert backfill(listing(), "wayback", END).captures == 1


def test_shards_share_out_the_urls(archive, listing):
    listed = [f"http://site{number}.example/" for number in range(8)]
    ws = listing(listed)
    done = [backfill(ws, "wayback", END, shard, 2).urls for shard in range(2)]
    assert sorted(archive.index_queries) == listed
    assert min(done) > 0


def eventful_past(archive):
    archive.add(URL, "2019-06-01", cookery_site())
    archive.add(URL, "2020-02-01", page())
    # The first date falls between this redirect and the capture of its target.
    archive.add(URL, "2020-04-10", status=302, location=f"{URL}front")
    archive.add(URL, "2020-04-12", page())
    archive.add(f"{URL}front", "2020-04-20", page())
    archive.add(URL, "2020-06-01", broken=True)
    archive.add(URL, "2020-06-20", page())
    archive.add(URL, "2020-09-01", "<h1>Not Found</h1>", 404)
    dates = [moment(day) for day in ("2020-04-15", "2020-06-10", "2020-12-01")]
    alive = dict.fromkeys(["2019-06-01", "2020-02-01", "2020-04-10", "2020-06-20"], "live")
    return dates, alive | {"2020-09-01": "gone"}


def test_dates_give_the_same_history_in_any_order(archive, listing, tmp_path):
    dates, expected = eventful_past(archive)
    for number, order in enumerate(permutations(dates)):
        ws = listing(at=tmp_path / str(number))
        backfill(ws, "wayback", order[0])
        assert max(history(ws)) <= f"{order[0]:%Y-%m-%d}"
        for until in order[1:]:
            backfill(ws, "wayback", until)
        assert history(ws) == expected


def test_dates_can_run_at_once(archive, any_workspace, write_list):
    dates, expected = eventful_past(archive)
    ws = any_workspace
    ws.settings = ws.settings.model_copy(update={"wayback_url": archive.url})
    import_lists(ws, [write_list()])
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda until: backfill(ws, "wayback", until), dates))
    assert history(ws) == expected
    assert len(archive.index_queries) == 1


def test_the_baseline_is_the_site_as_it_was_when_listed(archive, listing):
    for day, body in ("2019-06-01", cookery_site()), ("2020-02-01", page()), ("2020-08-01", page()):
        archive.add(URL, day, body)
    ws = listing()
    backfill(ws, "wayback", END)
    assert set(history(ws).values()) == {"live"}
    with ws.db.read() as connection:
        assert connection.scalar(select(urls.c.baseline_from)) == moment("2020-02-01")


def test_common_crawl_is_asked_only_about_the_crawls_that_a_date_needs(enter, listing):
    crawls = enter(CommonCrawl())
    for day in "2018-01-05", "2020-01-05", "2020-02-05", "2020-03-05":
        crawls.add(URL, day, page())
    ws = listing(**crawls.settings)
    backfill(ws, "commoncrawl", moment("2020-02-10"))
    assert list(history(ws)) == ["2020-01-05", "2020-02-05"]
    backfill(ws, "commoncrawl", END)
    assert len(history(ws)) == 3
    assert sum(request.path.endswith("-index") for request in crawls.requests) == 3


def test_the_forecast_follows_the_slower_limit():
    tasks = [backfilling._Task(number, URL, None, END, 10, True, 0) for number in range(32_119)]
    assert "about 22 hours" in backfilling._forecast(tasks, Pace(2.5, 0.125), "wayback", 1)


@pytest.mark.parametrize("by_timemap", [False, True])
def test_run_finds_an_old_death_in_the_archive(archive, cli, write_list, by_timemap):
    archive.add(URL, "2020-02-01", page())
    for day in "2020-09-01", "2020-10-01", "2020-11-01":
        archive.add(URL, day, "<h1>Not Found</h1>", 404)
    cli.env["PROBEKEEPER_WAYBACK_URL"] = archive.url
    done = cli("run", write_list(), "--archive", archive.timemap if by_timemap else "wayback", "--as-of", "2020-11-15")
    assert "at the archive's rate limits" in done.stderr
    assert [record["status"] for record in cli.records("status", URL)] == ["dead"]
