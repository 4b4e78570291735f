"""What each released version stored still opens whole, and what it offered is still there."""

import json
import subprocess
from datetime import timedelta
from pathlib import Path

import pytest

from probekeeper.meaning.tools import Tools
from probekeeper.topics.current import list_topics
from probekeeper.topics.steps import fit_if_outdated
from probekeeper.workspace import Workspace
from scripts.freeze_release import surface
from tests.support.known_sites import latest_release

pytestmark = pytest.mark.slow


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def frozen(request, home):
    home.mkdir()
    subprocess.run(["tar", "-xJf", request.param, "-C", home], check=True)
    return json.loads((home / "frozen.json").read_text())


def assert_answers_as_before(cli, frozen):
    for question, before in frozen["answers"].items():
        now = cli.records(*question.split())
        assert before, question
        assert [{key: new[key] for key in old} for old, new in zip(before, now, strict=True)] == before, question


def test_no_command_flag_or_setting_has_gone(frozen):
    assert sorted(set(frozen["surface"]) - set(surface())) == []


def test_its_home_opens_and_goes_on(cli, frozen, home, tmp_path, monkeypatch):
    # A frozen proposal grows older with every run.
    monkeypatch.setattr("probekeeper.curation.kinds.joining.ADDITIONS_EXPIRE_AFTER", timedelta(days=36500))
    assert_answers_as_before(cli, frozen)
    assert cli("public-key").stdout == frozen["public_key"]
    if (home / "published" / "tuf").exists():
        # Its timestamp has expired since it was frozen.
        cli("publish")
    cli("pull", home / "published", "aq", "--public-key", frozen["public_key"], "--output", tmp_path)

    # These read the baselines, the snapshots and the forecasts.
    assert [cli(command).stderr for command in ("prune", "rejudge", "report")] == ["", "", ""]
    addition = next(proposal for proposal in frozen["answers"]["proposals"] if proposal["action"] == "add")
    cli("approve", addition["id"])
    cli("publish")
    listed = latest_release(lambda key: (home / "published" / key).read_bytes(), "aq")[1]
    assert listed == [*(tmp_path / "aq.txt").read_text().split(), addition["url"]]
    assert "Topic model 2" in cli("topics", "fit").stdout


def test_its_topics_are_fitted_again_unasked_and_keep_their_names(cli, frozen, home, model_folder):
    for topic in frozen["answers"]["topics list"]:
        cli("topics", "name", topic["id"], f"Name {topic['id']}")
    with Workspace.open(home, embedding_model=str(model_folder)) as ws:
        before = {topic.id: topic.name for topic in list_topics(ws)}
        assert fit_if_outdated(ws, Tools(ws), ["aq"]).facts["embedder"].startswith("encoder:")
        assert {topic.id: topic.name for topic in list_topics(ws)} == before


def test_its_backup_restores_into_postgresql(cli, frozen, home, postgres_url):
    cli.env["PROBEKEEPER_DATABASE_URL"] = postgres_url
    cli("restore", home / "backup")
    assert_answers_as_before(cli, frozen)
