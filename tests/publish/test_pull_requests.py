"""From decisions to a branch and its text, and what upstream then makes of them."""

import shutil
from datetime import date

import pytest

from probekeeper.curation.batches import drop_list
from probekeeper.curation.proposals import Action, Draft
from probekeeper.lists.importing import import_lists
from probekeeper.lists.lint import lint_files
from probekeeper.lists.sent import load_sent
from probekeeper.lists.sources import list_files
from probekeeper.publish import export, pull_request
from probekeeper.publish.export import export_patches
from probekeeper.verdicts.records import Verdict
from probekeeper.witnesses.records import Question
from probekeeper.witnesses.testimony import Testimony
from tests.publish.test_patches import NEW, approve, decide_all_kinds, repository  # noqa: F401
from tests.support.lists import commit_all, csv_text, git, line, load, site, write_list

pytestmark = pytest.mark.slow

SUBJECTS = [f"Update the ir list: {what}" for what in ("1 removal", "1 addition", "2 repairs")]


@pytest.fixture
def upstream(repository, monkeypatch, tmp_path):  # noqa: F811
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "no-identity"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setattr(export, "CITIZEN_LAB", repository.as_uri())
    return repository


def text_of(folder, *arguments):
    return git(folder, *arguments).decode().splitlines()


def branches(clone):
    return text_of(clone, "branch", "--list", "update-*", "--format=%(refname:short)")


def states(cli):
    return {record["url"]: record["state"] for record in cli.records("sent", "ir")}


def patched(ws):
    lines = b"".join(found.patch for found in export_patches(ws)).decode().splitlines()
    return {text[1:].partition(",")[0] for text in lines if text.startswith(("-h", "+h"))}


@pytest.mark.parametrize("source", ["clone", "url", "loose"])
def test_one_command_gives_a_commit_for_each_kind_and_each_passes_lint(workspace, cli, upstream, tmp_path, source):
    loose = shutil.copy(upstream / "lists" / "ir.csv", tmp_path)
    decide_all_kinds(
        workspace, {"clone": upstream / "lists" / "ir.csv", "url": upstream.as_uri(), "loose": loose}[source]
    )
    said = cli("export-patch", "ir", "--branch", "--output", tmp_path / "out").stderr
    clone = upstream if source == "clone" else tmp_path / "out" / "repository-clone"
    [branch] = branches(clone)
    assert branch in said and branches(upstream) == ([branch] if source == "clone" else [])
    assert text_of(clone, "log", "--reverse", "--format=%s", branch) == ["Change the lists", *SUBJECTS]
    assert set(text_of(clone, "log", "-3", "--format=%an%n%cn", branch)) == {"probekeeper"}
    for back in (2, 1, 0):
        git(clone, "checkout", "-q", f"{branch}~{back}")
        with list_files([str(clone)], tmp_path) as files:
            assert list(lint_files(files)) == []
    git(clone, "apply", "--reverse", tmp_path / "out" / "ir.patch")
    assert (clone / "lists" / "ir.csv").read_bytes() == (tmp_path / "ir.csv").read_bytes()


def test_a_users_clone_keeps_its_work_and_its_branches(workspace, cli, upstream, tmp_path):
    decide_all_kinds(workspace, upstream)
    git(upstream, "branch", taken := f"update-ir-{workspace.now().date()}")
    git(upstream, "config", "user.name", "Pen Name")
    git(upstream, "config", "user.email", "pen@example.org")
    write_list(upstream / "lists", "ir", csv_text("dead", "old", "recoded", "staged"))
    git(upstream, "add", "-A")
    write_list(upstream / "lists", "ir", csv_text("dead", "old", "recoded", "staged", "unstaged"))

    def work():
        return [git(upstream, *asked.split()) for asked in ("status -sb", "diff", "diff --cached", f"log {taken}")]

    before = work()
    for _ in range(2):
        cli("export-patch", "ir", "--branch", "--output", tmp_path)
    assert (work(), branches(upstream)) == (before, [taken, f"{taken}-2"])
    assert b"staged" not in git(upstream, "show", f"{taken}-2:lists/ir.csv")
    assert text_of(upstream, "log", "-1", "--format=%an", f"{taken}-2") == ["Pen Name"]


def test_our_clone_follows_upstream_and_another_folder_is_left_alone(workspace, cli, upstream, tmp_path):
    decide_all_kinds(workspace, upstream.as_uri())
    write_list(tmp_path / "repository-clone", "mine", "mine")
    assert "is no clone of" in cli("export-patch", "--branch", "--output", tmp_path, expect=1).stderr
    cli("export-patch", "--branch", "--output", tmp_path / "out")
    write_list(upstream / "lists", "ru", csv_text("later"))
    commit_all(upstream)
    cli("export-patch", "--branch", "--output", tmp_path / "out")
    clone = tmp_path / "out" / "repository-clone"
    assert b"later" in git(clone, "show", f"{branches(clone)[1]}:lists/ru.csv")


def test_without_a_clone_the_way_out_is_named(workspace, cli, upstream, tmp_path, monkeypatch):
    decide_all_kinds(workspace, shutil.copy(upstream / "lists" / "ir.csv", tmp_path))
    monkeypatch.setattr(export, "CITIZEN_LAB", (tmp_path / "nowhere.git").as_uri())
    assert "--upstream" in cli("export-patch", "ir", "--branch", "--output", tmp_path / "out", expect=1).stderr
    assert states(cli) == {}
    cli("export-patch", "ir", "--branch", "--upstream", upstream, "--output", tmp_path / "out")
    assert len(branches(upstream)) == 1


@pytest.mark.parametrize("imports", [True, False])
def test_what_upstream_merged_without_is_declined_and_does_not_return(workspace, cli, upstream, tmp_path, imports):
    decide_all_kinds(workspace, upstream)
    cli("export-patch", "--output", tmp_path)
    approve(workspace, Draft("ir", Action.RETIRE, site("quoted"), "NEWS", "Gone later."))
    cli("export-patch", "--output", tmp_path / "later")
    assert set(states(cli).values()) == {"sent"}
    git(upstream, "apply", tmp_path / "ir.patch")
    with (upstream / "lists" / "ir.csv").open("a") as file:
        file.write(line("dead"))
    if imports:
        assert "merged: 3; declined: 1" in cli("import", upstream).stderr
        merged = dict.fromkeys((site("old"), site("recoded"), NEW), "merged")
        assert states(cli) == {**merged, site("dead"): "declined", site("quoted"): "sent"}
    assert patched(workspace) == {site("quoted")}
    cli("sent", "ir", site("dead"), "--mark", "sent")
    import_lists(workspace, [str(upstream)])
    assert patched(workspace) == {site("quoted"), site("dead")}


def test_another_contributors_removal_declines_nothing_and_a_revert_does(any_workspace):
    ws = any_workspace
    load(ws, "ir", csv_text("a", "b", "c", "d"))
    approve(ws, *(Draft("ir", Action.RETIRE, site(name), "NEWS", "Gone.") for name in "abc"))
    export.note_sent(ws, *export_patches(ws))
    load(ws, "ir", csv_text("b", "c", "d"))
    assert patched(ws) == {site("b"), site("c")}
    load(ws, "ir", csv_text("a", "b", "c", "d"))
    assert patched(ws) == {site("b"), site("c")}
    drop_list(ws, "curator", "ir")
    with ws.db.read() as connection:
        assert load_sent(connection) == []


def test_a_kind_that_is_sent_apart_is_answered_apart(workspace, cli, upstream, tmp_path):
    decide_all_kinds(workspace, upstream)
    cli("export-patch", "--output", tmp_path)
    cli("export-patch", "--only", "repairs", "--output", tmp_path)
    git(upstream, "apply", tmp_path / "ir.repairs.patch")
    assert patched(workspace) == {site("dead"), NEW}


def test_a_curator_can_mark_any_change(workspace, cli, upstream, tmp_path):
    decide_all_kinds(workspace, upstream)
    cli("sent", "IR", site("old"), site("recoded"), "--mark", "declined")
    assert patched(workspace) == {site("dead"), NEW}
    assert "declined are left out (2)" in cli("export-patch", "--output", tmp_path).stderr
    cli("sent", "ir", "--mark", "declined")
    assert patched(workspace) == set()
    assert "No change to" in cli("sent", "ir", site("quoted"), "--mark", "merged", expect=1).stderr
    assert "not a state" in cli("sent", "ir", "--mark", "lost", expect=1).stderr


def test_the_text_has_the_witnesses_proof_and_says_if_it_is_too_long(workspace, monkeypatch, caplog):
    load(workspace, "ke", csv_text("dead", "other"))
    question = Question(site("dead"), countries=("ke",), verdict=Verdict.GONE)
    facts = {"rdap": {"domain": "dead.example", "registered": False}}
    testimony = Testimony(question, date(2026, 1, 2), facts, blocked_in=())
    reason = "Now [click](http://evil.example/) <img src=x> #12"
    approve(
        workspace, Draft("ke", Action.RETIRE, site("dead"), "NEWS", reason, evidence={"witnesses": testimony.to_json()})
    )
    [found] = export_patches(workspace)
    text = found.pull_request
    assert f"  - {testimony.sentence}.\n" in text and "registry" in testimony.sentence
    assert f"/web/20200115000000/{site('dead')})" in text and "probe_cc=KE" in text
    assert r"Now \[click\](`http://evil.example/`) &lt;img src=x&gt; \#12" in text
    monkeypatch.setattr(pull_request, "_MAX_CHARACTERS", 100)
    assert list(export_patches(workspace)) and "too long for GitHub" in caplog.text
