"""A URL's timeline, and its last good text beside its latest."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from typing import Any

from sqlalchemy import select

from probekeeper.capture.snapshot import FollowUp
from probekeeper.curation.lookups import timeline
from probekeeper.errors import StoreError
from probekeeper.meaning.gist import Gist, load_capture_gists
from probekeeper.reading.page import read_snapshot
from probekeeper.store.schema.observations import urls
from probekeeper.topics.current import load_models
from probekeeper.visits.stored import load_snapshot
from probekeeper.workspace import Workspace

_MAX_CHARACTERS = 2000
_ENOUGH_MAIN_TEXT = 400
# The measures by which two pages are told to be one site, in words.
_MARKS = {
    "name": "site name",
    "summary": "description",
    "top_terms": "main words",
    "navigation": "menus",
    "paths": "links to its own pages",
    "assets": "pictures and scripts",
    "hosts": "links to other sites",
    "ids": "social accounts and contacts",
}
_IN_COMMON_FROM = 0.25


@dataclass(frozen=True, slots=True)
class Excerpt:
    # None for a page that was not stored.
    capture: dict[str, Any] | None
    title: str = ""
    language: str = ""
    lines: tuple[str, ...] = ()
    # Why there is no text, if there is none.
    absence: str = ""
    words: Mapping[str, int] = field(default_factory=dict)
    gist: Mapping[str, Any] | None = None

    @classmethod
    def of_candidate(cls, evidence: Mapping[str, Any]) -> "Excerpt | None":
        if not (evidence.get("title") or evidence.get("excerpt")):
            return None
        lines = tuple(filter(None, [evidence.get("excerpt")]))
        return cls(None, evidence.get("title") or "", evidence.get("language") or "", lines, gist=evidence.get("gist"))


@dataclass(frozen=True, slots=True)
class Evidence:
    url_id: int | None = None
    captures: list[dict[str, Any]] = field(default_factory=list)
    last_good: Excerpt | None = None
    latest: Excerpt | None = None
    # Whether the two have a topic in common. Known only for a takeover, and once topics are fitted.
    shares_topic: bool | None = None

    @property
    def runs(self) -> list[tuple[str, list[dict[str, Any]]]]:
        """The timeline, with captures of one verdict in a row taken together."""
        return [(verdict, list(run)) for verdict, run in groupby(self.captures, lambda capture: capture["verdict"])]

    @property
    def places(self) -> list[tuple[float, dict[str, Any]]]:
        """Each capture, with its place in time from 0 to 1."""
        first, last = self.captures[0]["captured_at"], self.captures[-1]["captured_at"]
        return [((one["captured_at"] - first) / (last - first) if last > first else 1, one) for one in self.captures]

    @property
    def last_good_at(self) -> datetime | None:
        return self.last_good.capture["captured_at"] if self.last_good and self.last_good.capture else None

    @property
    def marks(self) -> dict[str, bool]:
        """Whether the latest page has each mark of identity in common with the earlier ones, if it was compared."""
        capture = self.latest.capture if self.latest else None
        measures = ((capture or {}).get("evidence") or {}).get("measures") or {}
        return {words: measures[name] >= _IN_COMMON_FROM for name, words in _MARKS.items() if name in measures}


def gather_evidence(ws: Workspace, url: str) -> Evidence:
    with ws.db.read() as connection:
        url_id = connection.scalar(select(urls.c.id).where(urls.c.url == url))
        gists = load_capture_gists(connection, url)
    if url_id is None:
        return Evidence()
    captures = [capture for capture in timeline(ws, url_id) if not capture["void"]]
    live = [capture for capture in captures if capture["verdict"] == "live"]
    # For a site that drifted, the useful comparison is with how it began.
    good = live[:1] if live and "drift" in live[-1]["flags"] else live[-1:]
    # A time-out since then must not hide the page that the question is about.
    latest = [capture for capture in captures if capture["verdict"] != "unknown" or capture["flags"]][-1:]
    latest = captures[-1:] if latest in ([], good) else latest
    before, after = (_excerpt(ws, picked[0], gists) if picked else None for picked in (good, latest))
    shares_topic = None
    is_takeover = latest and (latest[0]["verdict"] == "changed" or "spam" in latest[0]["flags"])
    if before and after and is_takeover and (models := load_models(ws)):
        # A damaged model must not hide the rest of the evidence.
        with suppress(StoreError):
            shares_topic = models.shares_topic(before.words, after.words)
    return Evidence(url_id, captures, before, after, shares_topic)


def _excerpt(ws: Workspace, capture: dict[str, Any], gists: Mapping[int, Gist]) -> Excerpt:
    try:
        snapshot = load_snapshot(ws, capture["id"])
    except StoreError as error:
        return Excerpt(capture, absence=str(error))
    rendered = snapshot.follow_ups.get(FollowUp.RENDER)
    reading = read_snapshot(rendered if rendered and rendered.final else snapshot)
    if reading is None:
        return Excerpt(capture, absence=capture["reason"])
    # The whole text opens with menus, which look alike on every site.
    text = reading.main_text if len(reading.main_text) >= _ENOUGH_MAIN_TEXT else reading.text
    lines = tuple(filter(None, text[:_MAX_CHARACTERS].split("\n")))
    absence, gist = "" if lines else "The page has no text.", gists.get(capture["id"])
    return Excerpt(
        capture, reading.title, reading.language, lines, absence, reading.words, gist.as_record() if gist else None
    )
