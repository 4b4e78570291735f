"""Opens a database that must stay exactly as it is."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from sqlalchemy import event

from probekeeper.errors import InputError
from probekeeper.store.database import Database
from probekeeper.store.migrations import current_revision, known_revisions, open_database


@contextmanager
def read_only_database(url: str) -> Iterator[Database]:
    """Yields a database that refuses writes. An older SQLite file is read through an upgraded, temporary copy."""
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(url)))
        exists = not database.is_sqlite or Path(str(database)).is_file()
        if not (exists and (revision := current_revision(database))):
            raise InputError(f"There is no probekeeper database at {database}. Name the home of an earlier run.")
        if revision not in known_revisions():
            raise InputError(f"The database {database} was written by a newer probekeeper. Upgrade this one.")
        if revision != known_revisions()[-1]:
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
