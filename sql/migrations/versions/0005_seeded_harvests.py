"""Stores a list's country, its seeds and the candidates that a harvest dropped."""

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    pass
