import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import select, update

from probekeeper.curation.proposals import Action, Draft
from probekeeper.curation.queue import queue, raise_proposals
from probekeeper.errors import InputError
from probekeeper.meaning.tools import Tools
from probekeeper.reading.words import count_words
from probekeeper.store.schema.observations import captures
from probekeeper.store.schema.topics import page_topics
from probekeeper.topics import pages as topic_pages
from probekeeper.topics.catalogue import merge_topics, name_topic
from probekeeper.topics.current import list_topics, load_models
from probekeeper.topics.steps import fit_if_outdated, fit_topics
from probekeeper.web.access import Curator
from probekeeper.web.app import create_app
from probekeeper.workspace import Workspace
from tests.support.scenes import CASINO, numbered, site_page
from tests.support.shelves import shelve
from tests.support.subjects import WORDS, listed, page, text

pytestmark = pytest.mark.slow

THREE = ("health", "money", "sport")


def stock(ws, subjects=THREE, count=10, first=0):
    shelve(ws, [one for subject in subjects for one in listed("xx", subject, count, first=first)])


def words(subject, seed=99, language="en"):
    return count_words(text(subject, seed, language))


def topic_of(ws, subject, language="en"):
    return next(iter(load_models(ws).topic_weights(words(subject, language=language))))


@pytest.fixture
def fitted(home):
    with Workspace.open(home, topic_count=3, topic_alpha=1) as ws:
        stock(ws)
        fit_topics(ws)
        yield ws


def test_held_out_likelihood_finds_the_subjects(any_workspace):
    stock(any_workspace, WORDS["en"], 12)
    fit_topics(any_workspace)
    facts = load_models(any_workspace).facts
    best = max(facts["trials"], key=lambda trial: trial["log_likelihood"])
    assert (facts["topic_count"], facts["alpha"]) == (best["topic_count"], best["alpha"])
    assert len({trial["alpha"] for trial in facts["trials"]}) > 1
    assert len({topic_of(any_workspace, subject) for subject in WORDS["en"]}) == 4
    merge_topics(any_workspace, "ana", topic_of(any_workspace, "health"), topic_of(any_workspace, "money"))
    assert list_topics(any_workspace)[0].pages == 24


def test_the_same_seed_gives_the_same_model(fitted, tmp_path):
    with Workspace.open(tmp_path / "other", topic_count=3, topic_alpha=1) as other:
        stock(other)
        fit_topics(other)
        assert (load_models(other).topic_model.term_weights == load_models(fitted).topic_model.term_weights).all()


def test_keywords_and_phrases_come_from_the_pages(fitted):
    keywords = {topic.id: topic.keywords["en"] for topic in list_topics(fitted)}[topic_of(fitted, "health")]
    assert set(keywords[:5]) <= set(WORDS["en"]["health"].split())
    assert "hospital ward" in keywords


def test_a_topic_keeps_its_id_and_name_and_a_new_subject_gets_a_new_id(fitted, home):
    before = {subject: topic_of(fitted, subject) for subject in THREE}
    name_topic(fitted, "ana", before["health"], " Public\nhealth ")
    with Workspace.open(home, topic_count=4, topic_alpha=1, topic_seed=7) as ws:
        stock(ws, WORDS["en"], first=50)
        summary = fit_topics(ws)
        assert (summary.version, summary.kept) == (2, 3)
        assert {subject: topic_of(ws, subject) for subject in THREE} == before
        assert topic_of(ws, "nature") == 4
        assert {topic.id: topic.name for topic in list_topics(ws) if topic.name} == {before["health"]: "Public health"}


def test_a_merge_counts_everywhere_and_outlasts_a_fit(fitted):
    health, money = topic_of(fitted, "health"), topic_of(fitted, "money")
    merge_topics(fitted, "ana", health, money)
    for _ in range(2):
        with fitted.db.read() as connection:
            assert Counter(connection.scalars(select(page_topics.c.topic_id)))[money] == 20
        assert load_models(fitted).shares_topic(words("health"), words("money")) is True
        fit_topics(fitted)
    with pytest.raises(InputError, match="one topic already"):
        merge_topics(fitted, "ana", money, health)
    with pytest.raises(InputError, match="no topic"):
        merge_topics(fitted, "ana", 10**30, money)


def test_the_topic_change_test(fitted):
    shares_topic = load_models(fitted).shares_topic
    assert shares_topic(words("health", 1), words("health", 2)) is True
    assert shares_topic(words("health"), words("sport")) is False
    assert shares_topic(words("health"), {"unheard": 5}) is None


def proposal_page_of_takeover(ws, new_subject):
    (old,) = listed("xx", "health", 1)
    at = datetime.now(UTC)
    shelve(ws, [old._replace(body=page(new_subject, 77).encode())])
    with ws.db.write() as connection:
        connection.execute(update(captures).where(captures.c.captured_at >= at).values(verdict="changed"))
        draft = Draft("xx", Action.RETIRE, old.url, "PUBH", "It was taken over.")
        (proposal_id,) = raise_proposals(connection, [draft], "test", at)
    reply = TestClient(create_app(lambda: ws, lambda: Curator("ana", True))).get(f"/proposals/{proposal_id}")
    assert reply.status_code == 200
    return reply.text


@pytest.mark.parametrize(("new", "said"), [("sport", "no topic in common"), ("health", "have a topic in common")])
def test_a_curator_is_told_whether_a_takeover_kept_the_topic(fitted, new, said):
    assert said in proposal_page_of_takeover(fitted, new)


def test_a_damaged_model_stops_neither_a_review_nor_the_next_fit(fitted):
    fitted.snapshots.put("models/topics/000001/topics.npz", b"junk")
    assert "in common" not in proposal_page_of_takeover(fitted, "sport")
    assert fit_topics(fitted).kept == 0


def test_only_changed_snapshots_are_read_again(fitted, monkeypatch):
    changed = listed("xx", "health", 1)[0]._replace(body=page("sport", 77).encode())
    shelve(fitted, [changed, *listed("xx", "money", 3)])
    read, real = [], topic_pages.read_snapshot
    monkeypatch.setattr(topic_pages, "read_snapshot", lambda snapshot: read.append(snapshot.url) or real(snapshot))
    fit_topics(fitted)
    assert read == [changed.url]
    assert list_topics(fitted)[0].pages == 11


def test_a_miscategorised_row_is_flagged(home):
    with Workspace.open(home, topic_count=2, topic_alpha=1) as ws:
        stock(ws, ("health", "money"), 40)
        stray = listed("xx", "health", 1, first=90, category="ECON")
        shelve(ws, stray)
        fit_topics(ws)
        with ws.db.read() as connection:
            found = [(row.action, row.url, row.category_code) for row in connection.execute(queue())]
    assert found == [("recategorise", stray[0].url, "PUBH")]


def test_too_few_pages(workspace):
    assert load_models(workspace) is None
    for count in (0, 2):
        stock(workspace, ["health"], count)
        with pytest.raises(InputError, match="probekeeper run"):
            fit_topics(workspace)


def test_identical_pages_are_no_trouble(workspace):
    shelve(workspace, [one._replace(body=page("health", 0).encode()) for one in listed("xx", "health", 6)])
    assert fit_topics(workspace).pages == 6


def test_a_missing_model_is_said_once_and_the_fit_goes_on(home, caplog):
    with Workspace.open(home, embedding_model="./nowhere", topic_count=2, topic_alpha=1) as ws:
        shelve(ws, listed("fr", "health", 6, "fr") + listed("fr", "money", 6, "fr"))
        assert fit_topics(ws).topics == 2
    assert caplog.text.count("Continuing without it") == 1


def test_an_unreachable_hub_is_no_error(cli, workspace, tmp_path):
    stock(workspace, count=4)
    offline = {"HF_ENDPOINT": "http://127.0.0.1:9", "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    done = cli("topics", "fit", env={**offline, "PROBEKEEPER_EMBEDDING_MODEL": "someone/model"})
    assert done.stderr.count("Continuing without it") == 1


def test_the_model_joins_languages(home, model_folder):
    with Workspace.open(home, embedding_model=str(model_folder), topic_count=2, topic_alpha=1) as ws:
        stock(ws, ("health", "money"))
        shelve(ws, [one for subject in WORDS["fr"] for one in listed("fr", subject, 6, "fr", category="MISC")])
        fit_topics(ws)
        assert topic_of(ws, "health", "fr") == topic_of(ws, "health") != topic_of(ws, "money", "fr")
        with ws.db.read() as connection:
            french = select(page_topics.c.suggested_category).where(page_topics.c.language == "fr")
            assert list(connection.scalars(french.order_by(page_topics.c.url_id))) == ["PUBH"] * 6 + ["ECON"] * 6


def test_topics_keep_their_names_and_merges_when_the_model_changes(home, model_folder):
    with Workspace.open(home, topic_count=4, topic_alpha=1) as ws:
        shelve(ws, [one for subject in ("health", "money") for one in listed("fr", subject, 8, "fr")])
        stock(ws, WORDS["en"].keys() - {"health", "money"}, 8)
        fit_topics(ws)
        health, money = topic_of(ws, "health", "fr"), topic_of(ws, "money", "fr")
        name_topic(ws, "ana", health, "Care")
        merge_topics(ws, "ana", topic_of(ws, "sport"), money)
        before = {topic.id: (topic.name, topic.merged, topic.pages) for topic in list_topics(ws)}
    with Workspace.open(
        home, embedding_model=str(model_folder), whole_encoder=False, topic_count=4, topic_alpha=1
    ) as ws:
        # The French pages had French terms, and now have English ones.
        assert fit_if_outdated(ws, Tools(ws), ["fr"]).version == 2
        assert {topic.id: (topic.name, topic.merged, topic.pages) for topic in list_topics(ws)} == before
        assert topic_of(ws, "health", "fr") == health
        assert "hospit" in load_models(ws).topic_model.vocabulary.terms


def test_the_topic_test_loads_no_heavy_library(fitted, home):
    script = (
        "import sys; from probekeeper.topics.current import *;"
        "assert load_models(Workspace.open(sys.argv[1])).shares_topic({'a': 1}, {'b': 1}) is None;"
        "assert not {'gensim', 'sklearn', 'tokenizers', 'wordfreq'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, home], check=True)


def test_a_cycle_never_looks_for_the_model(scene, monkeypatch):
    scene.list("xx", sites := numbered(6))
    scene.configure(topic_count=2, topic_alpha=1)
    scene.replay([(url, 0, site_page(url)) for url in sites], 0)
    fit_topics(scene.ws)
    opened = []
    monkeypatch.setattr(Tools, "__init__", lambda *arguments: opened.append(arguments))
    scene.replay([(sites[0], 1, CASINO), *((url, 1, site_page(url, 1)) for url in sites[1:])], 1)
    assert scene.status(sites[0])["verdict"] == "changed"
    assert not opened


def test_the_commands(fitted, cli):
    cli("topics", "name", 1, "First")
    cli("topics", "merge", 2, 1)
    topics = cli.records("topics", "list", "--language", "en")
    assert [(topic["id"], topic["name"], topic["merged"]) for topic in topics] == [(1, "First", [2]), (3, None, [])]
    cli("topics", "unmerge", 2)
    assert len(list_topics(fitted)) == 3
    assert cli.records("topics", "cost")[0]["left_this_month_usd"] == 10


def test_many_pages_are_read_by_several_processes(home, monkeypatch):
    monkeypatch.setattr(topic_pages, "_LEAST_PAGES_PER_WORKER", 2)
    read, real = [], topic_pages.read_snapshot
    monkeypatch.setattr(topic_pages, "read_snapshot", lambda snapshot: read.append(snapshot.url) or real(snapshot))
    with Workspace.open(home, workers=2) as ws:
        stock(ws, count=2)
        topic_pages.refresh_extracts(ws)
        assert (len(read), len(topic_pages.pages_with_extracts(ws))) == (3, 6)
