"""What the database remembers of its releases."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "releases",
        sa.Column("is_out", sa.Boolean(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("sequence", sa.Integer(), nullable=False),
        sa.Column("public_key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("is_out", name=op.f("pk_releases")),
    )
    op.create_table(
        "row_marks",
        sa.Column("id", _ID, nullable=False),
        sa.Column("list_name", sa.Text(), nullable=False),
        sa.Column("is_checked", sa.Boolean(), nullable=False),
        sa.Column("packed", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_row_marks")),
    )
    op.create_table(
        "row_checks",
        sa.Column("id", _ID, nullable=False),
        sa.Column("last_decision", sa.BigInteger(), nullable=True),
        sa.Column("undone", sa.JSON(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_row_checks")),
    )
    # A database that is in use may have published, and cannot say what.
    op.execute("INSERT INTO row_checks (id) SELECT 1 FROM lists LIMIT 1")
