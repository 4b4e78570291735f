"""Installs a wheel of this checkout into a clean environment elsewhere, and tries the product from there.

python -m scripts.check_wheel [--python python3.13] [--git] [--unpinned]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter, Retry

from tests.support.airflow import QUICK_AIRFLOW, plain_environment
from tests.support.airflow_api import AirflowApi
from tests.support.known_sites import latest_release
from tests.support.offline import offline_variables
from tests.support.scenes import write_list
from tests.support.services import HOST, ROOT, free_port, wait_for
from tests.support.web import Web

UV = Path(sys.executable).with_name("uv")
URL = "http://news.example/"


def build(folder: Path, from_git: bool) -> str:
    """Returns the URL to install from."""
    if from_git:
        return f"git+{ROOT.as_uri()}"
    # By way of a source archive, so that a file missing from either is noticed.
    options = ["--quiet", "--no-build-isolation", "--python", sys.executable]
    subprocess.run([UV, "build", *options, "--out-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl")).as_uri()


def install(venv: Path, requirement: str, pinned: bool) -> None:
    constraints = ["--constraint", str(ROOT / "requirements.txt")] if pinned else []
    subprocess.run([UV, "pip", "install", "--quiet", "--python", venv, *constraints, requirement], check=True)


class Installed:
    def __init__(self, command: Path, folder: Path, web: Web) -> None:
        self.command, self.folder, self.home = command, folder, folder / "home"
        self.environment = {
            **{name: text for name, text in plain_environment().items() if not name.lower().endswith("_proxy")},
            **offline_variables(),
            **web.env,
            **QUICK_AIRFLOW,
            "PROBEKEEPER_HOME": str(self.home),
            "PROBEKEEPER_BROWSER": "off",
        }
        self.environment.pop("PYTHONPATH", None)

    def run(self, *arguments: str | Path) -> None:
        subprocess.run([self.command, *arguments], cwd=self.folder, env=self.environment, check=True)

    @contextmanager
    def serving(self, command: str, ready: str) -> Iterator[tuple[str, str]]:
        """Yields the server's address and what it has printed, once that holds `ready`."""
        port, log = free_port(), self.folder / f"{command}.log"
        with log.open("w") as output:
            arguments: list[str | Path] = [self.command, command, "--port", str(port)]
            process = subprocess.Popen(arguments, cwd=self.folder, env=self.environment, stdout=output, stderr=output)
        try:
            wait_for(lambda: process.poll() is not None or ready in log.read_text(), f"`{command}` to start", 600)
            assert process.poll() is None, log.read_text()
            yield f"http://{HOST}:{port}", log.read_text()
        finally:
            process.terminate()
            process.wait(120)


def check_cycle(product: Installed) -> None:
    product.run("run", write_list(product.folder / "xx.csv", [URL]))
    assert latest_release(lambda key: (product.home / "published" / key).read_bytes())[1] == [URL]
    product.run("report")
    product.run("sample")
    product.run("metrics")


def check_review_app(product: Installed) -> None:
    with product.serving("serve", "http://") as (address, printed):
        link = next(word for word in printed.split() if word.startswith(address))
        session = requests.Session()
        session.mount("http://", HTTPAdapter(max_retries=Retry(connect=8, backoff_factor=0.2)))
        session.get(link, timeout=60).raise_for_status()
        page = session.get(address, timeout=60)
        assert page.ok and "xx" in page.text, f"{page.status_code} {page.text[:500]}"


def check_dags_and_plugin(product: Installed) -> None:
    with product.serving("airflow", "Password:") as (address, _printed):
        password = json.loads((product.home / "airflow" / "passwords.json").read_text())["admin"]
        api = AirflowApi(address, "admin", password)
        api.wait_for_dags()
        assert all(dag["fileloc"].startswith(str(product.folder)) for dag in api.get("dags")["dags"])
        api.await_triggers()
        api.run_cycle(visit_all=True)

        assert api.get("plugins/importErrors")["import_errors"] == []
        apps = [app for plugin in api.get("plugins")["plugins"] for app in plugin["fastapi_apps"]]
        assert apps, "No plugin mounts the review app."
        page = api.session.get(f"{address}{apps[0]['url_prefix']}/", cookies={"_token": api.token}, timeout=60)
        assert page.ok and "xx" in page.text, f"{page.status_code} {page.text[:500]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default=sys.executable, help="the Python to install for")
    parser.add_argument("--git", action="store_true", help="install the last commit by its git URL, not a wheel")
    parser.add_argument("--unpinned", action="store_true", help="take the newest dependencies, as pip would")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="pk-wheel-") as name, Web() as web:
        folder = Path(name).resolve()
        os.chdir(folder)
        source, venv = build(folder, options.git), folder / "venv"
        subprocess.run([UV, "venv", "--quiet", "--no-python-downloads", "--python", options.python, venv], check=True)
        web.serve(URL, f"<title>Town news</title><p>{'The council met again today. ' * 30}")
        product = Installed(venv / "bin" / "probekeeper", folder, web)
        # Without the extra first: Airflow's own requirements could hide one that the package forgets to name.
        for extra, checks in (("", [check_cycle, check_review_app]), ("[airflow]", [check_dags_and_plugin])):
            install(venv, f"probekeeper{extra} @ {source}", not options.unpinned)
            for check in checks:
                check(product)
                print(f"passed: {check.__name__}")


if __name__ == "__main__":
    main()
