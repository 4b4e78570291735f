"""What the database remembers of its releases, so that damaged or older state is never signed."""

from sqlalchemy import BigInteger, Boolean, Column, Integer, LargeBinary, Table, Text

from probekeeper.store.schema.base import Id, Json, metadata

# At most two rows: the last release, and one that a publisher was about to make current.
releases = Table(
    "releases",
    metadata,
    Column("is_out", Boolean, primary_key=True),
    Column("version", Text, nullable=False),
    Column("sequence", Integer, nullable=False),
    # Empty if it is not known.
    Column("public_key", Text, nullable=False),
)

# A short mark of each row of a list: as it was last checked, and as each import since has written it.
row_marks = Table(
    "row_marks",
    metadata,
    Column("id", Id, primary_key=True),
    Column("list_name", Text, nullable=False),
    Column("is_checked", Boolean, nullable=False),
    Column("packed", LargeBinary, nullable=False),
)

# One row: the decisions that the checked marks reflect.
row_checks = Table(
    "row_checks",
    metadata,
    Column("id", Id, primary_key=True),
    # Null in a database from before schema 0003, until its first check.
    Column("last_decision", BigInteger),
    Column("undone", Json),
)
