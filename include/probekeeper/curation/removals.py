"""Notes curators' removals in the private store, where they outlive a database that is lost or put back."""

from collections import Counter

from sqlalchemy import Connection, select

from probekeeper.curation.decisions import Decider
from probekeeper.curation.proposals import POLICY, RECOVERY, Action, State
from probekeeper.private_store import REMOVALS_FILE, require_sound_state
from probekeeper.store.database import batches
from probekeeper.store.documents import StoredDocument
from probekeeper.store.schema.lists import decisions, entries, is_curated, is_listed
from probekeeper.store.schema.observations import urls
from probekeeper.workspace import Workspace

_NOTE = StoredDocument(REMOVALS_FILE, 1, "publish")
_NO_REMOVALS = (Action.ADD, Action.RESTORE, Action.RECATEGORISE, Action.PIN, Action.UNPIN, Action.ACCEPT)

# By list and URL, how many of curators' decisions have removed the row. A database that has fewer has lost one.
Counts = dict[tuple[str, str], int]


def note_removals(ws: Workspace, *, even_if_absent: bool = False) -> None:
    """Saves curators' removals in the private store, keeping those that only an earlier database knew."""
    if not even_if_absent:
        require_sound_state(ws)
    with ws.db.lock("removals"):
        noted = _noted(ws)
        with ws.db.read_at_one_instant() as connection:
            decided, retired = _decided_rows(connection)
        removals = _unknown(noted or {}, decided) | retired
        if removals != noted:
            _NOTE.save(ws.snapshots, {"rows": [(*row, count) for row, count in sorted(removals.items())]})


def lost_removals(ws: Workspace) -> list[tuple[str, str]]:
    """Returns the listed rows that a curator removed in a decision which this database lacks."""
    noted = _noted(ws)
    if not noted:
        return []
    with ws.db.read_at_one_instant() as connection:
        unknown = _unknown(noted, _decided_rows(connection)[0])
        query = select(entries.c.list_name, urls.c.url).join(urls).where(is_listed, is_curated)
        listed = {
            (row.list_name, row.url)
            for batch in batches({url for _, url in unknown})
            for row in connection.execute(query.where(urls.c.url.in_(batch)))
        }
    return sorted(listed & unknown.keys())


def remove_again(ws: Workspace, rows: list[tuple[str, str]]) -> None:
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), RECOVERY)
        for list_name, url in rows:
            decider.retire(list_name, url, note="A curator removed it, and the database lost that decision.")


def _noted(ws: Workspace) -> Counts | None:
    note = _NOTE.load(ws.snapshots)
    return {(list_name, url): count for list_name, url, count in note["rows"]} if note else None


def _unknown(noted: Counts, decided: Counts) -> Counts:
    return {row: count for row, count in noted.items() if decided.get(row, 0) < count}


def _decided_rows(connection: Connection) -> tuple[Counts, Counts]:
    """Returns the counts of all rows, and of those that a curator's decision has left retired."""
    by_curators = select(*decisions.c["list_name", "url", "before"]).where(
        decisions.c.actor != POLICY, decisions.c.outcome == State.APPROVED, decisions.c.action.not_in(_NO_REMOVALS)
    )
    changes: Counter[int] = Counter()
    # Dropping a list takes its rows, and the decisions' links to them.
    dropped: Counter[tuple[str, str]] = Counter()
    for list_name, url, before in connection.execute(by_curators):
        if before:
            changes.update({entry["id"] for entry in before["entries"]})
        else:
            dropped[list_name, url] += 1
    query = select(*entries.c["id", "list_name", "retired"], urls.c.url).join(urls)
    rows = [row for batch in batches(changes) for row in connection.execute(query.where(entries.c.id.in_(batch)))]
    decided = dropped + Counter({(row.list_name, row.url): changes[row.id] for row in rows})
    return decided, {(row.list_name, row.url): decided[row.list_name, row.url] for row in rows if row.retired}
