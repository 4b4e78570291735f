"""Keeps the record of incidents, which hold their URLs' retirements until they return or a curator answers."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection, insert, select, update

from probekeeper.curation.listed import ListedRow
from probekeeper.curation.proposals import Action, Draft, State
from probekeeper.history.incidents import SEVERAL, find_incidents, is_over
from probekeeper.history.losses import load_clusters, load_groups
from probekeeper.services.alerts import alert
from probekeeper.store.database import batches, hold_until_commit
from probekeeper.store.schema.lists import incidents, is_on_a_list, proposals
from probekeeper.store.schema.observations import urls
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_IS_ANSWERED = proposals.c.action == Action.INCIDENT, proposals.c.state.in_([State.APPROVED, State.REJECTED])
_NONE_READY = "Approving retires none today: audit again for a proposal on each, or let cycles retire them in time."


@dataclass(frozen=True, slots=True)
class Incident:
    id: int
    description: str
    # When each of its URLs had its first strike, by id.
    members: dict[int, datetime]
    # Those that are still listed, and have not been seen alive since.
    missing: frozenset[int]
    is_over: bool


def load_incidents(connection: Connection) -> list[Incident]:
    """Returns the incidents that have not been ended."""
    found = []
    for row in connection.execute(select(incidents).where(incidents.c.ended_at.is_(None)).order_by("id")).all():
        members = {int(url_id): datetime.fromisoformat(at) for url_id, at in row.members.items()}
        query = select(urls.c.id, urls.c.last_good_at, is_on_a_list.label("listed"))
        seen = [url for ids in batches(members) for url in connection.execute(query.where(urls.c.id.in_(ids)))]
        away = [url for url in seen if not url.last_good_at or url.last_good_at < members[url.id]]
        missing = frozenset(url.id for url in away if url.listed)
        over = not missing or is_over(len(members), len(members) - len(away))
        found.append(Incident(row.id, row.description, members, missing, over))
    return found


def update_incidents(connection: Connection, now: datetime) -> tuple[list[str], list[str]]:
    """Ends, widens and opens incidents. Returns the descriptions of those that began, and of those that ended."""
    hold_until_commit(connection, "curation")
    known = load_incidents(connection)
    ended = [incident for incident in known if incident.is_over]
    connection.execute(update(incidents).where(incidents.c.id.in_([over.id for over in ended])).values(ended_at=now))
    clusters, _ = load_clusters(connection)
    strikes = {loss.url_id: loss.first_strike for cluster in clusters for loss in cluster.losses}
    # The last few of one incident may be away because the next one has caught them.
    late = {url_id: incident.members[url_id] for incident in ended for url_id in incident.missing}
    groups = {id_: found for ids in batches(late) for id_, found in load_groups(connection, urls.c.id.in_(ids)).items()}
    strikes = late | strikes
    lasting, began = [incident for incident in known if not incident.is_over], []
    answered = set(connection.scalars(select(proposals.c.grounds).where(*_IS_ANSWERED)))
    for cluster, ids in find_incidents(clusters):
        ids |= {url_id for url_id in groups if cluster.group in groups[url_id]}
        related = [incident for incident in lasting if len(incident.missing & ids) >= SEVERAL]
        ids -= {url_id for incident in related for url_id in incident.missing}
        found = {url_id: strikes[url_id] for url_id in ids}
        # A curator's answer was about the URLs in the question, so further ones need a question of their own.
        if same := next((incident for incident in related if _grounds(incident) not in answered), None):
            same.members.update(found)
            connection.execute(update(incidents).where(incidents.c.id == same.id).values(members=_stored(same.members)))
        elif len(found) >= SEVERAL:
            began.append(cluster.describe())
            open_incident(connection, began[-1], found, now)
    return began, [incident.description for incident in ended]


def announce_incidents(ws: Workspace, began: Sequence[str], ended: Sequence[str]) -> None:
    for description in ended:
        log.info("An incident is over: %s", description)
    for description in began:
        message = f"An incident: {description} Their retirements are held until they return, or a curator decides."
        log.warning("%s", message)
        alert(ws, "guard_tripped", message)


def open_incident(connection: Connection, description: str, members: Mapping[int, datetime], now: datetime) -> None:
    connection.execute(insert(incidents).values(description=description, members=_stored(members), opened_at=now))


def _stored(members: Mapping[int, datetime]) -> dict[int, str]:
    return {url_id: at.isoformat() for url_id, at in members.items()}


def _grounds(incident: Incident) -> str:
    return f"incident {incident.id}"


class Holds:
    """What the incidents mean for one list."""

    def __init__(
        self, connection: Connection, list_name: str, rows: Sequence[ListedRow], lasting: list[Incident]
    ) -> None:
        # The URLs whose retirements wait, and those whose deaths the list's curator has called real.
        self.held: set[str] = set()
        self.confirmed: set[str] = set()
        self._questions: list[Draft] = []
        for incident in lasting:
            if not (members := [row for row in rows if row.url_id in incident.members]):
                continue
            grounds = _grounds(incident)
            asked = proposals.c.list_name == list_name, proposals.c.grounds == grounds
            earlier = connection.execute(select(*proposals.c["url", "state"]).where(*asked)).first()
            missing = [row for row in members if row.url_id in incident.missing and not (row.retired or row.pinned)]
            if earlier and earlier.state == State.APPROVED:
                self.confirmed |= {row.url for row in members if row.url_id in incident.missing or row.retired}
            elif missing:
                self.held |= {row.url for row in missing}
                # The URL is only an example, but is part of the question's identity.
                question = _question(incident, missing, grounds)
                self._questions.append(replace(question, url=earlier.url) if earlier else question)

    def cover(self, draft: Draft) -> bool:
        """Returns whether the incident's proposal replaces this draft. An urgent draft is never held."""
        return draft.url in self.held and draft.action in (Action.RETIRE, Action.REPAIR) and not draft.urgent

    def questions(self, ready: Mapping[str, str]) -> Iterator[Draft]:
        """Yields each incident's proposal. `ready` has the reason for each URL that could be retired today."""
        for draft in self._questions:
            own = {url: ready[url] for url in draft.evidence["urls"] if url in ready}
            reason = draft.reason if own else f"{draft.reason} {_NONE_READY}"
            yield replace(draft, reason=reason, evidence={**draft.evidence, "ready": own})


def _question(incident: Incident, missing: Sequence[ListedRow], grounds: str) -> Draft:
    reason = (
        f"{incident.description} The problem may be in our own network, so the {len(missing):,} on this "
        "list are not retired. Approve if they are really gone. Reject to keep them until they return."
    )
    evidence = {"incident": incident.id, "urls": [row.url for row in missing]}
    return missing[0].draft(Action.INCIDENT, reason, grounds=grounds, evidence=evidence)
