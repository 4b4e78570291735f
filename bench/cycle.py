"""Whole cycles against thousands of sites on loopback, beside their peers. Times are wall clock, start-up included."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from bench.site_farm import hosts, site_farm
from tests.support.cli import COMMAND
from tests.support.offline import go_offline
from tests.support.services import ROOT, family_of

PARTS = ("peers", "cycle", "first", "tls", "hanging", "browser", "airflow", "commands")
RENDERED_SITES = 30


class Bench:
    def __init__(self, options, farm, folder):
        self.options, self.farm, self.folder = options, farm, folder
        self.proxied = {"HTTP_PROXY": farm.proxy, "http_proxy": farm.proxy, "PROBEKEEPER_BROWSER": "off"}
        self.urls = self.write_list("sites", [f"http://{host}/" for host in hosts(options.sites)])

    def write_list(self, name, urls):
        path = self.folder / f"{name}.txt"
        path.write_text("\n".join(urls) + "\n")
        return path

    def timed(self, name, command, env, pages_in):
        """Memory is the peak of the proportional set sizes of the process and its children, added up."""
        began, cpu, peak = time.monotonic(), children_cpu(), [0]
        with subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True) as process:
            watcher = threading.Thread(target=watch_memory, args=(process, peak), daemon=True)
            watcher.start()
            output = process.communicate()[0]
        seconds = time.monotonic() - began
        assert process.returncode == 0, output
        print(f"  {name}: {children_cpu() - cpu:.0f} CPU seconds", file=sys.stderr)
        assert pages_in(output), f"{name} got no page"
        report(name, pages_in(output), seconds, f"{peak[0] / 2**20:,.0f}")

    def run(self, name, home, urls, env, *more):
        def judged(output):
            counts = json.loads(output)
            print(f"  {name}: { {kind: count for kind, count in counts.items() if count} }", file=sys.stderr)
            return counts["captures"]

        command = [*COMMAND, "--home", self.folder / home, "run", urls, "--format", "jsonl", *more]
        self.timed(name, command, {"PROBEKEEPER_LOG_LEVEL": "warning", **env}, judged)

    def peers(self):
        python, script = self.options.peers / "bin/python", ROOT / "bench/peers.py"
        lychee = [
            python.with_name("lychee"),
            "--format",
            "json",
            "--max-concurrency",
            "200",
            "--no-progress",
            self.urls,
        ]
        self.timed("lychee, status only", lychee, self.proxied, lambda output: json.loads(output)["successful"])
        self.timed("Scrapy, only downloading", [python, script, "download", self.urls], self.proxied, int)
        bare = [sys.executable, script, "bare", self.urls]
        self.timed("Bare loop: aiohttp, gzip, text, language, words", bare, self.proxied, int)
        if not self.options.skip_trafilatura:
            self.timed("Scrapy with trafilatura", [python, script, "trafilatura", self.urls], self.proxied, int)

    def first(self):
        self.run("First cycle", "home", self.urls, self.proxied)

    def cycle(self):
        self.first()
        self.farm.edition.value += 1
        self.run("Repeat cycle, nine in ten unchanged", "home", self.urls, self.proxied, "--all")

    def tls(self):
        urls = self.write_list("tls", [f"https://{host}:{self.farm.tls_port}/" for host in hosts(self.options.sites)])
        # Every site shares one address here, which pacing by address would turn into one queue.
        direct = {"RESOLVERS": self.farm.dns, "ALLOW_PRIVATE": "true", "HOST_DELAY": "0", "BROWSER": "off"}
        env = {f"PROBEKEEPER_{name}": value for name, value in direct.items()} | {"SSL_CERT_FILE": self.farm.ca_file}
        scrapy = [self.options.peers / "bin/python", ROOT / "bench/peers.py", "download", urls]
        self.timed("Scrapy with TLS and DNS, only downloading", scrapy, {"FARM_DNS": self.farm.dns}, int)
        self.run("First cycle with TLS and DNS", "tls", urls, env)

    def hanging(self):
        urls = self.write_list("slow", [f"http://{host}/" for host in hosts(self.options.sites, "slow")])
        self.run("First cycle, 5% of hosts hanging", "slow", urls, self.proxied)

    def browser(self):
        urls = self.write_list("rendered", [f"http://{host}/" for host in hosts(RENDERED_SITES)])
        # The farm is the browser's proxy too, so the pages' own scripts can reach nothing else.
        env = {"PROBEKEEPER_BROWSER": "auto", "PROBEKEEPER_RENDER_ALL": "true", "HTTPS_PROXY": self.farm.proxy}
        self.run("First cycle, every page rendered", "rendered", urls, self.proxied | env)

    def airflow(self):
        from probekeeper.settings import Settings
        from tests.support.airflow import LocalAirflow

        defaults = {name: Settings.model_fields[name].default for name in ("host_delay", "max_visit_days")}
        with LocalAirflow(env={"HTTP_PROXY": self.farm.proxy}) as airflow:
            airflow.configure(list_sources=[self.urls], **defaults)
            began = time.monotonic()
            airflow.api.run_cycle()
            seconds = time.monotonic() - began
            visited = sum(bool(record["verdict"]) for record in airflow.cli.records("status"))
            report("First cycle under Airflow, both DAGs", visited, seconds, "")
            airflow.stop()

    def commands(self):
        home = ["--home", self.folder / "home"]
        for arguments in (["--help"], [*home, "status", "http://site1.farm-test/"]):
            times = []
            for _ in range(7):
                began = time.monotonic()
                subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)
                times.append(time.monotonic() - began)
            name = "--help" if len(arguments) == 1 else "status URL"
            print(f"| `{name}`, median of 7 | | {statistics.median(times):.2f} | | |", flush=True)


def children_cpu():
    times = os.times()
    return times.children_user + times.children_system


def watch_memory(process, peak):
    while process.returncode is None:
        with suppress(psutil.Error):
            peak[0] = max(peak[0], sum(member.memory_full_info().pss for member in family_of(process.pid)))
        time.sleep(1)


def report(name, pages, seconds, megabytes):
    print(f"| {name} | {pages:,} | {seconds:.1f} | {pages / seconds:,.0f} | {megabytes} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["peers", "cycle", "commands"], help=", ".join(PARTS))
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--sites", type=int, default=4000)
    parser.add_argument("--peers", type=Path, default=ROOT / ".tools/peers", help="what `make bench-peers` installs")
    parser.add_argument("--skip-trafilatura", action="store_true", help="the slowest peer takes minutes")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    go_offline()
    certified = hosts(options.sites) if "tls" in options.parts else ()
    with site_farm(options.corpus, certified) as farm, tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, farm, Path(folder))
        print("| Work | Pages | Seconds | Pages/s | Peak MB |\n|---|---|---|---|---|")
        for part in options.parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
