from pathlib import Path
from typing import Annotated

import typer

from probekeeper.cli.common import Format, FormatOption, open_workspace, print_records

app = typer.Typer()


@app.command()
def train(
    context: typer.Context,
    archive: Annotated[Path, typer.Argument(help="A WARC, ARC or WACZ file of pages.")],
    labels: Annotated[
        Path, typer.Argument(help="A table of `url` and `label`: live, gone, parked, placeholder, blocked or unknown.")
    ],
    output: Annotated[Path | None, typer.Option(help="Write the model to this file instead of using it.")] = None,
) -> None:
    """Train the model that tells kinds of page apart, and judge with it from now on.

    Example: probekeeper train pages.warc.gz pages.csv
    """
    from probekeeper.errors import InputError
    from probekeeper.verdicts.pages.labelled import train_page_model
    from probekeeper.verdicts.refreshing import MODEL_KEY

    ws = open_workspace(context)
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
def refresh_signatures(context: typer.Context, output: FormatOption = Format.TEXT) -> None:
    """Download the public lists of parking services, sinkholes and block pages. One that fails keeps its old entries.

    Example: probekeeper refresh-signatures
    """
    from probekeeper.verdicts import refreshing

    counts = refreshing.refresh_signatures(open_workspace(context))
    records = ({"source": source, "signatures": count} for source, count in counts.items())
    print_records(records, output, ("source", "signatures"), empty="Every source is turned off.")
