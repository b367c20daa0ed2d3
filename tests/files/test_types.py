import math
from datetime import date, datetime
from decimal import Decimal

import pytest

from rowbell.sources.files import staging

MARCH = [date(2025, 3, 14), date(2025, 3, 2)]
AFTERNOON = [datetime(2025, 3, 14, 15, 4)]


@pytest.fixture
def column(read):
    def column(cells, delimiter="\t", **options):
        table = read(f"id{delimiter}v\n" + "".join(f"r{n}{delimiter}{c}\n" for n, c in enumerate(cells)), **options)
        return table.columns["v"], [row[1] for row in table.rows]

    return column


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", " -2 ", "+3", "NA", "n/a", "NULL", "\\N", "", " "], "integer", [1, -2, 3, *[None] * 6]),
        (["1", "2.6", ".5", "1.5E+03", "-inf"], "float", [1, 2.6, 0.5, 1500, -math.inf]),
        (["0.30000000000000004", "1e-05"], "float", [0.1 + 0.2, 1e-5]),
        (["0.30000000000000004", "1234567890123.250"], "float", [0.1 + 0.2, 1234567890123.25]),
        (["12345678901234567.89", "1"], "decimal", [Decimal("12345678901234567.89"), 1]),
        (["1.234", "5"], "float", [1.234, 5]),
        (["0,125", "1,234"], "float", [0.125, 1.234]),
        (["1,234.5", "12"], "float", [1234.5, 12]),
        (["1.234,5", "1.000"], "float", [1234.5, 1000]),
        (["1\xa0234,5", "\u22122 000"], "float", [1234.5, -2000]),
        (["1,234,567", "1,000"], "integer", [1_234_567, 1000]),
        (["1'234", "\u22125"], "integer", [1234, -5]),
        (["$1,200.50", "($3.00)", "-$1", "NA"], "float", [1200.5, -3, -1, None]),
        (["12,50 €", "3,00 €-"], "float", [12.5, -3]),
        (["1.50-", "(2)"], "float", [-1.5, -2]),
        (["TRUE", "false", ""], "boolean", [True, False, None]),
        (["2025-03-14", "2025-03-02", "NA"], "date", [*MARCH, None]),
        (["14/03/2025", "2/3/2025"], "date", MARCH),
        (["3/14/2025", "3/2/2025"], "date", MARCH),
        (["14.03.25", "02.03.25"], "date", MARCH),
        (["2025/03/14", "2025/3/2"], "date", MARCH),
        (["14 Mar 2025", "2 March 2025"], "date", MARCH),
        (["14-MAR-25", "02-MAR-25"], "date", MARCH),
        (["March 14, 2025", "Mar 2, 2025"], "date", MARCH),
        (["01/01/2025", "02/02/2025"], "date", [date(2025, 1, 1), date(2025, 2, 2)]),
        (["2025-03-14T15:04", "2025-03-02"], "timestamp", [*AFTERNOON, datetime(2025, 3, 2)]),
        (["3/14/2025 3:04 PM", "3/14/2025, 3:04:00pm"], "timestamp", AFTERNOON * 2),
        (["14.03.2025 15:04:00,0"], "timestamp", AFTERNOON),
        (["2025-03-14T15:04:00Z", "2025-03-14 17:04+02:00"], "timestamptz", ["2025-03-14 15:04:00+00"] * 2),
        (["2025-03-14 15:04:00 UTC", "2025-03-14 10:04:00 -0500"], "timestamptz", ["2025-03-14 15:04:00+00"] * 2),
    ],
)
def test_a_column_has_the_type_that_all_its_values_have(column, cells, kind, values):
    found, read = column(cells)
    assert (found.type, read) == (kind, values)


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "99501"],
        ["1234567890123456", "1"],
        ["+4915112345678"],
        ["030 123 456"],
        ["192.168.100.200"],
        ["1.2.10", "2.3.11"],
        ["2-", "(1)"],
        ["$1", "€2"],
        ["12E345", "1E5"],
        ["1", "#DIV/0!", "NA"],
        ["1,5", "2.5"],
        ["NA", "EU"],
        ["NA", "NA"],
        ["2025-02-28", "2025-02-30"],
        ["14/03/2025", "03/14/2025"],
        ["2025-03-14 10:00", "2025-03-14 10:00Z"],
        ["\uff11\uff12"],
    ],
)
def test_anything_else_stays_the_very_text(column, cells):
    found, read = column(cells)
    assert (found.type, found.problem, read) == ("text", None, cells)


@pytest.mark.parametrize(
    ("cells", "delimiter", "option", "value"),
    [
        (["01/02/2025", "02/01/2025"], ",", {"date_format": "%d/%m/%Y"}, date(2025, 2, 1)),
        (["01/02/26"], ",", {"date_format": "%m/%d/%y"}, date(2026, 1, 2)),
        (["25/01/13", "25/01/14"], ",", {"date_format": "%y/%m/%d"}, date(2025, 1, 13)),
        (["01/02/2025 10:30"], ",", {"date_format": "%d/%m/%Y"}, datetime(2025, 2, 1, 10, 30)),
        (["01/02/2025 10:30"], ",", {"date_format": "%d/%m/%Y %H:%M"}, datetime(2025, 2, 1, 10, 30)),
        (["1,234", "5"], "\t", {"decimal": "."}, 1234),
        (["1,234", "5"], ";", {"decimal": ","}, 1.234),
        (["1.234", "5"], ";", {"decimal": ","}, 1234),
    ],
)
def test_an_ambiguous_column_names_the_option_that_settles_it(column, cells, delimiter, option, value):
    found, read = column([*cells, "NA"], delimiter)
    assert "'v'" in found.problem and next(iter(option)) in found.problem
    assert read == [*cells, None]
    found, read = column(cells, delimiter, **option)
    assert (found.problem, read[0]) == (None, value)


def test_a_stated_order_of_dates_is_never_overturned(column):
    assert column(["01/02/2025", "01/13/2025"], date_format="%d/%m/%Y")[0].type == "text"
    assert column(["01/02/25"], date_format="%d/%m/%Y")[0].type == "text"


@pytest.mark.parametrize(
    ("cell", "pattern", "value"),
    [("20250314", "%Y%m%d", MARCH[0]), ("14/03/2025 @ 15h04", "%d/%m/%Y @ %Hh%M", AFTERNOON[0])],
)
def test_date_format_reads_other_spellings(column, cell, pattern, value):
    assert column([cell], date_format=pattern)[1] == [value]


def test_the_other_numbers_of_a_table_show_its_decimal_mark(read):
    assert read("a;b;c\n1.234;1,234;2,5\n").rows == [(1234, 1.234, 2.5)]
    assert read("a;b;c\n1.234;1,234;2.5\n").rows == [(1.234, 1234, 2.5)]


@pytest.mark.parametrize(
    ("early", "late", "kind", "value"),
    [
        ("2", "2.6", "float", 2.6),
        ("2", "007", "text", "007"),
        ("", "5", "integer", 5),
        ("NA", "5", "integer", 5),
        ("01/02/2025", "13/02/2025", "date", date(2025, 2, 13)),
    ],
)
def test_the_last_value_counts_as_much_as_the_first(column, monkeypatch, early, late, kind, value):
    monkeypatch.setattr(staging, "BATCH", 5000)
    found, read = column([early] * 500 + [late])
    assert (found.type, len(read), read[-1]) == (kind, 501, value)


def test_a_column_with_no_values_has_no_type(column):
    assert column(["", ""])[0].declared == "NULL"


def test_text_columns_keeps_digits_as_text(column):
    assert "text_columns" in column(["1.10"])[0].hint
    assert column(["1.10"], text_columns="V")[1] == ["1.10"]


def test_a_column_that_one_value_makes_text_says_so(column):
    assert "null_values" in column(["1", "2", "?"])[0].hint
