"""Stores a list's country, what it is built from, and the pages that harvests learn from."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("lists", sa.Column("country", sa.Text(), nullable=True))
    op.add_column("lists", sa.Column("brief", sa.JSON(), nullable=True))
    op.add_column("candidates", sa.Column("packed", sa.LargeBinary(), nullable=True))
