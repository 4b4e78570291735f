"""Reads from the database which listed URLs have lately died, and which groups each URL is in."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select

from probekeeper.history.incidents import SEVERAL, Cluster, Group, Loss, find_clusters, groups_of, page_marks
from probekeeper.history.status import Status
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import current_category, entries, is_curated, is_listed, is_on_a_list
from probekeeper.store.schema.observations import captures, urls
from probekeeper.verdicts.records import ALIVE, DEAD

PAGE_COLUMNS = captures.c["failure", "http_status", "final_url", "title", "fingerprint", "digest"]


def load_groups(connection: Connection, *conditions: ColumnElement[bool]) -> dict[int, frozenset[Group]]:
    """Returns the groups of each listed URL that meets the conditions, by its id."""
    good = captures.alias("good")
    query = (
        select(urls.c.id, urls.c.host, good.c.address, entries.c.list_name, current_category)
        .select_from(entries.join(urls).outerjoin(good, good.c.id == urls.c.last_good_capture_id))
        .where(is_listed, ~urls.c.purged, *conditions)
    )
    rows: defaultdict[tuple[int, str, str | None], list[tuple[str, str]]] = defaultdict(list)
    for url_id, host, address, list_name, category in connection.execute(query):
        rows[url_id, host, address].append((list_name, category))
    return {url_id: groups_of(host, address, found) for (url_id, host, address), found in rows.items()}


def load_clusters(connection: Connection) -> tuple[list[Cluster], dict[int, frozenset[Group]]]:
    """Returns the clusters of losses, and the groups of the URLs still thought alive. A running cycle counts too."""
    struck_since = select(captures.c.id).where(
        captures.c.url_id == urls.c.id,
        captures.c.captured_at > urls.c.last_good_at,
        captures.c.verdict.in_(sorted(DEAD)),
        ~captures.c.void,
    )
    struck = connection.scalars(select(urls.c.id).where(struck_since.exists(), is_on_a_list)).all()
    losses = [loss for batch in batches(struck) for loss in _losses(connection, batch)]
    if len(losses) < SEVERAL:
        return [], {}
    alive = load_groups(connection, urls.c.status == Status.ALIVE, is_curated)
    for loss in losses:
        alive.pop(loss.url_id, None)
    return list(find_clusters(losses, Counter(group for groups in alive.values() for group in groups))), alive


def _losses(connection: Connection, url_ids: list[int]) -> Iterable[Loss]:
    groups = load_groups(connection, urls.c.id.in_(url_ids), is_curated)
    query = (
        select(*captures.c["url_id", "captured_at", "verdict", "reason"], *PAGE_COLUMNS, urls.c.host)
        .join(urls)
        .where(urls.c.id.in_(groups), captures.c.captured_at >= urls.c.last_good_at, ~captures.c.void)
        .order_by(captures.c.captured_at)
    )
    alive_at: dict[int, datetime] = {}
    losses: dict[int, Loss] = {}
    for row in connection.execute(query):
        if row.verdict in ALIVE:
            alive_at[row.url_id] = row.captured_at
            losses.pop(row.url_id, None)
        elif row.verdict in DEAD and row.url_id in alive_at and row.url_id not in losses:
            marks, when = page_marks(row.host, row), (alive_at[row.url_id], row.captured_at)
            losses[row.url_id] = Loss(row.url_id, *when, row.verdict, row.reason, marks, groups[row.url_id])
    return losses.values()
