"""A real local Airflow, started by `probekeeper airflow`. Tests share one through the `airflow` fixture.

def test_something(airflow):
    airflow.web.serve("http://news.example/", "<title>News</title>")  # its proxy
    airflow.configure(list_sources=[path])  # its probekeeper.toml, with stores that are this test's own
    airflow.api.run_cycle()
    airflow.cli("status")  # or airflow.workspace()
    airflow.login("viewer").session.get(f"{airflow.address}/...")
"""

import contextlib
import json
import os
import signal
from functools import cached_property

from probekeeper.workspace import Workspace
from tests.support.airflow_api import AirflowApi
from tests.support.cli import COMMAND, Cli
from tests.support.offline import offline_variables
from tests.support.services import HOST, Service, family_of, is_alive
from tests.support.web import Web

# Three cycles in a row are three strikes, and nothing waits on a browser, a model or an outside service.
QUICK_SETTINGS = {
    "strike_gap_days": 0,
    "strike_span_days": 0,
    "max_visit_days": 0,
    "host_delay": 0,
    "blocking_evidence": "off",
    "browser": "off",
    "embedding_model": "off",
}
QUICK_AIRFLOW = {
    "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "True",
    "AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY": "1",
    "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
}


def write_settings(home, settings):
    """Settings go in the file, which tasks read afresh, with the offline addresses as their defaults."""
    offline = {
        name.removeprefix("PROBEKEEPER_").lower(): value
        for name, value in offline_variables().items()
        if name.startswith("PROBEKEEPER_")
    }
    values = {**offline, **QUICK_SETTINGS, **settings}
    home.mkdir(parents=True, exist_ok=True)
    lines = (f"{name} = {json.dumps(value, default=str)}\n" for name, value in values.items())
    (home / "probekeeper.toml").write_text("".join(lines))


def plain_environment():
    """This process's environment without anything that would configure the product or Airflow."""
    kept = {name: text for name, text in os.environ.items() if not name.startswith(("PROBEKEEPER_", "AIRFLOW", "AWS_"))}
    return {**kept, "AWS_EC2_METADATA_DISABLED": "true"}


class LocalAirflow(Service):
    def __init__(self, *lists, env=()):
        super().__init__()
        self.lists = lists
        self.home = self.folder / "home"
        self.address = f"http://{HOST}:{self.port}"
        self.cli = Cli(self.home)
        self._stack = contextlib.ExitStack()
        self.web = self._stack.enter_context(Web())
        self._stores = {}
        self.configure()
        users = {"AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,viewer:viewer"}
        self.popen_options = {"env": {**plain_environment(), **self.web.env, **QUICK_AIRFLOW, **users, **dict(env)}}

    def command(self):
        self.log.write_text("")
        return [*COMMAND, "--home", self.home, "airflow", *self.lists, "--port", str(self.port)]

    def is_ready(self):
        if "Password:" not in self.log.read_text():
            return False
        self.api.wait_for_dags()
        self.api.await_triggers()
        return True

    def login(self, user="admin"):
        """`user` is admin or viewer."""
        return AirflowApi(self.address, user, json.loads((self.home / "airflow/passwords.json").read_text())[user])

    @cached_property
    def api(self):
        return self.login()

    def configure(self, **settings):
        """Replaces the settings. They hold from the next task on."""
        write_settings(self.home, {**self._stores, **settings})

    def workspace(self):
        return Workspace.open(self.home)

    def begin_test(self, folder):
        self._stores = {
            "database_url": f"sqlite:///{folder / 'probekeeper.db'}",
            "snapshots": folder / "snapshots",
            "published": folder / "published",
        }
        self.web.requests.clear()
        self.configure()

    def end_test(self):
        def busy():
            return self.api.get("dags/~/dagRuns", state=["queued", "running"])["total_entries"]

        # pytest shows this if the test failed.
        for log in self.home.glob("airflow/logs/*.log"):
            print(*(line[:1000] for line in log.read_text().splitlines() if "[error" in line), sep="\n")
        self.api.wait(lambda: not busy(), "the last runs to end")
        for connection in self.api.get("connections")["connections"]:
            self.api.call("DELETE", f"connections/{connection['connection_id']}")

    def stop(self, number=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            family = family_of(self.process.pid)
            self.process.send_signal(number)
            assert self.process.wait(120) == 0, self.log.read_text()
            orphans = list(filter(is_alive, family))
            for orphan in orphans:
                orphan.kill()
            assert orphans == []

    def close(self):
        super().close()
        self._stack.close()
