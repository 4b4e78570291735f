"""Lets a cycle visit one list alone."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("cycles", sa.Column("list_name", sa.Text(), nullable=True))
