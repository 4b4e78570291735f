"""Commands that find new URLs: the harvest, its topics, successors and copies."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from probekeeper.cli.common import Commands, Format, FormatOption, current_user, open_workspace, print_records
from probekeeper.errors import InputError, SettingsError

if TYPE_CHECKING:
    from probekeeper.harvest.brief import Brief

app = typer.Typer()
_topics = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    help="Fit, list, name and merge topics.\n\nExample: probekeeper topics list --language fa",
)
app.add_typer(_topics, name="topics")

_TopicId = Annotated[int, typer.Argument(metavar="ID", help="A topic's id, from `topics list`.")]
_KEYWORDS_SHOWN = 8


@app.command()
def harvest(
    lists: Annotated[list[str] | None, typer.Argument(help="The lists to fill. Default: all.")] = None,
    country: Annotated[
        str | None, typer.Option(metavar="CC", help="The list's country, such as KE. It is stored, and its rules bind.")
    ] = None,
    category: Annotated[str | None, typer.Option(metavar="CODE", help="The category to propose, such as POLR.")] = None,
    keyword: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="What to look for, in any language. May be repeated.")
    ] = None,
    seed: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="A page like those that you want. May be repeated.")
    ] = None,
    dropped: Annotated[
        bool, typer.Option("--dropped", help="Search for nothing: show what was found and not proposed, and why.")
    ] = False,
    rescue: Annotated[
        str | None, typer.Option(metavar="URL", help="Search for nothing: propose this dropped candidate after all.")
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Find new URLs, check them, and propose them. Fits topics first if there are none.

    With --country, --category, --keyword or --seed it takes exactly one list, and creates it if it is new.

    Example: probekeeper harvest mw-vote --country MW --category POLR --keyword election
    """
    from probekeeper.harvest.brief import checked_brief

    if (dropped or rescue) and (country or keyword or seed or (dropped and (category or rescue))):
        raise InputError("--dropped and --rescue do not search. Give each alone, or --rescue with --category.")
    if dropped:
        _show_dropped(lists or [], output)
    elif rescue is not None:
        _rescue(lists or [], rescue, category, output)
    else:
        _harvest(lists or [], checked_brief(country, category, keyword or (), seed or ()), output)


def _harvest(lists: list[str], brief: "Brief | None", output: Format) -> None:
    from probekeeper.harvest.steps import harvest as run_harvest

    summary = run_harvest(open_workspace(may_be_new=bool(brief and (brief.keywords or brief.seeds))), lists, brief)
    records = [asdict(result) for result in summary.lists]
    if output is Format.TEXT:
        for record in records:
            record["dropped"] = ", ".join(f"{count} {reason}" for reason, count in record["dropped"].items())
    print_records(records, output, ("list", "room", "queries", "fetched", "proposed", "approved", "trims", "dropped"))
    print(f"{summary} `probekeeper proposals` shows what waits.", file=sys.stderr)
    if brief and brief.seeds:
        print("The seeds are only examples. --rescue URL proposes one of them too.", file=sys.stderr)


def _show_dropped(lists: list[str], output: Format) -> None:
    from probekeeper.harvest.dropped import dropped_candidates

    ws = open_workspace()
    records = [asdict(one) for name in lists or [""] for one in dropped_candidates(ws, name)]
    if output is Format.TEXT:
        for record in records:
            record |= {"likeness": record["likeness"] and f"{record['likeness']:.2f}", "title": record["title"][:60]}
    columns = ("list", "reason", "likeness", "subject", "language", "url", "title")
    print_records(records, output, columns, "No harvest has dropped anything.")


def _rescue(lists: list[str], url: str, category: str | None, output: Format) -> None:
    from probekeeper.harvest.dropped import rescue

    if len(lists) != 1:
        raise InputError("--rescue is for exactly one list. Name the list that the URL was dropped for.")
    proposal = rescue(open_workspace(), lists[0], url, category)
    print_records([{"id": proposal, "url": url}], output, ("id", "url"))
    print(f"It waits as a proposal. `probekeeper approve {proposal}` lists it.", file=sys.stderr)


@_topics.command()
def fit(
    select: Annotated[bool, typer.Option("--select", help="Choose the number of topics and alpha again.")] = False,
) -> None:
    """Fit topics and categories on the listed pages, and flag those that look miscategorised.

    Example: probekeeper topics fit
    """
    from probekeeper.topics.steps import fit_topics

    print(fit_topics(open_workspace(), select_again=select))


@_topics.command("list")
def list_(
    language: Annotated[str | None, typer.Option(help="Show keywords in this language only (ISO 639-1).")] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """List the topics with their keywords.

    Example: probekeeper topics list --language fa
    """
    from probekeeper.topics.current import list_topics

    records = []
    for topic in list_topics(open_workspace()):
        keywords = {code: words for code, words in topic.keywords.items() if language in (None, code)}
        shown = ", ".join(next(iter(keywords.values()), [])[:_KEYWORDS_SHOWN]) if output is Format.TEXT else keywords
        records.append({**asdict(topic), "merged": list(topic.merged), "keywords": shown})
    print_records(records, output, ("id", "name", "pages", "keywords"), "No topics yet. Run `probekeeper topics fit`.")


@_topics.command()
def name(topic_id: _TopicId, name: Annotated[str, typer.Argument(help="The name; an empty one removes it.")]) -> None:
    """Name a topic. It keeps the name through later fits.

    Example: probekeeper topics name 12 "Labour rights"
    """
    from probekeeper.topics.catalogue import name_topic

    name_topic(open_workspace(), current_user(), topic_id, name)
    print(f"Named topic {topic_id}." if name.strip() else f"Topic {topic_id} has no name now.")


@_topics.command()
def merge(topic_id: _TopicId, into: Annotated[int, typer.Argument(help="The topic that it joins.")]) -> None:
    """Count two topics as one.

    Example: probekeeper topics merge 26 61
    """
    from probekeeper.topics.catalogue import merge_topics

    merge_topics(open_workspace(), current_user(), topic_id, into)
    print(f"Topic {topic_id} now counts as topic {into}.")


@_topics.command()
def unmerge(topic_id: _TopicId) -> None:
    """Undo a topic's merge. Its pages return to it at the next fit.

    Example: probekeeper topics unmerge 26
    """
    from probekeeper.topics.catalogue import separate_topic

    separate_topic(open_workspace(), current_user(), topic_id)
    print(f"Topic {topic_id} is separate again. Its pages return to it at the next `topics fit`.")


@_topics.command()
def cost(output: FormatOption = Format.TEXT) -> None:
    """Estimate what Google would charge for the words and gists that are not yet translated. Sends nothing.

    Example: probekeeper topics cost
    """
    from probekeeper.topics.steps import estimate_translation

    estimate = estimate_translation(open_workspace())
    print_records([estimate], output, list(estimate))


@app.command()
def successors(
    urls: Annotated[
        list[str] | None, typer.Argument(metavar="[URL]...", help="Listed URLs to search for now, dead or not.")
    ] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Search for the new addresses and mirrors of dead and moved sites, and propose them.

    Asks Wikidata, and searches the web if searxng_url or brave_key is set. Unless it is named, a URL is searched for
    once in 60 days.

    Example: probekeeper successors https://old-news.example/
    """
    from probekeeper.harvest.successors import NO_SOURCE_ADVICE, find_successors, has_sources
    from probekeeper.lists.cleaning import clean_url

    ws = open_workspace()
    if not has_sources(ws):
        raise SettingsError(NO_SOURCE_ADVICE)
    results = find_successors(ws, [clean_url(url) for url in urls or ()])
    records = (_flat(asdict(result), output) for result in results)
    print_records(records, output, ("url", "copies", "successors", "proposals"), "No URL was searched for.")


@app.command()
def copies(
    url: Annotated[str | None, typer.Argument(help="Search the web for copies of this page instead.")] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Group the listed URLs that show the same page, or find one page's copies on the web.

    With a URL it needs searxng_url or brave_key, and starts from the last good capture or else from the live page.

    Example: probekeeper copies --format csv
    """
    from probekeeper.harvest.copy_search import listed_copies, web_copies
    from probekeeper.lists.cleaning import clean_url

    ws = open_workspace()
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
