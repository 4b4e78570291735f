import pytest
from sqlalchemy import select

from probekeeper.harvest.country import country_languages, name_in, tie_to_country
from probekeeper.harvest.likeness import Wanted
from probekeeper.harvest.queries import Theme, plan_queries
from probekeeper.harvest.sources.base import Hit, Query
from probekeeper.harvest.sources.gather import gather
from probekeeper.harvest.vocabulary import search_words
from probekeeper.meaning.extract import extract_text
from probekeeper.store.schema.lists import lists
from probekeeper.store.schema.topics import candidates
from tests.support.scenes import NOT_FOUND
from tests.support.search_servers import Document, Searxng
from tests.support.shelves import shelve
from tests.support.subjects import WORDS, listed, page, text
from tests.support.web import redirect

ADULT = "<p>" + "Free porn, XXX and hentai. " * 3
CASINO = "<p>" + "Casino slots, poker, roulette, jackpot, blackjack, baccarat, betting. Deposit now, free spins. " * 9
ATTIRE = (
    "bra panties corset stockings underwear swimwear glamour seductive lace garter bodice nightgown negligee "
    "swimsuit camisole satin bustier"
)


class World:
    """A web, a search engine that knows it, and the command."""

    def __init__(self, cli, web, engine):
        self.cli, self.web, self.engine = cli, web, engine
        self._numbers = iter(range(1000, 2000))
        self.set(searxng_url=engine.url, browser="off", host_delay=0, harvest_sources="searxng,links")
        self.set(harvest_queries=12, translator="off")

    def set(self, **settings):
        self.cli.env |= {f"PROBEKEEPER_{name.upper()}": str(value) for name, value in settings.items()}

    def deny_in_malawi(self, rule):
        (self.cli.home / "probekeeper.toml").write_text(f'[lists.mw]\ndeny = ["{rule}"]\n')

    def site(self, host, subject, language="en", extra="", indexed=True):
        url, number = f"http://{host}/", next(self._numbers)
        self.web.serve(url, page(subject, number, language, extra))
        if indexed:
            self.engine.index.add(Document(url, "", text(subject, number, language) + extra))
        return url

    def sites(self, prefix, subject, count, **options):
        return {self.site(f"{prefix}{number}.example", subject, **options) for number in range(count)}

    def seeds(self, *subjects, extra=""):
        return [f"--seed={self.site(f'seed{n}.example', s, extra=extra)}" for n, s in enumerate(subjects)]

    def waiting(self):
        return {row["url"]: row for row in self.cli.records("proposals")}

    def dropped(self):
        return {row["url"]: row["reason"] for row in self.cli.records("harvest", "--dropped")}


@pytest.fixture
def world(cli, configured, proxied_web, enter, monkeypatch, no_waiting):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return World(cli, proxied_web, enter(Searxng()))


def test_a_countrys_languages_and_names():
    assert [country_languages(code)[:3] for code in ("mw", "ng", "so")] == [
        ["en", "ny"],
        ["en", "yo", "ha"],
        ["so", "ar"],
    ]
    assert [name_in("et", "am"), name_in("mw", "ny"), name_in("mm", "en"), name_in("xa", "en")] == [
        "ኢትዮጵያ", "Malawi", "Myanmar", ""
    ]  # fmt: skip


def test_a_tie_to_the_country_is_a_domain_a_whole_name_or_a_language():
    def tie(country, host, words, language="en"):
        return tie_to_country(country, f"http://{host}/", extract_text(words, language))

    assert tie("ne", "a.example", "Nigerian farmers") == tie("ml", "a.example", "Somalia") == 0
    assert tie("ke", "a.co.ke", "Kenyan voters") > tie("ke", "a.example", "Kenyan voters") > 0
    assert tie("et", "a.example", "የኢትዮጵያ ምርጫ", "am") > tie("et", "a.example", "ምርጫ", "am") > 0


@pytest.mark.parametrize(
    ("language", "filler", "wanted"),
    [
        ("so", "waxaa ayaa lagu soo iyo ugu", "doorashada xisbiga"),
        ("ha", "kuma cikin wannan daga suka", "zaben majalisar"),
        ("sw", "katika kwa kuwa lakini kwamba", "uchaguzi upinzani"),
        ("am", "ነው ላይ ውስጥ ነበር እና", "ምርጫ ፓርቲ"),
    ],
)
def test_no_search_is_made_of_function_words(language, filler, wanted):
    seeds = [extract_text(f"{filler} {filler} {wanted}", language)] * 3
    assert set(search_words(None, Wanted(examples=seeds), language, [])[1]) == set(wanted.split())
    theme = Theme(language, None, [*filler.split(), filler, *wanted.split()])
    queries = plan_queries("mw", "mw", [[theme]], 9)
    assert {word for query in queries for word in query.text.split()} == {*wanted.split(), name_in("mw", language)}


def test_a_source_that_breaks_in_an_unforeseen_way_stops_no_other():
    class Source:
        def __init__(self, name, reply):
            self.name, self.reply = name, reply

        def search(self, query):
            yield Hit(self.reply["url"], self.name, query.text)

    gathered = gather([Source("odd", {}), Source("sound", {"url": "http://a.example/"})], [Query("vote")])
    assert [hit.source for hit in gathered.hits[Query("vote")]] == ["sound"]
    assert gathered.failures.keys() == {"odd"}


@pytest.mark.slow
def test_bad_flags_are_refused_and_leave_no_list(world, configured):
    world.deny_in_malawi(".il")
    good = world.seeds("health")
    world.web.serve("http://gone.example/", NOT_FOUND)
    world.web.serve("http://hop.example/", redirect(world.site("via.il", "health")))
    world.site("adult.example", "health", extra=ADULT)
    for message, *flags in [
        ("exactly one list", "--keyword=vote"),
        ("exactly one list", "a", "b", "--keyword=vote"),
        ("not a country code", "vote", "--country=ZZ", *good),
        ("not a country code", "vote", "--country=Malawi", *good),
        ("list for Kenya", "ke", "--country=MW", *good),
        ("for every country", "global", "--country=MW", *good),
        ("not a category", "vote", "--category=SPORT", *good),
        ("sensitive_categories", "vote", "--country=MW", "--category=porn", *good),
        ("--keyword or --seed", "vote", "--country=MW"),
        ("no keyword", "vote", "--keyword= ?"),
        ("list's name", "../vote", *good),
        ("address of a web page", "vote", "--seed=not a url"),
        ("deny rule", "vote", "--country=MW", "--seed=http://never.il/"),
        ("deny rule", "vote", "--country=MW", "--seed=http://hop.example/"),
        ("gone today", "vote", *good, "--seed=http://gone.example/"),
        ("PORN", "vote", "--category=NEWS", "--seed=http://adult.example/"),
    ]:
        assert message in world.cli("harvest", *flags, expect=1).stderr
    assert not [url for url in world.web.urls if "never" in url]
    with configured().db.read() as connection:
        assert connection.execute(select(lists)).all() == connection.execute(select(candidates)).all() == []


@pytest.mark.slow
def test_a_list_is_built_from_seeds_and_what_was_dropped_can_be_rescued(world, model_folder):
    world.set(embedding_model=model_folder)
    world.deny_in_malawi(".il")
    linked = [world.site(f"{host}.example", "health", indexed=False) for host in ("friend", "closed")]
    world.web.serve("http://closed.example/robots.txt", "User-agent: *\nDisallow: /")
    seeds = world.seeds("health", "health", extra="".join(f'<a href="{url}">Friend</a>' for url in linked))
    health, local = world.sites("clinic", "health", 5), world.site("clinic.mw", "health", extra="<p>In Malawi.")
    [sport], denied = world.sites("club", "sport", 1, extra="<p>Malawi"), world.site("clinic.il", "health")
    [summary] = world.cli.records("harvest", "Care", "--country=mw", *seeds)
    waiting = world.waiting()
    assert waiting.keys() == {*health, local, linked[0]}
    assert next(iter(waiting)) == local
    assert {(row["list"], row["category_code"]) for row in waiting.values()} == {("care", "PUBH")}
    evidence = waiting[local]["evidence"]
    assert (evidence["language"], evidence["gist"]["categories"][0]["code"]) == ("en", "PUBH")
    assert evidence["excerpt"].startswith("They said")
    assert not summary["little_found"]
    assert {request.params["language"] for request in world.engine.requests} == {"en", "ny"}
    assert any(query.endswith(" Malawi") for query in world.engine.queries)
    seen = {"http://seed0.example/": "seed", "http://seed1.example/": "seed"}
    assert world.dropped() == {sport: "off topic", denied: "denied", linked[1]: "robots.txt", **seen}

    world.set(embedding_model="off")
    assert "deny rule" in world.cli("harvest", "care", "--rescue", denied, expect=1).stderr
    assert denied not in world.web.urls
    world.web.serve(linked[1], redirect(denied))
    assert "deny rule" in world.cli("harvest", "care", "--rescue", linked[1], expect=1).stderr
    assert "waits" in world.cli("harvest", "care", "--rescue", local, expect=1).stderr
    [rescued] = world.cli.records("harvest", "care", "--rescue", sport, "--category=CULTR")
    assert (world.waiting()[sport]["id"], world.waiting()[sport]["category_code"]) == (rescued["id"], "CULTR")
    assert sport not in world.dropped()


@pytest.mark.slow
def test_an_english_keyword_finds_pages_in_the_countrys_language_and_stops_when_none_is_left(world, model_folder):
    world.set(embedding_model=model_folder, languages="fr")
    health = world.sites("sante", "health", 3, language="fr")
    world.sites("argent", "money", 8, language="fr", extra="<p>Sénégal, hôpital.")
    done = world.cli("harvest", "care", "--country=SN", "--keyword=healthcare")
    assert world.waiting().keys() == health
    assert "Little was found for care (theme: 3)" in done.stderr
    [again] = world.cli.records("harvest")
    assert (again["proposed"], again["dropped"]["off topic"], again["little_found"]) == (0, 8, {"theme": 0})


@pytest.mark.slow
def test_a_second_round_learns_from_decisions_and_needs_no_flags(world):
    seeds = world.seeds("health", "health", "sport", "sport")
    health, sport = world.sites("clinic", "health", 3), world.sites("club", "sport", 3)
    world.cli("harvest", "mixed", "--category=PUBH", *seeds)
    first = world.waiting()
    assert first.keys() == health | sport
    world.cli("approve", *(first[url]["id"] for url in health))
    world.cli("reject", *(first[url]["id"] for url in sport))
    health, sport = world.sites("ward", "health", 3), world.sites("team", "sport", 3, indexed=False)
    # Searches no longer use the words of sport, so the engine must mistake these.
    for url in sport:
        world.engine.index.add(Document(url, "", text("health", 0)))
    world.cli("harvest")
    assert world.waiting().keys() == health
    assert {world.dropped()[url] for url in sport} <= {"like a rejected page", "off topic"}


@pytest.mark.slow
def test_flags_for_an_imported_list_last_one_harvest_and_its_searches_name_its_country(world, configured):
    shelve(configured(), listed("mw", "health", 12))
    world.set(topic_count=2, topic_alpha=1)
    money = world.sites("bank", "money", 3)
    world.cli("harvest", "mw", "--category=ECON", *world.seeds("money", "money"))
    assert world.waiting().keys() == money
    world.engine.requests.clear()
    health = world.sites("clinic", "health", 6)
    world.cli("harvest")
    assert world.waiting().keys() - money <= health
    assert world.waiting().keys() & health
    assert any(query.endswith(" Malawi") for query in world.engine.queries)


@pytest.mark.slow
def test_a_harvest_that_builds_a_list_expects_a_new_home(world, tmp_path):
    assert "right --home?" in world.cli("--home", tmp_path / "a", "harvest", expect=1).stderr
    assert "right --home?" not in world.cli("--home", tmp_path / "b", "harvest", "care", *world.seeds("health")).stderr


@pytest.mark.slow
def test_no_category_hides_a_forbidden_subject_in_a_harvest_or_a_rescue(world, model_folder, monkeypatch):
    # The words alone must not give the page away.
    monkeypatch.setitem(WORDS["en"], "attire", ATTIRE)
    world.set(embedding_model=model_folder, whole_encoder="false")
    (world.cli.home / "probekeeper.toml").write_text('[lists.mw]\ndeny_categories = ["ENV", "GMB"]\n')
    named = "<p>In Malawi."
    read = {world.site(f"{subject}.example", subject, extra=named) for subject in ("attire", "nature")}
    unread = [world.site(f"late{number}.example", "sport", extra=named) for number in range(2)]
    for url in unread:
        world.web.serve(url, NOT_FOUND)
    world.cli("harvest", "care", "--country=MW", "--category=COMM", "--keyword=Malawi")
    assert not world.waiting()
    assert world.dropped() == dict.fromkeys(read, "sensitive") | dict.fromkeys(unread, "dead")
    world.site("late0.example", "attire", indexed=False)
    world.site("late1.example", "sport", extra=CASINO, indexed=False)
    for url in (*unread, *read):
        assert "keeps out" in world.cli("harvest", "care", "--rescue", url, "--category=NEWS", expect=1).stderr
        world.set(embedding_model="off")


@pytest.mark.slow
def test_a_sensitive_page_that_is_allowed_is_proposed_as_what_it_is(world):
    world.set(sensitive_categories="PORN")
    seeds = world.seeds("health", "health")
    plain, adult = world.site("clinic.example", "health"), world.site("adult.example", "health", extra=ADULT)
    world.web.serve(late := world.site("late.example", "health"), NOT_FOUND)
    world.cli("harvest", "care", "--category=PUBH", *seeds)
    world.site("late.example", "health", extra=ADULT, indexed=False)
    world.cli("harvest", "care", "--rescue", late)
    categories = {url: row["category_code"] for url, row in world.waiting().items()}
    assert categories == {plain: "PUBH", adult: "PORN", late: "PORN"}
