"""Reads single pages from the web archive, and judges them as our own visits are judged."""

import base64
import threading
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from probekeeper.capture.archives.base import Archive, ArchivedCapture, NoEvidenceError, TooLateError, play_shown
from probekeeper.capture.archives.memento import TimeMapArchive
from probekeeper.capture.archives.replay import parse_address
from probekeeper.capture.archives.wayback import Wayback
from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.reading.record import Reading
from probekeeper.services.reply_cache import ReplyCache
from probekeeper.urls import spelling_key, without_credentials
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.judge import Assessment
from probekeeper.verdicts.records import ALIVE, Judgement
from probekeeper.verdicts.refreshing import load_judge
from probekeeper.visits.pruning import LISTING_PAGES
from probekeeper.witnesses.records import Question
from probekeeper.workspace import Workspace

# An archive takes a second or more over a capture, and allows eight a second.
URLS_AT_ONCE = 12
FIRST_CAPTURES = datetime(1996, 1, 1, tzinfo=UTC)
NEAR_LISTING = timedelta(days=365)
# Someone is waiting, and can do without this witness.
_LIMITS: dict[str, Any] = {"connect_timeout": 10, "attempts": 3, "fault_pause": 0.5, "patience": 120}
_PAGES_KEPT_FOR = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class ListingCapture:
    """The capture nearest to the day on which a row was listed."""

    snapshot: Snapshot
    judgement: Judgement
    reading: Reading | None
    baseline: Baseline | None
    # Negative if it was captured before.
    days_from_listing: int
    link: str

    @property
    def is_baseline(self) -> bool:
        """Whether it can stand for the site that was listed."""
        is_near = abs(self.days_from_listing) <= NEAR_LISTING.days
        return is_near and self.baseline is not None and self.judgement.verdict in ALIVE


class ArchivedPages:
    """The Wayback Machine, or the Memento archive that `backfill_archive` names. Threads may share it."""

    def __init__(self, ws: Workspace, until: datetime) -> None:
        self._address = ws.settings.witness_archive
        self._archive: Archive = (
            TimeMapArchive(ws.db, ws.settings, self._address, **_LIMITS)
            if self._address == ws.settings.backfill_archive
            else Wayback(ws.db, ws.settings, **_LIMITS)
        )
        self._until = until
        self._judge, self._judging = load_judge(ws), threading.Lock()
        self._listing_pages = ReplyCache(ws.db, LISTING_PAGES, ws.now, _PAGES_KEPT_FOR).drop_expired()

    def index(self, url: str, since: datetime) -> list[ArchivedCapture]:
        found = (capture for part in self._archive.index(url, since) for capture in part.captures)
        return sorted(capture for capture in found if capture.at <= self._until)

    def nearest(self, url: str, moment: datetime) -> tuple[Snapshot, str] | None:
        """The capture nearest to a moment, however far off. The Wayback Machine finds it without its index."""
        if isinstance(self._archive, Wayback):
            return self.show(url, ArchivedCapture(moment, url), timedelta.max)
        captures = self.index(url, FIRST_CAPTURES)
        return self.show(url, min(captures, key=lambda capture: abs(capture.at - moment))) if captures else None

    def show(self, url: str, capture: ArchivedCapture, *window: timedelta) -> tuple[Snapshot, str] | None:
        """The capture and a link to it for people, or None if the archive cannot show it."""
        try:
            shown, snapshot = play_shown(self._archive, url, capture, self._until, *window)
        except (NoEvidenceError, TooLateError):
            return None
        # An archive that lacks a page may offer a similar address in its place.
        if spelling_key(shown.url) != spelling_key(url):
            return None
        address = parse_address(shown.locator)
        link = address._replace(at=shown.at).written(raw=False) if address else shown.locator
        return snapshot, without_credentials(link).replace("://***@", "://")

    def assess(self, snapshot: Snapshot, question: Question, baseline: Baseline | None = None) -> Assessment:
        with self._judging:
            return self._judge.assess(snapshot, baseline, question.categories)

    def at_listing(self, question: Question) -> ListingCapture | None:
        if question.listed_on is None:
            return None
        asked = [without_credentials(self._address), question.listed_on.isoformat()]
        # Under the URL alone, so that `purge` can find it.
        kept = self._listing_pages.get(question.url)
        if kept is None or kept["asked"] != asked:
            found = self.nearest(question.url, max(noon_of(question.listed_on), FIRST_CAPTURES))
            kept = {"asked": asked, "page": found and _packed(*found)}
            self._listing_pages.put(question.url, kept)
        if not (page := kept["page"]):
            return None
        snapshot = _unpacked(question.url, page)
        days = (snapshot.captured_at.date() - question.listed_on).days
        return ListingCapture(snapshot, *self.assess(snapshot, question), days, page["link"])

    def close(self) -> None:
        self._archive.close()


def noon_of(day: date) -> datetime:
    return datetime.combine(day, time(12), UTC)


def _packed(snapshot: Snapshot, link: str) -> dict[str, Any]:
    hops = [
        [hop.url, hop.status, hop.headers, base64.b64encode(zlib.compress(hop.body)).decode(), hop.truncated]
        for hop in snapshot.hops
    ]
    return {"at": snapshot.captured_at.isoformat(), "origin": snapshot.origin, "hops": hops, "link": link}


def _unpacked(url: str, page: Mapping[str, Any]) -> Snapshot:
    hops = tuple(
        Response(address, status, tuple(map(tuple, headers)), zlib.decompress(base64.b64decode(body)), truncated)
        for address, status, headers, body, truncated in page["hops"]
    )
    return Snapshot(url, datetime.fromisoformat(page["at"]), page["origin"], hops)
