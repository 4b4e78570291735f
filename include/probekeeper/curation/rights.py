"""What a person may do, and on which lists."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum

from sqlalchemy import ColumnElement, Connection, select, true

from probekeeper.curation.refusals import ForbiddenError
from probekeeper.store.schema.lists import entries, is_curated, is_watched
from probekeeper.store.schema.observations import urls


class Role(IntEnum):
    """Each role may do all that those before it may."""

    NONE = 0
    LOOK = 1
    SUGGEST = 2
    DECIDE = 3
    PUBLISH = 4
    COORDINATE = 5

    @property
    def word(self) -> str:
        return self.name.lower()


# The roles that a person can be invited to, by their words.
GRANTABLE = {role.word: role for role in (Role.SUGGEST, Role.DECIDE, Role.PUBLISH)}


@dataclass(frozen=True, slots=True)
class Rights:
    by_list: Mapping[str, Role] = field(default_factory=dict)
    everywhere: Role = Role.NONE

    @property
    def coordinates(self) -> bool:
        return self.everywhere is Role.COORDINATE

    @property
    def highest(self) -> Role:
        return max([self.everywhere, *self.by_list.values()])

    def on(self, list_name: str) -> Role:
        return max(self.everywhere, self.by_list.get(list_name, Role.NONE))

    def among_own(self, list_name: ColumnElement[str]) -> ColumnElement[bool]:
        """Returns a condition on a column of lists' names."""
        return true() if self.everywhere else list_name.in_(self.by_list)

    def require(self, role: Role, list_name: str) -> None:
        if not self.on(list_name):
            raise ForbiddenError("This is on a list that is not one of yours. Ask the coordinator.")
        if self.on(list_name) < role:
            raise ForbiddenError(f"You may {self.on(list_name).word} on {list_name}, but not {role.word}.")

    def require_coordinator(self) -> None:
        if not self.coordinates:
            raise ForbiddenError("Only the coordinator may do this.")

    def decides_for_url(self, connection: Connection, url: str) -> bool:
        """A pin or a baseline belongs to the URL, so it counts on every list that has the URL."""
        holders = select(entries.c.list_name).join(urls).where(urls.c.url == url, is_watched, is_curated)
        return min(map(self.on, connection.scalars(holders)), default=self.everywhere) >= Role.DECIDE

    def require_for_url(self, connection: Connection, url: str) -> None:
        if not self.decides_for_url(connection, url):
            raise ForbiddenError("This counts on every list that has the URL, and you may not decide on all of them.")


# Whoever runs a command, or holds the token.
ALL_RIGHTS = Rights(everywhere=Role.COORDINATE)
