"""A source watched with no checks written, and table globs."""

import pytest

both = pytest.mark.parametrize("shop", ["duckdb", "postgres"], indirect=True)
COLUMNS = {"id": "int", "note": "text"}


def profiled(shop, **settings):
    shop.database.source["profile"] = {"schemas": [shop.database.schema], **settings}


def statistics(ran, field="value"):
    return {(r["table"].partition(".")[2], r["column"], r["metric"]): r[field] for r in ran.results}


@both
def test_new_tables_are_picked_up_and_a_dropped_one_is_named(shop):
    profiled(shop, expect="none")
    shop.write("first", COLUMNS, [(1, None), (1, "x")])
    assert statistics(shop.scan()) == {
        ("", None, "table_count"): 1,
        ("", None, "schema_changes"): 0,
        ("first", None, "row_count"): 2,
        ("first", None, "schema_changes"): 0,
        ("first", "id", "null_count"): 0,
        ("first", "id", "distinct_count"): 1,
        ("first", "note", "null_count"): 1,
        ("first", "note", "distinct_count"): 1,
    }
    shop.write("second", COLUMNS)
    assert (ran := shop.scan()).code == 0
    assert statistics(ran)["second", None, "row_count"] == 0
    shop.database.execute('DROP TABLE "first"')
    shop.scan()
    [anomaly] = shop.anomalies()
    assert "first was dropped" in anomaly["remarks"]


def test_exclude_and_skip_leave_things_out_and_the_nearest_setting_wins(shop):
    overrides = {
        "main": {"expect": {"max": 1}},
        "main.kept": {"null_count": {"max": 2}, "schema_changes": "skip"},
        "main.kept.note": {"expect": {"max": 3}, "distinct_count": "skip"},
        "main.quiet": "skip",
    }
    profiled(shop, exclude=["tmp_*", "main.kept.secret"], overrides=overrides)
    for table in ("kept", "quiet", "tmp_load"):
        shop.write(table, {**COLUMNS, "secret": "text"})
    assert statistics(shop.scan(), "upper") == {
        ("", None, "table_count"): 1,
        ("", None, "schema_changes"): 0,
        ("kept", None, "row_count"): 1,
        ("kept", "id", "null_count"): 2,
        ("kept", "id", "distinct_count"): 1,
        ("kept", "note", "null_count"): 3,
    }


def test_a_misspelt_schema_or_override_does_not_pass_in_silence(shop):
    shop.write("kept", COLUMNS)
    profiled(shop, schemas=["mian"])
    assert (ran := shop.scan()).code == 3
    assert "Did you mean 'main'" in ran.results[0]["message"]
    profiled(shop, overrides={"main.kpet": "skip"})
    assert "main.kpet" in (ran := shop.run("validate")).out
    assert ran.code == 3


@both
def test_a_glob_covers_many_tables_and_a_tables_own_check_replaces_the_globs(shop):
    for table in ("pay_in", "pay_out", "other"):
        shop.write(table, COLUMNS, [(1, "x")])
    shop.watch("pay_out", {"rows": {"metric": "row_count", "expect": {"min": 2}}})
    shop.watch(
        "pay_*", {"rows": {"metric": "row_count", "expect": {"min": 1}}, "ids": {"rule": "not_null", "column": "id"}}
    )
    found = [(r["table"].rpartition(".")[2], r["check"], r["outcome"]) for r in shop.scan().results]
    assert sorted(found) == [
        ("pay_in", "ids", "pass"),
        ("pay_in", "rows", "pass"),
        ("pay_out", "ids", "pass"),
        ("pay_out", "rows", "fail"),
    ]
    shop.watch("refund_*", {"rows": {"metric": "row_count"}})
    assert shop.scan().code == 2


def test_an_outage_voids_no_anomaly_of_a_profile(shop, tmp_path):
    from tests.engines.databases import DuckDBFile

    shop.database = database = DuckDBFile(tmp_path)
    profiled(shop, expect={"max": 0})
    database.write("kept", {"id": "int"}, [(1,)])
    shop.scan()
    before = {anomaly["id"] for anomaly in shop.anomalies()}
    database.path.rename(tmp_path / "away")
    assert shop.scan().code == 3
    assert len({anomaly["id"] for anomaly in shop.anomalies()} - before) == 1
    (tmp_path / "away").rename(database.path)
    shop.scan()
    assert {anomaly["id"] for anomaly in shop.anomalies()} == before


def test_a_table_switches_off_a_globs_check_or_all_of_them(shop):
    for table in ("pay_in", "pay_out", "pay_tmp"):
        shop.write(table, COLUMNS, [(None, "x")])
    ids = {"rule": "not_null", "column": "id"}
    shop.watch("pay_*", {"rows": {"metric": "row_count", "expect": {"min": 1}}, "ids": ids})
    shop.scan()
    shop.watch("pay_out", {"ids": {**ids, "enabled": False}})
    shop.watch("pay_tmp", {}, enabled=False)
    found = sorted((r["table"], r["check"]) for r in shop.scan().results)
    assert found == [("pay_in", "ids"), ("pay_in", "rows"), ("pay_out", "rows")]
    assert [each["table"] for each in shop.anomalies()] == ["pay_in"]


def test_naming_a_listed_table_runs_its_profile_too(shop):
    for table in ("orders", "returns"):
        shop.write(table, COLUMNS, [(1, "x")])
    shop.database.source["profile"] = {}
    shop.watch("orders", {"rows": {"metric": "row_count"}})
    assert {result["table"] for result in shop.scan("orders").results} == {"orders", "main.orders"}
