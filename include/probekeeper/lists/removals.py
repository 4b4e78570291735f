"""Finds the URLs that curators took off their lists, in a repository's history."""

import csv
import os
import subprocess
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from probekeeper.errors import InputError
from probekeeper.urls import spelling_key

MAX_LINE_BYTES = 16384

_TIME_LIMIT_SECONDS = 600
_COMMIT = "\x01"
# Spelled out so that no setting of the user's or the repository's changes the output or runs a program.
_LOG = (
    *("log", "--no-merges", "--patch", "--unified=0", "--relative", "--no-renames", "--no-color", "--no-ext-diff"),
    *("--no-textconv", "--no-show-signature", "--no-prefix", "--format=%x01%at", "--", "*.csv", "*.txt"),
)


@dataclass(frozen=True, slots=True)
class Removal:
    list_name: str
    url: str
    at: datetime


def find_removals(folder: Path) -> list[Removal]:
    """Of the lists in or under the folder, newest first."""
    try:
        git = subprocess.Popen(
            ["git", "-c", "core.quotePath=false", "-c", "core.fsmonitor=false", *_LOG],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
    except OSError as error:
        raise InputError(f"Cannot run git in {folder}: {error.strerror}. Check that both exist.") from error
    timer = threading.Timer(_TIME_LIMIT_SECONDS, git.kill)
    timer.start()
    try:
        with git:
            lines = (line.decode(errors="replace") for line in git.stdout or () if len(line) <= MAX_LINE_BYTES)
            removals = list(parse_log(lines))
    finally:
        timer.cancel()
    if git.returncode:
        raise InputError(f"Cannot read the history of {folder}. Check that `git log` works there.")
    return removals


def parse_log(lines: Iterable[str]) -> Iterator[Removal]:
    """A URL that the same commit adds again, under any spelling and to any list, was not removed."""
    at, list_name, in_hunk = None, "", False
    removed: list[Removal] = []
    added: set[str] = set()
    for line in lines:
        if line.startswith(_COMMIT):
            yield from (removal for removal in removed if spelling_key(removal.url) not in added)
            at, in_hunk, removed, added = _time(line[1:]), False, [], set()
        elif line.startswith(("diff ", "@@")):
            in_hunk = line.startswith("@@")
        elif not in_hunk:
            if line.startswith("--- "):
                list_name = PurePosixPath(line[4:].strip().strip('"')).stem.lower()
        elif at and line.startswith(("+", "-")) and (url := _url_in(line[1:])):
            if line[0] == "+":
                added.add(spelling_key(url))
            else:
                removed.append(Removal(list_name, url, at))
    yield from (removal for removal in removed if spelling_key(removal.url) not in added)


def _time(text: str) -> datetime | None:
    try:
        return datetime.fromtimestamp(int(text), UTC)
    except (ValueError, OverflowError, OSError):
        return None


def _url_in(row: str) -> str | None:
    try:
        cells = [cell.strip() for cell in next(csv.reader([row.strip().lstrip("\ufeff")]), [])]
    except csv.Error:
        return None
    if url := next((cell for cell in cells if cell.lower().startswith(("http://", "https://"))), None):
        return url
    is_bare_host = bool(cells) and "." in cells[0] and " " not in cells[0] and not cells[0].startswith("#")
    return f"http://{cells[0]}" if is_bare_host else None
