from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest

from rowbell.errors import UsageError
from rowbell.stages.mute import ENDED, mute, mutes, unmute
from rowbell.stages.notify import has_work
from tests.notify.test_delivery import Crash, at_write, crash
from tests.notify.world import HOOK, KEY, World, anomaly

ORDERS = [{"source": "shop", "table": "public.orders"}]


def start(world, *targets, minutes=10):
    return mute(world.store, world.config, targets, timedelta(minutes=minutes), world.now, "ana")


@pytest.fixture
def world():
    return World(notify=[{"webhook": HOOK}], tables=ORDERS)


def test_what_is_still_open_when_a_mute_ends_is_told_once_and_what_came_and_went_never(world):
    start(world, "orders")
    world.notifier().tell(world.open(anomaly("stays"), anomaly("goes")))
    world.notifier().tell(world.open(anomaly("other", table="public.returns")))
    world.notifier().tell(world.change("goes", status="corrected"))
    world.run_scheduler(minutes=9)
    assert world.told() == [("opened", "other")]
    world.run_scheduler(minutes=10)
    assert world.told() == [("opened", "other"), ("opened", "stays")]
    assert not has_work(world.store, world.clock)


def test_the_end_of_an_anomaly_that_people_heard_of_is_told_after_the_mute_and_to_pagerduty_at_once(world):
    world.configure(notify=[{"webhook": HOOK}, {"pagerduty": KEY}])
    world.notifier().tell(world.open(anomaly("a1"), anomaly("a2")))
    world.sent.clear()
    start(world, "a1", "A2")
    world.notifier().tell(world.change("a1", status="corrected"))
    assert (world.told("webhook"), world.told("pagerduty")) == ([], [("status_changed", "a1")])
    world.run_scheduler(minutes=10)
    assert sorted(world.told("webhook")) == [("opened", "a2"), ("status_changed", "a1")]


def test_the_first_scan_after_a_mute_tells_what_it_finds_once(world):
    start(world, "public.*")
    world.wait(days=1)
    world.notifier().route(world.open(anomaly()))
    world.notifier().sweep(now=True)
    assert world.told() == [("opened", "a1")]


def test_a_batch_on_its_way_when_a_mute_ends_is_told_once(world):
    start(world, "orders")
    world.wait(minutes=10)
    batch = world.open(anomaly())
    world.notifier().sweep()
    world.notifier().tell(batch)
    assert world.told() == [("opened", "a1")]


def test_of_two_mutes_the_longer_holds(world):
    start(world, "orders", minutes=20)
    world.notifier().tell(world.open(anomaly()))
    start(world, "a1")
    world.run_scheduler(minutes=19)
    assert world.told() == []
    world.run_scheduler(minutes=5)
    assert world.told() == [("opened", "a1")]


def test_a_mute_can_be_ended_early(world):
    start(world, "orders")
    world.notifier().tell(world.open(anomaly()))
    assert [(one.target, one.by) for one in mutes(world.store, world.now)] == [("orders", "ana")]
    unmute(world.store, ["orders"], world.now)
    world.notifier().tell(ENDED)
    assert (mutes(world.store, world.now), world.told()) == ([], [("opened", "a1")])
    with pytest.raises(UsageError, match="not muted"):
        unmute(world.store, ["orders"], world.now)


@pytest.mark.parametrize(
    ("target", "minutes", "message"),
    [("public.ordrs", 5, "Did you mean 'public.orders'"), ("", 5, "neither"), ("orders", 0, "longer than 0")],
)
def test_a_bad_mute_is_an_error_and_mutes_nothing(world, target, minutes, message):
    with pytest.raises(UsageError, match=message):
        start(world, "orders", target, minutes=minutes)
    assert mutes(world.store, world.now) == []


def test_a_crash_at_any_write_of_a_mutes_end_loses_nothing_and_makes_no_second_notice():
    for step in count():
        world = World(notify=[{"webhook": HOOK}], tables=ORDERS)
        start(world, "orders")
        world.notifier().tell(world.open(anomaly("a1"), anomaly("a2")))
        world.wait(minutes=10)
        ran = at_write(world, step, crash)
        with suppress(Crash):
            world.notifier().sweep()
        world.run_scheduler(minutes=6)
        [notice] = {notice.id: notice for _, notice in world.sent}.values()
        assert notice.total == 2
        if not ran:
            break


def test_a_recovery_is_told_when_a_mute_ends_only_if_the_mute_held_it_back(world):
    world.notifier().tell(world.open(anomaly("before"), anomaly("during")))
    world.notifier().tell(world.change("before", kind="recovered", recovered=True))
    world.sent.clear()
    start(world, "orders")
    world.notifier().tell(world.change("during", kind="recovered", recovered=True))
    world.run_scheduler(minutes=15)
    assert world.told() == [("recovered", "during")]
