"""A page's title and first lines in English. Google is never paid twice for the same ones."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import select

from probekeeper.errors import ServiceError
from probekeeper.meaning.extract import Extract
from probekeeper.meaning.google import GoogleTranslator
from probekeeper.meaning.tools import Tools
from probekeeper.reading.languages import UNDETERMINED
from probekeeper.store.database import batches, storable
from probekeeper.store.schema.topics import page_gists
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

EXCERPT_CHARACTERS = 300


class Opening(NamedTuple):
    title: str = ""
    excerpt: str = ""


def opening_of(page: Extract) -> Opening:
    text = " ".join(page.lead.removeprefix(page.title).split())
    if len(text) > EXCERPT_CHARACTERS:
        # At a space near the end, if the script has any.
        space = text.rfind(" ", EXCERPT_CHARACTERS - 30, EXCERPT_CHARACTERS)
        text = text[: space if space > 0 else EXCERPT_CHARACTERS - 1] + "…"
    return Opening(page.title, text)


def opening_key(page: Extract) -> str:
    return hashlib.sha256("\n".join((page.language, *opening_of(page))).encode()).hexdigest()[:32]


class Openings:
    def __init__(self, ws: Workspace, tools: Tools) -> None:
        self._ws = ws
        self._tools = tools
        # Characters of this month's allowance that must stay unspent.
        self.reserve = 0
        self.has_failed = False

    def in_english(self, pages: Sequence[Extract]) -> list[Opening]:
        """Returns each page's opening; an empty one where it cannot be translated."""
        keys = [opening_key(page) for page in pages]
        known = self._stored(keys)
        for key, page in zip(keys, pages, strict=True):
            if key not in known:
                known[key] = opening_of(page) if page.language == "en" else self._translate(page)
        return [known[key] for key in keys]

    def unpaid(self, pages: Iterable[Extract]) -> list[Opening]:
        """Returns the openings that Google would be sent."""
        foreign = {opening_key(page): opening_of(page) for page in pages if page.language not in ("en", UNDETERMINED)}
        known = self._stored(foreign)
        return [opening for key, opening in foreign.items() if key not in known]

    def _stored(self, keys: Iterable[str]) -> dict[str, Opening]:
        query = select(*page_gists.c["opening_key", "title", "excerpt"])
        with self._ws.db.read() as connection:
            return {
                key: Opening(*texts)
                for batch in batches(keys)
                for key, *texts in connection.execute(query.where(page_gists.c.opening_key.in_(batch)))
                if any(texts)
            }

    def _translate(self, page: Extract) -> Opening:
        if self._ws.settings.translator != "google" or self.has_failed or page.language == UNDETERMINED:
            return Opening()
        google, opening = self._tools.translator, opening_of(page)
        assert isinstance(google, GoogleTranslator)
        if not any(opening) or (self.reserve and self._tools.allowance.left() - sum(map(len, opening)) < self.reserve):
            return Opening()
        try:
            english = google.translate_texts(list(filter(None, opening)), page.language)
        except ServiceError as error:
            log.warning("%s Gists go without English titles for now.", error)
            self.has_failed = True
            return Opening()
        return Opening(*(storable(english.get(text, "")) for text in opening))
