"""Real servers for the tests that need them. A test that stops or kills a server starts one of its own."""

import pytest

from probekeeper.workspace import Workspace
from tests.support.services import S3, TOOLS, Postgres, need_program

_SLOW_FIXTURES = {"postgres_server", "s3_server", "chromium", "model_folder", "airflow", "scene"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        if "airflow" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("airflow"))
    # Side by side, so that Airflow starts once.
    items.sort(key=lambda item: "airflow" not in item.fixturenames)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """Even an idle Airflow takes CPU time from other tests, so it runs only while it is wanted."""
    server = (getattr(item, "funcargs", None) or {}).get("airflow_server")
    try:
        return (yield)
    finally:
        if server and nextitem and "airflow" not in nextitem.fixturenames:
            server.stop()


@pytest.fixture(scope="session")
def postgres_server():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres_server):
    return postgres_server.new_database()


@pytest.fixture(scope="session")
def s3_server():
    with S3() as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch):
    """The shared S3 server, with its address and keys in the environment."""
    for name, value in s3_server.env.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def any_workspace(request, home):
    overrides = {"database_url": request.getfixturevalue("postgres_url")} if request.param == "postgresql" else {}
    with Workspace.open(home, **overrides) as opened:
        yield opened


@pytest.fixture(scope="session")
def chromium():
    return need_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="session")
def model_folder():
    folder = TOOLS / "model"
    if not (folder / "model.safetensors").is_file():
        pytest.skip("needs the embedding model, which `make test` installs")
    return folder


@pytest.fixture(scope="session")
def airflow_server():
    from tests.support.airflow import LocalAirflow

    with LocalAirflow() as server:
        yield server
        server.stop()


@pytest.fixture
def airflow(airflow_server, tmp_path):
    """The shared Airflow, with an empty database and stores in tmp_path. See tests/support/airflow.py."""
    airflow_server.begin_test(tmp_path)
    yield airflow_server.start()
    airflow_server.end_test()
