from pathlib import Path

import pytest

from probekeeper.workspace import Workspace
from tests.support.cli import Cli
from tests.support.offline import forbid_other_hosts, go_offline

pytest_plugins = [
    "tests.support.service_fixtures",
    "tests.support.scene_fixtures",
    "tests.support.home_fixtures",
    "tests.support.judge_crashes",
    "tests.support.quick_disk",
]

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"

go_offline()
forbid_other_hosts()


@pytest.fixture(scope="session")
def corpus():
    if not CORPUS.is_dir():
        pytest.skip("needs the corpus in ../shared")
    return CORPUS


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def workspace(home):
    with Workspace.open(home) as opened:
        yield opened


@pytest.fixture
def cli(home):
    return Cli(home)
