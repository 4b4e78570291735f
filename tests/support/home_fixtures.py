"""Fixtures for tests that talk to stand-ins of outside services."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from probekeeper.services.client import ServiceClient
from probekeeper.workspace import Workspace


@pytest.fixture
def enter():
    """Opens a server or a workspace until the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def configured(enter, home):
    home.mkdir(exist_ok=True)
    return lambda at=home, **settings: enter(Workspace.open(at, **settings))


@pytest.fixture
def no_waiting(monkeypatch):
    """Clients keep all their rules, but pause only when a server tells them to."""
    construct = ServiceClient.__init__

    def without_pauses(self, db, service, contact=None):
        construct(self, db, replace(service, interval=0, fault_pause=0, cool_off=0), contact)

    monkeypatch.setattr(ServiceClient, "__init__", without_pauses)
