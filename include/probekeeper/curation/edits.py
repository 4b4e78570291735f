"""Changes lists' rows, and records each change so that it can be undone."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from probekeeper.categories import CATEGORIES
from probekeeper.store.schema.lists import entries, is_listed
from probekeeper.store.schema.observations import urls
from probekeeper.store.url_rows import ensure_urls

# The columns that decisions own. Imports own the rest.
_UNDECIDED = {"added_here": False, "retired": False, "category_override": None}
_SOURCE = "probekeeper"


def find_entry(connection: Connection, list_name: str, url: str) -> Row[Any] | None:
    query = select(entries, urls.c.pinned, is_listed.label("listed")).join(urls)
    return connection.execute(query.where(entries.c.list_name == list_name, urls.c.url == url)).first()


def moved_note(notes: str, old_url: str) -> str:
    """Adds the old address to a row's notes, since OONI's earlier measurements are filed under it."""
    moved = f"Moved from {old_url}"
    if moved in notes:
        return notes
    return f"{notes.rstrip('. ')}. {moved}" if notes.strip() else moved


class Edits:
    """The edits of one decision. `before` is what `revert` takes."""

    def __init__(self, connection: Connection, now: datetime, reason: str) -> None:
        self._connection = connection
        self._now = now
        self._stamp = {"change_reason": reason, "changed_at": now}
        self.before: dict[str, list[dict[str, Any]]] = {"entries": [], "urls": []}
        self.lists_changed: set[str] = set()

    def change_entry(self, entry: Row[Any], **values: Any) -> None:
        self.lists_changed.add(entry.list_name)
        self.before["entries"].append({"id": entry.id, **{name: getattr(entry, name) for name in _UNDECIDED}})
        self._connection.execute(update(entries).where(entries.c.id == entry.id).values(**values, **self._stamp))

    def put_on_list(self, list_name: str, url: str, category_code: str, notes: str = "") -> None:
        if entry := find_entry(self._connection, list_name, url):
            override = None if category_code == entry.category_code else category_code
            self.change_entry(entry, retired=False, added_here=not entry.in_upstream, category_override=override)
            return
        added = insert(entries).values(
            list_name=list_name,
            url_id=ensure_urls(self._connection, [url])[url],
            category_code=category_code,
            category_description=CATEGORIES[category_code],
            date_added=self._now.date().isoformat(),
            source=_SOURCE,
            # Upstream's lint allows no line break, tab or backslash here.
            notes=" ".join(notes.replace("\\", "/").split()),
            in_upstream=False,
            added_here=True,
            **self._stamp,
        )
        self.before["entries"].append({"id": self._connection.scalar(added.returning(entries.c.id)), **_UNDECIDED})

    def set_pinned(self, url: Row[Any], pinned: bool) -> None:
        self.before["urls"].append({"id": url.id, "pinned": url.pinned})
        self._connection.execute(update(urls).where(urls.c.id == url.id).values(pinned=pinned))

    def set_baseline_from(self, url: Row[Any], moment: datetime) -> None:
        self.before["urls"].append({"id": url.id, "baseline_from": url.baseline_from and url.baseline_from.isoformat()})
        _move_baseline(self._connection, url.id, moment)


def revert(connection: Connection, before: dict[str, list[dict[str, Any]]], now: datetime) -> None:
    for entry in reversed(before["entries"]):
        values = {name: entry[name] for name in _UNDECIDED}
        stamp = {"change_reason": "An earlier decision was undone.", "changed_at": now}
        connection.execute(update(entries).where(entries.c.id == entry["id"]).values(**values, **stamp))
    for url in before["urls"]:
        if "pinned" in url:
            connection.execute(update(urls).where(urls.c.id == url["id"]).values(pinned=url["pinned"]))
        else:
            _move_baseline(connection, url["id"], url["baseline_from"] and datetime.fromisoformat(url["baseline_from"]))


def _move_baseline(connection: Connection, url_id: int, moment: datetime | None) -> None:
    connection.execute(update(urls).where(urls.c.id == url_id).values(baseline_from=moment, needs_rejudging=True))
