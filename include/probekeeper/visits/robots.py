"""Asks robots.txt before we crawl: that is, fetch a page only because another page links to it."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from protego import Protego

from probekeeper.capture.live.fetcher import Fetcher
from probekeeper.capture.snapshot import Cause, Snapshot, Stage
from probekeeper.store.database import batches
from probekeeper.workspace import Workspace

AGENT = "probekeeper"
# RFC 9309 asks that 500 KiB be read.
_MAX_BYTES = 512 * 2**10
_SITES_AT_ONCE = 500


class RobotsAnswer(NamedTuple):
    is_allowed: bool
    # Where the request for robots.txt was sent on to.
    addresses: Sequence[str] = ()


def may_crawl(ws: Workspace, urls: Iterable[str]) -> dict[str, bool]:
    return {url: answer.is_allowed for url, answer in ask_robots(ws, urls).items()}


def ask_robots(ws: Workspace, urls: Iterable[str]) -> dict[str, RobotsAnswer]:
    """Says of each URL whether its site's robots.txt allows it, with one fetch a site."""
    by_file: dict[str, list[str]] = defaultdict(list)
    allowed = dict.fromkeys(urls, RobotsAnswer(False))
    for url in allowed:
        try:
            by_file["{}://{}/robots.txt".format(*urlsplit(url)[:2])].append(url)
        except ValueError:
            continue
    return allowed | asyncio.run(_ask_all(ws, by_file)) if by_file else allowed


async def _ask_all(ws: Workspace, by_file: Mapping[str, list[str]]) -> dict[str, RobotsAnswer]:
    answers: dict[str, RobotsAnswer] = {}

    async def ask(file: str) -> None:
        snapshot = await fetcher.fetch(file)
        text, addresses = robots_text(snapshot), snapshot.addresses_touched()
        rules = Protego.parse(text or "")
        for url in by_file[file]:
            answers[url] = RobotsAnswer(text is not None and rules.can_fetch(url, AGENT), addresses)

    async with Fetcher(ws.settings, ws.now) as fetcher:
        for files in batches(by_file, _SITES_AT_ONCE):
            await asyncio.gather(*map(ask, files))
    return answers


def robots_text(snapshot: Snapshot) -> str | None:
    """Reads the rules. A missing file has none; None means a server fault, which forbids everything."""
    if not (reply := snapshot.final):
        # A host that cannot be reached at all is left for the fetch of its page to report.
        failure = snapshot.failure
        return (
            None if failure and failure.stage in (Stage.HTTP, Stage.BODY) and failure.cause != Cause.BAD_GATEWAY else ""
        )
    if reply.status >= 500 or reply.status == 429:
        return None
    return reply.body[:_MAX_BYTES].decode("utf-8-sig", "replace") if reply.status < 300 else ""
