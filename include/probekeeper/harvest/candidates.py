"""Fetches a list's leads and sorts them into candidates and the dropped."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from probekeeper.capture.snapshot import Snapshot
from probekeeper.curation.sensitive import categories_by_wording
from probekeeper.harvest.country import tie_to_country
from probekeeper.harvest.leads import Gate
from probekeeper.harvest.records import Candidate, Findings, Lead, LeadOutcome
from probekeeper.harvest.survey import HarvestPlan
from probekeeper.meaning.extract import extract_page, extract_text
from probekeeper.progress import progress
from probekeeper.reading.fingerprint import are_near_duplicates
from probekeeper.reading.record import Reading
from probekeeper.verdicts.records import DEAD, Flag, Judgement, Verdict
from probekeeper.verdicts.spam import spam_kind
from probekeeper.visits.checking import Visit, check_newcomers
from probekeeper.workspace import Workspace

# With fewer distinct content words, nothing can be said of a page's subject.
LEAST_WORDS = 15
_HALF_LIFE_DAYS = 365
_DATE_METAS = ("article:modified_time", "og:updated_time", "article:published_time", "dc.date", "date")
_DATE = re.compile(r"(?<!\d)(20\d\d)-(\d\d)-(\d\d)")
_YEAR = re.compile(r"(?<![\d.,])20\d\d(?![\d%])")


def refusal_after_fetch(snapshot: Snapshot, judgement: Judgement, gate: Gate) -> LeadOutcome | None:
    if Flag.UNSAFE in judgement.flags:
        return LeadOutcome.UNSAFE
    if objection := next(filter(None, map(gate.objection, snapshot.addresses_touched())), None):
        return objection
    if Flag.SPAM in judgement.flags:
        return LeadOutcome.SPAM
    if judgement.verdict in DEAD:
        return LeadOutcome.DEAD
    if judgement.verdict is Verdict.MOVED:
        return LeadOutcome.MOVED
    if judgement.verdict is not Verdict.LIVE:
        return LeadOutcome.NO_ANSWER
    return gate.refusal(snapshot.hops[-1].url)


def freshness(reading: Reading, now: datetime) -> float:
    """Scores a page's age: it halves with each year since the latest date stated, and is 0.5 with no date."""
    stated = _dates(" ".join(reading.meta.get(name, "") for name in _DATE_METAS), now) or _dates(reading.text, now)
    if stated:
        days = (now - max(stated)).days
    elif years := [int(year) for year in _YEAR.findall(reading.text) if int(year) <= now.year]:
        days = (now - datetime(max(years), 7, 1, tzinfo=UTC)).days
    else:
        return 0.5
    return math.pow(0.5, max(days, 0) / _HALF_LIFE_DAYS)


def _dates(text: str, now: datetime) -> list[datetime]:
    found = []
    for year, month, day in _DATE.findall(text):
        try:
            found.append(datetime(int(year), int(month), int(day), tzinfo=UTC))
        except ValueError:
            continue
    return [date for date in found if date <= now]


class Vetter:
    def __init__(self, ws: Workspace, plan: HarvestPlan, fingerprints: Iterable[int], unassigned: Collection[str] = ()):
        """`unassigned` are suggestions that name no one list, and go to those of their language."""
        self._ws = ws
        self._plan = plan
        self._seen = list(fingerprints)
        self._unassigned = unassigned

    def vet(self, leads: Sequence[Lead], gate: Gate, findings: Findings) -> None:
        """Fetches the leads, and notes of each that it is fit to be rated, or why it is dropped."""
        by_url = {lead.url: lead for lead in leads}
        results: dict[Lead, Candidate | LeadOutcome] = {}
        with progress(f"Vetting candidates for {self._plan.list_name}", len(leads)) as advance:
            for visit in check_newcomers(self._ws, by_url):
                lead = by_url[visit.snapshot.url]
                results[lead] = self._examine(lead, visit, gate)
                advance(1)
        findings.fetched += leads
        # In the leads' own order, whichever fetch finished first.
        for lead in leads:
            if isinstance(result := results[lead], LeadOutcome):
                findings.outcomes[lead] = result
            elif not self._is_in_language(result):
                findings.note(result, LeadOutcome.OTHER_LANGUAGE)
            elif any(are_near_duplicates(result.fingerprint, other) for other in self._seen):
                findings.note(result, LeadOutcome.DUPLICATE)
            else:
                self._seen.append(result.fingerprint)
                findings.note(result, LeadOutcome.SPARE)

    def _examine(self, lead: Lead, visit: Visit, gate: Gate) -> Candidate | LeadOutcome:
        if refusal := refusal_after_fetch(visit.snapshot, visit.judgement, gate):
            return refusal
        if (reading := visit.reading) is None:
            return Candidate(lead, extract_text("", "und")) if lead.is_suggestion else LeadOutcome.NO_TEXT
        if (sensitive := categories_by_wording(reading)) - set(self._plan.policy.sensitive_categories):
            return LeadOutcome.SENSITIVE
        extract = extract_page(reading)
        if not lead.is_suggestion and len(extract.all_words()) < LEAST_WORDS:
            return LeadOutcome.NO_TEXT
        age, tie = freshness(reading, self._ws.now()), tie_to_country(self._plan.country, lead.url, extract)
        subject = min(sensitive, default="")
        return Candidate(lead, extract, age, spam_kind(reading), reading.fingerprint, subject=subject, tie=tie)

    def _is_in_language(self, candidate: Candidate) -> bool:
        lead, plan = candidate.lead, self._plan
        if lead.is_vouched or (lead.is_suggestion and lead.found_url not in self._unassigned):
            return True
        # A theme is covered in English too, in any country; with no country or seed, in any language.
        is_open = (
            plan.wanted and not plan.policy.languages and (not plan.languages or candidate.extract.language == "en")
        )
        return bool(is_open) or candidate.extract.language in (*plan.languages, "und")
