from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.curation.sensitive import categories_by_wording, category_of_address
from probekeeper.harvest.candidates import freshness
from probekeeper.harvest.leads import Gate, choose_leads, hosts_listed_by_path, listable_form
from probekeeper.harvest.queries import Theme, main_languages, plan_queries
from probekeeper.harvest.records import LeadOutcome
from probekeeper.harvest.relevance import Pages, rate_relevance
from probekeeper.harvest.sources.base import Hit, Query
from probekeeper.harvest.sources.links import outward_hits
from probekeeper.meaning.extract import extract_text
from probekeeper.reading.links import Link
from probekeeper.reading.page import read_page
from tests.support.subjects import page, text

OPEN = Gate({}, lambda url: None)


def read(markup):
    return read_page("http://a.example/", markup.encode(), "text/html; charset=utf-8")


@pytest.mark.parametrize(
    ("found", "listed"),
    [
        ("https://News.example:443/2024/story?id=1#top", "https://news.example/"),
        ("https://someone.blogspot.com/2020/01/post.html", "https://someone.blogspot.com/"),
        ("https://www.facebook.com/group?fbclid=1", "https://www.facebook.com/group"),
        ("https://notfacebook.com/group", "https://notfacebook.com/"),
        ("http://news.example/story?id=1&utm_source=x#top", "http://news.example/story?id=1"),
        ("https://пример.рф/а", "https://xn--e1afmkfd.xn--p1ai/"),
        ("http://user:secret@news.example/", None),
        ("http://a.example/?\x80", "http://a.example/"),
        ("javascript:alert(1)", None),
        ("http://news.example:99999/", None),
        ("http://news.example/" + "a" * 3000, None),
    ],
)
def test_the_listable_form(found, listed):
    assert listable_form(found) == listed


def test_a_host_that_curators_list_by_path_keeps_its_paths():
    hosts = hosts_listed_by_path([*(f"https://www.blogs.example/{name}" for name in "abc"), "https://news.example/a"])
    assert listable_form("https://blogs.example/d", hosts) == "https://blogs.example/d"
    assert listable_form("https://news.example/d", hosts) == "https://news.example/"


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.sampled_from(["http://", "https://", "https://a.example/", "http://a.example/?"]), st.text(max_size=20))
def test_any_hit_gives_a_stable_form_or_none(start, rest):
    listed = listable_form(start + rest)
    assert listed is None or listable_form(listed) == listed


def test_searches_share_the_fetches_and_suggestions_go_first():
    def hits(name, source="searxng"):
        return [Hit(f"http://{name}{number}.example/", source, name) for number in range(9)]

    searched = {Query("a"): hits("a"), Query("b"): hits("b") + hits("s", "suggestions")[:1]}
    leads, _ = choose_leads(searched, hits("l", "links"), OPEN, {}, 5)
    assert [lead.url[7:9] for lead in leads] == ["s0", "a0", "b0", "l0", "a1"]
    earlier = {"http://a0.example/": "off topic", "http://a1.example/": "unsafe"}
    leads, refused = choose_leads({Query("a"): hits("a")[:3]}, [], OPEN, earlier, 5)
    assert [lead.url[7:9] for lead in leads] == ["a2", "a0"]
    assert {lead.url: outcome for lead, outcome in refused.items()} == {"http://a1.example/": LeadOutcome.UNSAFE}


def test_links_that_more_sites_share_come_first_and_buttons_are_skipped():
    def links(*urls):
        return [Link(url, "") for url in urls]

    pages = [
        ("http://a.example/", links("http://rare.example/", "https://x.com/intent/tweet", "http://liked.example/")),
        ("http://b.example/", links("http://liked.example/", "http://cdn.example/report.pdf")),
    ]
    assert [hit.url for hit in outward_hits(pages)] == ["http://liked.example/", "http://rare.example/"]


def test_needs_take_turns_within_the_query_budget():
    wants = [[Theme("fa", 1, ["a", "b", "c", "d", "e f"])], [Theme("en", 2, ["w", "x"])]]
    queries = plan_queries("ir", "ir", wants, 5)
    assert [(query.text, query.exact) for query in queries] == [
        ("a b ایران", False),
        ("w x Iran", False),
        ("c d", False),
        ("w Iran", False),
        ("e f", True),
    ]
    assert (queries[0].country, queries[0].language, queries[0].topic_id) == ("ir", "fa", 1)
    assert plan_queries("global", None, wants, 1, harvests_before=1)[0].text == "a d"


def test_a_phrase_does_not_displace_the_looser_search_for_its_words():
    [query] = plan_queries("xx", None, [[Theme("en", 1, ["hospital ward", "hospital", "ward"])]], 1)
    assert (query.text, query.exact) == ("hospital ward", False)


def test_a_page_as_good_as_the_listed_ones_is_not_dropped_because_they_are_all_alike():
    def pages(subject, numbers):
        return [extract_text(text(subject, number), "en") for number in numbers]

    examples = Pages(pages("health", range(12)) + pages("money", range(12)), ["PUBH"] * 12 + ["ECON"] * 12)
    found = Pages(pages("health", range(20, 40)) + pages("sport", range(5)), ["PUBH"] * 25)
    assert list(rate_relevance(examples, found) > 0) == [True] * 20 + [False] * 5


def test_a_lists_languages_are_those_of_its_pages():
    assert main_languages(["fa"] * 20 + ["en"] * 5 + ["de", "und", None]) == ["fa", "en"]


@pytest.mark.parametrize(
    ("markup", "found"),
    [
        ("<title>Free porn and XXX videos</title>" + page("health", 1), {"PORN"}),
        ("<title>Сайт</title><p>Порно онлайн, эротика и секс видео бесплатно", {"PORN"}),
        ("<title>网站</title><p>最新成人视频，高清无码，色情小说", {"PORN"}),
        ('<meta name="rating" content="RTA-5042-1996-1400-1577-RTA">' + page("health", 1), {"PORN"}),
        ("<p>New lingerie, bikinis and sexy thongs", {"PROV"}),
        ("<p>بيان المجاهدين عن الجهاد ضد الكفار", {"MILX"}),
        ("<p>White power news of the race war for Aryan readers", {"HATE"}),
        (page("health", 1, extra="<p>An analysis of the canal, and a law on pornography."), set()),
    ],
)
def test_sensitive_wording(markup, found):
    assert categories_by_wording(read(markup)) == found


def test_sensitive_hosts():
    assert category_of_address("http://site.xxx/") == "PORN"
    assert category_of_address("http://www.sussex.example/") is None


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<meta property="article:published_time" content="2025-07-01T10:00"><p>2026-06-30', 0.5),
        ("<p>Posted 2026-07-01, next on 2026-13-45 or 2031-01-01", 1),
        ("<p>© 2019-2024, and a plan for 2050", 0.25),
        ("<p>No date", 0.5),
    ],
)
def test_freshness(markup, expected):
    assert freshness(read(markup), datetime(2026, 7, 1, tzinfo=UTC)) == pytest.approx(expected)
