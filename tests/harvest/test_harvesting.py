from collections import Counter

import pytest
from sqlalchemy import select, update

from probekeeper.curation.decisions import Decider
from probekeeper.curation.queue import queue
from probekeeper.errors import InputError, ServiceError
from probekeeper.harvest.steps import harvest
from probekeeper.store.schema.lists import decisions, entries
from probekeeper.store.schema.observations import urls
from probekeeper.store.schema.topics import candidates
from probekeeper.workspace import Workspace
from tests.support.scenes import CASINO, CHALLENGE, NOT_FOUND, PARKED
from tests.support.search_servers import Document, Searxng
from tests.support.shelves import shelve
from tests.support.subjects import listed, page, text
from tests.support.web import redirect
from tests.support.webhook import webhook

pytestmark = pytest.mark.slow


class World:
    """A list of health and money sites, and a search engine that knows more on those and on sport."""

    def __init__(self, home, web, engine):
        self.home, self.web, self.engine = home, web, engine
        self.settings = {
            "searxng_url": engine.url,
            "browser": "off",
            "topic_count": 2,
            "topic_alpha": 1,
            "host_delay": 0,
        }
        self._seeds = iter(range(1000, 2000))

    def open(self, **settings):
        return Workspace.open(self.home, **self.settings | settings)

    def stock(self, pages=None):
        with self.open() as ws:
            shelve(ws, pages or listed("xx", "health", 12) + listed("xx", "money", 12))

    def offer(self, url, subject="health", reply=None):
        """The engine returns the URL for health searches, whatever is really there."""
        seed = next(self._seeds)
        self.engine.index.add(Document(url, "", text("money" if subject == "money" else "health", seed)))
        self.web.serve(url, reply or page(subject, seed))

    def offer_many(self, count=8):
        for subject in ("health", "money", "sport"):
            for number in range(count):
                self.offer(f"http://new-{subject}-{number}.example/story", subject)

    def harvest(self, **settings):
        with self.open(**settings) as ws:
            self.summary = harvest(ws)
            with ws.db.read() as connection:
                self.outcomes = {row.url: row.outcome for row in connection.execute(select(candidates))}
                return connection.execute(queue(action="add")).all()


@pytest.fixture
def world(home, proxied_web, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with Searxng() as engine:
        yield World(home, proxied_web, engine)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_on_topic_sites_wait_for_approval_with_their_evidence(world, request, database):
    if database == "postgresql":
        world.settings["database_url"] = request.getfixturevalue("postgres_url")
    world.stock()
    world.offer_many()
    added = world.harvest()
    kinds = Counter((row.url.split("-")[1], row.category_code) for row in added)
    assert kinds.keys() == {("health", "PUBH"), ("money", "ECON")}
    assert min(kinds.values()) >= 3
    evidence = added[0].evidence
    assert evidence["source"] == "searxng"
    assert evidence["query"] in [query.strip('"') for query in world.engine.queries]
    assert evidence["topic"] in (1, 2)
    assert 0.5 < evidence["scores"]["confidence"] <= 1
    assert world.summary.failures.keys() == {"wikipedia", "gdelt"}
    assert world.outcomes["http://new-sport-0.example/story"] == "off topic"


def test_what_is_unfit_is_dropped_and_what_is_denied_is_never_fetched(world):
    world.stock()
    world.stock(listed("global", "health", 3, first=50))
    twin = page("health", 500)
    unfit = {
        "gone": (NOT_FOUND, "dead"),
        "parked": (PARKED, "dead"),
        "walled": (CHALLENGE, "no answer"),
        "casino": (CASINO, "spam"),
        "adult": (page("health", 501, extra="<p>" + "Free porn, XXX and hentai. " * 3), "sensitive"),
        "french": (page("health", 502, "fr"), "other language"),
        "inward": (redirect("http://10.0.0.1/"), "unsafe"),
        "hop": (redirect("http://via.il/"), "denied"),
    }
    for name, (reply, _outcome) in unfit.items():
        world.offer(f"http://{name}.example/", reply=reply)
    world.web.serve("http://via.il/", page("health", 503))
    for url in ("http://twin-a.example/", "http://twin-b.example/"):
        world.offer(url, reply=twin)
    never = [
        "http://news.il/",
        "http://192.168.0.1/",
        "https://www.health-en-1.example/a",
        "http://health-en-50.example",
    ]
    for url in never:
        world.offer(url)
    added = world.harvest(lists={"xx": {"deny": [".il"]}})
    assert {name: world.outcomes[f"http://{name}.example/"] for name in unfit} == {n: o for n, (_, o) in unfit.items()}
    assert len(added) <= 1
    assert "near-duplicate" in (world.outcomes["http://twin-a.example/"], world.outcomes["http://twin-b.example/"])
    assert not [url for url in world.web.urls if any(part in url for part in ("news.il", "192.", "health-en", "10.0"))]


def test_the_model_recognises_a_sensitive_page_that_no_term_gives_away(world, model_folder):
    world.stock()
    wording = (
        "<title>Biancheria intima sensuale</title><p>Reggiseni, mutandine e costumi da bagno indossati da modelle "
        "seducenti. Scopri calze, corsetti, pizzo trasparente, foto provocanti di ragazze bellissime in intimo."
    )
    world.offer("http://intimo.example/", reply=wording)
    world.harvest(embedding_model=str(model_folder), languages=["en", "it"])
    assert world.outcomes["http://intimo.example/"] == "sensitive"


def test_an_https_hit_is_vetted_and_proposed_as_its_home_page(world):
    world.stock()
    for number in range(6):
        for name, subject in (("clinic", "health"), ("club", "sport")):
            world.offer(f"https://{name}{number}.example/story")
            world.web.serve(f"https://{name}{number}.example/", page(subject, 600 + number))
    added = world.harvest()
    assert added
    assert {row.url for row in added} <= {f"https://clinic{number}.example/" for number in range(6)}


def test_a_repeat_adds_nothing_and_a_rejection_is_remembered(world):
    world.stock()
    world.offer_many()
    first = world.harvest(max_additions=4)
    assert len(first) == 4
    assert world.harvest(max_additions=4) == first
    with world.open() as ws, ws.db.write() as connection:
        for row in first:
            Decider(connection, ws.settings, ws.now(), "curator").reject(row.id)
            world.offer(row.url.replace("//", "//www."))
    second = world.harvest(max_additions=4)
    assert second
    assert not {row.url.replace("www.", "") for row in second} & {row.url for row in first}


def test_a_policy_can_approve_above_a_confidence(world):
    world.stock()
    world.offer_many()
    waiting = world.harvest(lists={"xx": {"auto_approve_confidence": 0.7}})
    assert all(row.evidence["scores"]["confidence"] < 0.7 for row in waiting)
    with world.open() as ws, ws.db.read() as connection:
        actors = list(connection.scalars(select(decisions.c.actor)))
    assert actors == ["policy"] * world.summary.lists[0].approved != []


def test_a_retired_site_is_replaced_first_and_gaps_are_filled_from_the_global_list(world):
    world.stock(listed("xx", "health", 12) + listed("global", "money", 12))
    world.offer_many()
    with world.open() as ws, ws.db.write() as connection:
        connection.execute(update(urls).where(urls.c.id == 1).values(status="dead"))
        connection.execute(update(entries).where(entries.c.url_id == 1).values(retired=True))
    added = world.harvest(lists={"global": {"max_additions": 0}}, size_budget=14)
    assert [(row.list_name, row.category_code) for row in added] == [("xx", "PUBH"), ("xx", "ECON"), ("xx", "ECON")]
    assert added[0].evidence["replaces"] == "http://health-en-0.example/"


def test_links_out_of_listed_pages_need_no_service(world):
    links = "".join(f'<a href="http://friend{number}.example/">Friend</a>' for number in range(6))
    pages = listed("xx", "health", 12)
    world.stock([pages[0]._replace(body=page("health", 0, extra=links).encode()), *pages[1:]])
    for number in range(6):
        world.web.serve(f"http://friend{number}.example/", page("health", 700 + number))
    added = world.harvest(searxng_url=None)
    assert {(row.evidence["source"], row.evidence["query"]) for row in added} == {("links", pages[0].url)}


def test_links_are_followed_as_robots_txt_allows_and_a_search_hit_is_visited(world):
    pages = listed("xx", "health", 12)
    for number, hosts in enumerate([("open", "closed", "found"), ("behind",)]):
        links = "".join(f'<a href="http://{host}.example/">Friend</a>' for host in hosts)
        pages[number] = pages[number]._replace(body=page("health", number, extra=links).encode())
    world.stock(pages)
    for number, host in enumerate(("open", "closed", "behind")):
        world.web.serve(f"http://{host}.example/", page("health", 700 + number))
    world.offer("http://found.example/")
    for site in "http://closed.example/", "http://found.example/", pages[1].url:
        world.web.serve(f"{site}robots.txt", "User-agent: *\nDisallow: /")
    world.harvest()
    fetched = {url for url, outcome in world.outcomes.items() if outcome != "robots.txt"}
    assert fetched == {"http://open.example/", "http://found.example/"}
    assert not {"http://closed.example/", "http://behind.example/"} & {request.url for request in world.web.requests}
    assert world.summary.lists[0].dropped["robots.txt"] == 2


def test_a_persons_suggestion_need_not_be_on_topic_but_must_be_live(world, tmp_path):
    world.stock(listed("xx", "health", 2))
    world.web.serve("http://trees.example/", page("nature", 1))
    file = tmp_path / "suggestions.csv"
    file.write_text("url,category_code\nhttp://trees.example/,ENV\nhttp://gone.example/,ENV\n")
    added = world.harvest(suggestions_file=str(file), auto_approve_confidence=0.1)
    assert [(row.url, row.category_code) for row in added] == [("http://trees.example/", "ENV")]


def test_a_list_imported_after_the_fit_is_fitted_for(world):
    world.stock(listed("aa", "health", 12))
    world.offer_many()
    world.harvest()
    world.stock(listed("bb", "money", 12))
    assert {(row.list_name, row.category_code) for row in world.harvest()} == {("aa", "PUBH"), ("bb", "ECON")}


def test_failure_everywhere_is_an_error_and_an_empty_answer_is_not(world):
    world.stock()
    with pytest.raises(ServiceError, match="every source failed"):
        world.harvest(searxng_url=None)
    assert world.harvest() == []


def test_having_nowhere_to_search_is_said(world, caplog):
    world.stock()
    world.harvest(harvest_sources="searxng")
    assert "No keyword is searched for" not in caplog.text
    world.harvest(harvest_sources="searxng", searxng_url=None)
    assert "No keyword is searched for" in caplog.text


def test_candidates_that_all_stay_silent_are_an_error(world):
    world.stock()
    for number in range(12):
        world.offer(f"http://silent-{number}.example/", reply=CHALLENGE)
    with pytest.raises(ServiceError, match="candidates answered"):
        world.harvest()


def test_new_proposals_are_announced_once(world):
    world.stock()
    world.offer_many(2)
    with webhook() as (url, alerts):
        waiting = world.harvest(webhook_url=url)
        assert world.harvest(webhook_url=url) == waiting
    assert [(alert["event"], f"({len(waiting)} new" in alert["text"]) for alert in alerts] == [
        ("proposals_waiting", True)
    ]


def test_the_command(world, cli):
    assert "probekeeper run" in cli("harvest", expect=1).stderr
    world.stock()
    world.offer_many(4)
    with world.open() as ws, pytest.raises(InputError, match="no list named zz"):
        harvest(ws, ["zz"])
    cli.env = {f"PROBEKEEPER_{name.upper()}": str(value) for name, value in world.settings.items()}
    (summary,) = cli.records("harvest", "XX")
    assert summary["proposed"] == len(cli.records("proposals")) > 0
