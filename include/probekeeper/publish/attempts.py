"""Keeps track of releases under way, so that what a killed or beaten publisher wrote is cleared away."""

import shutil
from contextlib import suppress
from itertools import takewhile

from probekeeper.errors import StoreError
from probekeeper.publish.manifest import MANIFEST, release_key, sequence_of
from probekeeper.publish.releases import list_releases
from probekeeper.store.folder import FolderStore
from probekeeper.store.objects import ObjectStore

NOTES = "publishing/"


class Attempts:
    def __init__(self, published: ObjectStore, private: ObjectStore) -> None:
        self.published = published
        self.private = private

    def begin(self, version: str) -> None:
        self.private.put(NOTES + version, b"")

    def abandon(self, version: str) -> None:
        """Erases our own attempt, which never moved the pointer. Ignores store errors, the likely cause."""
        with suppress(StoreError):
            self._erase(version)
            self.private.delete(NOTES + version)

    def tidy(self) -> None:
        """Erases each attempt whose sequence number another release took. A later one may still be running."""
        noted = [key.removeprefix(NOTES) for key in self.private.keys(NOTES)]
        if not noted:
            return
        oldest = min(map(sequence_of, noted))
        releases = takewhile(lambda manifest: manifest.sequence >= oldest, list_releases(self.published))
        winners = {manifest.sequence: manifest.version for manifest in releases}
        for version in noted:
            if winner := winners.get(sequence_of(version)):
                if winner != version:
                    self._erase(version)
                self.private.delete(NOTES + version)

    def _erase(self, version: str) -> None:
        self.published.delete(release_key(version, MANIFEST))
        if isinstance(self.published, FolderStore):
            # Deleting by key would leave empty folders and half-written files.
            shutil.rmtree(self.published.address(release_key(version)), ignore_errors=True)
        for key in list(self.published.keys(release_key(version))):
            self.published.delete(key)
