"""Spares the tests' own process the waits that only a power cut would repay, and a thousand identical migrations."""

import contextlib
import os
import sqlite3
import threading
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from probekeeper.store import migrations


@event.listens_for(Engine, "connect")
def _skip_syncing(connection, _record):
    if isinstance(connection, sqlite3.Connection):
        # A damaged file refuses even this, and it is for the product to meet that.
        with contextlib.suppress(sqlite3.DatabaseError):
            connection.execute("PRAGMA synchronous = OFF")


@pytest.fixture(scope="session", autouse=True)
def _quick_disk(tmp_path_factory):
    migrated = tmp_path_factory.mktemp("migrated") / "probekeeper.db"
    migrations.open_database(f"sqlite:///{migrated}").close()
    upgrade, turn = migrations.upgrade, threading.Lock()

    def copy_or_upgrade(database):
        with turn:
            if database.is_sqlite and (path := Path(str(database))).is_file() and not path.stat().st_size:
                path.write_bytes(migrated.read_bytes())
        upgrade(database)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _descriptor: None)
        patch.setattr(migrations, "upgrade", copy_or_upgrade)
        yield
