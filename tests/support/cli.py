"""Runs the real command: in this process, which is quick, or in one of its own."""

import asyncio
import io
import json
import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import chdir, redirect_stderr, redirect_stdout
from unittest.mock import patch

from probekeeper.cli import main

COMMAND = [sys.executable, "-m", "probekeeper"]


class Cli:
    def __init__(self, home):
        self.home = home
        self.env = {}
        # For a test of what only a fresh interpreter shows, such as its locale or its imports.
        self.own_process = False

    def environment(self, extra=None):
        return {**os.environ, "PROBEKEEPER_HOME": str(self.home), **self.env, **(extra or {})}

    def __call__(self, *arguments, expect=0, env=None, cwd=".", **options):
        arguments, env = list(map(str, arguments)), self.environment(env)
        if self.own_process or options or not _is_process_free():
            done = subprocess.run([*COMMAND, *arguments], env=env, cwd=cwd, capture_output=True, text=True, **options)
        else:
            done = _run_here(arguments, env, cwd)
        assert "Traceback" not in done.stderr and "has a bug" not in done.stderr, done.stderr
        assert done.returncode == expect, done.stderr
        return done

    def records(self, *arguments, **options):
        return [json.loads(line) for line in self(*arguments, "--format", "jsonl", **options).stdout.splitlines()]

    def start(self, *arguments, env=None, **options):
        # A test run that was started in the background would pass on its deafness to Ctrl-C.
        options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
        return subprocess.Popen([*COMMAND, *map(str, arguments)], env=self.environment(env), text=True, **options)


def _is_process_free():
    """A command takes over the environment, the streams and the event loop, so only the main thread may lend them."""
    return threading.current_thread() is threading.main_thread() and asyncio._get_running_loop() is None


def _run_here(arguments, env, cwd):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8") for _ in range(2))
    logger, code = logging.getLogger("probekeeper"), 0
    level = logger.level
    with (
        patch.dict(os.environ, env, clear=True),
        patch.object(sys, "argv", ["probekeeper", *arguments]),
        patch.multiple(logger, handlers=[], propagate=True),
        redirect_stdout(out),
        redirect_stderr(err),
        chdir(cwd),
    ):
        try:
            main()
        except SystemExit as exit:
            code = exit.code or 0
        finally:
            logger.setLevel(level)
    for stream in (out, err):
        stream.seek(0)
    return subprocess.CompletedProcess(arguments, code, out.read(), err.read())
