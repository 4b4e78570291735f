"""Takes credentials from Airflow's connections, for the DAGs and the plugin. Each is optional."""

import os
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from pydantic import SecretStr
from sqlalchemy import URL

from probekeeper.errors import SettingsError
from probekeeper.settings import Settings, load_settings
from probekeeper.workspace import Workspace

DATABASE = "probekeeper_database"
S3 = "probekeeper_s3"
SECRETS = "probekeeper_secrets"


class Connection(Protocol):
    host: str | None
    port: int | None
    schema: str | None
    login: str | None
    password: str | None

    @property
    def extra_dejson(self) -> dict[str, Any]: ...


class _S3Settings(Settings):
    """Carries a connection's keys. In the environment, every other plugin and child process would get them."""

    login: dict[str, SecretStr]

    def s3_login(self) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in self.login.items()}


def open_with_connections(find: Callable[[str], Connection | None]) -> Workspace:
    """Opens the workspace. A connection wins over variables and the settings file."""
    overrides: dict[str, Any] = {}
    if secrets := find(SECRETS):
        overrides.update(secrets.extra_dejson)
        if unknown := sorted(set(overrides) - set(Settings.model_fields) | {"home"} & set(overrides)):
            raise SettingsError(f"The connection {SECRETS} cannot set {unknown[0]}. docs/settings.md lists the names.")
    if database := find(DATABASE):
        overrides["database_url"] = _database_url(database)
    if not (s3 := find(S3)):
        return Workspace.open(**overrides)
    if endpoint := s3.extra_dejson.get("endpoint_url"):
        overrides["s3_endpoint"] = endpoint
    return Workspace(_with_s3_login(load_settings(**overrides), s3))


def webhook_in_connections(find: Callable[[str], Connection | None]) -> str | None:
    secrets = find(SECRETS)
    return secrets.extra_dejson.get("webhook_url") if secrets else None


def secrets_in_use(settings: Settings) -> Iterator[str]:
    """The values that a log must mask."""
    yield from (value.get_secret_value() for _name, value in settings if isinstance(value, SecretStr))
    for name in ("aws_secret_access_key", "aws_session_token"):
        yield from filter(None, (settings.s3_login().get(name), os.environ.get(name.upper())))


def _database_url(connection: Connection) -> str:
    options = {name: str(value) for name, value in connection.extra_dejson.items() if name.startswith("ssl")}
    url = URL.create(
        "postgresql",
        connection.login or None,
        connection.password or None,
        connection.host or None,
        connection.port,
        connection.schema or None,
        options,
    )
    return url.render_as_string(hide_password=False)


def _with_s3_login(settings: Settings, connection: Connection) -> _S3Settings:
    login = {"region_name": connection.extra_dejson.get("region_name")}
    if connection.login and connection.password:
        login |= {"aws_access_key_id": connection.login, "aws_secret_access_key": connection.password}
        login["aws_session_token"] = connection.extra_dejson.get("aws_session_token")
    secret = {name: SecretStr(value) for name, value in login.items() if value}
    return _S3Settings.model_construct(settings.model_fields_set, **dict(settings), login=secret)
