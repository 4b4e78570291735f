"""Why a decision is not made, or not yet."""

from typing import Any

from sqlalchemy import Row

from probekeeper.errors import ConflictError, InputError


class NeedsVisitError(ConflictError):
    """The URL that a proposal would list was last seen too long ago."""

    def __init__(self, proposal: Row[Any], url: str) -> None:
        super().__init__(f"{url} must be visited again before it is listed.")
        self.proposal, self.url = proposal, url


class NeedsBlockingError(ConflictError):
    """A row would leave its list, and nobody has looked up whether it is blocked."""

    def __init__(self, urls: list[str]) -> None:
        super().__init__(f"It must first be known whether {urls[0]} is blocked.")
        self.urls = urls


class LapsedError(ConflictError):
    """The proposal no longer applies."""


class SkippedError(ConflictError):
    """Approval by filter passes over this proposal."""


class NotLiveError(InputError):
    """The URL that a person would add shows no site today."""


class ForbiddenError(InputError):
    """The person has not the right to do this."""
