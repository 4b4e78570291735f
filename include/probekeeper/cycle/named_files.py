"""Checks the files and lists that the settings name, before a cycle spends hours on visits."""

from pathlib import Path

from sqlalchemy import select

from probekeeper.curation.safety import Safety
from probekeeper.errors import SettingsError
from probekeeper.settings import Settings
from probekeeper.store.schema.lists import lists
from probekeeper.workspace import Workspace


def files_in_settings(settings: Settings) -> dict[Path, str]:
    """Each file that a setting names, with that setting's name."""
    named = [("deny_file", policy.deny_file) for policy in (settings, *settings.lists.values())]
    named += [("suggestions_file", settings.suggestions_file), ("blocking_evidence", _evidence_file(settings))]
    return {settings.path(value).resolve(): setting for setting, value in named if value}


def check_settings(ws: Workspace) -> list[str]:
    """Raises for what would stop a cycle later, and returns warnings of what would silently do nothing."""
    if (name := _evidence_file(ws.settings)) and not (path := ws.settings.path(name)).is_file():
        raise SettingsError(f"blocking_evidence names {path}, which is no file. Give ooni, off, or a file's path.")
    with ws.db.read() as connection:
        names = set(connection.scalars(select(lists.c.name)))
    return Safety(ws.settings).check_rules(names)


def _evidence_file(settings: Settings) -> str | None:
    return None if settings.blocking_evidence.lower() in ("ooni", "off") else settings.blocking_evidence
