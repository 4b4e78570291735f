"""Users copy dags/ and plugins/, so those of each release must keep working."""

import ast
import importlib
import inspect
import json
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.airflow import plain_environment, write_settings
from tests.support.known_sites import latest_release
from tests.support.scenes import numbered, site_page, write_list

RELEASED = Path(__file__).with_name("released")

RUN = """
import json, sys
from airflow.utils.db import initdb
initdb()
import daily, maintenance, publish, report
runs = [getattr(module, f"probekeeper_{module.__name__}") for module in (daily, publish, report, maintenance)]
json.dump([dag().test().state for dag in runs], open(sys.argv[1], "w"))
"""


def released_sources():
    for path in sorted(RELEASED.rglob("*.py")):
        yield pytest.param(path.read_text(), id=path.name)
    for path in sorted(RELEASED.parent.glob("*.tar.xz")):
        with tarfile.open(path) as archive:
            for member in archive:
                if member.name.startswith("./copied/") and member.name.endswith(".py"):
                    yield pytest.param(
                        archive.extractfile(member).read().decode(), id=f"{path.name}-{Path(member.name).name}"
                    )


@pytest.mark.parametrize("source", [*released_sources()])
def test_what_they_import_is_there_and_takes_their_arguments(source):
    nodes, imported = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("probekeeper."):
            module = importlib.__import__(node.module, fromlist=[name.name for name in node.names])
            imported |= {name.name: getattr(module, name.name) for name in node.names}
    assert imported or "from probekeeper." not in source
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name, *attributes = ast.unparse(call.func).split(".")
        if name in imported:
            called = getattr(imported[name], attributes[0]) if attributes else imported[name]
            if inspect.isclass(called) and issubclass(called, Exception):
                continue
            inspect.signature(called).bind(*call.args, **{keyword.arg: None for keyword in call.keywords})


@pytest.mark.slow
def test_they_run_a_cycle_and_publish(home, tmp_path, proxied_web):
    urls = numbered(3)
    for url in urls:
        proxied_web.serve(url, site_page(url))
    nowhere = dict.fromkeys(("misp_lists_url", "parking_services_url", "block_fingerprints_url"), "")
    write_settings(home, {"list_sources": [write_list(tmp_path / "xa.csv", urls)], **nowhere})
    environment = {
        **plain_environment(),
        "PROBEKEEPER_HOME": str(home),
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__DAGS_FOLDER": str(RELEASED / "dags"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(RELEASED / "plugins"),
        "NO_PROXY": "localhost,127.0.0.1,in-process.invalid",
    }
    command = [sys.executable, "-c", RUN, tmp_path / "states.json"]
    done = subprocess.run(command, cwd=RELEASED / "dags", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert json.loads((tmp_path / "states.json").read_text()) == ["success"] * 4, done.stdout[-3000:]
    assert latest_release(lambda key: (home / "published" / key).read_bytes(), "xa")[1] == urls
