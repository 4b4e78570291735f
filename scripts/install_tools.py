"""Installs the programs and the model that the tests use: all that are missing, or those named as arguments.

Root gets Debian's packages. The rest goes into .tools/: from conda-forge, or unpacked from Debian's packages.
The servers of tests/lab are only ever unpacked, since installing them would start system services.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = ROOT / ".tools"
BIN = TOOLS / "bin"
MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

LAB = TOOLS / "lab"
# Naming nginx and php-cgi keeps MediaWiki from bringing Apache.
LAB_PACKAGES = [
    *("iproute2", "libnss3-tools", "nsd", "unbound", "nginx", "squid", "microsocks"),
    *("php-cli", "php-cgi", "php-sqlite3", "mediawiki"),
]
# pywb imports pkg_resources, which later setuptools lack.
PYWB = ["pywb==2.9.1", "setuptools<81"]
PYWB_PYTHON = ">=3.9,<3.13"

# Run in a throwaway environment, where no conda client is installed.
RATTLER = "py-rattler==0.28.0"
FETCH_MICROMAMBA = """
import asyncio, os, sys, rattler
async def fetch():
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, sys.argv[1], show_progress=False)
asyncio.run(fetch())
os._exit(0)  # rattler's threads can crash the interpreter as it shuts down.
"""


@dataclass(frozen=True)
class Tool:
    programs: tuple[str, ...]  # Any one will do. The packages hold the first.
    debian: str | None = None
    conda: str | None = None

    def is_installed(self) -> bool:
        folders = [BIN, *os.get_exec_path(), *Path("/usr/lib/postgresql").glob("*/bin")]
        if self.programs == ("docker-compose",):
            folders = [BIN]  # The system's may be version 1, which cannot read our file.
        return any(shutil.which(program, path=folder) for program in self.programs for folder in folders)


KNOWN = {
    "chromium": Tool(
        ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"), debian="chromium-headless-shell"
    ),
    "minisign": Tool(("minisign",), debian="minisign"),
    "postgresql": Tool(("initdb",), debian="postgresql", conda="postgresql"),
    "redis": Tool(("redis-server",), debian="redis-server", conda="redis-server"),
    "seaweedfs": Tool(("weed",), conda="seaweedfs=4.18"),
    "docker-compose": Tool(("docker-compose",), conda="docker-compose"),
    "actionlint": Tool(("actionlint",), conda="actionlint"),
}


def succeeds(*command: str | Path) -> bool:
    """Runs quietly, and shows the output only of what fails."""
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    done = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        print((done.stdout + done.stderr)[-2000:], file=sys.stderr)
    return done.returncode == 0


def install_from_debian(tools: list[Tool]) -> None:
    packages = [tool.debian for tool in tools if tool.debian]
    if packages and os.geteuid() == 0 and shutil.which("apt-get"):
        succeeds("apt-get", "update")
        # One at a time, since a derivative of Debian may lack some.
        for package in packages:
            succeeds("apt-get", "install", "--yes", "--no-install-recommends", package)


def find_micromamba() -> str | None:
    prefix = TOOLS / "micromamba"
    if not (shutil.which("micromamba") or (prefix / "bin" / "micromamba").exists()):
        with tempfile.TemporaryDirectory() as folder:
            if succeeds(sys.executable, "-m", "pip", "install", "--target", folder, RATTLER):
                succeeds("env", f"PYTHONPATH={folder}", sys.executable, "-c", FETCH_MICROMAMBA, prefix)
    return shutil.which("micromamba") or shutil.which("micromamba", path=prefix / "bin")


def install_from_conda(tools: list[Tool]) -> None:
    wanted = {tool.programs[0]: tool.conda for tool in tools if tool.conda}
    if not wanted or not (micromamba := find_micromamba()):
        return
    prefix = TOOLS / "conda"
    verb = "install" if (prefix / "conda-meta").is_dir() else "create"
    if succeeds(micromamba, verb, "--yes", "-p", prefix, "--override-channels", "-c", "conda-forge", *wanted.values()):
        for program in wanted:
            (BIN / program).unlink(missing_ok=True)
            (BIN / program).symlink_to(Path("..", "conda", "bin", program))


def unpack(groups: list[list[str]], tree: Path) -> bool:
    """Extracts each group of Debian's packages, with whatever it needs that the system lacks. True if all came."""
    tree.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for part in ("lists", "archives"):
            Path(folder, part, "partial").mkdir(parents=True)
        apt = ["apt-get", f"-oDir::State::lists={folder}/lists", f"-oDir::Cache={folder}", "-oDebug::NoLocking=1"]
        succeeds(*apt, "update")
        download = [*apt, "install", "--yes", "--no-install-recommends", "--download-only", "--reinstall"]
        results = [succeeds(*download, *packages) for packages in groups]
        results += [succeeds("dpkg-deb", "--extract", file, tree) for file in Path(folder, "archives").glob("*.deb")]
    return all(results)


def unpack_from_debian(tools: list[Tool]) -> None:
    """Without root: unpacks each tool's package, and runs it from .tools/."""
    wanted = {tool.programs[0]: tool.debian for tool in tools if tool.debian and not tool.conda}
    if not wanted or not shutil.which("apt-get"):
        return
    tree = TOOLS / "debian"
    unpack([[package] for package in wanted.values()], tree)
    libraries = shlex.quote(":".join(map(str, [*tree.glob("usr/lib/*-linux-*"), *tree.glob("lib/*-linux-*")])))
    for program in wanted:
        # Chromium's own script in usr/bin knows only its system-wide place.
        for path in (tree / "usr/lib/chromium" / program, tree / "usr/bin" / program):
            if path.exists():
                script = f'#!/bin/sh\nLD_LIBRARY_PATH={libraries} exec {shlex.quote(str(path))} "$@"\n'
                (BIN / program).write_text(script)
                (BIN / program).chmod(0o755)
                break


def install_lab() -> bool:
    """Puts the lab's servers into .tools/lab. pywb gets an environment of its own, as its pins clash with ours."""
    receipt, contents = LAB / "installed", " ".join(LAB_PACKAGES + PYWB)
    if receipt.exists() and receipt.read_text() == contents:
        return True
    if not shutil.which("apt-get"):
        return False
    print("Installing the lab's servers ...", file=sys.stderr)
    shutil.rmtree(LAB, ignore_errors=True)
    uv = [sys.executable, "-m", "uv"]
    python = LAB / "pywb" / "bin" / "python"
    installed = (
        unpack([LAB_PACKAGES], LAB / "debian")
        and succeeds(*uv, "venv", "--no-project", "--python", PYWB_PYTHON, LAB / "pywb")
        # uv is many times quicker, but only pip reads the mirrors and certificates in pip.conf.
        and (
            succeeds(*uv, "pip", "install", "--compile-bytecode", "--python", python, *PYWB)
            or succeeds(sys.executable, "-m", "pip", "--python", python, "install", *PYWB)
        )
    )
    if installed:
        receipt.write_text(contents)
    return installed


def fetch_model() -> None:
    link = TOOLS / "model"
    if (link / "model.safetensors").exists():
        return
    from huggingface_hub import snapshot_download

    print(f"Fetching {MODEL} (470 MB) ...", file=sys.stderr)
    try:
        folder = snapshot_download(MODEL, allow_patterns=["config.json", "tokenizer*.json", "model.safetensors"])
    except Exception as error:
        print(f"Cannot fetch the model, so the tests that need it will be skipped: {error}", file=sys.stderr)
        return
    link.unlink(missing_ok=True)
    link.symlink_to(folder)


def main(names: list[str]) -> None:
    def missing() -> dict[str, Tool]:
        return {name: KNOWN[name] for name in names or KNOWN if name != "lab" and not KNOWN[name].is_installed()}

    BIN.mkdir(parents=True, exist_ok=True)
    if missing():
        print(f"Installing {', '.join(missing())} ...", file=sys.stderr)
        for install in (install_from_debian, install_from_conda, unpack_from_debian):
            install(list(missing().values()))
    if not names:
        fetch_model()
    if (not names or "lab" in names) and not install_lab():
        advice = "Could not install the lab's servers, which need apt-get and PyPI. The tests in tests/lab are skipped."
        if names:
            sys.exit(advice)
        print(advice, file=sys.stderr)
    if missing():
        advice = f"Could not install {', '.join(missing())}. Use your system's package manager, or install micromamba."
        if names:
            sys.exit(advice)
        print(f"{advice} Until then, the tests that need them are skipped.", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1:])
