"""Starts a lab, runs commands in it, and ends it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil

from tests.lab.archive import add_archive
from tests.lab.model import SILENT, Archived, Site, Zone
from tests.lab.names import add_dns
from tests.lab.plan import TOOLS, Plan, server_environment
from tests.lab.proxies import add_proxies
from tests.lab.sites import add_sites
from tests.lab.wiki import add_wiki, wiki_sites

_AS_ROOT = ["--map-root-user"] if os.geteuid() else []
_UNSHARE = ["unshare", *_AS_ROOT, "--net", "--mount", "--pid", "--kill-child", "--mount-proc"]


def why_no_lab():
    if not (TOOLS / "installed").exists():
        return "needs the lab's servers: run `make tools` on Debian"
    if not shutil.which("unshare"):
        return "needs unshare, from Linux's util-linux"
    trial = [*_UNSHARE, "sh", "-c", "ip link set lo up && ip address add ::2 dev lo && unshare --map-user=1 true"]
    done = subprocess.run(trial, env=server_environment(), capture_output=True, text=True)
    return f"needs network and user namespaces, with IPv6: {done.stderr.strip()}" if done.returncode else None


class Lab:
    def __init__(self, folder, parts):
        self.folder = folder
        self._write_plan(parts)
        self._environment = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(folder / "user")}
        # The shell is process 1 there, and reaps orphans.
        command = [
            *_UNSHARE,
            "sh",
            "-c",
            '"$@"; exit',
            "lab",
            sys.executable,
            "-I",
            Path(__file__).parent / "inside.py",
        ]
        with (folder / "lab.log").open("w") as log:
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                env=self._environment | server_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def __enter__(self):
        try:
            self._read()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_error):
        started = psutil.Process(self._process.pid).children(recursive=True)
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()
        left = psutil.wait_procs(started, timeout=10)[1]
        assert not left, f"These outlived the lab: {left}"

    def run(self, *command, **variables):
        """Runs a command in the lab with none of this process's settings, and returns its CompletedProcess."""
        print(
            json.dumps([list(map(str, command)), self._environment | variables]), file=self._process.stdin, flush=True
        )
        return subprocess.CompletedProcess(command, *self._read())

    def probekeeper(self, home, *arguments, **variables):
        """Returns the records of a command that must succeed."""
        program = Path(sys.executable).with_name("probekeeper")
        done = self.run(program, "--home", home, *arguments, "--format", "jsonl", **variables)
        print(done.stderr, file=sys.stderr)
        assert done.returncode == 0, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    def cycle(self, home, categories, *arguments, **variables):
        """Runs a cycle over a list of URLs with their categories, and returns each URL's status record."""
        rows = [f"{url},{category},,2021-01-15,," for url, category in categories.items()]
        listed = home / "xx.csv"
        home.mkdir(exist_ok=True)
        listed.write_text("\n".join(["url,category_code,category_description,date_added,source,notes", *rows, ""]))
        self.probekeeper(home, "run", listed, *arguments, **variables)
        return {record["url"]: record for record in self.probekeeper(home, "status")}

    def log(self, server):
        return (self.folder / f"{server}.log").read_text()

    def _read(self):
        line = self._process.stdout.readline()
        assert line, f"The lab stopped:\n{self.log('lab')}"
        return json.loads(line)

    def _write_plan(self, parts):
        plan = Plan(self.folder)
        add_wiki(plan)
        add_archive(plan, [part for part in parts if isinstance(part, Archived)])
        add_proxies(plan)
        hosts = add_sites(plan, [part for part in parts if isinstance(part, Site)] + wiki_sites())
        add_dns(plan, [part for part in parts if isinstance(part, Zone)], hosts)
        outer = {kind: str(Path(f"/proc/self/ns/{kind}").readlink()) for kind in ("net", "mnt", "pid")}
        written = vars(plan) | {"addresses": sorted(plan.addresses), "silent": SILENT, "outer_namespaces": outer}
        plan.write("plan.json", json.dumps(written, default=str, indent=1))
