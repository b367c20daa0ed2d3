"""Which anomaly a pass recovers, once `auto` has taken a shift as the new normal."""

import pytest

BEFORE = [100] * 35  # from 1 January
SHIFTED = [*BEFORE, *[300] * 11]


@pytest.fixture
def scan(shop):
    """Scans on the morning after the last of these days, and says whether each open anomaly has recovered."""
    shop.watch("events", {"it": {"metric": "row_count", "bucket": "day"}}, time="at")

    def after(counts):
        shop.daily("events", "01-01", counts)
        shop.scan(at=f"02-{len(counts) - 30:02} 05:00")
        return [anomaly["recovered"] for anomaly in shop.anomalies()]

    return after


def test_the_anomaly_that_a_shift_opened_recovers_only_when_the_series_goes_back(scan):
    assert scan(BEFORE) == []
    assert scan(SHIFTED) == [False]
    assert scan([*SHIFTED, 900, 300, 300]) == [False]
    assert scan([*SHIFTED, 900, 300, 300, 100, 100, 100]) == [True]


def test_a_later_anomaly_recovers_at_the_new_level(scan):
    assert scan(SHIFTED) == []
    assert scan([*SHIFTED, 900]) == [False]
    assert scan([*SHIFTED, 900, 300]) == [True]


def test_a_later_anomaly_is_repaired_at_the_new_level(scan):
    assert scan(SHIFTED) == []
    assert scan([*SHIFTED, 900]) == [False]
    assert scan([*SHIFTED, 300]) == []


def test_a_second_shift_is_no_recovery_until_the_series_is_back_at_the_first(scan):
    assert scan(SHIFTED) == []
    assert scan([*SHIFTED, *[900] * 9]) == [False]
    assert scan([*SHIFTED, *[900] * 9, 300, 300, 300]) == [True]
