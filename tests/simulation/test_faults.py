"""A quick share of the fault simulation. `python -m tests.simulation` runs all of it."""

import pytest

from rowbell.stages import schedule
from rowbell.store.backend import ANY
from rowbell.store.sqlite import Sqlite
from tests.aws.cloud import Cloud
from tests.simulation import promises
from tests.simulation.faults import Stormy


@pytest.mark.parametrize("seed", [*range(15), 607])  # in 607, a duplicate report of an overdue scan comes late
def test_nothing_is_lost_and_nothing_is_doubled(seed):
    promises.check(Stormy(seed).run())


def test_the_same_holds_on_dynamodb():
    with Cloud() as cloud:
        promises.check(Stormy(16, cloud.store.backend).run())


class Unguarded(Sqlite):
    """Writes to some partitions hold whatever is there."""

    def __init__(self, *partitions):
        super().__init__()
        self.partitions = partitions

    def transact(self, writes):
        super().transact(
            [it._replace(expected=ANY) if it.partition.startswith(self.partitions) else it for it in writes]
        )


def breaks_within(seeds, backend=Sqlite):
    with pytest.raises(AssertionError):
        for seed in range(seeds):
            promises.check(Stormy(seed, backend()).run())


def test_it_fails_without_the_guard_on_leases():
    breaks_within(60, lambda: Unguarded("turns"))


def test_it_fails_without_the_guard_on_anomalies():
    breaks_within(60, lambda: Unguarded("open", "health", "receipts"))


def test_it_fails_without_the_sweep_of_late_scans(monkeypatch):
    monkeypatch.setattr(schedule.Scheduler, "sweep", lambda self: 0)
    breaks_within(60)
