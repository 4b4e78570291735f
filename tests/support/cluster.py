"""The topology of docker-compose.yaml as plain processes, with the settings and commands read from that file.

What differs: addresses are on loopback, paths are in the checkout, waits are shorter, the DAGs start paused, and
workers serve no logs, since Airflow would serve them on every interface.
"""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import requests

from tests.support.airflow import QUICK_AIRFLOW, plain_environment, write_settings
from tests.support.airflow_api import PATIENCE, AirflowApi
from tests.support.services import HOST, ROOT, S3, Postgres, Redis, free_port, kill_family, need_program, wait_for
from tests.support.web import Web

_DIFFERENCES = {
    **QUICK_AIRFLOW,
    "AIRFLOW__API__HOST": HOST,
    "AIRFLOW__CORE__HOSTNAME_CALLABLE": "probekeeper.local_airflow.environment.hostname",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "25",
    "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT_DETECTION_INTERVAL": "2",
    # One shard each, so that both workers get one.
    "AIRFLOW__CELERY__WORKER_CONCURRENCY": "1",
}


def compose_config(env_file):
    command = [need_program("docker-compose"), "--env-file", env_file, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": os.defpath}, capture_output=True, text=True)


def read_compose(folder):
    """The file as Compose understands it, with secrets generated as `make secrets` does."""
    subprocess.run([sys.executable, ROOT / "scripts/write_secrets.py", folder / ".env"], check=True)
    done = compose_config(folder / ".env")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace("$$", "$"))


class Cluster(ExitStack):
    """Each process has a home of its own, as each container does."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.compose = read_compose(folder)
        self.services = self.compose["services"]
        self.port = free_port()
        self.processes = {}

    def start(self):
        postgres = self.services["postgres"]["environment"]
        self.postgres = self.enter_context(Postgres(postgres["POSTGRES_USER"], postgres["POSTGRES_PASSWORD"]))
        self.database_url = self.postgres.new_database(postgres["POSTGRES_DB"])
        self.redis = self.enter_context(Redis(self.services["redis"]["command"][-1]))
        self.s3 = self.enter_context(S3(json.loads(self.compose["configs"]["s3_identities"]["content"])["identities"]))
        self.web = self.enter_context(Web())

        assert self._start("prepare").wait(PATIENCE) == 0, self.logs()
        for service in ("api-server", "scheduler", "dag-processor", "triggerer"):
            self._start(service)
        for number in range(self.services["worker"]["scale"]):
            self.start_worker(f"worker{number}")
        wait_for(self._is_up, "the API server", PATIENCE, pause=1)
        password = self.services["api-server"]["environment"]["ADMIN_PASSWORD"]
        self.api = AirflowApi(f"http://{HOST}:{self.port}", "admin", password)
        self.api.wait_for_dags()

    def start_worker(self, name):
        self._start("worker", name, "--skip-serve-logs", "--celery-hostname", name)

    def configure(self, **settings):
        for name in self.processes:
            write_settings(self.folder / name / "state", settings)

    def check_health(self, service, name=None):
        kind, *test = map(self._localise, self.services[service]["healthcheck"]["test"])
        command = ["sh", "-c", test[0].replace("$(hostname)", name)] if kind == "CMD-SHELL" else test
        environment = self._environment(service, name or service)
        return subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)

    def logs(self):
        return "".join(path.read_text(errors="replace") for path in sorted(self.folder.rglob("*.log")))

    def _is_up(self):
        for name, process in self.processes.items():
            assert process.poll() in (None, 0), (self.folder / name / "output.log").read_text()[-5000:]
        try:
            return requests.get(f"http://{HOST}:{self.port}/api/v2/monitor/health", timeout=60).ok
        except requests.ConnectionError:
            return False

    def _start(self, service, name=None, *arguments):
        name = name or service
        home = self.folder / name
        (home / "airflow").mkdir(parents=True, exist_ok=True)
        write_settings(home / "state", {})
        command = [*map(self._localise, self.services[service]["command"]), *arguments]
        with (home / "output.log").open("ab") as log:
            self.processes[name] = subprocess.Popen(
                command, cwd=home, env=self._environment(service, name), stdout=log, stderr=log
            )
        self.callback(kill_family, self.processes[name])
        return self.processes[name]

    def _environment(self, service, name):
        return {
            **plain_environment(),
            **self.web.env,
            **{key: self._localise(value) for key, value in self.services[service]["environment"].items()},
            **_DIFFERENCES,
            "AIRFLOW__API__PORT": str(self.port),
            # Stands in for the workers' log servers.
            "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(self.folder / "logs"),
            "AIRFLOW_HOME": str(self.folder / name / "airflow"),
            "PROBEKEEPER_HOME": str(self.folder / name / "state"),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }

    def _localise(self, text):
        for inside, outside in {
            "postgres:5432": f"{HOST}:{self.postgres.port}",
            "redis:6379": f"{HOST}:{self.redis.port}",
            "s3:8333": f"{HOST}:{self.s3.port}",
            "api-server:8080": f"{HOST}:{self.port}",
            f"{HOST}:8080": f"{HOST}:{self.port}",
            "/opt/probekeeper": str(ROOT),
        }.items():
            text = text.replace(inside, outside)
        return text
