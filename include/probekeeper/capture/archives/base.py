"""What every web archive is asked, and how one of its captures becomes a snapshot."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Protocol

from probekeeper.capture.redirects import next_url
from probekeeper.capture.snapshot import Response, Snapshot

MAX_HOPS = 10
# An archive answers with its nearest capture, however far off that is.
CAPTURE_WINDOW = timedelta(days=1)
REDIRECT_WINDOW = timedelta(days=30)
# A backfill takes hours, so its clients sit through a short outage.
PATIENT: dict[str, Any] = {"connect_timeout": 30, "attempts": 6, "fault_pause": 1, "cool_off": 60, "patience": 900}


class NoEvidenceError(Exception):
    """A gap, an exclusion or a playback fault: the archive cannot show this capture, and never will."""


class TooLateError(Exception):
    """Part of the capture was made after the date asked for. A later backfill can use it."""


class ArchivedCapture(NamedTuple):
    at: datetime
    # As the archive spells it.
    url: str
    # Whatever else the archive needs to find it again.
    locator: str = ""


class IndexPart(NamedTuple):
    captures: list[ArchivedCapture]
    # The index has now been read up to this moment; None for up to the present.
    through: datetime | None = None


@dataclass(frozen=True, slots=True)
class Pace:
    """Seconds that the archive's limits allow for each request."""

    per_index_query: float
    per_capture: float
    # Whether each month of a URL takes an index query of its own.
    monthly_index: bool = False


class Archive(Protocol):
    """A web archive. Failures of the service, which may pass, are raised as ServiceError."""

    # The origin of its snapshots.
    name: str
    pace: Pace

    def index(self, url: str, since: datetime) -> Iterator[IndexPart]:
        """The URL's captures, oldest part first. An excluded site has none."""
        ...

    def load(
        self, capture: ArchivedCapture, check_date: Callable[[datetime], None]
    ) -> tuple[ArchivedCapture, Response]:
        """The capture that the archive really shows, and its response as the site sent it."""
        ...

    def locate(self, url: str, near: ArchivedCapture) -> ArchivedCapture:
        """Where to find the target of the redirect in `near`."""
        ...

    def close(self) -> None: ...


def play(archive: Archive, url: str, capture: ArchivedCapture, until: datetime) -> Snapshot:
    """The visit as the crawler made it, redirects followed inside the archive."""
    return play_shown(archive, url, capture, until)[1]


def play_shown(
    archive: Archive, url: str, capture: ArchivedCapture, until: datetime, window: timedelta = CAPTURE_WINDOW
) -> tuple[ArchivedCapture, Snapshot]:
    """Plays the capture, or another within `window` of it, and says which one the archive showed."""

    def within(window: timedelta, of: datetime) -> Callable[[datetime], None]:
        def check_date(at: datetime) -> None:
            # Tested first, so that what counts as a fault does not depend on `until`.
            if abs(at - of) > window:
                raise NoEvidenceError(f"the nearest capture is from {at:%Y-%m-%d}")
            if at > until:
                raise TooLateError

        return check_date

    shown, response = archive.load(capture, within(window, capture.at))
    first, hops, seen = shown, [response], {shown}
    while target := next_url(response):
        if len(hops) >= MAX_HOPS:
            raise NoEvidenceError("too many redirects")
        shown, response = archive.load(archive.locate(target, shown), within(REDIRECT_WINDOW, first.at))
        if shown in seen:
            raise NoEvidenceError("the redirects go in a circle")
        seen.add(shown)
        hops.append(response)
    return first, Snapshot(url, first.at, archive.name, tuple(hops))


def shows_something(status: int | None) -> bool:
    """Whether a capture with this status is evidence. A refusal or a server fault is not."""
    return status is None or 200 <= status < 304 or status in (307, 308, 404, 410)
