import json
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import insert, select

from probekeeper.curation.decisions import Decider
from probekeeper.errors import InputError
from probekeeper.lists.records import Row
from probekeeper.publish.manifest import ListFacts
from probekeeper.publish.priorities import Audience
from probekeeper.publish.publisher import Publisher, ReleaseContents, resume
from probekeeper.publish.records import EarlierDateError, HeldError, ListState, PublishedRow, VerificationError
from probekeeper.publish.releases import diff_releases, find_release, list_releases, load_list
from probekeeper.publish.signing import SigningKey, new_key_text
from probekeeper.publish.steps import publish, roll_back
from probekeeper.store.folder import FolderStore
from probekeeper.store.schema.observations import captures, cycles, urls
from probekeeper.store.schema.topics import page_topics, topics
from probekeeper.workspace import Workspace
from tests.support.lists import (
    assert_whole,
    csv_text,
    current_manifest,
    line,
    load,
    released,
    released_rows,
    set_entry,
    set_url,
    site,
    write_list,
)

MAY = datetime(2024, 5, 1, 12, tzinfo=UTC)


def test_a_release_has_the_designed_layout_and_follows_its_parent(any_workspace, home):
    ws = any_workspace
    write_list(home.parent / "upstream", "00-LEGEND-new_category_codes.csv", "")
    load(ws, "ir", csv_text("a"))
    first = publish(ws)
    load(ws, "ir", csv_text("a", "b"))
    second = publish(ws)
    manifest = assert_whole(ws.published)
    pointer = {"version": second.version, "manifest": f"releases/{second.version}/manifest.json"}
    assert json.loads(ws.published.get("latest.json")) == pointer
    assert (manifest["parent"], manifest["sequence"], manifest["licence"]) == (first.version, 2, "CC BY-NC-SA 4.0")
    assert "Citizen Lab" in manifest["credit"]
    endings = ("csv", "txt", "domains.txt", "json", "oonirun.json", "status.csv")
    assert {path for path in manifest["files"] if path.startswith("lists/")} == {f"lists/ir.{end}" for end in endings}
    assert "1 added" in second.summary and second.address in second.summary


def test_only_rows_and_statuses_make_a_new_version(workspace):
    load(workspace, "ir", csv_text("a", "b"))
    publish(workspace)
    set_url(workspace, site("a"), status="alive", verdict="live", reason="It answers.")
    assert publish(workspace).is_new
    set_url(workspace, site("a"), verdict="unknown", reason="A challenge.", last_good_at=MAY, last_checked_at=MAY)
    assert not publish(workspace).is_new
    load(workspace, "ir", csv_text("b", "a"))
    assert "order changed" in publish(workspace).summary
    with Workspace.open(workspace.settings.home, licence="CC0 1.0", credit="Us") as relicensed:
        assert publish(relicensed, force=True).is_new
    assert [current_manifest(workspace.published)[key] for key in ("licence", "credit")] == ["CC0 1.0", "Us"]


def test_releases_are_dated_by_their_evidence_and_never_go_back(workspace):
    with pytest.raises(InputError, match="no list to publish"):
        publish(workspace)
    load(workspace, "ir", csv_text("a"))
    with workspace.db.write() as connection:
        connection.execute(insert(cycles).values(key="k", live=False, as_of=MAY, started_at=MAY, state="done"))
    publish(workspace)
    assert current_manifest(workspace.published)["as_of"] == "2024-05-01T12:00:00Z"
    load(workspace, "ir", csv_text("a", "b"))
    with pytest.raises(EarlierDateError, match="2024-05-01"):
        publish(workspace, MAY - timedelta(days=1))
    assert publish(workspace, MAY - timedelta(hours=11)).is_new


def test_every_change_has_its_reason_and_nothing_private_is_published(workspace, home):
    load(workspace, "ir", csv_text("dropped", "retired", "failing", "recoded"))
    publish(workspace)
    load(workspace, "ir", csv_text("retired", "failing", "recoded", "new"))
    with workspace.db.write() as connection:
        decider = Decider(connection, workspace.settings, workspace.now(), "Shirin")
        decider.retire("ir", site("retired"), note="my cousin runs it")
        decider.recategorise("ir", site("recoded"), "HUMR", note="my cousin runs it")
    reason = f"[x](y) <img>\n# Big, via http://me:hunter2@proxy.example/ and {home}/rules"
    set_url(workspace, site("failing"), status="failing", verdict="parked", reason=reason)
    publish(workspace)
    assert [text for text in released(workspace, "changes.md").splitlines() if text.startswith("- ")] == [
        f"- `{site('dropped')}` (NEWS): Removed upstream",
        f"- `{site('retired')}` (NEWS): Retired by a curator.",
        f"- `{site('new')}` (NEWS): Added upstream",
        f'- `{site("recoded")}` (category\\_code "NEWS" → "HUMR"): Recategorised by a curator.',
        f"- `{site('failing')}` (unchecked → failing): parked: \\[x\\](y) &lt;img&gt; \\# Big, "
        "via `http://***@proxy.example/` and rules",
    ]
    everything = b"".join(map(workspace.published.get, workspace.published.keys()))
    assert not [secret for secret in ("Shirin", "cousin", "hunter2", str(home.parent)) if secret.encode() in everything]


def test_the_status_file_is_safe_in_a_spreadsheet_and_the_list_is_verbatim(any_workspace):
    ws = any_workspace
    load(ws, "ir", csv_text() + line("a", "=1+1"))
    with ws.db.write() as connection:
        url_id = connection.scalar(select(urls.c.id))
        seen = {"origin": "live", "verdict": "live", "rule": "x", "reason": "", "judge_version": "1", "language": "fa"}
        connection.execute(insert(captures).values(id=7, url_id=url_id, captured_at=MAY, **seen))
        connection.execute(insert(topics).values(id=3, name="=cmd()", active=True))
        connection.execute(insert(page_topics).values(url_id=url_id, topic_id=3, language="fa"))
    set_url(ws, site("a"), status="alive", verdict="live", last_good_at=MAY, last_good_capture_id=7)
    publish(ws)
    assert released(ws, "lists/ir.status.csv").splitlines() == [
        "url,status,verdict,last_good_date,topic,language",
        f"{site('a')},alive,live,2024-05-01,'=cmd(),fa",
    ]
    assert released_rows(ws, "lists/ir.csv")[0]["notes"] == "=1+1"


def test_the_descriptor_stays_the_same_while_its_urls_do_and_is_never_empty(workspace):
    load(workspace, "ir", csv_text("a", "b"))
    publish(workspace)
    descriptor = released(workspace, "lists/ir.oonirun.json")
    load(workspace, "ir", csv_text("b", "a"))
    set_entry(workspace, site("a"), category_override="REL")
    assert publish(workspace).is_new
    assert released(workspace, "lists/ir.oonirun.json") == descriptor
    set_entry(workspace, site("b"), retired=True)
    publish(workspace)
    assert json.loads(released(workspace, "lists/ir.oonirun.json"))["nettests"] == [
        {"test_name": "web_connectivity", "inputs": [site("a")], "inputs_extra": [{"category_code": "REL"}]}
    ]
    set_entry(workspace, site("a"), retired=True)
    publish(workspace)
    assert "lists/ir.oonirun.json" not in assert_whole(workspace.published)["files"]


def test_a_rollback_is_a_new_version_and_holds_every_publisher(workspace, tmp_path):
    load(workspace, "ir", csv_text("a", "b"))
    good = publish(workspace)
    load(workspace, "ir", csv_text("a"))
    publish(workspace)
    with pytest.raises(InputError, match="is the current release"):
        roll_back(workspace, "2")
    roll_back(workspace, "previous")
    manifest = assert_whole(workspace.published)
    assert (manifest["sequence"], manifest["restores"]) == (3, good.version)
    assert released(workspace, "lists/ir.csv") == csv_text("a", "b")
    assert f"`{site('b')}` (NEWS): Rolled back to {good.version}" in released(workspace, "changes.md")
    shared = {"published": workspace.published.address(), "snapshots": workspace.snapshots.address()}
    with Workspace.open(tmp_path / "other", **shared) as other:
        load(other, "ir", csv_text("z"))
        for publisher, force in ((other, True), (workspace, True), (workspace, False)):
            with pytest.raises(HeldError, match="probekeeper resume"):
                publish(publisher, force=force)
        assert (resume(other), resume(other)) == (True, False)
    assert publish(workspace).is_new
    roll_back(workspace, good.version)
    with pytest.raises(HeldError):
        publish(workspace)


@pytest.mark.parametrize("path", ["lists/ir.csv", "manifest.json"])
def test_a_tampered_release_is_not_signed_again_and_blocks_nothing(workspace, path):
    load(workspace, "ir", csv_text("a"))
    first = Path(publish(workspace).address) / path
    first.write_bytes(first.read_bytes() + b"\n")
    load(workspace, "ir", csv_text("b"))
    second = publish(workspace)
    with pytest.raises(VerificationError):
        roll_back(workspace, "1")
    assert assert_whole(workspace.published)["version"] == second.version


@pytest.mark.slow
def test_the_commands(cli, workspace):
    for names in ("ab", "bc"):
        load(workspace, "ir", csv_text(*names))
        publish(workspace)
    changes = [(record["change"], record["url"]) for record in cli.records("diff")]
    assert changes == [("removed", site("a")), ("added", site("c"))]
    assert "has no release nope" in cli("rollback", "nope", expect=1).stderr
    cli("rollback", "1")
    assert [record["sequence"] for record in cli.records("releases")] == [3, 2, 1]
    assert "held" in cli("publish", "--force", expect=1).stderr
    cli("resume")
    assert publish(workspace).is_new


ITEM = st.builds(
    lambda name, notes, status: PublishedRow(Row(site(name), "NEWS", "News Media", "", "", notes), status),
    st.sampled_from("abc"),
    st.sampled_from(["", 'a,"b"', "\r", "خبر\n"]),
    st.sampled_from(["alive", "dead"]),
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.lists(ITEM, max_size=3, unique_by=lambda item: item.row.url), min_size=2, max_size=4))
def test_any_history_gives_whole_unchanging_releases_that_read_back(history):
    key = SigningKey.parse(new_key_text())
    with tempfile.TemporaryDirectory() as folder:
        store, private = FolderStore(Path(folder, "published")), FolderStore(Path(folder, "private"))
        versions, written, before = [], {}, None
        for listed in history:
            state = ListState("ir", listed)
            draft = ReleaseContents(
                {"ir": ListFacts(rows=len(listed), digest=state.digest())}, {"ir": state}.get, {"ir": Audience()}
            )
            publication = Publisher(store, private, key, MAY).publish(draft, MAY)
            assert publication.is_new == (listed != before)
            assert_whole(store)
            assert load_list(store, find_release(store, "latest"), "ir") == listed
            if publication.is_new:
                versions.append(publication.version)
            if publication.is_new and before is not None:
                assert list(diff_releases(store, find_release(store, "previous"), find_release(store, "latest")))
            now = {name: store.get(name) for name in store.keys("releases/")}
            assert written.items() <= now.items()
            written, before = now, listed
        assert [manifest.version for manifest in list_releases(store)] == versions[::-1] == sorted(versions)[::-1]
