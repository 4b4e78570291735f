import asyncio
import copy
import io
import json
import pickle
import runpy
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import probekeeper as pk
from probekeeper.cli import app
from probekeeper.curation.decisions import Decider
from probekeeper.store.schema.topics import page_topics, topics
from tests.support.scenes import CASINO, NOT_FOUND, PARKED, dying, numbered, site_page, write_warc
from tests.support.services import ROOT
from tests.support.web import Reply

URLS = numbered(6)
PAGE = site_page(URLS[0]).body


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "cwd").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.delenv("PROBEKEEPER_HOME", raising=False)
    yield
    assert list(folder.iterdir()) == []


@pytest.fixture
def used(scene):
    """The first URL dies between days 0 and 10, and the second between 10 and 20."""
    scene.list("xa", URLS[:4])
    scene.list("xb", URLS[2:])
    captures = dying(URLS[0], days=(10, 20, 30)) + dying(URLS[1], days=(20,)) + [(URLS[1], 10, site_page(URLS[1]))]
    formula = Reply(PAGE.replace("<title>", "<title>=1+1 ") if isinstance(PAGE, str) else PAGE)
    scene.replay(captures + [(url, day, formula) for url in URLS[2:] for day in (0, 30)], 30)
    return scene


def printed(scene, *words):
    result = CliRunner().invoke(app, ["--home", str(scene.ws.settings.home), *words], catch_exceptions=False)
    return result.stdout


def test_importing_loads_no_library():
    code = "import sys; old = set(sys.modules); import probekeeper; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names == {"probekeeper"}
    assert "judge" in dir(pk)


def test_judge_takes_text_bytes_and_either_kind_of_earlier():
    assert pk.judge(URLS[0], PARKED.body.encode()).verdict == "parked"
    assert pk.judge(URLS[0], NOT_FOUND.body, status=404).verdict == "gone"
    first = pk.judge(URLS[0], PAGE)
    assert first.verdict == "live"
    for earlier in (PAGE, PAGE.encode(), first, pickle.loads(pickle.dumps(first))):
        assert pk.judge(URLS[0], CASINO.body, earlier=earlier).verdict == "changed"
    assert pk.judge(URLS[0], CASINO.body).verdict != "changed"
    sale = "<title>Домен продается</title><h1>Этот домен продается</h1>"
    headers = {"Content-Type": "text/html; charset=windows-1251"}
    assert {pk.judge(URLS[0], body, headers=headers).verdict for body in (sale, sale.encode("cp1251"))} == {"parked"}


def test_records_are_frozen():
    record = pk.judge(URLS[0], PAGE)
    assert record["verdict"] == dict(record)["verdict"] == copy.deepcopy(record).verdict == "live"
    assert list(pd.DataFrame([record]).columns) == list(record)
    with pytest.raises(AttributeError):
        record.verdict = "gone"
    with pytest.raises(TypeError):
        record["verdict"] = "gone"


def test_check_works_inside_a_running_loop(proxied_web, monkeypatch):
    monkeypatch.setenv("PROBEKEEPER_BROWSER", "off")
    proxied_web.serve(URLS[0], site_page(URLS[0]))
    proxied_web.serve(URLS[1], PARKED)

    async def cell():
        return pk.check(URLS[:2])

    found = asyncio.run(cell())
    assert [(record.url, record.verdict) for record in found] == [(URLS[0], "live"), (URLS[1], "parked")]
    assert pk.judge(URLS[0], CASINO.body, earlier=found[0]).verdict == "changed"


def test_files_are_read(tmp_path):
    archive = write_warc(tmp_path / "a.warc.gz", dying(URLS[0], days=[1]) + dying(URLS[1], days=[]))
    assert [record.verdict for record in pk.check_archive(archive, URLS[0])] == ["live", "gone"]
    (tmp_path / "xa.csv").write_text(f"url,category_code\n{URLS[0]},NEWS\nnot a url,NEWS\n")
    found = pk.read_list(tmp_path / "xa.csv")
    assert [row.url for row in found.rows] == [URLS[0]]
    assert [problem.line for problem in found.problems if problem.rejected] == [3]


@pytest.mark.parametrize(
    "call",
    [
        lambda: pk.open("missing"),
        lambda: pk.open(),
        lambda: pk.read_list("missing.csv"),
        lambda: pk.check_archive("missing.warc"),
        lambda: pk.check(["not a url"]),
        lambda: pk.judge(URLS[0], None),
        lambda: pk.judge(URLS[0], PAGE, status="fine"),
        lambda: pk.judge(URLS[0], PAGE, earlier={"verdict": "live"}),
    ],
)
def test_bad_input_is_a_plain_error(call):
    with pytest.raises(pk.ProbekeeperError):
        call()


def test_a_home_answers_as_the_commands_do_and_stays_as_it_was(used):
    used.close()
    folder = used.ws.settings.home
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    with pk.open(folder) as home:
        answers = {
            ("status", "--list", "xa"): home.statuses(list="xa"),
            ("explain", URLS[0]): home.captures(URLS[0]),
            ("export", "lifetimes", "--list", "xb"): home.lifetimes(list="xb"),
            ("report",): home.scorecard(),
        }
        with pytest.raises(pk.ProbekeeperError, match="no list named"):
            home.lifetimes(list="zz")
    with pytest.raises(pk.ProbekeeperError, match="closed"):
        home.statuses()
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    for words, records in answers.items():
        lines = printed(used, *words, "--format", "jsonl").splitlines()
        as_json = json.dumps(records, default=lambda time: f"{time:%Y-%m-%dT%H:%M:%SZ}")
        assert records and json.loads(as_json) == [json.loads(line) for line in lines]


def test_pandas_reads_the_tables_of_either_database(any_scene, used, monkeypatch):
    if url := used.ws.settings.database_url:
        monkeypatch.setenv("PROBEKEEPER_DATABASE_URL", url.get_secret_value())
    assert printed(used, "export", "topics") == "url,topic_id,topic,weight\n"
    with used.ws.db.write() as connection:
        Decider(connection, used.ws.settings, used.ws.now(), "secret-name").retire("xb", URLS[5], "secret-note")
        connection.execute(topics.insert().values(id=1, name="Health", active=True))
        connection.execute(page_topics.insert().values(url_id=1, weights={1: 0.75, 2: 0.25}, language="en"))
    texts = [printed(used, "export", name) for name in ("captures", "statuses", "lifetimes", "topics")]
    assert "secret" not in "".join(texts)
    captures, statuses, lifetimes, weights = (pd.read_csv(io.StringIO(text)) for text in texts)
    assert (len(captures), len(statuses), len(lifetimes)) == (15, 8, 8)
    assert captures.title.iloc[-1].startswith("'=1+1")
    assert list(statuses[~statuses.listed].url) == [URLS[0], URLS[5]]
    assert list(lifetimes[lifetimes.died].exit_days) == pytest.approx([65.5, 75.5])
    assert (list(weights.weight), weights.topic[0]) == ([0.75, 0.25], "Health (#1)")
    assert len(printed(used, "export", "captures", "--list", "xb").splitlines()) == 9
    with pk.open(used.ws.settings.home) as home:
        assert len(home.lifetimes()) == 8
        with pytest.raises(Exception, match=r"read.?only"), home._ws.db.write() as connection:
            connection.execute(topics.delete())


def test_the_example_rebuilds_overlap_and_survival(used, tmp_path, capsys):
    runpy.run_path(str(ROOT / "examples" / "weinberg.py"))["main"](used.ws.settings.home, tmp_path / "out")
    # The retired URL has left xa, so the lists share two of five.
    assert pd.read_csv(tmp_path / "out" / "overlap_by_url.csv", index_col=0).xa.xb == 0.4
    assert "xa: 4 followed, 2 died" in capsys.readouterr().out
    assert (tmp_path / "out" / "survival.png").read_bytes().startswith(b"\x89PNG")
