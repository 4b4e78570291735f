"""Probes are upgraded long after their publisher, or before it. released_pull holds the first version's client."""

import importlib.util
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

from probekeeper.publish.budgets import Budget, pull_within
from probekeeper.publish.pulling import open_remote, pull
from probekeeper.publish.steps import publish, rotate_keys, signing_key
from probekeeper.workspace import Workspace
from tests.support.lists import released
from tests.support.probes import Served, StockProbe

HERE = Path(__file__).parent


def released_pull(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "probekeeper.publish.remotes", SimpleNamespace(Read=object))
        for name in ("manifest", "pulling"):
            spec = importlib.util.spec_from_file_location(
                f"probekeeper.publish.{name}", HERE / f"released_pull/{name}.py"
            )
            module = importlib.util.module_from_spec(spec)
            patch.setitem(sys.modules, spec.name, module)
            spec.loader.exec_module(module)
    return module.pull


def test_either_pull_works_before_and_after_a_released_home_gains_tuf(home, tmp_path, monkeypatch):
    home.mkdir()
    subprocess.run(["tar", "-xJf", HERE / "0.1.0.tar.xz", "-C", home], check=True)
    old_pull = released_pull(monkeypatch)
    with Workspace.open(home) as ws, Served(ws.published) as server:
        key, mirror, output = signing_key(ws).public, open_remote(server.url), tmp_path / "aq.txt"
        assert old_pull(mirror.read, key, "aq", output).is_new
        assert not pull(mirror, key, "aq", output).is_new
        assert len(pull_within(Budget.parse("5"), [mirror], key, "aq", tmp_path / "few.txt")[1]) == 5
        assert "priorities changed" in publish(ws).summary
        assert not publish(ws).is_new
        stock = StockProbe(server.url, ws.published.get("tuf/1.root.json"), tmp_path)
        assert stock.fetch("lists/aq.txt") == output.read_text() == released(ws, "lists/aq.txt")
        rotate_keys(ws, None, None)
        version = publish(ws, force=True).version
        for client in (lambda *rest: pull(mirror, *rest), lambda *rest: old_pull(mirror.read, *rest)):
            assert client(key, "aq", output).version == version
