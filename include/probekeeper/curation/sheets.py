"""The queue as a spreadsheet, and the decisions that come back in it."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

from probekeeper.curation.batches import Decided, decide_each
from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import told_in_full, waiting_proposals
from probekeeper.curation.rights import ALL_RIGHTS, Rights
from probekeeper.errors import InputError
from probekeeper.lists.cleaning import visible
from probekeeper.lists.tables import read_table
from probekeeper.logs import escaped
from probekeeper.spreadsheets import as_text_cell, from_text_cell
from probekeeper.workspace import Workspace

_COLUMNS = (
    "id",
    "decision",
    "note",
    "list",
    "action",
    "url",
    "target",
    "category_code",
    "urgent",
    "reason",
    "strength",
)
# What a sheet cannot change, by its column and by the proposal's.
_FIXED = {"list": "list_name", "action": "action", "target": "target"}
_WORDS = {
    **dict.fromkeys(("approve", "approved", "yes", "y"), "approve"),
    **dict.fromkeys(("reject", "rejected", "no", "n"), "reject"),
    **dict.fromkeys(("pin", "pinned"), "pin"),
}
# Spreadsheets write 1234 as 1,234 or 1234.0. The URL beside it shows whether the id was read rightly.
_ID = re.compile(r"'?(\d{1,3}(?:[,.' ]\d{3})+|\d{1,18})(?:[.,]0{1,2})?")


class SheetRow(NamedTuple):
    line: int
    id: str
    url: str
    decision: str
    note: str
    category_code: str
    # The columns that say what was proposed, where the sheet has them.
    proposed: tuple[tuple[str, str], ...]
    fault: str | None


def queue_sheet(ws: Workspace, list_name: str | None = None) -> bytes:
    """Returns the queue as CSV. It has a BOM, without which Excel garbles every script but Latin."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for proposal in waiting_proposals(ws, list_name):
        cells = {**proposal, "urgent": "urgent" if proposal["urgent"] else "", "reason": told_in_full(proposal)}
        writer.writerow(as_text_cell(escaped(str(cells.get(column, "")))) for column in _COLUMNS)
    return text.getvalue().encode("utf-8-sig")


def decide_from_sheet(ws: Workspace, actor: str, path: Path, rights: Rights = ALL_RIGHTS) -> Decided[SheetRow]:
    """Carries out a sheet's decisions, skipping empty ones. Each refusal names its line."""
    rows = [
        SheetRow(
            record.line,
            visible(record.cells["id"]).strip(),
            visible(record.cells["url"]).strip(),
            visible(record.cells["decision"]).strip(),
            from_text_cell(record.cells.get("note", "").strip()),
            visible(record.cells.get("category_code", "")).strip().upper(),
            tuple((column, visible(record.cells[column]).strip()) for column in _FIXED if column in record.cells),
            record.fault,
        )
        for record in read_table(path, ("id", "url", "decision"), {"notes": "note", "category": "category_code"})
    ]
    outcome = decide_each(ws, actor, (row for row in rows if row.decision or row.fault), _decide_row, rights)
    outcome.refused = {row: f"Line {row.line}: {message}" for row, message in outcome.refused.items()}
    return outcome


def _decide_row(decider: Decider, row: SheetRow) -> int | list[int]:
    if row.fault:
        raise InputError(f"{row.fault}. Correct the row.")
    decision, number = _WORDS.get(row.decision.lower()), _ID.fullmatch(" ".join(row.id.split()))
    if decision is None:
        raise InputError(f"{row.decision[:30]!r} is not a decision. Write approve, reject or pin, or leave it empty.")
    if number is None:
        raise InputError(f"{row.id[:30]!r} is not a proposal id. Export the queue again.")
    proposal = decider.open_proposal(int(re.sub(r"\D", "", number[1])[:18]))
    if escaped(proposal.url) != row.url:
        raise InputError(
            f"Proposal {proposal.id} is about {proposal.url}, not {row.url}. Did you sort only one column?"
        )
    for column, written in row.proposed:
        stored = visible(escaped(getattr(proposal, _FIXED[column])))
        if from_text_cell(written if column == "target" else written.lower()) != stored:
            raise InputError(
                f"Its {column} was changed from {stored or 'nothing'} to {written[:200] or 'nothing'}, which a sheet "
                "cannot do. Write it as it was. Or reject the proposal, and make your own change with add or retire."
            )
    if decision == "approve":
        changed = row.category_code if row.category_code != proposal.category_code else None
        return decider.approve(proposal.id, row.note, changed)
    return decider.reject(proposal.id, row.note) if decision == "reject" else decider.keep(proposal.id, row.note)
