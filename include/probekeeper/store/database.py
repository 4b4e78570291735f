"""Connects to the database, and turns its faults into clear errors."""

import hashlib
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, TypeVar

import orjson
from sqlalchemy import Connection, Table, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from probekeeper.errors import ConflictError, DamagedDatabaseError, SettingsError, StoreError

_Item = TypeVar("_Item")

_SQLITE_WAIT_SECONDS = 120


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            raise SettingsError(
                "database_url is not a URL. Write it as postgresql://USER:PASSWORD@HOST/NAME."
            ) from None
        self.is_sqlite = self.url.drivername == "sqlite"
        if self.is_sqlite:
            arguments = {"timeout": _SQLITE_WAIT_SECONDS, "isolation_level": None}
        elif self.url.drivername in ("postgres", "postgresql", "postgresql+psycopg2"):
            # A bare postgresql:// would select psycopg 3.
            self.url = self.url.set(drivername="postgresql+psycopg2")
            arguments = {"connect_timeout": 10}
        else:
            raise SettingsError(f"database_url names {self.url.drivername}. Use postgresql:// or sqlite:///.")
        self.engine = create_engine(
            self.url,
            connect_args=arguments,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=_to_json,
            json_deserializer=orjson.loads,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)

    def __str__(self) -> str:
        return str(self.url.database if self.is_sqlite else self.url.set(query={}))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._translated_faults(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def read_at_one_instant(self) -> Iterator[Connection]:
        """Opens a transaction in which every query sees the same state, while writers go on."""
        with self.read() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Opens one transaction. On SQLite it holds the only write lock, so keep slow work outside."""
        with self._translated_faults(), self.engine.begin() as connection:
            if self.is_sqlite:
                # A transaction that starts as a reader fails at once, instead of waiting, when it meets a writer.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def lock(self, name: str, *, wait: bool = True) -> Iterator[None]:
        """Excludes every other process that uses this database. A holder that dies lets go."""
        busy = ConflictError(f"Another {name} is running on {self}. Wait for it to end, then try again.")
        if self.is_sqlite:
            from filelock import FileLock, Timeout

            try:
                held = FileLock(f"{self.url.database}.{name}.lock").acquire(blocking=wait)
            except Timeout:
                raise busy from None
            with held:
                yield
            return
        with self.read() as connection:
            if wait:
                hold_until_commit(connection, name)
            elif not connection.scalar(select(func.pg_try_advisory_xact_lock(_lock_number(name)))):
                raise busy
            yield

    def require_intact(self, *tables: Table) -> None:
        """Reads these tables and their indexes, or the whole file: SQLite can skip damaged rows without a word."""
        if self.is_sqlite:
            with self.read() as connection:
                for scope in [f"'{table.name}'" for table in tables] or ["1"]:
                    found = connection.exec_driver_sql(f"PRAGMA integrity_check({scope})").scalars().all()
                    if found != ["ok"]:
                        raise self._damaged(found[0].splitlines()[-1])

    def scrub(self) -> None:
        """Leaves no deleted text in SQLite's free pages or journal. PostgreSQL's autovacuum reclaims its own."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("VACUUM")
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self.engine.dispose()

    def _damaged(self, cause: str) -> DamagedDatabaseError:
        return DamagedDatabaseError(
            f"The database {self} is damaged ({cause}). Move it away, with its -wal and -shm files, "
            "and run `probekeeper restore` on a backup."
        )

    @contextmanager
    def _translated_faults(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            damaged = type(error.orig) is sqlite3.DatabaseError
            if not (damaged or error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)):
                raise
            cause = str(error.orig).strip().partition("\n")[0].rstrip(".")
            if damaged:
                raise self._damaged(cause) from error
            if re.search("readonly|unable to open|permission denied|authentication", cause):
                advice = "Check its address, and that this user may write to it."
            else:
                advice = "Check that it is up and has disk space, then run again."
            raise StoreError(f"The database {self} failed: {cause}. {advice}") from error


def hold_until_commit(connection: Connection, name: str) -> None:
    """Makes write transactions that use one name take turns, as all of them do on SQLite."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_lock_number(name))))


def upsert(connection: Connection, table: Table) -> Any:
    """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
    if connection.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def batches(items: Iterable[_Item], size: int = 1000) -> Iterator[list[_Item]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch


def storable(text: str) -> str:
    """The text without NULs and lone surrogates, which pages can hold and databases refuse."""
    return text.replace("\0", "").encode("utf-8", "replace").decode("utf-8")


def _to_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS).decode()


def _lock_number(name: str) -> int:
    return int.from_bytes(hashlib.sha256(f"probekeeper:{name}".encode()).digest()[:7])


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
