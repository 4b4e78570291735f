"""Commands with which a curator decides: in a terminal, a browser or a spreadsheet."""

import logging
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from probekeeper.cli.common import (
    Format,
    FormatOption,
    ListOption,
    current_user,
    one_line,
    open_workspace,
    print_records,
    report_refusals,
)
from probekeeper.curation.proposals import Strength
from probekeeper.errors import InputError

if TYPE_CHECKING:
    from probekeeper.curation.batches import Decided
    from probekeeper.curation.decisions import Decider
    from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)
app = typer.Typer()

_Item = TypeVar("_Item")

Ids = Annotated[list[int], typer.Argument(metavar="ID...", help="As `probekeeper proposals` shows them.")]
Urls = Annotated[list[str], typer.Argument(metavar="URL...", help="As listed.")]
ListName = Annotated[str, typer.Argument(metavar="LIST", help="The list's name, such as ir.")]
Category = Annotated[str, typer.Argument(help="A category code, such as NEWS.")]
ActionOption = Annotated[str | None, typer.Option(help="Only this action, such as add or retire.")]
StrengthOption = Annotated[
    Strength | None, typer.Option(case_sensitive=False, help="Confirmed: an independent witness agrees.")
]
Note = Annotated[str, typer.Option(help="A private note for the decision log; never published.")]


@app.command()
def proposals(
    list_name: ListOption = None,
    action: ActionOption = None,
    strength: StrengthOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List the proposals that wait for a decision, most useful first.

    Example: probekeeper proposals --list ir
    """
    from probekeeper.curation.lookups import told_in_full, waiting_proposals

    records = waiting_proposals(open_workspace(), list_name, action, strength)
    if output is Format.TEXT:
        for record in records:
            record["action"] += "!" * record["urgent"]
            record["url"] += f" -> {record['target']}" if record["target"] else ""
            record["reason"] = told_in_full(record)
    print_records(
        records, output, ("id", "list", "action", "strength", "category_code", "url", "reason"), "Nothing waits."
    )


@app.command()
def approve(
    ids: Annotated[
        list[int] | None, typer.Argument(metavar="[ID]...", help="As `probekeeper proposals` shows them.")
    ] = None,
    list_name: ListOption = None,
    action: ActionOption = None,
    strength: StrengthOption = None,
    category: Annotated[
        str | None, typer.Option(help="Use this category instead of the proposed one. It keeps a row to inspect.")
    ] = None,
    note: Note = "",
) -> None:
    """Approve proposals, by id or by filter.

    A filter skips additions, rows to inspect, incidents, seizures and blocked rows, and lists them. `publish` or the
    next cycle releases the result.

    Example: probekeeper approve --list ke --strength confirmed
    """
    is_filtered = bool(list_name or action or strength)
    if bool(ids) == is_filtered:
        raise typer.BadParameter("Give either proposals' ids, or a filter: --list, --action or --strength.")
    if ids:
        _decide_each(open_workspace(), ids, "Approved", lambda decider, id_: decider.approve(id_, note, category))
    elif category:
        raise typer.BadParameter("--category is for proposals that you name by id.")
    else:
        _approve_in_bulk(open_workspace(), list_name, action, strength, note)


def _approve_in_bulk(
    ws: "Workspace", list_name: str | None, action: str | None, strength: str | None, note: str
) -> None:
    from probekeeper.curation.batches import decide_each
    from probekeeper.curation.lookups import waiting_proposals

    chosen = {record["id"]: record for record in waiting_proposals(ws, list_name, action, strength)}
    outcome = decide_each(ws, current_user(), chosen, lambda decider, id_: decider.approve_in_bulk(id_, note))
    told = {id_: f"{id_}, {record['action']} {record['url']}" for id_, record in chosen.items()}
    for id_, [decision] in outcome.decided.items():
        print(one_line(_told("Approved", told[id_], decision, id_ in outcome.waiting)))
    for id_, why in sorted(outcome.skipped.items()):
        print(one_line(f"Skipped {told[id_]} - {why}"))
    approved = outcome.decided.keys() - outcome.waiting
    summary = f"Approved: {len(approved):,}." if chosen else "No waiting proposal matches."
    if outcome.waiting:
        summary += f" Waiting for a second approver: {len(outcome.waiting):,}."
    if outcome.skipped:
        summary += f" Skipped: {len(outcome.skipped):,}. Approve or reject those by id."
    if changed := sorted({chosen[id_]["list"] for id_ in approved}):
        summary += f" For a pull request: probekeeper export-patch {' '.join(changed)} --branch"
    print(summary, file=sys.stderr)
    _report(outcome)


@app.command()
def reject(ids: Ids, note: Note = "") -> None:
    """Reject proposals. They return only if the facts change.

    Example: probekeeper reject 14 --note "Reachable inside the country"
    """
    _decide_each(open_workspace(), ids, "Rejected", lambda decider, id_: decider.reject(id_, note))


@app.command()
def pin(
    urls: Urls, remove: Annotated[bool, typer.Option("--remove", help="Take the pin off.")] = False, note: Note = ""
) -> None:
    """Keep URLs on their lists, whatever their status.

    Example: probekeeper pin http://seized.example/
    """
    ws = open_workspace()
    if remove:
        _decide_each(ws, urls, "Unpinned", lambda decider, url: decider.unpin(url, note))
    else:
        _decide_each(ws, urls, "Pinned", lambda decider, url: decider.pin(url, note))


@app.command()
def add(
    list_name: ListName,
    url: str,
    category: Category,
    public_notes: Annotated[str, typer.Option(help="Text for the list's notes column, which is published.")] = "",
    note: Note = "",
) -> None:
    """Add a URL to a list, after checking that it is safe for volunteers.

    Example: probekeeper add ir https://news.example/ NEWS
    """
    from probekeeper.curation.newcomers import vet_addition

    ws, name = _open_list(list_name)
    if warning := vet_addition(ws, name, url):
        log.warning("%s", warning)
    _decide_each(ws, [url], "Added", lambda decider, url: decider.add(name, url, category, public_notes, note))


@app.command()
def retire(
    list_name: ListName,
    urls: Urls,
    note: Note = "",
    unsafe: Annotated[
        bool, typer.Option("--unsafe", help="They endanger volunteers, so they wait for no second approver.")
    ] = False,
) -> None:
    """Take URLs off a list.

    Example: probekeeper retire ir http://gone.example/
    """
    ws, name = _open_list(list_name)
    _decide_each(ws, urls, "Retired", lambda decider, url: decider.retire(name, url, note, is_unsafe=unsafe))


@app.command()
def recategorise(list_name: ListName, url: str, category: Category, note: Note = "") -> None:
    """Give a listed URL another category. Later imports do not change it back.

    Example: probekeeper recategorise ir https://news.example/ HUMR
    """
    ws, name = _open_list(list_name)
    _decide_each(ws, [url], "Recategorised", lambda decider, url: decider.recategorise(name, url, category, note))


@app.command()
def accept(urls: Urls, note: Note = "") -> None:
    """Accept sites as they are now: the latest page that each showed becomes the baseline.

    Example: probekeeper accept https://relaunched.example/
    """
    _decide_each(open_workspace(), urls, "Accepted", lambda decider, url: decider.accept(url, note))


@app.command()
def decisions(list_name: ListOption = None, output: FormatOption = Format.TEXT) -> None:
    """Show the log of decisions. It names curators, so keep it private.

    Example: probekeeper decisions --list ir
    """
    from probekeeper.curation.lookups import logged_decisions

    columns = ("id", "decided_at", "actor", "outcome", "action", "list", "url", "undone_by", "note")
    records = logged_decisions(open_workspace(), list_name)
    if output is Format.TEXT:
        for record in records:
            record["url"] += f" -> {record['target']}" if record["target"] else ""
    print_records(records, output, columns, "No decisions yet.")


@app.command()
def undo(
    ids: Annotated[list[int], typer.Argument(metavar="ID...", help="As `probekeeper decisions` shows them.")],
) -> None:
    """Undo decisions. Their proposals wait again.

    Example: probekeeper undo 7
    """
    from probekeeper.curation.batches import decide_each

    outcome = decide_each(open_workspace(), current_user(), ids, lambda decider, id_: decider.undo(id_))
    for decision in outcome.decided:
        print(f"Undid decision {decision}.")
    _report(outcome)


def _open_list(list_name: str) -> tuple["Workspace", str]:
    from probekeeper.curation.lookups import require_list

    ws = open_workspace()
    return ws, require_list(ws, list_name)


def _decide_each(ws: "Workspace", items: Iterable[_Item], done: str, decide: Callable[["Decider", _Item], int]) -> None:
    from probekeeper.curation.batches import decide_each

    outcome = decide_each(ws, current_user(), items, decide)
    for item, [decision] in outcome.decided.items():
        print(one_line(_told(done, item, decision, item in outcome.waiting)))
    _report(outcome)


def _told(done: str, item: object, decision: int, waits: bool) -> str:
    if waits:
        return f"Noted your approval of {item} (decision {decision}). It waits for a second approver."
    return f"{done} {item} (decision {decision})."


def _report(outcome: "Decided[Any]") -> None:
    for warning in outcome.warnings.values():
        log.warning("%s", warning)
    report_refusals(list(dict.fromkeys(outcome.refused.values())))


@app.command()
def serve(port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765) -> None:
    """Start the review app on this computer, and print a link to sign in.

    Example: probekeeper serve --port 8765
    """
    from probekeeper.web.app import serve as serve_app

    def announce(link: str) -> None:
        print(f"The review app is at {link}\nCtrl-C stops it.", flush=True)

    serve_app(open_workspace(), port, announce)


@app.command()
def export_queue(
    file: Annotated[Path | None, typer.Argument(help="A new CSV file. Default: standard output.")] = None,
    list_name: ListOption = None,
) -> None:
    """Write the waiting proposals as a spreadsheet, with a column for decisions.

    Example: probekeeper export-queue queue.csv --list ir
    """
    from probekeeper.curation.sheets import queue_sheet

    sheet = queue_sheet(open_workspace(), list_name)
    if file is None:
        sys.stdout.buffer.write(sheet)
        return
    if file.exists():
        raise InputError(f"{file} exists, and may hold decisions that were never imported. Delete it, or name another.")
    with file.open("xb") as output:
        output.write(sheet)
    print(f"Wrote {file}. Put approve, reject or pin in its decision column, then run `probekeeper import-decisions`.")


@app.command()
def import_decisions(file: Annotated[Path, typer.Argument(help="Saved as CSV.")]) -> None:
    """Carry out the decisions written into an exported queue.

    Example: probekeeper import-decisions queue.csv
    """
    from probekeeper.curation.sheets import decide_from_sheet

    outcome = decide_from_sheet(open_workspace(), current_user(), file)
    print(f"Decisions imported: {len(outcome.decided):,}.")
    if outcome.waiting:
        print(f"Of these, {len(outcome.waiting):,} wait for a second approver.")
    _report(outcome)
