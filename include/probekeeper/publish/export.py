"""Exports our decisions for upstream: as a patch, the text of a pull request, and a branch in a clone."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sqlalchemy import select

from probekeeper.curation.safety import Safety
from probekeeper.errors import InputError, ServiceError
from probekeeper.lists.clones import Clone, Commit, clone_around, clone_into, repository_root
from probekeeper.lists.countries import country_name, stored_countries
from probekeeper.lists.git import is_git_location, public_url
from probekeeper.lists.importing import git_cache
from probekeeper.lists.lint import global_file_for
from probekeeper.lists.patches import UpstreamFile
from probekeeper.lists.records import GLOBAL
from probekeeper.lists.sent import Answer, SentChange, answered, load_sent, save_sent
from probekeeper.lists.sources import ListFile, list_files
from probekeeper.publish.decided import load_decided
from probekeeper.publish.pull_request import pull_request_text, title_of
from probekeeper.publish.upstream import Edit, Editor, OurChanges, Part
from probekeeper.store.database import hold_until_commit
from probekeeper.store.schema.lists import lists
from probekeeper.textfiles import read_file_bytes
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# Where a branch is made for a country's file that is in no clone.
CITIZEN_LAB = "https://github.com/citizenlab/test-lists"


@dataclass(frozen=True, slots=True)
class Export:
    list_name: str
    edits: Sequence[Edit]
    patch: bytes
    pull_request: str
    # Whether it has every kind of change.
    is_whole: bool
    clone: Path | None = None
    branch: str = ""


def export_patches(
    ws: Workspace,
    names: Sequence[str] = (),
    parts: Collection[Part] = tuple(Part),
    upstream: str | None = None,
    clone_under: Path | None = None,
) -> Iterator[Export]:
    """One for each list, of `names` or of all, that differs from `upstream` (default: where it was imported from).

    With `clone_under`, each gets a branch in the clone that holds its file, or else in a new one under that folder.
    Without, nothing is changed. With no `names`, a list that cannot be patched is skipped, unless that leaves none.
    """
    with ExitStack() as checkouts:
        exporter = _Exporter(ws, checkouts, upstream, clone_under)
        if unknown := [name for name in names if name.lower() not in exporter.origins]:
            raise InputError(f"There is no list named {unknown[0]}. Import it first.")
        chosen, skipped = exporter.decided.keys() & ({name.lower() for name in names} or exporter.origins.keys()), 0
        for name in sorted(chosen):
            try:
                yield from filter(None, [exporter.export(name, parts)])
            except InputError as error:
                skipped += 1
                if names or skipped == len(chosen):
                    raise
                log.warning("There is no patch for %s. %s", name, error)


def note_sent(ws: Workspace, export: Export) -> None:
    """Starts to follow the export's changes. Call it once the curator has the patch."""
    now = ws.now()
    with ws.db.write() as connection:
        hold_until_commit(connection, "curation")
        # A change stays with the pull request that first had it, unless its kind is now sent apart.
        waiting = [one for one in load_sent(connection) if one.state == Answer.SENT and export.is_whole]
        earlier = {(one.list_name, one.url, one.change, one.becomes) for one in waiting}
        changes = [(edit.list_name, edit.url, edit.change, edit.outcome) for edit in export.edits if edit.change]
        save_sent(connection, (SentChange(*change, now) for change in changes if change not in earlier))


class _Exporter:
    def __init__(self, ws: Workspace, checkouts: ExitStack, upstream: str | None, clone_under: Path | None) -> None:
        self._ws, self._upstream, self._clone_under = ws, upstream, clone_under
        with ws.db.read() as connection:
            self.origins = {found.name: found.origin for found in connection.execute(select(lists))}
            self._countries = stored_countries(connection)
            self.decided = load_decided(connection, str(ws.settings.home), Safety(ws.settings, self._countries))
            self._sent = load_sent(connection)
        self._files_at = cache(lambda location: checkouts.enter_context(list_files([location], git_cache(ws))))
        self._clone_into = cache(clone_into)

    def export(self, name: str, parts: Collection[Part]) -> Export | None:
        location = self._upstream or self.origins[name] or self.origins.get(self._countries.get(name, ""))
        if not location:
            raise InputError(f"{name} was built here, so it has no file to patch. Name one with --upstream.")
        if not self._upstream and location.startswith("/") and not Path(location).exists():
            raise InputError(f"{name} came from {location}, which is gone. Name its new place with --upstream.")
        patched, changes = name, self.decided
        if name in self._countries and all(file.name != name for file in self._files_at(location)):
            # A theme list offers its rows to its country's file, and takes none away.
            patched = self._countries[name]
            changes = {patched: OurChanges(added=changes[name].added, reasons=changes[name].reasons)}
        clone, files = self._open(patched, location)
        editor = Editor(patched, changes, files, self._answers(files))
        commits = []
        for part in Part:
            if part in parts and (edits := editor.edit(part)):
                edited = {
                    files[touched].path: files[touched].edited() for touched in {edit.list_name for edit in edits}
                }
                commits.append(Commit(title_of(patched, edits), edited))
        _log_left_out(name, editor)
        if not commits:
            return None
        is_whole = len(parts) == len(Part)
        wanted = "-".join(["update", name, *(() if is_whole else parts), str(self._ws.now().date())])
        return Export(
            name,
            editor.edits,
            b"".join(file.patch() for file in files.values()),
            pull_request_text(self._ws, patched, editor.edits, decided_on=name),
            is_whole,
            clone.root if clone else None,
            clone.add_branch(wanted, commits) if clone else "",
        )

    def _open(self, name: str, location: str) -> tuple[Clone | None, dict[str, UpstreamFile]]:
        """Returns the files to edit. For a branch they are as committed, so that it takes along nobody's own edits."""
        own, *related = _list_and_related(name, self._files_at(location), location)
        clone = None
        if self._clone_under and is_git_location(location):
            clone = self._clone_into(self._clone_under, location)
        elif self._clone_under and not (clone := clone_around(own.path)):
            return self._open_citizen_lab(name, own)
        files = {name: _opened(own.path, clone)}
        for file in related:
            try:
                files.setdefault(file.name, _opened(file.path, clone))
            except InputError:
                log.debug("%s is no list that lint would check", file.label)
        return clone, files

    def _open_citizen_lab(self, name: str, loose: ListFile) -> tuple[Clone | None, dict[str, UpstreamFile]]:
        way_out = "Name upstream's clone or git URL with --upstream, or leave out --branch to get a patch."
        if self._upstream or not (name == GLOBAL or country_name(name)):
            raise InputError(f"{loose.label} is not committed in a git repository. {way_out}")
        log.info("%s is in no clone, so the branch is made in a clone of %s.", loose.label, CITIZEN_LAB)
        try:
            return self._open(name, CITIZEN_LAB)
        except ServiceError:
            raise ServiceError(f"{CITIZEN_LAB} cannot be cloned from here. {way_out}") from None

    def _answers(self, files: Mapping[str, UpstreamFile]) -> list[SentChange]:
        """Reads the answers from the files themselves, which may be newer than the last import."""
        return [
            change
            for name, file in files.items()
            if (sent := [one for one in self._sent if one.list_name == name])
            for change in answered(sent, file.categories())
        ]


def _log_left_out(name: str, editor: Editor) -> None:
    for url, cause in editor.left_out.items():
        log.warning("%s is left out of the patch for %s: %s.", url, name, cause)
    if editor.declined:
        log.warning(
            "Changes that upstream declined are left out (%d). To send them again, see `probekeeper sent %s`.",
            len(editor.declined),
            editor.declined[0].list_name,
        )


def _list_and_related(name: str, found: Sequence[ListFile], location: str) -> list[ListFile]:
    """The list's own file first, then those that upstream's lint checks it against."""
    own = next((file for file in found if file.name == name), None)
    if own is None:
        raise InputError(f"{public_url(location)} has no list named {name}. Name its place with --upstream.")
    if name != GLOBAL:
        return [own, *filter(None, [global_file_for(own, found)])]
    beside = (path for path in sorted(own.path.parent.glob("*.csv")) if path != own.path)
    return [own, *(ListFile(path, own.origin, path.name) for path in beside)]


def _opened(path: Path, clone: Clone | None) -> UpstreamFile:
    """Named from its repository's root, which is where `git apply` looks."""
    path = path.parent.resolve() / path.name
    root = repository_root(path) or (path.parents[1] if path.parent.name == "lists" else path.parent)
    name = path.relative_to(root).as_posix()
    data = clone.read(name) if clone else read_file_bytes(path)
    if data is None:
        raise InputError(f"{name} is not a committed file. Commit it, or leave out --branch to get a patch.")
    return UpstreamFile(data, name)
