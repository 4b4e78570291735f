"""Progress of long work, on standard error: a bar on a terminal, otherwise a log line now and then."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 10


# Is told what is being done, how many items are finished, and of how many.
Watcher = Callable[[str, int, int | None], object]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Tells the watcher of all the progress that is shown inside."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with the number of items just finished."""
    with _shown(label, total) as show:
        done, watcher = 0, _watcher.get()

        def advance(count: int) -> None:
            nonlocal done
            done += count
            show(count)
            if watcher:
                watcher(label, done, total)

        advance(0)
        yield advance


@contextmanager
def _shown(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda count: bar.advance(task, count)
        return

    done, last_line = 0, time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, last_line
        done += count
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            log.info("%s: %s%s", label, f"{done:,}", f" of {total:,}" if total else "")

    yield advance
