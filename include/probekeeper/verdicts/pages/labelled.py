"""Trains the page model from an archive and a table of labels."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from probekeeper.capture.files.archive_file import ArchiveFile
from probekeeper.capture.snapshot import Snapshot
from probekeeper.errors import InputError
from probekeeper.lists.tables import read_table
from probekeeper.progress import progress
from probekeeper.reading.page import read_snapshot
from probekeeper.reading.record import Reading
from probekeeper.verdicts.pages.model import PageModel
from probekeeper.verdicts.pages.training import LABELS, example_of, fit_model, written_examples
from probekeeper.verdicts.records import Verdict
from probekeeper.verdicts.signatures import Signatures

log = logging.getLogger(__name__)


class LabelledPage(NamedTuple):
    snapshot: Snapshot
    label: Verdict
    # The template, where the table has a `kind` column.
    kind: str


def labelled_pages(archive: Path, labels: Path) -> Iterator[LabelledPage]:
    """The last capture of each labelled URL. A row that cannot be used is reported and skipped."""
    rows = read_table(labels, ("url", "label"))
    with ArchiveFile(archive) as captures:
        archived = set(captures.urls())
        for row in rows:
            url, label = row.cells["url"].strip(), row.cells["label"].strip().lower()
            if label not in LABELS:
                log.warning("%s, line %d: the label must be one of %s.", labels, row.line, ", ".join(LABELS))
            elif url not in archived:
                log.warning("%s, line %d: the archive has no capture of this URL.", labels, row.line)
            else:
                yield LabelledPage(captures.snapshots(url)[-1], Verdict(label), row.cells.get("kind", ""))


def first_page(snapshot: Snapshot) -> Reading | None:
    """The labelled page is the first that the URL shows, wherever it then refreshes to."""
    shown = next((hop for hop in snapshot.hops if not 300 <= hop.status < 400), None)
    return read_snapshot(replace(snapshot, hops=(shown,), failure=None)) if shown else None


def train_page_model(archive: Path, labels: Path) -> tuple[PageModel, int]:
    """The model, and the number of pages that it learnt from."""
    signatures, examples = Signatures(), []
    with progress("Reading pages", None) as advance:
        for page in labelled_pages(archive, labels):
            if reading := first_page(page.snapshot):
                examples.append(example_of(reading, page.label, signatures))
            advance(1)
    seen = {example.label for example in examples}
    if Verdict.LIVE not in seen or len(seen) < 2:
        raise InputError(
            f"{labels} must label both live and other pages of {archive}. Check its url and label columns."
        )
    return fit_model([*examples, *written_examples(signatures)]), len(examples)
