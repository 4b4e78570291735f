"""Finds where dead URLs are still blocked, from OONI or from a file."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

from probekeeper.witnesses.blocking import Blocking, BlockingRule, still_blocked
from probekeeper.witnesses.blocking_file import read_evidence
from probekeeper.workspace import Workspace


def blocked_countries(
    ws: Workspace, wanted: Mapping[str, bool], as_of: datetime, online: bool
) -> dict[str, list[Blocking] | None] | None:
    """Finds the countries that block each URL, or None if OONI gave no answer for it. `wanted` says if it is parked.

    Returns None where the check is off, or would need OONI in a run that is not online. Raises ServiceError if OONI
    answers for no URL, and InputError if the file cannot be read.
    """
    settings = ws.settings
    source = settings.blocking_source
    if source == "off" or (source == "ooni" and not online):
        return None
    if not wanted:
        return {}
    today = as_of.astimezone(UTC).date()
    since, until = today - timedelta(days=settings.blocking_days), today + timedelta(days=1)
    if source == "ooni":
        # Most cycles retire nothing, and need not load an HTTP library for it.
        from probekeeper.witnesses.ooni import measured

        counts = measured(ws, wanted, since, until)
    else:
        counts = {url: [] for url in wanted} | read_evidence(source, since, until)
    rule = BlockingRule(settings.blocking_min_measurements, settings.blocking_anomaly_share)
    return {url: still_blocked(counts[url], parked, rule) if url in counts else None for url, parked in wanted.items()}
