"""Stores when a witness last vouched for a URL that we cannot reach."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("urls", sa.Column("vouched_at", sa.DateTime(), nullable=True))
