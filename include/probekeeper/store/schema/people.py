"""The people who use the review app, and the work that they start from it."""

from sqlalchemy import Boolean, Column, ForeignKey, Integer, Table, Text

from probekeeper.store.schema.base import Id, Json, Moment, metadata

people = Table(
    "people",
    metadata,
    Column("id", Id, primary_key=True),
    # A pseudonym, or the name of an Airflow login.
    Column("name", Text, nullable=False, unique=True),
    Column("in_airflow", Boolean, nullable=False),
    # {list: suggest, decide or publish}. Empty once revoked.
    Column("roles", Json, nullable=False),
    # The Apprise URL that gets their digest. It may hold a password, so it is never shown.
    Column("notify", Text),
    Column("invited_at", Moment, nullable=False),
    Column("joined_at", Moment),
    Column("digest_at", Moment),
)

# Invitations and sessions. Only a hash of each secret is kept.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("secret_hash", Text, primary_key=True),
    Column("person_id", Id, ForeignKey("people.id"), nullable=False),
    Column("is_invitation", Boolean, nullable=False),
    Column("expires_at", Moment, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", Text, nullable=False),
    # Empty for a job about all lists.
    Column("list_name", Text, nullable=False),
    Column("options", Json, nullable=False),
    # waiting, running, done or failed.
    Column("state", Text, nullable=False),
    # The step under way, and in the end the result.
    Column("message", Text, nullable=False),
    Column("done", Integer),
    Column("total", Integer),
    Column("created_at", Moment, nullable=False),
    # Renewed every few seconds while it runs, so that a killed job shows.
    Column("heard_at", Moment, nullable=False),
)
