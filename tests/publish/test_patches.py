import shutil
from datetime import UTC, datetime

import pytest
from sqlalchemy import insert, select, update

from probekeeper.curation.decisions import Decider
from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import raise_proposals
from probekeeper.errors import InputError
from probekeeper.lists.importing import import_lists
from probekeeper.lists.lint import lint_files
from probekeeper.lists.patches import UpstreamFile
from probekeeper.lists.sources import list_files
from probekeeper.publish.export import export_patches
from probekeeper.publish.upstream import Part
from probekeeper.store.schema.observations import captures, urls
from tests.support.lists import commit_all, csv_text, git, line, load, set_url, site, write_list

pytestmark = pytest.mark.slow

NEW = "https://new.example.org/"
MOVED = "https://moved.example.org/"


def approve(ws, *drafts):
    with ws.db.write() as connection:
        for draft in drafts:
            if draft.action is Action.MOVE:
                connection.execute(
                    update(urls).where(urls.c.url == draft.url).values(status="dead", last_checked_at=ws.now())
                )
            [proposal] = raise_proposals(connection, [draft], "test", ws.now())
            Decider(connection, ws.settings, ws.now(), "Shirin Curator").approve(proposal, "a private note")


def applied(repository, export):
    """The lines that real git removes and adds, once upstream's rules have passed the result."""
    patch = repository.parent / "change.patch"
    patch.write_bytes(export.patch)
    git(repository, "apply", patch)
    with list_files([str(repository)], repository) as files:
        assert list(lint_files(files)) == []
    changed = git(repository, "diff", "-U0").decode().splitlines()
    return [text.split(",")[0] for text in changed if text.startswith(("-h", "+h"))]


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "repository"
    needlessly_quoted = line("quoted", '"plain"')
    write_list(folder / "lists", "ir", csv_text("dead", "old", "recoded") + needlessly_quoted)
    write_list(folder / "lists", "global", csv_text("everywhere", "blocked"))
    commit_all(folder)
    return folder


def decide_all_kinds(ws, location):
    import_lists(ws, [str(location)])
    approve(
        ws,
        Draft("ir", Action.RETIRE, site("dead"), "NEWS", "Parked: <b>for sale</b>, says @owner."),
        Draft("ir", Action.MOVE, site("old"), "NEWS", "It redirects.", MOVED),
        Draft("ir", Action.RECATEGORISE, site("recoded"), "HUMR", "It is about rights."),
        Draft("ir", Action.ADD, NEW, "REL", "Found by keyword."),
    )


CHANGES = {
    Part.REMOVALS: [f"-{site('dead')}"],
    Part.REPAIRS: [f"-{site('old')}", f"-{site('recoded')}", f"+{MOVED}", f"+{site('recoded')}"],
    Part.ADDITIONS: [f"+{NEW}"],
}


@pytest.mark.parametrize("part", Part)
def test_each_part_can_be_exported_alone(workspace, repository, part):
    decide_all_kinds(workspace, repository)
    [export] = export_patches(workspace, ["IR"], [part])
    assert applied(repository, export) == CHANGES[part]


def test_the_whole_patch_gives_evidence_and_once_merged_nothing_is_left(any_workspace, repository):
    ws = any_workspace
    decide_all_kinds(ws, repository.as_uri())
    set_url(ws, site("dead"), last_good_at=datetime(2023, 5, 1, tzinfo=UTC))
    with ws.db.write() as connection:
        seen = {"origin": "live", "verdict": "parked", "rule": "x", "reason": "For sale.", "judge_version": "1"}
        url_id = connection.scalar(select(urls.c.id).where(urls.c.url == site("dead")))
        connection.execute(insert(captures).values(url_id=url_id, captured_at=datetime(2024, 1, 2, tzinfo=UTC), **seen))
    [export] = export_patches(ws)
    assert sorted(applied(repository, export)) == sorted(change for changes in CHANGES.values() for change in changes)
    text = export.pull_request
    assert text.startswith("# Update the ir list: 1 removal, 1 addition, 2 repairs\n")
    assert "Parked: &lt;b&gt;for sale&lt;/b&gt;, says `@owner`.\n  - 2024-01-02: parked. For sale." in text
    assert f"/web/20230501000000/{site('dead')})" in text
    assert "domain=dead.example&probe_cc=IR" in text
    assert "Shirin" not in text and "private note" not in text
    commit_all(repository)
    assert list(export_patches(ws)) == []


def test_a_move_out_of_the_global_list_is_one_patch(workspace, repository, caplog):
    import_lists(workspace, [str(repository)])
    approve(
        workspace,
        Draft("global", Action.RETIRE, site("blocked"), "NEWS", "Gone."),
        Draft("ir", Action.ADD, site("blocked"), "NEWS", "Still blocked in Iran."),
        Draft("global", Action.ADD, site("old"), "NEWS", "Wanted everywhere."),
    )
    [export] = export_patches(workspace)
    assert "left out of the patch for ir" in caplog.text
    blocked, old = site("blocked"), site("old")
    assert applied(repository, export) == [f"-{blocked}", f"+{old}", f"-{old}", f"+{blocked}"]


def test_a_row_that_lint_would_refuse_is_left_out(workspace, repository, caplog):
    import_lists(workspace, [str(repository)])
    approve(workspace, Draft("ir", Action.MOVE, site("old"), "NEWS", "", "https://under_score.example.org/"))
    assert list(export_patches(workspace)) == []
    assert "dotted ASCII host" in caplog.text


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("retired", ["a", "b"])
def test_line_ends_are_upstreams_even_where_the_last_is_missing(workspace, tmp_path, end, retired):
    path = write_list(tmp_path / "loose", "ir", csv_text("a", "b").rstrip().replace("\n", end))
    import_lists(workspace, [str(path)])
    approve(workspace, Draft("ir", Action.RETIRE, site(retired), "", ""), Draft("ir", Action.ADD, NEW, "REL", ""))
    [export] = export_patches(workspace)
    (tmp_path / "change.patch").write_bytes(export.patch)
    git(path.parent, "apply", tmp_path / "change.patch")
    kept = csv_text("b" if retired == "a" else "a").replace("\n", end)
    assert path.read_bytes().decode().startswith(f"{kept}{NEW},REL,Religion,")


def test_what_cannot_be_patched_says_why(workspace):
    load(workspace, "ir", csv_text("a", "b").replace(",", ";"))
    approve(workspace, Draft("ir", Action.RETIRE, site("a"), "", ""))
    with pytest.raises(InputError, match="cannot be patched"):
        list(export_patches(workspace))
    with pytest.raises(InputError, match="no list named cn"):
        list(export_patches(workspace, ["cn"]))


def test_one_list_that_cannot_be_patched_stops_no_other_unless_it_is_named(workspace, caplog):
    load(workspace, "ir", csv_text("a", "b").replace(",", ";"))
    load(workspace, "ru", csv_text("c", "d"))
    approve(workspace, Draft("ir", Action.RETIRE, site("a"), "", ""), Draft("ru", Action.RETIRE, site("c"), "", ""))
    assert [export.list_name for export in export_patches(workspace)] == ["ru"]
    assert "There is no patch for ir" in caplog.text
    with pytest.raises(InputError, match="cannot be patched"):
        list(export_patches(workspace, ["ir", "ru"]))


def test_real_lists_that_do_not_round_trip_get_minimal_patches(workspace, cli, corpus, tmp_path):
    repository = tmp_path / "repository"
    (repository / "lists").mkdir(parents=True)
    for name in ("kz", "ru", "global"):
        shutil.copyfile(corpus / "test-lists" / f"{name}.csv", repository / "lists" / f"{name}.csv")
    commit_all(repository)
    import_lists(workspace, [str(repository)])
    for name in ("kz", "ru"):
        url = (repository / "lists" / f"{name}.csv").read_text(encoding="utf-8").split("\n")[40].split(",")[0]
        approve(workspace, Draft(name, Action.RETIRE, url, "", "Gone."))
    written = cli("export-patch", "--output", tmp_path / "out").stdout.split()
    assert [path.rpartition("/")[2] for path in written] == ["kz.patch", "kz.md", "ru.patch", "ru.md"]
    git(repository, "apply", written[0], written[2])
    assert git(repository, "diff", "--numstat") == b"0\t1\tlists/kz.csv\n0\t1\tlists/ru.csv\n"
    cli("lint", repository)


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_rows_that_are_not_utf8_keep_their_bytes(mark):
    kept = [line("b", "خبر").encode(), line("c", "Новости").encode("cp1251")]
    file = UpstreamFile(mark + csv_text("a").encode() + b"".join(kept), "lists/ir.csv")
    file.remove(site("a"))
    assert file.patch().endswith(b"-" + line("a").encode() + b"".join(b" " + row for row in kept))
