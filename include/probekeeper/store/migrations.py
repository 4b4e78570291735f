"""Brings a database up to the newest schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from probekeeper.bundled import bundled_folder
from probekeeper.errors import StoreError
from probekeeper.store.database import Database

# Not Alembic's default name, which Airflow uses and may have in the same database.
VERSION_TABLE = "probekeeper_version"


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
        raise StoreError(f"The database {database} was written by a newer probekeeper. Upgrade this one.")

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
