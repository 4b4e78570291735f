"""The records that `check` and the Python API give for visits that are not kept."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from probekeeper.lists.arguments import Targets
from probekeeper.progress import progress
from probekeeper.visits.checking import Visit, check_archive, check_urls
from probekeeper.workspace import Workspace


class Result(dict[str, Any]):
    """A visit's record. Its baseline is no key, and lets a later page be judged against this one."""

    def __init__(self, visit: Visit, url_as_given: str | None = None) -> None:
        super().__init__(
            url=url_as_given or visit.snapshot.url,
            captured_at=visit.snapshot.captured_at,
            verdict=visit.judgement.verdict.value,
            reason=visit.judgement.reason,
            rule=visit.judgement.rule,
            flags=sorted(map(str, visit.judgement.flags)),
            target=visit.judgement.target,
            evidence=dict(visit.judgement.evidence),
        )
        self.baseline = visit.baseline


def fetched_records(ws: Workspace, wanted: Targets) -> list[Result]:
    """Fetches and judges the targets, and returns them in the order given."""
    spellings: dict[str, list[str]] = {}
    for text, url in wanted.urls.items():
        spellings.setdefault(url, []).append(text)
    found: dict[str, Result] = {}
    with progress("Checking", len(spellings)) as advance:
        for visit in check_urls(ws, spellings, wanted.categories):
            found |= {text: Result(visit, text) for text in spellings[visit.snapshot.url]}
            advance(1)
    return [found[text] for text in wanted.urls]


def archive_records(ws: Workspace, path: Path, wanted: Targets | None) -> Iterator[Result]:
    """Judges the targets' captures in an archive file, or all its captures."""
    given = {url: text for text, url in wanted.urls.items()} if wanted else None
    for visit in check_archive(ws, path, given, wanted.categories if wanted else None):
        yield Result(visit, given.get(visit.snapshot.url) if given else None)
