"""One URL's past in one archive, a capture a month.

A month's capture is its earliest that plays. That choice cannot depend on the date up to which a backfill runs, so
backfills give the same history in any order.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice
from typing import Any, Self

from probekeeper.capture.archives.base import Archive, ArchivedCapture, NoEvidenceError, TooLateError, play
from probekeeper.capture.snapshot import Snapshot

TRIES_PER_MONTH = 3
# Captures reach an index weeks after they were made.
_INDEX_LAG = timedelta(days=45)
# A backfill of many lists takes days, and must not start its index again each time that it is resumed.
_INDEX_STAYS_FRESH = timedelta(days=7)


@dataclass(slots=True)
class KeptIndex:
    """What an archive has said about a URL."""

    since: datetime
    # Read up to here...
    through: datetime
    # ...at this moment.
    read_at: datetime
    # The first few of each month, oldest first.
    captures: list[ArchivedCapture] = field(default_factory=list)
    unplayable: set[datetime] = field(default_factory=set)
    # Runs in which the archive failed on this URL. Such URLs go last, so that they cannot hold up the rest.
    failures: int = 0

    @classmethod
    def unread(cls, since: datetime, now: datetime) -> Self:
        return cls(since, since - timedelta(seconds=1), now)

    def covers(self, since: datetime, until: datetime) -> bool:
        slack = _INDEX_STAYS_FRESH if self.through == self.read_at else timedelta()
        return self.since <= since and until <= self.through + slack

    def to_json(self) -> dict[str, Any]:
        return {
            "span": [moment.isoformat() for moment in (self.since, self.through, self.read_at)],
            "captures": [(int(capture.at.timestamp()), capture.url, capture.locator) for capture in self.captures],
            "unplayable": sorted(int(at.timestamp()) for at in self.unplayable),
            "failures": self.failures,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        since, through, read_at = map(datetime.fromisoformat, stored["span"])
        captures = [
            ArchivedCapture(datetime.fromtimestamp(at, UTC), url, locator) for at, url, locator in stored["captures"]
        ]
        unplayable = {datetime.fromtimestamp(at, UTC) for at in stored["unplayable"]}
        return cls(since, through, read_at, captures, unplayable, stored["failures"])


def month_of(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def extend_index(archive: Archive, url: str, kept: KeptIndex, since: datetime, until: datetime, now: datetime) -> None:
    """Reads what `kept` lacks into it. If the archive fails, the parts read so far stay."""
    if kept.covers(since, until):
        return
    if since < kept.since:
        kept.since, kept.through = since, since - timedelta(seconds=1)
    start = max(kept.since, min(kept.through + timedelta(seconds=1), kept.read_at - _INDEX_LAG))
    for part in archive.index(url, start):
        found = (capture for capture in part.captures if kept.since <= capture.at <= now)
        kept.captures = [capture for month in _by_month({*kept.captures, *found}) for capture in month]
        kept.through, kept.read_at = part.through or now, now
        if kept.through >= until:
            return
    kept.through = kept.read_at = now


def months_due(
    kept: KeptIndex, since: datetime, until: datetime, done: Collection[datetime]
) -> list[list[ArchivedCapture]]:
    """For each month that has no snapshot yet, the captures left to try."""
    months = (
        [capture for capture in month if capture.at not in kept.unplayable and since <= capture.at <= until]
        for month in _by_month(kept.captures)
        if month_of(month[0].at) not in done
    )
    return [month for month in months if month]


def play_months(
    archive: Archive, url: str, kept: KeptIndex, months: Iterable[list[ArchivedCapture]], until: datetime
) -> Iterator[Snapshot]:
    """Yields a snapshot a month. Captures that do not play are noted in `kept`, and not asked for again."""
    for month in months:
        for capture in month:
            try:
                snapshot = play(archive, url, capture, until)
            except TooLateError:
                # To go on to the next capture would make the month's pick depend on `until`.
                break
            except NoEvidenceError:
                kept.unplayable.add(capture.at)
                continue
            if month_of(snapshot.captured_at) == month_of(capture.at):
                yield snapshot
                break
            kept.unplayable.add(capture.at)


def _by_month(captures: Iterable[ArchivedCapture]) -> Iterator[list[ArchivedCapture]]:
    # Faults come in runs, so a month's tries are on different days.
    daily = (next(day) for _, day in groupby(sorted(captures), key=lambda capture: capture.at.date()))
    for _, month in groupby(daily, key=lambda capture: month_of(capture.at)):
        yield list(islice(month, TRIES_PER_MONTH))
