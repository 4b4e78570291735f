"""Writes docs/settings.md and docs/commands.md from the code. A test fails if they are out of date."""

import inspect
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from typer.core import TyperGroup
from typer.main import get_command

from probekeeper.cli import app
from probekeeper.cli.common import by_heading
from probekeeper.settings import Settings

DOCS = Path(__file__).resolve().parents[1] / "docs"
GENERATED = "<!-- Written by `make docs` from the code. -->"

SETTINGS_HEAD = f"""# Settings

{GENERATED}

No setting is required, and most people need only those in the first table.

Settings come from `probekeeper.toml` in the home, which is `--home`, `PROBEKEEPER_HOME` or `./.probekeeper`. Each is
also a variable, which wins: `host_delay` is `PROBEKEEPER_HOST_DELAY`, and `deny` for the list `ir` is
`PROBEKEEPER_LISTS__IR__DENY`. A variable gives an array as `a,b` and an empty one as `[]`. Relative paths start at the
home. An unknown name in the file is refused, and so is a variable that nearly names a setting.

```toml
contact = "ops@example.org"
published = "s3://lists"

[lists.ir]
deny = [".il"]
auto_retire = ["gone"]
```
"""

MOST_NEEDED = ("list_sources", "contact", "published", "deny", "auto_retire", "searxng_url", "webhook_url")

COMMANDS_HEAD = f"""# Commands

{GENERATED}

Data goes to standard output; progress, warnings and errors go to standard error. The exit code is 0 for success
(whatever the verdicts), 1 for an error, 2 for wrong usage and 130 after Ctrl-C. Every command takes `--home`. Where
`--format` is not described, it takes `text`, `jsonl`, `json` or `csv`; keys may be added to those records, but are
never taken away.
"""


def settings_page() -> str:
    lines = [SETTINGS_HEAD, *_settings_table("Start here", MOST_NEEDED)]
    for group in Settings.__mro__[1:]:
        names = list(vars(group).get("__annotations__", ())) if group.__module__.startswith("probekeeper") else []
        if names:
            lines += _settings_table(str(group.__doc__), names)
    return "\n".join(lines)


def _settings_table(heading: str, names: Iterable[str]) -> list[str]:
    lines = [f"## {heading}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
    for name in names:
        field = Settings.model_fields[name]
        default = "" if field.default in (None, ()) else f"`{json.dumps(field.default)}`"
        lines.append(f"| `{name}` | {default} | {field.description} |")
    return [*lines, ""]


def all_commands(commands: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, command in commands.items():
        if isinstance(command, TyperGroup):
            yield from all_commands(dict(command.commands), f"{name} ")
        else:
            yield prefix + name, command


def top_commands() -> dict[str, Any]:
    return dict(get_command(app).commands)  # type: ignore[attr-defined]


def commands_page() -> str:
    lines = [COMMANDS_HEAD]
    for heading, commands in by_heading(top_commands()).items():
        lines += [f"## {heading}", ""]
        for name, command in all_commands(commands):
            text, _, example = inspect.cleandoc(command.help).partition("Example: ")
            usage = " ".join([name, *map(_usage, command.params)])
            lines += [f"### `{usage}`", "", f"{' '.join(text.split())} Example: `{example.strip()}`", ""]
            explained = [p for p in command.params if p.help and p.help != "How to print the records."]
            lines += [f"- `{_name(parameter)}`: {parameter.help}" for parameter in explained] + [""] * bool(explained)
    return "\n".join(lines)


def _name(parameter: Any) -> str:
    if parameter.param_type_name == "option":
        return parameter.opts[0]
    return (parameter.metavar or parameter.name).upper().removesuffix("...")


def _usage(parameter: Any) -> str:
    text = _name(parameter) + "..." * (parameter.nargs == -1)
    return text if parameter.required else f"[{text}]"


PAGES = {"settings.md": settings_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page(), "utf-8")
