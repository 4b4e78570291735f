import csv
import io
import json
from contextlib import nullcontext
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probekeeper.categories import CATEGORIES
from probekeeper.errors import InputError
from probekeeper.lists.cleaning import clean_url
from probekeeper.lists.parsing import parse_list
from probekeeper.lists.records import COLUMNS, Row
from probekeeper.lists.tables import MAX_LINE_LENGTH, read_table
from probekeeper.lists.writing import list_csv
from probekeeper.textfiles import MAX_FILE_BYTES, read_text_file
from tests.support.lists import HEADER, csv_text, line, site, write_list

ROWS = (
    Row("https://a.example/", "NEWS", "News Media", "2019-07-10", "someone ", 'خبر, "روز"; کهنه'),
    Row("http://a.example/", "HUMR", "Human Rights Issues", "2021-04-25", "", ""),
    Row("https://b.example/x,y", "LGBT", "LGBT", "2014-04-15", "@handle", "=1+1"),
)
CLEAN = list_csv(ROWS).decode()


def parse(content):
    return parse_list(content if isinstance(content, bytes) else content.encode(), "ir", "ir.csv")


def urls_of(content):
    return [row.url for row in parse(content).rows]


def saved(rows=None, header=COLUMNS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *(rows or [row.cells() for row in ROWS])])
    return text.getvalue()


FORMS = {
    "clean": CLEAN,
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip("\n"),
    "dos end": CLEAN + "\x1a",
    "semicolons": saved(delimiter=";"),
    "excel's unicode text": saved(delimiter="\t").encode("utf-16"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "title": "Iran, website, 2024,,,\n,,,,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n \n"),
    "header repeated": CLEAN + HEADER,
    "header case": saved(header=["URL", "Category Code", "categoryDescription", " Date-Added ", "SOURCE", "Notes"]),
    "no header": CLEAN.removeprefix(HEADER),
    "columns reversed": saved([row.cells()[::-1] for row in ROWS], COLUMNS[::-1]),
    "index and empty column": saved([(1, *row.cells(), "") for row in ROWS], ("", *COLUMNS, "")),
    "code case": CLEAN.replace("NEWS", " news\u200b"),
    "earlier code": CLEAN.replace("NEWS", "FEXP"),
    "description alone": CLEAN.replace("NEWS", ""),
    "day first": CLEAN.replace("2019-07-10", "10/07/2019").replace("2021-04-25", "25/04/2021"),
    "nul filling": CLEAN.replace("News Media", "News Media\0\0"),
    "fenced": f"```csv\n{CLEAN}```\n",
    "footer": CLEAN + "Total: 3\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_reads_like_the_clean_one(form):
    source = parse(FORMS[form])
    assert source.rows == ROWS
    assert source.complete


def test_space_after_every_delimiter_is_layout():
    text = HEADER.replace(",", ", ") + 'https://a.example/, NEWS, News Media, 2020-01-15, me, "one, two"\n'
    assert parse(text).rows[0].cells()[4:] == ("me", "one, two")


@pytest.mark.parametrize(("note", "codec"), [("Café", "cp1252"), ("Новости", "cp1251")])
def test_a_code_page_is_read_with_a_warning(note, codec):
    source = parse((HEADER + line("a", note) + line("b")).encode(codec))
    assert [row.notes for row in source.rows] == [note, ""]
    [problem] = source.problems
    assert f"not UTF-8. It is read as {codec}" in problem.cause


def test_no_url_is_guessed():
    source = parse("http://a.example/\nhttp://b.example/خبر\n".encode("cp1256"))
    assert [row.url for row in source.rows] == ["http://a.example/"]
    assert str(source.problems[-1]).startswith("ir.csv:2: row skipped: it is not UTF-8")


@pytest.mark.parametrize(("codec", "damage"), [("utf-8", b"\xff"), ("utf-16-le", b"\x00\xd8")])
def test_a_note_that_does_not_decode_is_reported_and_its_row_kept(codec, damage):
    content = ("\ufeff" + HEADER + line("a", "~") + line("b", "خبر") + line("c").replace("/,", "/~,")).encode(codec)
    source = parse(content.replace("~".encode(codec), damage))
    assert [(row.url, row.notes) for row in source.rows] == [(site("a"), "\ufffd"), (site("b"), "خبر")]
    assert str(source.problems[-2]).startswith("ir.csv:2: some letters in notes are damaged")
    assert str(source.problems[-1]).startswith("ir.csv:4: row skipped")


def test_a_replacement_character_that_the_file_holds_is_text():
    source = parse(HEADER + line("a", "Caf\ufffd"))
    assert (source.rows[0].notes, source.problems) == ("Caf\ufffd", ())


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_that_browsers_do_not_read_is_refused(codec):
    source = parse(CLEAN.encode(codec))
    assert (source.rows, source.complete) == ((), False)
    assert "Save it as UTF-8" in source.problems[0].cause


def test_a_missing_slash_and_an_international_name_make_no_second_entry():
    text = "http://a.example\nhttp://a.example/\nhttp://пример.example/\nhttp://xn--e1afmkfd.example/\n"
    assert urls_of(text) == ["http://a.example/", "http://xn--e1afmkfd.example/"]
    assert [problem.line for problem in parse(text).problems] == [1, 2, 3, 4]


def test_a_mended_row_is_accepted_with_its_line():
    source = parse(("\ufeff" + csv_text("a").replace("/,", "/ ,")).replace("\n", "\r\n"))
    assert list_csv(source.rows).decode() == csv_text("a")
    assert [(problem.line, problem.rejected) for problem in source.problems] == [(1, False), (1, False), (2, False)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line("x").replace("https", "ftp"), "not an http"),
        (line("x").rstrip() + line("y"), "11 cells"),
        (",NEWS,News Media,2020-01-15,,\n", "no URL"),
        ('"' + line("x"), "never closed"),
        (line("x", "n" * MAX_LINE_LENGTH), "longer than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_row_is_reported_and_the_rest_is_read(bad, cause):
    source = parse(HEADER + line("a", '"two\nlines"') + bad + line("b") + line("c", 'end"'))
    assert [row.url for row in source.rows] == [site("a"), site("b"), site("c")]
    [problem] = source.problems
    assert (problem.line, problem.rejected) == (4, True)
    assert cause in problem.cause


def test_an_ambiguous_date_is_reported_and_left_out():
    source = parse(csv_text("a").replace("2020-01-15", "01/02/2024"))
    assert (source.rows[0].date_added, source.unclear_dates) == ("", {site("a")})
    assert "ir.csv:2: the date '01/02/2024' is ambiguous" in str(source.problems[0])


@pytest.mark.parametrize(
    "text",
    [
        "a.example\nhttps://b.example/x,y\n",
        "# one site a line: host, domain, or URL\n\na.example  # why\nhttps://b.example/x,y",
        "a.example\n# links\nhttps://b.example/x,y\n",
        "a.example\nLinks\nhttps://b.example/x,y\n",
        'Domain\na.example\n"https://b.example/x,y"\n',
        '1,a.example\n2,"https://b.example/x,y"\n',
        '["a.example", "https://b.example/x,y"]',
        '// ours\n{"urls": ["a.example", "https://b.example/x,y"]}',
        '{"url": "a.example"}\n{"url": "https://b.example/x,y"}\n',
    ],
)
def test_plain_lists(text):
    source = parse(text)
    assert [row.url for row in source.rows] == ["http://a.example/", "https://b.example/x,y"]
    assert {row.category_code for row in source.rows} == {"MISC"}


ITEMS = [{"category_code": row.category_code, "country_code": "IR", "url": row.url} for row in ROWS]
RUN = {"test_name": "web_connectivity", "inputs": [row.url for row in ROWS], "inputs_extra": ITEMS}


@pytest.mark.parametrize(
    "document",
    [
        {"metadata": {"count": 3, "next_url": ""}, "results": ITEMS},
        {"v": 1, "tests": {"web_connectivity": {"report_id": "x", "urls": ITEMS}}},
        {"nettests": [{"test_name": "dnscheck", "inputs": ["https://dns.example/"]}, RUN]},
    ],
)
def test_oonis_json(document):
    source = parse(json.dumps(document, indent=1))
    assert source.rows == tuple(replace(row, date_added="", source="", notes="") for row in ROWS)
    assert source.complete


def test_a_bad_json_item_is_reported_with_its_line():
    [problem] = parse('[\n"https://a.example/",\n"ftp://b.example/"\n]').problems
    assert problem.line == 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (HEADER, "no usable rows"),
        ("<html>\n<h1>502 Bad Gateway</h1>\n", "no usable rows"),
        ("url,notes,URL\na.example,,b.example\n", "two columns are called url"),
        (b"PK\x03\x04rest", "workbook"),
        (b"\x89\x01PNG\x02" * 50, "not a text file"),
        ('{"results": [{"url": "https://a.example/"}, {"url": "ht', "cut short"),
        ('{"error": "quota"}', "holds no URLs"),
        ("[" * 100_000, "broken"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_with_nothing_to_trust_says_why(content, cause):
    source = parse(content)
    assert (source.rows, source.complete) == ((), False)
    assert cause in source.problems[-1].cause


@pytest.mark.parametrize(
    "content",
    [
        csv_text("a") + "https://b.co",
        csv_text("a") + "https://b.example/,NEWS,News Media,2020-01-15,te",
        csv_text("a") + line("b", '"half').rstrip(),
        (csv_text("a") + line("b", "خبر")).encode()[:-2],
        "https://a.example/\nhttps://www.exam",
        json.dumps({"metadata": {"count": 2}, "results": [{"url": site("a")}]}),
    ],
)
def test_a_cut_file_is_incomplete_and_its_stump_is_no_url(content):
    assert (urls_of(content), parse(content).complete) == ([site("a")], False)


def test_any_table_can_be_read(tmp_path):
    path = write_list(tmp_path, "decisions", "Queue\r\nID;Decision;Note\r\n\r\n7;approve\r\n".encode("utf-16"))
    [record] = read_table(path, ["id", "decision"])
    assert (record.line, record.cells) == (4, {"id": "7", "decision": "approve", "note": ""})
    with pytest.raises(InputError, match="no header with the columns id, url"):
        read_table(path, ["id", "url"])


def test_a_text_file_is_refused_by_size_unread_or_by_its_bad_line(tmp_path):
    path = write_list(tmp_path, "rules.txt", "fine\n".encode("utf-8-sig") + "# Новости\n".encode("cp1251"))
    with pytest.raises(InputError, match=r"rules\.txt:2 is not UTF-8"):
        read_text_file(path)
    with path.open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than 100 MB"):
        read_text_file(path)


FREE_TEXT = st.text(st.sampled_from("ab ,;|\"'\t\r\n#=\\خ中\u2028\x85"), max_size=8)
ANY_ROW = st.builds(
    lambda number, path, code, day, source, notes: Row(
        f"https://s{number}.example/{path}", code, CATEGORIES[code], f"2020-01-{day}", source, notes
    ),
    st.integers(0, 9),
    st.text("a,;|'?#%я", max_size=4),
    st.sampled_from(sorted(CATEGORIES)),
    st.integers(10, 31),
    FREE_TEXT,
    FREE_TEXT,
)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(ANY_ROW, min_size=1, max_size=5, unique_by=lambda row: row.url), st.sampled_from(",;\t"))
def test_rows_survive_a_round_trip(rows, delimiter):
    for content in (list_csv(rows), saved([row.cells() for row in rows], delimiter=delimiter).encode("utf-16")):
        source = parse(content)
        assert (list(source.rows), source.complete) == (rows, True)


SEEDS = [
    CLEAN.encode(),
    CLEAN.encode("utf-16"),
    b"a.example\nhttp://b.example/\n",
    json.dumps({"nettests": [RUN]}).encode(),
]
SPLICES = [b'"', b",", b"\n", b"\r", b"\0", b"\xff", b";", b"[", b"{", b"#", b"url", b"null", b"1", b"\t", b" ", b""]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.tuples(st.integers(0, 300), st.integers(0, 40), st.sampled_from(SPLICES)), max_size=5),
)
def test_no_damage_makes_the_reader_raise_or_give_an_unstorable_row(data, splices):
    for at, length, inserted in splices:
        data = data[:at] + inserted + data[at + length :]
    source = parse(data)
    assert source.rows or not source.complete
    assert all(clean_url(row.url) == row.url for row in source.rows)
    assert b"\0" not in list_csv(source.rows)


@pytest.mark.parametrize(("lines", "is_read"), [(200, True), (201, False)])
def test_a_row_may_take_200_lines(lines, is_read):
    source = parse(HEADER + line("a") + line("b", '"' + "\n".join(["note"] * lines) + '"') + line("c"))
    assert [row.url for row in source.rows] == [site(name) for name in "abc"]
    assert source.rows[1].notes.count("note") == (200 if is_read else 1)
    assert source.complete == is_read


@pytest.mark.parametrize(("above", "is_read"), [(49, True), (50, False)])
def test_the_header_must_be_among_the_first_50_lines(tmp_path, above, is_read):
    (tmp_path / "table.csv").write_text("A title\n" * above + HEADER + line("a"))
    with nullcontext() if is_read else pytest.raises(InputError, match="no header"):
        assert len(read_table(tmp_path / "table.csv", ["url"])) == 1


@pytest.mark.parametrize("between", [" ", "; ", "\n"])
def test_each_url_in_a_cell_becomes_a_row(between):
    text = f'url,category\n"http://a.example/{between}http://b.example/",NEWS\nhttp://c.example/,HUMR\n'
    parsed = parse_list(text.encode(), "xx", "xx.csv")
    assert [(row.url[7], row.category_code) for row in parsed.rows] == [("a", "NEWS"), ("b", "NEWS"), ("c", "HUMR")]
    assert parsed.rows[1].url == "http://b.example/"
    assert [(problem.line, problem.rejected) for problem in parsed.problems] == [(2, False)]


@pytest.mark.parametrize("form", ["{}\nhttp://b.example/\nhttp://c.example/\n", "url,category\n{},NEWS\n"])
@pytest.mark.parametrize(
    ("typed", "is_kept"),
    [("http://a.example/ a news site", True), ("http://a.example/ (old)", True), ("http://a.example/my file", False)],
)
def test_words_after_a_url_are_left_out_unless_they_may_be_part_of_it(form, typed, is_kept):
    parsed = parse_list(form.format(typed).encode(), "xx", "xx.csv")
    assert [row.url for row in parsed.rows if "a.example" in row.url] == ["http://a.example/"] * is_kept
    assert any(problem.line and problem.rejected != is_kept for problem in parsed.problems)
