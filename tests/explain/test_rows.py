"""`rowbell rows`: it shows exactly the rows that the scan counted."""

import json
from datetime import datetime

import pytest

from rowbell.measure.catalogue import DEFINITIONS

COLUMNS = {"id": "int", "at": "timestamp", "code": "text", "n": "int", "m": "int", "team": "text"}
ROWS = [
    (1, datetime(2026, 3, 1, 9), "a", 1, 1, "x"),
    (2, datetime(2026, 3, 1, 9), "a", 50, 2, None),
    (3, datetime(2026, 3, 1, 9), "A", 50, 60, None),
    (4, datetime(2026, 2, 28, 9), "", 50, 60, "x"),
    (5, datetime(2026, 2, 28, 9), " ", 70, 60, None),
    (6, datetime(2030, 1, 1, 9), None, None, 60, "y"),
    (7, datetime(2026, 2, 28, 9), "17", 2, 2, "y"),
]
BROKEN_BY = {
    "not_null": ({"column": "code"}, [6]),
    "not_empty": ({"column": "code"}, [4, 6]),
    "not_blank": ({"column": "code"}, [5]),
    "unique": ({"column": "code"}, [1, 2]),
    "accepted_values": ({"column": "code", "values": ["a", "17"]}, [3, 4, 5]),
    "type": ({"column": "code", "type": "integer"}, [1, 2, 3, 4, 5]),
    "between": ({"column": "n", "min": 2, "max": 50}, [1, 5]),
    "length": ({"column": "code", "equals": 1}, [4, 7]),
    "matches": ({"column": "code", "pattern": "^[aA]"}, [4, 5, 7]),
    "not_matches": ({"column": "code", "pattern": "a"}, [1, 2]),
    "format": ({"column": "code", "format": "perm_id"}, [1, 2, 3, 4, 5]),
    "compare": ({"column": "n", "op": "<=", "other": "m"}, [2, 5]),
    "not_in_future": ({"column": "at"}, [6]),
    "references": ({"column": "n", "table": "t", "other": "m"}, [2, 3, 4, 5]),
    "common_values_between": ({"column": "n", "share": 30, "max": 10}, [2, 3, 4]),
    "condition": ({"sql": "n + m < 100"}, [3, 4, 5]),
}


def ids(shop, anomaly):
    found = json.loads(shop.run("rows", anomaly["id"], "--format", "json").out)
    return sorted(row["id"] for row in found["rows"])


def test_every_rule_is_tried():
    assert BROKEN_BY.keys() == {n for n, d in DEFINITIONS.items() if d.family == "rule" and d.reads != "catalogue"}


def test_the_rows_are_those_that_break_each_rule(anywhere):
    anywhere.write("t", COLUMNS, ROWS)
    checks = {name: {"rule": name, **keys} for name, (keys, _) in BROKEN_BY.items()}
    checks["references"]["table"] = anywhere.database.name("t")
    anywhere.watch("t", checks)
    anywhere.scan()
    found = {anomaly["check"]: (anomaly["value"], ids(anywhere, anomaly)) for anomaly in anywhere.anomalies()}
    assert found == {name: (len(rows), rows) for name, (_, rows) in BROKEN_BY.items()}


def test_they_keep_to_the_bucket_the_group_and_the_condition(anywhere):
    anywhere.write("t", COLUMNS, ROWS)
    checks = {
        "bucket": {"rule": "between", "column": "n", "max": 10, "bucket": "day", "where": "id <> 2"},
        "window": {"rule": "not_null", "column": "team", "lookback": "1d", "unit": "percent"},
        "group": {"rule": "unique", "columns": ["n"], "group_by": "team"},
        "metric": {"metric": "max", "column": "n", "bucket": "day", "expect": {"max": 60}},
    }
    anywhere.watch("t", checks, time="at")
    anywhere.scan()
    found = {anomaly["check"]: ids(anywhere, anomaly) for anomaly in anywhere.anomalies()}
    assert found == {"bucket": [3], "window": [2, 3], "group": [2, 3], "metric": [4, 5, 7]}


def test_an_incremental_scan_shows_the_rows_that_it_read_and_no_later_ones(shop):
    shop.write("t", COLUMNS, ROWS[:1])
    shop.watch("t", {"key": {"rule": "unique", "column": "code"}}, strategy="incremental", cursor="id")
    shop.scan()
    shop.write("t", COLUMNS, ROWS[:3])
    shop.scan()
    shop.write("t", COLUMNS, [*ROWS[:3], (9, None, "a", 1, 1, "x")])
    [anomaly] = shop.anomalies()
    assert ids(shop, anomaly) == [2]
    shop.write("t", COLUMNS, ROWS[:3])
    for _ in range(5):
        shop.scan()
    forgotten = shop.run("rows", anomaly["id"])
    assert (forgotten.code, "no longer known" in forgotten.err) == (3, True)


@pytest.mark.parametrize("shop", ["files", "duckdb", "postgres"], indirect=True)
@pytest.mark.parametrize("rule", ["accepted_values", "unique"])
def test_the_sql_runs_as_it_is_printed(shop, rule):
    shop.write("t", COLUMNS, ROWS)
    shop.watch("t", {"it": {"rule": rule, **BROKEN_BY[rule][0]}})
    shop.scan()
    printed = shop.run("rows", shop.anomalies()[0]["id"], "--sql").out
    assert sorted(row[0] for row in shop.database.execute(printed)) == BROKEN_BY[rule][1]


def test_cells_stay_text_and_are_not_stored(shop):
    shop.write("t", {"[b]id": "int", "note": "text"}, [(None, "\x1b[31m[red]hush")] * 30)
    shop.watch("t", {"ids": {"rule": "not_null", "column": "[b]id"}})
    shop.scan()
    shown = shop.run("rows", shop.anomalies()[0]["id"], "--limit", 2).out
    assert (shown.count(r"\x1b[31m[red]hush"), "[b]id" in shown, "These are 2 of them" in shown) == (2, True, True)
    assert not any(b"hush" in file.read_bytes().replace(b"hushes", b"") for file in shop.folder.glob(".rowbell/*/*"))


def test_what_has_no_rows_is_refused_with_the_reason(shop):
    shop.write("t", COLUMNS, ROWS)
    checks = {"broken": {"metric": "avg", "column": "absent"}, "shape": {"rule": "schema"}}
    shop.watch("t", checks, columns={"absent": {"type": "text"}})
    shop.scan()
    ran = {anomaly["check"]: shop.run("rows", anomaly["id"]) for anomaly in shop.anomalies()}
    assert {each.code for each in ran.values()} == {shop.run("rows", "nothing").code} == {2}
    assert "has no column 'absent'" in ran["broken"].err
    assert "no row breaks it" in ran["shape"].err
