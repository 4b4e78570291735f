"""Gives each page that was read its category and scores, and drops those that do not clear the bar."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from probekeeper.categories import CATEGORIES, UNCATEGORISED
from probekeeper.curation.safety import unharvested_categories
from probekeeper.curation.sensitive import SENSITIVE
from probekeeper.harvest.likeness import Rating, SubjectSpace, Wanted, rate_pages
from probekeeper.harvest.records import Candidate, Findings, LeadOutcome
from probekeeper.harvest.relevance import Pages, rate_relevance
from probekeeper.harvest.survey import MAX_EXAMPLES, HarvestPlan
from probekeeper.meaning.extract import Extract
from probekeeper.meaning.tools import Tools
from probekeeper.topics.categories import NEVER_SUGGESTED, Features
from probekeeper.topics.current import FittedModels
from probekeeper.topics.pages import read_extracts
from probekeeper.verdicts.spam import is_unexpected
from probekeeper.workspace import Workspace

# Below this, a page is not even as plainly of its category as the weakest fifth of the listed ones.
LEAST_RELEVANCE = 0.2
_RATED = (LeadOutcome.SPARE, LeadOutcome.OFF_TOPIC, LeadOutcome.LIKE_REJECTED)


class Rater:
    def __init__(self, ws: Workspace, models: FittedModels | None, tools: Tools) -> None:
        self._ws = ws
        self._models = models
        self._embedder = tools.embedder
        self.space = SubjectSpace(tools.embedder) if tools.embedder else None

    def rate(self, plan: HarvestPlan, findings: Findings) -> None:
        """Rates the pages found so far. It may be repeated when there are more."""
        if not (found := findings.candidates(*_RATED)):
            return
        if self.space:
            subjects = self.space.plain_subjects([candidate.extract for candidate in found])
            barred = unharvested_categories(plan.policy)
            # What sensitive terms have shown gives way only to a subject that is not allowed.
            found = [
                page if page.subject in SENSITIVE and subject not in barred else replace(page, subject=subject)
                for page, subject in zip(found, subjects, strict=True)
            ]
        for candidate, doubt in self._by_brief(plan.wanted, found) if plan.wanted else self._by_list(plan, found):
            findings.note(_unmasked(candidate), _danger(plan, candidate) or doubt or LeadOutcome.SPARE)

    def _by_brief(self, wanted: Wanted, found: Sequence[Candidate]) -> list[tuple[Candidate, LeadOutcome | None]]:
        rated = []
        for page, rating in zip(found, rate_pages(self.space, wanted, [c.extract for c in found]), strict=True):
            # The category that was asked for hides no sensitive one.
            sensitive = next((code for code in (page.subject, rating.category) if code in SENSITIVE), None)
            lead, category = page.lead, sensitive or wanted.category or rating.category or UNCATEGORISED
            scored = replace(page, category=category, category_confidence=round(rating.probability, 4))
            scored = replace(scored, likeness=rating.likeness, relevance=rating.likeness)
            # The source says that it is of the kind that is wanted, such as a party, whatever its page is about today.
            is_taken_on_trust = lead.is_suggestion or (lead.is_vouched and lead.category == wanted.category is not None)
            rated.append((_with_own_category(scored), None if is_taken_on_trust else _doubt(rating)))
        return rated

    def _by_list(self, plan: HarvestPlan, found: list[Candidate]) -> list[tuple[Candidate, LeadOutcome | None]]:
        extracts = [candidate.extract for candidate in found]
        vectors = self._embedder.embed_pages(extracts) if self._embedder else None
        found = [_with_own_category(candidate) for candidate in self._classify(found, vectors)]
        pages = dict(read_extracts(self._ws, [member.url_id for member in plan.examples]))
        members = [member for member in plan.examples if member.url_id in pages]
        listed = [pages[member.url_id] for member in members]
        of_listed = self._embedder.embed_pages(listed) if self._embedder else None
        examples = Pages(listed, [member.category for member in members], of_listed)
        anchors = self.space.anchors if self.space else None
        relevance = rate_relevance(examples, Pages(extracts, [c.category for c in found], vectors), anchors)
        found = [replace(candidate, relevance=float(score)) for candidate, score in zip(found, relevance, strict=True)]
        codes = {c.category for c in found if c.relevance >= LEAST_RELEVANCE} & plan.needs.categories
        ratings = {code: rate_pages(self.space, _wanted(plan, code, examples), extracts) for code in codes}
        rated = []
        for row, candidate in enumerate(found):
            doubt: LeadOutcome | None = LeadOutcome.OFF_TOPIC
            if candidate.category in codes and candidate.relevance >= LEAST_RELEVANCE:
                rating = ratings[candidate.category][row]
                # Words alone say too little of a whole category, so without a model relevance is the only bar.
                rating = rating if self.space else rating._replace(likeness=max(rating.likeness, 0.5))
                candidate, doubt = replace(candidate, likeness=rating.likeness), _doubt(rating)
            is_taken_on_trust = candidate.lead.is_vouched or (candidate.lead.is_suggestion and candidate.category)
            rated.append((_labelled(candidate), None if is_taken_on_trust else doubt))
        return rated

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


def _wanted(plan: HarvestPlan, code: str, examples: Pages) -> Wanted:
    lessons = [lesson for lesson in plan.lessons if lesson.category == code]
    listed = [page for page, category in zip(examples.extracts, examples.categories, strict=True) if category == code]
    # An approved page is among the listed ones once it has been visited.
    like: dict[str, Extract] = {page.lead: page for page in (*(x.page for x in lessons if x.is_approved), *listed)}
    rejected = [lesson.page for lesson in lessons if not lesson.is_approved]
    return Wanted(code, (), list(like.values())[:MAX_EXAMPLES], rejected[:MAX_EXAMPLES])


def _doubt(rating: Rating) -> LeadOutcome | None:
    if not rating.clears_bar:
        return LeadOutcome.OFF_TOPIC
    return LeadOutcome.LIKE_REJECTED if rating.is_like_rejected else None


def _with_own_category(candidate: Candidate) -> Candidate:
    """Keeps a person's category, with no confidence where the model disagrees. It hides no sensitive one."""
    given = None if candidate.category in SENSITIVE else candidate.lead.category
    if given is None or given not in CATEGORIES.keys() - NEVER_SUGGESTED or given == candidate.category:
        return candidate
    return replace(candidate, category=given, category_confidence=0.0)


def _labelled(candidate: Candidate) -> Candidate:
    """Gives a vouched site that is like none of the list's pages the category of its plain subject, or else MISC."""
    if not candidate.lead.is_vouched or candidate.lead.category or candidate.relevance >= LEAST_RELEVANCE:
        return candidate
    if candidate.category in SENSITIVE:
        return candidate
    subject = candidate.subject
    return replace(candidate, category=subject if subject in CATEGORIES else UNCATEGORISED, category_confidence=0.0)


def _unmasked(candidate: Candidate) -> Candidate:
    """Names a sensitive page as such. Under another category it would reach the short forms."""
    if candidate.subject not in SENSITIVE or candidate.category in SENSITIVE:
        return candidate
    return replace(candidate, category=candidate.subject, category_confidence=0.0)


def _danger(plan: HarvestPlan, candidate: Candidate) -> LeadOutcome | None:
    if candidate.categories_shown & unharvested_categories(plan.policy):
        return LeadOutcome.SENSITIVE
    if candidate.spam_kind == "links" or is_unexpected(candidate.spam_kind, [candidate.category]):
        return LeadOutcome.SPAM
    return None
