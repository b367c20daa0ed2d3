"""Scans that are run again, or for a time that later scans have passed."""

import random
from datetime import UTC, datetime, timedelta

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


@pytest.mark.parametrize(("seed", "zone"), [(1, "Europe/Berlin"), (2, "America/Havana")])
def test_scans_with_gaps_and_retries_judge_each_bucket_as_one_backfill_does(shop, seed, zone):
    chance, start = random.Random(seed), datetime(2026, 3, 1, tzinfo=UTC)
    rows = [
        (start + timedelta(days=day, minutes=chance.randrange(1440)), site, chance.randrange(20))
        for site, days in {"steady": range(40), "late": range(15, 40), None: range(25)}.items()
        for day in days
        for _ in range(chance.choice([0, 1, 2, 2, 2, 5]))
    ]
    shop.write("events", {"at": "timestamptz", "site": "text", "n": "int"}, rows)
    baselines = ("previous", "last_good", "7d", {"average": "5d"})
    expectations = [{"iqr": 1, "history": 6}, *({"change": {"min": -4, "max": 4}, "versus": it} for it in baselines)]
    checks = {
        f"{n} {groups}": {"metric": "sum", "column": "n", "bucket": "day", "group_by": groups, "expect": expect}
        for n, expect in enumerate(expectations)
        for groups in ([], ["site"])
    }
    shop.watch("events", checks, time="at", timezone=zone)

    def points(ran):
        return {(r["check"], str(r["group"]), r["time"]): r for r in ran.results}

    replayed, scanned = points(shop.backfill("2026-01-01", "04-09 12:00", "--dry-run")), {}
    for day in (5, 6, 6, 13, 14, 9, 21, 30, 30, 21, 31, 39):
        scanned |= points(shop.scan(at=f"{start + timedelta(days=day):%m-%d} 12:00"))
    first = min(time for _, _, time in scanned)
    assert scanned == {key: result for key, result in replayed.items() if key[2] >= first}
