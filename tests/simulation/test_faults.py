"""A quick share of the fault simulation. `python -m tests.simulation` runs all of it."""

from types import SimpleNamespace

import pytest

from rowbell.stages import schedule
from rowbell.stages.queued import profile
from rowbell.stages.triage import RECEIPTS
from rowbell.store.claims import MEASUREMENTS
from rowbell.store.sqlite import Sqlite
from tests.aws.cloud import Cloud
from tests.simulation import promises
from tests.simulation.faults import Stormy


@pytest.mark.parametrize("seed", range(11))
def test_nothing_is_lost_and_nothing_is_doubled(seed):
    promises.check(Stormy(seed).run())


def test_the_same_holds_on_dynamodb():
    with Cloud() as cloud:
        promises.check(Stormy(16, cloud.store.backend).run())


def test_it_fails_if_a_late_scan_is_not_sent_again(monkeypatch):
    monkeypatch.setattr(schedule.Scheduler, "sweep", lambda self: 0)
    assert broken(promises.nothing_is_left_over)


def test_it_fails_if_a_second_measurement_replaces_the_first(monkeypatch):
    def keep(store, measurements, now):
        scan = measurements.scan
        store.force([MEASUREMENTS.shelf.within(scan.request.job_id).overwrite(scan.id, measurements)])

    monkeypatch.setattr(profile, "MEASUREMENTS", SimpleNamespace(get=lambda store, scan: None, keep=keep))
    assert broken(promises.each_scan_has_one_point_per_series)


def test_it_fails_if_a_command_leaves_no_receipt():
    class Forgetful(Sqlite):
        def transact(self, writes):
            super().transact([write for write in writes if write.partition != RECEIPTS.partition])

    assert broken(promises.each_command_is_applied_once, Forgetful)


def broken(promise, backend=Sqlite):
    for seed in range(30):
        world = Stormy(seed, backend()).run()
        try:
            promise(world)
        except AssertionError:
            return True
    return False
