"""The searches and choices of a harvest by a brief."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice

from probekeeper.harvest.balance import Pick, Purpose
from probekeeper.harvest.country import name_in
from probekeeper.harvest.likeness import SubjectSpace, Wanted
from probekeeper.harvest.queries import Theme, main_languages, naming, plan_queries, take_turns
from probekeeper.harvest.records import Candidate, Findings, LeadOutcome
from probekeeper.harvest.sources.base import Query
from probekeeper.harvest.survey import HarvestPlan
from probekeeper.harvest.vocabulary import search_words
from probekeeper.topics.subjects import CATEGORY_WORDS

# So many of the best pages found lend their words to the next searches.
_PAGES_FOLLOWED_UP = 10
_CATEGORY_WORDS = 4
_TIE_WEIGHT = 0.4
_AUDIENCE_WEIGHT = 0.1


def theme_queries(
    plan: HarvestPlan,
    space: SubjectSpace | None,
    findings: Findings,
    asked: Collection[Query],
    budget: int,
    harvests_before: int,
) -> list[Query]:
    """New searches, in each language: the keywords as typed, and words of the examples and of the best pages found."""
    wanted = plan.wanted or Wanted()
    # What the words of a blocked page find must wait for a curator, so only the outward searches may use them.
    found = [page for page in findings.candidates(LeadOutcome.SPARE) if not page.lead.needs_curator]
    best = [pick.candidate.extract for pick in theme_picks(found, _PAGES_FOLLOWED_UP)]
    others = [page.extract for page in findings.candidates(LeadOutcome.OFF_TOPIC, LeadOutcome.LIKE_REJECTED)]
    learnt = replace(wanted, examples=[*wanted.examples, *best])
    languages = plan.languages or main_languages(page.language for page in best) or ["und"]
    keywords = wanted.keywords
    if not keywords and not wanted.examples:
        keywords = CATEGORY_WORDS[wanted.category or ""].split()[:_CATEGORY_WORDS]
    typed: list[list[Query]] = []
    themes: list[Theme] = []
    for language in languages:
        own = [Theme(language, None, words, wanted.category) for words in search_words(space, learnt, language, others)]
        themes += own
        name = name_in(plan.country, language)
        texts = [text for keyword in keywords for text in (naming(keyword, name), keyword)]
        # With no word of the language yet, the country's name finds pages to learn some from.
        texts += [name] if name and not any(theme.keywords for theme in own) else []
        base = Query("", language, plan.country, list_name=plan.list_name, category=wanted.category)
        typed.append([replace(base, text=text) for text in texts])
    made = plan_queries(plan.list_name, plan.country, [themes], len(asked) + budget, harvests_before)
    known = {(query.language, query.text) for query in asked}
    fresh = ([q for q in queries if (q.language, q.text) not in known] for queries in (take_turns(typed), made))
    return list(islice(dict.fromkeys(take_turns(fresh)), budget))


def theme_picks(candidates: Sequence[Candidate], room: int) -> list[Pick]:
    """Picks people's suggestions, and then the pages that are most like the examples and most tied to the country."""
    ranked = sorted(candidates, key=lambda candidate: (not candidate.lead.is_suggestion, -theme_merit(candidate)))
    return [Pick(one, Purpose.SUGGESTION if one.lead.is_suggestion else Purpose.THEME) for one in ranked[:room]]


def theme_merit(candidate: Candidate) -> float:
    """From 0 to 1."""
    merit = (candidate.likeness or 0) + _TIE_WEIGHT * candidate.tie + _AUDIENCE_WEIGHT * candidate.audience
    return merit / (1 + _TIE_WEIGHT + _AUDIENCE_WEIGHT)
