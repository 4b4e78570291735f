"""A scheduler's runs for past dates, which read archives instead of the live web."""

from datetime import UTC, datetime, timedelta

from probekeeper.curation.steps import curate
from probekeeper.cycle.daily import require_judged
from probekeeper.visits.statuses import update_statuses
from probekeeper.workspace import Workspace

# The trigger form fills in the moment at which it was opened, which may be just before midnight.
_FORM_AGE = timedelta(hours=1)
_LONGEST_WAIT = timedelta(days=1)


def past_date(kind: str, logical_date: datetime | None, asked_at: datetime, now: datetime) -> datetime | None:
    """Returns the date up to which the run reads archives, or None if it is live.

    A scheduled run is live however late it starts: its captures carry the time at which they were really taken.
    """
    if logical_date is None or kind == "scheduled":
        return None
    earlier_day = logical_date.astimezone(UTC).date() < (asked_at - _FORM_AGE).astimezone(UTC).date()
    if kind == "backfill" or earlier_day or logical_date < now - _LONGEST_WAIT:
        return min(logical_date, now)
    return None


def finish_past_run(ws: Workspace) -> dict[str, int]:
    """Curates as a live cycle would today, so that the order in which past runs finish cannot matter.

    Archived strikes count, but only our own fetch retires a URL: a later date, not yet read, may show it alive.
    """
    update_statuses(ws)
    counts = curate(ws, ws.now(), live=True)
    # A past run's captures belong to no cycle.
    require_judged(ws, None)
    return counts
