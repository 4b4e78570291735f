"""Stores pages' vectors and English gists."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.drop_column("page_extracts", "vector")
    op.drop_column("page_extracts", "vector_model")
    op.add_column("page_extracts", sa.Column("content_key", sa.Text()))
    op.create_index(op.f("ix_page_extracts_content_key"), "page_extracts", ["content_key"])
    op.create_table(
        "page_vectors",
        sa.Column("content_key", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("content_key", "model", name=op.f("pk_page_vectors")),
    )
    op.create_table(
        "page_gists",
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("capture_id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("seen_at", sa.DateTime(), nullable=False),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("categories", sa.JSON(), nullable=False),
        sa.Column("keywords", sa.JSON(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("excerpt", sa.Text(), nullable=False),
        sa.Column("opening_key", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("url", "capture_id", name=op.f("pk_page_gists")),
    )
    op.create_index(op.f("ix_page_gists_opening_key"), "page_gists", ["opening_key"])
