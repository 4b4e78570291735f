"""The commands that scripts rely on, each run in a process of its own."""

import json
import subprocess
import sys

import pytest

from probekeeper.store.s3 import S3Store
from tests.support.known_sites import latest_release, serve_corpus_sites
from tests.support.scenes import CASINO, PARKED, dying, numbered, site_page, write_list, write_warc

pytestmark = pytest.mark.slow

URLS = numbered(4)


@pytest.fixture(autouse=True)
def no_browser(cli):
    cli.env["PROBEKEEPER_BROWSER"] = "off"


def test_check_keeps_no_state_and_gives_each_url_as_given(cli, proxied_web, tmp_path):
    proxied_web.serve(URLS[0], site_page(URLS[0]))
    proxied_web.serve(URLS[1], PARKED)
    records = cli.records("check", "site0.example", write_list(tmp_path / "xa.csv", URLS[1:3]))
    verdicts = [(record["url"], record["verdict"]) for record in records]
    assert verdicts == [("site0.example", "live"), (URLS[1], "parked"), (URLS[2], "gone")]
    assert all(record["reason"] and record["captured_at"].endswith("Z") for record in records)
    assert not cli.home.exists()


def test_check_judges_each_capture_of_an_archive_against_the_earlier_ones(cli, tmp_path):
    archive = write_warc(tmp_path / "a.warc.gz", dying(URLS[0], CASINO, days=(8,))[::-1])
    records = cli.records("check", "--archive", archive)
    assert [(record["captured_at"], record["verdict"]) for record in records] == [
        ("2024-03-01T12:00:00Z", "live"),
        ("2024-03-09T12:00:00Z", "changed"),
    ]


def test_from_a_run_to_a_decision_to_a_release(cli, tmp_path):
    archive = write_warc(tmp_path / "a.warc.gz", dying(URLS[0]) + dying(URLS[1], CASINO) + dying(URLS[2], CASINO))
    told = cli("run", write_list(tmp_path / "xa.csv", URLS), "--archive", archive, "--as-of", "2024-03-20").stdout
    assert "Retired 1." in told
    assert str(cli.home / "published" / "releases") in told.splitlines()[-1]
    assert [record["status"] for record in cli.records("status")] == ["dead", "dead", "dead", "unchecked"]
    assert "changed, strike 3" in cli("explain", URLS[1]).stdout
    assert "Verdicts changed: 0" in cli("rejudge").stdout

    first, second = cli.records("proposals")
    assert (first["list"], first["action"], first["url"], first["category_code"]) == ("xa", "retire", URLS[1], "NEWS")
    refused = cli("approve", 999, first["id"], expect=1)
    assert ("no proposal 999" in refused.stderr, f"Approved {first['id']}" in refused.stdout) == (True, True)
    cli("reject", second["id"])
    cli("pin", URLS[0])
    cli("recategorise", "XA", URLS[3], "humr")
    cli("publish", "--home", cli.home)
    assert f"{URLS[3]},HUMR,Human Rights Issues," in (cli.home / "published/latest/lists/xa.csv").read_text()
    assert latest_release(lambda key: (cli.home / "published" / key).read_bytes(), "xa")[1] == [URLS[0], *URLS[2:]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "no lists yet"),
        (["run", "missing.csv"], "missing.csv"),
        (["run", "--as-of", "2024-01-01"], "needs --archive"),
        (["run", "--archive", "a.warc", "--as-of", "01/02/2024"], "YYYY-MM-DD"),
        (["run", "--archive", "missing.warc"], "missing.warc"),
        (["run", "--archive", "waybak"], "wayback"),
        (["check", "missing.csv"], "missing.csv"),
        (["export-queue", __file__], "never imported"),
        (["status", "http://unknown.example/"], "is on no list"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(cli, workspace, arguments, message):
    workspace.db  # noqa: B018
    done = cli(*arguments, expect=1)
    assert (message in done.stderr, len(done.stderr.splitlines()), done.stdout) == (True, 1, "")


BROKEN_INSIDE = """
from probekeeper import cli
from probekeeper.publish import publisher
publisher.resume = lambda ws: {}["postgresql://ana:secret@host/"]
cli.main()
"""


@pytest.mark.parametrize("level", ["info", "debug"])
def test_a_fault_of_our_own_shows_its_traceback_only_on_request(cli, level):
    environment = cli.environment({"PROBEKEEPER_LOG_LEVEL": level})
    command = [sys.executable, "-c", BROKEN_INSIDE, "resume"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert (done.returncode, "KeyError" in done.stderr, "secret" in done.stderr) == (1, True, False)
    assert ("Traceback" in done.stderr) == (level == "debug")


def test_a_home_in_which_nothing_has_run_is_pointed_out(cli):
    assert "right --home?" in cli("proposals").stderr


def test_logs_can_be_json(cli):
    line = json.loads(cli("run", expect=1, env={"PROBEKEEPER_LOG_FORMAT": "json"}).stderr)
    assert (line["level"], "no lists yet" in line["message"]) == ("error", True)


def test_a_cycle_loads_no_heavy_library():
    code = "import sys, probekeeper.cli, probekeeper.cycle.running; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"airflow", "sklearn", "gensim", "pandas", "playwright", "boto3", "matplotlib", "scipy"} & set(loaded)


@pytest.mark.parametrize("stores", ["a folder", "postgresql and s3"])
def test_real_pages_leave_on_the_third_strike(cli, corpus, proxied_web, tmp_path, request, stores):
    sites = serve_corpus_sites(corpus, proxied_web)
    settings = {"STRIKE_GAP_DAYS": "0", "STRIKE_SPAN_DAYS": "0", "BLOCKING_EVIDENCE": "off", "HOST_DELAY": "0"}

    def read(key):
        return (cli.home / "published" / key).read_bytes()

    if stores != "a folder":
        request.getfixturevalue("monkeypatch").setenv("NO_PROXY", "127.0.0.1")
        s3 = request.getfixturevalue("s3")
        settings |= {"DATABASE_URL": request.getfixturevalue("postgres_url"), "S3_ENDPOINT": s3.endpoint}
        settings |= {"PUBLISHED": s3.new_bucket(), "SNAPSHOTS": s3.new_bucket()}
        read = S3Store(settings["PUBLISHED"], s3.endpoint).get
    cli.env |= {f"PROBEKEEPER_{name}": value for name, value in settings.items()}
    for expected in (sites.all, sites.all, sites.staying):
        cli("run", write_list(tmp_path / "xx.csv", sites.all), "--all")
        assert latest_release(read)[1] == expected


def test_the_sample_shows_retirement_harvest_and_approval_and_leaves_the_home_alone(cli):
    told = cli("sample", env={"PROBEKEEPER_PUBLISHED": "s3://real-bucket"})
    assert told.stderr == ""
    audit = told.stdout.partition("Week 1")[0]
    assert "retire   confirmed    http://malaria-watch.example/" in audit
    assert "inspect  unconfirmed  http://fever-tracker.example/" in audit
    assert "rooz-nameh" not in audit
    assert told.stdout.count("retired on the third strike") == 3
    assert [path.name for path in cli.home.iterdir()] == ["sample"]
    listed = latest_release(lambda key: (cli.home / "sample/published" / key).read_bytes(), "aq")[1]
    hosts = {url.split("/")[2].removesuffix(".example") for url in listed}
    assert {"rooz-nameh", "open-courts", "witness-archive", "rural-nurses", "justice-monitor-online"} <= hosts
    assert not {"malaria-watch", "prison-letters", "goal-post-daily", "marathon-club"} & hosts
    assert {"protest-observers", "island-hospital", "detainee-families", "lung-alliance"} & hosts
