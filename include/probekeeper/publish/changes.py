"""What differs between two states of a list, and how a change is told to people in safe Markdown."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from urllib.parse import quote, urlencode

from probekeeper.lists.records import COLUMNS, country_of
from probekeeper.logs import printable
from probekeeper.publish.records import PublishedRow
from probekeeper.urls import OONI_EXPLORER, host_of


def wayback_link(url: str, moment: datetime | None = None) -> str:
    when = f"{moment:%Y%m%d%H%M%S}" if moment else "*"
    return f"https://web.archive.org/web/{when}/{quote(url, safe=':/?&=%')}"


def explorer_link(url: str, list_name: str = "") -> str:
    query = {"test_name": "web_connectivity", "domain": host_of(url), "probe_cc": country_of(list_name)}
    return f"{OONI_EXPLORER}?{urlencode({name: value for name, value in query.items() if value})}"


_MARKUP = re.compile(r"[\\`*_\[\]|~#$]")
# What a renderer would make into a link or a mention even without markup.
_LINKABLE = re.compile(r"((?:https?://|www\.|@)[^\s]*[^\s.,;:)])")


def as_code(text: str) -> str:
    """Formats text as Markdown code, never as a link: a listed URL may be unsafe to open."""
    text = " ".join(printable(text).split())
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text or ' '}`"


def as_text(text: str) -> str:
    """Escapes text as one line of Markdown, to follow other text."""
    parts = _LINKABLE.split(" ".join(printable(text).split()))
    return "".join(as_code(part) if index % 2 else _escaped(part) for index, part in enumerate(parts))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


class ChangeKind(StrEnum):
    ADDED = "added"
    REMOVED = "removed"
    EDITED = "edited"
    STATUS = "status"
    REORDERED = "reordered"


@dataclass(frozen=True, slots=True)
class Change:
    list_name: str
    kind: ChangeKind
    # Empty for a change to the whole list.
    url: str
    # What changed, as in "alive -> failing"; for a row added or removed, its category.
    detail: str
    reason: str = ""
    # A move is a removal and an addition, each of which names the other's URL.
    moved_to: str = ""
    moved_from: str = ""


_ROW_CHANGES = (ChangeKind.ADDED, ChangeKind.REMOVED, ChangeKind.EDITED)
_HEADINGS = {
    ChangeKind.REMOVED: "Removed",
    ChangeKind.ADDED: "Added",
    ChangeKind.EDITED: "Edited",
    ChangeKind.REORDERED: "Order",
    ChangeKind.STATUS: "Status",
}


def compare_lists(
    name: str, before: Sequence[PublishedRow], after: Sequence[PublishedRow], reasons: Mapping[str, str]
) -> Iterator[Change]:
    old, new = ({item.row.url: item for item in side} for side in (before, after))
    for url, item in old.items():
        if url not in new:
            yield Change(name, ChangeKind.REMOVED, url, item.row.category_code, reasons.get(url, ""))
    for url, item in new.items():
        was = old.get(url)
        if was is None:
            yield Change(name, ChangeKind.ADDED, url, item.row.category_code, reasons.get(url, ""))
        elif was.row != item.row:
            yield Change(name, ChangeKind.EDITED, url, _edits(was, item), reasons.get(url, ""))
        if was and was.status != item.status:
            reason = ": ".join(filter(None, (item.verdict, item.status_reason)))
            yield Change(name, ChangeKind.STATUS, url, f"{was.status} → {item.status}", reason)
    if [url for url in old if url in new] != [url for url in new if url in old]:
        yield Change(name, ChangeKind.REORDERED, "", "rows changed places")


def summary_of(counts: Counter[ChangeKind]) -> str:
    words = {kind: f"{count:,} {kind}" for kind, count in counts.items()}
    words[ChangeKind.STATUS] = f"{counts[ChangeKind.STATUS]:,} with a new status"
    words[ChangeKind.REORDERED] = "order changed"
    return ", ".join(words[kind] for kind in ChangeKind if counts[kind])


class ChangeLog:
    """Takes changes list by list and keeps only their text."""

    def __init__(self) -> None:
        # The records of the release's file of reasons.
        self.reasons: list[dict[str, str]] = []
        self.counts: Counter[ChangeKind] = Counter()
        self.is_reranked = False
        self._sections: list[bytes] = []

    def add(self, name: str, changes: Sequence[Change], remark: str = "") -> None:
        self.counts.update(change.kind for change in changes)
        self.reasons += [
            {"list": name, "change": one.kind, "url": one.url, "reason": one.reason, "moved_to": one.moved_to}
            for one in changes
            if one.kind in _ROW_CHANGES
        ]
        lines = [remark, ""] if remark else []
        for kind, heading in _HEADINGS.items():
            if items := [_line(change) for change in changes if change.kind is kind]:
                lines += [f"### {heading}", "", *items, ""]
        if lines:
            self._sections.append("\n".join([f"## {as_text(name)}", "", *lines]).encode())

    def summary(self) -> str:
        return summary_of(self.counts) or ("priorities changed" if self.is_reranked else "no row changed")

    def page(self, version: str, parent: str | None, summary: str) -> bytes:
        since = f"Since {parent}" if parent else "The first release"
        return b"\n".join([f"# Release {version}\n\n{since}: {as_text(summary)}.\n".encode(), *self._sections])


def _edits(was: PublishedRow, item: PublishedRow) -> str:
    return "; ".join(
        f'{column} "{old}" → "{new}"'
        for column, old, new in zip(COLUMNS, was.row.cells(), item.row.cells(), strict=True)
        if old != new and not (column == "category_description" and was.row.category_code != item.row.category_code)
    )


def _line(change: Change) -> str:
    what = f"{as_code(change.url)} ({as_text(change.detail)})" if change.url else change.detail.capitalize()
    return f"- {what}: {as_text(change.reason)}" if change.reason else f"- {what}"
