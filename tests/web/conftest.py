import signal
import subprocess

import pytest

from tests.support.review import fill_queue

SETTINGS = """
witnesses = []
harvest_sources = []
embedding_model = "off"
browser = "off"
host_delay = 0
workers = 1

[lists.global]
approvers = 2
"""


@pytest.fixture
def queue(scene):
    fill_queue(scene)
    return scene


@pytest.fixture
def served(queue, cli):
    """The link that `serve` prints."""
    (queue.ws.settings.home / "probekeeper.toml").write_text(SETTINGS)
    with cli.start("serve", "--port", "0", stdout=subprocess.PIPE) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.send_signal(signal.SIGINT)
