import random
from contextlib import suppress

import pytest

from probekeeper.errors import InputError, ServiceError
from probekeeper.reports.drawing import MAX_SIZE, PAGES_FOR_EACH_URL, draw_reference, random_walk
from probekeeper.reports.steps import make_report
from probekeeper.topics import current
from probekeeper.workspace import Workspace
from tests.support.crawl_server import CommonCrawl
from tests.support.histories import START, add_rows, add_topics
from tests.support.web import Web

SITES = [f"http://shop{n}.com/" for n in range(300)]
TEXT = (
    "Our workshop has made walking shoes by hand for three generations. Every pair is cut from local leather, "
    "stitched at the bench and finished with beeswax. Visit us on weekdays to have your feet measured, choose a sole "
    "for town or mountain, and meet the apprentices who will repair your shoes for as long as you wear them. "
)


class KnowsShoes:
    def topic_weights(self, words):
        return {2: 1.0} if "shoes" in words else {}


@pytest.fixture
def web(monkeypatch):
    with Web() as served:
        for number, url in enumerate(SITES):
            links = "".join(f'<li><a href="{link}">A friend</a>' for link in random.Random(number).sample(SITES, 30))
            served.serve(url, f"<title>Shoemaker {number}</title><h1>Shoes</h1><p>{TEXT * 3}</p><ul>{links}</ul>")
        for name, value in served.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield served


def test_a_walk_takes_one_page_a_site_and_no_private_address():
    def links_on(wave):
        return [[*SITES, *(f"{site}about" for site in SITES), "http://127.0.0.1/", "http://nas.local/"] for _ in wave]

    sample = random_walk(["http://seed.org/"], 1000, links_on, random.Random(1))
    assert 30 < len(sample) < 90
    assert len({url.removesuffix("about") for url in sample} & set(SITES)) == len(sample)


def test_a_walk_through_endless_pages_stops_at_its_budget():
    fetched = []

    def links_on(wave):
        fetched.extend(wave)
        return [[f"http://site{len(fetched)}.org/"]]

    random_walk(["http://seed.org/"], 20, links_on, random.Random(1))
    assert len(fetched) == 1 + 20 * PAGES_FOR_EACH_URL


def test_a_walk_fetches_nothing_that_robots_txt_forbids(workspace, web):
    closed = set(SITES[1::2])
    for site in closed:
        web.serve(f"{site}robots.txt", "User-agent: *\nDisallow: /")
    with suppress(ServiceError):
        draw_reference(workspace, 25, SITES[:1])
    fetched = {request.url for request in web.requests}
    assert len(fetched & set(SITES)) > 10
    assert not fetched & closed


def test_a_size_past_the_limit_is_refused(workspace):
    with pytest.raises(InputError, match="size"):
        draw_reference(workspace, MAX_SIZE + 1)


@pytest.mark.slow
def test_the_report_compares_with_a_walk_and_a_failed_walk_loses_nothing(workspace, web, monkeypatch):
    assert draw_reference(workspace, 25, SITES[:1]).pages == 25
    with pytest.raises(ServiceError, match="Nothing was replaced"):
        draw_reference(workspace, 25, ["http://missing.com/"])
    ids = add_rows(workspace, [{"list_name": "ir", "url": f"http://news{n}.example/"} for n in range(30)])
    assert "Not compared" in make_report(workspace)["associations"]["note"]

    add_topics(workspace, {1: ["protest"], 2: ["shoes"]}, {url_id: {1: 0.9, 2: 0.1} for url_id in ids.values()})
    monkeypatch.setattr(current, "load_models", lambda ws: KnowsShoes())
    by_list = make_report(workspace)["associations"]["by_list"]
    assert "random walk" in by_list["reference"]
    assert {cell["subject"]: cell["reference_share"] for cell in by_list["significant"]} == {
        "protest (#1)": 0,
        "shoes (#2)": 1,
    }


@pytest.mark.slow
def test_common_crawl_names_the_pages_and_dead_ones_are_left_out(home, web):
    with CommonCrawl(block_size=5) as crawl, Workspace.open(home, **crawl.settings) as ws:
        for url in [*SITES[:22], "http://missing.com/"]:
            crawl.add(url, START)
        drawn = draw_reference(ws, 23)
    assert (drawn.source, drawn.urls, drawn.pages) == ("Common Crawl", 23, 22)
