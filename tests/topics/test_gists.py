import pytest
from sqlalchemy import func, select

from probekeeper.meaning.encoder import WholeEncoder
from probekeeper.meaning.extract import extract_page, extract_text
from probekeeper.meaning.gist import _gist, language_name, load_capture_gists
from probekeeper.meaning.google import CHARACTERS_PER_DOLLAR
from probekeeper.meaning.tools import Tools
from probekeeper.reading.page import read_page
from probekeeper.store.schema.topics import page_gists, page_vectors
from probekeeper.topics.fitting import TooFewPagesError
from probekeeper.topics.gists import Gister, SeenPage
from probekeeper.topics.steps import fit_topics
from probekeeper.visits.pruning import prune, purge
from probekeeper.workspace import Workspace
from tests.support.google_server import GoogleServer
from tests.support.shelves import shelve
from tests.support.subjects import listed, page, text

CASINO = "Casino en ligne : jouez au poker, à la roulette et aux machines à sous. Un bonus pour chaque pari."
TITLE = "Le ministre de la santé ouvre un hôpital"
BODY = (
    "Les médecins et les infirmières de la ville soignent depuis ce matin les premiers malades dans le nouvel hôpital."
)


def french(url="https://sante.example/", body=BODY):
    html = f"<meta charset=utf-8><title>{TITLE}</title><h1>{TITLE}</h1><p>{body}</p>"
    return SeenPage(url, extract_page(read_page(url, html.encode())))


def count(ws, table):
    with ws.db.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


@pytest.fixture(scope="module")
def encoder(model_folder):
    return WholeEncoder(model_folder, "small")


@pytest.fixture
def embedded(encoder, monkeypatch):
    """Gives every run the one loaded model, and lists the texts that it reads."""
    texts = []
    monkeypatch.setattr(Tools, "model", encoder)
    monkeypatch.setattr(encoder, "embed_texts", lambda new: texts.extend(new) or WholeEncoder.embed_texts(encoder, new))
    return texts


def test_a_page_gets_a_gist_in_a_home_with_no_list(home, model_folder):
    with Workspace.open(home, embedding_model=str(model_folder)) as ws:
        pages = [
            french(),
            SeenPage("https://jeu.example/", extract_text(CASINO, "fr")),
            SeenPage("e", extract_text("", "und")),
        ]
        health, casino, empty = Gister(ws).of_pages(pages)
        assert [gist.categories[0].code for gist in (health, casino)] == ["PUBH", "GMB"]
        assert str(health).startswith("In French (fr). Looks like: Public Health")
        assert "hospital" in health.keywords
        assert (health.title, str(empty)) == ("", "Its language is not known.")
        with ws.db.read() as connection:
            stored = select(page_gists).where(page_gists.c.url == "https://jeu.example/")
            assert [_gist(row) for row in connection.execute(stored)] == [casino]


def test_a_list_too_small_to_fit_still_gets_gists_without_a_model(any_workspace):
    shelve(any_workspace, rows := listed("xx", "health", 1) + listed("xx", "sport", 1))
    with pytest.raises(TooFewPagesError):
        fit_topics(any_workspace)
    with any_workspace.db.read() as connection:
        gists = [load_capture_gists(connection, row.url).popitem()[1] for row in rows]
    assert [gist.categories[0][:2] for gist in gists] == [("PUBH", "Public Health"), ("MISC", "Sport")]
    assert all(gist.keywords and gist.excerpt for gist in gists)


def test_explain_shows_the_gist(cli, workspace):
    shelve(workspace, rows := listed("xx", "health", 1))
    assert "gist:" not in cli("explain", rows[0].url).stdout
    assert "gist: In English (en). Looks like: Public Health" in cli("explain", rows[0].url, "--gist").stdout
    assert '"language_name": "English"' in cli("explain", rows[0].url, "--format", "jsonl").stdout


@pytest.mark.parametrize(("code", "name"), [("sw", "Swahili"), ("ceb", "Cebuano"), ("zzp", "zzp")])
def test_languages_have_plain_names(code, name):
    assert language_name(code) == name


@pytest.mark.slow
def test_google_translates_a_title_once_and_within_the_cap(home):
    with GoogleServer(
        {TITLE: "Minister opens a hospital", BODY: "Doctors are at work.", "hôpital": "hospital"}
    ) as server:
        settings = {"translator": "google", "google_project": "lists", "google_translate_url": server.url}
        with Workspace.open(home, translation_cap_usd=400 / CHARACTERS_PER_DOLLAR, **settings) as ws:
            for url in ("https://sante.example/", "https://miroir.example/"):
                (gist,) = Gister(ws).of_pages([french(url)])
                assert (gist.title, gist.excerpt) == ("Minister opens a hospital", "Doctors are at work.")
            assert gist.keywords == ("hospital",)
            assert server.billed.count(TITLE) == 1
            (late,) = Gister(ws).of_pages([french(body=f"{BODY} {BODY[::-1]} {BODY}")])
            assert (late.title, late.keywords) == ("", ("hospital",))
            assert sum(map(len, server.billed)) <= 400


def test_a_page_is_embedded_once_while_it_is_unchanged(home, embedded):
    with Workspace.open(home, topic_count=2, topic_alpha=1) as ws:
        shelve(ws, rows := listed("xx", "health", 4) + listed("xx", "money", 4))
        fit_topics(ws)
        assert len(embedded) == len(set(embedded)) == count(ws, page_vectors) > len(rows)
        embedded.clear()
        fit_topics(ws)
        Tools(ws).embedder.embed_pages([extract_page(read_page("https://copy.example/", rows[0].body))])
        assert not embedded
        Tools(ws).embedder.embed_pages([extract_page(read_page(rows[0].url, page("sport", 1).encode()))])
        assert len(embedded) == 1


def test_purge_and_prune_remove_vectors_and_gists(home, embedded, monkeypatch):
    with Workspace.open(home, topic_count=2, topic_alpha=1) as ws:
        shelve(ws, rows := listed("xx", "health", 4) + listed("xx", "money", 4))
        fit_topics(ws)
        purge(ws, rows[0].url)
        assert (count(ws, page_vectors), count(ws, page_gists)) == (7, 7)
        Gister(ws).of_pages([SeenPage(url, extract_text(text("sport", 1), "en")) for url in (rows[0].url, "candidate")])
        prune(ws)
        assert count(ws, page_gists) == 8
        later = ws.now().replace(year=ws.now().year + 4)
        monkeypatch.setattr(Workspace, "now", lambda _self: later)
        prune(ws)
        assert (count(ws, page_vectors), count(ws, page_gists)) == (7, 7)
