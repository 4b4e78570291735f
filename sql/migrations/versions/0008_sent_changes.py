"""A proposal's strength, and what became of each change that was sent upstream."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("proposals", sa.Column("strength", sa.Text(), server_default="unconfirmed", nullable=False))
    op.add_column("decisions", sa.Column("blocking", sa.Text(), server_default="", nullable=False))
    op.create_table(
        "sent_changes",
        sa.Column("list_name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("change", sa.Text(), nullable=False),
        sa.Column("becomes", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.DateTime(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("set_by_hand", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("list_name", "url", "change", name=op.f("pk_sent_changes")),
    )
