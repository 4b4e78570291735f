"""Incidents, study lists, servers' clocks, what each proposal is about, and what is remembered of releases."""

import re
from datetime import UTC, datetime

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
    op.add_column("lists", sa.Column("study_only", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("captures", sa.Column("server_time", sa.DateTime(), nullable=True))
    op.add_column("cycles", sa.Column("unreadable_files", sa.JSON(), nullable=True))
    op.create_table(
        "incidents",
        sa.Column("id", _ID, nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("members", sa.JSON(), nullable=False),
        sa.Column("opened_at", sa.DateTime(), nullable=False),
        sa.Column("ended_at", sa.DateTime(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_incidents")),
    )
    op.add_column("proposals", sa.Column("concern", sa.Text(), server_default="", nullable=False))
    op.add_column("proposals", sa.Column("since", sa.DateTime(), nullable=True))
    op.add_column("proposals", sa.Column("public_reason", sa.Text(), nullable=True))
    _fill_concerns()
    _hide_deny_rules("proposals", "reason", "public_reason")
    _hide_deny_rules("entries", "change_reason", "change_reason")


def _fill_concerns() -> None:
    """Schema 0002 had them only inside `grounds`: "dead TIME", "unreachable TIME", "unsafe: WHY" or "spam"."""
    table = sa.table("proposals", *map(sa.column, ("id", "grounds", "concern")), sa.column("since", sa.DateTime()))
    for id_, grounds in op.get_bind().execute(sa.select(table.c.id, table.c.grounds)).all():
        word, _, rest = grounds.partition(" ")
        this = table.update().where(table.c.id == id_)
        if word in ("dead", "unreachable"):
            op.execute(
                this.values(concern=word, since=datetime.fromisoformat(rest).astimezone(UTC).replace(tzinfo=None))
            )
        elif word in ("unsafe:", "spam"):
            op.execute(this.values(concern=word.removesuffix(":")))


def _hide_deny_rules(name: str, source: str, target: str) -> None:
    table = sa.table(name, *map(sa.column, {"id", source, target}))
    quoting = sa.select(table.c.id, table.c[source]).where(table.c[source].contains("the deny rule "))
    for id_, reason in op.get_bind().execute(quoting).all():
        hidden = re.sub(r"the deny rule \S+", "a deny rule.", reason)
        op.execute(table.update().where(table.c.id == id_).values({target: hidden}))
