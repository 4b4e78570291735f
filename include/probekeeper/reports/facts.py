"""Reads everything that a report needs from the database, and no curator's name or note."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection, Float, case, cast, extract, func, select

from probekeeper.history.lifetimes import LifeSigns, day_number
from probekeeper.history.timelines import is_evidence
from probekeeper.store.schema.lists import current_category, entries, is_listed, lists, proposals
from probekeeper.store.schema.observations import captures, cycles, urls
from probekeeper.store.schema.topics import page_topics, topics
from probekeeper.topics.labels import topic_label
from probekeeper.verdicts.records import ALIVE, DEAD

_JULIAN_EPOCH = 2440587.5
_NO_EVIDENCE = LifeSigns((), ())


@dataclass(frozen=True, slots=True)
class PageFacts:
    """One URL, whichever lists it is on."""

    id: int
    url: str
    host: str
    spelling: str
    status: str = "unchecked"
    pinned: bool = False
    evidence: LifeSigns = _NO_EVIDENCE
    # Of its last good capture.
    final_url: str | None = None
    fingerprint: int | None = None
    language: str | None = None
    topic: int | None = None
    topic_weights: Mapping[int, float] = field(default_factory=dict)

    @property
    def looks_dead(self) -> bool:
        """Whether its newest evidence is a dead verdict, confirmed or not."""
        return bool(self.evidence.dead) and self.evidence.dead[-1]


@dataclass(frozen=True, slots=True)
class Listing:
    """A row that is on a list, or once was."""

    list_name: str
    page: PageFacts
    category: str
    # Days since 1970.
    listed_on: float | None
    is_listed: bool = True


@dataclass(frozen=True, slots=True)
class Facts:
    as_of: datetime
    lists: Mapping[str, Sequence[Listing]]
    topic_labels: Mapping[int, str] = field(default_factory=dict)
    # For each list, the URLs with a proposal that waits for a curator.
    waiting: Mapping[str, frozenset[str]] = field(default_factory=dict)
    credits: Sequence[str] = ()
    study_lists: frozenset[str] = frozenset()

    @property
    def today(self) -> float:
        return self.as_of.timestamp() / 86400


def load_facts(connection: Connection, now: datetime, *which_lists: ColumnElement[bool]) -> Facts:
    # Rows first: a cycle that runs meanwhile can add URLs, but takes none away.
    rows = connection.execute(
        select(entries.c.list_name, entries.c.url_id, current_category, entries.c.date_added, is_listed)
        .join(lists)
        .where(*which_lists)
        .order_by(entries.c.id)
    ).all()
    sources = connection.execute(select(lists).where(*which_lists)).all()
    pages = _load_pages(connection)
    by_list: dict[str, list[Listing]] = {name: [] for name in sorted(source.name for source in sources)}
    for name, url_id, code, added, listed in rows:
        by_list[name].append(Listing(name, pages[url_id], code, day_number(added), bool(listed)))

    waiting = defaultdict(set)
    for name, url in connection.execute(
        select(proposals.c.list_name, proposals.c.url).where(proposals.c.state == "open")
    ):
        waiting[name].add(url)
    return Facts(
        as_of=connection.scalar(select(func.max(cycles.c.as_of))) or now,
        lists=by_list,
        topic_labels=topic_labels(connection),
        waiting={name: frozenset(found) for name, found in waiting.items()},
        credits=sorted({", ".join(filter(None, (source.credit, source.licence))) for source in sources} - {""}),
        study_lists=frozenset(source.name for source in sources if source.study_only),
    )


def _load_pages(connection: Connection) -> dict[int, PageFacts]:
    evidence = _load_evidence(connection)
    query = select(
        *urls.c["id", "url", "host", "spelling", "status", "pinned"],
        *captures.c["final_url", "fingerprint", "language"],
        *page_topics.c["topic_id", "weights"],
    ).select_from(
        urls.outerjoin(captures, captures.c.id == urls.c.last_good_capture_id).outerjoin(
            page_topics, page_topics.c.url_id == urls.c.id
        )
    )
    return {
        row.id: PageFacts(
            id=row.id,
            url=row.url,
            host=row.host,
            spelling=row.spelling,
            status=row.status,
            pinned=row.pinned,
            evidence=evidence.get(row.id, _NO_EVIDENCE),
            final_url=row.final_url,
            fingerprint=int(row.fingerprint or "0", 16) or None,
            language=None if row.language == "und" else row.language,
            topic=row.topic_id,
            topic_weights={int(topic): weight for topic, weight in (row.weights or {}).items()},
        )
        for row in connection.execute(query)
    }


def _load_evidence(connection: Connection) -> dict[int, LifeSigns]:
    # The database turns times into numbers: millions of datetime objects would cost most of the report's time.
    day: Any = (
        func.julianday(captures.c.captured_at) - _JULIAN_EPOCH
        if connection.dialect.name == "sqlite"
        else cast(extract("epoch", captures.c.captured_at), Float) / 86400.0
    )
    is_dead = case((captures.c.verdict.in_(sorted(map(str, DEAD))), 1), else_=0)
    query = select(captures.c.url_id, day, is_dead).where(
        is_evidence, captures.c.verdict.in_(sorted(map(str, ALIVE | DEAD)))
    )
    chunks = [
        np.array(list(zip(*chunk, strict=True)), dtype=float)
        for chunk in connection.execute(query.execution_options(yield_per=5000)).partitions()
    ]
    if not chunks:
        return {}
    ids, days, dead = np.concatenate(chunks, axis=1)
    order = np.lexsort((days, ids))
    ids, days, dead = ids[order], days[order], dead[order].astype(bool)
    distinct, starts = np.unique(ids, return_index=True)
    return {
        int(url_id): LifeSigns(days[start:end].tolist(), dead[start:end].tolist())
        for url_id, start, end in zip(distinct, starts, [*starts[1:], len(ids)], strict=True)
    }


def topic_labels(connection: Connection) -> dict[int, str]:
    """Each ends in its id, since two topics may be called the same."""
    query = select(topics).where(topics.c.active, topics.c.merged_into.is_(None)).order_by(topics.c.id)
    return {row.id: f"{topic_label(row.id, row.name, row.keywords)} (#{row.id})" for row in connection.execute(query)}
