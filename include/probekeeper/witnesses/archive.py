"""The web archive: when it last saw the site alive, and when it first saw it dead."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date, datetime
from typing import TYPE_CHECKING, Any

from probekeeper.capture.snapshot import Snapshot
from probekeeper.errors import ServiceError
from probekeeper.settings import Settings
from probekeeper.verdicts.records import ALIVE, DEAD, Flag, Verdict
from probekeeper.witnesses.overlap import overlapped
from probekeeper.witnesses.records import Facts, Opinion, ProofLink, Question
from probekeeper.workspace import Workspace

if TYPE_CHECKING:
    from probekeeper.witnesses.archived_pages import ArchivedPages

# Enough to find the day among a thousand captures.
MAX_BISECTIONS = 10
_MAX_NEWEST_TRIED = 3
_WORDS = {
    Verdict.GONE: "as gone",
    Verdict.PARKED: "as parked",
    Verdict.PLACEHOLDER: "as a placeholder",
    Verdict.CHANGED: "as another site",
}


def cache_key(settings: Settings, question: Question) -> object:
    return [settings.witness_archive, question.to_json()] if question.is_suspect else None


def interpret(facts: Facts, question: Question, day: date) -> Opinion:
    captures = sorted(facts["captures"], key=lambda capture: capture["at"])
    good = next((capture for capture in reversed(captures) if capture["verdict"] in ALIVE), None)
    bad = [capture for capture in captures if not good or capture["at"] > good["at"]]
    clauses, links, says_alive = [], [], False
    if good:
        clauses.append(f"last archived alive on {_day(good)}")
        links.append(ProofLink(f"Archived alive on {_day(good)}", good["link"]))
        outlived_our_failure = question.failing_since is not None and _day(good) > question.failing_since
        says_alive = _day(good) >= question.recent_from(day) and (outlived_our_failure or not bad)
    # What it showed before the row was listed, or before we last saw it alive, was another death.
    known_alive = max(question.listed_on or date.min, question.last_alive or date.min)
    bad = [capture for capture in bad if _day(capture) >= known_alive]
    if bad:
        what = f"{_WORDS[bad[0]['verdict']]} on {_day(bad[0])}"
        clauses.append(f"archived {what}" if facts.get("partial") else f"first archived {what}")
        links.append(ProofLink(f"Archived {what}", bad[0]["link"]))
    return Opinion(
        tuple(clauses),
        tuple(links),
        # If our judge takes a redesign for another site, it does so in the archive's copy too.
        confirms_death=any(capture["verdict"] != Verdict.CHANGED or Flag.SPAM in capture["flags"] for capture in bad),
        says_alive=says_alive,
        may_be_seized=any(Flag.SEIZED in capture["flags"] for capture in bad),
    )


def _day(capture: Facts) -> date:
    return date.fromisoformat(capture["at"][:10])


def ask(ws: Workspace, questions: Sequence[Question], as_of: datetime) -> Iterator[tuple[str, Facts]]:
    from probekeeper.witnesses.archived_pages import URLS_AT_ONCE, ArchivedPages

    with closing(ArchivedPages(ws, as_of)) as pages:
        yield from overlapped([_Search(pages, question).run(as_of) for question in questions], URLS_AT_ONCE)


class _Search:
    """The search through one URL's captures."""

    def __init__(self, pages: "ArchivedPages", question: Question) -> None:
        from probekeeper.verdicts.baseline import Baseline

        self._pages, self._question = pages, question
        self._baseline = Baseline.from_json(question.baseline) if question.baseline else None
        # The captures that showed life or death.
        self._telling: dict[datetime, dict[str, Any]] = {}

    def run(self, as_of: datetime) -> Iterator[tuple[str, Facts]]:
        question = self._question
        if question.verdict is Verdict.CHANGED and self._baseline is None:
            listing = self._pages.at_listing(question)
            if listing is None or not listing.is_baseline:
                # With nothing to compare it with, the new owner's site would pass for alive.
                yield question.url, self._facts()
                return
            self._baseline = listing.baseline
            self._is_alive((listing.snapshot, listing.link))
        newest = self._pages.nearest(question.url, as_of)
        # A vanished site's newest capture is usually a good one, which saves the slow index.
        if not self._is_alive(newest):
            try:
                self._bisect()
            except ServiceError:
                if self._telling:
                    yield question.url, self._facts() | {"partial": True}
                raise
        yield question.url, self._facts()

    def _bisect(self) -> None:
        from probekeeper.witnesses.archived_pages import FIRST_CAPTURES, NEAR_LISTING, noon_of

        url, listed_on = self._question.url, self._question.listed_on
        since = max(noon_of(listed_on), FIRST_CAPTURES + NEAR_LISTING) - NEAR_LISTING if listed_on else FIRST_CAPTURES
        left = self._pages.index(url, since)
        for _ in range(_MAX_NEWEST_TRIED):
            if left and max(self._telling, default=since) < left[-1].at:
                self._is_alive(self._pages.show(url, left.pop()))
        for _ in range(MAX_BISECTIONS):
            good = max((at for at, seen in self._telling.items() if seen["verdict"] in ALIVE), default=since)
            bad = min((at for at in self._telling if at > good), default=good)
            if not (left := [capture for capture in left if good < capture.at < bad]):
                return
            self._is_alive(self._pages.show(url, left.pop(len(left) // 2)))

    def _is_alive(self, shown: tuple[Snapshot, str] | None) -> bool:
        """Judges a capture, and keeps the verdict if it tells anything."""
        if shown is None:
            return False
        snapshot, link = shown
        judgement = self._pages.assess(snapshot, self._question, self._baseline).judgement
        if judgement.verdict in ALIVE | DEAD:
            self._telling[snapshot.captured_at] = {
                "at": snapshot.captured_at.isoformat(),
                "link": link,
                "verdict": judgement.verdict.value,
                "rule": judgement.rule,
                "flags": sorted(flag.value for flag in judgement.flags),
            }
        return judgement.verdict in ALIVE

    def _facts(self) -> dict[str, Any]:
        return {"captures": [self._telling[at] for at in sorted(self._telling)]}
