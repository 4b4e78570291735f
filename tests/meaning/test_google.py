from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from probekeeper.errors import SettingsError
from probekeeper.meaning import google
from probekeeper.meaning.google import CHARACTERS_PER_DOLLAR, Allowance
from probekeeper.topics.current import list_topics
from probekeeper.topics.dictionary import translate
from probekeeper.topics.steps import estimate_translation, fit_topics
from probekeeper.workspace import Workspace
from tests.support.google_server import GoogleServer, refusal
from tests.support.offline import NOWHERE
from tests.support.shelves import shelve
from tests.support.subjects import WORDS, listed

pytestmark = pytest.mark.slow

MARCH = datetime(2026, 3, 9, tzinfo=UTC)
DOG = ("fr", "chien")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(google, "RETRY_SECONDS", (0, 0))
    with GoogleServer({"chien": "Dog", "人权": "Human rights!"}) as started:
        yield started


def ask(ws, url, words, cap=10, now=MARCH):
    return translate(ws.db, google.GoogleTranslator(url, "lists", Allowance(ws.db, cap, now)), words)


def spent(ws):
    return 10 * CHARACTERS_PER_DOLLAR - Allowance(ws.db, 10, MARCH).left()


def many(count, length=6):
    return [
        ("fr", f"{number:0{length}}".translate(str.maketrans("0123456789", "abcdefghij"))) for number in range(count)
    ]


def test_no_word_is_paid_for_twice(workspace, server):
    words = [DOG, ("zh", "人权"), ("fr", "zzyx")]
    expected = {DOG: "dog", ("zh", "人权"): "human rights", ("fr", "zzyx"): "zzyx"}
    assert ask(workspace, server.url, words) == ask(workspace, server.url, words) == expected
    assert sorted(server.billed) == ["chien", "zzyx", "人权"]
    assert {(sent["mimeType"], sent["sourceLanguageCode"]) for sent in server.requests} == {
        ("text/plain", "fr"),
        ("text/plain", "zh-CN"),
    }


@pytest.mark.parametrize("length", [4, 30])
def test_batches_keep_within_googles_limits(workspace, server, length):
    assert len(ask(workspace, server.url, many(2000, length))) == 2000
    assert max(sum(map(len, sent["contents"])) for sent in server.requests) <= 5000


def test_the_cap_holds_across_runs_and_renews_each_month(workspace, server, caplog):
    for _run in range(2):
        assert len(ask(workspace, server.url, many(200), cap=0.01)) == 83
    assert sum(map(len, server.billed)) == 498
    assert "translation_cap_usd is spent" in caplog.text
    assert len(ask(workspace, server.url, many(200), cap=0.01, now=MARCH.replace(month=4))) == 166


def test_workers_share_one_cap(any_workspace):
    allowance = Allowance(any_workspace.db, 0.02, MARCH)
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(allowance.reserve, [100] * 30)) == 10


@pytest.mark.parametrize(
    "fault",
    [
        refusal(403, "PERMISSION_DENIED", "User Rate Limit Exceeded"),
        refusal(429, "RESOURCE_EXHAUSTED", "Quota exceeded"),
        refusal(503, "UNAVAILABLE", "The service is currently unavailable."),
    ],
)
def test_a_passing_fault_is_retried(workspace, server, fault):
    server.script.append(fault)
    assert ask(workspace, server.url, [DOG]) == {DOG: "dog"}


@pytest.mark.parametrize(
    ("fault", "said", "charged"),
    [
        (refusal(403, "PERMISSION_DENIED", "Daily Limit Exceeded"), "Daily Limit Exceeded", 0),
        (refusal(401, "UNAUTHENTICATED", "Invalid credentials"), "credentials", 0),
        (refusal(400, "INVALID_ARGUMENT", "Text is too long."), "HTTP 400", 0),
        ((200, {"translations": []}), "left words out", 5),
        ((200, b"<html>"), "no usable answer", 5),
    ],
)
def test_a_lasting_fault_is_reported_and_not_remembered_as_an_answer(workspace, server, caplog, fault, said, charged):
    server.script.append(fault)
    assert ask(workspace, server.url, [DOG]) == {}
    assert said in caplog.text
    assert (len(server.requests), spent(workspace)) == (1, charged)
    assert ask(workspace, server.url, [DOG]) == {DOG: "dog"}


def test_retries_end(workspace, server):
    server.script.extend([refusal(500, "INTERNAL", "Internal error")] * 9)
    assert ask(workspace, server.url, [DOG]) == {}
    assert len(server.requests) == 3


def test_an_unreachable_service_leaves_words_as_they_are(workspace, caplog):
    assert ask(workspace, f"http://{NOWHERE}", [DOG]) == {}
    assert "google_translate_url" in caplog.text


def test_an_unknown_language_stops_no_other(workspace, server):
    assert ask(workspace, server.url, [("bo", "ཁྱི"), DOG]) == {DOG: "dog"}
    assert spent(workspace) == 5


def test_a_fit_costs_what_was_estimated_and_joins_the_languages(home, server):
    for subject in ("health", "money"):
        server.dictionary |= dict(zip(WORDS["fr"][subject].split(), WORDS["en"][subject].split(), strict=False))
    settings = {"translator": "google", "google_project": "lists", "google_translate_url": server.url}
    with Workspace.open(home, topic_count=2, topic_alpha=1, **settings) as ws:
        shelve(ws, [page for code in WORDS for subject in WORDS["fr"] for page in listed(code, subject, 8, code)])
        estimate = estimate_translation(ws)
        assert not server.requests
        fit_topics(ws)
        assert sum(map(len, server.billed)) == estimate["characters"] > 0
        assert estimate_translation(ws)["new_words"] == 0
        for topic in list_topics(ws):
            subject = "health" if topic.keywords["en"][0] in WORDS["en"]["health"] else "money"
            assert topic.keywords["fr"][0] in WORDS["fr"][subject]


def test_google_needs_a_project(home):
    with Workspace.open(home, translator="google") as ws:
        shelve(ws, listed("fr", "health", 6, "fr"))
        with pytest.raises(SettingsError, match="google_project"):
            fit_topics(ws)
