"""What importing and publishing Citizen Lab's lists costs, beside copying the same rows with Python's csv module."""

import argparse
import csv
import resource
import tempfile
import time
from pathlib import Path

from probekeeper.lists.importing import import_lists
from probekeeper.publish.steps import publish
from probekeeper.workspace import Workspace
from tests.support.offline import go_offline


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
    print(f"{same} of {len(originals)} lists row for row; a release has {len(sizes)} files, {sum(sizes) / 1e6:.0f} MB")
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
