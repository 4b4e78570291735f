"""Rate limits that hold across every process and machine that shares the database."""

import time

from sqlalchemy import Connection, func, select

from probekeeper.http_dates import LONGEST_PAUSE
from probekeeper.store.database import Database, hold_until_commit, upsert
from probekeeper.store.schema.services import rate_slots


def take_slot(db: Database, service: str, interval: float) -> float:
    """Takes the service's turn and returns 0, or returns the seconds to wait before asking again.

    Turns are not booked ahead, so a pause that one worker is told to make also stops those that are waiting.
    """
    with db.write() as connection:
        now, next_at = _times(connection, service)
        if next_at > now:
            return next_at - now
        _set_next(connection, service, now + interval)
    return 0


def return_slot(db: Database, service: str, interval: float) -> None:
    """Gives back a turn whose request never reached the service. A longer pause is kept."""
    with db.write() as connection:
        now, next_at = _times(connection, service)
        if next_at <= now + interval:
            _set_next(connection, service, now)


def pause(db: Database, service: str, seconds: float) -> None:
    """Keeps all workers away from the service for at least this long."""
    with db.write() as connection:
        now, next_at = _times(connection, service)
        _set_next(connection, service, max(next_at, now + seconds))


def _times(connection: Connection, service: str) -> tuple[float, float]:
    hold_until_commit(connection, f"rate:{service}")
    next_at = connection.scalar(select(rate_slots.c.next_at).where(rate_slots.c.service == service)) or 0.0
    if connection.dialect.name == "postgresql":
        # Workers on several machines share only the server's clock.
        now = connection.execute(select(func.clock_timestamp())).scalar_one().timestamp()
    else:
        now = time.time()
    # No pause is that long, so it was set under a clock that ran ahead.
    return now, next_at if next_at <= now + 2 * LONGEST_PAUSE else 0.0


def _set_next(connection: Connection, service: str, next_at: float) -> None:
    insert = upsert(connection, rate_slots).values(service=service, next_at=next_at)
    connection.execute(insert.on_conflict_do_update(index_elements=["service"], set_={"next_at": next_at}))
