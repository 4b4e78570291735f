"""Runs of the daily DAG for past dates, through a real Airflow's REST API."""

import pytest
from sqlalchemy import select

from probekeeper.store.schema.observations import captures, urls
from probekeeper.workspace import Workspace
from tests.support.airflow_api import DAILY, PUBLISH
from tests.support.archive_server import ArchiveServer
from tests.support.cli import Cli
from tests.support.known_sites import latest_release
from tests.support.scenes import write_list

NEWS, LAPSED = "http://news.example/", "http://lapsed.example/"
PAGE = f"<title>Town news</title><p>{'The council met again today about the new harbour. ' * 30}"


@pytest.fixture
def archive():
    with ArchiveServer() as archive:
        for date in ("2023-12-15", "2024-05-15", "2024-06-01T00:30", "2024-07-15"):
            archive.add(NEWS, date, PAGE)
        archive.add(LAPSED, "2023-12-15", PAGE)
        for date in ("2024-04-15", "2024-05-15", "2024-06-02T00:30"):
            archive.add(LAPSED, date, "<title>Not found</title>", 404)
        yield archive


def archived_history(ws):
    query = select(urls.c.url, captures.c.captured_at, captures.c.verdict).join(urls, urls.c.id == captures.c.url_id)
    with ws, ws.db.read() as connection:
        rows = connection.execute(query.where(captures.c.origin == "wayback"))
        return sorted((url, f"{at:%Y-%m-%d}", verdict) for url, at, verdict in rows)


def test_three_dates_read_the_archive_and_latest_never_moves_back(airflow, archive, tmp_path):
    lists = write_list(tmp_path / "xx.csv", [NEWS, LAPSED])
    airflow.configure(list_sources=[lists], wayback_url=archive.url)
    for url in (NEWS, LAPSED):
        airflow.web.serve(url, PAGE)
    airflow.cli("run", lists, env=airflow.web.env)
    airflow.web.requests.clear()

    def latest():
        return latest_release(lambda key: (tmp_path / "published" / key).read_bytes())

    before, _ = latest()
    earlier_releases = len(airflow.api.runs(PUBLISH))
    dates = {"from_date": "2024-05-31T00:00:00Z", "to_date": "2024-06-02T23:00:00Z"}
    airflow.api.call("POST", "backfills", {"dag_id": DAILY, **dates, "run_backwards": True, "max_active_runs": 2})
    runs = [run for run in airflow.api.runs(DAILY) if run["run_type"] == "backfill"]
    assert len(runs) == 3
    for run in runs:
        airflow.api.finish(run)
    # A manual run for a date before all three, which finishes after them.
    airflow.api.finish_publishing(airflow.api.trigger(DAILY, logical_date="2024-04-20T00:00:00Z"))

    assert airflow.web.requests == []
    assert sorted(archive.index_queries) == [LAPSED, NEWS]
    history = archived_history(airflow.workspace())
    assert history == [
        (LAPSED, "2023-12-15", "live"),
        (LAPSED, "2024-04-15", "gone"),
        (LAPSED, "2024-05-15", "gone"),
        (LAPSED, "2024-06-02", "gone"),
        (NEWS, "2023-12-15", "live"),
        (NEWS, "2024-05-15", "live"),
        (NEWS, "2024-06-01", "live"),
    ]
    assert latest() == (before, [NEWS, LAPSED])
    assert {run["state"] for run in airflow.api.runs(PUBLISH)[earlier_releases:]} == {"success"}

    in_order = Cli(tmp_path / "in-order")
    for date in ("2024-05-31", "2024-06-01", "2024-06-02"):
        in_order("run", lists, "--archive", "wayback", "--as-of", date, env={"PROBEKEEPER_WAYBACK_URL": archive.url})
    assert archived_history(Workspace.open(in_order.home)) == history
