import os
import pickle
from types import SimpleNamespace

import pytest
from sqlalchemy import make_url

from probekeeper.errors import SettingsError
from probekeeper.operations.connections import DATABASE, S3, SECRETS, open_with_connections, secrets_in_use


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, home):
    monkeypatch.setattr(os, "environ", {**os.environ, "PROBEKEEPER_HOME": str(home)})


def settings_with(**connections):
    return opened_with(**connections).settings


def opened_with(**connections):
    blank = dict.fromkeys(("host", "port", "schema", "login", "password")) | {"extra_dejson": {}}
    found = {name: SimpleNamespace(**blank | fields) for name, fields in connections.items()}
    return open_with_connections(found.get)


def test_without_connections_the_environment_holds():
    os.environ["PROBEKEEPER_DATABASE_URL"] = "sqlite:///elsewhere.db"
    assert settings_with().database_url.get_secret_value() == "sqlite:///elsewhere.db"


def test_a_database_connection_wins_and_its_password_may_hold_anything():
    os.environ["PROBEKEEPER_DATABASE_URL"] = "sqlite:///elsewhere.db"
    fields = {"host": "db.example", "port": 5433, "schema": "lists", "login": "pk", "password": "p@ss/w:rd %#?"}
    settings = settings_with(**{DATABASE: fields | {"extra_dejson": {"sslmode": "require", "cursor": "dict"}}})
    url = make_url(settings.database_url.get_secret_value())
    assert (url.host, url.port, url.database, url.username, url.password) == tuple(fields.values())
    assert url.query == {"sslmode": "require"}


def test_an_s3_connection_replaces_inherited_keys_and_leaves_the_environment_alone():
    os.environ["AWS_SESSION_TOKEN"] = "of other keys"
    extra = {"endpoint_url": "http://s3.example", "region_name": "eu-west-1"}
    os.environ.update(PROBEKEEPER_PUBLISHED="s3://published", PROBEKEEPER_SNAPSHOTS="s3://snapshots")
    before = dict(os.environ)
    ws = opened_with(**{S3: {"login": "key", "password": "its secret", "extra_dejson": extra}})
    # A worker process gets its workspace this way.
    for store in (ws.published, pickle.loads(pickle.dumps(ws)).snapshots):
        link = store.client.generate_presigned_url("list_buckets")
        assert link.startswith("http://s3.example")
        assert "key" in link and "token" not in link.lower()
        assert store.client.meta.region_name == "eu-west-1"
    assert os.environ == before
    assert "its secret" in secrets_in_use(ws.settings)


def test_other_secrets_are_taken_and_masked():
    settings = settings_with(**{SECRETS: {"extra_dejson": {"brave_key": "a brave key"}}})
    assert "a brave key" in secrets_in_use(settings)


@pytest.mark.parametrize("name", ["brave_kye", "home"])
def test_a_wrong_name_is_refused_without_its_value(name):
    with pytest.raises(SettingsError, match=f"{SECRETS} cannot set {name}") as caught:
        settings_with(**{SECRETS: {"extra_dejson": {name: "a brave key"}}})
    assert "a brave key" not in str(caught.value)
