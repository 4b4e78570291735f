"""Stores what it costs to test a URL."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("captures", sa.Column("probe_bytes", sa.Integer(), nullable=True))
