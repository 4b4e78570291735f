"""Servers' clocks, and incidents."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("captures", sa.Column("server_time", sa.DateTime(), nullable=True))
