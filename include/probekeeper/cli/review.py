"""Commands for curators who work in a browser or a spreadsheet."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from probekeeper.cli.common import ListOption, current_user, open_workspace, report_refusals
from probekeeper.errors import InputError

app = typer.Typer()


@app.command()
def serve(
    context: typer.Context, port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765
) -> None:
    """Start the review app on this computer, and print a link to sign in.

    Example: probekeeper serve --port 8765
    """
    from probekeeper.web.app import serve as serve_app

    def announce(link: str) -> None:
        print(f"The review app is at {link}\nCtrl-C stops it.", flush=True)

    serve_app(open_workspace(context), port, current_user(), announce)


@app.command()
def export_queue(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="A new CSV file. Default: standard output.")] = None,
    list_name: ListOption = None,
) -> None:
    """Write the waiting proposals as a spreadsheet, with a column for decisions.

    Example: probekeeper export-queue queue.csv --list ir
    """
    from probekeeper.curation.sheets import queue_sheet

    sheet = queue_sheet(open_workspace(context), list_name)
    if file is None:
        sys.stdout.buffer.write(sheet)
        return
    if file.exists():
        raise InputError(f"{file} exists, and may hold decisions that were never imported. Delete it, or name another.")
    with file.open("xb") as output:
        output.write(sheet)
    print(f"Wrote {file}. Put approve, reject or pin in its decision column, then run `probekeeper import-decisions`.")


@app.command()
def import_decisions(context: typer.Context, file: Annotated[Path, typer.Argument(help="Saved as CSV.")]) -> None:
    """Carry out the decisions written into an exported queue.

    Example: probekeeper import-decisions queue.csv
    """
    from probekeeper.curation.sheets import decide_from_sheet

    outcome = decide_from_sheet(open_workspace(context), current_user(), file)
    print(f"Decisions imported: {len(outcome.decided):,}.")
    report_refusals(outcome.refused.values())
