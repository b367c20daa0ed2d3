from dataclasses import replace
from datetime import timedelta

import pytest

from rowbell.anomalies.points import MOST_POINTS
from rowbell.anomalies.timeline import MOST_ENTRIES
from rowbell.store.tables import HEALTH
from tests.anomalies.bench import Bench, check, daily, day, point, table


def test_a_failure_is_told_once_and_so_is_its_repair():
    bench = Bench(check(), owner="ana")
    assert [bench.value(n, value) for n, value in enumerate([5, 50, 60, 5, 5])] == [
        *([], ["opened"], [], ["status_changed"], [])
    ]
    [anomaly] = bench.all()
    assert (anomaly.status, anomaly.updated_by, anomaly.assignee) == ("corrected", "rowbell", "ana")
    assert (anomaly.occurrences, anomaly.value, anomaly.since, anomaly.latest) == (2, 60, day(1), day(2))


@pytest.mark.parametrize(
    ("expect", "metric", "kind"),
    [
        ({"deviation": 50}, "row_count", "Row Count Deviation"),
        ("iqr", "null_count", "Null Count Deflection"),
        ("auto", "avg", "Avg Outlier"),
        ({"max": 10}, "not_null", "Not Null Violation"),
    ],
)
def test_the_type_names_the_metric_and_the_method(expect, metric, kind):
    bench = Bench(check(expect=expect, metric=metric))
    bench.value(0, 50)
    assert bench.open()[0].type == kind


def test_it_is_corrected_only_when_every_failed_bucket_passes():
    bench = Bench(daily())
    assert bench.scan(2, point(0, 50), point(1, 50)) == ["opened"]
    assert bench.scan(2, point(0, 5), point(1, 50)) == []
    assert bench.scan(2, point(0, 5), point(1, 5)) == ["status_changed"]
    assert bench.states() == [("corrected", 2)]


def test_later_data_recovers_it_and_only_a_new_failing_point_is_a_relapse():
    bench = Bench(daily())
    bench.value(0, 50)
    assert bench.scan(1, point(0, 50), point(1, 5)) == ["recovered"]
    assert bench.scan(2, point(0, 50), point(1, 5), point(2, 5)) == []
    assert bench.scan(3, point(2, 5), point(3, 50)) == ["opened"]
    [anomaly] = bench.all()
    assert (anomaly.recovered, anomaly.occurrences) == (False, 2)
    assert [entry.what for entry in anomaly.timeline] == ["opened", "recovered", "relapsed"]


def test_a_failure_found_after_later_data_has_passed_is_one_notice():
    bench = Bench(daily())
    assert bench.scan(1, point(0, 50), point(1, 5)) == ["opened"]
    assert bench.open()[0].recovered
    assert bench.scan(2, point(1, 5), point(2, 5)) == []


def test_an_earlier_bucket_that_passes_is_no_recovery():
    bench = Bench(daily())
    bench.scan(1, point(0, 5), point(1, 50))
    assert bench.scan(1, point(0, 5), point(1, None, outcome="no_data")) == []
    assert not bench.open()[0].recovered


def test_recovered_and_new_for_seven_days_is_corrected_in_silence_and_stays_so():
    bench = Bench(daily())
    bench.value(0, 50)
    bench.value(1, 5)
    assert (bench.scan(7, point(0, 50), point(7, 5)), bench.states()) == ([], [("new", 1)])
    for at in (8, 9, 20):
        assert (bench.scan(at, point(0, 50), point(at, 5)), bench.states()) == ([], [("corrected", 1)])
    assert bench.value(21, 50) == ["opened"]


def test_one_that_is_in_progress_waits_for_its_person():
    bench = Bench(daily())
    bench.value(0, 50)
    bench.value(1, 5)
    bench.change(status="in_progress")
    bench.value(30, 5)
    assert bench.states() == [("in_progress", 1)]


@pytest.mark.parametrize("expect", [{"deviation": 50}, {"change": {"min": -50, "max": 50}}, "iqr"])
def test_a_pass_recovers_only_inside_the_band_first_broken(expect):
    bench = Bench(check(expect=expect))
    assert bench.value(0, 0, band=(50, 150)) == ["opened"]
    assert bench.value(1, 0, band=(0, 0)) == []
    assert bench.value(2, 100, band=(0, 0)) == []
    assert bench.value(3, 100, band=(50, 150)) == ["recovered"]


def test_the_same_point_measured_again_and_passing_is_a_repair():
    bench = Bench(check(expect={"deviation": 50}))
    bench.value(0, 0, band=(50, 150))
    assert bench.value(0, 0, band=(50, 150)) == []
    assert bench.value(0, 90, band=(50, 150)) == ["status_changed"]
    assert bench.states() == [("corrected", 1)]


def test_auto_adapting_is_no_recovery():
    bench = Bench(daily(expect="auto"))
    bench.value(0, 50)
    assert bench.value(1, 50, band=(40, 60), shifted=day(0)) == []
    assert bench.value(2, 5) == ["recovered"]


@pytest.mark.parametrize("fields", [{"metric": "schema_changes"}, {"strategy": "incremental"}, {"lookback": "1d"}])
def test_a_pass_that_does_not_cover_the_data_that_failed_is_only_a_recovery(fields):
    bench = Bench(check(**fields))
    bench.value(0, 50)
    assert bench.value(1, 0) == ["recovered"]


def test_each_group_and_each_strategy_has_its_own_anomaly():
    bench = Bench(check(group_by=["region"]))
    north, null = {"region": "north"}, {"region": None}
    assert bench.scan(0, point(0, 50, group=north), point(0, 50, group=null)) == ["opened"] * 2
    assert bench.scan(1, point(1, 5, group=north), strategy="incremental") == []
    assert bench.scan(2, point(2, 5, group=north), point(2, 50, group=null)) == ["status_changed"]
    assert [anomaly.group for anomaly in bench.open()] == [null]


@pytest.mark.parametrize(
    ("checks", "reason"),
    [((), "removed"), ((check(where="paid"),), "redefined"), ((check(expect="none"),), "expectation")],
)
def test_its_check_going_away_voids_it_with_the_reason(checks, reason):
    bench = Bench(check())
    bench.value(0, 50)
    bench.table = table(*checks)
    assert bench.scan(1, trouble="source") == ["opened"]
    assert bench.scan(2) == ["status_changed"] * 2
    assert (bench.all()[0].status, reason in bench.all()[0].timeline[-1].note) == ("void", True)


def test_new_limits_keep_the_anomaly():
    bench = Bench(check())
    bench.value(0, 50)
    bench.table = table(check(expect={"max": 20}, severity="critical"))
    assert bench.value(1, 50, band=(None, 20)) == []
    assert [(anomaly.upper, anomaly.severity) for anomaly in bench.all()] == [(20, "critical")]


def test_a_scan_of_some_checks_leaves_the_others_anomalies_and_health_alone():
    bench = Bench(check(), check("tagged", tags=["fast"]))
    bench.scan(0, point(0, 50), point(0, 50, name="tagged"))
    assert bench.scan(1, point(1, 5, name="tagged"), tags=("fast",)) == ["status_changed"]
    assert [anomaly.check for anomaly in bench.open()] == ["level"]
    assert bench.store.value(HEALTH, bench.table.key).outcomes == {"fail": 1, "pass": 1}


def test_a_backfill_changes_no_anomaly():
    bench = Bench(daily())
    assert (bench.scan(5, point(0, 50), since=day(0)), bench.all()) == ([], [])


def test_an_explanation_is_copied():
    bench = Bench(check())
    bench.track(replace(bench.verdicts(0, [point(0, 50)]), explanations={check().key: "region = EU"}))
    assert bench.open()[0].explanation == "region = EU"


def test_reminders_come_once_a_period_while_it_fails():
    routes = [{"webhook": "http://a.test", "remind": "1d"}, {"webhook": "http://b.test", "remind": "2d"}]
    bench = Bench(check(lookback="1h"), notify=routes)

    def reminded(at, value):
        return [event.reminds for event in bench.take(bench.track(bench.verdicts(at, [point(at, value)])))]

    one, two = timedelta(days=1), timedelta(days=2)
    assert [reminded(at / 2, 50) for at in range(6)] == [[()], [], [(one,)], [], [(one, two)], []]
    assert [reminded(3, 5), reminded(4, 5), reminded(4.5, 50), reminded(5, 50)] == [[()], [], [()], []]
    assert reminded(5.5, 50) == [(one,)]


def test_its_size_is_bounded_and_its_count_exact_however_long_it_fails():
    bench = Bench(daily())
    many = [point(n, 50) for n in range(3 * MOST_POINTS)]
    bench.scan(0, *many[:400])
    bench.scan(0, *many)
    bench.change(note="Asked the vendor")
    for n in range(2 * MOST_ENTRIES):
        bench.scan(0, point(len(many) + n, 50 if n % 2 else 5))
    [anomaly] = bench.all()
    assert (anomaly.occurrences, anomaly.since) == (len(many) + MOST_ENTRIES, day(0))
    assert (len(anomaly.points), len(anomaly.timeline)) == (MOST_POINTS, MOST_ENTRIES)
    assert [entry.what for entry in anomaly.timeline[:2]] == ["opened", "noted"]
