"""What outside services have answered, kept so that nobody asks twice."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Self

from sqlalchemy import delete, select

from probekeeper.store.database import Database, batches, upsert
from probekeeper.store.schema.services import service_replies


class ReplyCache:
    """JSON values by key. `name` ends in the version of their shape: a new shape starts an empty cache."""

    def __init__(self, db: Database, name: str, now: Callable[[], datetime], max_age: timedelta | None = None) -> None:
        self._db = db
        self._name = name
        self._now = now
        self._max_age = max_age

    def get_many(self, keys: Iterable[str]) -> dict[str, Any]:
        fresh = select(service_replies.c.key, service_replies.c.reply).where(service_replies.c.service == self._name)
        if self._max_age is not None:
            fresh = fresh.where(service_replies.c.fetched_at > self._now() - self._max_age)
        by_digest = {_digest(key): key for key in keys}
        with self._db.read() as connection:
            return {
                by_digest[row.key]: row.reply[0]
                for batch in batches(by_digest)
                for row in connection.execute(fresh.where(service_replies.c.key.in_(batch)))
            }

    def get(self, key: str) -> Any:
        return self.get_many([key]).get(key)

    def put_many(self, replies: Mapping[str, Any]) -> None:
        if not replies:
            return
        now = self._now()
        # In an array, because SQLite gives a bare JSON number back as something other than JSON.
        rows = [
            {"service": self._name, "key": _digest(key), "fetched_at": now, "reply": [reply]}
            for key, reply in replies.items()
        ]
        with self._db.write() as connection:
            insert = upsert(connection, service_replies)
            newer = {"fetched_at": insert.excluded.fetched_at, "reply": insert.excluded.reply}
            connection.execute(insert.on_conflict_do_update(index_elements=["service", "key"], set_=newer), rows)

    def put(self, key: str, reply: Any) -> None:
        self.put_many({key: reply})

    def remember(self, key: str, ask: Callable[[], Any]) -> Any:
        """The kept reply, or else a new one. A failure is never kept."""
        reply = self.get(key)
        if reply is None:
            reply = ask()
            self.put(key, reply)
        return reply

    def forget(self, keys: Iterable[str]) -> None:
        ours = delete(service_replies).where(service_replies.c.service == self._name)
        with self._db.write() as connection:
            for batch in batches(map(_digest, keys)):
                connection.execute(ours.where(service_replies.c.key.in_(batch)))

    def drop_expired(self) -> Self:
        if self._max_age is not None:
            expired = service_replies.c.fetched_at <= self._now() - self._max_age
            with self._db.write() as connection:
                connection.execute(delete(service_replies).where(service_replies.c.service == self._name, expired))
        return self


def _digest(key: str) -> str:
    # PostgreSQL cannot index a long key, and a service's address may hold a password.
    return hashlib.sha256(key.encode("utf-8", "replace")).hexdigest()[:32]
