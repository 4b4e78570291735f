"""Checks the files and lists that the settings name, before a cycle spends hours on visits."""

from sqlalchemy import select

from probekeeper.curation.safety import Safety
from probekeeper.errors import SettingsError
from probekeeper.settings.files import evidence_file
from probekeeper.store.schema.lists import lists
from probekeeper.workspace import Workspace


def check_settings(ws: Workspace) -> list[str]:
    """Raises for what would stop a cycle later, and returns warnings of what would silently do nothing."""
    if (name := evidence_file(ws.settings)) and not (path := ws.settings.path(name)).is_file():
        raise SettingsError(f"blocking_evidence names {path}, which is no file. Give ooni, off, or a file's path.")
    with ws.db.read() as connection:
        names = set(connection.scalars(select(lists.c.name)))
    return Safety(ws.settings).check_rules(names)
