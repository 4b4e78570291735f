"""A client for Airflow's REST API."""

from urllib.parse import quote

import requests

from tests.support.services import wait_for

DAILY = "probekeeper_daily"
PUBLISH = "probekeeper_publish"
AUDIT = "probekeeper_audit"
JOB = "probekeeper_review_job"
DAGS = (
    JOB,
    DAILY,
    PUBLISH,
    AUDIT,
    "probekeeper_topics",
    "probekeeper_harvest",
    "probekeeper_report",
    "probekeeper_maintenance",
)
PATIENCE = 420


class AirflowApi:
    """`session` is logged in, and `token` is what the UI keeps in its `_token` cookie."""

    def __init__(self, address, user, password):
        self.address = address
        self.session = requests.Session()
        self.session.trust_env = False
        reply = self.session.post(f"{address}/auth/token", json={"username": user, "password": password}, timeout=120)
        reply.raise_for_status()
        self.token = reply.json()["access_token"]
        self.session.headers["Authorization"] = f"Bearer {self.token}"

    def call(self, method, path, body=None, **query):
        def answer():
            reply = self.session.request(method, f"{self.address}/api/v2/{path}", json=body, params=query, timeout=120)
            # On SQLite, Airflow undoes a new backfill that meets the scheduler's write, and leaves it to be sent again.
            return None if reply.status_code == 503 and "Database is locked" in reply.text else [reply]

        [reply] = self.wait(answer, f"Airflow's database to be free for {path}")
        assert reply.ok, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def wait(self, condition, what):
        return wait_for(condition, what, PATIENCE, pause=1)

    def wait_for_dags(self):
        def loaded():
            assert not (errors := self.get("importErrors")["import_errors"]), errors
            return {dag["dag_id"] for dag in self.get("dags")["dags"]} >= set(DAGS)

        self.wait(loaded, "the DAGs to load")

    def unpause(self, dag_id):
        self.call("PATCH", f"dags/{dag_id}", {"is_paused": False})

    def await_triggers(self):
        """Unpauses the daily and publishing DAGs, with today's scheduled run marked as done before it can start."""
        daily = self.get(f"dags/{DAILY}")
        if daily["is_paused"]:
            today = self.call("POST", f"dags/{DAILY}/dagRuns", {"logical_date": daily["next_dagrun_logical_date"]})
            self.call("PATCH", _path(today), {"state": "success"})
            self.unpause(DAILY)
            self.unpause(PUBLISH)

    def runs(self, dag_id):
        return self.get(f"dags/{dag_id}/dagRuns", order_by="id", limit=100)["dag_runs"]

    def trigger(self, dag_id, logical_date=None, **params):
        self.unpause(dag_id)
        return self.call("POST", f"dags/{dag_id}/dagRuns", {"logical_date": logical_date, "conf": params})

    def finish(self, run, expect="success"):
        """Waits for the run to end, and shows the logs of its tasks if it ends otherwise than expected."""

        def ended():
            now = self.get(_path(run))
            return now if now["state"] in ("success", "failed") else None

        done = self.wait(ended, _path(run))
        assert done["state"] == expect, self.logs(run)[-8000:]
        return done

    def tasks(self, run):
        return self.get(f"{_path(run)}/taskInstances", limit=100)["task_instances"]

    def result(self, run, task_id):
        return self.get(f"{_path(run)}/taskInstances/{task_id}/xcomEntries/return_value")["value"]

    def logs(self, run):
        """The last try of each task, as the UI shows it; those that failed come last."""
        return "\n".join(
            str(line)
            for task in sorted(self.tasks(run), key=lambda task: task["state"] == "failed")
            if task["try_number"]
            for line in self.get(
                f"{_path(run)}/taskInstances/{task['task_id']}/logs/{task['try_number']}", map_index=task["map_index"]
            )["content"]
        )

    def finish_publishing(self, run, expect="success"):
        """Waits for a run, and for the run of the publishing DAG that its asset event starts. Returns the latter."""
        self.finish(run, expect)

        def consumer():
            # Only runs that have ended: Airflow answers 500 when asked for an event whose run is still queued.
            newest = self.get(f"dags/{PUBLISH}/dagRuns", state=["success", "failed"], order_by="-id", limit=2)
            for ended in newest["dag_runs"]:
                events = self.get(f"{_path(ended)}/upstreamAssetEvents")["asset_events"]
                if run["dag_run_id"] in [event["source_run_id"] for event in events]:
                    return ended
            return None

        return self.finish(self.wait(consumer, "the asset to start the publishing DAG"))

    def run_cycle(self, **params):
        run = self.trigger(DAILY, **params)
        self.finish_publishing(run)
        return run


def _path(run):
    return f"dags/{run['dag_id']}/dagRuns/{quote(run['dag_run_id'], safe='')}"
