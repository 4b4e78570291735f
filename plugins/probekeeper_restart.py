"""Gives each unfinished run its time again when a scheduler starts.

Airflow counts a run's limit from its start, so it would fail a run for the hours in which Airflow itself was off.
"""

import sys
from datetime import UTC, datetime
from typing import Any

from airflow.listeners import hookimpl
from airflow.plugins_manager import AirflowPlugin


class RestartListener:
    @hookimpl
    def on_starting(self, component: Any) -> None:
        # Every task and component calls this, and a job does not know its kind yet.
        if type(component).__name__ != "Job" or "scheduler" not in sys.argv:
            return
        from airflow.models import DagRun
        from airflow.utils.session import create_session
        from sqlalchemy import update

        unfinished = DagRun.state == "running", DagRun.dag_id.startswith("probekeeper_", autoescape=True)
        with create_session() as session:
            session.execute(update(DagRun).where(*unfinished).values(start_date=datetime.now(UTC)))


class ProbekeeperRestartPlugin(AirflowPlugin):
    name = "probekeeper_restart"
    listeners = [RestartListener()]
