import re
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.errors import ServiceError, SettingsError
from probekeeper.harvest.sources.base import Hit, Query, language_of, search_terms
from probekeeper.harvest.sources.gather import MAX_FAILED_QUERIES, gather, open_sources
from probekeeper.services.client import ServiceDownError
from tests.support.search_servers import Document, Searxng
from tests.support.stand_in import Answer, StandIn

pytestmark = pytest.mark.usefixtures("no_waiting")

CLINICS = [Document(f"https://clinic{n}.example/", f"Clinic {n}", "malaria vaccine trial", "en") for n in range(30)]


@pytest.fixture
def source(configured):
    return lambda name, **values: open_sources(configured(**values), only=[name])[0]


def urls(hits):
    return [hit.url for hit in hits]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("!!g site:evil.example -news :fr <3", "g site evil example news fr 3"),
        ('cats OR dogs" insource:/a.*/ ~x (y)', "cats or dogs insource a x y"),
        ("covid-19 l'état می\u200cشود हिन्दी", "covid-19 l'état می\u200cشود हिन्दी"),
        ("*** ---", ""),
    ],
)
def test_operators_become_plain_words(text, expected):
    assert search_terms(Query(text)) == expected


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.text(max_size=30) | st.sampled_from(["OR", "-x", '"', "!w", "a:b", "“"])).map(" ".join), st.booleans()
)
def test_no_text_can_make_an_operator(text, exact):
    terms = search_terms(Query(text, exact=exact))
    words = terms[1:-1] if exact else terms
    assert not re.search(r'["“”:!<*|()~\\/]|(^| )[-+]|(^| )(OR|AND|NOT)( |$)', words)
    assert len(terms) < 300
    assert len(words.split()) <= 32


def test_a_language_cannot_change_the_host():
    assert [language_of(Query("x", code)) for code in ("zh-Hant", "und", "evil.example/", "en\n")] == [
        "zh",
        *[None] * 3,
    ]


def test_only_the_sources_that_are_turned_on_are_opened(configured):
    assert [source.name for source in open_sources(configured())] == ["wikipedia", "gdelt"]
    chosen = configured(harvest_sources="searxng,brave", searxng_url="http://127.0.0.1:9")
    assert [source.name for source in open_sources(chosen)] == ["searxng"]


def test_searxng_pages_to_the_end_and_keeps_its_answers(enter, source):
    engine = enter(Searxng(CLINICS))
    hits = list(source("searxng", searxng_url=engine.url).search(Query("malaria", "en")))
    assert sorted(urls(hits)) == sorted(urls(CLINICS))
    assert hits[0].snippet == "malaria vaccine trial"
    assert [request.params["pageno"] for request in engine.requests] == ["1", "2", "3"]
    assert (
        list(source("searxng", searxng_url=f"{engine.url}/search", query_budget=1).search(Query("malaria", "en")))
        == hits
    )


def test_searxng_tells_failed_engines_from_no_results(enter, source):
    engine = enter(Searxng(CLINICS))
    searxng = source("searxng", searxng_url=engine.url)
    assert list(searxng.search(Query("zebra"))) == []
    engine.engines_down = True
    with pytest.raises(ServiceError, match="CAPTCHA"):
        list(searxng.search(Query("malaria")))
    engine.json_enabled = False
    with pytest.raises(ServiceDownError, match=r"search\.formats"):
        list(searxng.search(Query("malaria")))


@pytest.mark.parametrize("refusal", [Answer("Too Many Requests", 429), Answer("", 302, {"Location": "/"})])
def test_searxngs_limiter_is_named_as_the_cause(enter, source, refusal):
    engine = enter(Searxng())
    engine.answer = lambda request: refusal if request.path == "/search" else Answer("<title>SearXNG</title>")
    with pytest.raises(ServiceDownError, match="pass_ip"):
        list(source("searxng", searxng_url=engine.url).search(Query("malaria")))
    assert engine.requests[0].headers["accept-language"]


def test_searxng_drops_results_that_are_not_web_addresses(enter, source):
    engine = enter(Searxng())
    odd = ["javascript:alert(1)", "http://", "http://a.example/\n", 5, "http://[", "http://a.example/" + "x" * 3000]
    good = {"url": "http://good.example/", "title": "a\0\ud800b", "content": None, "score": float("nan")}
    engine.answer = lambda _: Answer({"results": [None, *({"url": url} for url in odd), good]})
    hits = list(source("searxng", searxng_url=engine.url).search(Query("x")))
    assert hits == [Hit("http://good.example/", "searxng", "x", "a?b")]
    assert len(engine.requests) == 2


@pytest.fixture
def brave(enter, source):
    server = enter(StandIn())
    return server, source("brave", brave_url=server.url, brave_key="hunter2")


def brave_page(url, more=False, **headers):
    results = [{"url": url, "title": "Q&amp;A", "description": "About"}]
    return Answer({"query": {"more_results_available": more}, "web": {"results": results}}, headers=headers)


def test_brave_pages_and_sends_only_values_that_it_accepts(brave):
    server, source = brave
    server.script += [brave_page("https://a.example/", True), brave_page("https://b.example/"), Answer({"query": {}})]
    hits = list(source.search(Query("خبر", "fa", "ir")))
    assert (urls(hits), hits[0].title) == (["https://a.example/", "https://b.example/"], "Q&A")
    assert list(source.search(Query("新闻", "zh", "cn"))) == []
    sent = [[request.params.get(name) for name in ("offset", "country", "search_lang")] for request in server.requests]
    assert sent == [["0", "ALL", None], ["1", "ALL", None], ["0", "CN", "zh-hans"]]
    assert server.requests[0].headers["x-subscription-token"] == "hunter2"


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": "hunter2"}}, 422), "Check brave_key"),
        (Answer({}, 401), "Check brave_key"),
        (Answer({}, 429, {"X-RateLimit-Limit": "1, 2000", "X-RateLimit-Remaining": "0, 0"}), "this month"),
    ],
)
def test_brave_is_not_asked_again_with_a_bad_key_or_a_spent_plan(brave, answer, message):
    server, source = brave
    server.script.append(answer)
    for _ in range(2):
        with pytest.raises(ServiceDownError, match=message) as raised:
            list(source.search(Query("news")))
    assert len(server.requests) == 1
    assert "hunter2" not in str(raised.value)


def test_brave_is_not_paid_for_keywords_in_a_language_that_it_lacks(brave, caplog):
    server, source = brave
    server.answer = lambda _: brave_page("https://a.example/")
    for text in "خبر", "ورزش":
        assert list(source.search(Query(text, "fa", "ir", list_name="ir"))) == []
    assert caplog.text.count("cannot search in the language fa") == 1
    list(source.search(Query("حقوق بشر", "fa", "ir", exact=True, list_name="ir")))
    list(source.search(Query("新聞", "zh", "tw", list_name="tw")))
    assert [request.params.get("search_lang") for request in server.requests] == [None, "zh-hant"]


def test_brave_retries_after_the_limit_of_one_second(brave):
    server, source = brave
    unmetered = {"X-RateLimit-Limit": "50, 0", "X-RateLimit-Remaining": "0, 0"}
    server.script += [Answer({}, 429, unmetered), brave_page("https://a.example/", **unmetered)]
    assert urls(source.search(Query("news"))) == ["https://a.example/"]


@pytest.fixture
def gdelt(enter, source):
    server = enter(StandIn())
    return server, source("gdelt", gdelt_url=server.url)


def test_gdelt_is_asked_in_english_with_its_own_country_codes(gdelt):
    server, source = gdelt
    server.script.append(Answer('{"articles": [{"url": "https://a.example/1", "title": "It\\\'s\x0b \\\\ new"}]}'))
    hits = list(source.search(Query("疫苗", "zh", "cn", english="covid-19 vaccine of sourcelang:x")))
    assert [(hit.url, hit.title) for hit in hits] == [("https://a.example/1", "It's \\ new")]
    assert server.requests[0].params["query"] == '"covid-19" vaccine sourcelang sourcelang:chinese sourcecountry:CH'
    assert list(source.search(Query("疫苗接种", "zh"))) == []
    assert len(server.requests) == 1


def test_gdelt_goes_back_in_time_after_a_full_reply(gdelt):
    server, source = gdelt
    busy = [{"url": f"https://busy.example/{number}"} for number in range(250)]
    server.script += [Answer({"articles": busy}), Answer({"articles": [{"url": "https://quiet.example/"}]})]
    assert urls(source.search(Query("election"))) == ["https://busy.example/0", "https://quiet.example/"]
    newer, older = (request.params for request in server.requests)
    assert older["startdatetime"] < older["enddatetime"] < newer["enddatetime"]


def test_gdelt_tells_its_complaints_from_no_results(gdelt):
    server, source = gdelt
    slow_down = Answer("Please limit requests to one every 5 seconds.")
    server.script += [slow_down, Answer(status=429), Answer({}), Answer("The specified phrase is too short.")]
    assert list(source.search(Query("zebra"))) == []
    with pytest.raises(ServiceError, match="too short"):
        list(source.search(Query("yak")))


class Scripted:
    def __init__(self, name, search):
        self.name, self.search = name, search


def test_sources_run_at_once_and_one_failure_stops_no_other():
    both_running, asked = threading.Barrier(2, timeout=60), []
    queries = [Query(f"q{number}") for number in range(9)]

    def good(query):
        if query == queries[0]:
            both_running.wait()
        return [Hit("http://good.example/", "good", query.text)] * 2

    def bad(query):
        if query == queries[0]:
            both_running.wait()
        asked.append(query)
        yield Hit("http://early.example/", "bad", query.text)
        raise ServiceError("page 2 broke")

    gathered = gather([Scripted("bad", bad), Scripted("good", good)], queries)
    assert urls(gathered.hits[queries[0]]) == ["http://early.example/", "http://good.example/"]
    assert urls(gathered.hits[queries[-1]]) == ["http://good.example/"]
    assert gathered.failures == {"bad": "page 2 broke"}
    assert len(asked) == MAX_FAILED_QUERIES


def test_unreachable_defaults_warn_once_each_and_a_spent_budget_is_no_failure(enter, configured, caplog):
    engine = enter(Searxng(CLINICS[:1]))
    queries = [Query(text, "en") for text in ("malaria", "vaccine", "trial")]
    gathered = gather(open_sources(configured(searxng_url=engine.url, query_budget=4)), queries)
    assert gathered.failures.keys() == {"wikipedia", "gdelt"}
    assert caplog.text.count("cannot be reached") == 2
    assert gathered.answered == set(queries[:2])
    assert len(engine.requests) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_suggestions_go_to_their_lists(source, tmp_path, caplog, encoding):
    rows = [
        "Ideas",
        "URL;Country;Category",
        "a.example;IR;news",
        "no url;ir;",
        "https://b.example/;;MISC",
        "c.example;ru;",
    ]
    (path := tmp_path / "ideas.csv").write_text("\r\n".join(rows), encoding)
    suggestions = source("suggestions", suggestions_file=str(path))
    hits = [(hit.url, hit.category_code) for hit in suggestions.search(Query("", country="ir"))]
    assert hits == [("http://a.example/", "NEWS"), ("https://b.example/", None)]
    assert list(suggestions.search(Query("again", country="ir"))) == []
    assert "ideas.csv:4" in caplog.text
    assert "'ru', which is no list here" in caplog.text


def test_suggestions_may_be_a_bare_list_and_a_missing_file_fails_alone(source, tmp_path):
    path, query = tmp_path / "ideas.txt", Query("x", list_name="health")
    assert "Cannot read" in gather([source("suggestions", suggestions_file=str(path))], [query]).failures["suggestions"]
    path.write_text("# from readers\nhttps://a.example/  # a clinic\n\nb.example\n")
    assert urls(source("suggestions", suggestions_file=str(path)).search(query)) == [
        "https://a.example/",
        "http://b.example/",
    ]


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.just("http://a.example/"),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                ["results", "url", "score", "query", "web", "articles", "search", "pageid", "continue", "error"]
            ),
            inner,
            max_size=4,
        )
    ),
    max_leaves=8,
)


@pytest.mark.slow
def test_any_json_gives_hits_or_a_service_error(enter, configured):
    server = enter(StandIn())
    ws = configured(brave_key="k", **{f"{name}_url": server.url for name in ("searxng", "brave", "gdelt", "wikipedia")})

    @settings(derandomize=True, max_examples=60, deadline=None)
    @given(JSON.filter(lambda value: isinstance(value, dict)))
    def check(value):
        server.answer = lambda _: Answer(value)
        query = Query(f"word{len(server.requests)}")
        assert set(urls(gather(open_sources(ws), [query]).hits[query])) <= {"http://a.example/"}

    check()


def test_a_wrong_source_name_is_refused_when_the_settings_are_read(configured):
    with pytest.raises(SettingsError, match=r"(?i)harvest_sources.*'wikipedia'"):
        configured(harvest_sources="wikipdia")
