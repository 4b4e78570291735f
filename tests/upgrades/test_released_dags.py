"""Users copy dags/ and plugins/, so the released copies in released/ must keep working."""

import ast
import importlib
import inspect
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.airflow import plain_environment, write_settings
from tests.support.corpus_sites import latest_release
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


@pytest.mark.parametrize("path", sorted(RELEASED.rglob("*.py")), ids=lambda path: path.name)
def test_what_they_import_is_there_and_takes_their_arguments(path):
    nodes, imported = list(ast.walk(ast.parse(path.read_text()))), {}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("probekeeper."):
            module = importlib.__import__(node.module, fromlist=[name.name for name in node.names])
            imported |= {name.name: getattr(module, name.name) for name in node.names}
    assert imported
    for call in (node for node in nodes if isinstance(node, ast.Call)):
        name, *attributes = ast.unparse(call.func).split(".")
        if name in imported:
            called = getattr(imported[name], attributes[0]) if attributes else imported[name]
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
