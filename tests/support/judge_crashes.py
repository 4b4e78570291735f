"""Fails any test in which the judge crashes, in this process or in one that it starts.

The judge turns a crash into the verdict `unknown`, which many tests would take for a right answer.
A test that expects one is marked `judge_crashes`.
"""

import os
import runpy
import tempfile
from pathlib import Path

import pytest

STARTUP = Path(__file__).with_name("startup")
_NOTES = pytest.StashKey()


def pytest_configure(config):
    config.addinivalue_line("markers", "judge_crashes: expects the rule judge.failed")
    notes = config.stash[_NOTES] = tempfile.NamedTemporaryFile("r", encoding="utf-8")  # noqa: SIM115
    config.add_cleanup(notes.close)
    os.environ["JUDGE_CRASHES_FILE"] = notes.name
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))
    runpy.run_path(str(STARTUP / "sitecustomize.py"))


@pytest.fixture(autouse=True)
def _no_judge_crash(request):
    yield
    crashes = request.config.stash[_NOTES].read()
    if crashes and not request.node.get_closest_marker("judge_crashes"):
        pytest.fail(f"The judge crashed:\n{crashes[:2000]}", pytrace=False)
