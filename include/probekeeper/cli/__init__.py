"""The `probekeeper` command."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from probekeeper.cli import cycle, lists, operations, people, proposals, releases, reports, topics
from probekeeper.cli.common import GroupedCommands
from probekeeper.errors import ProbekeeperError
from probekeeper.logs import configure_logging, describe_bug
from probekeeper.version import __version__

log = logging.getLogger(__name__)

app = typer.Typer(
    cls=GroupedCommands,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    add_completion=False,
    no_args_is_help=True,
)
for _group in (cycle, lists, proposals, people, topics, reports, releases, operations):
    app.add_typer(_group.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"probekeeper {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    home: Annotated[
        Path | None, typer.Option(help="Where state and settings live. Default: PROBEKEEPER_HOME, or ./.probekeeper.")
    ] = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Keeps the URL lists of censorship probes fresh.

    Example: probekeeper sample
    """


def _with_home_first(arguments: list[str]) -> list[str]:
    """Moves --home to the front, so that users may also write it after the command."""
    for index, argument in enumerate(arguments):
        if argument == "--":
            break
        if argument == "--home" or argument.startswith("--home="):
            end = index + (2 if argument == "--home" else 1)
            return arguments if end > len(arguments) else arguments[index:end] + arguments[:index] + arguments[end:]
    return arguments


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    configure_logging()
    try:
        app(_with_home_first(sys.argv[1:]), prog_name="probekeeper")
    except ProbekeeperError as error:
        log.error("%s", error)
        sys.exit(1)
    except OSError as error:
        where = f" ({os.fsdecode(error.filename)})" if isinstance(error.filename, str | bytes | Path) else ""
        log.error("%s%s. Check the path, permissions and disk space.", error.strerror or error, where)
        sys.exit(1)
    except Exception as error:
        log.error("%s", describe_bug(error))
        sys.exit(1)
