"""Judges a URL's next snapshot against its earlier ones, and says what to store."""

import json
import zlib
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from probekeeper.capture.revisits import repeats
from probekeeper.capture.snapshot import FollowUp, Snapshot
from probekeeper.history.change import compare, outline
from probekeeper.reading.record import Reading
from probekeeper.store.database import storable
from probekeeper.store.schema.lists import decisions
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.judge import Assessment
from probekeeper.verdicts.records import ALIVE, Verdict
from probekeeper.verdicts.refreshing import load_judge
from probekeeper.visits.last_seen import LastSeen, WatchedUrl
from probekeeper.workspace import Workspace

# Stored among a capture's flags when its verdict asked for a browser and got none.
UNRENDERED = "unrendered"
_MAX_TITLE = 300


@dataclass(frozen=True, slots=True)
class Judged:
    # The capture's derived columns.
    conclusion: dict[str, Any]
    last_seen: LastSeen


class UrlJudge:
    def __init__(self, ws: Workspace) -> None:
        self._judge = load_judge(ws)
        self._ws = ws

    def assess(self, watched: WatchedUrl, snapshot: Snapshot, reading: Reading | None = None) -> Assessment:
        baseline = Baseline.from_json(watched.last_seen.baseline) if watched.last_seen.baseline else None
        is_accepted = False
        if _reaches_new_start(watched, snapshot):
            if self._is_start_a_curators(watched):
                # Only the very capture that they saw. If it is lost or shows no page, the old baseline stands.
                is_accepted = snapshot.captured_at == watched.baseline_from
            else:
                # A backfill says that what came before the listing was not the listed site.
                baseline = None
        return self._judge.assess(snapshot, baseline, watched.categories, reading, is_accepted=is_accepted)

    def _is_start_a_curators(self, watched: WatchedUrl) -> bool:
        in_force = select(decisions.c.before).where(decisions.c.url == watched.url, decisions.c.undone_at.is_(None))
        with self._ws.db.read() as connection:
            edits = connection.scalars(in_force).all()
        return any("baseline_from" in url for before in edits if before for url in before.get("urls", ()))

    def conclude(self, watched: WatchedUrl, snapshot: Snapshot, assessment: Assessment) -> Judged:
        judgement, reading, baseline = assessment
        last_seen = watched.last_seen
        unrendered = FollowUp.RENDER in judgement.wants and FollowUp.RENDER not in snapshot.follow_ups
        conclusion = {
            "verdict": judgement.verdict.value,
            "rule": judgement.rule,
            "reason": storable(judgement.reason),
            "evidence": dict(judgement.evidence) or None,
            "flags": " ".join(sorted([*judgement.flags, *[UNRENDERED] * unrendered])),
            "target": judgement.target,
            "judge_version": self._judge.version,
            "title": storable(reading.title[:_MAX_TITLE]) if reading else None,
            "language": reading.language if reading else None,
            "fingerprint": f"{reading.fingerprint:016x}" if reading else None,
            "change": None,
        }
        shape = last_seen.outline
        if judgement.verdict in ALIVE or judgement.verdict is Verdict.CHANGED:
            shape = outline(snapshot, reading)
            conclusion["change"] = last_seen.outline and compare(last_seen.outline, shape)
        stored = baseline.to_json() if baseline else None
        # A verdict that could retire a URL, or that needed a further look, is always reached afresh.
        reusable = judgement.verdict in ALIVE and not judgement.wants and not snapshot.follow_ups
        return Judged(
            conclusion,
            replace(
                last_seen,
                captured_at=snapshot.captured_at,
                baseline=stored,
                baseline_times=_baseline_times(last_seen, stored or {}, snapshot),
                outline=shape,
                conclusion={**conclusion, "change": None} if reusable else None,
                cache_key=self._cache_key(watched, snapshot),
            ),
        )

    def judge(self, watched: WatchedUrl, snapshot: Snapshot) -> Judged:
        return self.conclude(watched, snapshot, self.assess(watched, snapshot))

    def bridge(self, watched: WatchedUrl, snapshot: Snapshot) -> None:
        """Makes the snapshot the baseline's latest, in place of the lost steps that once led up to it."""
        own = self._judge.assess(snapshot).baseline
        if own and watched.last_seen.baseline:
            bridged = replace(Baseline.from_json(watched.last_seen.baseline), latest=own.anchor).to_json()
            times = _baseline_times(watched.last_seen, bridged, snapshot)
            watched.last_seen = replace(watched.last_seen, baseline=bridged, baseline_times=times)

    def reuse(self, watched: WatchedUrl, snapshot: Snapshot) -> Judged | None:
        """Returns the last verdict, if nothing that it rested on has changed."""
        last_seen = watched.last_seen
        if not (
            last_seen.conclusion and last_seen.original and last_seen.outline and repeats(snapshot, last_seen.original)
        ):
            return None
        if last_seen.cache_key != self._cache_key(watched, snapshot):
            return None
        unchanged = compare(last_seen.outline, last_seen.outline)
        return Judged(
            {**last_seen.conclusion, "change": unchanged}, replace(last_seen, captured_at=snapshot.captured_at)
        )

    def _cache_key(self, watched: WatchedUrl, snapshot: Snapshot) -> int:
        dns = [(answer.host, sorted(answer.addresses), sorted(answer.name_servers)) for answer in snapshot.dns]
        route = [hop.url for hop in snapshot.hops]
        inputs = (self._judge.version, watched.categories, watched.baseline_from, dns, route, dict(snapshot.facts))
        return zlib.crc32(json.dumps(inputs, sort_keys=True, default=str).encode())


def _baseline_times(last_seen: LastSeen, baseline: dict[str, Any], snapshot: Snapshot) -> dict[str, str]:
    before, now = last_seen.baseline or {}, snapshot.captured_at.isoformat()
    return {
        part: last_seen.baseline_times.get(part, now) if before.get(part) == value else now
        for part, value in baseline.items()
        if isinstance(value, dict)
    }


def _reaches_new_start(watched: WatchedUrl, snapshot: Snapshot) -> bool:
    """Tells whether this is the first capture at or after the moment from which the baseline is to start."""
    last, start = watched.last_seen.captured_at, watched.baseline_from
    return start is not None and start <= snapshot.captured_at and (last is None or last < start)
