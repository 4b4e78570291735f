"""Runs the real pipeline against the sample web, first as an audit and then week by week, and tells what happened."""

import logging
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

from probekeeper.audit.steps import audit_list
from probekeeper.categories import CATEGORIES
from probekeeper.curation.decisions import Decider
from probekeeper.curation.lookups import statuses, url_ids, waiting_proposals
from probekeeper.cycle.running import run_cycle
from probekeeper.errors import InputError
from probekeeper.harvest.steps import harvest
from probekeeper.lists.importing import import_lists
from probekeeper.lists.records import GLOBAL, Row
from probekeeper.lists.writing import list_csv
from probekeeper.publish.steps import publish
from probekeeper.sample.server import SampleWeb
from probekeeper.sample.sites import LISTED_ON, STILL_BLOCKED, all_sites
from probekeeper.settings.loading import FILE_NAME, PREFIX
from probekeeper.workspace import Workspace

# Antarctica's code, which no real list has.
_LIST = "aq"
_WEEKS = 5
_ALSO_GLOBAL = "refuge-counsel"
_MARK = "# Written by `probekeeper sample`, which replaces this whole folder each time."
_SETTINGS = f"""{_MARK}
# Its cycles are a week apart.
timestamp_days = 14
browser = "off"
embedding_model = "off"
host_delay = 0
witnesses = []
blocking_evidence = "blocking.csv"
harvest_sources = ["searxng"]
harvest_queries = 8

# Every probe tests the global list, so one person alone should not change it.
[lists.global]
approvers = 2
"""


def tell_story(home: Path) -> Iterator[str]:
    """Yields the story a line at a time. `home` belongs to the sample, and is replaced."""
    _lay_out(home)
    with SampleWeb() as web, _only_through(web.proxy_url), Workspace.open(home, searxng_url=web.proxy_url) as ws:
        yield f"A made-up web of {len(all_sites())} sites is up on loopback, with an archive and a domain registry."
        yield from _audit(home, web)
        yield f"\n2. Left to itself, probekeeper waits before it retires. It watches the same list for {_WEEKS} weeks."
        before: dict[str, dict[str, Any]] = {}
        for web.week in range(_WEEKS):
            ws.clock_offset = web.clock_offset = timedelta(weeks=web.week + 1 - _WEEKS)
            outcome = run_cycle(ws, [str(home / f"{_LIST}.csv")], visit_all=True)
            yield f"\nWeek {web.week + 1}. {outcome.describe().splitlines()[0]}"
            now = {record["url"]: record for record in statuses(ws, url_ids(ws))}
            yield from (line for url in before if (line := _news(before[url], now[url])))
            before = now

        yield "\nHarvesting new URLs by topic keyword. These proposals now wait for a curator:"
        harvest(ws)
        waiting = waiting_proposals(ws)
        for proposal in waiting:
            target = f" -> {proposal['target']}" if proposal["target"] else ""
            yield f"  {proposal['action']:8}{proposal['category_code']:6}{proposal['url']}{target}"

        # One of each kind of question is left, for the reader to try the commands on.
        left = {proposal["action"]: proposal["id"] for proposal in waiting if proposal["action"] in ("add", "retire")}
        import_lists(ws, [str(home / "global.csv")])
        with ws.db.write() as connection:
            decider = Decider(connection, ws.settings, ws.now(), "sample curator")
            approved = [decider.approve(p["id"]) for p in waiting if p["id"] not in left.values()]
            decider.recategorise(GLOBAL, _on_global()[0].url, "POLR")
        yield f"\nThe curator approves {len(approved)} and leaves {len(left)} for you."
        yield "A change to the global list waits for you too, since that list asks for two approvers."
        yield publish(ws).summary
    yield f"\nLook around:\n  export {PREFIX}HOME={home}"
    yield from (f"  probekeeper {command}" for command in ("proposals", f"explain http://{STILL_BLOCKED}/", "serve"))


def _audit(home: Path, web: SampleWeb) -> Iterator[str]:
    """Audits the list as it stands in the last week, in a home of its own."""
    web.week, own = _WEEKS - 1, home / "audit"
    own.mkdir()
    (own / FILE_NAME).write_text(_SETTINGS.replace('"blocking.csv"', '"../blocking.csv"'), "utf-8")
    witnesses = {"wayback_url": web.proxy_url, "rdap_bootstrap_url": f"{web.proxy_url}/dns.json"}
    yield f"\n1. A curator reviews a list in one sitting: probekeeper audit {_LIST}.csv\n"
    with Workspace.open(own, witnesses=("rdap", "archive"), harvest_sources=(), **witnesses) as ws:
        summary = audit_list(ws, str(home / f"{_LIST}.csv"))
        yield from summary.lines(waiting_proposals(ws))
    yield f"Try the next step: probekeeper --home {shlex.quote(str(own))} {summary.next_commands()[0]}"


def _news(before: dict[str, Any], now: dict[str, Any]) -> str | None:
    if now["retired_from"] != before["retired_from"]:
        what = "retired on the third strike"
    elif now["status"] == "dead" and before["status"] != "dead":
        what = "dead, but still blocked, so it stays" if STILL_BLOCKED in now["url"] else "dead: a curator decides"
    elif now["verdict"] != before["verdict"]:
        what = f"{now['verdict']}: {now['reason']}"
    else:
        return None
    return f"  {now['url']:34}{what}"


def _rows() -> list[Row]:
    listed = [site for site in all_sites().values() if site.listed]
    return [Row(site.url, site.category, CATEGORIES[site.category], LISTED_ON, "sample", "") for site in listed]


def _on_global() -> list[Row]:
    return [row for row in _rows() if _ALSO_GLOBAL in row.url]


def _lay_out(home: Path) -> None:
    settings = home / FILE_NAME
    if home.exists():
        if any(home.iterdir()) and not (settings.exists() and settings.read_text("utf-8").startswith(_MARK)):
            raise InputError(f"{home} holds something other than a sample. Move it, or choose another --home.")
        shutil.rmtree(home)
    home.mkdir(parents=True)
    settings.write_text(_SETTINGS, "utf-8")
    (home / f"{_LIST}.csv").write_bytes(list_csv(_rows()))
    (home / "global.csv").write_bytes(list_csv(_on_global()))
    counts = f"input,probe_cc,confirmed_count,anomaly_count,measurement_count\nhttp://{STILL_BLOCKED}/,AQ,40,2,45\n"
    counts += "".join(f"{row.url},AQ,0,0,45\n" for row in _rows() if STILL_BLOCKED not in row.url)
    (home / "blocking.csv").write_text(counts, "utf-8")


@contextmanager
def _only_through(proxy_url: str) -> Iterator[None]:
    """Hides the user's settings and proxies, so that the sample reaches neither their stores nor the internet."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(PREFIX) and not name.lower().endswith("_proxy")
    }
    logger = logging.getLogger("probekeeper")
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        with patch.dict(os.environ, {**kept, "HTTP_PROXY": proxy_url, "HTTPS_PROXY": proxy_url}, clear=True):
            yield
    finally:
        logger.setLevel(level)
