"""Keeps an extract and a vector of each URL's last good snapshot, and reads them back."""

import logging
import multiprocessing
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from sqlalchemy import select

from probekeeper.errors import InputError, ProbekeeperError, StoreError
from probekeeper.meaning.embedding import Embedder
from probekeeper.meaning.extract import FORMAT, Extract, extract_page
from probekeeper.progress import progress
from probekeeper.reading.page import read_snapshot
from probekeeper.store.database import batches, upsert
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema.lists import entries, is_watched
from probekeeper.store.schema.observations import captures, urls
from probekeeper.store.schema.topics import page_extracts
from probekeeper.visits.stored import load_snapshot
from probekeeper.workspace import Workspace

log = logging.getLogger(__name__)

_BATCH = 200
_LEAST_PAGES_PER_WORKER = 1000
_MAX_WORKERS = 4
_is_watched = urls.c.id.in_(select(entries.c.url_id).where(is_watched))


class _Stale(NamedTuple):
    url_id: int
    capture_id: int
    stamp: str


def refresh_extracts(ws: Workspace) -> None:
    """Reads the snapshots that are new since the last time, on several cores if they are many."""
    stale = _stale_pages(ws)
    shares = min(ws.settings.workers or min(os.cpu_count() or 1, _MAX_WORKERS), len(stale) // _LEAST_PAGES_PER_WORKER)
    # A daemon, such as a Celery worker, may have no children.
    if shares > 1 and not multiprocessing.current_process().daemon:
        context = multiprocessing.get_context("spawn")
        helpers = [context.Process(target=_help, args=(ws, stale[n::shares]), daemon=True) for n in range(1, shares)]
        for helper in helpers:
            helper.start()
        _extract(ws, stale[::shares], f"Reading pages (one share of {shares})")
        for helper in helpers:
            helper.join()
        stale = _stale_pages(ws)
    if faults := _extract(ws, stale, "Reading pages"):
        if 2 * len(faults) > len(pages_with_extracts(ws)):
            raise StoreError(
                f"Too many snapshots cannot be read ({len(faults):,}). Check the snapshots setting, or restore a "
                f"backup. The first: {faults[0]}"
            )
        log.warning("%s snapshots could not be read, and are left out. The first: %s", f"{len(faults):,}", faults[0])


def pages_with_extracts(ws: Workspace) -> list[int]:
    """Returns the ids of URLs with an extract. Retired ones count: their pages say what should replace them."""
    query = select(urls.c.id).join(page_extracts).where(_is_watched, page_extracts.c.packed.is_not(None))
    with ws.db.read() as connection:
        return list(connection.scalars(query.where(urls.c.last_good_capture_id.is_not(None)).order_by(urls.c.url)))


def read_extracts(ws: Workspace, url_ids: Sequence[int]) -> Iterator[tuple[int, Extract]]:
    """Yields the URLs' extracts in the order given, skipping those that have none."""
    query = select(page_extracts.c.url_id, page_extracts.c.packed).where(page_extracts.c.packed.is_not(None))
    for batch in batches(url_ids):
        with ws.db.read() as connection:
            found = {
                row.url_id: row.packed for row in connection.execute(query.where(page_extracts.c.url_id.in_(batch)))
            }
        yield from ((url_id, Extract.unpack(found[url_id])) for url_id in batch if url_id in found)


def load_vectors(ws: Workspace, embedder: Embedder, url_ids: Sequence[int]) -> np.ndarray:
    """Returns a vector for each URL, which must have an extract. Computes only those not stored yet."""
    parts = []
    with progress("Embedding pages", len(url_ids)) as advance:
        for batch in batches(read_extracts(ws, url_ids), _BATCH):
            parts.append(embedder.embed_pages([extract for _url_id, extract in batch]))
            advance(len(batch))
    return np.vstack(parts) if parts else embedder.embed_pages([])


def _stale_pages(ws: Workspace) -> list[_Stale]:
    query = (
        select(urls.c.id, captures.c.id.label("capture_id"), captures.c.digest, page_extracts.c.stamp)
        .join(captures, captures.c.id == urls.c.last_good_capture_id)
        .outerjoin(page_extracts, page_extracts.c.url_id == urls.c.id)
        .where(_is_watched, captures.c.warc_key.is_not(None))
        .order_by(captures.c.id)
    )
    with ws.db.read() as connection:
        stamped = [(row, f"{FORMAT}:{row.digest or row.capture_id}") for row in connection.execute(query)]
    return [_Stale(row.id, row.capture_id, stamp) for row, stamp in stamped if stamp != row.stamp]


def _help(ws: Workspace, pages: list[_Stale]) -> None:
    # Whatever is left undone, the parent does itself, and reports its own faults.
    with ws, suppress(ProbekeeperError, KeyboardInterrupt):
        _extract(ws, pages, "Reading pages")


def _extract(ws: Workspace, pages: list[_Stale], label: str) -> list[ProbekeeperError]:
    faults: list[ProbekeeperError] = []
    with progress(label, len(pages)) as advance:
        for batch in batches(pages, _BATCH):
            rows: list[dict[str, object]] = []
            for url_id, capture_id, stamp in batch:
                try:
                    reading = read_snapshot(load_snapshot(ws, capture_id))
                except (MissingObjectError, InputError) as error:
                    faults.append(error)
                else:
                    page = reading and extract_page(reading)
                    content = {"packed": page and page.pack(), "content_key": page and page.content_key()}
                    rows.append({"url_id": url_id, "stamp": stamp, **content})
            _save_extracts(ws, rows)
            advance(len(batch))
    return faults


def _save_extracts(ws: Workspace, rows: list[dict[str, object]]) -> None:
    if not rows:
        return
    with ws.db.write() as connection:
        insert = upsert(connection, page_extracts)
        fresh = {name: insert.excluded[name] for name in ("stamp", "packed", "content_key")}
        connection.execute(insert.on_conflict_do_update(index_elements=["url_id"], set_=fresh), rows)
