"""Copies the database's tables to and from JSON lines, which load into SQLite and PostgreSQL alike."""

import base64
import gzip
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any

import orjson
from sqlalchemy import JSON, Column, Connection, DateTime, LargeBinary, MetaData, Table, func, insert, select, text

from probekeeper.errors import InputError
from probekeeper.store.database import Database
from probekeeper.store.migrations import VERSION_TABLE, known_revisions, migrate
from probekeeper.store.schema import metadata
from probekeeper.store.schema.base import Json

# Small, since a backup shares with the last one each part that has not changed.
_ROWS_PER_PART = 5000


def dump_tables(database: Database) -> Iterator[tuple[str, bytes]]:
    """Yields each table in parts, as of one instant, while cycles go on."""
    with database.read_at_one_instant() as connection:
        for table in _reflect(connection, metadata.tables):
            query = select(table).order_by(*table.primary_key).execution_options(yield_per=_ROWS_PER_PART)
            for rows in connection.execute(query).mappings().partitions():
                lines = (orjson.dumps({str(key): value for key, value in row.items()}, default=_encode) for row in rows)
                # With no time in it, an unchanged part is the same file in the next backup.
                yield table.name, gzip.compress(b"\n".join(lines), 3, mtime=0)


def load_tables(database: Database, revision: str, parts: Mapping[str, Iterable[bytes]]) -> None:
    """Fills an empty database from a dump of any known revision, all or nothing."""
    if revision not in known_revisions():
        raise InputError("This backup was made by a newer probekeeper. Upgrade this one.")
    with database.lock("migration"), database.write() as connection:
        require_empty(connection, database)
        # The rows go into the schema that they came from, and the migrations then bring them up to date.
        metadata.drop_all(connection)
        connection.execute(text(f"DROP TABLE {VERSION_TABLE}"))
        migrate(connection, revision)
        for table in _reflect(connection, parts):
            decoders = {column.name: decode for column in table.columns if (decode := _decoder(column))}
            for part in parts.get(table.name, ()):
                rows = [orjson.loads(line) for line in gzip.decompress(part).split(b"\n")]
                for row in rows:
                    row.update({name: decode(row[name]) for name, decode in decoders.items() if row[name] is not None})
                connection.execute(insert(table), rows)
            if not database.is_sqlite and "id" in table.columns:
                sequence = func.pg_get_serial_sequence(table.name, "id")
                connection.execute(select(func.setval(sequence, func.max(table.c.id))))
        migrate(connection)


def require_empty(connection: Connection, database: Database) -> None:
    if any(connection.execute(select(table).limit(1)).first() for table in metadata.sorted_tables):
        raise InputError(f"The database {database} is not empty, and a restore never overwrites. Name a new one.")


def _reflect(connection: Connection, names: Iterable[str]) -> list[Table]:
    found = MetaData()
    found.reflect(connection, only=list(names))
    for table in found.sorted_tables:
        for column in table.columns:
            if isinstance(column.type, JSON):
                column.type = Json
    return found.sorted_tables


def _encode(value: object) -> str:
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    raise TypeError(type(value))


def _decoder(column: Column[Any]) -> Callable[[str], object] | None:
    if isinstance(column.type, DateTime):
        return datetime.fromisoformat
    return base64.b64decode if isinstance(column.type, LargeBinary) else None
