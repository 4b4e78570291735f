import subprocess
import sys
from pathlib import Path

import pytest

SUITE = """
import subprocess, sys, pytest

CRASH = '''
import logging
from probekeeper.verdicts.judge import Judge
from tests.support.answers import NEWS, answer, visit
logging.getLogger("probekeeper").setLevel("ERROR")
assert Judge().assess(visit(answer(NEWS)), "no baseline").judgement.rule == "judge.failed"
'''

def test_here():
    exec(CRASH)

def test_in_another_process():
    subprocess.run([sys.executable, "-c", CRASH], check=True, capture_output=True)

@pytest.mark.judge_crashes
def test_expected():
    exec(CRASH)

def test_after_them():
    pass
"""


@pytest.mark.slow
def test_a_crash_of_the_judge_fails_the_tests_that_do_not_expect_it(tmp_path):
    (tmp_path / "test_suite.py").write_text(SUITE)
    command = [sys.executable, "-m", "pytest", "-p", "tests.support.judge_crashes", "-rE", tmp_path]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    failed = [line.partition("::")[2].split()[0] for line in done.stdout.splitlines() if line.startswith("ERROR ")]
    assert failed == ["test_here", "test_in_another_process"], done.stdout
    assert "4 passed" in done.stdout
