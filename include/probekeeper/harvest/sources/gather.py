"""Opens the sources and asks them all at once, so that one that is slow or broken holds up no other."""

import logging
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import import_module

from probekeeper.errors import InputError, ServiceError
from probekeeper.harvest.sources.base import Hit, Query, Source
from probekeeper.progress import progress
from probekeeper.services.client import BudgetSpentError, ServiceDownError
from probekeeper.settings.groups import HARVEST_SOURCES
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

# A source that fails this many queries in a row is not asked the rest.
MAX_FAILED_QUERIES = 5


@dataclass(slots=True)
class Gathered:
    # Every query has an entry: its hits in the order of the sources, each source's best first.
    hits: dict[Query, list[Hit]] = field(default_factory=dict)
    # The first failure of each source that had one.
    failures: dict[str, str] = field(default_factory=dict)
    # The queries that some source answered in full, if only with nothing.
    answered: set[Query] = field(default_factory=set)

    def add(self, other: "Gathered") -> None:
        for query, hits in other.hits.items():
            self.hits.setdefault(query, []).extend(hits)
        self.failures = other.failures | self.failures
        self.answered |= other.answered


def source_names(*kinds: str) -> list[str]:
    return [name for name, kind in HARVEST_SOURCES.items() if kind in kinds]


def open_sources(ws: Workspace, only: Collection[str] | None = None) -> list[Source]:
    """Opens the sources that are turned on, by default those that take words. Each has a budget: open it once a run."""
    opened = (
        import_module(f"{__package__}.{name}").open_source(ws)
        for name in (source_names("file", "index", "web") if only is None else only)
        if name in ws.settings.harvest_sources
    )
    return [source for source in opened if source]


def gather(sources: Sequence[Source], queries: Iterable[Query]) -> Gathered:
    """Asks each source the queries in order until its budget is spent, so put the most useful first."""
    gathered = Gathered({query: [] for query in queries})
    asked = list(gathered.hits)
    if not sources or not asked:
        return gathered
    interrupted = threading.Event()
    with progress("Searching", len(sources) * len(asked)) as advance, ThreadPoolExecutor(len(sources)) as pool:
        try:
            parts = list(pool.map(lambda source: _ask(source, asked, advance, interrupted), sources))
        finally:
            interrupted.set()
    for part in parts:
        gathered.add(part)
    return gathered


def _ask(
    source: Source, queries: Sequence[Query], advance: Callable[[int], None], interrupted: threading.Event
) -> Gathered:
    part, failed_in_a_row = Gathered(), 0
    for query in queries:
        if interrupted.is_set() or failed_in_a_row >= MAX_FAILED_QUERIES:
            break
        by_url: dict[str, Hit] = {}
        try:
            for hit in source.search(query):
                by_url.setdefault(hit.url, hit)
        except BudgetSpentError as error:
            log.info("%s", error)
            break
        except (ServiceError, InputError) as error:
            if source.name not in part.failures:
                part.failures[source.name] = str(error)
                log.warning("%s", error)
            if isinstance(error, ServiceDownError | InputError):
                break
            failed_in_a_row += 1
        # A reply of a shape that its source does not foresee must not cost the others their results.
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            part.failures.setdefault(source.name, f"{source.name} gave an answer that cannot be read ({error!r}).")
            log.warning("%s", part.failures[source.name])
            failed_in_a_row += 1
        else:
            failed_in_a_row = 0
            part.answered.add(query)
        finally:
            # The pages that came before a failure still count.
            part.hits[query] = list(by_url.values())
            advance(1)
    return part
