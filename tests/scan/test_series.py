"""Buckets, groups and cursors from one scan to the next."""

from datetime import date, datetime

import pytest

ROWS = {"metric": "row_count", "expect": "none"}
DAILY = {**ROWS, "bucket": "day"}
both = pytest.mark.parametrize("shop", ["files", "postgres"], indirect=True)


def test_a_table_that_stopped_before_its_first_scan_does_not_pass_in_silence(shop):
    shop.daily("events", "02-10", [3, 3], region="north")
    alarmed = {**DAILY, "expect": {"min": 1}}
    shop.watch("events", {"all": alarmed, "each": {**alarmed, "group_by": "region"}}, time="at")
    ran = shop.scan(at="03-01 05:00")
    assert (ran.code, ran.of("all"), ran.of("each", region="north")) == (1, [0, 0], [0, 0])


def test_a_series_that_has_not_begun_is_quiet_unless_strict(shop):
    shop.daily("events", "02-10", [])
    shop.watch("events", {"it": {**DAILY, "expect": {"min": 1}}, "data": {**DAILY, "anchor": "data"}}, time="at")
    assert [r["outcome"] for r in shop.scan().results] == ["no_data", "no_data"]
    assert (shop.scan().code, shop.scan("--strict").code, shop.anomalies()) == (0, 3, [])


def test_missed_buckets_are_caught_up_and_an_erring_check_keeps_its_place(shop):
    shop.daily("events", "03-01", [1, 2, 3, 4, 5, 6, 7, 8], kind="a")
    shop.watch("events", {"it": {**DAILY, "where": "kind = 'a'"}}, time="at")
    assert shop.scan(at="03-03 05:00").of("it") == [1, 2]
    shop.daily("events", "03-01", [1])
    assert shop.scan(at="03-07 05:00").code == 3
    shop.daily("events", "03-01", [1, 2, 3, 4, 5, 6, 7, 8], kind="a")
    assert shop.scan(at="03-09 05:00").of("it") == [3, 4, 5, 6, 7, 8]


def test_a_first_scan_fills_history_in_one_statement_and_opens_nothing_for_it(shop):
    shop.daily("events", "01-01", [9] * 20 + [1] + [9] * 38)
    shop.watch("events", {"it": {**DAILY, "expect": {"deviation": 20}}}, time="at")
    assert shop.scan(at="03-01 05:00").of("it", "outcome") == ["pass", "pass"]
    stored = shop.run("history", "--format", "json")
    assert (len(stored.results), stored.days("it", "outcome")["01-21"], shop.anomalies("--all")) == (59, "fail", [])
    job = shop.run("jobs", "list", "--format", "json").out.split('"')[5]
    assert shop.run("jobs", "show", job).out.count("GROUP BY") == 1


def test_the_repeated_hour_of_a_column_with_no_zone_is_not_an_empty_bucket(shop):
    shop.write("events", {"at": "timestamp"}, [(datetime(2026, 10, 25, hour, 30),) for hour in range(6)])
    shop.watch("events", {"it": {**ROWS, "bucket": "hour", "lookback": "7h"}}, time="at", timezone="Europe/Berlin")
    assert shop.scan(at="10-25 05:00").of("it") == [1] * 6


def test_a_vanished_group_counts_zero_for_thirty_days_and_then_retires(shop):
    shop.watch("stock", {"it": {**ROWS, "group_by": ["site"]}})
    shop.write("stock", {"site": "text"}, [("a",), ("b",)])
    shop.scan(at="01-01 05:00")
    shop.write("stock", {"site": "text"}, [("a",)])
    found = [shop.scan(at=f"{day} 05:00").of("it", site="b") for day in ("02-15", "03-16", "03-17", "03-18")]
    assert found == [[0], [0], [], []]


def test_groups_that_only_an_old_backfill_saw_raise_no_alarm(shop):
    shop.write(
        "events", {"at": "timestamp", "site": "text"}, [(datetime(2026, 1, 2), "old"), (datetime(2026, 6, 1), "new")]
    )
    shop.watch("events", {"it": {**DAILY, "group_by": ["site"]}}, time="at")
    assert shop.backfill("2026-01-01", "01-03 05:00").of("it", site="old") == [1]
    assert [r["group"] for r in shop.scan(at="06-02 05:00").results] == [{"site": "new"}]


def test_too_many_groups_is_an_error_of_that_check_alone(shop):
    shop.write("stock", {"site": "int"}, [(n,) for n in range(5)])
    shop.watch("stock", {n: {**ROWS, "group_by": ["site"], "max_groups": int(n)} for n in ("4", "5")})
    ran = shop.scan()
    assert (ran.of("4", "outcome"), ran.of("5")) == (["error"], [1] * 5)


@both
def test_a_cursor_skips_no_row_and_a_repeated_scan_starts_where_it_did(shop):
    def scan(ids, **options):
        shop.write("log", {"id": "int"}, [(n,) for n in ids])
        return shop.scan(**options).one("it", "value")

    shop.watch("log", {"it": ROWS}, strategy="incremental", cursor="id")
    assert scan([None, 1, 2]) == 3
    assert scan([None, 1, 2, 3], at="03-05 05:00") == 1
    assert scan([None, 1, 2, 3, 4], at="03-05 05:00") == 2
    assert scan([None, 1, 2, 3, 4, 5, 6, 7]) == 3
    assert scan([None, 1, 2, 3, 4, 5, 6, 7, 8], at="03-05 05:00") == 2
    assert scan([None, 1, 2, 3, 4, 5, 6, 7, 8], at="03-09 05:00") == 1


@both
def test_a_time_cursor_stops_at_the_anchor_and_a_date_cursor_before_its_day(shop):
    times = [datetime(2026, 3, 1, 23), datetime(2026, 3, 2, 4), datetime(2026, 3, 2, 6), datetime(2099, 1, 1)]
    shop.write("timed", {"at": "timestamptz"}, [(f"{time}+00",) for time in times])
    shop.write("dated", {"at": "date"}, [(date(2026, 3, 1),), (date(2026, 3, 2),)])
    for table in ("timed", "dated"):
        shop.watch(table, {table: ROWS}, strategy="incremental", time="at")
    assert [r["value"] for r in shop.scan(at="03-02 05:00").results] == [2, 1]
    shop.database.append("dated", {"at": "date"}, [(date(2026, 3, 2),)])
    assert [r["value"] for r in shop.scan(at="03-03 05:00").results] == [1, 2]


def test_a_check_that_erred_keeps_its_cursor(shop):
    checks = {"fine": ROWS, "fragile": {**ROWS, "where": "CAST(code AS INTEGER) > 0"}}
    shop.watch("log", checks, strategy="incremental", cursor="id")
    shop.write("log", {"id": "int", "code": "text"}, [(1, "1"), (2, "two")])
    assert [r["value"] for r in shop.scan().results] == [2, None]
    shop.write("log", {"id": "int", "code": "text"}, [(1, "1"), (2, "2"), (3, "3")])
    assert [r["value"] for r in shop.scan().results] == [1, 3]


@both
def test_incremental_unique_holds_new_rows_against_the_whole_table(shop):
    shop.watch("log", {"it": {"rule": "unique", "column": "code"}}, strategy="incremental", cursor="id")
    shop.write("log", {"id": "int", "code": "text"}, [(1, "a"), (2, "b"), (3, "b")])
    assert shop.scan().one("it", "value") == 2
    shop.database.append("log", {"id": "int", "code": "text"}, [(4, "a"), (5, "c"), (6, None), (7, None)])
    assert shop.scan().one("it", "value") == 1


def test_an_incremental_folder_reads_only_new_or_changed_files(shop):
    (drop := shop.folder / "drop").mkdir()
    shop.database.source["files"]["drop"] = "drop/*.csv"
    shop.watch("drop", {"it": {"metric": "sum", "column": "n", "expect": "none"}}, strategy="incremental")
    (drop / "a.csv").write_text("n\n1\n")
    (drop / "b.csv").write_text("n\n2\n")
    assert shop.scan().one("it", "value") == 3
    assert shop.scan().one("it", "outcome") == "no_data"
    (drop / "a.csv").write_text("n\n10\n")
    (drop / "0.csv").write_text("n\n100\n")
    assert [shop.scan(at="04-01").one("it", "value") for _ in range(2)] == [110, 110]


def test_backfill_costs_nothing_for_empty_years_and_never_replaces_a_scanned_point(shop):
    shop.daily("events", "03-01", [1, 2, 3, 4])
    shop.watch("events", {"it": DAILY}, time="at")
    shop.scan(at="03-05 05:00")
    shop.daily("events", "03-01", [5, 6, 7, 8])
    assert shop.backfill("1950-01-01", "03-05 05:00").of("it") == [5, 6, 7, 8]
    assert shop.run("history", "--format", "json").of("it") == [5, 6, 3, 4]


@both
def test_overlapping_lookbacks_are_backfilled_as_scans_would_have_measured_them(shop):
    shop.daily("events", "03-01", [1, 2, 0, 0, 0, 8, 16, 32])
    checks = {anchor: {**ROWS, "lookback": "60h", "anchor": anchor} for anchor in ("clock", "data")}
    shop.watch("events", checks, time="at")
    replayed = shop.backfill("2026-03-02", "03-10 01:00", "--dry-run")
    scans = [shop.scan("--dry-run", at=f"03-{day:02} 00:00") for day in range(2, 11)]
    for check in checks:
        assert replayed.of(check) == [ran.one(check, "value") for ran in scans]


def test_row_count_difference_uses_the_other_tables_own_time(shop):
    shop.daily("orders", "03-01", [3, 3, 0])
    shop.write("invoices", {"billed": "date"}, [(date(2026, 3, day),) for day in (1, 2, 2, 2, 3)])
    check = {"metric": "row_count_difference", "other": "invoices", "bucket": "day", "lookback": "3d"}
    shop.watch("orders", {"it": check}, time="at")
    shop.watch("invoices", {"rows": ROWS}, time="billed")
    assert shop.scan("orders", at="03-04 05:00").of("it") == [2, 0, -1]


def test_schema_changes_are_judged_again_from_the_same_columns_on_a_retry(shop):
    shop.watch("stock", {"it": {"metric": "schema_changes"}})
    shop.write("stock", {"a": "int", "b": "int"})
    shop.scan()
    shop.write("stock", {"a": "text", "c": "int"})
    assert [shop.scan(at="04-01").one("it", "value") for _ in range(2)] == [3, 3]
    assert shop.scan().one("it", "value") == 0


def test_folders_that_a_window_or_a_where_rules_out_are_never_opened(shop):
    for day, site in [("03-01", "a"), ("03-02", "a"), ("03-02", "b")]:
        (folder := shop.folder / "lake" / f"dt=2026-{day}" / f"site={site}").mkdir(parents=True)
        (folder / "part.csv").write_text("n\n1\n2\n" if (day, site) == ("03-02", "a") else 'n\n1,"broken\n')
    shop.database.source["files"]["lake"] = "lake"
    checks = {
        "where": {**ROWS, "where": "dt > '2026-03-01' AND (site = 'a' OR site = 'c') AND n > 1"},
        "window": {**ROWS, "where": "site = 'a'", "bucket": "day", "lookback": "1h"},
    }
    shop.watch("lake", checks, time="dt")
    assert [r["value"] for r in shop.scan(at="03-03 05:00").results] == [1, 2]


def test_an_incremental_difference_sees_the_rows_that_only_the_other_table_got(shop):
    def scan(copied, made):
        shop.daily("copy", "02-01", [1] * copied)
        shop.write("origin", {"made": "timestamp"}, [(datetime(2026, 2, 1 + n, 9),) for n in range(made)])
        return shop.scan().one("it", "value")

    shop.watch("copy", {"it": {"metric": "row_count_difference", "other": "origin"}}, time="at", strategy="incremental")
    shop.watch("origin", {}, time="made")
    assert [scan(2, 2), scan(2, 5), scan(6, 6)] == [0, -3, 0]


def test_new_files_are_not_held_against_all_of_another_table(shop):
    shop.write("copy", {"id": "int"}, [(1,)])
    shop.write("origin", {"id": "int"}, [(1,)])
    shop.watch("copy", {"it": {"metric": "row_count_difference", "other": "origin"}}, strategy="incremental")
    outcome, message = shop.scan().one("it", "outcome", "message")
    assert (outcome, "`cursor`" in message) == ("error", True)


def test_a_date_cursor_stops_before_the_newest_day_of_the_data_if_that_is_the_anchor(shop):
    shop.write("events", {"day": "date"}, [(date(2026, 2, day),) for day in (1, 2, 3)])
    shop.watch("events", {"clock": ROWS, "data": {**ROWS, "anchor": "data"}}, time="day", strategy="incremental")
    ran = shop.scan()
    assert (ran.of("clock"), ran.of("data")) == ([3], [2])


def test_an_emptied_table_counts_zero_though_its_data_gives_no_anchor(shop):
    some = {**ROWS, "anchor": "data", "expect": {"min": 1}}
    shop.watch("events", {"recent": {**some, "lookback": "1d"}, "daily": {**some, "bucket": "day"}}, time="at")
    shop.daily("events", "02-10", [3, 3, 3])
    assert shop.scan().code == 0
    shop.daily("events", "02-10", [])
    ran = shop.scan()
    assert (ran.code, ran.of("recent"), ran.days("daily")) == (1, [0], {"02-10": 0, "02-11": 0})


def test_a_past_that_is_loaded_after_the_first_scan_still_fills_the_history(shop):
    shop.watch("events", {"it": {**DAILY, "expect": "iqr"}}, time="at")
    shop.daily("events", "02-01", [])
    shop.scan()
    shop.daily("events", "02-01", [3] * 40)
    shop.scan()
    assert shop.scan().of("it", "outcome") == ["pass", "pass"]


def test_since_is_held_against_the_scan_time_in_the_files_zone(shop):
    shop.top["timezone"] = "Pacific/Auckland"
    shop.daily("events", "03-04", [2])
    shop.watch("events", {"it": {**ROWS, "bucket": "hour"}}, time="at")
    assert shop.backfill("2026-03-04", "03-04 10:00").of("it") == [2]
    assert shop.backfill("2026-03-05", "03-04 10:00").code == 2


def test_an_incremental_scan_that_finds_nothing_does_not_correct_the_error_of_a_full_one(shop):
    shop.daily("orders", "03-01", [0], note="")
    shop.watch("orders", {"length": {"metric": "max_length", "column": "note", "expect": {"max": 5}}}, time="at")
    assert shop.scan().code == 3
    assert shop.scan("--strategy", "incremental").one("length", "outcome") == "no_data"
    assert [anomaly["status"] for anomaly in shop.anomalies("--all")] == ["new"]
