"""`rowbell explain`."""

import json
import random

import pytest

from tests.explain.orders import COLUMNS, changed, lost, orders, within

LAST_BUCKET = {"bucket": "day", "lookback": "1h"}
ROWS = {"metric": "row_count", "expect": {"min": 460, "max": 500}}
SUM = {"metric": "sum", "column": "amount", "expect": {"min": 22_500, "max": 25_500}}
AVERAGE = {"metric": "avg", "column": "amount", "expect": {"min": 47, "max": 53}}
RATE = {"metric": "null_percent", "column": "coupon", "expect": {"change": {"max": 8}, "versus": "7d"}}
RULE = {"rule": "between", "column": "amount", "max": 100}
US_APP = {"region": "US", "channel": "app"}


def explained(shop, damage, check, window=LAST_BUCKET, days=29, **keys):
    shop.write("orders", COLUMNS, list(orders(damage, days)))
    shop.watch("orders", {"it": check | window}, time="at", **keys)
    assert shop.scan(at="03-02 00:00").code == 1
    [anomaly] = shop.anomalies()
    return json.loads(shop.run("explain", anomaly["id"], "--format", "json").out)


def groups(answer):
    return [segment["group"] for segment in answer["segments"]]


def test_lost_rows_are_traced_to_their_two_columns_on_every_engine(anywhere):
    answer = explained(anywhere, within(US_APP, lost), ROWS)
    assert groups(answer) == [US_APP]
    assert 85 <= answer["segments"][0]["share"] <= 100
    assert "of the missing rows are in " in answer["summary"]
    assert answer["compared_with"] == "4 earlier Sundays"


@pytest.mark.parametrize(
    ("check", "group", "damage"),
    [
        (ROWS, {"region": None}, lambda row: [row, row]),
        (SUM, {"paid": False}, changed(amount=1.0)),
        (AVERAGE, {"channel": "web"}, changed(amount=90.0)),
        (AVERAGE, US_APP, changed(amount=0.0)),
        (RATE, {"region": "EU"}, changed(coupon=None)),
        (RULE, US_APP, changed(amount=500.0)),
        (RULE | {"unit": "percent"}, {"region": "Asia"}, changed(amount=500.0)),
    ],
)
def test_counts_sums_averages_and_rates_name_the_damaged_segment(shop, check, group, damage):
    assert groups(explained(shop, within(group, damage), check)) == [group]


@pytest.mark.parametrize(
    ("check", "damage"),
    [
        (ROWS, lambda row, luck: [row] * (luck < 0.6)),
        (ROWS, lambda row, luck: []),
        (SUM, lambda row, luck: [row | {"amount": row["amount"] * 2}]),
        (AVERAGE, lambda row, luck: [row | {"amount": row["amount"] + 20}]),
        (RATE, lambda row, luck: [row | {"coupon": None} if luck < 0.4 else row]),
        (RULE, lambda row, luck: [row | {"amount": 500.0} if luck < 0.2 else row]),
    ],
)
def test_an_even_change_blames_no_segment_and_says_so(shop, check, damage):
    rng = random.Random(1)
    answer = explained(shop, lambda row: damage(row, rng.random()), check)
    assert (answer["segments"], answer["even"], "spread evenly" in answer["summary"]) == ([], True, True)


def test_one_stray_row_blames_nobody_and_is_not_called_even(shop):
    amounts = iter([500.0])
    answer = explained(shop, lambda row: [row | {"amount": next(amounts, 50.0)}], RULE)
    assert (answer["segments"], answer["even"]) == ([], False)


def test_several_segments_are_named_the_largest_first(shop):
    answer = explained(shop, lambda row: [] if row["region"] in ("US", "EU") else [row], ROWS)
    assert groups(answer) == [{"region": "US"}, {"region": "EU"}]


def test_a_window_is_compared_with_the_same_time_of_earlier_weeks(shop):
    answer = explained(shop, within(US_APP, lost), ROWS, {"lookback": "1d"})
    assert (groups(answer), answer["compared_with"]) == ([US_APP], "the same time in 4 earlier weeks")


def test_an_hour_is_compared_by_the_wall_clock_after_the_clocks_change(shop):
    days = [f"2026-03-{day:02} 09:10" for day in (2, 9, 16, 23, 30)]  # Berlin's change on the 29th
    rows = [(at, team) for at in days for team in "abc" * 40 if (at, team) != (days[-1], "b")]
    shop.write("t", {"at": "timestamp", "team": "text"}, rows)
    check = {"metric": "row_count", "bucket": "hour", "lookback": "1m", "expect": {"min": 100}}
    shop.watch("t", {"it": check}, time="at", timezone="Europe/Berlin")
    shop.scan(at="03-30 08:00")
    answer = json.loads(shop.run("explain", shop.anomalies()[0]["id"], "--format", "json").out)
    assert (groups(answer), answer["compared_with"]) == ([{"team": "b"}], "the same time in 4 earlier weeks")


def test_a_group_is_explained_within_itself(shop):
    check = {"metric": "avg", "column": "amount", "group_by": "region", "expect": {"max": 62}}
    answer = explained(shop, within(US_APP, changed(amount=200.0)), check)
    assert groups(answer) == [{"channel": "app"}]


def test_a_segment_that_always_has_nulls_is_not_blamed_for_new_ones(shop):
    rows = orders(within(US_APP, changed(coupon=None)))
    shop.write("orders", COLUMNS, [row | {"coupon": None} if row["region"] == "EU" else row for row in rows])
    shop.watch("orders", {"it": RATE | LAST_BUCKET | {"expect": {"max": 31}}}, time="at")
    shop.scan(at="03-02 00:00")
    assert groups(json.loads(shop.run("explain", shop.anomalies()[0]["id"], "--format", "json").out)) == [US_APP]


def test_rows_that_break_a_rule_need_no_baseline(shop):
    check = {"rule": "unique", "column": "coupon"}
    answer = explained(shop, within(US_APP, changed(coupon="same")), check, {}, days=1)
    assert (groups(answer), answer["segments"][0]["share"], answer["baseline"]) == ([US_APP], 100, None)


@pytest.mark.parametrize(
    ("check", "window", "keys", "words"),
    [
        (ROWS, {}, {}, "no baseline"),
        (ROWS, {}, {"strategy": "incremental"}, "no baseline"),
        (ROWS, LAST_BUCKET, {}, "no baseline"),
        ({"metric": "median", "column": "amount", "expect": {"max": 1}}, LAST_BUCKET, {}, "Only a count, sum, rate"),
    ],
)
def test_it_says_when_there_is_nothing_to_compare(shop, check, window, keys, words):
    answer = explained(shop, within(US_APP, lost), check, window, days=1, **keys)
    assert (answer["segments"], answer["even"], words in answer["summary"]) == ([], False, True)


def test_data_that_was_mended_since_is_not_explained(shop):
    explained(shop, within(US_APP, lost), ROWS)
    [anomaly] = shop.anomalies()
    assert "region = US" in shop.run("explain", anomaly["id"]).out
    shop.write("orders", COLUMNS, list(orders()))
    assert "no longer fails" in shop.run("explain", anomaly["id"]).out
    assert shop.run("scan", "--at", shop.at.isoformat()).code == 0
    assert "measured again and passes" in shop.run("explain", anomaly["id"]).out
