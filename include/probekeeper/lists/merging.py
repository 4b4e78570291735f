"""Works out what a new copy of a list changes. It follows upstream, and leaves our own decisions alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from probekeeper.lists.records import Row, SourceList
from probekeeper.urls import spelling_key

ADDED_UPSTREAM = "Added upstream"
KEPT_BY_PIN = "Removed upstream, but pinned here"

# A file cut at the end of a line looks whole, so what it would take off the end of the list is the only sign.
_LOST_ROWS_THAT_ALARM = 5
_LOST_SHARE_THAT_ALARMS = 0.5
_LOST_ROWS_IF_OPEN_ENDED = 2
# A spreadsheet saved with a filter on loses rows all through the list.
_SCATTERED_ROWS_THAT_ALARM = 10


@dataclass(frozen=True, slots=True)
class Entry:
    """A row as we hold it. An import changes only the first four fields."""

    row: Row
    position: int | None
    in_upstream: bool
    added_here: bool = False
    retired: bool = False
    pinned: bool = False

    @property
    def listed(self) -> bool:
        return (self.in_upstream or self.added_here) and not self.retired


@dataclass(slots=True)
class ListMerge:
    # Each entry to write, with the reason to publish; None leaves the earlier reason.
    writes: list[tuple[Entry, str | None]] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    edited: int = 0
    # Upstream lacks these, but the file is in doubt.
    held: list[str] = field(default_factory=list)
    kept_pinned: list[str] = field(default_factory=list)
    # Retired here, and upstream lists them: anew, or as it did before.
    returned: list[str] = field(default_factory=list)
    still_retired: list[str] = field(default_factory=list)
    # A new URL, and the retired one that it spells differently.
    respelt: list[tuple[str, str]] = field(default_factory=list)
    seems_cut: bool = False


def merge_list(source: SourceList, known: Mapping[str, Entry], today: str, *, force: bool = False) -> ListMerge:
    """`force` believes a file that only seems cut. One that is known to be incomplete still removes nothing."""
    merge = ListMerge()
    rows = {row.url: row for row in source.rows}
    upstream = sorted((entry for entry in known.values() if entry.in_upstream), key=lambda entry: entry.position or 0)
    if not force and (whole_rows := _rows_before_cut(source, upstream)) is not None:
        merge.seems_cut, rows = True, whole_rows
    missing = [entry for entry in upstream if entry.row.url not in rows and entry.row.url not in source.refused_urls]
    if not source.complete or merge.seems_cut:
        merge.held, missing = [entry.row.url for entry in missing], []
    for entry in missing:
        _drop(merge, entry)
    retired = {spelling_key(url): url for url, entry in known.items() if entry.retired}
    for position, url in enumerate(_order(rows, upstream, {entry.row.url for entry in missing})):
        before = known.get(url)
        row = rows[url] if url in rows else known[url].row
        if not row.date_added:
            default = "" if url in source.unclear_dates else today
            row = replace(row, date_added=before.row.date_added if before else default)
        if retired and not (before and (before.listed or before.retired)) and spelling_key(url) in retired:
            merge.respelt.append((url, retired[spelling_key(url)]))
        _keep(merge, before, row, position)
    return merge


def _drop(merge: ListMerge, entry: Entry) -> None:
    stays = entry.listed and entry.pinned
    after = replace(entry, in_upstream=False, position=None, added_here=stays)
    if stays:
        merge.kept_pinned.append(entry.row.url)
        merge.writes.append((after, KEPT_BY_PIN))
    else:
        merge.removed += entry.listed
        merge.writes.append((after, "Removed upstream" if entry.listed else None))


def _keep(merge: ListMerge, before: Entry | None, row: Row, position: int) -> None:
    # Once upstream has a row that we added, the row is upstream's.
    after = Entry(row, position, True, False, bool(before and before.retired), bool(before and before.pinned))
    reason = None
    if before and before.retired:
        (merge.still_retired if before.in_upstream else merge.returned).append(row.url)
    elif not (before and before.listed):
        merge.added, reason = merge.added + 1, ADDED_UPSTREAM
    elif before.row != row:
        merge.edited, reason = merge.edited + 1, "Edited upstream" if before.in_upstream else "Merged upstream"
    if after != before:
        merge.writes.append((after, reason))


def _order(rows: Mapping[str, Row], upstream: list[Entry], dropped: set[str]) -> list[str]:
    """The file's order. A row that stays though the file lacks it keeps its place after its old neighbour."""
    followers: dict[str | None, list[str]] = {}
    neighbour = None
    for entry in upstream:
        if entry.row.url in rows:
            neighbour = entry.row.url
        elif entry.row.url not in dropped:
            followers.setdefault(neighbour, []).append(entry.row.url)
    return [*followers.get(None, ()), *(each for url in rows for each in (url, *followers.get(url, ())))]


def _rows_before_cut(source: SourceList, upstream: list[Entry]) -> dict[str, Row] | None:
    """The rows to trust if the file looks like only a part of the list that we hold; None if it looks whole."""
    if not source.rows:
        return None
    rows = {row.url: row for row in source.rows}
    last = source.rows[-1]
    reached = max((index + 1 for index, entry in enumerate(upstream) if entry.row.url in rows), default=0)
    lost = [entry for entry in upstream[reached:] if entry.row.url not in source.refused_urls]
    # The row where a cut would have fallen is the last one reached, or the first one lost.
    at_the_cut = upstream[max(reached - 1, 0) : reached + 1]
    if source.open_ended and lost and any(_is_start_of(last, entry.row) for entry in at_the_cut):
        return {url: row for url, row in rows.items() if url != last.url}
    # Upstream may well have merged our own retirements.
    listed = sum(not entry.retired for entry in upstream)
    if listed - len(rows) > max(_SCATTERED_ROWS_THAT_ALARM, listed * _LOST_SHARE_THAT_ALARMS):
        return rows
    ends_on_known_row = reached > 0 and upstream[reached - 1].row.url == last.url
    most = max(_LOST_ROWS_THAT_ALARM, len(upstream) * _LOST_SHARE_THAT_ALARMS)
    if not ends_on_known_row:
        # New rows in place of the old are a rewrite. A few in place of many are a cut, or the wrong file.
        return rows if min(len(lost), len(upstream) - len(rows)) > most else None
    return rows if len(lost) > (_LOST_ROWS_IF_OPEN_ENDED if source.open_ended else most) else None


def _is_start_of(part: Row, whole: Row) -> bool:
    if part.url != whole.url:
        # Cleaning gave the stump a final slash.
        return whole.url.startswith(part.url.removesuffix("/"))
    return part.notes != whole.notes and whole.notes.startswith(part.notes)
