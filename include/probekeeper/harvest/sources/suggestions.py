"""A file in which people suggest URLs: one a line, or a table that may also name each one's list and category."""

import logging
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from sqlalchemy import select

from probekeeper.categories import UNCATEGORISED
from probekeeper.errors import InputError
from probekeeper.harvest.sources.base import Hit, Query, Source
from probekeeper.lists.cleaning import clean_url, quoted, visible, without_comment
from probekeeper.lists.list_tables import read_url_table
from probekeeper.lists.records import GLOBAL
from probekeeper.lists.rows import category_code
from probekeeper.lists.tables import Record
from probekeeper.store.schema.lists import lists
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_LIST_COLUMNS = ("list", "list_name", "country", "country_code", "cc")


@dataclass(frozen=True, slots=True)
class Suggestion:
    url: str
    # Empty for any list that it suits.
    list_name: str
    category_code: str | None


def read_suggestions(path: Path) -> list[Suggestion]:
    """Reads the file. A row that cannot be used is skipped with a warning."""
    suggestions = []
    for record in read_url_table(path, _LIST_COLUMNS):
        try:
            suggestions.append(_suggestion(record, path))
        except InputError as error:
            log.warning("%s:%d is skipped: %s", path, record.line, error)
    return suggestions


def _suggestion(record: Record, path: Path) -> Suggestion:
    if record.fault:
        raise InputError(f"{record.fault}.")
    url = clean_url(without_comment(record.cells["url"]))
    written = visible(record.cells.get("category_code", ""))
    category = category_code(written) if written else None
    if written and not category:
        log.warning("%s:%d: %s is no category code, so one will be suggested.", path, record.line, quoted(written))
    list_name = next((visible(record.cells[name]) for name in _LIST_COLUMNS if name in record.cells), "")
    return Suggestion(url, list_name.lower(), None if category == UNCATEGORISED else category)


def open_source(ws: Workspace) -> Source | None:
    if not ws.settings.suggestions_file:
        return None
    with ws.db.read() as connection:
        list_names = set(connection.scalars(select(lists.c.name)))
    return SuggestionsSource(ws.settings.path(ws.settings.suggestions_file), list_names)


class SuggestionsSource:
    """Answers a list's first query, whatever it asks, with all that was suggested for the list."""

    name = "suggestions"

    def __init__(self, path: Path, list_names: Collection[str]) -> None:
        self._path = path
        self._list_names = list_names
        self._served: set[str] = set()

    @cached_property
    def _suggestions(self) -> list[Suggestion]:
        suggestions = read_suggestions(self._path)
        for name in sorted({suggestion.list_name for suggestion in suggestions} - {"", *self._list_names}):
            log.warning("%s suggests URLs for %s, which is no list here. Use a list's name.", self._path, quoted(name))
        return suggestions

    def search(self, query: Query) -> Iterator[Hit]:
        list_name = (query.list_name or query.country or GLOBAL).lower()
        if query.exact or list_name in self._served:
            return
        self._served.add(list_name)
        for suggestion in self._suggestions:
            if suggestion.list_name in ("", list_name):
                yield Hit(suggestion.url, self.name, self._path.name, category_code=suggestion.category_code)
