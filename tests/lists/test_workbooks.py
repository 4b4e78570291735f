import io
import zipfile
from datetime import date

import openpyxl
import pytest
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import A as Anchor
from odf.text import P

from probekeeper.errors import InputError
from probekeeper.harvest.sources.suggestions import Suggestion, read_suggestions
from probekeeper.lists import workbooks
from probekeeper.lists.parsing import parse_list
from probekeeper.lists.patches import UpstreamFile
from probekeeper.lists.sources import read_lists
from probekeeper.lists.tables import read_table
from probekeeper.witnesses.blocking_file import read_evidence

A, B, C = "https://a.example/", "https://b.example/x,y", "https://c.example/"


def xlsx(change=None, **sheets):
    """A pair is a cell's text and its link."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for number, row in enumerate(rows, 1):
            for column, value in enumerate(row, 1):
                cell = sheet.cell(number, column)
                cell.value, cell.hyperlink = value if isinstance(value, tuple) else (value, None)
    if change:
        change(book)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def ods_cell(value):
    if isinstance(value, date):
        return TableCell(valuetype="date", datevalue=value.isoformat())
    if isinstance(value, int):
        return TableCell(valuetype="float", value=value)
    if value.startswith("="):
        return TableCell(formula=f"of:{value}")
    cell = TableCell(valuetype="string")
    cell.addElement(P(text=value))
    return cell


def ods(**sheets):
    book = OpenDocumentSpreadsheet()
    for name, rows in sheets.items():
        book.spreadsheet.addElement(table := Table(name=name))
        for row in rows:
            table.addElement(cells := TableRow())
            for value in row:
                cells.addElement(cell := ods_cell("" if isinstance(value, tuple) else value))
                if isinstance(value, tuple):
                    cell.firstChild.addElement(Anchor(href=value[1], text=value[0]))
    book.write(buffer := io.BytesIO())
    return buffer.getvalue()


def parse(data):
    source = parse_list(data, "ir", "ir.xlsx")
    return source, "\n".join(map(str, source.problems))


both = pytest.mark.parametrize("save", [xlsx, ods])


@both
def test_a_list_with_a_title_dates_numbers_and_links(save):
    rows = [
        ["Sites, 2024"],
        [""],
        ["Category", "URL", "Date added", "Notes"],
        ["NEWS", A, date(2024, 2, 1), 'خبر\t"a"\nb'],
        ["HUMR", ("Our blog", B), "2024-03-04", 7],
        ["LGBT", (C, "https://old.example/"), "", ""],
        ["ANON", '=HYPERLINK("https://d.example/","D")', "", ""],
    ]
    source, said = parse(save(About=[["Read me"]], Sites=rows))
    assert [(row.url, row.category_code, row.date_added, row.notes) for row in source.rows] == [
        (A, "NEWS", "2024-02-01", 'خبر\t"a"\nb'),
        (B, "HUMR", "2024-03-04", "7"),
        (C, "LGBT", "", ""),
        ("https://d.example/", "ANON", "", ""),
    ]
    assert source.complete
    assert f"ir.xlsx:6: '{C}' is read as it is shown" in said


@both
def test_another_sheet_is_named_and_not_published(save):
    source, said = parse(save(Keep=[[A], [B]], Unsafe=[[C]]))
    assert ([row.url for row in source.rows], source.complete) == ([A, B], False)
    assert "'Unsafe' is not. It has URLs (1)" in said


@both
def test_a_failed_formula_removes_no_row(save):
    source, said = parse(save(Sites=[["url"], [A], ["=B1&B2"], [C]]))
    assert (len(source.rows), source.complete) == (2, False)
    assert "ir.xlsx:3: the formula in column 1 has no result" in said


def test_a_hidden_sheet_is_passed_over_and_merged_cells_cover_their_rows():
    def change(book):
        book["Old"].sheet_state, book.active = "hidden", 1
        book["New"].merge_cells("B2:B3")

    source, _ = parse(xlsx(change, Old=[["url"], [C]], New=[["url", "code"], [A, "NEWS"], [B]]))
    assert [(row.url, row.category_code) for row in source.rows] == [(A, "NEWS"), (B, "NEWS")]


def test_a_workbook_that_would_fill_the_memory_is_refused(monkeypatch):
    far_corner = xlsx(lambda book: book["S"].cell(2**20, 2**14, "x"), S=[[A]])
    assert "too large" in parse(far_corner)[1]
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 1000)
    assert "too large" in parse(xlsx(S=[[A]]))[1]


def test_what_is_no_workbook_is_refused():
    with zipfile.ZipFile(other := io.BytesIO(), "w") as package:
        package.writestr("ir.csv", A)
    for data in (other.getvalue(), xlsx(S=[[A]])[:-100], b"\xd0\xcf\x11\xe0rest"):
        assert "damaged workbook" in parse(data)[1]


@both
def test_other_tables_are_read_by_content(save, tmp_path):
    path = tmp_path / "table.csv"
    header = ["id", "url", "decision"]
    path.write_bytes(save(One=[header, [1234, A, "yes"]], Help=[["Write yes"]], Two=[header, [2, B, "no"]]))
    assert [list(row.cells.values()) for row in read_table(path, header)] == [["1234", A, "yes"], ["2", B, "no"]]

    path.write_bytes(save(S=[["url", "country", "category"], [A, "IR", "NEWS"]]))
    assert read_suggestions(path) == [Suggestion(A, "ir", "NEWS")]

    header = ["url", "country", "confirmed", "anomalies", "measurements", "date"]
    path.write_bytes(save(S=[header, [A, "IR", 4, 0, 1200, date(2024, 2, 1)], [B, "IR", 1, 0, 1, date(2024, 1, 2)]]))
    evidence = read_evidence(path, date(2024, 2, 1), date(2024, 3, 1))
    assert {url: counts.measurements for url, [counts] in evidence.items()} == {A: 1200}


def test_a_folders_workbooks_are_lists_unless_a_text_file_has_the_name(tmp_path, caplog):
    (tmp_path / "cn.ods").write_bytes(ods(S=[[A]]))
    (tmp_path / "ir.xlsx").write_bytes(xlsx(S=[[B]]))
    (tmp_path / "ir.csv").write_text(f"{C}\n")
    found = {source.name: source.rows[0].url for source in read_lists([str(tmp_path)], tmp_path / "cache")}
    assert found == {"cn": A, "ir": C}
    assert "ir.xlsx is not read" in caplog.text


def test_a_workbook_is_not_patched():
    with pytest.raises(InputError, match=r"is a workbook.*--upstream"):
        UpstreamFile(xlsx(S=[[A]]), "ir.xlsx")
