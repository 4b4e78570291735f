"""One schema for SQLite and PostgreSQL. A change here needs a migration in sql/migrations."""

from probekeeper.store.schema import lists, observations, people, releases, services, topics
from probekeeper.store.schema.base import metadata

__all__ = ["lists", "metadata", "observations", "people", "releases", "services", "topics"]
