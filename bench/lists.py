"""What importing and publishing Citizen Lab's lists costs, beside copying the same rows with Python's csv module."""

import argparse
import csv
import resource
import tempfile
import time
from pathlib import Path

from probekeeper.lists.importing import import_lists
from probekeeper.operations.backups import back_up
from probekeeper.publish.budgets import Budget, pull_within
from probekeeper.publish.pulling import open_remote, pull
from probekeeper.publish.steps import publish, signing_key
from probekeeper.workspace import Workspace
from tests.support.offline import go_offline
from tests.support.probes import Served, StockProbe


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def copy_lists(originals, folder, times):
    """Each list with its rows repeated under new paths."""
    folder.mkdir()
    for path in originals:
        header, *rows = rows_of(path)
        repeats = [[f"{url}copy{copy}", *rest] for copy in range(1, times) for url, *rest in rows]
        with (folder / path.name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows([header, *rows, *repeats])


def timed(label, work):
    cpu, wall = time.process_time(), time.monotonic()
    work()
    print(f"{label:28} {time.process_time() - cpu:6.1f} CPU s {time.monotonic() - wall:6.1f} s", flush=True)


def disk_bytes(folder):
    """What `du` counts: whole blocks, and a shared file once."""
    return sum({facts.st_ino: facts.st_blocks * 512 for facts in map(Path.lstat, folder.rglob("*"))}.values())


def measure_probes(ws, scratch, folder):
    """Prints the bytes of HTTP bodies that probes fetch, and what one changed row adds to the disk."""
    key, root, backups = signing_key(ws).public, ws.published.get("tuf/1.root.json"), scratch / "backups"
    name = min(
        (path.stem for path in folder.iterdir()), key=lambda name: abs(len(rows_of(folder / f"{name}.csv")) - 1001)
    )
    print(f"{name} has {len(rows_of(folder / f'{name}.csv')) - 1:,} rows")
    with Served(ws.published) as server:
        stock, budget = StockProbe(server.url, root, scratch), Budget.parse("5MB")

        def poll(label):
            clients = {
                "stock client": lambda: stock.fetch(f"lists/{name}.txt"),
                "pull": lambda: pull(open_remote(server.url), key, name, scratch),
                "pull --budget": lambda: pull_within(budget, [open_remote(server.url)], key, name, scratch / "few.txt"),
            }
            for client, fetch in clients.items():
                server.sent, server.requests = 0, []
                fetch()
                print(f"{label}, {client}: {server.sent:,} bytes in {len(server.requests)} requests")

        poll("first pull")
        publish(ws)
        poll("unchanged")
        back_up(ws, str(backups / "first"))
        places = {"published": Path(ws.published.address()), "backups": backups}
        before = {label: disk_bytes(place) for label, place in places.items()}
        with (folder / "ir.csv").open("a") as file:
            file.write("https://one-more.example/,NEWS,News Media,2020-01-15,bench,\n")
        import_lists(ws, [str(folder / "ir.csv")])
        timed("publish, one row of ir", lambda: publish(ws))
        poll("another list changed")
    back_up(ws, str(backups / "second"))
    for label, place in places.items():
        print(f"{label}: {before[label] / 1e6:.0f} MB, and {(disk_bytes(place) - before[label]) / 1e6:.1f} MB more")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, default=Path("../shared/corpus"))
    parser.add_argument("--times", type=int, default=1, help="Make every list this many times as long.")
    options = parser.parse_args()
    go_offline()
    originals = sorted((options.corpus / "test-lists").glob("[a-z]*.csv"))
    with tempfile.TemporaryDirectory() as scratch, Workspace.open(Path(scratch, "home")) as ws:
        folder = Path(scratch, "lists")
        timed("baseline: csv copy", lambda: copy_lists(originals, folder, options.times))
        for label in ("first", "unchanged"):
            timed(f"import, {label}", lambda: import_lists(ws, [str(folder)]))
            timed(f"publish, {label}", lambda: publish(ws))
        published = Path(ws.published.address("latest"))
        same = sum(rows_of(path) == rows_of(published / "lists" / path.name) for path in folder.iterdir())
        sizes = [path.stat().st_size for path in published.rglob("*") if path.is_file()]
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        measure_probes(ws, Path(scratch), folder)
    print(f"{same} of {len(originals)} lists row for row; a release has {len(sizes)} files, {sum(sizes) / 1e6:.0f} MB")
    print(f"peak memory {peak:.0f} MB")


if __name__ == "__main__":
    main()
