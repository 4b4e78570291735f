"""Lets questions to slow services overlap in time."""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from typing import TypeVar

from probekeeper.errors import ServiceError

_Item = TypeVar("_Item")


def overlapped(jobs: Sequence[Iterator[_Item]], at_once: int) -> Iterator[_Item]:
    """Runs generators in threads, and yields their items as they come.

    A ServiceError ends only its own job. The first is raised when all the others have finished.
    """
    waiting, stopping = deque(jobs), threading.Event()
    # An item in a tuple, an error, or None for the end of a job.
    results: SimpleQueue[tuple[_Item] | BaseException | None] = SimpleQueue()

    def run(job: Iterator[_Item]) -> None:
        try:
            for item in job:
                results.put((item,))
                if stopping.is_set():
                    break
        except BaseException as error:
            results.put(error)
        results.put(None)

    def work() -> None:
        with suppress(IndexError):
            while not stopping.is_set():
                run(waiting.popleft())

    # Daemons, so that Ctrl-C does not wait for a slow reply.
    for _ in range(min(at_once, len(jobs))):
        threading.Thread(target=work, daemon=True).start()
    failure = None
    try:
        for _ in jobs:
            while (result := results.get()) is not None:
                if isinstance(result, ServiceError):
                    failure = failure or result
                elif isinstance(result, BaseException):
                    raise result
                else:
                    yield result[0]
    finally:
        stopping.set()
    if failure:
        raise failure
