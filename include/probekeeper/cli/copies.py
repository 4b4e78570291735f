from dataclasses import asdict
from typing import Annotated, Any

import typer

from probekeeper.cli.common import Format, FormatOption, open_workspace, print_records
from probekeeper.errors import SettingsError

app = typer.Typer()


@app.command()
def successors(
    context: typer.Context,
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Listed URLs to search for now, dead or not.")
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Search for the new addresses and mirrors of dead and moved sites, and propose them.

    Needs searxng_url or brave_key. Unless it is named, a URL is searched for once in 60 days.

    Example: probekeeper successors https://old-news.example/
    """
    from probekeeper.harvest.copy_search import NO_ENGINE_ADVICE, CopySearch
    from probekeeper.harvest.successors import find_successors
    from probekeeper.lists.cleaning import clean_url

    ws = open_workspace(context)
    if not CopySearch(ws).is_available:
        raise SettingsError(NO_ENGINE_ADVICE)
    results = find_successors(ws, [clean_url(url) for url in urls or ()])
    records = (_flat(asdict(result), output) for result in results)
    print_records(records, output, ("url", "copies", "successors", "proposals"), "No URL was searched for.")


@app.command()
def copies(
    context: typer.Context,
    url: Annotated[str | None, typer.Argument(help="Search the web for copies of this page instead.")] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Group the listed URLs that show the same page, or find one page's copies on the web.

    With a URL it needs searxng_url or brave_key, and starts from the last good capture or else from the live page.

    Example: probekeeper copies --format csv
    """
    from probekeeper.harvest.copy_search import listed_copies, web_copies
    from probekeeper.lists.cleaning import clean_url

    ws = open_workspace(context)
    if url is None:
        groups = (_flat(asdict(copy), output) for copy in listed_copies(ws))
        print_records(groups, output, ("group", "copies", "url", "lists"), "No two listed URLs show the same page.")
        return
    found = web_copies(ws, clean_url(url))
    records = (
        {"url": copy.url, "copies": len(found)}
        | {
            name: round(value, 2) if isinstance(value, float) else value
            for name, value in asdict(copy.likeness).items()
        }
        for copy in found
    )
    print_records(records, output, ("url", "kinship", "text_kept", "copies"), "No copy was found.")


def _flat(record: dict[str, Any], output: Format) -> dict[str, Any]:
    if output is not Format.TEXT:
        return record
    return {name: " ".join(map(str, value)) if isinstance(value, list) else value for name, value in record.items()}
