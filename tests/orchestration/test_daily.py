"""A real scheduler drives the daily and the publishing DAG."""

import json

from sqlalchemy import make_url

from probekeeper.publish.steps import publish, roll_back
from tests.support.airflow_api import DAILY, PUBLISH
from tests.support.known_sites import latest_release, serve_made_up_sites
from tests.support.scenes import numbered, site_page, write_list
from tests.support.web import reset
from tests.support.webhook import webhook


def test_the_dead_leave_a_folder_on_the_third_strike_and_the_challenged_stay(airflow, tmp_path):
    sites = serve_made_up_sites(airflow.web)
    airflow.configure(list_sources=[write_list(tmp_path / "xx.csv", sites.all)])

    for cycle in (1, 2, 3):
        airflow.web.requests.clear()
        airflow.api.run_cycle()
        assert set(airflow.web.urls) >= set(sites.all)
        listed = latest_release(lambda key: (tmp_path / "published" / key).read_bytes())[1]
        assert listed == (sites.all if cycle < 3 else sites.staying)

    verdicts = {record["url"]: record["verdict"] for record in airflow.cli.records("status", *sites.all)}
    assert {verdicts[url] for url in sites.challenged} == {"unknown"}
    assert {verdicts[url] for url in sites.parked} == {"parked"}
    assert {verdicts[url] for url in sites.missing} == {"gone"}

    unchanged, forced = (airflow.api.finish(airflow.api.trigger(PUBLISH, force=force)) for force in (False, True))
    assert [airflow.api.result(run, "release")["is_new"] for run in (unchanged, forced)] == [False, True]


def test_connections_give_postgresql_and_s3_and_are_never_logged(airflow, postgres_url, s3, tmp_path):
    urls = [f"http://site{number}.example/" for number in range(12)]
    for url in urls:
        airflow.web.serve(url, f"<title>News from {url}</title><p>{'The council met again today. ' * 30}")
    published, snapshots, database = s3.new_bucket(), s3.new_bucket(), make_url(postgres_url)
    airflow.configure(published=published, snapshots=snapshots)
    for connection in (
        {"connection_id": "probekeeper_database", "conn_type": "postgres", "login": database.username}
        | {"password": database.password, "host": database.host, "port": database.port, "schema": database.database},
        {"connection_id": "probekeeper_s3", "conn_type": "aws", "login": s3.access_key, "password": s3.secret_key}
        | {"extra": json.dumps({"endpoint_url": s3.endpoint, "region_name": "us-east-1"})},
    ):
        airflow.api.call("POST", "connections", connection)

    run = airflow.api.trigger(DAILY, lists=[str(write_list(tmp_path / "xx.csv", urls))], shards=3)
    release = airflow.api.finish_publishing(run)

    assert [task["map_index"] for task in airflow.api.tasks(run) if task["task_id"] == "snapshot"] == [0, 1, 2]
    assert sorted(url for url in airflow.web.urls if url in urls) == sorted(urls)
    assert latest_release(s3.reader(published))[1] == urls
    assert s3.client().list_objects_v2(Bucket=snapshots.removeprefix("s3://"))["KeyCount"]
    assert not (tmp_path / "probekeeper.db").exists()
    logs = airflow.api.logs(run) + airflow.api.logs(release)
    logs += "".join(path.read_text() for path in (airflow.home / "airflow/logs").rglob("*.log"))
    assert "Read 12 rows" in logs
    assert "URLs visited: " in logs
    assert "Published a release" in logs
    assert database.password not in logs
    assert s3.secret_key not in logs


def test_a_fault_in_our_network_fails_at_once_and_alerts(airflow, tmp_path):
    urls = [f"http://cut-off{number}.example/" for number in range(40)]
    for url in urls:
        airflow.web.serve(url, reset)
    with webhook() as (webhook_url, alerts):
        airflow.configure(list_sources=[write_list(tmp_path / "xx.csv", urls)], webhook_url=webhook_url)
        run = airflow.api.finish(airflow.api.trigger(DAILY), expect="failed")
        (sync,) = (task for task in airflow.api.tasks(run) if task["task_id"] == "sync")
        assert (sync["state"], sync["try_number"]) == ("failed", 1)
        airflow.api.wait(lambda: len(alerts) >= 2, "the alerts")

    assert [alert["event"] for alert in alerts] == ["guard_tripped", "cycle_failed"]
    assert f"{DAILY}.sync failed" in alerts[1]["text"]
    assert "our own network" in alerts[1]["text"]
    assert not (tmp_path / "published" / "latest.json").exists()


def test_work_that_was_not_done_ends_red_with_an_alert(airflow, tmp_path):
    api, urls = airflow.api, numbered(2)
    for url in urls:
        airflow.web.serve(url, site_page(url))
    (folder := tmp_path / "lists").mkdir()
    write_list(folder / "xx.csv", urls)
    (folder / "yy.csv").write_bytes(bytes(range(256)) * 4)

    def assert_red(run, task_id, cause):
        api.finish(run, expect="failed")
        failed = [(task["task_id"], task["try_number"]) for task in api.tasks(run) if task["state"] == "failed"]
        assert failed == [(task_id, 1)]
        (alert,) = api.wait(lambda: [alert for alert in alerts if run["dag_run_id"] in alert["text"]], "the alert")
        assert (alert["event"], cause in alert["text"]) == ("cycle_failed", True), alert

    with webhook() as (webhook_url, alerts):
        airflow.configure(list_sources=[folder], webhook_url=webhook_url)
        run = api.trigger(DAILY)
        assert_red(run, "check_lists", "yy.csv")
        api.finish_publishing(run, expect="failed")
        assert latest_release(lambda key: (tmp_path / "published" / key).read_bytes())[1] == urls

        with airflow.workspace() as ws:
            publish(ws, force=True)
            roll_back(ws, "previous")
        assert_red(api.trigger(PUBLISH, force=True), "release", "probekeeper resume")

        airflow.configure(webhook_url=webhook_url, strkes=3)
        assert_red(api.trigger(PUBLISH), "release", "Did you mean strikes?")
