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
from probekeeper.reading.page import read_snapshot
from probekeeper.store.schema.observations import urls
from probekeeper.topics.current import load_models
from probekeeper.visits.stored import load_snapshot
from probekeeper.workspace import Workspace

_MAX_CHARACTERS = 2000
_ENOUGH_MAIN_TEXT = 400


@dataclass(frozen=True, slots=True)
class Excerpt:
    capture: dict[str, Any]
    title: str = ""
    language: str = ""
    lines: tuple[str, ...] = ()
    # Why there is no text, if there is none.
    absence: str = ""
    words: Mapping[str, int] = field(default_factory=dict)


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
    def last_good_at(self) -> datetime | None:
        return self.last_good.capture["captured_at"] if self.last_good else None


def gather_evidence(ws: Workspace, url: str) -> Evidence:
    with ws.db.read() as connection:
        url_id = connection.scalar(select(urls.c.id).where(urls.c.url == url))
    if url_id is None:
        return Evidence()
    captures = [capture for capture in timeline(ws, url_id) if not capture["void"]]
    live = [capture for capture in captures if capture["verdict"] == "live"]
    # For a site that drifted, the useful comparison is with how it began.
    good = live[:1] if live and "drift" in live[-1]["flags"] else live[-1:]
    before, after = (_excerpt(ws, picked[0]) if picked else None for picked in (good, captures[-1:]))
    shares_topic = None
    is_takeover = after and (after.capture["verdict"] == "changed" or "spam" in after.capture["flags"])
    if before and after and is_takeover and (models := load_models(ws)):
        # A damaged model must not hide the rest of the evidence.
        with suppress(StoreError):
            shares_topic = models.shares_topic(before.words, after.words)
    return Evidence(url_id, captures, before, after, shares_topic)


def _excerpt(ws: Workspace, capture: dict[str, Any]) -> Excerpt:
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
    return Excerpt(
        capture, reading.title, reading.language, lines, "" if lines else "The page has no text.", reading.words
    )
