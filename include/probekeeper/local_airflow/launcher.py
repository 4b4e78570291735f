"""Keeps a local Airflow running until it is told to stop.

`airflow standalone` will not do: it serves logs on every interface, and orphans its children on SIGTERM.
"""

import http.client
import json
import logging
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from filelock import FileLock, Timeout

from probekeeper.errors import ConflictError, ServiceError, SettingsError
from probekeeper.local_airflow.environment import HOST, USER, address, airflow_environment, password
from probekeeper.settings import Settings

log = logging.getLogger(__name__)

# They stop in the opposite order, so that tasks can still tell the API server that they were interrupted.
# No task needs the triggerer, but Airflow's home page shows it in red unless it runs.
_COMPONENTS = (
    ["api-server"],
    ["dag-processor"],
    ["triggerer", "--skip-serve-logs"],
    ["scheduler", "--skip-serve-logs"],
)
_START_SECONDS = 600
_STOP_SECONDS = 5
# Lets a release or a weekly task run beside the shards.
_SPARE_SLOTS = 2


def run_airflow(settings: Settings, lists: Sequence[str], port: int, on_ready: Callable[[str], None]) -> None:
    """Runs Airflow until SIGINT, SIGTERM or SIGHUP, then ends its processes. `on_ready` is told how to log in."""
    _require_airflow()
    folder = settings.home / "airflow"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _only_launcher(folder):
        _require_free(port)
        login = f"Address:  {address(port)}\nUser:     {USER}\nPassword: {password(folder)}"
        variables = {**os.environ, "PROBEKEEPER_HOME": str(settings.home)}
        if lists:
            variables["PROBEKEEPER_LIST_SOURCES"] = json.dumps(list(lists))
        slots = (settings.workers or os.cpu_count() or 1) + _SPARE_SLOTS
        _supervise(folder, airflow_environment(folder, port, slots, variables), port, lambda: on_ready(login))


def _supervise(folder: Path, environment: Mapping[str, str], port: int, on_ready: Callable[[], None]) -> None:
    from probekeeper.local_airflow.processes import Component

    def start(arguments: list[str]) -> Component:
        component = Component(arguments, folder, environment)
        stack.callback(component.stop, _STOP_SECONDS)
        return component

    def failure(component: Component) -> ServiceError:
        return ServiceError(f"`airflow {component.name}` failed. Read {component.log}, then start Airflow again.")

    with _stop_signals() as received, ExitStack() as stack:
        log.info("Starting Airflow. Its logs are in %s.", folder / "logs")
        migration = start(["db", "migrate"])
        while migration.process.poll() is None:
            if received:
                return
            time.sleep(0.1)
        # Its process id must not be signalled later, when it may be another's.
        stack.close()
        if migration.process.returncode:
            raise failure(migration)

        components = [start(arguments) for arguments in _COMPONENTS]
        deadline, ready = time.monotonic() + _START_SECONDS, False
        while not received:
            for component in components:
                component.family()
                if component.process.poll() is not None and not received:
                    raise failure(component)
            if not ready and (ready := _is_healthy(port)):
                on_ready()
            if not ready and time.monotonic() > deadline:
                raise ServiceError(f"Airflow did not start in {_START_SECONDS} s. Read the logs in {folder / 'logs'}.")
            time.sleep(1)
        log.info("Stopping Airflow.")


@contextmanager
def _stop_signals() -> Iterator[list[int]]:
    """Notes signals instead of raising, so that a second Ctrl-C cannot cut the stopping short."""
    received: list[int] = []
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # As under nohup.
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, lambda number, _frame: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _is_healthy(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(HOST, port, timeout=2)) as connection:
            connection.request("GET", "/api/v2/monitor/health")
            health = json.load(connection.getresponse())
        return all(
            health[part]["status"] == "healthy" for part in ("metadatabase", "scheduler", "triggerer", "dag_processor")
        )
    except (OSError, http.client.HTTPException, ValueError, KeyError):
        return False


def _require_airflow() -> None:
    try:
        version("apache-airflow-core")
    except PackageNotFoundError:
        raise SettingsError(
            'Airflow 3 is not installed. In a checkout, run `make install` or `pip install ".[airflow]"`.'
        ) from None


@contextmanager
def _only_launcher(folder: Path) -> Iterator[None]:
    try:
        held = FileLock(folder / "launcher.lock").acquire(blocking=False)
    except Timeout:
        raise ConflictError(f"An Airflow is already running in {folder}. Use that one, or stop it first.") from None
    with held:
        yield


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise SettingsError(
            f"Cannot listen on port {port}: {cause}. Choose another with --port, or `make airflow PORT=8081`."
        ) from None
