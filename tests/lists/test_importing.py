from datetime import timedelta

import pytest
from sqlalchemy import event

from probekeeper.curation.decisions import Decider
from probekeeper.lists.merging import merge_list
from probekeeper.lists.parsing import parse_list
from probekeeper.publish.steps import publish
from tests.support.lists import HEADER, csv_text, line, load, released, released_rows, set_entry, set_url, site


def published(ws):
    publish(ws)
    return [url.removeprefix("https://").removesuffix(".example/") for url in released(ws, "lists/ir.txt").split()]


def test_a_reimport_follows_upstream_and_our_decisions_stand(any_workspace, caplog):
    ws = any_workspace
    load(ws, "ir", csv_text("dropped", "retired", "pinned", "recoded", "plain"))
    with ws.db.write() as connection:
        decider = Decider(connection, ws.settings, ws.now(), "curator")
        decider.retire("ir", site("retired"))
        decider.pin(site("pinned"))
        decider.recategorise("ir", site("recoded"), "HUMR")
        decider.add("ir", "https://ours.example.org/", "REL")
    summary = load(ws, "ir", csv_text("new", "retired", "recoded") + line("plain", "edited"))
    assert (summary.added, summary.removed, summary.edited, summary.retired) == (1, 1, 1, 1)
    assert published(ws) == ["new", "recoded", "plain", "pinned", "ours.example.org/"]
    rows = released_rows(ws, "lists/ir.csv")
    assert (rows[1]["category_description"], rows[2]["notes"]) == ("Human Rights Issues", "edited")
    assert f"{site('pinned')}, which stays because it is pinned" in caplog.text
    assert f"stay retired here (1): {site('retired')}" in caplog.text


def test_a_retired_url_that_comes_back_stays_retired_and_is_reported(workspace, caplog):
    load(workspace, "ir", csv_text("a", "b"))
    set_entry(workspace, site("b"), retired=True)
    load(workspace, "ir", csv_text("a"))
    load(workspace, "ir", csv_text("a", "b", "www.b"))
    assert published(workspace) == ["a", "www.b"]
    assert f"has brought back {site('b')}" in caplog.text
    assert f"{site('www.b')}, another spelling of the retired {site('b')}" in caplog.text


def test_a_row_of_ours_that_upstream_takes_is_then_upstreams(workspace):
    load(workspace, "ir", csv_text("a", "b"))
    set_entry(workspace, site("b"), in_upstream=False, added_here=True, position=None)
    load(workspace, "ir", csv_text("b", "a"))
    assert published(workspace) == ["b", "a"]
    load(workspace, "ir", csv_text("a"))
    assert published(workspace) == ["a"]


def test_a_pin_does_not_bring_back_what_had_left(workspace):
    load(workspace, "ir", csv_text("a", "b"))
    load(workspace, "ir", csv_text("a"))
    set_url(workspace, site("b"), pinned=True)
    load(workspace, "ir", csv_text("a"))
    assert published(workspace) == ["a"]


@pytest.mark.parametrize(
    "content",
    [
        "",
        HEADER,
        "<html>Bad gateway</html>",
        csv_text("a") + "https://b.exa",
        csv_text("a") + line("b").replace("NEWS", "NOPE") + line("c"),
        csv_text("a") + line("b").replace(",", ";") + line("c"),
    ],
)
def test_a_doubtful_file_or_row_removes_nothing(workspace, content):
    load(workspace, "ir", csv_text("a", "b", "c"))
    load(workspace, "ir", content)
    assert published(workspace) == ["a", "b", "c"]


def test_a_file_cut_at_a_line_end_is_held_until_the_operator_insists(workspace, caplog):
    load(workspace, "ir", csv_text(*"abcdefghij"))
    assert load(workspace, "ir", csv_text("a", "b")).held == ["ir"]
    assert "import --force" in caplog.text
    assert len(published(workspace)) == 10
    load(workspace, "ir", HEADER, force=True)
    load(workspace, "ir", csv_text("a", "b"), force=True)
    assert published(workspace) == ["a", "b"]


@pytest.mark.slow
@pytest.mark.parametrize("form", [lambda n: line(n, "a note"), lambda n: f"https://{n}.example.com/page\n"])
def test_wherever_a_file_is_cut_no_url_is_invented_and_most_of_the_list_stays(form):
    text = "".join(form(f"s{number}") for number in range(12))
    data = ((HEADER if "," in text else "") + text).encode()
    known = {entry.row.url: entry for entry, _ in merge_list(parse_list(data, "ir", "ir"), {}, "2024-01-01").writes}
    for length in range(len(data)):
        merge = merge_list(parse_list(data[:length], "ir", "ir"), known, "2024-01-02")
        at_line_end = data[:length].endswith(b"\n")
        assert merge.added == 0, data[:length]
        assert merge.removed <= (6 if at_line_end else 2), data[:length]


def test_an_unchanged_list_writes_no_row_and_default_dates_stay(workspace):
    load(workspace, "ir.txt", "a.example\n")
    publish(workspace)
    [row] = released_rows(workspace, "lists/ir.csv")
    assert (row["category_code"], len(row["date_added"])) == ("MISC", 10)
    statements = []
    event.listen(workspace.db.engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    workspace.clock_offset = timedelta(days=3)
    load(workspace, "ir.txt", "a.example\n")
    assert [text.split()[1] for text in statements if text.startswith(("INSERT", "UPDATE"))] == ["lists"]
    assert not publish(workspace).is_new


@pytest.mark.slow
def test_the_command_reads_and_writes_utf8_in_any_locale(cli, tmp_path, home):
    (tmp_path / "ir.csv").write_bytes((csv_text() + line("a", "خبر") + "نه,NEWS,,,,\n").encode())
    (tmp_path / "empty.csv").touch()
    cli.own_process = True
    cli.env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli("import", tmp_path, expect=1)
    assert "ir.csv:3: row skipped: 'نه'" in done.stderr
    assert "empty.csv: the file is empty" in done.stderr
    cli("publish")
    assert (home / "published/latest/lists/ir.csv").read_bytes() == (HEADER + line("a", "خبر")).encode()


@pytest.mark.slow
def test_all_of_citizen_labs_lists_are_published_row_for_row(cli, corpus, home):
    assert "warning" not in cli("import", corpus / "test-lists").stderr
    cli("publish")
    originals = sorted((corpus / "test-lists").glob("[a-z]*.csv"))
    assert len(originals) == len(list((home / "published/latest/lists").glob("*.status.csv"))) == 147
    for path in originals:
        assert (home / "published/latest/lists" / path.name).read_bytes() == path.read_bytes().rstrip(b"\n") + b"\n"


def test_a_few_new_rows_do_not_replace_a_list_but_a_rewrite_does(workspace):
    old, new = [f"old{number}" for number in range(20)], [f"new{number}" for number in range(15)]
    load(workspace, "ir", csv_text(*old))
    load(workspace, "ir", csv_text("stray"))
    assert published(workspace) == [*old, "stray"]
    load(workspace, "ir", csv_text(*new))
    assert published(workspace) == new
