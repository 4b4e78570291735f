"""Gathers, from the settings, the queue and the evidence of blocking, what ranks each list's rows."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime

from sqlalchemy import Connection, and_, or_, select

from probekeeper.curation.proposals import ABANDONED, Action, Concern, State
from probekeeper.curation.safety import Safety
from probekeeper.errors import InputError
from probekeeper.lists.records import GLOBAL
from probekeeper.publish.priorities import Audience, blocking_level
from probekeeper.store.schema.lists import proposals
from probekeeper.witnesses.countries import known_blocks
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)


def doubted_rows(connection: Connection) -> set[tuple[str, str]]:
    """Returns the list and URL of each row that waits for a curator as spam, unsafe or abandoned."""
    is_doubt = or_(
        proposals.c.concern.in_((Concern.SPAM, Concern.UNSAFE)),
        and_(proposals.c.action == Action.INSPECT, proposals.c.grounds.contains(ABANDONED)),
    )
    query = select(proposals.c.list_name, proposals.c.url).where(proposals.c.state == State.OPEN, is_doubt)
    return {(name, url) for name, url in connection.execute(query)}


class Audiences:
    def __init__(self, ws: Workspace, as_of: datetime) -> None:
        self._levels: defaultdict[str, dict[str, int]] = defaultdict(dict)
        try:
            for url, total in known_blocks(ws, as_of):
                self._levels[total.country][url] = blocking_level(total)
        except InputError as error:
            # A curator's removal must still reach the probes.
            log.warning("Priorities take no account of blocking in this release. %s", error)

    def of(self, name: str, safety: Safety, country: str, own: Iterable[str], in_global: Mapping[str, str]) -> Audience:
        """`own` are the list's URLs, and `in_global` has the category of each global one."""
        urls = {*own, *in_global}
        if name == GLOBAL:
            # It is tested everywhere, so a block in any one country counts, and counts least.
            blocked = {url: 1 for levels in self._levels.values() for url in levels if url in urls}
        else:
            blocked = {url: level for url, level in self._levels[country].items() if url in urls}
        joining = in_global.items() if safety.is_theme_list(name) else ()
        forbidden = frozenset(url for url, code in joining if safety.objection(name, url, code))
        return Audience(safety.denied_categories(name), safety.barred_from_short(name), blocked, forbidden)
