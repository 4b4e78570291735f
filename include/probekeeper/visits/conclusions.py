"""Judges a URL's next snapshot against its memory, and says what to store and remember."""

import zlib
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import select

from probekeeper.capture.revisits import repeats
from probekeeper.capture.snapshot import Probe, Snapshot
from probekeeper.history.change import compare, outline
from probekeeper.reading.record import Reading
from probekeeper.store.database import storable
from probekeeper.store.schema.lists import decisions
from probekeeper.topics.current import load_topic_test
from probekeeper.verdicts.baseline import Baseline
from probekeeper.verdicts.judge import Assessment
from probekeeper.verdicts.records import ALIVE, Verdict
from probekeeper.verdicts.refreshing import load_judge
from probekeeper.visits.last_seen import Memory, Subject
from probekeeper.workspace import Workspace

# Stored among a capture's flags when its verdict asked for a browser and got none.
UNRENDERED = "unrendered"
_MAX_TITLE = 300


@dataclass(frozen=True, slots=True)
class Judged:
    # The capture's derived columns.
    conclusion: dict[str, Any]
    memory: Memory


class Judging:
    def __init__(self, ws: Workspace, *, with_topics: bool = True) -> None:
        """Without topics, it opens no database."""
        self._judge = load_judge(ws, load_topic_test(ws) if with_topics else None)
        self._ws = ws

    def assess(self, subject: Subject, snapshot: Snapshot, reading: Reading | None = None) -> Assessment:
        baseline = Baseline.from_json(subject.memory.baseline) if subject.memory.baseline else None
        is_accepted = False
        if _reaches_new_start(subject, snapshot):
            if self._is_start_a_curators(subject):
                # Only the very capture that they saw. If it is lost or shows no page, the old baseline stands.
                is_accepted = snapshot.captured_at == subject.baseline_from
            else:
                # A backfill says that what came before the listing was not the listed site.
                baseline = None
        return self._judge.assess(snapshot, baseline, subject.categories, reading, is_accepted=is_accepted)

    def _is_start_a_curators(self, subject: Subject) -> bool:
        standing = select(decisions.c.before).where(decisions.c.url == subject.url, decisions.c.undone_at.is_(None))
        with self._ws.db.read() as connection:
            edits = connection.scalars(standing).all()
        return any("baseline_from" in url for before in edits if before for url in before.get("urls", ()))

    def conclude(self, subject: Subject, snapshot: Snapshot, assessment: Assessment) -> Judged:
        judgement, reading, baseline = assessment
        memory = subject.memory
        unrendered = Probe.RENDER in judgement.wants and Probe.RENDER not in snapshot.probes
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
        shape = memory.outline
        if judgement.verdict in ALIVE or judgement.verdict is Verdict.CHANGED:
            shape = outline(snapshot, reading)
            conclusion["change"] = memory.outline and compare(memory.outline, shape)
        stored = baseline.to_json() if baseline else None
        # A verdict that could retire a URL, or that needed a further look, is always reached afresh.
        reusable = judgement.verdict in ALIVE and not judgement.wants and not snapshot.probes
        return Judged(
            conclusion,
            replace(
                memory,
                captured_at=snapshot.captured_at,
                baseline=stored,
                baseline_times=_baseline_times(memory, stored or {}, snapshot),
                outline=shape,
                conclusion={**conclusion, "change": None} if reusable else None,
                circumstances=self._circumstances(subject, snapshot),
            ),
        )

    def judge(self, subject: Subject, snapshot: Snapshot) -> Judged:
        return self.conclude(subject, snapshot, self.assess(subject, snapshot))

    def bridge(self, subject: Subject, snapshot: Snapshot) -> None:
        """Makes the snapshot the baseline's latest, in place of the lost steps that once led up to it."""
        own = self._judge.assess(snapshot).baseline
        if own and subject.memory.baseline:
            bridged = replace(Baseline.from_json(subject.memory.baseline), latest=own.anchor).to_json()
            times = _baseline_times(subject.memory, bridged, snapshot)
            subject.memory = replace(subject.memory, baseline=bridged, baseline_times=times)

    def reuse(self, subject: Subject, snapshot: Snapshot) -> Judged | None:
        """The last verdict, if nothing that it rested on has changed."""
        memory = subject.memory
        if not (memory.conclusion and memory.original and memory.outline and repeats(snapshot, memory.original)):
            return None
        if memory.circumstances != self._circumstances(subject, snapshot):
            return None
        unchanged = compare(memory.outline, memory.outline)
        return Judged({**memory.conclusion, "change": unchanged}, replace(memory, captured_at=snapshot.captured_at))

    def _circumstances(self, subject: Subject, snapshot: Snapshot) -> int:
        dns = [(answer.host, sorted(answer.addresses), sorted(answer.name_servers)) for answer in snapshot.dns]
        route = [hop.url for hop in snapshot.hops]
        facts = (self._judge.version, subject.categories, subject.baseline_from, dns, route)
        return zlib.crc32(ascii(facts).encode())


def _baseline_times(memory: Memory, baseline: dict[str, Any], snapshot: Snapshot) -> dict[str, str]:
    before, now = memory.baseline or {}, snapshot.captured_at.isoformat()
    return {
        part: memory.baseline_times.get(part, now) if before.get(part) == value else now
        for part, value in baseline.items()
        if isinstance(value, dict)
    }


def _reaches_new_start(subject: Subject, snapshot: Snapshot) -> bool:
    """Whether this is the first capture at or after the moment from which the baseline is to start."""
    last, start = subject.memory.captured_at, subject.baseline_from
    return start is not None and start <= snapshot.captured_at and (last is None or last < start)
