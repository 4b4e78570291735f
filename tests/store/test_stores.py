from contextlib import nullcontext

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import text

from probekeeper.errors import ConflictError, SettingsError, StoreError
from probekeeper.spreadsheets import as_text_cell, from_text_cell
from probekeeper.store import open_store
from probekeeper.store.migrations import VERSION_TABLE, open_database, upgrade
from probekeeper.store.objects import MissingObjectError
from probekeeper.store.schema import metadata
from probekeeper.urls import spelling_key
from probekeeper.workspace import Workspace


def test_the_migrations_build_exactly_the_schema(any_workspace):
    with any_workspace.db.read() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_a_newer_database_is_refused(workspace):
    with workspace.db.write() as connection:
        connection.execute(text(f"UPDATE {VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(StoreError, match="newer probekeeper"):
        upgrade(workspace.db)


def test_a_lock_excludes_others_until_it_is_let_go(any_workspace):
    with Workspace(any_workspace.settings) as other:
        with any_workspace.db.lock("cycle"), pytest.raises(ConflictError), other.db.lock("cycle", wait=False):
            pass
        with other.db.lock("cycle", wait=False):
            pass


def test_a_database_that_cannot_be_used_gives_a_message_without_its_password(tmp_path):
    with pytest.raises(StoreError, match="Check that it is up") as failure:
        open_database("postgresql://user:hunter2@127.0.0.1:9/probekeeper")
    assert "hunter2" not in str(failure.value)
    (tmp_path / "x.db").write_text("not a database, " * 100)
    with pytest.raises(StoreError, match="not a database"):
        open_database(f"sqlite:///{tmp_path}/x.db")


def test_snapshots_may_not_lie_in_the_published_store(home):
    with pytest.raises(SettingsError, match="anyone could read"):
        _ = Workspace.open(home, snapshots="published/warc").snapshots


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.slow)])
def store(request, tmp_path):
    if request.param == "folder":
        return open_store("objects", tmp_path)
    s3 = request.getfixturevalue("s3")
    return open_store(f"{s3.new_bucket()}/some/prefix", tmp_path, s3.endpoint)


def test_both_kinds_of_object_store_behave_alike(store):
    store.put("a/one", b"0123456789", if_absent=True)
    store.put("b/two", b"two")
    assert (store.get("a/one", 2, 3), store.get("a/one", 8), list(store.keys("a/"))) == (b"234", b"89", ["a/one"])
    with pytest.raises(ConflictError):
        store.put("a/one", b"again", if_absent=True)
    _, tag = store.get_tagged("a/one")
    store.put("a/one", b"newer", if_tag=tag)
    with pytest.raises(ConflictError):
        store.put("a/one", b"stale", if_tag=tag)
    store.delete("b/two")
    with pytest.raises(MissingObjectError):
        store.get("b/two")
    assert [(key, store.get(key)) for key in store.keys()] == [("a/one", b"newer")]  # noqa: SIM118


@pytest.mark.parametrize("rival_writes_before", [None, "quoted", "bare"])
def test_a_server_that_refuses_a_quoted_tag_still_keeps_a_rival_safe(s3, tmp_path, rival_writes_before):
    bucket = s3.new_bucket()
    ours, rival = (open_store(bucket, tmp_path, s3.endpoint) for _ in range(2))
    ours.put("pointer", b"first")
    _, tag = ours.get_tagged("pointer")

    def like_ceph(params, **_):
        form = "quoted" if params["IfMatch"].startswith('"') else "bare"
        if form == rival_writes_before:
            rival.put("pointer", b"rival")
        if form == "quoted":
            params["IfMatch"] = '"matches-nothing"'

    ours.client.meta.events.register("before-parameter-build.s3.PutObject", like_ceph)
    with pytest.raises(ConflictError) if rival_writes_before else nullcontext():
        ours.put("pointer", b"second", if_tag=tag)
    assert ours.get("pointer") == (b"rival" if rival_writes_before else b"second")


labels = st.from_regex(r"[a-v][a-z0-9]{0,8}", fullmatch=True)


@settings(derandomize=True, deadline=None)
@given(labels, labels, labels)
def test_spellings_share_a_key_and_other_urls_do_not(host, path, other):
    key = spelling_key(f"http://{host}.example/{path}")
    assert spelling_key(f"https://WWW.{host.upper()}.example.:443/{path}/#{other}") == key
    assert spelling_key(f"http://{host}.example/%{ord(path[0]):02x}{path[1:]}") == key
    different = [f"{host}.example:81/{path}", f"{other}.{host}.example/{path}", f"{host}.example/{path}?{other}"]
    assert key not in {spelling_key(f"http://{url}") for url in [*different, f"{host}.example/{path.upper()}"]}


@settings(derandomize=True, deadline=None)
@given(st.text(alphabet="=+-@' \ta1"))
def test_no_cell_is_a_formula_and_each_reads_back(cell):
    assert not as_text_cell(cell).lstrip().startswith(("=", "+", "-", "@"))
    assert from_text_cell(as_text_cell(cell)) == cell
