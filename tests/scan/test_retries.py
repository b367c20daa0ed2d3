"""Scans that are run again, or for a time that later scans have passed."""

from datetime import datetime

import pytest

SOME = {"metric": "row_count", "expect": {"min": 1}}


def test_a_retry_measures_the_buckets_that_it_caught_up_on_again(shop):
    shop.daily("events", "03-01", [5, 5, 5, 0, 5, 5, 5, 5])
    shop.watch("events", {"it": {**SOME, "bucket": "day"}}, time="at")
    shop.scan(at="03-03 05:00")
    first, retried = (shop.scan(at="03-09 05:00") for _ in range(2))
    assert (retried.code, retried.days("it")) == (1, first.days("it"))

    shop.daily("events", "03-01", [5] * 9)
    assert shop.scan(at="03-09 05:00").code == 0
    assert [each["status"] for each in shop.anomalies("--all")] == ["corrected"]
    assert list(shop.scan().days("it")) == ["03-08", "03-09"]


@pytest.mark.parametrize("window", [{"bucket": "day"}, {"lookback": "1d"}])
def test_a_scan_of_the_past_brings_no_retired_group_back(shop, window):
    rows = [(datetime(2026, month, day, 9), site) for month, site in [(1, "old"), (6, "new")] for day in range(1, 9)]
    shop.write("events", {"at": "timestamp", "site": "text"}, rows)
    shop.watch("events", {"it": {**SOME, **window, "group_by": "site"}}, time="at")
    shop.scan(at="06-05 05:00")
    assert set(shop.scan(at="01-05 05:00").of("it", site="old")) == {1}
    ran = shop.scan(at="06-06 05:00")
    assert (ran.code, ran.of("it", site="old")) == (0, [])


def test_a_table_that_was_fresh_last_week_is_still_stale_today(shop):
    shop.daily("events", "03-01", [1])
    shop.watch("events", {"it": {"metric": "freshness", "expect": {"max": 24}}}, time="at")
    assert [shop.scan(at=at).code for at in ("03-08", "03-02")] == [1, 0]
    assert [(each["status"], each["recovered"]) for each in shop.anomalies("--all")] == [("new", False)]

    shop.daily("events", "03-01", [1] * 8)
    shop.scan(at="03-09")
    assert shop.anomalies() == []
