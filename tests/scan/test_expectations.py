"""Judging with history, including the worked examples that Qualytics and OvalEdge publish."""

from datetime import timedelta

import pytest

from rowbell.store.store import Store


def outcomes(shop, values, check="it"):
    return [shop.reading(value).one(check, "outcome") for value in values]


def test_qualytics_absolute_value(shop):
    shop.gauges(it={"min": 0.02, "max": 0.08})
    assert outcomes(shop, [0.051, 0.012, 0.047, 0.02, 0.08]) == ["pass", "fail", "pass", "pass", "pass"]


def test_qualytics_absolute_change(shop):
    shop.gauges(it={"change": {"min": 30, "max": 70}})
    assert outcomes(shop, [100, 150, 220, 300]) == ["learning", "pass", "pass", "fail"]


def test_qualytics_percentage_change_goes_on_from_the_value_that_failed(shop):
    shop.gauges(it={"percent_change": {"min": -20, "max": 50}})
    assert outcomes(shop, [100, 150, 120]) == ["learning", "pass", "pass"]
    outcome, message = shop.reading(65).one("it", "outcome", "message")
    assert (outcome, "-45.83%" in message) == ("fail", True)
    assert shop.reading(66).one("it", "lower", "upper") == (52, 97.5)


def test_ovaledge_deviation(shop):
    shop.gauges(strict={"deviation": 50}, lax={"deviation": 75})
    shop.reading(50)
    assert shop.reading(85).one("lax", "outcome") == "pass"
    [anomaly] = shop.anomalies()
    assert anomaly["remarks"] == "70% positive deviation from the previous value of 50. Deviation threshold is 50%"


@pytest.mark.parametrize(("eighth", "outcome"), [(150, "fail"), (90, "pass")])
def test_ovaledge_iqr(shop, eighth, outcome):
    shop.gauges(it="iqr")
    assert outcomes(shop, [40, 67, 87, 76, 85, 70, 80]) == ["learning"] * 4 + ["pass"] * 3
    assert shop.reading(eighth).one("it", "outcome", "lower", "upper") == (outcome, 40, 112)


def test_iqr_looks_at_its_history_only_and_forgives_small_changes(shop):
    shop.gauges(short={"iqr": 1.5, "history": 4}, forgiving={"iqr": 1.5, "history": 4, "min_percent_change": 5})
    outcomes(shop, [1, 900, 200, 200, 200, 200], "short")
    ran = shop.reading(204)
    assert ran.one("short", "outcome", "lower", "upper") == ("fail", 200, 200)
    assert ran.one("forgiving", "outcome", "lower", "upper") == ("pass", 190, 210)


def test_arithmetic_is_decimal(shop):
    shop.gauges(it={"change": {"min": 0.2, "max": 0.2}}, share={"percent_change": {"min": 200, "max": 200}})
    shop.reading(0.1)
    ran = shop.reading(0.3)
    assert (ran.one("it", "outcome"), ran.one("share", "outcome")) == ("pass", "pass")


def test_a_change_from_zero_is_nothing_or_unbounded(shop):
    shop.gauges(both={"deviation": 9000}, open={"percent_change": {"min": -5}}, growth={"percent_change": {"min": 1}})
    shop.reading(0)
    assert [r["outcome"] for r in shop.reading(0).results] == ["pass", "pass", "fail"]
    assert [r["outcome"] for r in shop.reading(1e-9).results] == ["fail", "pass", "pass"]


def test_percent_change_of_a_negative_baseline_keeps_its_direction(shop):
    shop.gauges(it={"percent_change": {"min": 0, "max": 10}})
    assert outcomes(shop, [-100, -95, -96]) == ["learning", "pass", "fail"]


def test_a_baseline_is_found_however_long_the_gap_of_no_data_or_failures(shop):
    limits = {"change": {"min": -1, "max": 1}}
    shop.gauges(previous=limits, good={**limits, "versus": "last_good"})
    for value in [10, 50, 90, *[None] * 6]:
        shop.reading(value)
    ran = shop.reading(10)
    assert (ran.one("previous", "lower"), ran.one("good", "lower")) == (89, 9)


def test_versus_a_duration_and_an_average(shop):
    limits = {"change": {"min": 0}}
    shop.gauges(then={**limits, "versus": "3d"}, mean={**limits, "versus": {"average": "3d"}})
    lowers = [[r["lower"] for r in shop.reading(value).results] for value in (1, 2, 6, 10, 20)]
    assert lowers == [[None, None], [None, 1], [None, 1.5], [1, 3], [2, 6]]


def test_a_week_ago_is_the_same_weekday_when_the_clocks_have_changed(shop):
    shop.daily("events", "03-20", range(1, 14))
    check = {"metric": "row_count", "bucket": "day", "expect": {"change": {"min": 7, "max": 7}, "versus": "7d"}}
    shop.watch("events", {"it": check}, time="at", timezone="Europe/Berlin")
    assert shop.scan(at="04-02 05:00").of("it", "outcome") == ["pass", "pass"]


def test_a_retried_scan_is_judged_against_the_same_baseline(shop):
    shop.gauges(it={"deviation": 10})
    shop.reading(100)
    assert shop.reading(500, at="03-09 05:00").code == 1
    assert shop.reading(101, at="03-09 05:00").one("it", "outcome", "upper") == ("pass", 110)
    assert shop.reading(101).one("it", "upper") == 111.1


def test_an_error_does_not_replace_a_measured_point(shop):
    shop.gauges(it={"deviation": 10})
    shop.reading(100, at="03-09 05:00")
    shop.write("gauge", {"level": "float"}, [(1,), (2,)])
    assert shop.scan(at="03-09 05:00").code == 3
    assert shop.reading(100).one("it", "upper") == 110


def test_loads_wait_for_their_grace_in_the_tables_zone(shop):
    shop.daily("events", "03-02", [1])
    check = {"metric": "freshness", "expect": {"loads": "0 8 * * *", "grace": "30m"}}
    shop.watch("events", {"it": check}, time="at", timezone="America/New_York")
    assert [shop.scan(at=f"03-03 {time}").code for time in ("13:29", "13:30")] == [0, 1]


def test_the_lock_holds_until_a_reset_which_spares_other_checks(shop):
    shop.gauges(locked={"max": 9}, other={"deviation": 5})
    shop.reading(1)
    shop.gauges(locked={"deviation": 5}, other={"deviation": 5})
    assert "rowbell reset" in shop.scan().one("locked", "message")
    assert shop.scan("--strategy", "incremental").one("locked", "outcome") == "error"
    assert "locked" in shop.run("reset").out
    assert [r["outcome"] for r in shop.scan().results] == ["learning", "pass"]
    assert shop.run("reset", "gauge", "--check", "other").code == 0
    assert [r["outcome"] for r in shop.scan().results] == ["pass", "learning"]
    assert shop.run("reset", "--check", "othr").code == 2


def test_history_survives_new_limits_and_a_spell_of_being_switched_off(shop):
    shop.gauges(it={"deviation": 5}, kept="none")
    shop.reading(100)
    shop.tables["gauge"]["checks"][0]["enabled"] = False
    assert shop.reading(7).of("it") == []
    shop.gauges(it={"deviation": 20})
    assert shop.reading(100).one("it", "upper") == 120


def test_holidays_and_the_calendar_neither_alert_nor_teach(shop):
    shop.top = {"holidays": "US", "calendar": [{"from": "2026-05-22", "to": "2026-05-22", "tables": ["ev*"]}]}
    shop.daily("events", "05-21", [20, 90, 20, 20, 1, 20])  # the 25th is Memorial Day
    checks = {"it": {"expect": {"deviation": 10}}, "fixed": {"expect": {"min": 5}}}
    defaults = {"bucket": "day", "lookback": "5d"}
    shop.watch("events", {n: {"metric": "row_count", **c} for n, c in checks.items()}, time="at", defaults=defaults)
    ran = shop.scan(at="05-27 05:00")
    assert ran.of("it", "outcome") == ["recorded", "pass", "pass", "recorded", "pass"]
    assert ran.days("fixed", "outcome")["05-25"] == "fail"


@pytest.mark.parametrize(("status", "upper"), [("allowed", 10), ("corrected", 10), ("void", 40)])
def test_triaged_points_stay_out_of_training_unless_void(shop, status, upper):
    shop.gauges(it={"change": {"max": 0}, "versus": {"average": "9d"}})
    outcomes(shop, [10, 10, 100])
    shop.at += timedelta(hours=1)
    assert shop.run("anomalies", "set", shop.anomalies()[0]["id"], status).code == 0
    assert shop.reading(10).one("it", "upper") == upper


def test_triage_is_not_read_once_its_points_have_left_the_baseline(shop, monkeypatch):
    shop.gauges(it={"change": {"max": 0}})
    outcomes(shop, [10, 100])
    shop.run("anomalies", "set", shop.anomalies()[0]["id"], "void")
    outcomes(shop, [100, 100, 100])
    read, query = [], Store.query
    monkeypatch.setattr(
        Store, "query", lambda it, shelf, *a, **k: read.append(shelf.partition) or query(it, shelf, *a, **k)
    )
    assert outcomes(shop, [100]) == ["pass"]
    assert {partition.partition("#")[0] for partition in read} & {"points", "triage"} == {"points"}
