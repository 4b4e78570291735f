"""Fetches a list's leads and sorts them into candidates and the dropped."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property

import numpy as np

from probekeeper.capture.snapshot import Snapshot
from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.curation.sensitive import SENSITIVE, categories_by_wording
from probekeeper.harvest.leads import Gate
from probekeeper.harvest.records import Candidate, Lead, LeadOutcome
from probekeeper.harvest.relevance import SUBJECTS, Pages, embed_subjects, rate_relevance
from probekeeper.harvest.survey import HarvestPlan
from probekeeper.meaning.extract import extract_page, extract_text
from probekeeper.meaning.tools import Tools
from probekeeper.progress import progress
from probekeeper.reading.fingerprint import are_near_duplicates
from probekeeper.reading.record import Reading
from probekeeper.topics.categories import NEVER_SUGGESTED, Features
from probekeeper.topics.current import FittedModels
from probekeeper.topics.pages import load_vectors, read_extracts
from probekeeper.verdicts.records import DEAD, Flag, Judgement, Verdict
from probekeeper.verdicts.spam import is_unexpected, spam_kind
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


# Below this, a page is not even as plainly of its category as the weakest fifth of the listed ones.
LEAST_RELEVANCE = 0.2
# The cosine from which a page's nearest subject is more than chance.
_LEAST_SUBJECT_CLOSENESS = 0.2


class Vetter:
    def __init__(
        self, ws: Workspace, models: FittedModels | None, tools: Tools, unassigned: Collection[str] = ()
    ) -> None:
        """Prepares to vet. `unassigned` are suggestions that name no one list, and go to those of their language."""
        self._unassigned = unassigned
        self._ws = ws
        self._models = models
        self._tools = tools

    def vet(
        self, plan: HarvestPlan, leads: Sequence[Lead], gate: Gate, fingerprints: Iterable[int]
    ) -> tuple[list[Candidate], dict[Lead, LeadOutcome]]:
        """The candidates that may be proposed, and why each other lead was dropped."""
        by_url = {lead.url: lead for lead in leads}
        results: dict[Lead, Candidate | LeadOutcome] = {}
        with progress(f"Vetting candidates for {plan.list_name}", len(leads)) as advance:
            for visit in check_newcomers(self._ws, by_url):
                lead = by_url[visit.snapshot.url]
                results[lead] = self._examine(plan, lead, visit, gate)
                advance(1)
        # In the leads' own order, whichever fetch finished first.
        seen = list(fingerprints)
        readable = []
        for lead in leads:
            if isinstance(candidate := results[lead], Candidate):
                if any(are_near_duplicates(candidate.fingerprint, other) for other in seen):
                    results[lead] = LeadOutcome.DUPLICATE
                else:
                    seen.append(candidate.fingerprint)
                    readable.append(candidate)
        for candidate, subject in self._rate(plan, readable):
            results[candidate.lead] = _refusal_by_subject(plan, candidate, subject) or _labelled(candidate, subject)
        passed = [result for lead in leads if isinstance(result := results[lead], Candidate)]
        return passed, {lead: result for lead, result in results.items() if isinstance(result, LeadOutcome)}

    def _examine(self, plan: HarvestPlan, lead: Lead, visit: Visit, gate: Gate) -> Candidate | LeadOutcome:
        if refusal := refusal_after_fetch(visit.snapshot, visit.judgement, gate):
            return refusal
        if visit.reading is None:
            return Candidate(lead, extract_text("", "und")) if lead.is_suggestion else LeadOutcome.NO_TEXT
        if categories_by_wording(visit.reading) - set(plan.policy.sensitive_categories):
            return LeadOutcome.SENSITIVE
        extract = extract_page(visit.reading)
        if not lead.is_suggestion and len(extract.all_words()) < LEAST_WORDS:
            return LeadOutcome.NO_TEXT
        is_meant_for_it = lead.is_vouched or (lead.is_suggestion and lead.found_url not in self._unassigned)
        if not is_meant_for_it and extract.language not in (*plan.languages, "und"):
            return LeadOutcome.OTHER_LANGUAGE
        reading = visit.reading
        return Candidate(lead, extract, freshness(reading, self._ws.now()), spam_kind(reading), reading.fingerprint)

    def _rate(self, plan: HarvestPlan, candidates: list[Candidate]) -> list[tuple[Candidate, str]]:
        """Each candidate with its topic, category and scores, beside the subject that it is plainly about, if any."""
        if not candidates:
            return []
        extracts = [candidate.extract for candidate in candidates]
        embedder = self._tools.embedder
        vectors = embedder.embed_pages(extracts) if embedder else None
        rated = [_with_own_category(candidate) for candidate in self._classify(candidates, vectors)]
        pages = dict(read_extracts(self._ws, [member.url_id for member in plan.examples]))
        members = [member for member in plan.examples if member.url_id in pages]
        examples = Pages(
            [pages[member.url_id] for member in members],
            [member.category for member in members],
            load_vectors(self._ws, embedder, [member.url_id for member in members]) if embedder else None,
        )
        relevance = rate_relevance(examples, Pages(extracts, [c.category for c in rated], vectors), self._subjects)
        subjects = [""] * len(rated)
        if vectors is not None and self._subjects is not None:
            closeness = vectors @ self._subjects.T
            subjects = [SUBJECTS[row.argmax()] if row.max() >= _LEAST_SUBJECT_CLOSENESS else "" for row in closeness]
        return [
            (replace(candidate, relevance=float(score)), subject)
            for candidate, score, subject in zip(rated, relevance, subjects, strict=True)
        ]

    def _classify(self, candidates: list[Candidate], vectors: np.ndarray | None) -> list[Candidate]:
        if self._models is None or self._models.category_model is None:
            return candidates
        model = self._models.topic_model
        counts = model.vocabulary.count([candidate.extract.all_words() for candidate in candidates])
        languages = [candidate.extract.language for candidate in candidates]
        suggestions = self._models.category_model.suggest(Features(model.vocabulary.tf_idf(counts), languages, vectors))
        return [
            replace(candidate, category=code, category_confidence=confidence, topic_id=next(iter(weights), None))
            for candidate, (code, confidence), weights in zip(
                candidates, suggestions, model.weigh(counts, self._models.merges), strict=True
            )
        ]

    @cached_property
    def _subjects(self) -> np.ndarray | None:
        return embed_subjects(self._tools.embedder) if self._tools.embedder else None


def _with_own_category(candidate: Candidate) -> Candidate:
    """Keeps a person's category, with no confidence where the model disagrees. It hides no sensitive one."""
    given = None if candidate.category in SENSITIVE else candidate.lead.category
    if given is None or given not in CATEGORIES.keys() - NEVER_SUGGESTED or given == candidate.category:
        return candidate
    return replace(candidate, category=given, category_confidence=0.0)


def _labelled(candidate: Candidate, subject: str) -> Candidate:
    """Gives a vouched site that is like none of the list's pages the category of its plain subject, or else MISC."""
    if not candidate.lead.is_vouched or candidate.lead.category or candidate.relevance >= LEAST_RELEVANCE:
        return candidate
    if candidate.category in SENSITIVE:
        return candidate
    return replace(candidate, category=subject if subject in CATEGORIES else UNCATEGORISED, category_confidence=0.0)


def _refusal_by_subject(plan: HarvestPlan, candidate: Candidate, subject: str) -> LeadOutcome | None:
    if {candidate.category, subject} & (SENSITIVE - set(plan.policy.sensitive_categories)):
        return LeadOutcome.SENSITIVE
    if candidate.spam_kind == "links" or is_unexpected(candidate.spam_kind, [candidate.category]):
        return LeadOutcome.SPAM
    if candidate.lead.is_vouched or (candidate.lead.is_suggestion and candidate.category):
        return None
    if candidate.category not in plan.needs.categories or candidate.relevance < LEAST_RELEVANCE:
        return LeadOutcome.OFF_TOPIC
    return None
