"""A list's rows, each with what is known of its URL and what was decided about it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from probekeeper.curation.opinions import is_opinion
from probekeeper.curation.proposals import Action, Concern, Draft, State
from probekeeper.history.status import Status
from probekeeper.store.schema.lists import current_category, decisions, entries, is_listed, is_watched, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.store.schema.topics import page_topics
from probekeeper.verdicts.records import RuleTrait, Verdict

_DEAD_OR_UNREACHABLE = (Status.DEAD, Status.UNREACHABLE)
_REMOVALS = (Action.RETIRE, Action.MOVE, Action.REPAIR, Action.MERGE, Action.TRIM, Action.INSPECT)


class Case(NamedTuple):
    """One period of being dead or unreachable. It lasts until the URL is seen alive after `opened`."""

    status: Status
    # The URL's latest capture when the case was first raised.
    opened: datetime
    # Why it is a curator's to decide, whatever the policy says.
    waits_because: str = ""
    is_held: bool = False
    # The first of the strikes that it was raised on.
    first_strike: datetime | None = None

    @property
    def grounds(self) -> str:
        return f"{self.status} {self.opened.isoformat()}"

    @property
    def draft_fields(self) -> dict[str, Any]:
        return {"grounds": self.grounds, "concern": Concern(self.status), "since": self.opened}


@dataclass(slots=True)
class ListedRow:
    list_name: str
    url_id: int
    url: str
    spelling: str
    category_code: str
    notes: str
    retired: bool
    pinned: bool
    status: Status
    # The case that it is in now, and the one that it was retired for.
    case: Case | None
    retired_for: Case | None
    # The action that last took it off the list.
    removed_by: str | None
    last_good_at: datetime | None
    # From the latest capture that says anything.
    verdict: Verdict | None
    reason: str
    flags: frozenset[str]
    target: str
    final_url: str
    rule: str
    # Where that capture and the latest one were sent, unless our own filter sent it there.
    passed: tuple[str, ...]
    title: str = ""
    fingerprint: int = 0
    # The latest capture showed a wall, behind which the site may be.
    is_walled: bool = False

    def draft(self, action: Action, reason: str, **details: Any) -> Draft:
        return Draft(self.list_name, action, self.url, self.category_code, reason, **details)


def load_listed(connection: Connection, list_name: str, only: Collection[str] | None = None) -> list[ListedRow]:
    """Returns the list's rows in order, retired ones too; with `only`, just those URLs."""

    def chosen(column: Any) -> list[Any]:
        return [] if only is None else [column.in_(only)]

    cases = earlier_cases(connection, proposals.c.list_name == list_name, *chosen(proposals.c.url))
    removals = last_removals(connection, decisions.c.list_name == list_name, *chosen(decisions.c.url))
    latest = captures.alias("latest")
    query = (
        select(
            *urls.c["id", "url", "spelling", "pinned", "status", "status_since", "last_good_at", "last_checked_at"],
            *entries.c["notes", "retired", "added_here", "changed_at"],
            current_category,
            *captures.c["verdict", "reason", "flags", "target", "final_url", "rule", "passed", "title", "fingerprint"],
            latest.c.rule.label("latest_rule"),
            latest.c.passed.label("passed_lately"),
        )
        .select_from(entries.join(urls).outerjoin(captures, captures.c.id == urls.c.telling_capture_id))
        .outerjoin(latest, (latest.c.id == urls.c.last_capture_id) & (latest.c.verdict != Verdict.BLOCKED))
        .where(entries.c.list_name == list_name, is_watched, *chosen(urls.c.url))
        .order_by(entries.c.position.nulls_last(), entries.c.id)
    )
    return [
        ListedRow(
            list_name=list_name,
            url_id=row.id,
            url=row.url,
            spelling=row.spelling,
            category_code=row.category_code,
            notes=row.notes,
            retired=row.retired,
            pinned=row.pinned,
            status=Status(row.status),
            case=_current_case(row, cases) if row.status in _DEAD_OR_UNREACHABLE else None,
            retired_for=case_of(removal) if (removal := removals.get((list_name, row.url))) else None,
            removed_by=removal.action if removal else None,
            last_good_at=row.last_good_at,
            verdict=row.verdict and Verdict(row.verdict),
            reason=row.reason or "",
            flags=frozenset((row.flags or "").split()),
            target=row.target or "",
            final_url=row.final_url or "",
            rule=row.rule or "",
            passed=(*(row.passed or "").splitlines(), *(row.passed_lately or "").splitlines()),
            title=row.title or "",
            fingerprint=int(row.fingerprint or "0", 16),
            is_walled=RuleTrait.WALL.covers(row.latest_rule or ""),
        )
        for row in connection.execute(query)
    ]


def last_removals(connection: Connection, *conditions: Any) -> dict[tuple[str, str], Row]:
    """Returns, by list and URL, the latest removal that was not undone, with its proposal's case."""
    query = (
        select(*decisions.c["list_name", "url", "actor", "action"], *proposals.c["concern", "since", "evidence"])
        .select_from(decisions.outerjoin(proposals))
        .where(decisions.c.outcome == State.APPROVED, decisions.c.undone_at.is_(None), *conditions)
        .where(decisions.c.action.in_(_REMOVALS))
    )
    return {(row.list_name, row.url): row for row in connection.execute(query.order_by(decisions.c.id))}


def case_of(proposal: Row) -> Case | None:
    """Returns the case of a proposal about a dead or unreachable URL, and None for any other."""
    if proposal.since is None:
        return None
    strikes = (proposal.evidence or {}).get("strikes")
    return Case(Status(proposal.concern), proposal.since, first_strike=strikes and datetime.fromisoformat(strikes[0]))


def earlier_cases(connection: Connection, *conditions: Any) -> dict[tuple[str, str], Case]:
    """Returns the latest case of each URL and status."""
    answers = select(decisions.c.id).where(decisions.c.proposal_id == proposals.c.id, ~is_opinion)
    decided = answers.exists().label("decided")
    query = select(*proposals.c["url", "concern", "since", "evidence"], decided).where(*conditions)
    cases: dict[tuple[str, str], Case] = {}
    for row in connection.execute(query.where(proposals.c.since.is_not(None)).order_by(proposals.c.id)):
        if case := case_of(row):
            earlier, evidence = cases.get((row.url, case.status)), row.evidence or {}
            if row.decided:
                case = case._replace(waits_because="A curator added it or kept it after it died.")
            elif evidence.get("held"):
                case = case._replace(waits_because=evidence["waits_because"], is_held=True)
            elif earlier and earlier.opened == case.opened:
                case = earlier
            cases[row.url, case.status] = case
    return cases


def _current_case(row: Row, cases: dict[tuple[str, str], Case]) -> Case:
    """Returns the row's case. An older capture that arrives late does not end a case, or cancel its decisions."""
    earlier = cases.get((row.url, row.status))
    if earlier and (row.last_good_at is None or row.last_good_at < earlier.opened):
        return earlier
    case = Case(Status(row.status), row.last_checked_at)
    if row.added_here and row.changed_at > row.status_since:
        return case._replace(waits_because="It was already dead when it was added.")
    return case


@dataclass(frozen=True, slots=True)
class Member:
    list_name: str
    url_id: int
    url: str
    category: str
    # False for a row that has been retired.
    listed: bool = True
    status: str = "alive"
    pinned: bool = False
    notes: str = ""
    # The rest is None for a URL that had no page at the last fit.
    topic_id: int | None = None
    language: str | None = None
    suggested_category: str | None = None
    category_confidence: float | None = None
    # A curator has set its category here.
    recategorised: bool = False


def load_members(connection: Connection) -> list[Member]:
    query = select(
        entries.c.list_name,
        entries.c.url_id,
        urls.c.url,
        current_category,
        is_listed,
        urls.c.status,
        urls.c.pinned,
        entries.c.notes,
        page_topics.c.topic_id,
        page_topics.c.language,
        page_topics.c.suggested_category,
        page_topics.c.category_confidence,
        entries.c.category_override.is_not(None),
    )
    joined = entries.join(urls).outerjoin(page_topics, page_topics.c.url_id == urls.c.id)
    return [
        Member(*row) for row in connection.execute(query.select_from(joined).where(is_watched).order_by(entries.c.id))
    ]
