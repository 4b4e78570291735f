"""What all commands share. To keep --help quick, commands import the rest of the package inside their bodies."""

import csv
import getpass
import json
import logging
import re
import shlex
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextvars import ContextVar
from datetime import datetime
from enum import StrEnum
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from probekeeper import logs
from probekeeper.errors import ProbekeeperError
from probekeeper.spreadsheets import as_text_cell

if TYPE_CHECKING:
    from probekeeper.workspace import Workspace


# The context of the group that runs the command.
_CONTEXT: ContextVar[Any] = ContextVar("context")
# Keys of `context.meta`, for the alert about a failure.
COMMAND, WORKSPACE = "probekeeper.command", "probekeeper.workspace"

# What the DAGs do, and cron does where there is no Airflow.
_UNATTENDED = frozenset(
    {
        "run",
        "publish",
        "harvest",
        "successors",
        "topics fit",
        "stale",
        "report",
        "refresh-signatures",
        "prune",
        "backup",
    }
)
_NEED_NO_EARLIER_STATE = frozenset(
    {
        "sample",
        "audit",
        "run",
        "check",
        "import",
        "lint",
        "pull",
        "restore",
        "airflow",
        "doctor",
        "train",
        "refresh-signatures",
    }
)


class Format(StrEnum):
    TEXT = "text"
    JSONL = "jsonl"
    JSON = "json"
    CSV = "csv"


FormatOption = Annotated[Format, typer.Option("--format", help="How to print the records.")]
ListOption = Annotated[str | None, typer.Option("--list", metavar="NAME", help="Only this list.")]


def open_workspace(*, may_be_new: bool = False) -> "Workspace":
    from probekeeper.workspace import DATABASE_FILE, Workspace

    context = _CONTEXT.get()
    home: Path | None = context.find_root().params["home"]
    context.meta[COMMAND] = f"{context.command_path} {context.invoked_subcommand}".partition(" ")[2]
    workspace = context.meta[WORKSPACE] = context.with_resource(Workspace.open(home))
    settings = workspace.settings
    logs.configure_logging(settings)
    has_state = settings.database_url or (settings.home / DATABASE_FILE).exists()
    if not (has_state or may_be_new) and context.find_root().invoked_subcommand not in _NEED_NO_EARLIER_STATE:
        logging.getLogger(__name__).warning("Nothing has been run in %s yet. Is that the right --home?", settings.home)
    return workspace


def program_as_called() -> str:
    """Returns the start of a command that works on the same home as this one."""
    home = _CONTEXT.get().find_root().params["home"]
    return f"probekeeper --home {shlex.quote(str(home))}" if home else "probekeeper"


def report_refusals(messages: Collection[str]) -> None:
    """Logs each refusal, and exits with code 1 if there was any."""
    for message in messages:
        logging.getLogger(__name__).error("%s", message)
    if messages:
        raise typer.Exit(1)


def one_line(value: object) -> str:
    return "" if value is None else logs.escaped(re.sub(r"[\t\r\n]", " ", str(_plain(value))))


def print_records(
    records: Iterable[Mapping[str, Any]], output: Format, columns: Sequence[str], empty: str = ""
) -> None:
    """Prints the records, or `empty` if there is none. Text shows `columns`; other formats show every key."""
    rows: Iterable[dict[str, Any]] = ({key: _plain(value) for key, value in record.items()} for record in records)
    if output is Format.JSONL:
        for row in rows:
            print(_as_json(row), flush=True)
        return
    if output is Format.JSON:
        print(_as_json(list(rows), indent=2))
    elif output is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        first = list(islice(rows, 1))
        writer.writerow(first[0] if first else columns)
        writer.writerows([_csv_cell(value) for value in row.values()] for row in chain(first, rows))
    elif rows := list(rows):
        _print_table([[name.upper() for name in columns], *([one_line(row[name]) for name in columns] for row in rows)])
    elif empty:
        print(empty, file=sys.stderr)


def _print_table(lines: list[list[str]]) -> None:
    # One long URL should not push every line's last column off the screen.
    widths = [min(max(map(len, column)), 50) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def _as_json(value: Any, indent: int | None = None) -> str:
    return logs.escaped(json.dumps(value, ensure_ascii=False, indent=indent, default=_plain))


def _csv_cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return _as_json(value)
    return as_text_cell(logs.escaped(value)) if isinstance(value, str) else value


def _plain(value: Any) -> Any:
    return value.strftime("%Y-%m-%dT%H:%M:%SZ") if isinstance(value, datetime) else value


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


_MOST_NEEDED = (
    "sample",
    "audit",
    "run",
    "status",
    "explain",
    "proposals",
    "approve",
    "reject",
    "serve",
    "publish",
    "doctor",
)
# The other commands, by the module that defines them.
HEADINGS = {
    "cycle": "Judging URLs",
    "lists": "Lists",
    "proposals": "Curating",
    "people": "Curating",
    "topics": "Finding new URLs",
    "reports": "Reports",
    "releases": "Releases",
    "operations": "Operating",
}


def by_heading(commands: dict[str, Any]) -> dict[str, dict[str, Any]]:
    others = dict(commands)
    grouped = {"Start here": {name: others.pop(name) for name in _MOST_NEEDED}}
    grouped |= {heading: {} for heading in HEADINGS.values()}
    for name, command in others.items():
        defined = next(iter(command.commands.values())) if isinstance(command, TyperGroup) else command
        grouped[HEADINGS[defined.callback.__module__.rpartition(".")[2]]][name] = command
    return grouped


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        _CONTEXT.set(ctx)
        return super().invoke(ctx)


class GroupedCommands(Commands):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for heading, commands in by_heading(dict(self.commands)).items():
            with formatter.section(heading):
                formatter.write_dl(
                    [(name.ljust(width), command.get_short_help_str(200)) for name, command in commands.items()]
                )

    def invoke(self, ctx: Any) -> Any:
        """Tells the webhook when a command that runs unattended fails."""
        try:
            return super().invoke(ctx)
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except Exception as error:
            command, is_foreseen = ctx.meta.get(COMMAND), isinstance(error, ProbekeeperError)
            # A cycle that has begun sends its own alerts.
            is_told = command == "run" and is_foreseen and WORKSPACE in ctx.meta
            if command in _UNATTENDED and not is_told:
                from probekeeper.services.alerts import alert_failure

                # The text of any other error is unchecked, and could hold a credential.
                cause = str(error) if is_foreseen else "Its output has the cause."
                alert_failure(f"`{command}` failed. {cause}", home=ctx.params["home"])
            raise
