"""Keeps what this version stores and offers, in tests/upgrades/, for every later version to be tested against.

Run it once for each release: python -m scripts.freeze_release
"""

import inspect
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from probekeeper import __version__, api
from probekeeper.settings import Settings
from scripts.write_reference import all_commands, top_commands
from tests.support.cli import Cli
from tests.support.offline import go_offline
from tests.support.services import ROOT

QUESTIONS = (
    "status",
    "proposals",
    "decisions",
    "releases",
    "diff",
    "topics list",
    *(f"export {table}" for table in ("captures", "statuses", "lifetimes", "topics")),
    "explain http://heart-friends.example/",
)


def api_surface() -> list[str]:
    """Every function of the Python API, and each parameter with its place and default."""
    names = []
    for owner, prefix in ((api, "pk"), (api.Home, "home")):
        for name, function in inspect.getmembers(owner, inspect.isfunction):
            if function.__module__ == api.__name__ and not name.startswith("_"):
                parameters = (p for p in inspect.signature(function).parameters.values() if p.name != "self")
                names.append(f"{prefix}.{name}")
                names += [f"{prefix}.{name} {n} {p.replace(annotation=p.empty)}" for n, p in enumerate(parameters)]
    return names


def surface() -> list[str]:
    """Every command, flag, setting and function."""
    names = [*api_surface(), *(f"setting {name}" for name in Settings.model_fields)]
    for name, command in all_commands(top_commands()):
        names += [
            name,
            *(f"{name} {flag}" for parameter in command.params for flag in parameter.opts if flag[0] == "-"),
        ]
    return sorted(names)


def _without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith(".lock") else member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main() -> None:
    target = ROOT / "tests" / "upgrades" / f"{__version__}.tar.xz"
    if target.exists():
        sys.exit(f"{target} exists, and a released version never changes. Raise __version__ first.")
    go_offline()
    with tempfile.TemporaryDirectory() as folder:
        Cli(folder)("sample")
        # The sample's signing key goes along, and has signed nothing else.
        cli = Cli(Path(folder, "sample"))
        cli("stale")
        cli("backup", cli.home / "backup", "--database-only")
        answers = {question: cli.records(*question.split()) for question in QUESTIONS}
        frozen = {"answers": answers, "public_key": cli("public-key").stdout, "surface": surface()}
        (cli.home / "frozen.json").write_text(json.dumps(frozen, indent=1))
        for copied in ("dags", "plugins"):
            shutil.copytree(ROOT / copied, cli.home / "copied" / copied, ignore=shutil.ignore_patterns("__pycache__"))
        with tarfile.open(target, "w:xz") as archive:
            archive.add(cli.home, ".", filter=_without_owner)


if __name__ == "__main__":
    main()
