"""What a stock TUF client and `pull` get from honest and dishonest mirrors."""

import json
import shutil
from datetime import timedelta
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
from tuf.api.exceptions import DownloadError, ExpiredMetadataError, RepositoryError

from probekeeper.errors import InputError, ServiceError
from probekeeper.publish.pulling import open_remote, pull
from probekeeper.publish.records import VerificationError
from probekeeper.publish.signing import SigningKey, new_key_text
from probekeeper.publish.steps import publish
from tests.support.lists import current_manifest, released, site
from tests.support.probes import Served, contents
from tests.support.socks import SocksProxy

pytestmark = pytest.mark.slow

TIMESTAMP = "tuf/timestamp.json"
either_size = pytest.mark.parametrize("field", ["small", "bins"], indirect=True)


@either_size
def test_every_file_of_the_release_is_a_target_and_polls_are_small(field):
    ws, server = field.ws, field.server
    before = set(ws.published.keys("tuf/"))
    field.release(*(f"www.a-site-with-a-long-name-{number}" for number in range(1000)))
    assert len(set(ws.published.keys("tuf/")) - before) < 35
    for path in [*list(current_manifest(ws.published)["files"])[::7], "manifest.json", "lists/ir.txt"]:
        assert field.stock.fetch(path) == released(ws, path)
    assert field.stock.fetch("lists/zz.txt") is None
    for poll in (field.new_stock().fetch, lambda: field.pull(field.output.with_name("new.txt"))):
        server.sent = 0
        poll()
        assert 45_000 < server.sent < 100_000
        publish(ws)
        server.sent = 0
        poll()
        assert 0 < server.sent < 600
    with pytest.raises(InputError, match="Choose from its lists: ir"):
        pull(open_remote(server.url), field.key, "zz", field.output.parent)


@pytest.mark.parametrize("field", ["bins"], indirect=True)
def test_dishonest_mirrors_are_refused_and_the_last_copy_stays(field, tmp_path):
    old = contents(field.ws.published, "tuf/")
    field.release("b")
    new = {key: data for key, data in contents(field.ws.published, "tuf/").items() if old.get(key) != data}
    listed = next(key for key in new if key.startswith("tuf/targets/lists/") and key.endswith(".ir.txt"))
    listing = next(key for key, data in new.items() if b'"lists/ir.txt":{' in data)
    snapshot = next(key for key in new if key.endswith(".snapshot.json"))

    def earlier(key):
        return next(data for name, data in old.items() if name.split(".")[1:] == key.split(".")[1:])

    others = [data for key, data in new.items() if b'"_type":"targets"' in data and key != listing]
    mirrors = {
        "tampered list": {listed: new[listed].replace(b"//b.", b"//x.")},
        "longer list": {listed: new[listed] * 2},
        "tampered bin": {listing: new[listing].replace(b'"length":19', b'"length":18')},
        "tampered snapshot": {snapshot: new[snapshot].replace(b'"sequence":2', b'"sequence":9')},
        "tampered timestamp": {TIMESTAMP: new[TIMESTAMP].replace(b'"expires":"2', b'"expires":"3')},
        "forged root": {"tuf/2.root.json": old["tuf/1.root.json"].replace(b'"version":1', b'"version":2')},
        "mixed list": {listed: f"{site('a')}\n".encode()},
        "mixed bin": {listing: earlier(listing)},
        "another bin": {listing: (others or [earlier(listing)])[0]},
        "mixed snapshot": {snapshot: earlier(snapshot)},
        **{f"no {key}": {key: None} for key in (listed, listing, snapshot, TIMESTAMP)},
        **{f"half of {key}": {key: new[key][:9]} for key in (listed, listing, snapshot, TIMESTAMP)},
        "hidden folder": dict.fromkeys([*old, *new]),
    }
    for number, (name, field.server.changes) in enumerate(mirrors.items()):
        output = shutil.copytree(field.output.parent, tmp_path / str(number), symlinks=True) / "ir.txt"
        with pytest.raises((RepositoryError, DownloadError)):
            field.new_stock().fetch()
        with pytest.raises((VerificationError, ServiceError)):
            field.pull(output)
        assert output.read_text() == f"{site('a')}\n", name
    field.server.changes = {}
    field.assert_gives("b")
    field.server.changes = old
    with pytest.raises(RepositoryError, match="must be >="):
        field.stock.fetch()
    with pytest.raises(VerificationError, match="older than"):
        field.pull()
    assert field.output.read_text() == f"{site('b')}\n"


def test_a_frozen_mirror_shows_once_the_timestamp_expires(field):
    field.ws.clock_offset = timedelta(days=-7, minutes=-1)
    publish(field.ws)
    with pytest.raises(ExpiredMetadataError):
        field.stock.fetch()
    with pytest.raises(VerificationError, match="updates are being withheld"):
        field.pull()
    field.ws.clock_offset = timedelta()
    assert not publish(field.ws).is_new
    field.assert_gives("a")


def test_the_first_root_needs_the_minisign_key(field, tmp_path):
    stranger = SigningKey.parse(new_key_text())
    with pytest.raises(VerificationError, match="another key"):
        field.pull(key=stranger.public)
    field.server.changes = {"tuf/1.root.json": field.stock.root + b" "}
    with pytest.raises(VerificationError, match="does not match its signature"):
        field.pull(tmp_path / "new.txt")
    assert not (tmp_path / "new.txt").exists()


@pytest.mark.parametrize("lost", [".ir.txt.tuf", "ir.txt.release"])
def test_pull_does_not_fall_back_even_with_half_of_its_memory_gone(field, lost):
    path = field.output.with_name(lost)
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    field.server.changes = dict.fromkeys(field.ws.published.keys("tuf/"))
    with pytest.raises(VerificationError, match="hiding"):
        field.pull()


def test_a_probe_that_meets_tuf_does_not_go_back_a_release(field, tmp_path):
    old = contents(field.ws.published, "tuf/")
    field.release("b")
    field.server.changes = dict.fromkeys(old)
    assert field.pull(tmp_path).sequence == 2
    field.server.changes = old
    with pytest.raises(VerificationError, match="older than"):
        field.pull(tmp_path)


def test_mirrors_are_tried_in_turn_under_a_common_name(field, cli, tmp_path):
    store = field.ws.published
    old = contents(store)
    version = field.release("b").version
    with Served(store) as without_tuf, Served(store) as damaged:
        without_tuf.changes = old | dict.fromkeys(store.keys("tuf/"))
        damaged.changes = dict.fromkeys(store.keys("tuf/targets/"), b"x")
        command = ["pull", without_tuf.url, "ir", "--public-key", field.key, "--mirror", f"{damaged.url}/?token=secret"]
        failed = cli(*command, "--output", field.output, expect=1).stderr
        assert without_tuf.url in failed and damaged.url in failed and "secret" not in failed
        done = cli(*command, "--mirror", field.server.url, cwd=tmp_path)
    assert (done.stdout, (tmp_path / "ir.txt").read_text()) == ("ir.txt\n", f"{site('b')}\n")
    assert f"Skipped {damaged.url}" in done.stderr and f"Updated: release {version}, as of 20" in done.stderr
    assert json.loads((tmp_path / "ir.txt.release").read_text())["version"] == version
    assert all(request.headers["user-agent"].startswith("Mozilla/5.0") for request in damaged.requests)
    assert "probekeeper" not in str([request.headers for request in damaged.requests]).lower()


def test_pull_goes_through_all_proxy(field, monkeypatch, tmp_path):
    with SocksProxy(SimpleNamespace(address="127.0.0.1", port=urlsplit(field.server.url).port)) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
        assert pull(open_remote("http://lists.example/"), field.key, "ir", tmp_path).is_new
