"""What an audit knows of each row, and what it tells when it ends."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Row

from probekeeper.audit.abandonment import DatedPage, Silence
from probekeeper.curation.listed import Case, ListedRow
from probekeeper.curation.proposals import Strength
from probekeeper.meaning.extract import Extract
from probekeeper.verdicts.records import Verdict
from probekeeper.witnesses.testimony import Testimony


class TodaysPage(NamedTuple):
    dated: DatedPage
    # Those that a good part of its text is in, the main one first. Empty if it is too short to tell.
    languages: tuple[str, ...]
    extract: Extract


class PageAtListing(NamedTuple):
    day: date
    title: str
    language: str
    link: str
    # Whether today's page is recognisably the same site.
    matches: bool


@dataclass(slots=True)
class AuditedRow:
    """A listed row. Each step of the audit fills in its part."""

    row: ListedRow
    listed_on: date | None
    # The capture that the audit made, if it made one.
    seen: Row[Any] | None
    # A curator or a backfill has chosen its baseline.
    has_chosen_baseline: bool = False
    # The row's proposals that were made before this audit, and its cases.
    earlier: list[Row[Any]] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    page: TodaysPage | None = None
    at_listing: PageAtListing | None = None
    testimony: Testimony | None = None
    silence: Silence | None = None
    # What kind of spam the page reads as, and its subject if that does not fit the row.
    spam: str | None = None
    other_subject: str | None = None
    # The same URL under https, if that shows the same page.
    secure_url: str | None = None

    @property
    def url(self) -> str:
        return self.row.url

    @property
    def verdict(self) -> Verdict | None:
        return Verdict(self.seen.verdict) if self.seen else None

    @property
    def is_as_listed(self) -> bool:
        return bool(self.at_listing and self.at_listing.matches)


@dataclass(frozen=True, slots=True)
class AuditSummary:
    list: str
    finished_at: datetime
    rows: int
    verdicts: dict[str, int]
    # The list's waiting proposals, by action and then by strength.
    proposals: dict[str, dict[str, int]]
    # Rows that look dead and were not proposed, as when they are pinned.
    left_alone: int
    # Why each witness that was down gave no answer, by its name.
    witnesses_down: dict[str, str]
    # A sentence for each check that was not made.
    skipped: tuple[str, ...]
    # The path or s3:// address of the HTML report.
    report: str

    def lines(self, waiting: Sequence[Mapping[str, Any]]) -> Iterator[str]:
        """Tells each waiting proposal with its reason, and then the totals."""
        for proposal in waiting:
            target = f" -> {proposal['target']}" if proposal["target"] else ""
            yield f"  {proposal['action']:8} {proposal['strength']:13}{proposal['url']}{target}"
            yield from (" " * 11 + line for line in textwrap.wrap(proposal["reason"], 100))
        if waiting:
            yield ""
        yield from self.describe().splitlines()

    def describe(self) -> str:
        return "\n".join([*self.findings(), f"Report: {self.report}"])

    def findings(self) -> Sequence[str]:
        verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in self.verdicts.items())
        lines = [f"Audited {self.list}, {self.rows:,} row{'s' * (self.rows != 1)}: {verdicts or 'none visited'}."]
        for action, counts in self.proposals.items():
            lines.append(f"  {action:13}" + ", ".join(f"{n:,} {strength}" for strength, n in sorted(counts.items())))
        if not self.proposals:
            lines.append("Nothing waits for a decision.")
        if self.left_alone:
            lines.append(f"Look dead, but were not proposed: {self.left_alone:,}. The report says why.")
        if self.witnesses_down:
            down = ", ".join(self.witnesses_down)
            lines.append(f"Witnesses that did not answer: {down}. Run the audit again later to hear them.")
        return [*lines, *self.skipped]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"finished_at": f"{self.finished_at:%Y-%m-%dT%H:%M:%SZ}", "skipped": [*self.skipped]}

    def next_commands(self) -> tuple[str, ...]:
        if any(Strength.CONFIRMED in counts for counts in self.proposals.values()):
            return f"approve --list {self.list} --strength confirmed", f"export-patch {self.list} --branch"
        return (f"proposals --list {self.list}",) if self.proposals else ()
