"""Answers questions about the current lists, inside a decision's transaction."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, select

from probekeeper.curation.edits import find_entry
from probekeeper.curation.listed import ListedRow, load_listed
from probekeeper.curation.proposals import Action, State
from probekeeper.curation.safety import Safety
from probekeeper.errors import ConflictError, InputError
from probekeeper.history.status import Status
from probekeeper.lists.countries import list_country
from probekeeper.lists.records import GLOBAL
from probekeeper.store.database import batches
from probekeeper.store.schema.lists import decisions, entries, is_curated, is_listed, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.urls import spelling_key
from probekeeper.verdicts.records import ALIVE, Flag, Verdict
from probekeeper.witnesses.testimony import Testimony


class CurrentLists:
    """Reads the lists and caches their rows. Make a new one after a change."""

    def __init__(self, connection: Connection, safety: Safety, now: datetime) -> None:
        self.connection, self.safety, self.now = connection, safety, now
        self._rows: dict[tuple[str, str], ListedRow | None] = {}

    def rows(self, list_name: str, wanted: Iterable[str]) -> list[ListedRow]:
        """Returns those of the URLs that are on the list, or retired from it."""
        wanted = list(wanted)
        for batch in batches(url for url in wanted if (list_name, url) not in self._rows):
            found = {row.url: row for row in load_listed(self.connection, list_name, batch)}
            self._rows |= {(list_name, url): found.get(url) for url in batch}
        return [row for url in wanted if (row := self._rows[list_name, url])]

    def row(self, list_name: str, url: str) -> ListedRow | None:
        return next(iter(self.rows(list_name, [url])), None)

    def listed_entry(self, list_name: str, url: str) -> Row[Any]:
        entry = find_entry(self.connection, list_name, url)
        if not (entry and entry.listed):
            raise ConflictError(f"{url} is not on {list_name}.")
        return entry

    def retired_from(self, url: str) -> list[str]:
        query = select(entries.c.list_name).join(urls).where(urls.c.url == url, entries.c.retired)
        return sorted(self.connection.scalars(query))

    def was_removed_on_purpose(self, list_name: str, url: str) -> bool:
        """Returns whether a curator retired it for another reason than death, such as danger."""
        row = self.row(list_name, url)
        return bool(
            row and row.retired and row.removed_by in (Action.RETIRE, Action.INSPECT) and row.retired_for is None
        )

    def was_accepted_since(self, url: str, moment: datetime) -> bool:
        """Returns whether a curator has since vouched for the page that the URL shows."""
        accepted = decisions.c.action == Action.ACCEPT, decisions.c.outcome == State.APPROVED
        since = decisions.c.url == url, decisions.c.decided_at >= moment, decisions.c.undone_at.is_(None)
        return self.connection.scalar(select(decisions.c.id).where(*accepted, *since)) is not None

    def stays_as_blocked(self, move: Row[Any]) -> bool:
        """Returns whether the same move was made while the row was blocked, and no evidence says that has ended."""
        same = (proposals.c[name] == getattr(move, name) for name in ("list_name", "url", "target"))
        made = select(decisions.c.id).join(proposals).where(*same, decisions.c.blocking != "")
        if self.connection.scalar(made.where(decisions.c.undone_at.is_(None))) is None:
            return False
        testimony = Testimony.of(move.evidence)
        country = list_country(self.connection, move.list_name) or move.list_name
        return testimony is None or testimony.blocked_in is None or bool(testimony.is_blocked_for(country))

    def twin(self, list_name: str, url: str, *, exact: bool) -> Row | None:
        """Returns a row that makes the URL a duplicate on the list."""
        same = urls.c.url == url if exact else urls.c.spelling == spelling_key(url)
        # A dead URL on its way out of the global list may join the lists of the countries that block it.
        covering = (entries.c.list_name == GLOBAL) & (urls.c.status != Status.DEAD)
        query = select(entries.c.list_name, urls.c.url).join(urls).where(same, is_listed, is_curated)
        return self.connection.execute(query.where((entries.c.list_name == list_name) | covering)).first()

    def objection(self, list_name: str, url: str, category: str = "") -> str | None:
        """Says why the URL is unsafe for the list, by its rules or by the last visit."""
        seen = self._latest_evidence(url)
        unsafe = seen.reason if seen and Flag.UNSAFE in seen.flags.split() else None
        return self.safety.objection(list_name, url, category) or unsafe

    def require_safe(self, list_name: str, url: str, category: str) -> None:
        if objection := self.objection(list_name, url, category):
            raise InputError(f"{url} may not join {list_name}. {objection}")

    def page_to_accept(self, url: str) -> Row[Any] | None:
        """Returns the URL's row with `captured_at`, if the latest evidence is a site. A 503 since then is no page."""
        seen = self._latest_evidence(url)
        is_a_site = seen and (seen.verdict in {*ALIVE, Verdict.CHANGED} or Flag.SPAM in seen.flags.split())
        return seen if is_a_site else None

    def _latest_evidence(self, url: str) -> Row[Any] | None:
        query = select(*urls.c["id", "baseline_from"], *captures.c["captured_at", "verdict", "flags", "reason"])
        joined = query.join_from(urls, captures, urls.c.telling_capture_id == captures.c.id)
        return self.connection.execute(joined.where(urls.c.url == url)).first()
