import io
import zipfile
from datetime import date, datetime

import pytest
from openpyxl import Workbook

from rowbell.errors import TableError
from rowbell.sources.files import limits

TABLE = [
    ["id", "price", "day", "seen"],
    [1, 1.234, date(2025, 3, 2), datetime(2025, 3, 2)],
    [2, None, None, datetime(2025, 3, 2, 9, 30)],
]
ROWS = [tuple(row) for row in TABLE[1:]]
SHEET = "xl/worksheets/sheet1.xml"


def workbook(prepare=lambda book: None, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    prepare(book)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(content, part, edit):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name == part else old.read(name))
    return saved.getvalue()


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": TABLE},
        {"data": [["Prices in March"], [], *TABLE[:2], [], *TABLE[2:]]},
        {"data": [[], *([None, *row] for row in TABLE)]},
        {"notes": [["Read me"], ["first"]], "data": TABLE},
        {"data": TABLE, "notes": [["by", "Al"]]},
    ],
)
def test_the_table_is_found_in_the_workbook(read, sheets):
    table = read(workbook(**sheets), "t.xlsx")
    assert table.types == {"id": "integer", "price": "float", "day": "date", "seen": "timestamp"}
    assert table.rows == ROWS


def test_where_the_first_table_is_not_the_widest_the_sheet_must_be_named(read):
    content = workbook(about=[["by", "Al"], ["for", "Bo"]], data=TABLE)
    with pytest.raises(TableError, match="Set sheet to one of: about, data"):
        read(content, "t.xlsx")
    with pytest.raises(TableError, match="Did you mean 'data'"):
        read(content, "t.xlsx", sheet="date")
    assert read(content, "t.xlsx", sheet="Data").rows == ROWS


def test_zeros_that_a_format_shows_and_error_cells_survive(read):
    def postcode(book):
        book["data"]["A2"].number_format = "00000"

    content = workbook(postcode, data=[["zip", "n"], [501, "#DIV/0!"], [10115, 2]])
    assert read(content, "t.xlsx").rows == [("00501", "#DIV/0!"), ("10115", "2")]


def test_a_typed_fraction_is_never_read_as_thousands(read):
    content = workbook(data=[["a", "b", "c"], [1.234, "2,5", 1.234], [2, "3,5", "2,5"]])
    assert read(content, "t.xlsx").rows == [(1.234, 2.5, "1.234"), (2, 3.5, "2,5")]


def test_a_formula_gives_its_saved_result_and_is_an_error_without_one(read):
    content = workbook(data=[["a", "b"], [1, 2], [2, "=A3*2"]])
    with pytest.raises(TableError, match="cell B3: the formula has no saved result"):
        read(content, "t.xlsx")
    computed = edited(content, SHEET, lambda xml: xml.replace(b"<v />", b"<v></v>").replace(b"<v></v>", b"<v>4</v>"))
    assert read(computed, "t.xlsx").rows == [(1, 2), (2, 4)]


def test_a_sheet_that_understates_its_size_is_read_whole(read):
    content = edited(workbook(data=TABLE), SHEET, lambda xml: xml.replace(b"A1:D3", b"A1:A1"))
    assert read(content, "t.xlsx").rows == ROWS


def test_a_damaged_workbook_is_an_error(read):
    whole = workbook(data=TABLE)
    for content in (b"", whole[:-100], edited(whole, SHEET, lambda xml: xml[:-200])):
        with pytest.raises(TableError, match="not an xlsx workbook"):
            read(content, "t.xlsx")


@pytest.mark.parametrize(("part", "size", "message"), [("xl/styles.xml", 17, "16 MB"), (SHEET, 33, "100 times")])
def test_a_workbook_past_a_limit_is_refused_before_it_is_unpacked(read, part, size, message):
    content = edited(workbook(data=TABLE), part, lambda _: b" " * (size * limits.MB))
    with pytest.raises(TableError, match=message):
        read(content, "t.xlsx")
