"""Deletes old releases, if the operator asks for that."""

import logging
from itertools import islice

from probekeeper.publish.manifest import sequence_of
from probekeeper.publish.releases import list_releases
from probekeeper.publish.writing import erase_release
from probekeeper.store.objects import ObjectStore

log = logging.getLogger(__name__)


def drop_old_releases(store: ObjectStore, keep: int | None) -> None:
    """Deletes all but the newest `keep` releases. While a rollback is current, any of them may yet be needed."""
    kept = list(islice(list_releases(store), keep or 0))
    if len(kept) != keep or kept[0].restores:
        return
    # By folder, not by parent, so that what a killed deletion left goes too.
    for version in sorted({key.split("/")[1] for key in store.keys("releases/")}):
        try:
            is_old = sequence_of(version) < kept[-1].sequence
        except (IndexError, ValueError):
            continue
        if is_old:
            erase_release(store, version)
            log.info("Deleted the release %s, because keep_releases is %d.", version, keep)
