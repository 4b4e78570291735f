import json

from probekeeper.categories import CATEGORIES
from probekeeper.lists.parsing import parse_list
from probekeeper.lists.records import Row
from probekeeper.lists.sources import read_lists
from probekeeper.publish.formats import GlobalRows, list_files
from probekeeper.publish.priorities import Audience
from probekeeper.publish.records import ListState, PublishedRow
from tests.support.lists import site, write_list


def item(url, code="NEWS", **known):
    return PublishedRow(Row(url, code, CATEGORIES[code], "2020-01-15", "", ""), **known)


def files_of(name, *urls, shared=None):
    global_rows = GlobalRows.of(ListState("global", list(map(item, shared)))) if shared else None
    return dict(list_files(ListState(name, list(map(item, urls))), global_rows, Audience()))


def test_domains_have_no_port_dot_capital_repeat_or_address():
    urls = (
        "http://A.example:9977/",
        "https://a.example./x",
        "http://www.a.example/",
        "http://192.0.2.1/",
        "http://[::2]/",
    )
    files = files_of("ir", *urls)
    assert files["lists/ir.domains.txt"] == b"a.example\nwww.a.example\n"
    assert files["lists/ir.txt"].decode().split() == list(urls)


def test_the_combined_list_has_oonis_shape_and_no_repeat():
    files = files_of("ir", site("a"), site("both"), shared=[site("both"), site("g")])
    expected = [(site("a"), "IR"), (site("both"), "IR"), (site("g"), "XX")]
    assert json.loads(files["combined/ir.json"]) == {
        "metadata": {"count": 3, "current_page": -1, "limit": -1, "next_url": "", "pages": 1},
        "results": [{"category_code": "NEWS", "country_code": country, "url": url} for url, country in expected],
    }
    for ending in ("csv", "txt"):
        assert [row.url for row in parse_list(files[f"combined/ir.{ending}"], "", "").rows] == list(dict(expected))
    assert not [path for path in files_of("global", site("g"), shared=[site("g")]) if path.startswith("combined/")]


def test_a_release_can_be_imported_again(tmp_path):
    for path, data in files_of("ir", site("a")).items():
        write_list((tmp_path / path).parent, path.partition("/")[2], data)
    [source] = read_lists([str(tmp_path)], tmp_path)
    assert source.rows == (item(site("a")).row,)


def test_a_short_list_covers_rare_categories_and_topics_and_skips_the_ailing():
    common = [item(site(f"n{number}"), topic="politics", status="alive") for number in range(300)]
    rare_codes = [item(site(code), code, topic="politics", status="alive") for code in ("HUMR", "LGBT", "ANON", "PUBH")]
    rare_topics = [item(site(f"t{number}"), topic=f"topic {number}", status="alive") for number in range(12)]
    ailing = [item(site("x"), "POLR", status="dead"), item(site("y"), "GRP", status="failing")]
    files = dict(list_files(ListState("ir", common + rare_codes + rare_topics + ailing), None, Audience()))
    twenty, hundred = (files[f"short/ir.{size}.txt"].decode().split() for size in (20, 100))
    assert (len(set(twenty)), len(set(hundred))) == (20, 100)
    assert {found.row.url for found in rare_codes + rare_topics} < set(twenty) < set(hundred)
    assert not {site("x"), site("y")} & set(hundred)
    last_resort = dict(list_files(ListState("ir", [*ailing, item(site("z"), "PORN")]), None, Audience()))
    assert last_resort["short/ir.20.txt"].decode().split() == [site("y"), site("x")]


def test_a_short_list_prefers_another_site_to_another_page():
    files = files_of("ir", *(f"{site('a')}{number}" for number in range(30)), site("b"))
    assert site("b") in files["short/ir.20.txt"].decode().split()[:2]
