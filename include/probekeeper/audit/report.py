"""An audit as one HTML file that loads nothing, for someone who knows the country. It holds nothing private."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from sqlalchemy import Row

from probekeeper.audit.findings import is_suspect
from probekeeper.audit.records import AuditedRow, AuditSummary
from probekeeper.categories import CATEGORIES
from probekeeper.curation.proposals import Action, Concern
from probekeeper.logs import printable
from probekeeper.meaning.gist import Gist
from probekeeper.verdicts.records import ALIVE, Flag, Verdict
from probekeeper.witnesses.records import ProofLink
from probekeeper.witnesses.testimony import Testimony

# Each section's heading, and what its reader is asked.
_SECTIONS = {
    "unsafe": ("Unsafe for volunteers", "These should leave the list first. They are not linked, on purpose."),
    "incident": ("Died together", "Is this one outage, or a fault in the auditor's network?"),
    "dead": ("Dead", "Has the organisation moved to another address, or might the site return?"),
    "taken": ("Taken over", "Is this really another owner's site, and not a new design?"),
    "moved": ("Moved or respelt", "Is the new address the same organisation's?"),
    "inspect": ("To inspect", "These answer. Are they still worth testing?"),
    "duplicate": ("Duplicates", "Another row already tests the same page."),
    "other": ("Other proposals", "These wait for a decision too."),
    "left": ("Look dead, but were not proposed", "Each has a reason to stay."),
    "unknown": ("Could not be judged", "A wall or a time-out is no sign of death. Do they open where you are?"),
}
_BY_ACTION = {
    Action.INCIDENT: "incident",
    Action.MOVE: "moved",
    Action.REPAIR: "moved",
    Action.INSPECT: "inspect",
    Action.MERGE: "duplicate",
}


class _ReportLine(NamedTuple):
    url: str
    reason: str
    audited: AuditedRow | None
    proposal: Row[Any] | None = None
    links: Sequence[ProofLink] = ()
    # Whether a reader may be led there.
    is_safe: bool = True
    is_blocked: bool = False
    may_be_seized: bool = False


def report_html(
    summary: AuditSummary,
    country: str,
    rows: Sequence[AuditedRow],
    waiting: Sequence[Row[Any]],
    left_alone: Mapping[str, str],
    gists: Mapping[int, Gist],
) -> str:
    by_url = {audited.url: audited for audited in rows}
    lines: dict[str, list[_ReportLine]] = {name: [] for name in _SECTIONS}
    for proposal in sorted(waiting, key=lambda proposal: (proposal.strength, proposal.url)):
        # Candidates for addition are no finding, and nobody has vouched for them yet.
        if proposal.action != Action.ADD:
            reason = proposal.public_reason or proposal.reason
            lines[_section(proposal)].append(_line(proposal.url, reason, by_url.get(proposal.url), proposal))
    named = {proposal.url for proposal in waiting}
    for audited in rows:
        if audited.url in left_alone:
            lines["left"].append(_line(audited.url, left_alone[audited.url], audited))
        elif audited.verdict not in ALIVE and not is_suspect(audited) and audited.url not in named:
            reason = audited.seen.reason if audited.seen else "It was not visited."
            lines["unknown"].append(_line(audited.url, reason, audited))
    environment = Environment(
        loader=PackageLoader("probekeeper.audit"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    sections = [(name, *_SECTIONS[name], found) for name, found in lines.items() if found]
    template = environment.get_template("audit.html")
    return template.render(summary=summary, country=country, sections=sections, gists=gists, CATEGORIES=CATEGORIES)


def _section(proposal: Row[Any]) -> str:
    if proposal.action != Action.RETIRE:
        return _BY_ACTION.get(proposal.action, "other")
    if proposal.concern == Concern.UNSAFE:
        return "unsafe"
    is_taken = proposal.concern == Concern.SPAM or (proposal.evidence or {}).get("verdict") == Verdict.CHANGED
    return "taken" if is_taken else "dead"


def _line(url: str, reason: str, audited: AuditedRow | None, proposal: Row[Any] | None = None) -> _ReportLine:
    testimony = Testimony.of(proposal.evidence) if proposal else audited and audited.testimony
    links = list(testimony.links) if testimony else []
    if audited and (then := audited.at_listing) and then.link not in {link.url for link in links}:
        links.insert(0, ProofLink(f"As listed, {then.day}", then.link))
    is_unsafe = (proposal and proposal.concern == Concern.UNSAFE) or (audited and Flag.UNSAFE in audited.row.flags)
    is_blocked = bool(testimony and audited and testimony.is_blocked_for(audited.row.list_name))
    links = [link for link in links if link.url.startswith(("https://", "http://"))]
    has_notice = audited and audited.seen and Flag.SEIZED in audited.seen.flags.split()
    may_be_seized = bool(has_notice or (testimony and testimony.may_be_seized))
    return _ReportLine(url, reason, audited, proposal, links, not is_unsafe, is_blocked, may_be_seized)
