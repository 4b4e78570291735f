"""Chooses what to search for, from what a list needs."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from sqlalchemy import select

from probekeeper.harvest.country import name_in
from probekeeper.harvest.memory import count_harvests
from probekeeper.harvest.queries import Theme, plan_queries, take_turns
from probekeeper.harvest.sources.base import Query
from probekeeper.harvest.survey import HarvestPlan
from probekeeper.meaning.tools import translator_name
from probekeeper.reading.words import split_words
from probekeeper.store.schema.topics import translations
from probekeeper.topics.catalogue import Topic
from probekeeper.topics.keywords import KeywordFinder
from probekeeper.topics.pages import read_extracts
from probekeeper.topics.vocabulary import collect_bags
from probekeeper.workspace import Workspace

_TOPICS_PER_CATEGORY = 2
_THIN_TOPICS = 6


def queries_for(ws: Workspace, plan: HarvestPlan, topics: Mapping[int, Topic]) -> list[Query]:
    """A list's queries, most useful first."""
    with ws.db.read() as connection:
        harvests_before = count_harvests(connection, plan.list_name)
    themes = _Themes(ws, plan, topics)
    needs = plan.needs
    # A list can need more than one harvest can ask for, so each harvest takes the needs in another order.
    shuffle = random.Random(harvests_before)

    def shuffled(keys: Iterable) -> list:
        ordered = list(dict.fromkeys(keys))
        return shuffle.sample(ordered, len(ordered)) if harvests_before else ordered

    vacant = shuffled(vacancy.category for vacancy in needs.vacancies)
    thin = [code for code in shuffled(needs.thin_categories) if code not in vacant]
    more = [code for code in shuffled(needs.own_categories) if code not in (*vacant, *thin)]
    thin_topics = [themes.of_topic(topic) for topic in shuffled(needs.thin_topics)[:_THIN_TOPICS]]
    wants = [
        *map(themes.of_category, vacant),
        *take_turns([map(themes.of_category, thin), thin_topics]),
        *map(themes.of_category, more),
    ]
    queries = plan_queries(plan.list_name, plan.country, wants, plan.policy.harvest_queries, harvests_before)
    return [replace(query, english=in_english(ws, query)) for query in queries]


class _Themes:
    def __init__(self, ws: Workspace, plan: HarvestPlan, topics: Mapping[int, Topic]) -> None:
        self._plan = plan
        self._topics = topics
        extracts = dict(read_extracts(ws, [member.url_id for member in plan.examples]))
        self._examples = [member for member in plan.examples if member.url_id in extracts]
        pages = [extracts[member.url_id] for member in self._examples]
        bags = collect_bags(page.words for page in pages)
        self._finder = KeywordFinder(bags, [page.language for page in pages], [page.lead for page in pages])

    def of_topic(self, topic_id: int) -> list[Theme]:
        keywords = self._topics[topic_id].keywords if topic_id in self._topics else {}
        return [
            Theme(language, topic_id, keywords[language]) for language in self._plan.languages if language in keywords
        ]

    def of_category(self, code: str) -> list[Theme]:
        """The topics of what was retired from it, the words that set its pages apart, and its main topics."""
        lost = [vacancy.topic_id for vacancy in self._plan.needs.vacancies if vacancy.category == code]
        held = [m.topic_id for m in self._examples if m.category == code and m.language in self._plan.languages]
        main_topics = _commonest(held)
        membership = np.array([member.category == code for member in self._examples], np.float32)
        own_words = [
            Theme(language, next(iter(main_topics), None), self._finder.find(membership, language))
            for language in self._plan.languages
            if self._examples
        ]
        themes = [
            *(theme for topic in _commonest(lost) for theme in self.of_topic(topic)),
            *own_words,
            *(theme for topic in main_topics for theme in self.of_topic(topic)),
        ]
        return [replace(theme, category=code) for theme in themes]


def _commonest(topic_ids: Iterable[int | None]) -> list[int]:
    return [topic for topic, _count in Counter(filter(None, topic_ids)).most_common(_TOPICS_PER_CATEGORY)]


def in_english(ws: Workspace, query: Query) -> str:
    """Translates the query with the dictionary alone; empty unless that has every word."""
    if query.language == "en":
        return query.text
    # GDELT, which asks for this, has a filter of its own for the country.
    words = split_words(query.text.removesuffix(f" {name_in(query.country, query.language)}"), query.language)
    known = select(translations.c.word, translations.c.english).where(
        translations.c.translator == translator_name(ws.settings),
        translations.c.language == query.language,
        translations.c.word.in_(words),
    )
    with ws.db.read() as connection:
        english = {row.word: row.english for row in connection.execute(known) if row.english.isascii()}
    return " ".join(english[word] for word in words) if english.keys() == set(words) else ""
