"""Takes credentials from Airflow's connections, for the DAGs and the plugin. Each is optional."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Protocol

from pydantic import SecretStr
from sqlalchemy import URL

from probekeeper.errors import SettingsError
from probekeeper.settings import Settings, load_settings
from probekeeper.store.objects import ObjectStore, open_store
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

    aws_access_key_id: str | None = None
    aws_secret_access_key: SecretStr | None = None
    aws_session_token: SecretStr | None = None
    region_name: str | None = None


class _S3Workspace(Workspace):
    @cached_property
    def snapshots(self) -> ObjectStore:
        store = self._open_store(self.settings.snapshots, private=True)
        self._require_private("snapshots", store.address())
        return store

    @cached_property
    def published(self) -> ObjectStore:
        return self._open_store(self.settings.published, private=False)

    def _open_store(self, location: str, private: bool) -> ObjectStore:
        login = {
            name: value.get_secret_value() if isinstance(value, SecretStr) else value
            for name, value in self.settings
            if value and name not in Settings.model_fields
        }
        return open_store(location, self.settings.home, self.settings.s3_endpoint, private=private, s3_login=login)


def open_with_connections(find: Callable[[str], Connection | None]) -> Workspace:
    """A connection wins over variables and the settings file."""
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
    return _S3Workspace(_with_s3_login(load_settings(**overrides), s3))


def webhook_in_connections(find: Callable[[str], Connection | None]) -> str | None:
    secrets = find(SECRETS)
    return secrets.extra_dejson.get("webhook_url") if secrets else None


def secrets_in_use(settings: Settings) -> Iterator[str]:
    """The values that a log must mask."""
    yield from (value.get_secret_value() for _name, value in settings if isinstance(value, SecretStr))
    yield from filter(None, map(os.environ.get, ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")))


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
    extra = connection.extra_dejson
    login: dict[str, Any] = {}
    if connection.login and connection.password:
        login = {"aws_access_key_id": connection.login, "aws_secret_access_key": SecretStr(connection.password)}
        if token := extra.get("aws_session_token"):
            login["aws_session_token"] = SecretStr(token)
    return _S3Settings.model_construct(
        settings.model_fields_set, **dict(settings), **login, region_name=extra.get("region_name")
    )
