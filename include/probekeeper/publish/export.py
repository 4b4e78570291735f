"""Exports our decisions as patches for upstream, each with the proof that its reviewers ask for."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, select

from probekeeper.categories import CATEGORIES
from probekeeper.curation.proposals import Action, State
from probekeeper.curation.safety import Safety
from probekeeper.errors import InputError
from probekeeper.lists.countries import stored_countries
from probekeeper.lists.importing import git_cache
from probekeeper.lists.lint import global_file_for
from probekeeper.lists.merging import KEPT_BY_PIN
from probekeeper.lists.patches import UpstreamFile
from probekeeper.lists.records import GLOBAL, Row
from probekeeper.lists.sources import ListFile, list_files
from probekeeper.publish.changes import as_code, as_text, explorer_link, wayback_link
from probekeeper.publish.contents import publishable
from probekeeper.publish.upstream import Edit, OurChanges, Part, edit_upstream
from probekeeper.store.schema.lists import entries, is_listed, lists, proposals
from probekeeper.store.schema.observations import captures, urls
from probekeeper.textfiles import read_file_bytes
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_CHECKS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Export:
    list_name: str
    changes: int
    patch: bytes
    pull_request: str


def export_patches(
    ws: Workspace, names: Sequence[str] = (), parts: Collection[Part] = tuple(Part), upstream: str | None = None
) -> Iterator[Export]:
    """One for each list, of `names` or of all, that differs from `upstream` (default: where it was imported from).

    With no `names`, a list whose file cannot be patched is skipped with a warning, unless that leaves none.
    """
    home = str(ws.settings.home)
    with ws.db.read() as connection:
        origins = {found.name: found.origin for found in connection.execute(select(lists))}
        countries = stored_countries(connection)
        decided = _load_decided(connection, home, Safety(ws.settings, countries))
    if unknown := [name for name in names if name.lower() not in origins]:
        raise InputError(f"There is no list named {unknown[0]}. Import it first.")
    with ExitStack() as checkouts:

        @cache
        def files_at(location: str) -> list[ListFile]:
            return checkouts.enter_context(list_files([location], git_cache(ws)))

        def export(name: str) -> Export | None:
            location = upstream or origins[name] or origins.get(countries.get(name, ""))
            if not location:
                raise InputError(f"{name} was built here, so it has no file to patch. Name one with --upstream.")
            if not upstream and location.startswith("/") and not Path(location).exists():
                raise InputError(f"{name} came from {location}, which is gone. Name its new place with --upstream.")
            patched, changes = name, decided
            if name in countries and all(file.name != name for file in files_at(location)):
                # A theme list offers its rows to its country's file, and takes none away.
                patched = countries[name]
                changes = {patched: OurChanges(added=decided[name].added, reasons=decided[name].reasons)}
            files = _upstream_files(patched, files_at(location), location)
            edits, left_out = edit_upstream(patched, parts, changes, files)
            for url, cause in left_out.items():
                log.warning("%s is left out of the patch for %s: %s.", url, name, cause)
            patch = b"".join(file.patch() for file in files.values())
            return Export(name, len(edits), patch, _pull_request(ws, patched, edits)) if edits else None

        chosen, skipped = sorted(decided.keys() & ({name.lower() for name in names} or origins.keys())), 0
        for name in chosen:
            try:
                yield from filter(None, [export(name)])
            except InputError as error:
                skipped += 1
                if names or skipped == len(chosen):
                    raise
                log.warning("There is no patch for %s. %s", name, error)


def _upstream_files(name: str, found: Sequence[ListFile], location: str) -> dict[str, UpstreamFile]:
    """The list's own file first, then those that upstream's lint checks it against."""
    own = next((file for file in found if file.name == name), None)
    if own is None:
        raise InputError(f"{location.rpartition('@')[2]} has no list named {name}. Name its place with --upstream.")
    if name == GLOBAL:
        beside = (path for path in sorted(own.path.parent.glob("*.csv")) if path != own.path)
        related = [ListFile(path, own.origin, path.name) for path in beside]
    else:
        related = list(filter(None, [global_file_for(own, found)]))
    files = {name: _opened(own.path)}
    for file in related:
        try:
            files.setdefault(file.name, _opened(file.path))
        except InputError:
            log.debug("%s is no list that lint would check", file.label)
    return files


def _opened(path: Path) -> UpstreamFile:
    """Named from its repository's root, which is where `git apply` looks."""
    path = path.parent.resolve() / path.name
    outside_git = path.parents[1] if path.parent.name == "lists" else path.parent
    root = next((folder for folder in path.parents if (folder / ".git").exists()), outside_git)
    return UpstreamFile(read_file_bytes(path), path.relative_to(root).as_posix())


def _load_decided(connection: Connection, home: str, safety: Safety) -> dict[str, OurChanges]:
    ours = entries.c.retired | entries.c.added_here | entries.c.category_override.is_not(None)
    query = select(entries, urls.c.url, is_listed.label("listed")).join(urls).where(ours).order_by(entries.c.id)
    by_list = defaultdict(list)
    for entry in connection.execute(query):
        by_list[entry.list_name].append(entry)
    successors: dict[str, dict[str, str]] = defaultdict(dict)
    target_is_listed = select(entries.c.id).join(urls).where(urls.c.url == proposals.c.target, is_listed).exists()
    replacing = proposals.c.action.in_((Action.MOVE, Action.REPAIR, Action.MERGE))
    approved = select(proposals).where(replacing, proposals.c.state == State.APPROVED, target_is_listed)
    for proposal in connection.execute(approved.order_by(proposals.c.id)):
        successors[proposal.list_name][proposal.url] = proposal.target
    decided = {}
    for name, found in by_list.items():
        added = {}
        # What upstream has itself removed is not pressed on it again.
        for entry in (
            entry for entry in found if entry.listed and entry.added_here and entry.change_reason != KEPT_BY_PIN
        ):
            code = entry.category_override or entry.category_code
            if objection := safety.objection(name, entry.url, code):
                log.warning("%s is left out of the patch for %s. %s", entry.url, name, objection)
                continue
            added[entry.url] = Row(entry.url, code, CATEGORIES[code], entry.date_added, entry.source, entry.notes)
        decided[name] = OurChanges(
            retired=[entry.url for entry in found if entry.retired],
            added=added,
            categories={
                entry.url: entry.category_override for entry in found if entry.listed and entry.category_override
            },
            successors=successors[name],
            reasons={entry.url: publishable(entry.change_reason or "", home) for entry in found},
        )
    return decided


def _evidence(ws: Workspace, edit: Edit) -> Iterator[str]:
    """Yields a line for each of the URL's latest checks, and one with its last good date and links."""
    this, home = urls.c.url == edit.url, str(ws.settings.home)
    query = select(*captures.c["captured_at", "verdict", "reason"]).join(urls, captures.c.url_id == urls.c.id)
    latest = query.where(this, ~captures.c.void).order_by(captures.c.captured_at.desc()).limit(_CHECKS_SHOWN)
    with ws.db.read() as connection:
        checks, good = connection.execute(latest).all(), connection.scalar(select(urls.c.last_good_at).where(this))
    for at, verdict, reason in reversed(checks):
        yield f"  - {at.date()}: {verdict}. {as_text(publishable(reason, home))}"
    seen = f"Last seen alive on {good.date()}." if good else "Never seen alive by us." if checks else "Unchecked."
    wayback, explorer = wayback_link(edit.url, good), explorer_link(edit.url, edit.list_name)
    yield f"  - {seen} [Wayback Machine]({wayback}), [OONI Explorer]({explorer})"


def _pull_request(ws: Workspace, name: str, edits: Sequence[Edit]) -> str:
    counts = Counter(edit.part for edit in edits)
    tally = ", ".join(f"{counts[part]} {part if counts[part] > 1 else part[:-1]}" for part in Part if counts[part])
    lines = [f"# Update the {as_text(name)} list: {tally}", "", "Prepared with probekeeper. Dates are UTC."]
    for part in Part:
        if counts[part]:
            lines += ["", f"## {part.capitalize()}", ""]
        for edit in edits:
            if edit.part is part:
                lines += [_item(edit, name), *_evidence(ws, edit)]
    return "\n".join(lines) + "\n"


def _item(edit: Edit, name: str) -> str:
    outcome = f" {'becomes' if edit.part is Part.REPAIRS else 'as'} {as_code(edit.outcome)}" if edit.outcome else ""
    elsewhere = f" (list {as_text(edit.list_name)})" if edit.list_name != name else ""
    return f"- {as_code(edit.url)}{outcome}{elsewhere}{': ' if edit.reason else ''}{as_text(edit.reason)}"
