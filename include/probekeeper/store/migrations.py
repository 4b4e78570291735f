"""Opens a database at the newest schema, to write or only to read."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import Connection, event, inspect, text

from probekeeper.bundled import bundled_folder
from probekeeper.errors import InputError, StoreError
from probekeeper.store.database import Database

# Not Alembic's default name, which Airflow uses and may have in the same database.
VERSION_TABLE = "probekeeper_version"
_TOO_NEW = "The database {} was written by a newer probekeeper. Upgrade this one."


def open_database(url: str) -> Database:
    """Opens the database, and creates or upgrades it if need be."""
    database = Database(url)
    if database.is_sqlite and database.url.database:
        path = Path(database.url.database)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            # It names curators, and holds their private notes.
            path.touch(0o600)
    upgrade(database)
    return database


@contextmanager
def read_only_database(url: str) -> Iterator[Database]:
    """Yields a database that refuses writes. An older SQLite file is read through an upgraded, temporary copy."""
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(url)))
        exists = not database.is_sqlite or Path(str(database)).is_file()
        if not (exists and (revision := current_revision(database))):
            raise InputError(f"There is no probekeeper database at {database}. Name the home of an earlier run.")
        known = known_revisions()
        if revision not in known:
            raise InputError(_TOO_NEW.format(database))
        if revision != known[-1]:
            if not database.is_sqlite:
                raise InputError(f"The database {database} is of an older version. `probekeeper status` upgrades it.")
            copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "copy.db")
            with closing(sqlite3.connect(str(database))) as source, closing(sqlite3.connect(copy)) as target:
                source.backup(target)
            database = stack.enter_context(closing(open_database(f"sqlite:///{copy}")))
        if database.is_sqlite:
            event.listen(database.engine, "checkout", lambda raw, *_: raw.execute("PRAGMA query_only = ON"))
        else:
            database.engine.update_execution_options(postgresql_readonly=True)
        yield database


def known_revisions() -> list[str]:
    """Lists the revisions from their file names, because importing Alembic would slow every command."""
    return sorted(path.name[:4] for path in (bundled_folder("sql") / "migrations" / "versions").glob("[0-9]*.py"))


def current_revision(database: Database) -> str | None:
    with database.read() as connection:
        if not inspect(connection).has_table(VERSION_TABLE):
            return None
        return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))


def upgrade(database: Database) -> None:
    known, current = known_revisions(), current_revision(database)
    if current == known[-1]:
        return
    if current is not None and current not in known:
        raise StoreError(_TOO_NEW.format(database))

    with database.lock("migration"):
        if database.is_sqlite:
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
        with database.write() as connection:
            migrate(connection)


def migrate(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(bundled_folder("sql") / "migrations").replace("%", "%%"))
    config.attributes["connection"] = connection
    command.upgrade(config, revision)
