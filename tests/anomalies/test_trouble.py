from dataclasses import replace
from itertools import permutations

import pytest

from rowbell.config.table import Table
from rowbell.stages.track import retire, source_is_down
from rowbell.store.jobs import find_job
from rowbell.store.tables import HEALTH
from tests.anomalies.bench import Bench, check, daily, point, table

PROBE = Table(source="shop", table="", object_type="source")


def test_an_error_has_its_own_anomaly_and_is_never_a_pass():
    bench = Bench(check())
    bench.value(0, 50)
    assert [bench.value(at, None, outcome="error") for at in (1, 2)] == [["opened"], []]
    assert bench.value(3, 50) == ["status_changed"]
    assert [(a.cause, a.status, a.occurrences) for a in bench.all()] == [
        ("failure", "new", 2),
        ("error", "corrected", 2),
    ]


@pytest.mark.parametrize(
    ("measured", "told"),
    [(check(), ["opened"]), (daily(), []), (check(group_by=["region"]), []), (check(strategy="incremental"), [])],
)
def test_no_data_is_an_anomaly_only_on_the_whole_table(measured, told):
    assert Bench(measured).value(0, None, outcome="no_data") == told


def test_an_unreadable_table_is_one_anomaly_that_reaches_whoever_its_checks_would():
    bench = Bench(check(tags=["finance"]), check("grave", severity="critical"))
    assert [bench.scan(at, trouble="table") for at in (0, 1)] == [["opened"], []]
    [anomaly] = bench.open()
    assert (anomaly.check, anomaly.severity, anomaly.tags) == (None, "critical", ("finance",))
    assert bench.value(2, 5) == ["status_changed"]


def test_an_outage_of_400_tables_is_one_anomaly_and_two_notices():
    bench, tables = Bench(), [table(check(), name=f"t{n}") for n in range(400)]
    told = [kind for one in tables for kind in bench.scan(0, trouble="source", of=one)]
    assert source_is_down(bench.store, "shop")
    told += [kind for one in tables for kind in bench.scan(1, point(1, 5), of=one)]
    assert not source_is_down(bench.store, "shop")
    assert (told, bench.states()) == (["opened", "status_changed"], [("corrected", 1)])
    assert (bench.all()[0].table, bench.all()[0].object_type) == ("", "source")


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_latest_measurement_has_the_last_word_on_a_source(order):
    bench = Bench()
    early, down, late = (table(check(), name=name) for name in "abc")
    bench.scan(0, trouble="source", of=PROBE)
    made = [bench.verdicts(0, of=early), bench.verdicts(0, trouble="source", of=down), bench.verdicts(0, of=PROBE)]
    for index in order:
        bench.track(made[index])
    assert (bench.open(), source_is_down(bench.store, "shop")) == ([], False)

    answered = bench.verdicts(1, of=late)
    bench.track(bench.verdicts(1, trouble="source", of=down))
    bench.track(answered)
    assert (len(bench.open()), source_is_down(bench.store, "shop")) == (1, True)


def test_trackers_that_race_open_one_anomaly_for_their_source():
    bench = Bench()
    first, second = (bench.verdicts(0, trouble="source", of=table(check(), name=name)) for name in "ab")
    bench.backend.at_step(0, lambda: bench.track(first))
    assert bench.track(second) is None
    assert (len(bench.take(first.scan.id)), bench.states()) == (1, [("new", 1)])


def test_a_missing_table_shows_that_its_source_answers_but_an_overdue_scan_does_not():
    bench = Bench(check())
    bench.scan(0, trouble="source")
    bench.track(replace(bench.verdicts(1, trouble="table"), results=[]))
    assert source_is_down(bench.store, "shop")
    bench.track(bench.verdicts(2, trouble="table"))
    assert [anomaly.object_type for anomaly in bench.open()] == ["table"]


def test_an_overdue_scan_that_ends_after_all_is_applied():
    bench = Bench(check())
    real = bench.verdicts(0, [point(0, 50)])
    overdue = replace(bench.verdicts(0, trouble="table"), scan=real.scan, results=[])
    for verdicts in (overdue, real, overdue):
        bench.track(verdicts)
    assert sorted((anomaly.cause, anomaly.status) for anomaly in bench.all()) == [
        *(("failure", "new"), ("trouble", "corrected"))
    ]
    assert find_job(bench.store, real.scan.request.job_id).state == "failed"


def test_a_source_that_is_allowed_to_be_down_is_quiet_until_it_has_answered():
    bench = Bench(check())
    bench.scan(0, trouble="source")
    bench.change(status="allowed")
    assert (bench.scan(1, trouble="source"), source_is_down(bench.store, "shop")) == ([], True)
    assert (bench.value(2, 5), bench.scan(3, trouble="source")) == ([], ["opened"])


def test_retiring_voids_the_anomalies_of_other_tables_and_drops_their_health():
    bench, gone = Bench(check()), table(check(), name="gone")
    bench.value(0, 50)
    bench.scan(0, point(0, 50), of=gone)
    [batch] = retire([bench.table.key], "Its table was removed", bench.store, bench.clock)
    [told] = bench.take(batch)
    assert (told.anomaly.table, told.anomaly.status, told.note) == ("gone", "void", "Its table was removed")
    assert [stored.value.table for stored in bench.store.query(HEALTH)] == ["orders"]
    assert retire([bench.table.key], "Again", bench.store, bench.clock) == []
