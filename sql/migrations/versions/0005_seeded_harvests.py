"""Stores a list's country, and the category, keywords and seeds that it is built from."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("lists", sa.Column("country", sa.Text(), nullable=True))
    op.add_column("lists", sa.Column("brief", sa.JSON(), nullable=True))
