import sys
from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Any

import typer

from probekeeper.cli.common import Format, FormatOption, ListOption, one_line, open_workspace, print_records
from probekeeper.errors import InputError
from probekeeper.logs import escaped

app = typer.Typer()


class ReportFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    JSONL = "jsonl"
    CSV = "csv"
    HTML = "html"


@app.command()
def report(
    output: Annotated[
        ReportFormat, typer.Option("--format", help="json and html hold everything; the others a line for each list.")
    ] = ReportFormat.TEXT,
    reference: Annotated[
        str | None,
        typer.Option(
            metavar="LIST", help="Compare topics with this list. Default: the drawn reference, or all others."
        ),
    ] = None,
    publish: Annotated[
        bool, typer.Option("--publish", help="Write it to reports/ in the published store, and print its address.")
    ] = False,
) -> None:
    """Score every list, and say what to do first.

    Example: probekeeper report --format html > scorecard.html
    """
    from probekeeper.reports import page, tidy
    from probekeeper.reports.steps import make_report, publish_report

    ws = open_workspace()
    if publish:
        if output is not ReportFormat.TEXT:
            raise InputError("--publish writes JSON, CSV and HTML together. Leave out --format.")
        print(publish_report(ws, reference))
        return
    scorecard = make_report(ws, reference)
    if output is ReportFormat.TEXT:
        _print_summary(scorecard)
        return
    renderers = {"json": tidy.as_json, "jsonl": tidy.as_jsonl, "csv": tidy.as_csv, "html": page.as_html}
    sys.stdout.write(escaped(renderers[output](scorecard)))


def _print_summary(scorecard: Mapping[str, Any]) -> None:
    from probekeeper.reports import wording
    from probekeeper.reports.criteria import CRITERIA

    if not scorecard["lists"]:
        print(wording.NO_LISTS)
        return
    overall = scorecard["overall"]
    print(f"Scorecard of {scorecard['as_of']}: {overall['rows']:,} rows, {overall['urls']:,} distinct URLs\n")
    print("What to do first" if scorecard["tasks"] else "Nothing needs a curator today.")
    for number, task in enumerate(scorecard["tasks"], 1):
        command = f" ({task['command']})" if task["command"] else ""
        print(f"{number}. {one_line(task['text'] + command)}\n   {one_line(wording.where(task))}")
    print()
    records = [
        {
            "list": name + " (study)" * card["study_only"],
            "rows": card["rows"],
            "median lifetime": wording.lifetime(card),
        }
        | {criterion: wording.score(card[criterion]["score"]) for criterion in CRITERIA}
        for name, card in scorecard["lists"].items()
    ]
    print_records(records, Format.TEXT, ("list", "rows", *CRITERIA, "median lifetime"))
    print("\nScores run from 0 to 100; a dash means too little data. --format html gives plots and details.")
    survival = overall["survival"]["with_revival"]
    median = f"Median lifetime over all lists: {wording.lifetime(overall)}. " if survival["curve"] else ""
    print(f"{median}{survival['note']}".strip())


class TableName(StrEnum):
    CAPTURES = "captures"
    STATUSES = "statuses"
    LIFETIMES = "lifetimes"
    TOPICS = "topics"


@app.command()
def export(
    table: Annotated[TableName, typer.Argument(metavar="TABLE", help="captures, statuses, lifetimes or topics.")],
    list_name: ListOption = None,
    output: FormatOption = Format.CSV,
) -> None:
    """Print a tidy table for pandas, R or a spreadsheet.

    It includes study lists, and no curator's name or note.

    Example: probekeeper export lifetimes --list ir > lifetimes.csv
    """
    from probekeeper.reports.tidy import COLUMNS, tidy_table

    print_records(tidy_table(open_workspace(), table, list_name), output, COLUMNS[table])


@app.command()
def stale(
    list_name: Annotated[str | None, typer.Option("--list", help="Only this list's URLs.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="The most URLs to print; 0 prints all.")] = 50,
    output: FormatOption = Format.TEXT,
) -> None:
    """Fit the forecasts that steer visits, and rank the URLs that are going stale.

    It learns from the removals in the lists' git history and from curators' decisions. The rank, from 0 to 1, is no
    probability, and retires nothing.

    Example: probekeeper stale --list ir --limit 20
    """
    from probekeeper.curation.lookups import require_list
    from probekeeper.forecasts.steps import fit_forecasts, going_stale

    ws = open_workspace()
    list_name = list_name and require_list(ws, list_name)
    for model, fit in fit_forecasts(ws).items():
        fared = f"AUC {fit['auc']} on held-out sites, from {fit['positives'] + fit['negatives']:,} examples."
        print(f"{model.capitalize()}: {fit['note'] or fared}", file=sys.stderr)
    print_records(going_stale(ws, list_name)[: limit or None], output, ("rank", "status", "changes_a_day", "url"))


@app.command()
def reference(
    walk_from: Annotated[
        list[str] | None,
        typer.Argument(metavar="[URL]...", help="Walk at random from these pages, instead of sampling Common Crawl."),
    ] = None,
    size: Annotated[int, typer.Option(help="How many sites to draw.")] = 1000,
) -> None:
    """Draw pages from the web at large, for `report` to compare each list's topics with.

    The pages are fetched from this machine. They join no list, and only their URLs and word counts are kept, privately.

    Example: probekeeper reference --size 2000
    """
    from probekeeper.reports.drawing import draw_reference

    drawn = draw_reference(open_workspace(), size, walk_from or ())
    print(f"The reference now holds {drawn.pages:,} live pages, of {drawn.urls:,} drawn from {drawn.source}.")
