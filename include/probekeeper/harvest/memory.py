"""What earlier harvests saw: each URL's fate, and the pages that a curator has since judged."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, delete, func, select

from probekeeper.curation.proposals import Action, State
from probekeeper.harvest.records import Findings, LeadOutcome
from probekeeper.meaning.extract import Extract
from probekeeper.store.database import batches, upsert
from probekeeper.store.schema.lists import proposals
from probekeeper.store.schema.topics import candidates

_REMEMBERED = timedelta(days=180)
_PAGE_KEPT = (LeadOutcome.PROPOSED, LeadOutcome.SEED)
# These say only that the URL is known already, and must not hide how it became so.
_ALREADY_KNOWN = (LeadOutcome.LISTED, LeadOutcome.WAITING, LeadOutcome.REJECTED, LeadOutcome.SEED)


class Lesson(NamedTuple):
    """A proposed page that has been approved or rejected."""

    url: str
    is_approved: bool
    category: str
    # The keywords and seeds that it was found for.
    found_for: Collection[str]
    page: Extract


def remember(connection: Connection, list_name: str, findings: Findings, now: datetime) -> None:
    rows: dict[str, dict[str, Any]] = {}
    for lead, outcome in findings.outcomes.items():
        page = findings.pages.get(lead)
        if page or outcome not in _ALREADY_KNOWN:
            rows[lead.url] = {
                "url": lead.url,
                "outcome": outcome,
                "evidence": page.evidence() | {"category": page.category} if page else lead.evidence(),
                "packed": page.extract.pack() if page and outcome in _PAGE_KEPT else None,
            }
    insert = upsert(connection, candidates).values(list_name=list_name, seen_at=now)
    latest: dict[str, Any] = {name: insert.excluded[name] for name in ("seen_at", "outcome", "evidence")}
    latest["packed"] = func.coalesce(insert.excluded.packed, candidates.c.packed)
    for batch in batches(rows.values()):
        connection.execute(insert.on_conflict_do_update(index_elements=["list_name", "url"], set_=latest), batch)


def forget_old(connection: Connection, now: datetime) -> None:
    """Forgets old candidates, but no page that later harvests learn from."""
    connection.execute(
        delete(candidates).where(candidates.c.seen_at < now - _REMEMBERED, candidates.c.packed.is_(None))
    )


def earlier_outcomes(connection: Connection, list_name: str) -> dict[str, str]:
    rows = connection.execute(select(*candidates.c["url", "outcome"]).where(candidates.c.list_name == list_name))
    return {row.url: row.outcome for row in rows}


def count_harvests(connection: Connection, list_name: str) -> int:
    theirs = candidates.c.list_name == list_name, candidates.c.outcome != LeadOutcome.SEED
    return connection.scalar(select(func.count(candidates.c.seen_at.distinct())).where(*theirs)) or 0


def kept_pages(connection: Connection, list_name: str, urls: Collection[str]) -> dict[str, Extract]:
    query = select(*candidates.c["url", "packed"]).where(
        candidates.c.list_name == list_name, candidates.c.url.in_(urls)
    )
    return {row.url: Extract.unpack(row.packed) for row in connection.execute(query.order_by("url")) if row.packed}


def load_lessons(connection: Connection, list_name: str) -> list[Lesson]:
    """Returns them newest first. A decision that was undone teaches nothing."""
    same = (candidates.c.list_name == proposals.c.list_name) & (candidates.c.url == proposals.c.url)
    query = select(*proposals.c["url", "state", "category_code", "evidence"], candidates.c.packed).join(
        candidates, same
    )
    decided = proposals.c.action == Action.ADD, proposals.c.state.in_((State.APPROVED, State.REJECTED))
    query = query.where(proposals.c.list_name == list_name, *decided, candidates.c.packed.is_not(None))
    lessons = []
    for row in connection.execute(query.order_by(proposals.c.id.desc())):
        found_for, page = (row.evidence or {}).get("found_for", ()), Extract.unpack(row.packed)
        lessons.append(Lesson(row.url, row.state == State.APPROVED, row.category_code, found_for, page))
    return lessons
