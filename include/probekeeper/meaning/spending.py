"""The monthly cap on paid translation, shared through the database by every run and worker."""

from datetime import datetime

from sqlalchemy import Update, select, update

from probekeeper.store.database import Database, upsert
from probekeeper.store.schema.topics import translation_spending as spending

CHARACTERS_PER_DOLLAR = 50_000


class Allowance:
    def __init__(self, db: Database, cap_usd: float, now: datetime) -> None:
        self._db = db
        self._cap = int(cap_usd * CHARACTERS_PER_DOLLAR)
        self._month = f"{now:%Y-%m}"

    def left(self) -> int:
        """In characters."""
        with self._db.read() as connection:
            spent = connection.scalar(select(spending.c.characters).where(spending.c.month == self._month))
        return max(self._cap - (spent or 0), 0)

    def reserve(self, characters: int) -> bool:
        """Counts them before they are sent, so that a crash can waste allowance but never overspend."""
        with self._db.write() as connection:
            first = upsert(connection, spending).values(month=self._month, characters=0)
            connection.execute(first.on_conflict_do_nothing())
            within_cap = self._add(characters).where(spending.c.characters + characters <= self._cap)
            return connection.execute(within_cap).rowcount == 1

    def refund(self, characters: int) -> None:
        with self._db.write() as connection:
            connection.execute(self._add(-characters))

    def _add(self, characters: int) -> Update:
        this_month = update(spending).where(spending.c.month == self._month)
        return this_month.values(characters=spending.c.characters + characters)
