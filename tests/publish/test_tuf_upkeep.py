"""The repository stays valid through time, holds, new keys, restores, kills and rivals."""

import json
import shutil
from datetime import datetime, timedelta
from functools import partial
from itertools import count

import pytest
from tuf.api.exceptions import RepositoryError

from probekeeper.curation.batches import drop_list
from probekeeper.cycle.daily import sync_lists
from probekeeper.cycle.metrics import metrics_text
from probekeeper.errors import UnsoundStateError
from probekeeper.operations.backups import back_up, restore
from probekeeper.operations.doctor import examine
from probekeeper.publish.publisher import resume
from probekeeper.publish.records import HeldError
from probekeeper.publish.steps import publish, roll_back, rotate_keys, signing_key
from probekeeper.workspace import Workspace
from tests.support.lists import assert_whole, before_put, csv_text, load, release_folders, site
from tests.support.probes import contents
from tests.support.webhook import webhook

pytestmark = pytest.mark.slow

KEY = "A" * 43 + "="
either_store = pytest.mark.parametrize("field", ["folder", pytest.param("s3", marks=pytest.mark.slow)], indirect=True)


def doctor(ws):
    return next(finding for finding in examine(ws) if finding.check == "tuf")


def days_left(ws):
    """Returns, by role, how long the metadata in use lasts."""

    def read(name):
        return json.loads(ws.published.get(f"tuf/{name}"))["signed"]

    root = max(int(key[4:].split(".")[0]) for key in ws.published.keys("tuf/") if key.endswith(".root.json"))
    roles = {"root": read(f"{root}.root.json"), "timestamp": read("timestamp.json")}
    roles["snapshot"] = read(f"{roles['timestamp']['meta']['snapshot.json']['version']}.snapshot.json")
    roles |= {name: read(f"{meta['version']}.{name}") for name, meta in roles["snapshot"]["meta"].items()}
    left = {name: datetime.fromisoformat(role["expires"]) - ws.now() for name, role in roles.items()}
    return {name: round(time / timedelta(days=1)) for name, time in left.items()}


def test_no_role_expires_in_years_without_a_change(field):
    for day in range(0, 800, 50):
        field.ws.clock_offset = timedelta(days=day)
        assert not publish(field.ws).is_new
        left = days_left(field.ws)
        assert left.pop("timestamp") == 7 and min(left.values()) >= 37
    field.assert_gives("a")


def test_a_release_that_outgrows_one_role_and_shrinks_again(field):
    for letter in "abcdef":
        load(field.ws, f"x{letter}", csv_text("a"))
    field.release("b")
    field.assert_gives("b")
    assert len(days_left(field.ws)) == 3 + 1 + 16 + 256
    for letter in "abcdef":
        drop_list(field.ws, "ana", f"x{letter}")
    field.release("c", force=True)
    field.assert_gives("c")
    assert field.stock.fetch("lists/xa.txt") is None


def test_a_hold_is_renewed_and_not_forgotten(field):
    field.release("b")
    field.assert_gives("b")
    roll_back(field.ws, "previous")
    field.assert_gives("a")
    with webhook() as (url, alerts), field.reopen(webhook_url=url) as ws:
        for day, sent in ((1, 0), (3, 1), (3, 1), (4, 2)):
            ws.clock_offset = timedelta(days=day)
            with pytest.raises(HeldError):
                publish(ws)
            assert (days_left(ws)["timestamp"], [alert["event"] for alert in alerts]) == (7, ["publishing_held"] * sent)
        resume(ws)
        publish(ws)
    field.assert_gives("b")


def test_a_cycle_renews_as_it_opens_but_never_vouches_for_an_older_store(field, home, tmp_path):
    shutil.copytree(home / "published", tmp_path / "older")
    field.release("b")
    with webhook() as (url, alerts), field.reopen(webhook_url=url) as ws:
        ws.clock_offset = timedelta(days=6)
        assert doctor(ws).result == "warning"
        sync_lists(ws, [])
        assert (days_left(ws)["timestamp"], doctor(ws).result, alerts) == (7, "ok", [])
        assert "probekeeper_tuf_expiry_timestamp_seconds" in metrics_text(ws)
        field.assert_gives("b")
        shutil.rmtree(home / "published")
        shutil.copytree(tmp_path / "older", home / "published")
        sync_lists(ws, [])
        assert (days_left(ws)["timestamp"], [alert["event"] for alert in alerts]) == (1, ["metadata_expiring"])
        ws.clock_offset = timedelta(days=8)
        assert doctor(ws).result == "failed"
        publish(ws, force=True)
    field.assert_gives("b")


@pytest.mark.parametrize("ending", [".ir.txt", ".targets.json", ".snapshot.json", "timestamp.json", ".root.json"])
def test_the_doctor_sees_damage_and_the_next_publish_mends_it(field, ending):
    store = field.ws.published
    for key in [key for key in store.keys("tuf/") if key.endswith(ending)]:
        store.put(key, b"damaged")
    assert doctor(field.ws).result == "failed"
    assert (publish(field.ws).is_new, doctor(field.ws).result) == (False, "ok")
    field.assert_gives("a")


def test_rotation_needs_nothing_of_probes_and_ends_the_old_keys(field):
    stolen = contents(field.ws.published, "tuf/")
    assert rotate_keys(field.ws, None, None)
    field.assert_gives("a")
    field.server.changes = stolen
    with pytest.raises(RepositoryError, match="signed by 0/1"):
        field.new_stock().fetch()
    field.server.changes = {}
    with field.reopen(signing_key=KEY) as rekeyed:
        field.release("b", into=rekeyed, force=True)
        field.assert_gives("b")
        assert not field.pull(key=signing_key(rekeyed).public).is_new
        assert doctor(rekeyed).result == "ok"


def test_the_root_key_is_kept_offline(field, cli, home, tmp_path):
    first, second = tmp_path / "first.key", tmp_path / "second.key"
    assert "inside published" in cli("rotate-keys", "--new-root-key", home / "published/key", expect=1).stderr
    cli("rotate-keys", "--new-root-key", first)
    secret = first.read_bytes().split()[-1]
    assert first.stat().st_mode & 0o777 == 0o600
    assert not any(secret in path.read_bytes() for path in home.rglob("*") if path.is_file())
    field.release("b")
    assert "no root key" in cli("rotate-keys", expect=1).stderr
    assert "Name a new file" in cli("rotate-keys", "--root-key", first, "--new-root-key", first, expect=1).stderr
    cli("rotate-keys", "--root-key", first, "--new-root-key", second)
    assert "not the present root key" in cli("rotate-keys", "--root-key", first, expect=1).stderr
    field.assert_gives("b")
    with webhook() as (url, alerts), field.reopen(signing_key=KEY, webhook_url=url) as rekeyed:
        with pytest.raises(UnsoundStateError, match="rotate-keys --root-key"):
            field.release("c", into=rekeyed, force=True)
        assert assert_whole(rekeyed.published)["sequence"] == 2
        assert not rotate_keys(rekeyed, second, None)
        field.assert_gives("b")
        publish(rekeyed, force=True)
        field.assert_gives("c")
        rekeyed.clock_offset = timedelta(days=650)
        publish(rekeyed)
        assert "root expires" in alerts[0]["text"] and doctor(rekeyed).result == "warning"
        rotate_keys(rekeyed, second, None)
        assert (days_left(rekeyed)["root"], doctor(rekeyed).result) == (730, "ok")
    field.assert_gives("c")


@either_store
def test_versions_rise_after_everything_is_restored_from_an_older_backup(field, request, tmp_path):
    back_up(field.ws, str(tmp_path / "backup"))
    field.release("b")
    field.assert_gives("b")
    is_s3 = field.ws.settings.published.startswith("s3:")
    published = request.getfixturevalue("s3").new_bucket() if is_s3 else "published"
    with Workspace.open(tmp_path / "restored", published=published) as ws:
        restore(ws, str(tmp_path / "backup"))
        field.server.store = ws.published
        assert field.new_stock().fetch() == f"{site('a')}\n"
        assert not publish(ws).is_new
        field.assert_gives("a")
        assert rotate_keys(ws, None, None)
        field.assert_gives("a")


def test_a_lost_published_store_gets_its_roots_back(field, home):
    rotate_keys(field.ws, None, None)
    field.assert_gives("a")
    shutil.rmtree(home / "published")
    field.release("b", force=True)
    field.assert_gives("b")


class Killed(BaseException):
    """Passes every handler that would tidy up."""


def kill_at(ws, step, patch):
    """Lets `step` writes through, and no more. Of the release's many files one counts, and on S3 only TUF's do."""
    scope = "tuf/" if ws.settings.published.startswith("s3:") else ""
    steps = count()

    def mortal(write, key, *arguments, **options):
        is_counted = key.endswith("ir.txt") or not key.startswith(("releases/", "latest/", "tuf/targets/"))
        if is_counted and key.startswith(scope) and next(steps) >= step:
            raise Killed
        write(key, *arguments, **options)

    for store in (ws.published, ws.snapshots):
        for name in ("put", "delete"):
            patch.setattr(store, name, partial(mortal, getattr(store, name)))


@pytest.mark.parametrize(
    ("field", "work"),
    [("folder", "publish"), ("folder", "rotate"), pytest.param("s3", "publish", marks=pytest.mark.slow)],
    indirect=["field"],
)
def test_a_kill_at_any_write_leaves_a_valid_repository(field, monkeypatch, work):
    ws, name, is_killed = field.ws, "a", True
    for step in count():
        before, name = name, f"row{step}" if work == "publish" else name
        with monkeypatch.context() as patch:
            kill_at(ws, step, patch)
            try:
                field.release(name) if work == "publish" else rotate_keys(ws, None, None)
                is_killed = False
            except Killed:
                pass
        assert field.stock.fetch() in {f"{site(before)}\n", f"{site(name)}\n"}
        publish(ws)
        assert field.stock.fetch() == f"{site(name)}\n"
        if not is_killed:
            break
    assert step > 3
    field.assert_gives(name)
    assert len(release_folders(ws.published)) == assert_whole(ws.published)["sequence"]


@pytest.mark.parametrize(
    ("field", "ending"),
    [("folder", ".snapshot.json"), pytest.param("s3", "timestamp.json", marks=pytest.mark.slow)],
    indirect=["field"],
)
def test_a_slow_publisher_does_not_undo_a_rivals_update(field, tmp_path, ending):
    key = field.ws.snapshots.get("keys/signing.key").decode()
    with Workspace.open(tmp_path / "rival", published=field.ws.settings.published, signing_key=key) as rival:

        def overtake():
            field.release("rival", into=rival, force=True)
            assert field.stock.fetch() == f"{site('rival')}\n"

        before_put(field.ws.published, ending, overtake)
        field.release("slow")
    field.assert_gives("rival")


@pytest.mark.slow
@pytest.mark.parametrize("field", ["s3"], indirect=True)
def test_a_bucket_serves_a_stock_client_itself(field, s3):
    bucket, client = field.ws.published.bucket, s3.client()
    readable = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{bucket}/*"}
    client.put_bucket_policy(Bucket=bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [readable]}))
    rotate_keys(field.ws, None, None)
    field.release("b")
    field.stock.url = f"{s3.endpoint}/{bucket}"
    assert field.stock.fetch() == f"{site('b')}\n"
    snapshot = next(key for key in field.ws.published.keys("tuf/") if key.endswith("snapshot.json"))
    caching = [client.head_object(Bucket=bucket, Key=key)["CacheControl"] for key in ("tuf/timestamp.json", snapshot)]
    assert caching == ["no-cache", "public, max-age=31536000, immutable"]
