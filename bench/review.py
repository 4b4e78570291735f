"""How long the review app's pages take with Citizen Lab's lists imported and a proposal for every tenth row."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from fastapi.testclient import TestClient
from sqlalchemy import select

from probekeeper.curation.batches import decide_each
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.cycle.running import run_cycle
from probekeeper.operations.jobs import run_job, start_job
from probekeeper.publish.steps import publish
from probekeeper.store.schema.lists import entries
from probekeeper.store.schema.observations import urls
from probekeeper.web.access import Curator
from probekeeper.web.app import create_app
from probekeeper.workspace import Workspace
from tests.support.offline import go_offline

PAGES = [
    "/",
    "/lists/global",
    "/lists/global/urls",
    "/lists/global/urls?page=18",
    "/lists/global/urls?search=news",
    "/lists/global/work",
    "/lists/global/pull-request",
    "/lists/global/pull-request?part=true",
    "/search?search=НОВОСТИ",
    "/proposals/1",
    "/urls/1",
    "/decisions",
    "/decisions?search=news",
    "/people",
    "/scorecard",
    "/topics",
    "/releases",
    "/releases/latest",
]


def median_milliseconds(request):
    times = []
    for _ in range(5):
        began = time.monotonic()
        request().raise_for_status()
        times.append(time.monotonic() - began)
    return statistics.median(times) * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    corpus = parser.parse_args().corpus
    go_offline()
    with tempfile.TemporaryDirectory() as home, Workspace.open(home, blocking_evidence="off") as ws:
        run_cycle(ws, [str(corpus / "test-lists")], archive=str(corpus / "pages.warc.gz"))
        with ws.db.write() as connection:
            rows = connection.execute(select(entries.c.list_name, urls.c.url).join(urls)).all()
            drafts = [Draft(name, Action.TRIM, url, "NEWS", "A benchmark.") for name, url in rows[::10]]
            ids = raise_proposals(connection, drafts, "benchmark", ws.now())
        decide_each(ws, "benchmark", ids[::10], lambda decider, id_: decider.approve(id_))
        publish(ws)
        run_job(ws, start_job(ws, "scorecard", "", {}, lambda _: None))
        client = TestClient(create_app(lambda: ws, lambda: Curator("benchmark")), headers={"X-Probekeeper": "1"})
        print(f"{len(rows):,} rows, {len(ids):,} proposals. Milliseconds, median of 5:")
        for path in PAGES:
            print(f"{median_milliseconds(lambda path=path: client.get(path)):6.0f}  {path}")
        waiting = iter(ids[1::10])

        def approve():
            return client.post("/api/proposals", json={"decision": "approve", "ids": [next(waiting)]})

        print(f"{median_milliseconds(approve):6.0f}  a decision")


if __name__ == "__main__":
    main()
