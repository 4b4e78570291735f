"""Reads URLs' verdicts from the database."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from probekeeper.capture.snapshot import LIVE
from probekeeper.history.status import Observation
from probekeeper.store.database import batches
from probekeeper.store.schema.observations import captures, cycles
from probekeeper.verdicts.records import RuleTrait, Verdict

# A live cycle's captures become evidence only once the vantage guard has passed them.
_awaiting_guard = select(cycles.c.id).where(cycles.c.live, cycles.c.state == "running")
is_evidence = ~captures.c.void & (captures.c.cycle_id.is_(None) | captures.c.cycle_id.not_in(_awaiting_guard))


def load_timelines(connection: Connection, url_ids: Iterable[int]) -> dict[int, list[Observation]]:
    """Loads each URL's observations, oldest first."""
    timelines: dict[int, list[Observation]] = {url_id: [] for url_id in url_ids}
    changed = captures.c.change["changed"].as_boolean()
    c = captures.c
    query = select(c.url_id, c.captured_at, c.verdict, c.origin, c.id, c.rule, changed).order_by(
        c.url_id, c.captured_at
    )
    walls = frozenset(RuleTrait.WALL.rules)
    for batch in batches(timelines):
        rows = connection.execute(query.where(captures.c.url_id.in_(batch), is_evidence))
        for url_id, at, verdict, origin, capture_id, rule, differs in rows:
            timelines[url_id].append(
                Observation(at, Verdict(verdict), origin == LIVE, capture_id, differs, rule in walls)
            )
    return timelines
