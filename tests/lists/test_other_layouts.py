import base64
import gzip
import json

import pytest

from probekeeper.errors import InputError
from probekeeper.lists.cleaning import clean_url
from probekeeper.lists.parsing import parse_list
from probekeeper.lists.patches import UpstreamFile
from tests.support.lists import HEADER, line, site

A, B = "http://a.example/", "http://b.example/"
FILTERS = "[AutoProxy 0.2]\n! ||c.example\n||a.example\n|http://b.example/\n@@||d.example\n"


def parse(text):
    return parse_list(text.encode(), "ir", "ir.csv")


def said(source):
    return "\n".join(map(str, source.problems))


def run(*inputs, test="web_connectivity"):
    return {"name": "x", "nettests": [{"test_name": test, "inputs": inputs}]}


@pytest.mark.parametrize(
    "text",
    [
        "# ads\n::1 localhost ip6-loopback\n0.0.0.0 0.0.0.0\n127.0.0.1\ta.example b.example # why\n",
        "server=/a.example/192.0.2.1\naddress=/b.example/\n",
        'local-zone: "a.example." refuse\nlocal-data: "b.example A 0.0.0.0"\n',
        "DOMAIN-SUFFIX,a.example,PROXY\nDOMAIN,b.example\nDOMAIN,c.example,DIRECT\n",
        f"domain,url\na.example,\nb.example,{B}\n",
        json.dumps([{"url": A, "urls": ["http://c.example/"]}, B]),
        FILTERS,
        base64.encodebytes(FILTERS.encode()).decode(),
        "||a.example^$third-party\n.b.example\nc.example##.banner\n",
        f"- [A]({A})\n2. b.example - a blog\n",
        f"{A} {B}\n",
        "http://https://c\nhttps://http://a.example\nhttp:/b.example\n",
        json.dumps([run(A), run(B), run("https://dns.example/", test="dnscheck")]),
        f"{json.dumps(run(A))}\n{json.dumps(run(B))}\n",
        json.dumps({"data": [{"Domain": "a.example"}, {"link": B}]}),
    ],
)
def test_other_peoples_formats(text):
    assert [row.url for row in parse(text).rows] == [A, B]


@pytest.mark.parametrize(
    "text",
    [
        f"Link,Kind,Label\n{A},Social,NEWS\n{B},Other,humr\n",
        f"url,category,Topic\n{A},Social,NEWS\n{B},Other,HUMR\n",
        f"url,category,category\n{A},NEWS,LGBT\n{B},HUMR,\n",
        f"Адрес,Тема,Notes\n{A},NEWS,\n{B},HUMR,\n",
        f"No,url,category\n#1,{A},NEWS;LGBT\n#2,{B},HUMR\n",
        json.dumps({"NEWS": [A], "HUMR": [B]}),
        json.dumps([{"url": A, "category": "NEWS"}, [B, "HUMR"]]),
    ],
)
def test_categories_are_found_wherever_they_are(text):
    source = parse(text)
    assert [(row.url, row.category_code) for row in source.rows] == [(A, "NEWS"), (B, "HUMR")]
    assert not any(problem.rejected for problem in source.problems)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"url,Owner,,Empty\n{A},me,x,\n", "not read: 'owner', 'column 3'."),
        (f"url,notes,notes\n{A},one,two\n", "two columns are called notes"),
        (f"url,notes\n{A},\n{B},\n", "ir.csv:2: rows with no category (2,"),
        (json.dumps([{"url": A, "owner": "me"}]), "not read: 'owner'"),
        (json.dumps({"urls": [A], "more": [B]}), "under 'more' are not read"),
        (json.dumps([run(A), run(B, test="dnscheck")]), "'dnscheck' are not read"),
        ("||a.example^\n||*.b.*^\n", "names no single site"),
        (f"{A} - a blog\n", "'- a blog' after the URL"),
    ],
)
def test_what_is_left_out_is_named(text, words):
    assert words in said(parse(text))


@pytest.mark.parametrize(
    ("odd", "column", "value"),
    [
        (line("x", "one, two, three"), "notes", "one, two, three"),
        (line("x").replace("/,", "/1,2,"), "url", site("x") + "1,2"),
        (line("x", "note").replace("/,", "/1,2,"), "url", site("x") + "1,2"),
        (line("x").replace("NEWS", "NOPE"), "category_code", "NEWS"),
        (f"{site('x')},Social,,,,\n", "category_code", "MISC"),
        (f"{site('x')},HUMR\n", "category_code", "HUMR"),
        (line("x", '"open, still'), "notes", '"open, still'),
    ],
)
def test_an_odd_row_with_a_usable_url_is_kept_with_a_warning(odd, column, value):
    source = parse(HEADER + line("a") + odd + line("b"))
    assert (len(source.rows), getattr(source.rows[1], column)) == (3, value)
    assert [(problem.line, problem.rejected) for problem in source.problems] == [(3, False)]


def test_a_note_with_a_comma_needs_no_category_beside_it():
    [row] = parse(f"url,notes\n{A}x,one, two\n").rows
    assert (row.url, row.notes) == (f"{A}x", "one, two")


def test_a_note_that_looks_like_a_rule_does_not_make_a_filter_list():
    assert len(parse(HEADER + line("a", '"see\n||b.example^\n"') + line("c")).rows) == 2


@pytest.mark.parametrize(
    "text", ["http://http/a.example", "http://www.a???.com", "http://www.?.com", "http://a.examplehttp://b.example/"]
)
def test_a_junk_host_is_refused(text):
    with pytest.raises(InputError, match="host name"):
        clean_url(text)


def test_a_packed_list_is_refused_by_name():
    assert "gzip" in said(parse_list(gzip.compress(A.encode()), "ir", "ir.gz"))


@pytest.mark.parametrize("text", [FILTERS, "0.0.0.0 a.example\n", f"- {A}\n"])
def test_lines_that_hold_more_than_a_url_are_not_patched(text):
    with pytest.raises(InputError, match="cannot be patched"):
        UpstreamFile(text.encode(), "ir.txt")


def test_a_patch_keeps_a_note_that_has_a_comma():
    assert UpstreamFile((HEADER + line("a", "one, two")).encode(), "ir.csv").row(site("a")).notes == "one, two"
