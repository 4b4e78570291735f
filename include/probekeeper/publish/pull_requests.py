"""The text of a pull request: each change with the proof that upstream's reviewers ask for."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from probekeeper.publish.markdown import as_code, as_text, explorer_link, wayback_link
from probekeeper.publish.upstream import Edit, Part


@dataclass(frozen=True, slots=True)
class Check:
    at: datetime
    verdict: str
    reason: str


@dataclass(frozen=True, slots=True)
class Proof:
    last_good_at: datetime | None = None
    # The latest few, oldest first.
    checks: Sequence[Check] = ()


def pull_request(name: str, edits: Sequence[Edit], evidence: Mapping[str, Proof]) -> str:
    counts = Counter(edit.part for edit in edits)
    tally = ", ".join(f"{counts[part]} {part if counts[part] > 1 else part[:-1]}" for part in Part if counts[part])
    lines = [f"# Update the {as_text(name)} list: {tally}", "", "Prepared with probekeeper. Dates are UTC."]
    for part in Part:
        if counts[part]:
            lines += ["", f"## {part.capitalize()}", ""]
        for edit in edits:
            if edit.part is part:
                lines += _item(edit, name, evidence.get(edit.url, Proof()))
    return "\n".join(lines) + "\n"


def _item(edit: Edit, name: str, evidence: Proof) -> Iterator[str]:
    outcome = f" {'becomes' if edit.part is Part.REPAIRS else 'as'} {as_code(edit.outcome)}" if edit.outcome else ""
    elsewhere = f" (list {as_text(edit.list_name)})" if edit.list_name != name else ""
    yield f"- {as_code(edit.url)}{outcome}{elsewhere}{': ' if edit.reason else ''}{as_text(edit.reason)}"
    for check in evidence.checks:
        yield f"  - {check.at.date()}: {check.verdict}. {as_text(check.reason)}"
    good = evidence.last_good_at
    seen = (
        f"Last seen alive on {good.date()}." if good else "Never seen alive by us." if evidence.checks else "Unchecked."
    )
    wayback, explorer = wayback_link(edit.url, good), explorer_link(edit.url, edit.list_name)
    yield f"  - {seen} [Wayback Machine]({wayback}), [OONI Explorer]({explorer})"
