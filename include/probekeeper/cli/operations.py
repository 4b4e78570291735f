"""Commands for the operator."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from probekeeper.cli.common import Format, FormatOption, open_workspace, print_records
from probekeeper.errors import InputError

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command()
def airflow(
    lists: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders or git URLs for the daily DAG. Default: the list_sources setting."),
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of Airflow's UI, on loopback.")] = 8080,
) -> None:
    """Start a local Airflow with the DAGs and the review app, until Ctrl-C.

    The first daily cycle begins at once, on the live web. Airflow's database, logs and password are kept in the home,
    under airflow/.

    Example: probekeeper airflow ../test-lists --port 8081
    """
    from probekeeper.local_airflow.launcher import run_airflow

    settings = open_workspace().settings
    if not (lists or settings.list_sources):
        log.warning(
            "No lists are named and list_sources is not set, so the daily DAG visits only lists imported earlier."
        )
    run_airflow(
        settings, lists or (), port, lambda login: print(f"Airflow is running. Ctrl-C stops it.\n{login}", flush=True)
    )


@app.command()
def doctor(output: FormatOption = Format.TEXT) -> None:
    """Test the database, settings, stores, release, browser, model, resolver and network.

    Example: probekeeper doctor
    """
    from probekeeper.operations.doctor import examine
    from probekeeper.urls import without_credentials

    findings = [found._replace(detail=without_credentials(found.detail)) for found in examine(open_workspace())]
    print_records((finding._asdict() for finding in findings), output, ("check", "result", "detail"))
    if any(finding.result == "failed" for finding in findings):
        raise typer.Exit(1)


@app.command()
def metrics() -> None:
    """Print the latest cycle's counts for Prometheus.

    Example: probekeeper metrics
    """
    from probekeeper.cycle.metrics import metrics_text

    print(metrics_text(open_workspace()), end="")


@app.command()
def prune() -> None:
    """Delete snapshots older than retention_days, except baselines and evidence.

    Example: probekeeper prune
    """
    from probekeeper.visits import pruning

    removed = pruning.prune(open_workspace())
    print(f"Snapshots pruned: {removed.snapshots:,} ({removed.bytes / 1e6:,.1f} MB).")


@app.command()
def purge(
    url: str,
    keep_visiting: Annotated[
        bool, typer.Option("--keep-visiting", help="Keep visiting and storing it, or start to do so again.")
    ] = False,
) -> None:
    """Delete all of one URL's stored content, and stop visiting it.

    Its verdicts and its place on the lists stay. Backups are not touched.

    Example: probekeeper purge http://illegal.example/
    """
    from probekeeper.visits import pruning

    removed = pruning.purge(open_workspace(), url, keep_visiting=keep_visiting)
    after = "It is still visited." if keep_visiting else "It is no longer visited; `retire` takes it off a list."
    print(f"Snapshots purged: {removed.snapshots:,}. {after}")


@app.command()
def backup(
    destination: Annotated[str, typer.Argument(help="A new folder or s3:// prefix.")],
    database_only: Annotated[bool, typer.Option("--database-only", help="Do not copy snapshots and releases.")] = False,
) -> None:
    """Copy the database, snapshots and releases to a private place.

    Example: probekeeper backup backups/monday
    """
    from probekeeper.operations.backups import back_up

    print(f"Backed up to {back_up(open_workspace(), destination, database_only=database_only)}")


@app.command()
def restore(source: Annotated[str, typer.Argument(help="What `backup` wrote.")]) -> None:
    """Load a backup into an empty database, SQLite or PostgreSQL.

    Example: probekeeper restore backups/monday
    """
    from probekeeper.operations import backups

    ws = open_workspace()
    backups.restore(ws, source)
    print(f"Restored into {ws.db}")
    print(
        "Decisions made after the backup are missing. Run `probekeeper doctor`. "
        "If both stores also come from the backup, doctor cannot find them: ask the curators what they removed."
    )


@app.command()
def train(
    archive: Annotated[Path, typer.Argument(help="A WARC, ARC or WACZ file of pages.")],
    labels: Annotated[
        Path, typer.Argument(help="A table of `url` and `label`: live, gone, parked, placeholder, blocked or unknown.")
    ],
    output: Annotated[Path | None, typer.Option(help="Write the model to this file instead of using it.")] = None,
) -> None:
    """Train the model that recognises kinds of page, and use it from now on.

    Example: probekeeper train pages.warc.gz pages.csv
    """
    from probekeeper.verdicts.pages.labelled import train_page_model
    from probekeeper.verdicts.refreshing import MODEL_KEY

    ws = open_workspace()
    model, pages = train_page_model(archive, labels)
    if output is None:
        ws.snapshots.put(MODEL_KEY, model.to_bytes(), content_type="application/json")
        print(f"Trained on {pages:,} pages. Delete {ws.snapshots.address(MODEL_KEY)} to go back to the built-in model.")
        return
    try:
        output.write_bytes(model.to_bytes())
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Choose another --output.") from error
    print(f"Trained on {pages:,} pages, and wrote {output}.")


@app.command("refresh-signatures")
def refresh_signatures(output: FormatOption = Format.TEXT) -> None:
    """Download the public lists of parking services, sinkholes and block pages. One that fails keeps its old entries.

    Example: probekeeper refresh-signatures
    """
    from probekeeper.publish.repository.reminders import remind_operator
    from probekeeper.verdicts import refreshing

    ws = open_workspace()
    # If the daily job has stopped, nothing else would say that the published store is expiring.
    remind_operator(ws)
    counts = refreshing.refresh_signatures(ws)
    records = ({"source": source, "signatures": count} for source, count in counts.items())
    print_records(records, output, ("source", "signatures"), empty="Every source is turned off.")
