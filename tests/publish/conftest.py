from types import SimpleNamespace

import pytest

from probekeeper.publish.pulling import open_remote, pull
from probekeeper.publish.steps import publish, signing_key
from probekeeper.workspace import Workspace
from tests.support.lists import csv_text, load, site
from tests.support.probes import Served, StockProbe


@pytest.fixture
def field(request, configured, home, tmp_path):
    """A home that has published the row `a`, its web server, and two probes that have it: a stock client and `pull`.

    The parameter may ask for "s3", and for "bins": enough lists to need them.
    """
    wanted = getattr(request, "param", "")
    published = request.getfixturevalue("s3").new_bucket() if "s3" in wanted else str(home / "published")
    with Workspace.open(home, published=published) as ws, Served(ws.published) as server:
        for name in ["ir", *(f"x{letter}" for letter in "abcdef" if "bins" in wanted)]:
            load(ws, name, csv_text("a"))
        publish(ws)
        key, root, output = signing_key(ws).public, ws.published.get("tuf/1.root.json"), tmp_path / "probe" / "ir.txt"

        def release(*names, into=ws, **options):
            load(into, "ir", csv_text(*names), force=True)
            return publish(into, **options)

        def assert_gives(*names):
            """Checks the two probes, and a new one of each kind that has only what the first were given."""
            expected = "".join(f"{site(name)}\n" for name in names)
            new = made.new_stock()
            assert (made.stock.fetch(), new.fetch()) == (expected, expected)
            assert (made.pull().path.read_text(), made.pull(new.folder).path.read_text()) == (expected, expected)

        made = SimpleNamespace(
            ws=ws,
            server=server,
            key=key,
            output=output,
            release=release,
            assert_gives=assert_gives,
            stock=StockProbe(server.url, root, tmp_path),
            new_stock=lambda: StockProbe(server.url, root, tmp_path),
            pull=lambda to=output, key=key: pull(open_remote(server.url), key, "ir", to),
            reopen=lambda **settings: Workspace.open(home, published=published, **settings),
        )
        made.stock.fetch()
        made.pull()
        yield made
