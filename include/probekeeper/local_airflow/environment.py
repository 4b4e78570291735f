"""The configuration of the local Airflow, as the variables that its processes read."""

import base64
import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path

from probekeeper.bundled import bundled_folder
from probekeeper.errors import SettingsError

HOST = "127.0.0.1"
USER = "admin"

# Light enough for a laptop. The operator's own AIRFLOW__* variables override these.
_TUNING = {
    "CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
    "CORE__DAGBAG_IMPORT_TIMEOUT": "180",
    "DAG_PROCESSOR__PARSING_PROCESSES": "1",
    "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "600",
    "DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT": "240",
    "DAG_PROCESSOR__PRINT_STATS_INTERVAL": "0",
    "LOGGING__COLORED_CONSOLE_LOG": "False",
    "LOGGING__NAMESPACE_LEVELS": "http.access=WARNING",
    # So that tasks cut off by Ctrl-C go on soon after the next start.
    "CORE__DEFAULT_TASK_RETRY_DELAY": "60",
    "SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "20",
    "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.5",
    # Shards keep every core busy, so the API server may be slow to answer their heartbeats.
    "WORKERS__EXECUTION_API_TIMEOUT": "60",
    # The scheduler may resume a task before the API server has started.
    "WORKERS__EXECUTION_API_RETRIES": "30",
    "WORKERS__EXECUTION_API_RETRY_WAIT_MAX": "5",
    "WORKERS__MIN_HEARTBEAT_INTERVAL": "15",
}


def hostname() -> str:
    """Serves as Airflow's `hostname_callable`. The default asks DNS, and sends the UI there for task logs."""
    return HOST


def address(port: int) -> str:
    return f"http://{HOST}:{port}"


def password(folder: Path) -> str:
    return _secrets(folder / "passwords.json", USER)[USER]


def airflow_environment(folder: Path, port: int, slots: int, variables: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables for Airflow's processes. `slots` is how many tasks may run at once."""
    keys = _secrets(folder / "keys.json", "fernet", "jwt", "api")
    # SQLite gives up on a locked database after 5 seconds, too soon for a machine that the shards keep busy.
    database = f"{folder / 'airflow.db'}?timeout=120"
    # Never taken from the environment: they could point at another Airflow's database, or open this one to the network.
    fixed = {
        "API__BASE_URL": address(port),
        "API__HOST": HOST,
        "API__PORT": str(port),
        "API__SECRET_KEY": keys["api"],
        "API_AUTH__JWT_SECRET": keys["jwt"],
        "CORE__AUTH_MANAGER": "airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager",
        "CORE__DAGS_FOLDER": str(bundled_folder("dags")),
        "CORE__EXECUTION_API_SERVER_URL": f"{address(port)}/execution/",
        "CORE__EXECUTOR": "LocalExecutor",
        "CORE__FERNET_KEY": keys["fernet"],
        "CORE__HOSTNAME_CALLABLE": f"{__name__}.hostname",
        "CORE__LOAD_EXAMPLES": "False",
        "CORE__PLUGINS_FOLDER": str(bundled_folder("plugins")),
        "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "False",
        "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(folder / "passwords.json"),
        "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{database}",
        "DATABASE__SQL_ALCHEMY_CONN_ASYNC": f"sqlite+aiosqlite:///{database}",
        "SCHEDULER__ENABLE_HEALTH_CHECK": "False",
    }
    tuning = {**_TUNING, "CORE__PARALLELISM": str(slots), "CORE__MAX_ACTIVE_TASKS_PER_DAG": str(slots)}
    # Tasks report to the API server over HTTP, which must not go by way of the operator's proxy.
    no_proxy = ",".join(filter(None, [variables.get("no_proxy") or variables.get("NO_PROXY"), HOST]))
    no_proxy = "*" if no_proxy.startswith("*,") else no_proxy
    return {
        **{f"AIRFLOW__{name}": value for name, value in tuning.items()},
        **variables,
        **{f"AIRFLOW__{name}": value for name, value in fixed.items()},
        "AIRFLOW_HOME": str(folder),
        "AIRFLOW_CONFIG": str(folder / "airflow.cfg"),
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
    }


def _secrets(path: Path, *names: str) -> dict[str, str]:
    """Returns the named secrets. They are made once, and kept in a file that only its owner reads."""
    if not path.exists():
        fresh = {name: _new_secret(name) for name in names}
        draft = path.with_suffix(".new")
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            json.dump(fresh, file)
        draft.replace(path)
    try:
        kept = json.loads(path.read_text(encoding="utf-8-sig"))
        return {name: str(kept[name]) for name in names}
    except (ValueError, KeyError, TypeError):
        raise SettingsError(f"{path} is damaged. Fix it, or delete it to get a new one.") from None


def _new_secret(name: str) -> str:
    if name == "fernet":
        return base64.urlsafe_b64encode(secrets.token_bytes(32)).decode()
    return secrets.token_hex(12 if name == USER else 32)
