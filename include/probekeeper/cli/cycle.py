"""Commands that run the cycle and show what it found."""

import json
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from probekeeper.cli.common import (
    Format,
    FormatOption,
    ListOption,
    one_line,
    open_workspace,
    print_records,
    program_as_called,
    report_refusals,
)
from probekeeper.errors import InputError

app = typer.Typer()

_Urls = Annotated[list[str] | None, typer.Argument(help="Default: every listed or retired URL.")]


@app.command()
def sample() -> None:
    """See the product work, offline: an audit and five weeks against a made-up web.

    It keeps its state in sample/ inside the home, and touches nothing else.

    Example: probekeeper sample
    """
    from probekeeper.sample.story import tell_story

    for line in tell_story(open_workspace().settings.home / "sample"):
        print(line, flush=True)


@app.command()
def audit(
    wanted: Annotated[str, typer.Argument(metavar="LIST", help="A list's file, or an imported list's name.")],
    https: Annotated[bool, typer.Option("--https", help="Also propose https for the http URLs that have it.")] = False,
    out: Annotated[Path | None, typer.Option(help="Write the HTML report to this file too.")] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Review one list today, and queue what is dead, moved, taken over or abandoned.

    It visits that list alone and asks the witnesses. It retires nothing. If it is stopped, run it again to go on.

    Example: probekeeper audit test-lists/lists/ke.csv
    """
    from probekeeper.audit.steps import audit_list
    from probekeeper.curation.lookups import waiting_proposals
    from probekeeper.private_store import audit_report_key

    if out and (out.is_dir() or not out.parent.is_dir()):
        raise InputError(f"--out {out} cannot be written. Name a file in a folder that exists, such as ke.html.")
    if out and out.is_file() and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out} exists, and the report would replace it. Name an HTML file, such as ke.html.")
    ws = open_workspace()
    summary = audit_list(ws, wanted, https=https)
    if out:
        out.write_bytes(ws.snapshots.get(audit_report_key(summary.list)))
        summary = replace(summary, report=str(out))
    if output is not Format.TEXT:
        print_records([summary.to_json()], output, ())
        return
    print(*map(one_line, summary.lines(waiting_proposals(ws, summary.list))), sep="\n")
    if commands := summary.next_commands():
        print("Next:", *(f"  {program_as_called()} {command}" for command in commands), sep="\n")


@app.command()
def run(
    lists: Annotated[list[str] | None, typer.Argument(help="Files, folders or git URLs to import first.")] = None,
    archive: Annotated[
        str | None,
        typer.Option(help="Read a WARC, ARC or WACZ file, `wayback`, `commoncrawl` or a TimeMap URL, not the web."),
    ] = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="YYYY-MM-DD", help="Use the archive's captures up to this date.")
    ] = None,
    visit_all: Annotated[bool, typer.Option("--all", help="Visit every URL, due or not.")] = False,
    list_name: Annotated[
        str | None, typer.Option("--list", metavar="NAME", help="Visit and curate only this list.")
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Run one cycle: import, snapshot, judge, curate, publish.

    Example: probekeeper run https://github.com/citizenlab/test-lists.git
    """
    from probekeeper.cycle.running import run_cycle

    day = _parse_date(as_of) if as_of else None
    outcome = run_cycle(
        open_workspace(), lists or (), archive=archive, as_of=day, visit_all=visit_all, list_name=list_name
    )
    if output is Format.TEXT:
        print(outcome.describe())
    else:
        release = outcome.publication
        record = {**outcome.counts, "version": release and release.version, "release": release and release.address}
        print_records([record], output, ())


@app.command()
def check(
    targets: Annotated[list[str] | None, typer.Argument(help="URLs, host names or lists.")] = None,
    archive: Annotated[
        Path | None, typer.Option(help="Judge the captures in a WARC, ARC or WACZ file instead of fetching.")
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Fetch and judge once, keeping nothing.

    Example: probekeeper check https://www.torproject.org/ ir.csv
    """
    from probekeeper.lists.arguments import read_targets
    from probekeeper.visits.results import archive_records, fetched_records

    if not targets and not archive:
        raise InputError("Name a URL, a list, or --archive FILE.")
    ws = open_workspace()
    wanted = read_targets(targets or ())
    columns = ("verdict", "url", "reason")
    if archive:
        records = archive_records(ws, archive, wanted if targets else None)
        print_records(records, output, ("captured_at", *columns), "The archive holds no such capture.")
    else:
        print_records(fetched_records(ws, wanted), output, columns)
    report_refusals(wanted.refused)


@app.command()
def status(urls: _Urls = None, list_name: ListOption = None, output: FormatOption = Format.TEXT) -> None:
    """Show URLs' status and latest verdict.

    Example: probekeeper status --list ir
    """
    from probekeeper.curation.lookups import statuses, url_ids

    ws = open_workspace()
    ids, refused = [] if urls else url_ids(ws, (), list_name), []
    for url in urls or ():
        try:
            ids += url_ids(ws, [url])
        except InputError as error:
            refused.append(str(error))
    empty = "" if urls else "No URLs yet: `probekeeper run` a list."
    records = statuses(ws, ids)
    if output is Format.TEXT:
        records = ({**record, "status": record["status"] + ", retired" * (not record["lists"])} for record in records)
    print_records(records, output, ("status", "verdict", "url", "reason"), empty)
    report_refusals(refused)


@app.command()
def explain(
    url: str,
    gist: Annotated[bool, typer.Option("--gist", help="First write its gists anew. This loads the model.")] = False,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show a URL's timeline, the evidence for each verdict, and what its pages are about, in English.

    Example: probekeeper explain https://www.torproject.org/
    """
    from probekeeper.curation.lookups import captures_and_gists, statuses, timeline_with_gists, url_ids

    ws = open_workspace()
    ids = url_ids(ws, [url])
    now = next(statuses(ws, ids))
    if gist:
        from probekeeper.topics.gists import Gister

        Gister(ws).of_urls([now["url"]])
    if output is not Format.TEXT:
        print_records(timeline_with_gists(ws, ids[0]), output, ())
        return
    print(one_line(now["url"]), "is", now["status"] + (", and pinned." if now["pinned"] else "."))
    for label, key in (("Listed on", "lists"), ("Retired from", "retired_from")):
        if now[key]:
            print(f"{label}: {', '.join(now[key])}")
    if now["last_checked_at"]:
        print(f"Next visit: {now['next_visit_at']:%Y-%m-%d}")
    for capture, found in captures_and_gists(ws, ids[0]):
        print("", *map(one_line, _capture_lines(capture)), sep="\n")
        if found:
            for label, text in (("gist", str(found)), ("title in English", found.title), ("begins", found.excerpt)):
                if text:
                    print(f"    {label}: {one_line(text)}")


@app.command()
def rejudge(urls: _Urls = None, list_name: ListOption = None) -> None:
    """Derive verdicts again from stored snapshots. The next cycle acts on them.

    Example: probekeeper rejudge --list ir
    """
    from probekeeper.curation.lookups import url_ids
    from probekeeper.visits import rejudging
    from probekeeper.visits.statuses import update_statuses

    ws = open_workspace()
    ids = url_ids(ws, urls or (), list_name)
    try:
        changed = rejudging.rejudge(ws, ids, require_all=True)
    finally:
        update_statuses(ws)
    print(f"URLs judged again: {len(ids):,}. Verdicts changed: {changed:,}.")


def _parse_date(text: str) -> date:
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise InputError(f"--as-of {text} is not a date. Write it as YYYY-MM-DD.") from None


def _capture_lines(capture: dict[str, Any]) -> list[str]:
    mark = f", strike {capture['strike']}" if capture["strike"] else ""
    if capture["void"]:
        mark = ", not counted: our network was at fault"
    facts = {
        "rule": f"{capture['rule']} (version {capture['judge_version']})",
        "source": "our own fetch" if capture["origin"] == "live" else capture["origin"],
        "answer": capture["http_status"] and f"{capture['http_status']} at {capture['final_url']}",
        **{name: capture[name] for name in ("failure", "title", "target")},
        "flags": ", ".join(capture["flags"]),
    }
    evidence = [
        f"    {name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in (capture["evidence"] or {}).items()
    ]
    head = f"{capture['captured_at']:%Y-%m-%d %H:%M}  {capture['verdict']}{mark}. {capture['reason']}"
    return [head, *(f"    {name}: {value}" for name, value in facts.items() if value), *evidence]
