"""Keeps the URL lists of censorship probes fresh. docs/research.md describes the names below."""

from typing import TYPE_CHECKING

from probekeeper.errors import ProbekeeperError
from probekeeper.version import __version__ as __version__

__all__ = ["Home", "ProbekeeperError", "Record", "check", "check_archive", "judge", "open", "read_list"]

if TYPE_CHECKING:
    from probekeeper.api import Home, Record, check, check_archive, judge, open, read_list
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'probekeeper' has no attribute {name!r}")
        from probekeeper import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
