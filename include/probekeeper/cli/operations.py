"""Commands for the operator."""

from typing import Annotated

import typer

from probekeeper.cli.common import Format, FormatOption, open_workspace, print_records

app = typer.Typer()


@app.command()
def doctor(context: typer.Context, output: FormatOption = Format.TEXT) -> None:
    """Test the database, settings, stores, release, browser, model, resolver and network.

    Example: probekeeper doctor
    """
    from probekeeper.operations.doctor import examine
    from probekeeper.urls import without_credentials

    findings = [found._replace(detail=without_credentials(found.detail)) for found in examine(open_workspace(context))]
    print_records((finding._asdict() for finding in findings), output, ("check", "result", "detail"))
    if any(finding.result == "failed" for finding in findings):
        raise typer.Exit(1)


@app.command()
def metrics(context: typer.Context) -> None:
    """Print the latest cycle's counts for Prometheus.

    Example: probekeeper metrics
    """
    from probekeeper.cycle.metrics import metrics_text

    print(metrics_text(open_workspace(context)), end="")


@app.command()
def prune(context: typer.Context) -> None:
    """Drop snapshots past retention_days, except baselines and evidence.

    Example: probekeeper prune
    """
    from probekeeper.visits import pruning

    removed = pruning.prune(open_workspace(context))
    print(f"Snapshots pruned: {removed.snapshots:,} ({removed.bytes / 1e6:,.1f} MB).")


@app.command()
def purge(
    context: typer.Context,
    url: str,
    keep_visiting: Annotated[
        bool, typer.Option("--keep-visiting", help="Go on fetching and storing it, or start again.")
    ] = False,
) -> None:
    """Delete all of one URL's stored content, and stop visiting it.

    Its verdicts and its place on the lists stay. Backups are not touched.

    Example: probekeeper purge http://illegal.example/
    """
    from probekeeper.visits import pruning

    removed = pruning.purge(open_workspace(context), url, keep_visiting=keep_visiting)
    after = "It is still visited." if keep_visiting else "It is no longer visited; `retire` takes it off a list."
    print(f"Snapshots purged: {removed.snapshots:,}. {after}")


@app.command()
def backup(
    context: typer.Context,
    destination: Annotated[str, typer.Argument(help="A new folder or s3:// prefix.")],
    database_only: Annotated[bool, typer.Option("--database-only", help="Leave the two stores out.")] = False,
) -> None:
    """Copy the database, snapshots and releases to a private place.

    Example: probekeeper backup backups/monday
    """
    from probekeeper.operations.backups import back_up

    print(f"Backed up to {back_up(open_workspace(context), destination, database_only=database_only)}")


@app.command()
def restore(context: typer.Context, source: Annotated[str, typer.Argument(help="What `backup` wrote.")]) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL.

    Example: probekeeper restore backups/monday
    """
    from probekeeper.operations import backups

    ws = open_workspace(context)
    backups.restore(ws, source)
    print(f"Restored into {ws.db}")
    print(
        "It lacks what curators decided after the backup. Run `probekeeper doctor`. "
        "If both stores are from the backup too, it cannot see what is lacking: ask the curators what they removed."
    )
