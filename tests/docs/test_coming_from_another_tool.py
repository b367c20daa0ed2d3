"""Scans each example of the page on data whose answers were worked out beforehand."""

from datetime import date, timedelta

import duckdb
import pytest
import yaml

import rowbell
from tests.docs.examples import ROOT, blocks, completed, parse

QUALYTICS, BIGEYE, WATCHMEN_TOPIC, WATCHMEN_FACTOR, OVALEDGE = blocks([ROOT / "docs/coming-from-another-tool.md"])
WEEK = """
create table orders as from (values
  (timestamp '2026-03-02', '1', 'new', '2026-03-01', 'a', 10, 10, 'SKU-1'),
  (timestamp '2026-03-03', '-2', 'new', '2026-02-30', '', 10, 11, 'SKU-22'),
  (timestamp '2026-03-04', '2.6', 'paid', '2026-03-01', ' ', 20, 0, 'TEST'),
  (timestamp '2026-03-05', null, 'Paid', null, null, 160, null, 'x')
) as t(created_at, quantity, status, due, note, amount, paid, sku);
create table invoices as from orders limit 3
"""


@pytest.fixture
def scan(tmp_path):
    def run(example, sql, at, **options):
        with duckdb.connect(tmp_path / "shop.duckdb") as database:
            database.execute(sql)
        whole = completed(
            parse(example.text), {"table": "orders", "time": "created_at"}, {"url": "duckdb:///shop.duckdb"}
        )
        (tmp_path / "rowbell.yaml").write_text(yaml.safe_dump(whole))
        return rowbell.scan(tmp_path / "rowbell.yaml", at=str(at), **options).results

    return run


def latest(results):
    return {each.check + "".join(each.group.values()): (round(each.value, 2), each.outcome) for each in results}


def test_the_three_comparisons_of_qualytics(scan):
    days = [(0.051, 100, 100), (0.012, 150, 150), (0.08, 220, 120), (0.02, 300, 65), (0.081, 330, 65)]
    sql = "create or replace table orders as select 1 as id, {} as rate, {} as balance, {} as total"
    scans = [scan(QUALYTICS, sql.format(*row), date(2026, 3, day)) for day, row in enumerate(days, 1)]
    assert [[each.outcome for each in check] for check in zip(*scans, strict=True)] == [
        ["pass", "fail", "pass", "pass", "fail"],
        ["learning", "pass", "pass", "fail", "pass"],
        ["learning", "pass", "pass", "fail", "pass"],
    ]


def test_the_options_of_bigeye_on_a_table_whose_loads_stopped_a_day_ago(scan):
    sql = """create table orders as select i as id, timestamp '2026-03-01' + interval (15 * i) minute as created_at,
        ['EU', 'US'][i % 2 + 1] as region, nullif(i, 1) as customer_id from range(96 * 30) as t(i)"""
    assert latest(scan(BIGEYE, sql, "2026-04-01", dry_run=True)) == {
        "autothresholds": (0, "fail"),
        "constant thresholds": (0.03, "pass"),
        "relative thresholds": (0, "fail"),
        "no thresholds": (2, "recorded"),
        "freshness schedule": (24.25, "fail"),
        "clock time": (95, "fail"),
        "data time": (192, "pass"),
        "data time window": (96, "pass"),
        "filter": (1440, "pass"),
        "dimensionsEU": (0, "pass"),
        "dimensionsUS": (1, "fail"),
        "own recipients": (0, "pass"),
    }


def test_the_topic_rules_of_watchmen(scan):
    assert latest(scan(WATCHMEN_TOPIC, WEEK, "2026-03-09")) == {
        "topic FACTOR_MISMATCH_TYPE": (2, "fail"),
        "topic FACTOR_MISMATCH_ENUM": (1, "fail"),
        "ROWS_NOT_EXISTS": (4, "pass"),
        "ROWS_NO_CHANGE": (100, "pass"),
        "ROWS_COUNT_MISMATCH_AND_ANOTHER": (1, "fail"),
    }


def test_the_factor_rules_of_watchmen(scan):
    found = latest(scan(WATCHMEN_FACTOR, WEEK, "2026-03-09"))
    assert {name.removeprefix("FACTOR_"): result for name, result in found.items()} == {
        "MISMATCH_TYPE": (1, "fail"),
        "MISMATCH_ENUM": (1, "fail"),
        "MISMATCH_DATE_TYPE": (1, "fail"),
        "IS_EMPTY": (2, "fail"),
        "IS_BLANK": (1, "fail"),
        "EMPTY_OVER_COVERAGE": (50, "fail"),
        "COMMON_VALUE_OVER_COVERAGE": (50, "pass"),
        "COMMON_VALUE_NOT_IN_RANGE": (2, "fail"),
        "NOT_IN_RANGE": (1, "fail"),
        "MAX_NOT_IN_RANGE": (160, "fail"),
        "MIN_NOT_IN_RANGE": (10, "pass"),
        "AVG_NOT_IN_RANGE": (50, "pass"),
        "MEDIAN_NOT_IN_RANGE": (15, "pass"),
        "QUANTILE_NOT_IN_RANGE": (55, "fail"),
        "STDEV_NOT_IN_RANGE": (73.48, "fail"),
        "STRING_LENGTH_MISMATCH": (3, "fail"),
        "STRING_LENGTH_NOT_IN_RANGE": (1, "fail"),
        "MATCH_REGEXP": (2, "fail"),
        "MISMATCH_REGEXP": (1, "fail"),
        "AND_ANOTHER": (1, "fail"),
    }


def test_the_nearest_setting_of_ovaledge_wins(scan):
    tables = "main.orders", "finance.ledger", "other.unwatched"
    for day, rows in enumerate([40, 67, 87, 76, 85, 70, 80, 136]):
        sql = "create schema if not exists finance; create schema if not exists other;"
        sql += "".join(
            f"create or replace table {name} as select range as coupon from range({rows});" for name in tables
        )
        results = scan(OVALEDGE, sql, date(2026, 3, 1) + timedelta(day))
    columns = [each for each in results if each.metric not in ("table_count", "schema_changes")]
    assert {(each.table, each.metric): (each.lower, each.upper, each.outcome) for each in columns} == {
        ("main.orders", "row_count"): (40, 120, "fail"),
        ("main.orders", "distinct_count"): (40, 112, "fail"),
        ("finance.ledger", "row_count"): (20, 140, "pass"),
        ("finance.ledger", "distinct_count"): (20, 140, "pass"),
        ("finance.ledger", "null_count"): (0, 0, "pass"),
    }
