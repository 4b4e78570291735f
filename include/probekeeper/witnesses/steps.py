"""Finds where dead URLs are still blocked, from OONI or from a file."""

from collections.abc import Collection, Mapping
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

from probekeeper.services.reply_cache import ReplyCache
from probekeeper.witnesses.blocking import Blocking, BlockingRule, still_blocked
from probekeeper.witnesses.blocking_file import read_evidence
from probekeeper.workspace import Workspace


def blocked_countries(
    ws: Workspace, wanted: Mapping[str, bool], as_of: datetime, online: bool
) -> dict[str, list[Blocking]] | None:
    """The countries that block each URL; `wanted` says whether it is parked.

    None where the check is off, or would need OONI in a run that is not online. Raises ServiceError if OONI
    fails, and InputError if the file cannot be read.
    """
    settings = ws.settings
    choice = settings.blocking_evidence.lower()
    if choice == "off" or (choice == "ooni" and not online):
        return None
    if not wanted:
        return {}
    today = as_of.astimezone(UTC).date()
    since, until = today - timedelta(days=settings.blocking_days), today + timedelta(days=1)
    if choice == "ooni":
        counts = _ask_ooni(ws, wanted, since, until)
    else:
        counts = read_evidence(settings.path(settings.blocking_evidence), since, until)
    rule = BlockingRule(settings.blocking_min_measurements, settings.blocking_anomaly_share)
    return {url: still_blocked(counts.get(url, ()), parked, rule) for url, parked in wanted.items()}


def _ask_ooni(ws: Workspace, urls: Collection[str], since: date, until: date) -> dict[str, list[Blocking]]:
    # Most cycles retire nothing, and need not load an HTTP library for it.
    from probekeeper.services.client import ServiceClient
    from probekeeper.witnesses.ooni import measured, ooni_service

    cache = ReplyCache(ws.db, "ooni/1", ws.now, timedelta(days=1))
    cache.drop_expired()
    with closing(ServiceClient(ws.db, ooni_service(ws.settings.ooni_url), ws.settings.contact)) as client:
        return measured(client, cache, urls, since, until)
