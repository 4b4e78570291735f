"""Checks a database from a version that recorded no release, as far as the stores allow."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from sqlalchemy import func, select

from probekeeper.lists.merging import ADDED_UPSTREAM
from probekeeper.lists.row_checks import UnexplainedChange
from probekeeper.private_store import KEY_FILE
from probekeeper.publish.changes import ChangeKind, compare_lists
from probekeeper.publish.manifest import MANIFEST, Manifest, sequence_of
from probekeeper.publish.publisher import ReleaseContents
from probekeeper.publish.records import VerificationError
from probekeeper.publish.releases import list_releases, load_list
from probekeeper.publish.writing import NOTES
from probekeeper.store.objects import has_object
from probekeeper.store.schema.lists import decisions, entries
from probekeeper.store.schema.observations import cycles, urls
from probekeeper.workspace import Workspace

# For releases that neither a cycle nor a decision led to.
_SPARE_NUMBERS = 1000


def highest_sequence(ws: Workspace, current: Manifest | None) -> int:
    """Returns the highest number that probes may have seen, or 0. If the releases are gone, it guesses high."""
    unfinished = {key.removeprefix(NOTES) for key in ws.snapshots.keys(NOTES)}
    versions = {key.split("/")[1] for key in ws.published.keys("releases/") if key.endswith(f"/{MANIFEST}")}
    if finished := versions - unfinished:
        return max(map(sequence_of, finished))
    if current or unfinished:
        return 0
    with ws.db.read() as connection:
        done = connection.scalar(select(func.count()).where(cycles.c.state == "done")) or 0
        decided = connection.scalar(select(func.count()).select_from(decisions)) or 0
    # Publishing leaves its empty folder behind, except on S3.
    left_folder = Path(ws.snapshots.address(NOTES)).is_dir()
    has_published = (
        left_folder or (done and has_object(ws.snapshots, KEY_FILE)) or (done > 1 and ws.settings.signing_key)
    )
    return done + decided + _SPARE_NUMBERS if has_published else 0


def unexplained_rows(ws: Workspace, draft: ReleaseContents) -> Iterator[UnexplainedChange]:
    """Compares with the last release that was built from a database."""
    parent = next(dropwhile(lambda manifest: manifest.restores, list_releases(ws.published)), None)
    for name, facts in parent.lists.items() if parent else ():
        if parent and name in draft.lists.keys() - draft.dropped and facts.digest != draft.lists[name].digest:
            with suppress(VerificationError):
                yield from _unexplained_in(ws, parent, draft, name)


def _unexplained_in(ws: Workspace, parent: Manifest, draft: ReleaseContents, name: str) -> Iterator[UnexplainedChange]:
    with ws.db.read() as connection:
        query = select(urls.c.url, entries.c.changed_at, entries.c.change_reason).join_from(entries, urls)
        stamps = {row.url: row for row in connection.execute(query.where(entries.c.list_name == name))}
    arrivals, state = set(), draft.load(name)
    # A clock may have been wrong, so an old stamp counts only together with a second sign.
    for change in compare_lists(name, load_list(ws.published, parent, name), state.listed, {}):
        if change.kind in (ChangeKind.STATUS, ChangeKind.REORDERED) or change.url in state.withheld:
            continue
        stamp = stamps.get(change.url)
        if stamp and stamp.changed_at and stamp.changed_at >= parent.created_at.replace(microsecond=999_999):
            continue
        if change.kind is ChangeKind.ADDED and stamp and stamp.changed_at:
            arrivals.add(change.url)
        elif stamp is None or stamp.change_reason in (None, ADDED_UPSTREAM):
            yield UnexplainedChange(
                name, change.url, {ChangeKind.REMOVED: "lost", ChangeKind.ADDED: "added"}.get(change.kind, "altered")
            )
    for earlier in list_releases(ws.published) if arrivals else ():
        if earlier.sequence < parent.sequence:
            returned = arrivals & {item.row.url for item in load_list(ws.published, earlier, name)}
            yield from (UnexplainedChange(name, url, "back after its removal") for url in sorted(returned))
            arrivals -= returned
