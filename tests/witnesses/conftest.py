from contextlib import ExitStack

import pytest

from probekeeper.workspace import Workspace
from tests.support.witness_servers import witness_servers


@pytest.fixture
def servers():
    with witness_servers() as started:
        yield started


@pytest.fixture
def open_home(home, servers):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(Workspace.open(home, **servers.settings | settings))
