"""Nothing is lost or doubled, and a quiet scan is cheap."""

from contextlib import suppress
from itertools import count

import boto3
import pytest
from moto import mock_aws

from rowbell.stages.triage import BadChange, Command, change, triage
from rowbell.store.anomalies import OUTBOX, TRIAGE
from rowbell.store.dynamodb import DynamoDB
from rowbell.store.jobs import jobs
from rowbell.store.tables import HEALTH
from tests.anomalies.bench import Bench, Crash, check, daily, point, table

GROUPS = 50


def crash():
    raise Crash


def busy(backend=None):
    """A scan that opens, corrects, recovers, relapses and keeps quiet, in more than one transaction."""
    bench = Bench(daily(group_by=["n"]), backend=backend)

    def results(*by_group):
        return [point(at, value, group={"n": n}) for n in range(GROUPS) for at, value in by_group[n % 5].items()]

    bench.scan(1, *results({0: 50}, {0: 50}, {0: 50, 1: 5}, {0: 50}, {0: 5}))
    bench.change(*(anomaly.id for anomaly in bench.open() if anomaly.group["n"] % 5 == 3), status="allowed")
    bench.track(bench.verdicts(1, trouble="source", of=table(name="other")))
    verdicts = bench.verdicts(2, results({0: 5}, {2: 5}, {2: 50}, {2: 40}, {2: 50}))
    return bench, verdicts


def everything(bench):
    shelves = (OUTBOX, HEALTH, TRIAGE.within(bench.table.key))
    return bench.all(), list(jobs(bench.store)), [[(it.key, it.value) for it in bench.store.query(s)] for s in shelves]


def test_handled_again_after_a_crash_at_any_step_equals_handled_once():
    bench, verdicts = busy()
    batch = bench.track(verdicts)
    once = everything(bench)
    for step in count():
        bench, verdicts = busy()
        bench.backend.at_step(step, crash)
        crashed = True
        with suppress(Crash):
            bench.track(verdicts)
            crashed = False
        bench.backend.hook = lambda: None
        assert (bench.track(verdicts), everything(bench)) == (batch, once)
        if not crashed:
            break
    assert step == 8  # before and after the source's write, the table's two and the job's


def test_sqlite_equals_dynamodb():
    with mock_aws():
        client = boto3.client("dynamodb")
        client.create_table(
            TableName="anomalies",
            KeySchema=[{"AttributeName": "pk", "KeyType": "HASH"}, {"AttributeName": "sk", "KeyType": "RANGE"}],
            AttributeDefinitions=[{"AttributeName": name, "AttributeType": "S"} for name in ("pk", "sk")],
            BillingMode="PAY_PER_REQUEST",
        )
        ends = []
        for bench, verdicts in (busy(), busy(DynamoDB(client, {"anomalies": "anomalies"}))):
            bench.track(verdicts)
            ends.append(everything(bench))
    assert ends[0] == ends[1]


@pytest.mark.parametrize("step", range(3))
@pytest.mark.parametrize("status", ["allowed", "in_progress"])
def test_a_person_acting_during_a_scan_is_not_overwritten(step, status):
    bench = Bench(check())
    bench.value(0, 50)
    ids = [bench.open()[0].id]
    bench.backend.at_step(step, lambda: change(ids, bench.config, bench.store, bench.clock, by="ana", status=status))
    bench.track(bench.verdicts(1, [point(1, 40)]))
    assert [anomaly.status for anomaly in bench.all()] == [status]


@pytest.mark.parametrize("scan_comes_between", [True, False])
def test_reopening_during_a_scan_leaves_one_open_anomaly(scan_comes_between):
    bench = Bench(check())
    bench.value(0, 50)
    bench.value(1, 5)
    ids, verdicts = [bench.all()[0].id], bench.verdicts(2, [point(2, 50)])

    def reopen():
        with suppress(BadChange):
            change(ids, bench.config, bench.store, bench.clock, by="ana", status="new")

    outer, inner = (reopen, lambda: bench.track(verdicts))[:: 1 if scan_comes_between else -1]
    bench.backend.at_step(0, inner)
    outer()
    assert len(bench.open()) == 1


def test_a_scan_that_resumes_does_not_undo_what_a_person_did_meanwhile():
    bench = Bench(check(group_by=["n"]))
    bench.scan(0, *(point(0, 50, group={"n": n}) for n in range(GROUPS)))
    verdicts = bench.verdicts(1, [point(1, 5, group={"n": n}) for n in range(GROUPS)])
    bench.backend.at_step(1, crash)
    with pytest.raises(Crash):
        bench.track(verdicts)
    key = next(anomaly.id for anomaly in bench.all() if not anomaly.is_open)
    change([key], bench.config, bench.store, bench.clock, by="ana", status="in_progress")
    bench.track(verdicts)
    assert [anomaly.id for anomaly in bench.open()] == [key]


@pytest.mark.parametrize("step", range(6))
def test_a_command_that_crashes_is_finished_by_its_redelivery(step):
    bench = Bench(check(group_by=["n"]))
    bench.scan(0, *(point(0, 50, group={"n": n}) for n in range(3)))
    command = Command(id="1", anomalies=[anomaly.id for anomaly in bench.open()], by="desk", status="void", note="Why")
    bench.backend.at_step(step, crash)
    with pytest.raises(Crash):
        triage(command, bench.config, bench.store, bench.clock)
    assert len(bench.take(triage(command, bench.config, bench.store, bench.clock))) == 3
    assert [(anomaly.status, len(anomaly.timeline)) for anomaly in bench.all()] == [("void", 2)] * 3


def test_late_verdicts_change_nothing_but_still_name_their_waiting_events():
    bench = Bench(check())
    never_applied, applied = bench.verdicts(0, [point(0, 50)]), bench.verdicts(1, [point(1, 50)])
    batch = bench.track(applied)
    bench.track(bench.verdicts(2, [point(2, 5)]))
    assert (bench.track(never_applied), bench.track(applied)) == (None, batch)
    assert bench.states() == [("corrected", 1)]


def test_a_quiet_scan_is_three_small_reads_and_two_writes_whatever_the_archive_holds():
    bench = Bench(check(group_by=["n"]))
    bench.scan(0, *(point(0, 50, group={"n": n}) for n in range(GROUPS)))
    bench.change(status="corrected")
    bench.scan(9, *(point(9, 5, group={"n": n}) for n in range(GROUPS)))
    bench.backend.calls.clear()
    bench.track(bench.verdicts(10, [point(10, 5, group={"n": n}) for n in range(GROUPS)]))
    assert bench.backend.calls == [("read", 1), ("read", 1), ("read", 0), ("write", 1), ("write", 1)]


def test_many_failures_share_few_transactions():
    bench = Bench(check(group_by=["n"]))
    bench.track(bench.verdicts(0, [point(0, 50, group={"n": n}) for n in range(980)]))
    assert (len(bench.open()), sum(kind == "write" for kind, _ in bench.backend.calls)) == (980, 21)
