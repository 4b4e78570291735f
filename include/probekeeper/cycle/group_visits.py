"""Visits the rest of a group at once when several of its URLs die together, or come back together."""

import logging
import random
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, select

from probekeeper.curation.incidents import load_incidents
from probekeeper.history.incidents import LEAST_FOR_AN_INCIDENT, SEVERAL, Group
from probekeeper.history.losses import load_clusters, load_groups
from probekeeper.history.status import Status
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import is_visited_for
from probekeeper.store.schema.observations import captures, urls
from probekeeper.verdicts.records import ALIVE, DEAD
from probekeeper.visits.due import Due, snapshot_urls
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# What one round finds may point to a wider group.
_ROUNDS = 5


def visit_groups(ws: Workspace, cycle: Row[Any]) -> None:
    for _ in range(_ROUNDS):
        with ws.db.read() as connection:
            seen = select(captures.c.url_id, captures.c.verdict).where(captures.c.cycle_id == cycle.id)
            verdicts = {row.url_id: row.verdict for row in connection.execute(seen)}
            wanted = (_in_suspect_groups(connection, verdicts) | _in_incidents(connection, verdicts)) - verdicts.keys()
            wanted = wanted or _sample_before_retiring(connection, cycle, verdicts, ws.settings.strike_span_days)
            query = select(urls.c.id, urls.c.shard_key).where(is_visited_for(cycle.list_name))
            due = [Due(*row) for ids in batches(wanted) for row in connection.execute(query.where(urls.c.id.in_(ids)))]
        if not due:
            return
        log.info("Visiting %s more URLs, because others like them have died or come back.", f"{len(due):,}")
        snapshot_urls(ws, cycle.id, due, lambda _: None)


def _in_suspect_groups(connection: Connection, verdicts: dict[int, str]) -> set[int]:
    """Returns the live URLs of each suspect group that have not been seen since its losses began."""
    clusters, alive = load_clusters(connection)
    began: dict[Group, datetime] = {}
    for cluster in clusters:
        if cluster.is_suspect and not cluster.url_ids.isdisjoint(verdicts):
            began[cluster.group] = max(cluster.began, began.get(cluster.group, cluster.began))
    if not began:
        return set()
    return {
        url_id
        for url_id, seen_at in connection.execute(select(urls.c.id, urls.c.last_checked_at))
        if any(group in began and seen_at < began[group] for group in alive.get(url_id, ()))
    }


def _sample_before_retiring(connection: Connection, cycle: Row[Any], verdicts: dict[int, str], days: float) -> set[int]:
    """Picks a few live URLs from the groups of each URL that may be retired today."""
    struck = select(captures.c.url_id).where(captures.c.cycle_id == cycle.id, captures.c.verdict.in_(sorted(DEAD)))
    is_dead_long_enough = urls.c.last_good_at <= cycle.as_of - timedelta(days=days)
    retiring = load_groups(connection, urls.c.id.in_(struck), is_dead_long_enough, ~urls.c.pinned)
    members: dict[Group, set[int]] = {group: set() for groups in retiring.values() for group in groups}
    for url_id, groups in load_groups(connection, urls.c.status == Status.ALIVE).items() if members else ():
        for group in groups & members.keys():
            members[group].add(url_id)
    wanted: set[int] = set()
    # The smallest first, since their visits count for the wider groups too.
    for ids in sorted(members.values(), key=len):
        if len(ids) >= LEAST_FOR_AN_INCIDENT - SEVERAL:
            unseen = sorted(ids - verdicts.keys() - wanted)
            wanted.update(random.sample(unseen, max(SEVERAL - (len(ids) - len(unseen)), 0)))
    return wanted


def _in_incidents(connection: Connection, verdicts: dict[int, str]) -> set[int]:
    """Picks a few of each incident's URLs, or all of them once one is back."""
    wanted: set[int] = set()
    for incident in load_incidents(connection):
        visited = incident.missing & verdicts.keys()
        others = sorted(incident.missing - visited)
        one_is_back = any(verdicts[url_id] in ALIVE for url_id in visited)
        count = len(others) if one_is_back else min(max(SEVERAL - len(visited), 0), len(others))
        wanted.update(random.sample(others, count))
    return wanted
