"""Runs a cycle's shards side by side on this machine: one here, the others each in a process.

A worker reads its orders from standard input, and stops, keeping what it has fetched, when that closes. So it ends
with its parent however the parent ends. It writes a dot for each visit, and then any error.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from probekeeper.cycle.daily import Plan, due_urls, snapshot_shard
from probekeeper.errors import ProbekeeperError
from probekeeper.logs import configure_logging, describe_bug
from probekeeper.progress import progress
from probekeeper.workspace import Workspace

_SECONDS_TO_STOP = 5
_VISIT = b"."


class Workers:
    def __init__(self, ws: Workspace) -> None:
        self._ws = ws
        self._processes: list[subprocess.Popen[bytes]] = []

    def start(self, plan: Plan) -> None:
        """Starts the workers early, so that they load their code while the guard's sample is visited."""
        for shard in range(1, plan.shards):
            # In a session of its own, a worker is not hit by the terminal's Ctrl-C in the middle of a write.
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                start_new_session=True,
            )
            self._processes.append(process)
            _send(process, (self._ws, plan, shard))

    def run(self, plan: Plan) -> None:
        errors: list[str] = []
        with progress("Visiting", len(due_urls(self._ws, plan.cycle_id))) as advance:
            listeners = [
                threading.Thread(target=_listen, args=(process, advance, errors), daemon=True)
                for process in self._processes
            ]
            for process, listener in zip(self._processes, listeners, strict=True):
                _send(process, "go")
                listener.start()
            snapshot_shard(self._ws, plan.cycle_id, 0, plan.shards, lambda: advance(1))
            for listener in listeners:
                listener.join()
        if errors:
            raise ProbekeeperError(errors[0])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        for process in self._processes:
            assert process.stdin
            process.stdin.close()
        for process in self._processes:
            with process:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_SECONDS_TO_STOP)
                process.kill()


def _send(process: subprocess.Popen[bytes], order: object) -> None:
    assert process.stdin
    # A worker that has died is reported by its listener.
    with suppress(BrokenPipeError):
        process.stdin.write(pickle.dumps(order))


def _listen(process: subprocess.Popen[bytes], advance: Callable[[int], None], errors: list[str]) -> None:
    assert process.stdout
    said = b""
    with suppress(ValueError):
        while piece := process.stdout.read(4096):
            text = piece if said else piece.lstrip(_VISIT)
            advance(len(piece) - len(text))
            said += text
    if code := process.wait():
        lost = f"A worker ended with code {code}. What it finished is kept: run again to go on."
        errors.append(said.decode(errors="replace") or lost)


def _work() -> None:
    ws, plan, shard = pickle.load(sys.stdin.buffer)
    configure_logging(ws.settings)
    pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_interrupt_when_input_closes, daemon=True).start()
    with ws:
        snapshot_shard(ws, plan.cycle_id, shard, plan.shards, lambda: _write_to_parent(_VISIT))


def _write_to_parent(data: bytes) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), data)


def _interrupt_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    # The parent says why the cycle ends. The interrupt may land anywhere, even in the handling of our own error.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    os.kill(os.getpid(), signal.SIGINT)


if __name__ == "__main__":
    try:
        _work()
    except (KeyboardInterrupt, EOFError):
        sys.exit(128 + signal.SIGINT)
    except Exception as error:
        _write_to_parent(
            (str(error) if isinstance(error, ProbekeeperError) else describe_bug(error)).encode(errors="replace")
        )
        sys.exit(1)
