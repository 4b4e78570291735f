"""Commands that make, inspect and fetch releases."""

import os.path
import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from probekeeper.cli.common import Format, FormatOption, open_workspace, print_records
from probekeeper.errors import InputError

if TYPE_CHECKING:
    from probekeeper.publish.signing import PublicKey

app = typer.Typer()

_RELEASE = "A version, a sequence number, `latest` or `previous`."


@app.command()
def publish(
    force: Annotated[
        bool,
        typer.Option("--force", help="Publish even if nothing changed, or accept a problem that `publish` reported."),
    ] = False,
) -> None:
    """Release the lists as they are now, if a row, a status or a priority has changed.

    Example: probekeeper publish
    """
    from probekeeper.publish import steps

    print(steps.publish(open_workspace(), force=force).summary)


@app.command()
def releases(
    limit: Annotated[int, typer.Option(min=1, max=10**6, help="How many to show.")] = 30,
    output: FormatOption = Format.TEXT,
) -> None:
    """List the releases, newest first.

    Example: probekeeper releases --limit 5
    """
    from probekeeper.publish.publisher import is_held
    from probekeeper.publish.releases import list_releases

    store = open_workspace().published
    records = []
    for age, manifest in enumerate(islice(list_releases(store), limit)):
        if age == 0 and is_held(store, manifest):
            print("Publishing is held after a rollback, until `probekeeper resume`.", file=sys.stderr)
        rows = sum(facts.rows for facts in manifest.lists.values())
        facts = manifest.model_dump(
            include={"version", "sequence", "parent", "as_of", "created_at", "summary", "restores"}
        )
        records.append({**facts, "lists": len(manifest.lists), "rows": rows})
    columns = ("sequence", "version", "as_of", "lists", "rows", "summary")
    print_records(records, output, columns, "There is no release yet. `probekeeper run` makes one.")


@app.command()
def diff(
    old: Annotated[str, typer.Argument(help=_RELEASE)] = "previous",
    new: Annotated[str, typer.Argument(help=_RELEASE)] = "latest",
    names: Annotated[list[str] | None, typer.Option("--list", help="Only this list. May be repeated.")] = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Show the rows and statuses that differ between two releases, and why.

    Example: probekeeper diff previous latest --list ir
    """
    from probekeeper.publish.changes import wayback_link
    from probekeeper.publish.releases import explained_changes, find_release

    store = open_workspace().published
    before, after = find_release(store, old), find_release(store, new)
    wanted = {name.lower() for name in names or ()}
    if unknown := wanted - before.lists.keys() - after.lists.keys():
        raise InputError(f"Neither release has a list named {min(unknown)}. Check the name.")
    records = (
        {"list": change.list_name, "change": change.kind, "url": change.url, "detail": change.detail}
        | {"reason": change.reason, "link": change.url and wayback_link(change.url, before.as_of)}
        | {"moved_to": change.moved_to, "moved_from": change.moved_from}
        for change in explained_changes(store, before, after, wanted)
    )
    if output is Format.TEXT:
        records = (
            one | {"change": "moved", "url": f"{one['url']} -> {one['moved_to']}"} if one["moved_to"] else one
            for one in records
            if not one["moved_from"]
        )
    print_records(records, output, ("list", "change", "url", "detail", "reason", "link"), "No difference.")


@app.command()
def rollback(release: Annotated[str, typer.Argument(help=_RELEASE)]) -> None:
    """Publish an earlier release again as a new version, and hold publishing.

    Cycles go on, and the database is not changed: undo what was wrong, then run `probekeeper resume`.

    Example: probekeeper rollback previous
    """
    from probekeeper.publish.steps import roll_back

    print(roll_back(open_workspace(), release).summary)
    print("Publishing is held. Undo what was wrong, then run `probekeeper resume`.", file=sys.stderr)


@app.command()
def resume() -> None:
    """Allow publishing again after a rollback.

    Example: probekeeper resume
    """
    from probekeeper.publish import publisher

    was_held = publisher.resume(open_workspace())
    print(
        "Resumed. The next cycle or `probekeeper publish` releases the lists."
        if was_held
        else "Publishing was not held."
    )


@app.command()
def public_key() -> None:
    """Print the key that probes verify releases with, as a minisign public key file.

    Example: probekeeper public-key
    """
    from probekeeper.publish.steps import signing_key

    print(signing_key(open_workspace()).public.file_text(), end="")


@app.command()
def rotate_keys(
    root_key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The present root key, if it is kept offline.")
    ] = None,
    new_root_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the new root key to this new file, and keep no copy of it."),
    ] = None,
) -> None:
    """Replace the TUF keys, and renew the root. Probes follow by themselves.

    The root key is in the private store until --new-root-key takes it offline. From then on, give --root-key.

    Example: probekeeper rotate-keys --new-root-key /media/stick/root.key
    """
    from probekeeper.publish import steps

    is_out = steps.rotate_keys(open_workspace(), root_key, new_root_key)
    print("The keys are replaced." if is_out else "The keys are ready. Now run `probekeeper publish --force`.")
    advice = f"Keep {new_root_key} safe: the next rotation needs it. " if new_root_key else ""
    print(f"{advice}Make a new backup, since earlier ones lack these keys.", file=sys.stderr)


@app.command()
def pull(
    source: Annotated[str, typer.Argument(help="The HTTP(S) address, s3:// URL or folder that holds latest.json.")],
    wanted: Annotated[
        str, typer.Argument(metavar="LIST", help="A list (`ir`), or any file of it (`ir.csv`, `short/ir.20.txt`).")
    ],
    key: Annotated[str, typer.Option("--public-key", help="The publisher's key, or a file that holds it.")],
    path: Annotated[
        str | None,
        typer.Option("--output", metavar="PATH", help="The file or folder to write to. Default: this folder."),
    ] = None,
    mirrors: Annotated[
        list[str] | None,
        typer.Option("--mirror", metavar="SOURCE", help="Another copy, tried if those before fail. May be repeated."),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE",
            help="Only the most valuable URLs that a probe can test with this much data (`5MB`), or this many (`50`). "
            "A quarter changes with each pull. `mixed/ir` adds the global rows.",
        ),
    ] = None,
) -> None:
    """Fetch a list from the newest release, checking its signature and hash.

    Refuses an older release, and a store that has expired. On any failure it exits 1 and keeps the last good copy.

    Example: probekeeper pull https://lists.example.org/ ir --public-key probekeeper.pub
    """
    from probekeeper.publish import budgets, pulling

    endpoint = open_workspace().settings.s3_endpoint
    remote, *others = (pulling.open_remote(location, endpoint) for location in (source, *(mirrors or ())))
    if path and path.endswith("/"):
        Path(path).mkdir(parents=True, exist_ok=True)
    output = Path(path) if path else None
    if budget is None:
        pulled = pulling.pull(remote, _read_key(key), wanted, output, others)
    else:
        limit = budgets.Budget.parse(budget)
        pulled, chosen = budgets.pull_within(limit, [remote, *others], _read_key(key), wanted, output)
        size = sum(row.cost for row in chosen) / 1e6
        print(f"URLs chosen: {len(chosen):,}. Fetching each once takes about {size:,.2f} MB.", file=sys.stderr)
    print(pulled.path)
    outcome = "Updated" if pulled.is_new else "Already up to date"
    print(f"{outcome}: release {pulled.version}, as of {pulled.as_of}, verified.", file=sys.stderr)


def _read_key(key_or_path: str) -> "PublicKey":
    from probekeeper.publish.signing import PublicKey
    from probekeeper.textfiles import read_text_file

    # Unlike Path's, this test does not raise when the text is too long to be a file name.
    is_file = os.path.exists(key_or_path)  # noqa: PTH110
    try:
        return PublicKey.parse(read_text_file(Path(key_or_path)) if is_file else key_or_path)
    except ValueError:
        raise InputError(
            "--public-key is neither a key nor a file that holds one. Ask the publisher for `probekeeper public-key`."
        ) from None
