import pickle
import subprocess
import sys
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import rowbell

ORDERS = {"id": [1, 2, 2, 3], "amount": [10.0, None, 30.0, -2.0], "region": ["EU", "eu", None, "US"]}
MAKERS = {
    "pandas": pd.DataFrame,
    "pandas on Arrow": lambda columns: pd.DataFrame(columns).convert_dtypes(dtype_backend="pyarrow"),
    "Polars": pl.DataFrame,
    "lazy Polars": pl.LazyFrame,
    "Arrow": pa.table,
    "Arrow stream": lambda columns: pa.table(columns).to_reader(),
}
ROWS = {"metric": "row_count", "expect": "none"}


def values(frame, *checks, **options):
    report = rowbell.scan_frame(frame, checks, **options)
    assert [each.message for each in report.results if each.outcome == "error"] == []
    return [each.value for each in report.results]


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_every_kind_of_frame_gives_the_same_numbers(make):
    assert values(
        make(ORDERS),
        ROWS,
        {"rule": "unique", "column": "id"},
        {"rule": "not_null", "column": "amount"},
        {"metric": "sum", "column": "amount", "where": "id > 1"},
        {"rule": "accepted_values", "column": "region", "values": {"EU", "US"}},
        {"rule": "references", "column": "id", "table": "known", "other": "id"},
        others={"known": make({"id": [1, 2]})},
    ) == [4, 2, 1, 28, 1, 1]


def test_nan_is_null_in_pandas_and_a_value_elsewhere():
    checks = {"metric": "null_count", "column": "x"}, {"metric": "count", "column": "x", "of": "nan"}
    column = {"x": [1.0, float("nan"), None]}
    assert values(pd.DataFrame(column), *checks) == [2, 0]
    assert values(pl.DataFrame(column), *checks) == values(pa.table(column), *checks) == [1, 1]


def test_a_categorical_is_text_and_its_unused_categories_are_no_values():
    frame = pd.DataFrame({"c": pd.Categorical(["a", "bb", None], categories=["a", "bb", "unused"])})
    assert values(
        frame,
        {"metric": "distinct_count", "column": "c"},
        {"metric": "max_length", "column": "c"},
        {"rule": "accepted_values", "column": "c", "values": ["a", "unknown"]},
    ) == [2, 2, 1]


def test_a_named_index_is_a_column_and_the_frame_is_left_as_it_was():
    frame = pd.DataFrame({7: [1, 2]}, index=pd.Index([5, 5], name="id"))
    assert values(frame, {"rule": "unique", "column": "id"}, {"metric": "sum", "column": 7}) == [2, 3]
    assert list(frame.columns) == [7]


def test_one_late_value_decides_the_type_of_an_object_column():
    frame = pd.DataFrame({"x": pd.Series([*[1] * 5001, 2.6, 1], dtype=object)})
    assert values(frame, {"rule": "type", "column": "x", "type": "integer"}) == [1]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_with_no_values_suits_every_check(make):
    checks = {"rule": "matches", "column": "x", "pattern": "a"}, {"rule": "between", "column": "x", "min": np.int64(1)}
    assert values(make({"x": [None, None]}), *checks, {"rule": "not_null", "column": "x"}) == [0, 0, 2]


@pytest.mark.parametrize("make", [pd.DataFrame, lambda columns: pl.from_pandas(pd.DataFrame(columns))])
def test_an_aware_time_is_an_instant_and_a_naive_one_is_in_the_tables_zone(make):
    naive = pd.to_datetime(["2026-03-01 23:30"])
    frame = make({"naive": naive, "aware": naive.tz_localize("Asia/Tokyo")})
    checks = [{"metric": "freshness", "column": column} for column in ("naive", "aware")]
    assert values(frame, *checks, timezone="Europe/Berlin", at="2026-03-02T00:30") == [1, 9]
    assert values(frame, *checks, at=datetime(2026, 3, 2, 0, 30, tzinfo=UTC)) == [1, 10]


def test_buckets_learn_from_the_frame_itself_with_no_state(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    days = [date(2026, 3, day) for day in range(1, 31) for _ in range(100 if day < 30 else 3)]
    check = {"metric": "row_count", "bucket": "day"}
    report = rowbell.scan_frame(pa.table({"day": days}), [check], time="day", at="2026-03-31")
    assert [(each.time.day, each.value) for each in report.problems] == [(30, 3)]
    assert list(tmp_path.iterdir()) == []


def test_each_name_keeps_its_own_history_in_the_state(tmp_path):
    def outcome(name, rows, day):
        frame, check = pa.table({"x": range(rows)}), {"metric": "row_count", "expect": {"deviation": 50}}
        return rowbell.scan_frame(frame, [check], name=name, state=tmp_path, at=f"2026-03-0{day}").results[0].outcome

    scans = [("a", 10, 1), ("../b", 100, 1), ("a", 11, 2), ("../b", 11, 2)]
    assert [outcome(*each) for each in scans] == ["learning", "learning", "pass", "fail"]
    assert len(list(tmp_path.iterdir())) == 2


def test_a_report_that_is_not_ok_is_false_and_raises_with_its_problems():
    report = rowbell.scan_frame(pa.table(ORDERS), [ROWS, {"rule": "unique", "column": "id"}], name="orders")
    assert (report.ok, bool(report), report.exit_code) == (False, False, 1)
    with pytest.raises(rowbell.ScanFailed, match=r"1 of 2 results did not pass:\n  fail: orders: unique id") as caught:
        report.raise_unless_ok()
    assert pickle.loads(pickle.dumps(caught.value)).report == report


def test_a_missing_column_or_an_unreadable_frame_is_an_error_and_no_pass():
    report = rowbell.scan_frame(pa.table(ORDERS), [ROWS, {"rule": "not_null", "column": "amont"}])
    assert [each.outcome for each in report.results] == ["recorded", "error"]
    assert report.exit_code == rowbell.scan_frame(pd.DataFrame({"z": [1j]}), [ROWS]).exit_code == 3


@pytest.mark.parametrize(
    ("frame", "checks", "options", "message"),
    [
        (pa.table(ORDERS), [ROWS, {"rule": "unique", "colum": "id"}], {}, "Check 2: unknown key 'colum'.*'column'"),
        (pa.table(ORDERS), [ROWS, ROWS], {}, "Check 2: check 1 is also named"),
        (pa.table(ORDERS), [], {}, "no checks"),
        (pa.table(ORDERS), [ROWS], {"timezon": "UTC"}, "^unknown key 'timezon'"),
        (pa.table(ORDERS), [ROWS], {"fail_on": "error"}, "fail_on cannot be 'error'"),
        (pa.table(ORDERS), [ROWS], {"at": "today"}, "'today' is not a time"),
        (pa.table({"a": [1], "A": [2]}), [ROWS], {}, "several columns named 'a'"),
        ([1, 2], [ROWS], {}, "is a list, not a pandas, Polars or Arrow frame"),
    ],
)
def test_bad_usage_says_where_and_what(frame, checks, options, message):
    with pytest.raises(rowbell.UsageError, match=message):
        rowbell.scan_frame(frame, checks, **options)


def test_importing_rowbell_loads_no_library():
    code = "import sys, rowbell; print({'pydantic', 'duckdb', 'sqlglot', 'click', 'rowbell.api'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
