"""Reads where our lists differ from upstream's by our own decisions."""

import logging
from collections import defaultdict

from sqlalchemy import Connection, select

from probekeeper.categories import CATEGORIES
from probekeeper.curation.safety import Safety
from probekeeper.lists.merging import KEPT_BY_PIN
from probekeeper.lists.records import Row
from probekeeper.publish.contents import load_successors, publishable
from probekeeper.publish.upstream import OurChanges
from probekeeper.store.schema.lists import entries, is_listed
from probekeeper.store.schema.observations import urls

log = logging.getLogger(__name__)


def load_decided(connection: Connection, home: str, safety: Safety) -> dict[str, OurChanges]:
    """Returns the changes of each list that has any. Additions that are no longer safe are left out."""
    ours = entries.c.retired | entries.c.added_here | entries.c.category_override.is_not(None)
    query = select(entries, urls.c.url, is_listed.label("listed")).join(urls).where(ours).order_by(entries.c.id)
    by_list = defaultdict(list)
    for entry in connection.execute(query):
        by_list[entry.list_name].append(entry)
    successors = load_successors(connection)
    decided = {}
    for name, found in by_list.items():
        added = {}
        # What upstream has itself removed is not pressed on it again.
        for entry in (
            entry for entry in found if entry.listed and entry.added_here and entry.change_reason != KEPT_BY_PIN
        ):
            code = entry.category_override or entry.category_code
            if objection := safety.objection(name, entry.url, code):
                log.warning("%s is left out of the patch for %s. %s", entry.url, name, objection)
                continue
            added[entry.url] = Row(entry.url, code, CATEGORIES[code], entry.date_added, entry.source, entry.notes)
        decided[name] = OurChanges(
            retired=[entry.url for entry in found if entry.retired],
            added=added,
            categories={
                entry.url: entry.category_override for entry in found if entry.listed and entry.category_override
            },
            successors=successors[name],
            reasons={entry.url: publishable(entry.change_reason or "", home) for entry in found},
        )
    return decided
