"""Reads what `check` is given: URLs, host names and lists, mixed."""

import logging
import re
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from probekeeper.errors import InputError
from probekeeper.lists.cleaning import clean_url
from probekeeper.lists.sources import read_lists

log = logging.getLogger(__name__)

_GIT_URL = re.compile(r"(?:git|ssh|file|git\+\w+)://.*|git@.*|https?://.*\.git/?")
# A missing file must be an error, not a host name to look up.
_FILE_NAME = re.compile(r"(?:[./~].*|[^./:]*/.*|[^/:]*\.(?:csv|tsv|txt|json))", re.IGNORECASE)


@dataclass(slots=True)
class Targets:
    # Each URL as it was given, and as it is fetched.
    urls: dict[str, str] = field(default_factory=dict)
    categories: dict[str, set[str]] = field(default_factory=dict)
    refused: list[str] = field(default_factory=list)


def read_targets(arguments: Iterable[str]) -> Targets:
    targets = Targets()
    for argument in arguments:
        try:
            if _is_list(argument):
                _add_list(targets, argument)
            else:
                targets.urls[argument] = clean_url(argument)
        except InputError as error:
            targets.refused.append(str(error))
    return targets


def _is_list(argument: str) -> bool:
    if _GIT_URL.fullmatch(argument):
        return True
    return "://" not in argument and bool(_FILE_NAME.fullmatch(argument) or Path(argument[:255]).exists())


def _add_list(targets: Targets, location: str) -> None:
    rows = 0
    with tempfile.TemporaryDirectory() as cache:
        for found in read_lists([location], Path(cache)):
            for problem in found.problems:
                log.warning("%s", problem)
            rows += len(found.rows)
            for row in found.rows:
                targets.urls[row.url] = row.url
                targets.categories.setdefault(row.url, set()).add(row.category_code)
    if not rows:
        raise InputError(f"{location} holds no URL that can be checked.")
