"""Time and memory of a report on the real lists, with a simulated year of weekly verdicts."""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from sqlalchemy import update

from probekeeper.store.database import batches
from probekeeper.store.schema.observations import urls
from probekeeper.workspace import Workspace
from tests.support.histories import add_captures, add_cycle, add_rows, add_topics
from tests.support.offline import go_offline

END = datetime(2026, 6, 30, tzinfo=UTC)
WEEKS = 52
TOPICS = 100
LANGUAGES = ("en", "fa", "ar", "ru", "zh", "my", "es", "fr", "tr", "id")
# So that a row is about as wide as a real one.
FILLER = {
    "warc_key": "warc/2026/06/30/0123456789abcdef0123456789abcdef.warc.gz",
    "digest": "sha1:" + "A" * 32,
    "reason": "The site answers, and is the same site as its baseline.",
    "evidence": {"cosine": 0.82, "shared_links": 0.64, "title_overlap": 1.0, "words": 912},
    "title": "A title of about the usual length for a home page",
}
READ_EVERYTHING = """
import sys, pandas, sqlite3
query = "select url_id, captured_at, verdict from captures"
pandas.read_sql(query, sqlite3.connect(sys.argv[1]), parse_dates="captured_at")
"""


def read_rows(folder):
    rows = {}
    for path in sorted(folder.glob("[a-z]*.csv")):
        with path.open(encoding="utf-8-sig", newline="") as file:
            for row in csv.DictReader(file):
                kept = {name: row[name] for name in ("url", "category_code", "date_added")}
                rows[path.stem, row["url"]] = {"list_name": path.stem, **kept}
    return list(rows.values())


def simulate(ws, rows):
    dice = random.Random(1)
    ids = add_rows(ws, rows)
    first = {ids[row["url"]]: row for row in sorted(rows, key=lambda row: row["date_added"], reverse=True)}
    frailty = {name: dice.lognormvariate(0, 0.35) for row in rows for name in (row["list_name"], row["category_code"])}
    deaths = {
        url_id: (date.fromisoformat(row["date_added"] or "2020-01-01") - END.date()).days
        + dice.expovariate(frailty[row["list_name"]] * frailty[row["category_code"]] / 4000)
        for url_id, row in first.items()
    }

    def seen():
        for week in range(1 - WEEKS, 1):
            for url_id, row in first.items():
                luck, changed = dice.random(), dice.random() < url_id % 10 / 10
                verdict = "unknown" if luck < 0.08 else "gone" if luck < 0.082 or 7 * week > deaths[url_id] else "live"
                parts = {name: [url_id % 300, 0.25 * changed, 0.19 * changed] for name in ("text", "internal", "tags")}
                more = {
                    "final_url": row["url"],
                    "language": LANGUAGES[sum(row["list_name"].encode()) % len(LANGUAGES)],
                    "fingerprint": f"{url_id * 0x9E3779B97F4A7C15 % 2**64:016x}",
                    "change": {"version": 1, "changed": changed, "parts": parts, "year": 2026},
                }
                yield url_id, END + timedelta(weeks=week, seconds=dice.uniform(0, 3600)), verdict, more

    add_captures(ws, seen(), **FILLER)
    add_cycle(ws, END)
    with ws.db.write() as connection:
        connection.execute(update(urls).values(status="alive"))
        for batch in batches(url_id for url_id, death in deaths.items() if death < -15):
            connection.execute(update(urls).where(urls.c.id.in_(batch)).values(status="dead"))
    weights = {
        url_id: {dice.randrange(TOPICS): 0.3, (sum(row["category_code"].encode()) + dice.randrange(4)) % TOPICS: 0.7}
        for url_id, row in first.items()
    }
    add_topics(ws, {topic: [f"word{topic}", "other"] for topic in range(TOPICS)}, weights)


def measure(label, *arguments):
    started = time.monotonic()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{label} failed")
    cpu, wall = usage.ru_utime + usage.ru_stime, time.monotonic() - started
    print(f"| {label} | {cpu:.1f} s | {wall:.1f} s | {usage.ru_maxrss / 1024:.0f} MB |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--home", type=Path, help="Keep the simulated home here, and use it again if it exists.")
    arguments = parser.parse_args()
    go_offline()
    with tempfile.TemporaryDirectory() as scratch:
        home = arguments.home or Path(scratch) / "home"
        rows = read_rows(arguments.corpus / "test-lists")
        if not home.exists():
            with Workspace.open(home) as ws:
                simulate(ws, rows)
        print(f"{len(rows):,} rows, {WEEKS} simulated verdicts for each URL, {TOPICS} topics")
        print("| Step | CPU | Wall | Peak memory |\n|---|---|---|---|", flush=True)
        measure("Baseline: pandas reads the verdicts", "-c", READ_EVERYTHING, home / "probekeeper.db")
        measure("`report --publish` (JSON, CSV and HTML)", "-m", "probekeeper", "--home", home, "report", "--publish")
        measure("`stale` (the change forest; no staleness labels)", "-m", "probekeeper", "--home", home, "stale")


if __name__ == "__main__":
    main()
