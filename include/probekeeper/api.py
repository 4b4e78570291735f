"""The read-only Python API. Each function imports the slow modules that it needs."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, Self

from probekeeper.capture.snapshot import Response, Snapshot
from probekeeper.errors import InputError
from probekeeper.lists.arguments import Targets, read_targets
from probekeeper.lists.cleaning import clean_url
from probekeeper.lists.sources import read_lists
from probekeeper.store.migrations import read_only_database
from probekeeper.workspace import DATABASE_FILE, Workspace

if TYPE_CHECKING:
    from probekeeper.visits.results import Result

_Location = str | os.PathLike[str]


class Record(dict[str, Any]):
    """A frozen dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"This record has no {name}. It has {', '.join(self)}.")
        return self[name]

    def __dir__(self) -> list[str]:
        return [*self, *super().__dir__()]

    def __reduce__(self) -> tuple[Any, ...]:
        return Record, (dict(self),), vars(self)

    def _refuse(self, *_arguments: Any, **_keywords: Any) -> NoReturn:
        raise _FrozenError("A record cannot be changed. dict(record) gives a copy that can.")

    __setattr__ = __delattr__ = __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse


class _FrozenError(InputError, AttributeError, TypeError):
    """Is also what a frozen dataclass and a read-only mapping raise."""


_Records = list[Record]


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error}. Check the path, permissions and disk space.") from error


@_plain_errors()
def check(urls: _Location | Iterable[_Location]) -> list[Record]:
    """Fetches and judges URLs, host names or list files, and keeps nothing."""
    from probekeeper.visits.results import fetched_records

    return [_frozen(result) for result in fetched_records(Workspace.open(), _targets(urls))]


@_plain_errors()
def check_archive(path: _Location, urls: _Location | Iterable[_Location] | None = None) -> list[Record]:
    """Judges the captures in a WARC, ARC or WACZ file, each against its URL's earlier ones."""
    from probekeeper.visits.results import archive_records

    wanted = None if urls is None else _targets(urls)
    return [_frozen(result) for result in archive_records(Workspace.open(), Path(path).expanduser(), wanted)]


@_plain_errors()
def judge(
    url: str,
    body: str | bytes,
    status: int = 200,
    headers: Mapping[str, str] = {},
    earlier: str | bytes | Record | None = None,
) -> Record:
    """Judges one response, offline. `earlier` is a body, or a result of `judge`, `check` or `check_archive`."""
    from probekeeper.verdicts.refreshing import load_judge
    from probekeeper.visits.checking import Visit
    from probekeeper.visits.results import Result

    ws = Workspace.open()
    snapshot, assess = _snapshot(ws, url, body, status, headers), load_judge(ws).assess
    if isinstance(earlier, Record) and "_baseline" in vars(earlier):
        baseline = earlier._baseline
    elif isinstance(earlier, str | bytes):
        baseline = assess(_snapshot(ws, url, earlier, 200, {})).baseline
    elif earlier is None:
        baseline = None
    else:
        raise InputError("earlier must be an earlier body, or a result of judge, check or check_archive.")
    judgement, reading, baseline = assess(snapshot, baseline)
    return _frozen(Result(Visit(snapshot, reading, judgement, baseline), url))


@_plain_errors()
def read_list(path: _Location) -> Record:
    """Reads one list file as `import` would, and returns its `name`, `rows` and `problems`."""
    with tempfile.TemporaryDirectory() as cache:
        found, *others = read_lists([str(path)], Path(cache))
    if others:
        raise InputError(f"{path} holds {len(others) + 1} lists. Name one file.")
    rows, problems = ([Record(asdict(item)) for item in items] for items in (found.rows, found.problems))
    return Record(name=found.name, rows=rows, problems=problems)


@_plain_errors()
def open(home: _Location | None = None) -> "Home":
    """Opens a home for reading. The default is the commands' own."""
    return Home(Workspace.open(Path(home) if home else None))


class Home:
    """What the cycles of one home have found."""

    def __init__(self, ws: Workspace) -> None:
        self._ws, self._stack = ws, ExitStack()
        url = ws.settings.database_url
        address = url.get_secret_value() if url else f"sqlite:///{ws.settings.home / DATABASE_FILE}"
        ws.db = self._stack.enter_context(read_only_database(address))
        self._is_open = True

    def statuses(self, list: str | None = None) -> _Records:
        """Returns each listed or retired URL's status, as `probekeeper status` does."""
        from probekeeper.curation.lookups import statuses, url_ids

        return [*map(Record, statuses(self._open(), url_ids(self._open(), (), list)))]

    def captures(self, url: str) -> _Records:
        """Returns a URL's captures, oldest first, as `probekeeper explain` does."""
        from probekeeper.curation.lookups import timeline_with_gists, url_ids

        return [*map(Record, timeline_with_gists(self._open(), url_ids(self._open(), [url])[0]))]

    def lifetimes(self, list: str | None = None) -> _Records:
        """Returns how long each row was watched and whether it died, as `probekeeper export lifetimes` does."""
        from probekeeper.reports.tidy import tidy_table

        return [*map(Record, tidy_table(self._open(), "lifetimes", list))]

    def scorecard(self) -> _Records:
        """Returns each list's scores, as `probekeeper report --format jsonl` does."""
        from probekeeper.reports.steps import make_report
        from probekeeper.reports.tidy import list_records

        return [*map(Record, list_records(make_report(self._open())))]

    def close(self) -> None:
        self._is_open = False
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def _open(self) -> Workspace:
        if not self._is_open:
            raise InputError("This home is closed. Read it inside the `with` block, or open it again.")
        return self._ws


def _targets(urls: _Location | Iterable[_Location]) -> Targets:
    targets = read_targets(map(str, [urls] if isinstance(urls, str | os.PathLike) else urls))
    if targets.refused:
        raise InputError(" ".join(targets.refused))
    return targets


def _frozen(result: "Result") -> Record:
    record = Record(result)
    vars(record)["_baseline"] = result.baseline
    return record


def _snapshot(ws: Workspace, url: str, body: str | bytes, status: int, headers: Mapping[str, str]) -> Snapshot:
    if not (isinstance(url, str) and isinstance(body, str | bytes | bytearray) and status in range(100, 1000)):
        raise InputError("judge needs a URL as text, a body as text or bytes, and an HTTP status such as 200.")
    given = {"content-type": "text/html"} | {name.lower(): str(value) for name, value in dict(headers or {}).items()}
    if isinstance(body, str):
        # Text is already decoded, whatever its headers and tags declare.
        body = body.encode(errors="replace")
        given["content-type"] = f"{given['content-type'].partition(';')[0]}; charset=utf-8"
    url = clean_url(url)
    return Snapshot(url, ws.now(), hops=(Response(url, int(status), tuple(given.items()), bytes(body)),))
