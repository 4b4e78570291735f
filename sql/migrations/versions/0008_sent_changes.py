"""A proposal's strength, and what became of each change that was sent upstream."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("proposals", sa.Column("strength", sa.Text(), server_default="unconfirmed", nullable=False))
