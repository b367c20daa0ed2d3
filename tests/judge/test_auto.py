"""A replay is read as one mark a point: l learning, . pass, X fail, a pass only because the band adapted."""

import random
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from math import exp
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowbell.judge.auto import Learner, reach
from rowbell.model import Point

MONDAY = datetime(2025, 3, 3, tzinfo=UTC)
MINUTE, HOUR, DAY, WEEK = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
BERLIN = ZoneInfo("Europe/Berlin")
KINDS = ("count", "total", "average", "rate")
OUTCOMES = {"l": "learning", "X": "fail", ".": "pass", "a": "pass"}


def learner_of(kind="count", width="medium", side="both", zone=None):
    return Learner(kind=kind, width=width, side=side, zone=zone or ZoneInfo("UTC"))


class Replay:
    """Judges each value and then adds it, as a backfill does. A value of None is a gap."""

    def __init__(self, values, every=DAY, *, times=None, voided=(), outcome=None, **options):
        learner, self.marks, self.bands, self.points = learner_of(**options), "", [], []
        for n, value in enumerate(values):
            time = times[n] if times else MONDAY + n * every
            if value is None:
                self.marks += " "
                continue
            band = learner.band(time)
            mark = "l" if not band else "X" if not band.lower <= value <= band.upper else "a" if band.shifted else "."
            point = Point(time, value, None, None, outcome or OUTCOMES[mark])
            learner.add(point, voided=n in voided)
            self.marks += mark
            self.bands.append(band)
            self.points.append(point)
        self.failed = [n for n, mark in enumerate(self.marks) if mark == "X"]


def band_after(values, **options):
    learner = learner_of(**options)
    for n, value in enumerate(values):
        learner.add(Point(MONDAY + n * DAY, value, None, None, "recorded"))
    return learner.band(MONDAY + len(values) * DAY)


def days(count, level=1000, weekend=0.3, seed=1):
    noise = random.Random(seed)
    return [round(level * (weekend if n % 7 > 4 else 1) * noise.gauss(1, 0.04)) for n in range(count)]


def rows_in_hour(local, noise):
    shape = (0.5 if local.weekday() > 4 else 1) * (0.05 + exp(-(((local.hour - 13) / 4) ** 2)))
    return round(2000 * shape * noise.gauss(1, 0.05))


def hours(day_count, zone=UTC):
    noise = random.Random(2)
    return [rows_in_hour((MONDAY + n * HOUR).astimezone(zone), noise) for n in range(24 * day_count)]


def scaled(values, factor, start, stop=None):
    return [round(value * factor) if start <= n < (stop or len(values)) else value for n, value in enumerate(values)]


def totals(growths):
    return list(accumulate(growths, initial=50_000))[1:]


@pytest.mark.parametrize("kind", ["count", "total", "average"])
@pytest.mark.parametrize("every", [HOUR, DAY])
def test_a_scan_from_the_points_within_reach_gives_the_band_that_a_replay_gave(every, kind):
    values = hours(75, BERLIN) if every == HOUR else days(300)
    part = len(values) // 10
    values = scaled(scaled(values, 0, 4 * part, 4 * part + part // 5), 3, 7 * part)
    values = totals(values) if kind == "total" else values
    noise = random.Random(3)
    voided = {7 * part + 30, 8 * part}
    values = [None if noise.random() < 0.03 and n not in voided else value for n, value in enumerate(values)]
    replay = Replay(values, every, voided=voided, kind=kind, zone=BERLIN)
    voided_times = {MONDAY + n * every for n in voided}

    for index in range(0, len(replay.points), len(replay.points) // 60):
        time, learner = replay.points[index].time, learner_of(kind, zone=BERLIN)
        for point in replay.points[:index]:
            if point.time >= time - reach(every):
                learner.add(point, voided=point.time in voided_times)
        assert learner.band(time) == replay.bands[index]


def test_hourly_history_is_read_for_at_most_eight_weeks():
    assert 3 * WEEK < reach(HOUR) <= 8 * WEEK


@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_until_it_has_seen_each_day_of_the_week_twice(kind):
    assert Replay([50] * 21, kind=kind).marks == "l" * 14 + "." * 7
    assert Replay([50] * 24 * 15, HOUR, kind=kind).marks.strip("l") == "." * 36
    assert Replay([50] * 4, 30 * DAY, kind=kind).marks == "llll"


def test_it_learns_again_after_a_silence_longer_than_its_reach():
    assert Replay([*days(30), *[None] * 130, 1000]).marks[-1] == "l"


def test_a_short_history_does_not_cry_wolf():
    assert sum(len(Replay(days(28, seed=seed)).failed) for seed in range(40)) == 0


def test_a_spike_while_learning_is_not_expected_again():
    assert Replay(scaled(days(40), 4, 12, 13)).failed == []


def test_an_outage_while_learning_is_not_expected_again():
    assert Replay(scaled(days(40), 0, 8, 13)).failed == []


def test_outages_that_hit_the_same_weekday_do_not_lower_its_band():
    values = [0 if n in (56, 70, 84) else value for n, value in enumerate(days(110))]
    assert Replay(values).failed == [56, 70, 84]


def test_a_quiet_weekend_passes_and_a_quiet_monday_fails_with_the_reason():
    replay = Replay([*days(84), 300])
    band = replay.bands[-1]
    assert replay.failed == [84]
    assert band.reason == f"usually {band.lower} to {band.upper} on a Monday"


def test_hours_follow_the_local_clock_across_a_change_of_clocks():
    replay = Replay(scaled(hours(42, BERLIN), 0.4, 35 * 24 + 9, 35 * 24 + 10), HOUR, zone=BERLIN)
    assert replay.failed == [35 * 24 + 9]
    assert replay.bands[35 * 24 + 9].reason.endswith(" at 11:00 on a Monday")


def test_a_weekly_job_is_not_outvoted_by_the_other_weekdays():
    values = [value + 9000 * (n % 168 == 27) for n, value in enumerate(hours(45))]
    values[6 * 168 + 27] -= 9000
    assert Replay(values, HOUR).failed == [6 * 168 + 27]


def test_dips_that_keep_coming_are_learned_to_their_full_depth():
    dip = [9, 7, 5, 5, 7, 9]
    values = [dip[n % 61] if n % 61 < len(dip) and n > 14 * 24 else 10 for n in range(45 * 24)]
    failed = Replay(values, HOUR, kind="average").failed
    assert 14 * 24 < failed[0] < failed[-1] < 30 * 24


def test_a_day_of_23_or_25_hours_may_hold_an_hour_more_or_less():
    midnights = [(datetime(2025, 3, 3, tzinfo=BERLIN) + n * DAY).astimezone(UTC) for n in range(260)]
    rows = [(end - start) // MINUTE for start, end in pairwise(midnights)]
    assert {23 * 60, 25 * 60} < set(rows)
    assert Replay(rows, times=midnights, zone=BERLIN).failed == []


def test_a_side_left_open_has_no_limit():
    both, upper, lower = (band_after(days(56), side=side) for side in ("both", "upper", "lower"))
    assert upper[:3] == (None, both.upper, f"usually at most {both.upper} on a Monday")
    assert lower[:3] == (both.lower, None, f"usually at least {both.lower} on a Monday")


@pytest.mark.parametrize("kind", KINDS)
def test_each_width_holds_the_narrower_one(kind):
    values = [value / 20 for value in days(60, weekend=1)]
    values = list(accumulate(values)) if kind == "total" else values
    bands = [band_after(values, kind=kind, width=width) for width in ("narrow", "medium", "wide", "extra_wide")]
    for narrower, wider in pairwise(bands):
        assert wider.lower < narrower.lower < narrower.upper < wider.upper


@pytest.mark.parametrize("outcome", [None, "recorded"])
@pytest.mark.parametrize("factor", [0, 0.2, 3])
@pytest.mark.parametrize("start", range(56, 63))
def test_an_outage_fails_on_each_day_and_its_end_is_a_recovery(start, factor, outcome):
    marks = Replay(scaled(days(90, weekend=0.7), factor, start, start + 5), outcome=outcome).marks
    assert marks[14:] == "." * (start - 14) + "XXXXX" + "." * (85 - start)


@pytest.mark.parametrize("factor", [0, 0.2, 3])
def test_an_outage_fails_on_each_day_of_a_young_series(factor):
    assert Replay(scaled(days(40), factor, 17, 22)).failed == [17, 18, 19, 20, 21]


@pytest.mark.parametrize("factor", [0, 0.3, 3])
def test_an_hourly_outage_fails_in_each_working_hour_for_days(factor):
    start, stop = 31 * 24 + 10, 35 * 24 + 10
    failed = set(Replay(scaled(hours(40), factor, start, stop), HOUR).failed)
    assert {n for n in range(start, stop) if 9 <= n % 24 <= 17} <= failed <= set(range(start, stop))


def test_one_incident_does_not_hide_the_next():
    values = scaled(scaled(scaled(days(90), 100, 49, 52), 0.5, 56, 57), 0.5, 63, 64)
    assert Replay(values).failed == [49, 50, 51, 56, 63]


@pytest.mark.parametrize("factor", [0.3, 2.5])
def test_a_lasting_shift_fails_for_a_week_and_then_passes_without_being_a_recovery(factor):
    marks = Replay(scaled(days(200), factor, 56)).marks
    assert marks[56:140] == "X" * 7 + "a" * 77
    assert set(marks[180:]) == {"."}


def test_a_fall_to_zero_fails_for_two_weeks():
    assert Replay(scaled(days(90), 0, 56)).marks[56:] == "X" * 15 + "a" * 19


def test_a_shift_that_is_mended_recovers_without_another_alert():
    assert Replay(scaled(days(90), 0.3, 56, 66)).marks[56:] == "X" * 7 + "a" * 5 + "." * 22


def test_an_incident_is_noticed_at_the_new_level():
    assert Replay(scaled(scaled(days(100), 3, 56), 0.5, 84, 85)).failed[7:] == [84]


def test_a_series_that_wakes_from_zero_settles_after_a_week():
    assert Replay([0] * 42 + days(60, level=50)).failed == list(range(42, 49))


def test_a_new_weekly_pattern_is_learned_within_a_month():
    failed = Replay([0 if n > 50 and n % 7 > 4 else value for n, value in enumerate(days(130))]).failed
    assert failed[0] == 54
    assert failed[-1] < 54 + 28


def test_voided_points_teach_the_new_level_at_once():
    marks = Replay(scaled(days(140), 2, 56), voided={56, 57}).marks
    assert marks[56:] == "X" + "." * 83


def test_a_voided_spike_may_come_again_and_leaves_the_old_level_normal():
    values = scaled(scaled(days(90), 5, 56, 57), 5, 65, 66)
    assert Replay(values).failed == [56, 65]
    assert Replay(values, voided={56}).failed == [56]


def test_steady_growth_is_followed_closely():
    values = [round(value * 1.03**n) for n, value in enumerate(days(120))]
    assert Replay(scaled(values, 0.6, 112, 113)).marks[14:] == "." * 98 + "X" + "." * 7


@pytest.mark.parametrize(
    ("is_due", "alerts"),
    [
        (lambda day: day.day == 1, 1),
        (lambda day: (day + DAY).day == 1, 1),
        (lambda day: day.weekday() < 5 and day.day <= (3 if day.weekday() == 0 else 1), 1),
        (lambda day: day.day == 20, 2),
    ],
    ids=["first day", "last day", "first weekday", "twentieth"],
)
def test_a_monthly_spike_is_learned(is_due, alerts):
    spikes = [n for n in range(14, 300) if is_due(MONDAY + n * DAY)]
    values = [value * (4 if n in spikes else 1) for n, value in enumerate(days(300))]
    replay = Replay(values)
    assert replay.failed == spikes[:alerts]
    assert replay.bands[spikes[-1]].reason.endswith(" on this day of the month")


def test_a_monthly_load_that_does_not_come_fails():
    loads = [n for n in range(14, 200) if (MONDAY + n * DAY).day == 1]
    assert Replay([5000 * (n in loads[:-1]) for n in range(200)]).failed == [loads[0], loads[-1]]


def test_a_constant_fails_when_it_changes():
    replay = Replay([6] * 40 + [5] + [6] * 10)
    assert replay.failed == [40]
    assert replay.bands[40].reason == "usually 6"


def test_small_and_mostly_zero_counts_fail_only_on_a_burst():
    noise = random.Random(5)
    for chance in (0.001, 0.03):
        values = [sum(noise.random() < chance for _ in range(100)) for _ in range(150)]
        values[100] = values[120] = 40
        replay = Replay(values)
        assert replay.failed == [100, 120]
        assert replay.bands[-1].lower == 0


def test_a_rate_stays_between_0_and_100():
    assert band_after([0] * 30, kind="rate")[:2] == (0, 0.5)
    assert band_after([100] * 30, kind="rate")[:2] == (99.5, 100)


@pytest.mark.parametrize("unit", [-1, 1e-12, 1e200])
@pytest.mark.parametrize("kind", ["count", "average"])
def test_negative_tiny_and_huge_values_are_judged_alike(kind, unit):
    assert Replay([value * unit for value in scaled(days(80), 0.3, 56, 59)], kind=kind).failed == [56, 57, 58]


def test_a_running_total_is_judged_by_its_growth():
    values = totals(scaled(scaled(days(90), 0, 56, 59), 2, 70, 71))
    replay = Replay(values, kind="total")
    band = replay.bands[56]
    assert replay.failed == [56, 57, 58, 70]
    assert band.reason == f"usually grows by {band.lower - values[55]} to {band.upper - values[55]} on a Monday"


def test_a_total_too_large_for_a_float_keeps_its_last_digits():
    assert Replay([10**18 + total for total in totals(scaled(days(60), 0, 56, 57))], kind="total").failed == [56]


def test_a_total_that_lost_its_rows_fails_until_they_are_back():
    values = totals(days(90))
    assert Replay(scaled(values, 0, 56, 60), kind="total").marks[56:] == "XXXX" + "." * 30
    regrown = values[:56] + [value - values[55] for value in values[56:]]
    assert Replay(regrown, kind="total").marks[56:] == "X" * 7 + "a" * 27


@pytest.mark.parametrize("values", [[500] * 70, days(70, weekend=1)], ids=["flat", "replaced"])
def test_a_total_that_does_not_run_is_judged_by_its_size(values):
    assert Replay(scaled(values, 0.5, 56, 60), kind="total").failed == [56, 57, 58, 59]


def test_a_total_may_shrink_steadily():
    assert Replay([10**6 - total for total in totals(scaled(days(70), 9, 56, 57))], kind="total").failed == [56]


def test_a_total_passes_after_a_planned_peak_that_was_left_out():
    values = totals(scaled(days(70), 5, 56, 58))
    assert Replay([None if n in (56, 57) else value for n, value in enumerate(values)], kind="total").failed == []


def test_a_total_need_not_have_grown_by_a_scan_between_two_scheduled_ones():
    values, times = totals(days(60)), [MONDAY + n * DAY for n in range(60)]
    values.insert(50, values[49])
    times.insert(50, times[49] + 9 * HOUR)
    assert Replay(values, times=times, kind="total").failed == []


def test_scans_jittered_around_midnight_keep_their_weekday():
    noise = random.Random(6)
    times = [MONDAY + n * DAY + noise.uniform(-20, 20) * MINUTE for n in range(85)]
    assert Replay([*days(84), 300], times=times).failed == [84]


def test_irregular_scans_are_judged():
    noise = random.Random(7)
    times = list(accumulate((noise.expovariate(1 / 9) * HOUR for _ in range(200)), initial=MONDAY))
    values = [noise.gauss(100, 3) for _ in times[1:]]
    assert Replay([*values, 50], times=times, kind="average").failed == [200]


def test_scans_minutes_apart_know_nights_and_weekends():
    noise = random.Random(8)
    values = [rows_in_hour(MONDAY + n * 15 * MINUTE, noise) for n in range(96 * 21 + 48)]
    assert Replay([*values, 500], 15 * MINUTE).failed == [len(values)]


@pytest.mark.parametrize("every", [WEEK, 30 * DAY])
def test_weekly_and_monthly_series_are_judged(every):
    values = [round(value * 1.02**n) for n, value in enumerate(days(30, weekend=1))]
    assert Replay(scaled(values, 0.4, 20, 21), every).marks == "l" * 6 + "." * 14 + "X" + "." * 9


@settings(deadline=None, max_examples=150, derandomize=True, database=None)
@given(
    pool=st.lists(
        st.floats(-1e100, 1e100) | st.integers(-(10**20), 10**20) | st.integers(0, 3), min_size=1, max_size=6
    ),
    gaps=st.lists(st.sampled_from([DAY, DAY, DAY, HOUR, MINUTE, 6 * HOUR, WEEK, 31 * DAY]), min_size=1, max_size=3),
    kind=st.sampled_from(KINDS),
    seed=st.integers(0, 1000),
)
def test_any_points_give_an_ordered_band_or_none(pool, gaps, kind, seed):
    noise = random.Random(seed)
    values = [value for _ in range(20) for value in [noise.choice(pool)] * noise.choice([1, 1, 1, 2, 9])]
    values = list(accumulate(values)) if seed % 2 else values
    times = list(accumulate((noise.choice(gaps) for _ in values[1:]), initial=MONDAY))
    replay = Replay(values, times=times, kind=kind, voided={noise.randrange(len(values))}, zone=BERLIN)
    assert all(band.lower <= band.upper for band in replay.bands if band)
    if set(gaps) == {DAY}:
        assert "l" not in replay.marks[21:]
