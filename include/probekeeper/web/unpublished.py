"""The changes that probes do not have yet."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from probekeeper.curation.safety import Safety
from probekeeper.errors import ProbekeeperError
from probekeeper.lists.countries import stored_countries
from probekeeper.publish.changes import Change, ChangeKind
from probekeeper.publish.manifest import Manifest
from probekeeper.publish.publisher import is_held
from probekeeper.publish.releases import current_release, load_list
from probekeeper.store.schema.lists import (
    curated_lists,
    current_category,
    entries,
    is_curated,
    is_listed,
)
from probekeeper.store.schema.observations import urls
from probekeeper.urls import without_credentials
from probekeeper.workspace import Workspace

# A decision is dated a moment before a release can see it.
_OVERLAP = timedelta(minutes=1)
# By list, the digest of the copy that was last read, and its categories by URL.
_RELEASED: dict[str, tuple[str, dict[str, str]]] = {}


@dataclass(frozen=True, slots=True)
class Unpublished:
    changes: list[Change] = field(default_factory=list)
    is_held: bool = False
    # Why the release could not be compared.
    fault: str = ""


def find_unpublished(ws: Workspace, *, even_if_held: bool = False) -> Unpublished:
    """Compares rows with the current release, so a decision that was undone in time counts for nothing."""
    try:
        release = current_release(ws.published)
        held = release is not None and is_held(ws.published, release)
        if held and not even_if_held:
            return Unpublished(is_held=True)
        with ws.db.read() as connection:
            return Unpublished(list(_changes(ws, connection, release)), held)
    except ProbekeeperError as error:
        # Curators can go on deciding while the published store is down.
        return Unpublished(fault=without_credentials(str(error)))


def _changes(ws: Workspace, connection: Connection, release: Manifest | None) -> Iterator[Change]:
    """Every page shows them, so where the release can be trusted to be recent, it reads only rows changed since."""
    names, released = set(connection.scalars(curated_lists)), release.lists.keys() if release else set()
    is_recent = release and not release.restores and release.created_at <= ws.now()
    whole = names ^ released if is_recent else names | released
    wanted: ColumnElement[bool] = entries.c.list_name.in_(whole)
    if release:
        is_decided = entries.c.retired | entries.c.added_here | entries.c.category_override.is_not(None)
        wanted |= entries.c.changed_at >= release.created_at
        wanted |= is_decided & (entries.c.changed_at >= release.created_at - _OVERLAP)
    query = select(*entries.c["list_name", "change_reason"], urls.c.url, is_listed.label("listed"), current_category)
    by_list: dict[str, dict[str, Any]] = {name: {} for name in whole}
    for row in connection.execute(query.join_from(entries, urls).where(wanted, is_curated)):
        by_list.setdefault(row.list_name, {})[row.url] = row
    safety = Safety(ws.settings, stored_countries(connection))
    for name, rows in sorted(by_list.items()):
        before = _released_categories(ws, release, name)
        for url in {**before, **rows} if name in whole else rows:
            entry = rows.get(url)
            was, now = before.get(url), entry.category_code if entry and entry.listed else None
            # A release withholds an unsafe row, which is then no change that waits.
            if was != now and (was or not safety.objection(name, url, now or "")):
                kind = ChangeKind.EDITED if was and now else ChangeKind.REMOVED if was else ChangeKind.ADDED
                yield Change(name, kind, url, "", (entry.change_reason if entry else None) or "")


def _released_categories(ws: Workspace, release: Manifest | None, name: str) -> dict[str, str]:
    if release is None or name not in release.lists:
        return {}
    digest = release.lists[name].digest
    if _RELEASED.get(name, ("", {}))[0] != digest:
        rows = load_list(ws.published, release, name)
        _RELEASED[name] = digest, {item.row.url: item.row.category_code for item in rows}
    return _RELEASED[name][1]
