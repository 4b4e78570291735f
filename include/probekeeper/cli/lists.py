"""Commands that take lists in and hand changes back."""

import shlex
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from probekeeper.cli.common import Format, FormatOption, current_user, one_line, open_workspace, print_records
from probekeeper.errors import InputError

app = typer.Typer()

Locations = Annotated[list[str], typer.Argument(metavar="LISTS...", help="Files, folders or git URLs.")]


@app.command("import")
def import_lists(
    locations: Locations,
    force: Annotated[bool, typer.Option("--force", help="Follow a file that lacks most of its list.")] = False,
    study: Annotated[
        bool, typer.Option("--study", help="Visit and score these lists, but never publish or prune them.")
    ] = False,
) -> None:
    """Read lists into the database, without visiting or publishing.

    Follows upstream's additions and removals; our own decisions stand. A bad row is reported and skipped. Exits 1 if a
    whole file could not be read.

    Example: probekeeper import test-lists/lists/ir.csv
    """
    from probekeeper.lists import importing

    summary = importing.import_lists(open_workspace(), locations, force=force, study=study)
    if summary.unreadable:
        raise typer.Exit(1)


@app.command()
def drop_list(list_name: Annotated[str, typer.Argument(metavar="LIST")]) -> None:
    """Remove a whole list, with its retirements and additions.

    Its URLs' histories and the log of decisions stay. Move its file away too, or the next import brings it back.

    Example: probekeeper drop-list old-copy
    """
    from probekeeper.curation import batches

    batches.drop_list(open_workspace(), current_user(), list_name)
    print(f"Dropped the list {one_line(list_name)}. `probekeeper publish` or the next cycle releases the rest.")


@app.command()
def lint(locations: Locations, output: FormatOption = Format.TEXT) -> None:
    """Check lists against the rules of citizenlab/test-lists.

    Prints each problem with its file and line, and exits 1 if there is one. Keeps no state.

    Example: probekeeper lint test-lists
    """
    from probekeeper.lists.lint import lint_files
    from probekeeper.lists.sources import list_files

    open_workspace()
    with tempfile.TemporaryDirectory() as cache, list_files(locations, Path(cache)) as files:
        problems = list(lint_files(files))
    if output is Format.TEXT:
        for problem in problems:
            print(one_line(problem))
    else:
        records = ({"file": problem.file, "line": problem.line, "cause": problem.cause} for problem in problems)
        print_records(records, output, ("file", "line", "cause"))
    print(f"Lists checked: {len(files):,}. Problems: {len(problems):,}.", file=sys.stderr)
    if problems:
        raise typer.Exit(1)


@app.command()
def export_patch(
    names: Annotated[list[str] | None, typer.Argument(metavar="[LIST]...", help="Default: every list.")] = None,
    only: Annotated[
        str | None, typer.Option(metavar="removals|additions|repairs", help="Export one kind of change alone.")
    ] = None,
    upstream: Annotated[
        str | None, typer.Option(help="The file, folder or git URL to patch. Default: where each list came from.")
    ] = None,
    folder: Annotated[Path, typer.Option("--output", help="The folder to write to.")] = Path(),
    branch: Annotated[
        bool, typer.Option("--branch", help="Also commit them to a new branch in a clone of upstream.")
    ] = False,
) -> None:
    """Write our changes to a list as a patch or a branch for upstream, with a pull-request text.

    Writes LIST.patch, for `git apply` in upstream's repository, and LIST.md, which gives each change's evidence.
    Nothing is pushed.

    Example: probekeeper export-patch ke --branch
    """
    from probekeeper.publish.export import export_patches, note_sent
    from probekeeper.publish.upstream import Part
    from probekeeper.textfiles import write_file

    parts = [part for part in Part if only in (None, part)]
    if not parts:
        raise InputError(f"--only takes one of {', '.join(Part)}.")
    ws, advice = open_workspace(), []
    for export in export_patches(ws, names or (), parts, upstream, folder if branch else None):
        stem = f"{export.list_name}.{only}" if only else export.list_name
        for ending, data in (("patch", export.patch), ("md", export.pull_request.encode())):
            write_file(folder / f"{stem}.{ending}", data)
            print(folder / f"{stem}.{ending}")
        note_sent(ws, export)
        advice.append(f"Changes to {export.list_name}: {len(export.edits):,}.")
        if export.clone:
            advice[-1] += (
                f" They are on the branch {export.branch}. Push it to your fork, then open a pull request with the "
                f"text of {folder / stem}.md:\n  git -C {shlex.quote(str(export.clone))} push YOUR-FORK {export.branch}"
            )
    if not advice:
        advice.append(
            "Nothing to export: upstream has answered all that was decided here. Proposals count once approved."
        )
    elif not branch:
        advice.append("Run `git apply` on a patch at the root of upstream's files, or export with --branch.")
    print(*advice, sep="\n", file=sys.stderr)


@app.command()
def sent(
    name: Annotated[str, typer.Argument(metavar="LIST", help="The list's name, such as ke.")],
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Default: all, or with --mark all not yet merged.")
    ] = None,
    mark: Annotated[
        str | None, typer.Option(metavar="sent|merged|declined", help="Set their state. Patches have only `sent` ones.")
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show the changes that were exported, and whether upstream merged or declined each.

    Example: probekeeper sent ke https://kept.example/ --mark declined
    """
    from probekeeper.lists.sent import mark_sent, sent_records

    ws = open_workspace()
    if mark:
        mark_sent(ws, name, urls or (), mark)
    columns = ("sent_at", "state", "change", "url", "becomes")
    print_records(sent_records(ws, name, urls or ()), output, columns, "Nothing has been exported.")
