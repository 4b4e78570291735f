"""Starts Airflow's components, and ends them with everything that they started."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path

import psutil

_PR_SET_PDEATHSIG = 1


class Component:
    """One `airflow` command. It has a session of its own, so that Ctrl-C reaches only the launcher."""

    def __init__(self, arguments: list[str], folder: Path, environment: Mapping[str, str]) -> None:
        self.name = arguments[0]
        self.log = folder / "logs" / f"{self.name}.log"
        self.log.parent.mkdir(exist_ok=True)
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                # -P, or a folder named airflow in the working directory would be imported instead.
                [sys.executable, "-P", "-m", "airflow", *arguments],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=_end_with_parent,
            )
        self._family = {psutil.Process(self.process.pid)}

    def family(self) -> set[psutil.Process]:
        """Returns the live process and descendants. Call it often: an orphan is found only if it was seen before."""
        if self.process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                self._family.update(psutil.Process(self.process.pid).children(recursive=True))
        self._family = set(filter(_is_alive, self._family))
        return self._family

    def stop(self, patience: float) -> None:
        _send(self.family(), signal.SIGTERM)
        deadline = time.monotonic() + patience
        while self.family() and time.monotonic() < deadline:
            time.sleep(0.1)
        _send(self.family(), signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


def _send(processes: set[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _end_with_parent() -> None:
    """Has Linux end this process when the launcher dies, even by SIGKILL."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
