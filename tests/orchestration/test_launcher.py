import signal
import socket
import sqlite3
import stat
from contextlib import closing

import pytest

from probekeeper.errors import SettingsError
from probekeeper.local_airflow.environment import airflow_environment, password
from tests.support.airflow import LocalAirflow
from tests.support.airflow_api import DAILY
from tests.support.scenes import write_list
from tests.support.services import HOST, sockets_of
from tests.support.web import hang


def test_secrets_are_generated_once_and_kept_private(tmp_path):
    first = password(tmp_path), airflow_environment(tmp_path, 8080, 4, {})
    assert (password(tmp_path), airflow_environment(tmp_path, 8080, 4, {})) == first
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o600}
    (tmp_path / "passwords.json").write_text("{")
    with pytest.raises(SettingsError, match=r"passwords\.json is damaged"):
        password(tmp_path)


def test_the_operator_may_tune_airflow_but_not_expose_it_or_point_it_at_another(tmp_path):
    inherited = {
        "AIRFLOW__CORE__PARALLELISM": "9",
        "AIRFLOW__API__HOST": "0.0.0.0",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": "postgresql://production.example/airflow",
        "NO_PROXY": "intranet.example",
    }
    environment = airflow_environment(tmp_path, 8080, 4, inherited)
    assert environment["AIRFLOW__CORE__PARALLELISM"] == "9"
    assert environment["AIRFLOW__API__HOST"] == HOST
    assert environment["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] == f"sqlite:///{tmp_path}/airflow.db?timeout=120"
    assert environment["NO_PROXY"] == f"intranet.example,{HOST}"


@pytest.mark.slow
def test_a_port_in_use_is_named(cli):
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Cannot listen on port {port}" in cli("airflow", "--port", port, expect=1).stderr


def test_it_prints_a_login_and_lets_nobody_else_in(airflow):
    printed = dict(line.split(":", 1) for line in airflow.log.read_text().splitlines() if ":" in line)
    assert printed["Address"].strip() == airflow.address
    login = {"username": printed["User"].strip(), "password": printed["Password"].strip()}
    anonymous = {"Authorization": None}
    session = airflow.api.session
    assert session.post(f"{airflow.address}/auth/token", json=login, headers=anonymous).ok
    assert session.get(f"{airflow.address}/api/v2/dags", headers=anonymous).status_code == 401


def test_every_part_that_the_home_page_shows_is_healthy(airflow):
    assert {part["status"] for part in airflow.api.get("monitor/health").values()} == {"healthy"}
    assert airflow.api.get("plugins/importErrors")["import_errors"] == []


def test_a_second_airflow_in_one_home_is_refused(airflow):
    assert "already running" in airflow.cli("airflow", expect=1).stderr


@pytest.mark.slow
def test_it_starts_a_cycle_on_loopback_that_ctrl_c_ends_and_the_next_start_resumes(tmp_path):
    lists = write_list(tmp_path / "xx.csv", ["http://hangs.example/"])
    airflow = LocalAirflow(lists, env={"AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False"})
    airflow.web.serve("http://hangs.example/", hang)
    with airflow:
        airflow.api.wait(lambda: airflow.web.requests, "the first fetch")
        runs = airflow.api.get("dags/~/dagRuns")["dag_runs"]
        assert (DAILY, "scheduled", "running") in [(run["dag_id"], run["run_type"], run["state"]) for run in runs]

        sockets = sockets_of(airflow.process.pid)
        assert {found.laddr for found in sockets if found.status == "LISTEN"} == {(HOST, airflow.port)}
        assert {found.raddr.ip for found in sockets if found.raddr} == {HOST}

        # Fails if a process is left.
        airflow.stop(signal.SIGINT)
        assert "Traceback" not in airflow.log.read_text()
        # As if it had been off for longer than a run may take.
        with closing(sqlite3.connect(airflow.home / "airflow/airflow.db")) as database, database:
            database.execute("UPDATE dag_run SET start_date = datetime(start_date, '-30 hours')")

        airflow.web.serve("http://hangs.example/", f"<title>Town news</title><p>{'The council met today. ' * 30}")
        airflow.start().api.finish_publishing(airflow.api.runs(DAILY)[0])
        assert len(airflow.api.runs(DAILY)) == 1
        assert airflow.cli.records("status", "http://hangs.example/")[0]["status"] == "alive"
