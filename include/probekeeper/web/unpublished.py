"""The changes that probes do not have yet."""

from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy import Connection, select

from probekeeper.errors import ProbekeeperError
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


@dataclass(frozen=True, slots=True)
class Unpublished:
    changes: list[Change] = field(default_factory=list)
    is_held: bool = False
    # Why the release could not be compared.
    fault: str = ""


def find_unpublished(ws: Workspace, *, thorough: bool = False) -> Unpublished:
    """Compares rows with the current release, so a decision that was undone in time counts for nothing.

    Unless `thorough`, it is quick enough for every page: it reads only the lists that were changed since.
    """
    try:
        release = current_release(ws.published)
        held = release is not None and is_held(ws.published, release)
        if held and not thorough:
            return Unpublished(is_held=True)
        with ws.db.read() as connection:
            names = set(connection.scalars(curated_lists))
            if release and (thorough or release.restores or release.created_at > ws.now()):
                names |= release.lists.keys()
            elif release:
                changed = select(entries.c.list_name).where(entries.c.changed_at >= release.created_at - _OVERLAP)
                names = (names ^ release.lists.keys()) | set(connection.scalars(changed.where(is_curated).distinct()))
            changes = [change for name in sorted(names) for change in _compare(ws, connection, release, name)]
        return Unpublished(changes, held)
    except ProbekeeperError as error:
        # Curators can go on deciding while the published store is down.
        return Unpublished(fault=without_credentials(str(error)))


def _compare(ws: Workspace, connection: Connection, release: Manifest | None, name: str) -> list[Change]:
    query = select(urls.c.url, is_listed.label("listed"), current_category, entries.c.change_reason).join(entries)
    rows = connection.execute(query.where(entries.c.list_name == name, is_curated)).all()
    reasons = {row.url: row.change_reason for row in rows}
    now = {row.url: row.category_code for row in rows if row.listed}
    before = {item.row.url: item.row.category_code for item in load_list(ws.published, release, name)}
    kinds = dict.fromkeys(before, ChangeKind.REMOVED)
    kinds |= {url: ChangeKind.EDITED if url in before else ChangeKind.ADDED for url in now}
    changed = (url for url in kinds if before.get(url) != now.get(url))
    return [Change(name, kinds[url], url, "", reasons.get(url) or "") for url in changed]
