"""Stores what it costs to test a URL."""

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    pass
