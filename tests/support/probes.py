"""A stock TUF client, and a web server for a store."""

import tempfile
from pathlib import Path

from tuf.ngclient import Updater

from probekeeper.store.objects import find_object
from tests.support.stand_in import Answer, StandIn


class Served(StandIn):
    """Serves `store`. `changes` replaces files by key, and hides those that it gives as None."""

    def __init__(self, store):
        super().__init__()
        self.store, self.changes, self.sent = store, {}, 0

    def answer(self, request):
        key = request.path[1:]
        data = self.changes[key] if key in self.changes else find_object(self.store, key)
        self.sent += len(data or b"")
        return Answer("", 404) if data is None else Answer(data)


class StockProbe:
    """python-tuf's own client, which is given the first root and keeps its metadata between polls."""

    def __init__(self, url, root, folder):
        self.url, self.root, self.folder = url, root, Path(tempfile.mkdtemp(dir=folder))

    def fetch(self, path="lists/ir.txt"):
        folder, base = str(self.folder), f"{self.url}/tuf/"
        updater = Updater(folder, base, folder, f"{base}targets/", bootstrap=self.root)
        target = updater.get_targetinfo(path)
        return target and Path(updater.find_cached_target(target) or updater.download_target(target)).read_text()


def contents(store, prefix=""):
    return {key: store.get(key) for key in store.keys(prefix)}
