"""The weekly step: reads the listed pages, fits topics and categories, and stores what they say of each page."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select

from probekeeper.curation.listed import load_members
from probekeeper.curation.queue import announcing_proposals, raise_proposals, withdraw_others
from probekeeper.meaning import google
from probekeeper.meaning.arrays import UnreadableModelError
from probekeeper.meaning.embedding import Embedder
from probekeeper.meaning.openings import Openings
from probekeeper.meaning.tools import Tools
from probekeeper.store.database import batches, hold_until_commit
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.lists import lists
from probekeeper.store.schema.topics import page_extracts, page_topics, topic_models, topics
from probekeeper.topics.catalogue import load_merges, save_topics
from probekeeper.topics.categories import NEVER_SUGGESTED, CategoryGuess, Features, learn_categories, miscategorised
from probekeeper.topics.current import CATEGORIES_FILE, TOPICS_FILE, FittedModels, load_models
from probekeeper.topics.dictionary import look_up, translate, words_worth_translating
from probekeeper.topics.fitting import TooFewPagesError, fit_topic_model, match_topics, reworded
from probekeeper.topics.function_words import subject_weights, without_function_words, without_languages
from probekeeper.topics.gists import Gister
from probekeeper.topics.keywords import Corpus, topic_keywords
from probekeeper.topics.model import TopicModel, merge_weights
from probekeeper.topics.pages import load_vectors, pages_with_extracts, read_extracts, refresh_extracts
from probekeeper.topics.vocabulary import build_vocabulary, collect_bags
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

RAISED_BY = "topics"
_FOLDER = "models/topics"
_VERSIONS_KEPT = 4
# The share of a list's pages that may be new since the last fit before a harvest fits again.
_MOST_UNSEEN = 0.5
# The last choice of size and alpha is kept until the pages have grown or shrunk by this factor.
_GROWTH_BEFORE_SELECTION = 1.5


@dataclass(frozen=True, slots=True)
class FitSummary:
    version: int
    pages: int
    topics: int
    # Topics that have the id that they had in the last model.
    kept: int
    categories: int
    miscategorised: int

    def __str__(self) -> str:
        return (
            f"Topic model {self.version}: {self.topics} topics ({self.kept} kept from the last) and {self.categories} "
            f"categories from {self.pages:,} pages; {self.miscategorised} listed URLs look miscategorised."
        )


def fit_topics(ws: Workspace, *, select_again: bool = False) -> FitSummary:
    """Fits topics and categories, and writes every listed page's gist. Raises InputError if too few can be fitted."""
    tools = Tools(ws)
    with announcing_proposals(ws):
        try:
            summary = fit(ws, tools, select_again=select_again)
        except TooFewPagesError:
            Gister(ws, tools).of_all_listed()
            raise
        Gister(ws, tools).of_all_listed()
    return summary


def fit(ws: Workspace, tools: Tools | None = None, *, select_again: bool = False) -> FitSummary:
    tools = tools or Tools(ws)
    seed = ws.settings.topic_seed
    with ws.db.lock("topic-fit"):
        refresh_extracts(ws)
        url_ids = pages_with_extracts(ws)
        embedder = tools.embedder if url_ids else None
        corpus = _read_corpus(ws, url_ids, embedder)
        foreign = words_worth_translating(corpus.bags)
        translator = tools.translator if foreign else None
        english = translate(ws.db, translator, foreign, len(url_ids)) if translator else {}
        all_words, corpus = corpus.bags, replace(corpus, bags=without_function_words(corpus.bags, english))
        vocabulary, to_terms = build_vocabulary(corpus.bags, english)
        counts = (corpus.bags.counts @ to_terms).tocsr()
        meanings = None
        if corpus.vectors is not None:
            meanings = without_languages(corpus.vectors, corpus.languages)
            vocabulary = replace(vocabulary, weights=subject_weights(counts, meanings, corpus.languages))

        models = load_models(ws)
        last, wording = _last_model(models), translator.name if translator else ""
        if models and last and models.facts.get("translator") != wording:
            old_terms = last.vocabulary.count([{word: 1} for _language, word in all_words.words])
            last = reworded(last, (all_words.counts @ old_terms).tocsr(), vocabulary, counts)
        choice = _choose(ws, None if select_again else models, len(url_ids))
        log.info("Fitting topics on %s pages", f"{len(url_ids):,}")
        model, trials = fit_topic_model(counts, vocabulary, seed, last, *choice, meanings)
        with ws.db.read() as connection:
            model = match_topics(model, last, (connection.scalar(select(func.max(topics.c.id))) or 0) + 1)
            labels = _labels(connection, url_ids)
        weights = model.weigh(counts, {})
        keywords = topic_keywords(model, corpus, to_terms, weights)
        features = Features(vocabulary.tf_idf(counts), corpus.languages, corpus.vectors)
        category_model, suggestions = learn_categories(features, labels, seed)

        version = models.version + 1 if models else 1
        key = f"{_FOLDER}/{version:06}"
        ws.snapshots.put(f"{key}/{TOPICS_FILE}", model.pack())
        if category_model:
            ws.snapshots.put(f"{key}/{CATEGORIES_FILE}", category_model.pack())
        facts: dict[str, Any] = {
            "pages": len(url_ids),
            "pages_at_selection": len(url_ids) if trials or not models else models.facts["pages_at_selection"],
            "seed": seed,
            "topic_count": len(model.ids),
            "alpha": model.alpha,
            "trials": [trial._asdict() for trial in trials],
            "embedder": embedder.name if embedder else "",
            "translator": wording,
            "categories": len(category_model.codes) if category_model else 0,
        }
        with ws.db.write() as connection:
            hold_until_commit(connection, "topic merges")
            connection.execute(insert(topic_models).values(version=version, fitted_at=ws.now(), key=key, facts=facts))
            save_topics(connection, keywords)
            _save_pages(connection, url_ids, corpus.languages, weights, suggestions)
            flagged = _flag_miscategorised(ws, connection)
        for old in list(ws.snapshots.keys(f"{_FOLDER}/")):
            if old < f"{_FOLDER}/{max(version - _VERSIONS_KEPT + 1, 0):06}":
                ws.snapshots.delete(old)
    kept = len(set(model.ids) & set(last.ids)) if last else 0
    return FitSummary(version, len(url_ids), len(model.ids), kept, facts["categories"], flagged)


def fit_if_outdated(ws: Workspace, tools: Tools, list_names: Sequence[str]) -> FittedModels | None:
    """Returns the newest models, fitting them first if none knows these lists. None if pages are too few."""
    refresh_extracts(ws)
    models = load_models(ws)
    embedder = tools.embedder.name if tools.embedder else ""
    if models and models.facts["embedder"] == embedder and "translator" in models.facts:
        readable = set(pages_with_extracts(ws))
        with ws.db.read() as connection:
            members = [member for member in load_members(connection) if member.url_id in readable]
        pages = Counter(member.list_name for member in members)
        unseen = Counter(member.list_name for member in members if member.language is None)
        if all(unseen[name] <= _MOST_UNSEEN * pages[name] for name in list_names):
            return models
    try:
        log.info("%s", fit(ws, tools))
    except TooFewPagesError as error:
        log.warning("%s Until then, only suggestions that name a category can be proposed.", error)
        return None
    return load_models(ws)


def estimate_translation(ws: Workspace) -> dict[str, Any]:
    """Returns what Google would charge for the words and the gists' titles and excerpts that we lack. Sends nothing."""
    refresh_extracts(ws)
    wanted = words_worth_translating(_read_corpus(ws, pages_with_extracts(ws), None).bags)
    with ws.db.read() as connection:
        known = look_up(connection, google.NAME, wanted)
    openings = Openings(ws, Tools(ws)).unpaid(page for _url_id, page in read_extracts(ws, pages_with_extracts(ws)))
    characters = sum(len(word[1]) for word in wanted if word not in known) + sum(map(len, chain(*openings)))
    return {
        "known_words": len(known),
        "new_words": len(wanted) - len(known),
        "new_gists": len(openings),
        "characters": characters,
        "cost_usd": round(characters / google.CHARACTERS_PER_DOLLAR, 2),
        "left_this_month_usd": round(Tools(ws).allowance.left() / google.CHARACTERS_PER_DOLLAR, 2),
    }


def _read_corpus(ws: Workspace, url_ids: list[int], embedder: Embedder | None) -> Corpus:
    languages, leads = [], []

    def words() -> Iterator[Mapping[str, Mapping[str, int]]]:
        for _url_id, extract in read_extracts(ws, url_ids):
            languages.append(extract.language)
            leads.append(extract.lead)
            yield extract.words

    bags = collect_bags(words())
    return Corpus(bags, languages, leads, load_vectors(ws, embedder, url_ids) if embedder else None)


def _last_model(models: FittedModels | None) -> TopicModel | None:
    try:
        return models.topic_model if models else None
    except (MissingObjectError, UnreadableModelError):
        log.warning("The last topic model cannot be read, so every topic gets a new id.")
        return None


def _choose(ws: Workspace, models: FittedModels | None, pages: int) -> tuple[int | None, float | None]:
    last: Mapping[str, Any] = {}
    if models and 1 / _GROWTH_BEFORE_SELECTION < pages / models.facts["pages_at_selection"] < _GROWTH_BEFORE_SELECTION:
        last = models.facts
    return ws.settings.topic_count or last.get("topic_count"), ws.settings.topic_alpha or last.get("alpha")


def _labels(connection: Connection, url_ids: Sequence[int]) -> list[str]:
    """Returns the category that most lists give each URL; empty for one that is on none."""
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for member in load_members(connection):
        if member.listed and member.category not in NEVER_SUGGESTED:
            votes[member.url_id][member.category] += 1
    return [votes[url_id].most_common(1)[0][0] if url_id in votes else "" for url_id in url_ids]


def _save_pages(
    connection: Connection,
    url_ids: Sequence[int],
    languages: Sequence[str],
    weights: Sequence[Mapping[int, float]],
    suggestions: Sequence[CategoryGuess | None],
) -> None:
    merges = load_merges(connection)
    # A URL may have been purged while the fit ran.
    still_there = set(connection.scalars(select(page_extracts.c.url_id)))
    rows = (
        {
            "url_id": url_id,
            "weights": (merged := merge_weights(own, merges)),
            "topic_id": next(iter(merged), None),
            "language": language,
            "suggested_category": suggestion and suggestion.category,
            "category_confidence": suggestion and suggestion.confidence,
        }
        for url_id, language, own, suggestion in zip(url_ids, languages, weights, suggestions, strict=True)
        if url_id in still_there
    )
    connection.execute(delete(page_topics))
    for batch in batches(rows):
        connection.execute(insert(page_topics), batch)


def _flag_miscategorised(ws: Workspace, connection: Connection) -> int:
    raised = raise_proposals(connection, miscategorised(load_members(connection)), RAISED_BY, ws.now())
    for list_name in connection.scalars(select(lists.c.name)).all():
        withdraw_others(connection, list_name, RAISED_BY, raised)
    return len(raised)
