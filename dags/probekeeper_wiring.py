"""What the DAGs share: their policy, their asset, and the workspace that a task works in.

Tasks import the package inside their bodies, which keeps parsing quick and free of settings and credentials.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.sdk import Asset, Connection, Context, CronTriggerTimetable
from airflow.sdk.exceptions import AirflowException, AirflowFailException, AirflowNotFoundException
from airflow.sdk.log import mask_secret

if TYPE_CHECKING:
    from probekeeper.workspace import Workspace

log = logging.getLogger("probekeeper.tasks")

CURATED_LISTS = Asset("probekeeper_curated_lists")


def policy(task_hours: float, run_hours: float) -> dict[str, Any]:
    """Returns the arguments for @dag. The first wait before a retry is Airflow's `default_task_retry_delay`."""
    return {
        "catchup": False,
        "max_active_runs": 1,
        "dagrun_timeout": timedelta(hours=run_hours),
        "on_failure_callback": alert_timeout,
        "tags": {"probekeeper"},
        "default_args": {
            "owner": "probekeeper",
            "retries": 3,
            "retry_exponential_backoff": 2,
            "max_retry_delay": timedelta(minutes=30),
            "execution_timeout": timedelta(hours=task_hours),
            "on_failure_callback": alert_failure,
        },
    }


def from_next(cron: str) -> CronTriggerTimetable:
    """Returns a schedule that does not run at once on a new installation, which has no pages yet."""
    return CronTriggerTimetable(cron, timezone="UTC", run_immediately=timedelta(minutes=5))


@contextmanager
def workspace() -> Iterator["Workspace"]:
    """Opens a task's workspace. Shows our errors as plain messages, and retries only where that can help."""
    from probekeeper.errors import InputError, ProbekeeperError, SettingsError, VantageError
    from probekeeper.logs import escape_for_host, escaped
    from probekeeper.operations.connections import open_with_connections, secrets_in_use
    from probekeeper.urls import without_credentials

    escape_for_host()
    try:
        with open_with_connections(_find_connection) as ws:
            for secret in secrets_in_use(ws.settings):
                mask_secret(secret)
            yield ws
    except ProbekeeperError as error:
        is_final = isinstance(error, InputError | SettingsError | VantageError)
        message = escaped(without_credentials(str(error)))
        raise (AirflowFailException if is_final else AirflowException)(message) from None


def alert_failure(context: Context) -> None:
    error = context.get("exception")
    # The text of any other error is unchecked, and could hold a credential.
    cause = str(error) if isinstance(error, AirflowException) else "Its log has the cause."
    _alert(f"{context['dag'].dag_id}.{context['task'].task_id} failed in run {context['run_id']}. {cause}")


def alert_timeout(context: Context) -> None:
    """Alerts when a run times out. That fails no task, so no other alert is sent."""
    if context.get("reason") == "timed_out":
        _alert(f"{context['dag'].dag_id} timed out in run {context.get('run_id')}. See which task did not finish.")


def _alert(message: str) -> None:
    """Sends an alert without opening a workspace, since the settings may be what failed."""
    from probekeeper.operations.connections import webhook_in_connections
    from probekeeper.services import alerts

    alerts.alert_failure(message, webhook_url=webhook_in_connections(_find_connection))


def _find_connection(name: str) -> Connection | None:
    try:
        return Connection.get(name)
    except AirflowNotFoundException:
        return None
