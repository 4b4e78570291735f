"""The dictionary in the database, so that no word is translated, or paid for, twice."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np
from sqlalchemy import Connection, select

from probekeeper.errors import ServiceError
from probekeeper.meaning.tools import Translator
from probekeeper.progress import progress
from probekeeper.store.database import Database, batches, upsert
from probekeeper.store.schema.topics import translations
from probekeeper.topics.vocabulary import Bags, Word

log = logging.getLogger(__name__)

MAX_WORDS = 200_000
_LEAST_SLOW_WORDS = 4000
_SLOW_WORDS_A_PAGE = 6


def is_foreign(word: Word) -> bool:
    return word[0] not in ("en", "und")


def words_worth_translating(bags: Bags) -> list[Word]:
    """Returns the non-English words, commonest first, so that a spending cap cuts the least useful."""
    order = np.argsort(-bags.page_counts(), kind="stable")
    return [bags.words[column] for column in order if is_foreign(bags.words[column])][:MAX_WORDS]


def look_up(connection: Connection, translator: str, words: Collection[Word]) -> dict[Word, str]:
    found = {}
    for language, spellings in _by_language(words).items():
        query = select(translations.c.word, translations.c.english).where(
            translations.c.translator == translator, translations.c.language == language
        )
        for batch in batches(spellings):
            rows = connection.execute(query.where(translations.c.word.in_(batch)))
            found.update({(language, word): english for word, english in rows})
    return found


def translate(db: Database, translator: Translator, words: list[Word], pages: int = 0) -> dict[Word, str]:
    """Returns the words' translations, after adding as many missing ones as the translator gives.

    A slow translator gets only the first words, in proportion to the `pages` that they come from.
    """
    with db.read() as connection:
        known = look_up(connection, translator.name, words)
    limit = max(_LEAST_SLOW_WORDS, _SLOW_WORDS_A_PAGE * pages) if pages and translator.is_slow else None
    missing = [word for word in words[:limit] if word not in known]
    try:
        with progress("Translating words", len(missing)) as advance:
            # In rounds, so that every language has its common words before any has its rare ones.
            for round_ in batches(missing, 10_000):
                for language, spellings in _by_language(round_).items():
                    for answers in translator.translate(spellings, language):
                        _save(db, translator.name, language, answers)
                        known.update({(language, word): english for word, english in answers.items()})
                        advance(len(answers))
    except ServiceError as error:
        log.warning("%s %s words stay untranslated for now.", error, f"{len(words) - len(known):,}")
    return known


def _save(db: Database, translator: str, language: str, answers: Mapping[str, str]) -> None:
    with db.write() as connection:
        insert = upsert(connection, translations).values(translator=translator, language=language)
        rows = [{"word": word, "english": english} for word, english in answers.items()]
        connection.execute(insert.on_conflict_do_nothing(), rows)


def _by_language(words: Collection[Word]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for language, word in words:
        grouped[language].append(word)
    return grouped
