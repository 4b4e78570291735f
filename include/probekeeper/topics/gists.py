"""Makes and stores the English gists of pages: listed ones, earlier captures and candidates."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from probekeeper.curation.proposals import State
from probekeeper.errors import InputError, StoreError
from probekeeper.meaning.extract import Extract, extract_page
from probekeeper.meaning.gist import Gist
from probekeeper.meaning.nearest import NearestByEncoder
from probekeeper.meaning.openings import Openings, opening_key
from probekeeper.meaning.tools import Tools
from probekeeper.progress import progress
from probekeeper.reading.page import read_snapshot
from probekeeper.store.database import batches, hold_until_commit, upsert
from probekeeper.store.schema.lists import proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.store.schema.topics import NO_CAPTURE, page_extracts, page_gists, page_topics
from probekeeper.topics import describing
from probekeeper.topics.categories import CategoryGuess, Features
from probekeeper.topics.current import FittedModels, load_models
from probekeeper.topics.dictionary import is_foreign, look_up, translate
from probekeeper.topics.pages import pages_with_extracts, read_extracts
from probekeeper.topics.vocabulary import Word
from probekeeper.visits.stored import load_snapshot
from probekeeper.workspace import Workspace

_BATCH = 200
# Beside its title, a page's commonest words are translated for its keywords, unless the dictionary has half of them.
_WORDS_TRANSLATED = 30


class SeenPage(NamedTuple):
    url: str
    extract: Extract
    # Both are None for a page that was fetched just now and not stored, such as a candidate.
    capture_id: int | None = None
    seen_at: datetime | None = None


class Gister:
    """Makes the gists of one run. It loads the model and writes to the database: use it outside any transaction."""

    def __init__(self, ws: Workspace, tools: Tools | None = None) -> None:
        self._ws = ws
        self._tools = tools or Tools(ws)
        self._openings = Openings(ws, self._tools)

    def of_pages(self, pages: Sequence[SeenPage]) -> list[Gist]:
        """Returns a gist for each page, and stores it."""
        gists = []
        for batch in batches(pages, _BATCH):
            extracts = [page.extract for page in batch]
            described, openings = self._describe(extracts), self._openings.in_english(extracts)
            made = [replace(gist, **opening._asdict()) for gist, opening in zip(described, openings, strict=True)]
            gists += self._save(batch, made)
        return gists

    def of_captures(self, capture_ids: Collection[int]) -> dict[int, Gist]:
        """Returns and stores the gists of stored captures. One with no readable page is left out."""
        query = select(captures.c.id, urls.c.url, captures.c.captured_at).join(urls, urls.c.id == captures.c.url_id)
        gists: dict[int, Gist] = {}
        for batch in batches(capture_ids, _BATCH):
            with self._ws.db.read() as connection:
                rows = connection.execute(query.where(captures.c.id.in_(batch))).all()
            pages = []
            for row in rows:
                with suppress(StoreError, InputError):
                    if (reading := read_snapshot(load_snapshot(self._ws, row.id))) and reading.words:
                        pages.append(SeenPage(row.url, extract_page(reading), row.id, row.captured_at))
            gists |= {gist.capture_id or 0: gist for gist in self.of_pages(pages)}
        return gists

    def of_urls(self, wanted: Collection[str]) -> dict[int, Gist]:
        """Describes what each URL was and is: its first and last live page, and its latest capture."""
        capture_ids: set[int] = set()
        first_live = captures.c.url_id == urls.c.id, captures.c.verdict == "live", captures.c.warc_key.is_not(None)
        first = select(captures.c.id).where(*first_live).order_by(captures.c.captured_at).limit(1).scalar_subquery()
        query = select(first, *urls.c["last_good_capture_id", "telling_capture_id", "last_capture_id"])
        with self._ws.db.read() as connection:
            for batch in batches(wanted):
                for row in connection.execute(query.where(urls.c.url.in_(batch))):
                    capture_ids.update(filter(None, row))
        return self.of_captures(sorted(capture_ids))

    def of_all_listed(self) -> None:
        """Describes the pages that wait for a decision, and then every listed page whose extract is up to date."""
        ws = self._ws
        with ws.db.read() as connection:
            waiting = set(connection.scalars(select(proposals.c.url).where(proposals.c.state == State.OPEN)))
        self.of_urls(waiting)
        # Nobody waits for the rest, so half of the cap stays for harvests and audits.
        self._openings.reserve = self._tools.allowance.cap // 2
        query = select(urls.c.id, urls.c.url, captures.c.id.label("capture_id"), captures.c.captured_at)
        query = query.join(captures, captures.c.id == urls.c.last_good_capture_id)
        url_ids = pages_with_extracts(ws)
        with progress("Writing gists", len(url_ids)) as advance:
            for batch in batches(url_ids, _BATCH):
                with ws.db.read() as connection:
                    rows = {row.id: row for row in connection.execute(query.where(urls.c.id.in_(batch)))}
                found = [(rows[url_id], extract) for url_id, extract in read_extracts(ws, list(rows))]
                self.of_pages([SeenPage(row.url, extract, row.capture_id, row.captured_at) for row, extract in found])
                advance(len(batch))

    def _describe(self, extracts: Sequence[Extract]) -> list[Gist]:
        words = [describing.weighted_words(extract) for extract in extracts]
        english = self._translate_words(extracts, words)
        vectors, closeness = None, [None] * len(extracts)
        if embedder := self._tools.embedder:
            vectors = embedder.embed_pages(extracts)
            subjects = embedder.embed_pages(describing.subject_pages())
            closeness = list(describing.closeness_to_subjects(vectors, subjects))
        guesses, trust = self._ask_the_lists(extracts, vectors)
        gists = []
        for row, (extract, own, guess) in enumerate(zip(extracts, words, guesses, strict=True)):
            counts = describing.in_english(own, english)
            categories = describing.likely_categories(counts, closeness[row], guess if own else None, trust)
            translator, nearness = self._tools.translator if extract.language != "en" else None, None
            if vectors is not None and isinstance(translator, NearestByEncoder):
                nearness = translator.closeness(list(counts), vectors[row])
            gists.append(Gist(extract.language, categories, describing.keywords_of(counts, nearness)))
        return gists

    def _translate_words(self, extracts: Sequence[Extract], pages: Sequence[Mapping[Word, int]]) -> dict[Word, str]:
        foreign = [sorted(filter(is_foreign, page), key=lambda word: -page[word]) for page in pages]
        if not any(foreign) or (translator := self._tools.translator) is None:
            return {}
        with self._ws.db.read() as connection:
            known = look_up(connection, translator.name, {word for words in foreign for word in words})
        wanted: list[Word] = []
        for extract, words in zip(extracts, foreign, strict=True):
            in_title = describing.title_words(extract)
            wanted += [word for word in words if word[1] in in_title and word not in known]
            missing = [word for word in words[:_WORDS_TRANSLATED] if word not in known]
            wanted += missing if 2 * len(missing) > len(words[:_WORDS_TRANSLATED]) else []
        if wanted and not self._openings.has_failed:
            known |= translate(self._ws.db, translator, list(dict.fromkeys(wanted)))
        return known

    def _ask_the_lists(
        self, extracts: Sequence[Extract], vectors: np.ndarray | None
    ) -> tuple[Sequence[CategoryGuess | None], float]:
        """Returns the category model's guesses, and how far to trust them."""
        models = self._models
        if models is None or models.category_model is None:
            return [None] * len(extracts), 0
        # For a listed page the fit's guess is used, which was made without seeing that page's own label.
        keys = [extract.content_key() for extract in extracts]
        query = select(page_extracts.c.content_key, *page_topics.c["suggested_category", "category_confidence"])
        query = query.join(page_topics, page_topics.c.url_id == page_extracts.c.url_id)
        with self._ws.db.read() as connection:
            rows = connection.execute(query.where(page_extracts.c.content_key.in_(keys)))
            guesses = {key: CategoryGuess(code, confidence) for key, code, confidence in rows if code}
        if others := [row for row, key in enumerate(keys) if key not in guesses]:
            vocabulary = models.topic_model.vocabulary
            terms = vocabulary.tf_idf(vocabulary.count([extract.all_words() for extract in extracts]))
            features = Features(terms, [extract.language for extract in extracts], vectors).take(others)
            guesses |= zip((keys[row] for row in others), models.category_model.suggest(features), strict=True)
        return [guesses[key] for key in keys], describing.trust_in(models.category_model)

    @cached_property
    def _models(self) -> FittedModels | None:
        """The fitted models, unless they are damaged or were learnt from another model's vectors."""
        models, embedder = load_models(self._ws), self._tools.embedder
        if models and models.facts["embedder"] == (embedder.name if embedder else ""):
            with suppress(StoreError):
                return models if models.topic_model and models.category_model else None
        return None

    def _save(self, pages: Sequence[SeenPage], gists: Sequence[Gist]) -> list[Gist]:
        now = self._ws.now()
        dated = [
            replace(gist, capture_id=page.capture_id, seen_at=page.seen_at or now)
            for page, gist in zip(pages, gists, strict=True)
        ]
        with self._ws.db.write() as connection:
            # A URL may have been purged since its page was read.
            hold_until_commit(connection, "captures")
            named = urls.c.url.in_({page.url for page in pages})
            purged = set(connection.scalars(select(urls.c.url).where(named, urls.c.purged)))
            rows = {
                (page.url, page.capture_id): _row(page, gist)
                for page, gist in zip(pages, dated, strict=True)
                if page.url not in purged
            }
            if rows:
                insert = upsert(connection, page_gists)
                fresh = {column.name: insert.excluded[column.name] for column in page_gists.c if not column.primary_key}
                statement = insert.on_conflict_do_update(index_elements=["url", "capture_id"], set_=fresh)
                connection.execute(statement, list(rows.values()))
        return dated


def _row(page: SeenPage, gist: Gist) -> dict[str, object]:
    return {
        "url": page.url,
        "capture_id": page.capture_id or NO_CAPTURE,
        "seen_at": gist.seen_at,
        "language": gist.language,
        "categories": [list(category) for category in gist.categories],
        "keywords": list(gist.keywords),
        "title": gist.title,
        "excerpt": gist.excerpt,
        "opening_key": opening_key(page.extract),
    }
