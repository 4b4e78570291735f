"""The manual is true: its reference is current, its links lead somewhere, and its commands run."""

import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest
from typer.core import TyperGroup
from typer.main import get_command

from probekeeper.cli import app
from probekeeper.settings import load_settings
from scripts.write_reference import PAGES, all_commands, top_commands
from tests.support.archive_server import ArchiveServer
from tests.support.cli import Cli
from tests.support.crawl_server import CommonCrawl
from tests.support.scenes import CASINO, NOT_FOUND, PARKED, dying, numbered, site_page, write_list, write_warc
from tests.support.services import ROOT
from tests.support.web import Reply

MANUAL = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
URLS = [*numbered(12), "http://illegal.example/", "http://heart-friends.example/"]
# The list that the manual audits has one site that died, as the archive saw too.
AUDITED, DIED = numbered(4, "paper"), "http://weekly.example/"
SEED = "https://example.org/vote"
# These run until they are stopped, or need the corpus. Tests of their own start them.
STARTED_ELSEWHERE = {"serve", "airflow", "train"}


def blocks(page, language=r"\w*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", MANUAL[page].read_text(), re.MULTILINE | re.DOTALL)
    return [text for named, text in found if re.fullmatch(language, named)]


def commands(page):
    lines = (
        re.fullmatch(r"[$ ]*probekeeper (.*?)(?: > \S+)?(?: +#.*)?", line) for line in "".join(blocks(page)).split("\n")
    )
    return [shlex.split(line[1]) for line in lines if line]


def parse(words):
    """Raises if a command, option or argument does not exist."""
    command = get_command(app)
    words = words[2:] if words[0] == "--home" else words
    while isinstance(command, TyperGroup):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("probekeeper", list(words))


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_is_current(page):
    assert MANUAL[page].read_text() == PAGES[page](), "Run `make docs`."


def test_every_command_has_an_example_that_parses():
    for name, command in all_commands(top_commands()):
        example = re.search(r"Example: probekeeper (.*?)(?: > \S+)?$", command.help, re.MULTILINE)[1]
        assert example.startswith(name)
        parse(shlex.split(example))


@pytest.mark.parametrize("page", MANUAL)
def test_links_settings_and_commands_exist(page, tmp_path):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", MANUAL[page].read_text()):
        path = MANUAL[page].parent / target if target else MANUAL[page]
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
    for text in blocks(page, "toml"):
        load_settings(tmp_path, **tomllib.loads(text))
    for words in commands(page):
        parse(words)
    assert page == "README.md" or f"docs/{page}" in MANUAL["README.md"].read_text()


@pytest.fixture
def stand_ins(tmp_path, monkeypatch, proxied_web):
    """A folder as the manual imagines it, after one cycle. Gives local addresses for the outside ones that it names."""
    monkeypatch.chdir(tmp_path)
    lists = tmp_path / "test-lists" / "lists"
    lists.mkdir(parents=True)
    write_list(lists / "ir.csv", URLS[:-1])
    write_list(lists / "global.csv", URLS[-1:])
    write_list(lists / "ke.csv", [*AUDITED, DIED])
    for git in ("init -q", "add .", "-c user.name=test -c user.email=test@example.org commit -qm Lists"):
        subprocess.run(["git", "-C", lists.parent, *git.split()], check=True)
    write_warc(tmp_path / "crawl.warc.gz", dying(URLS[0], CASINO, days=()))
    for url in [*URLS, *AUDITED, SEED]:
        proxied_web.serve(url, site_page(url))
    proxied_web.serve(DIED, PARKED)
    published = tmp_path / ".probekeeper" / "published"

    def release_file(request):
        path = published / request.path[1:]
        return Reply(path.read_bytes()) if path.is_file() else NOT_FOUND

    proxied_web.serve("https://lists.example.org/*", release_file)
    with ArchiveServer() as archive, CommonCrawl() as crawl:
        for server in (archive, crawl):
            server.add(URLS[0], "2024-01-15", site_page(URLS[0]).body)
        archive.add(DIED, "2024-01-02", site_page(DIED).body)
        archive.add(DIED, "2024-06-01", PARKED.body)
        settings = {"browser": "off", "wayback_url": archive.url, "harvest_sources": "links", "deny": "site1.example"}
        for name, value in {**settings, **crawl.settings}.items():
            monkeypatch.setenv(f"PROBEKEEPER_{name.upper()}", value)
        monkeypatch.setenv("PROBEKEEPER_WITNESSES", "archive")
        monkeypatch.setenv("PROBEKEEPER_BLOCKING_EVIDENCE", "off")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        run(["run", str(lists / "global.csv"), str(lists / "ir.csv")])
        (tmp_path / "probekeeper.pub").write_text(run(["public-key"]))
        yield {
            "https://github.com/citizenlab/test-lists.git": lists.parent.as_uri(),
            "https://archive.example/timemap/link/": archive.timemap,
        }


def run(words):
    return Cli(".probekeeper")(*words).stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in MANUAL if {words[0] for words in commands(page)} - STARTED_ELSEWHERE]
)
def test_the_commands_of_each_page_run_in_order(page, stand_ins):
    for words in commands(page):
        if words[0] not in STARTED_ELSEWHERE:
            run([stand_ins.get(word, word) for word in words])
    if any("--branch" in words for words in commands(page)):
        assert DIED in Path("ke.md").read_text()
