"""The files that settings name."""

from pathlib import Path

from probekeeper.settings import Settings


def files_in_settings(settings: Settings) -> dict[Path, str]:
    """Each file that a setting names, with that setting's name."""
    named = [("deny_file", policy.deny_file) for policy in (settings, *settings.lists.values())]
    named += [("suggestions_file", settings.suggestions_file), ("blocking_evidence", evidence_file(settings))]
    return {settings.path(value).resolve(): setting for setting, value in named if value}


def evidence_file(settings: Settings) -> str | None:
    return None if settings.blocking_evidence.lower() in ("ooni", "off") else settings.blocking_evidence
