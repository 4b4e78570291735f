import multiprocessing
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from probekeeper.errors import ConflictError, StoreError
from probekeeper.publish.steps import publish
from probekeeper.workspace import Workspace
from tests.support.lists import (
    assert_whole,
    before_put,
    csv_text,
    load,
    publish_until_killed,
    release_folders,
    released,
    site,
)

pytestmark = pytest.mark.slow

KEY = "A" * 43 + "="


@pytest.fixture(params=["folder", "s3"])
def ws(request, home):
    published = request.getfixturevalue("s3").new_bucket() if request.param == "s3" else str(home / "published")
    with Workspace.open(home, published=published, signing_key=KEY) as opened:
        yield opened


@pytest.mark.parametrize(
    ("ws", "ending", "is_out"),
    [("folder", "ir.json", False), ("s3", "latest.json", False), ("folder", "latest/lists/ir.txt", True)],
    indirect=["ws"],
)
def test_a_killed_publisher_shows_no_half_release_and_the_next_goes_on(ws, ending, is_out):
    load(ws, "ir", csv_text("a"))
    first = publish(ws)
    load(ws, "ir", csv_text("a", "b"))
    process = multiprocessing.get_context("spawn").Process(target=publish_until_killed, args=(ws, ending))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert assert_whole(ws.published, copies=not is_out)["sequence"] == 1 + is_out
    second = publish(ws)
    assert second.is_new != is_out
    assert assert_whole(ws.published)["sequence"] == 2
    assert release_folders(ws.published) == {first.version, second.version}
    assert not list(ws.snapshots.keys("publishing/"))


def test_a_store_that_fails_leaves_the_last_release(ws):
    def fail():
        raise StoreError("No space left on device")

    load(ws, "ir", csv_text("a"))
    first = publish(ws)
    load(ws, "ir", csv_text("b"))
    before_put(ws.published, "ir.20.txt", fail)
    with pytest.raises(StoreError):
        publish(ws)
    assert release_folders(ws.published) == {assert_whole(ws.published)["version"]} == {first.version}
    assert publish(ws).is_new


@pytest.mark.parametrize("earlier_releases", [0, 1])
def test_of_two_publishers_with_their_own_databases_one_wins_whole(ws, tmp_path, earlier_releases):
    if earlier_releases:
        load(ws, "ir", csv_text("a"))
        publish(ws)
    with Workspace.open(tmp_path / "rival", published=ws.settings.published, signing_key=KEY) as rival:
        load(rival, "ir", csv_text("rival"))
        load(ws, "ir", csv_text("slow"))
        before_put(ws.published, "latest.json", lambda: publish(rival, force=True))
        with pytest.raises(ConflictError, match="Another publisher"):
            publish(ws)
    assert assert_whole(ws.published)["sequence"] == len(release_folders(ws.published)) == earlier_releases + 1
    assert released(ws, "lists/ir.txt") == f"{site('rival')}\n"


def test_a_slow_publisher_leaves_no_older_copy_over_a_newer_one(ws, tmp_path):
    with Workspace.open(tmp_path / "rival", published=ws.settings.published, signing_key=KEY) as rival:
        load(rival, "ir", csv_text("newer"))
        load(ws, "ir", csv_text("older"))
        before_put(ws.published, "latest/lists/ir.txt", lambda: publish(rival, force=True))
        publish(ws)
    assert assert_whole(ws.published)["sequence"] == 2


def test_a_pointer_write_whose_reply_was_lost_still_counts(workspace):
    store, put = workspace.published, workspace.published.put

    def put_and_retry(key, data, **options):
        for _ in range(2 if key == "latest.json" else 1):
            put(key, data, **options)

    store.put = put_and_retry
    load(workspace, "ir", csv_text("a"))
    assert publish(workspace).version == assert_whole(store)["version"]


def test_publishers_that_share_a_database_take_turns(any_workspace):
    def publish_alone(_):
        with Workspace(any_workspace.settings) as own:
            return publish(own)

    load(any_workspace, "ir", csv_text("a"))
    with ThreadPoolExecutor(3) as pool:
        publications = list(pool.map(publish_alone, range(3)))
    assert sorted(publication.is_new for publication in publications) == [False, False, True]
    assert release_folders(any_workspace.published) == {assert_whole(any_workspace.published)["version"]}


def test_s3_objects_have_content_types_and_cache_headers(s3, home):
    bucket = s3.new_bucket()
    with Workspace.open(home, published=bucket) as ws:
        load(ws, "ir", csv_text("a"))
        version = publish(ws).version
    client = s3.client()
    for key, expected in {
        "latest.json": ("application/json", "no-cache"),
        "latest/lists/ir.txt": ("text/plain; charset=utf-8", "public, max-age=300"),
        f"releases/{version}/lists/ir.csv": ("text/csv; charset=utf-8", "public, max-age=31536000, immutable"),
    }.items():
        head = client.head_object(Bucket=bucket.removeprefix("s3://"), Key=key)
        assert (head["ContentType"], head["CacheControl"]) == expected
