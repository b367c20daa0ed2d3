import subprocess
import sys
from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest

from rowbell.notify.notice import Refusal
from rowbell.stages.notify import has_work
from rowbell.store.anomalies import OUTBOX
from rowbell.store.notices import DELIVERIES, undelivered
from tests.notify.world import HOOK, KEY, World, anomaly

BOTH = [{"webhook": HOOK}, {"pagerduty": KEY}]


class Crash(BaseException):
    pass


def at_write(world, step, action):
    """Runs an action at one of the moments before and after each write. Returns a list that shows whether it did."""
    backend, moments, ran = world.store.backend, count(), []
    transact = backend.transact  # a batch write goes through it too

    def moment():
        if not ran and next(moments) == step:
            ran.append(True)
            action()

    def watched(writes):
        moment()
        transact(writes)
        moment()

    backend.transact = watched
    return ran


def crash():
    raise Crash


def test_a_batch_is_one_notice_of_the_gravest_fifty_events_and_their_total(world):
    batch = world.open(*(anomaly(f"a{n:03}", severity="critical" if n == 119 else "info") for n in range(120)))
    assert world.notifier().tell(batch) == world.notifier().tell(batch) == []
    [(_, notice)] = world.sent
    assert (len(notice.events), notice.total, notice.events[0].anomaly.id) == (50, 120, "a119")
    assert not has_work(world.store, world.clock)


@pytest.mark.parametrize("size", [2, 105])
def test_a_crash_at_any_write_of_routing_loses_and_doubles_nothing(size):
    for step in count():
        world = World(notify=BOTH)
        batch = world.open(*(anomaly(f"a{n}") for n in range(size)))
        ran = at_write(world, step, crash)
        with suppress(Crash):
            world.notifier().route(batch)
        if not ran:
            break
        world.notifier().tell("another")  # sends what the crash left, before the batch is routed again
        world.notifier().tell(batch)
        assert sorted(world.told("pagerduty")) == sorted(("opened", f"a{n}") for n in range(size))
        assert [notice.total for to, notice in world.sent if to.channel == "webhook"] == [size]
    assert step >= 4


def test_a_crash_around_a_send_repeats_at_most_that_notice_with_its_id():
    for step in count():
        world = World(notify=BOTH)
        batch = world.open(anomaly("a1"), anomaly("a2"))
        ran = at_write(world, step, crash)
        with suppress(Crash):
            world.notifier().tell(batch)
        if not ran:
            break
        world.run_scheduler(minutes=6)
        assert len({notice.id for _, notice in world.sent}) == 3 and len(world.sent) <= 4
        assert not any(world.store.query(DELIVERIES)) and not any(world.store.query(OUTBOX))
    assert step > 10


def test_a_rival_at_any_write_doubles_nothing():
    for step in count():
        world = World(notify=BOTH)
        batch = world.open(anomaly("a1"), anomaly("a2"))
        ran = at_write(world, step, lambda world=world, batch=batch: world.notifier().tell(batch))
        world.notifier().tell(batch)
        assert len({notice.id for _, notice in world.sent}) == len(world.sent) == 3
        if not ran:
            break


def test_a_batch_that_nobody_told_is_swept_up_after_some_minutes(world):
    world.open(anomaly())
    world.run_scheduler(minutes=4)
    assert world.told() == []
    world.run_scheduler(minutes=1)
    assert world.told() == [("opened", "a1")]


@pytest.mark.parametrize("skew", [0, -60])
def test_batches_told_backwards_arrive_in_the_order_of_the_anomalys_life(world, skew):
    world.configure(notify=BOTH)
    batches = [world.open(anomaly())]
    world.wait(skew)
    batches += [world.change("a1", "recovered", recovered=True), world.change("a1", "opened", recovered=False)]
    batches.append(world.change("a1", status="corrected"))
    for batch in reversed(batches):
        world.notifier().tell(batch)
    assert [kind for kind, _ in world.told("pagerduty")] == ["opened", "recovered", "opened", "status_changed"]


def test_a_resolve_waits_for_its_refused_trigger(world):
    world.configure(notify=[{"pagerduty": KEY}])
    world.go_down(down=False)
    world.notifier().tell(world.open(anomaly()))
    world.come_back()
    world.notifier().tell(world.change("a1", status="corrected"))
    assert world.told() == []
    world.run_scheduler(minutes=1)
    assert world.told() == [("opened", "a1"), ("status_changed", "a1")]


@pytest.mark.parametrize(("down", "tries"), [(True, 1), (False, 3)])
def test_a_dead_destination_is_hardly_tried_holds_up_no_other_and_catches_up(world, down, tries):
    world.configure(notify=BOTH)
    world.go_down("pagerduty", down=down)
    for n in range(40):
        world.notifier().tell(world.open(anomaly(f"a{n}"))) if down else world.open(anomaly(f"a{n}"))
    if not down:
        [problem] = world.notifier().sweep(now=True)
        assert "pagerduty (notify[1])" in problem and "503" in problem and "40 notices" in problem
    assert (len(world.told("webhook")), len(world.tried)) == (40, 40 + tries)
    world.come_back()
    world.run_scheduler(minutes=1)
    assert world.told("pagerduty") == world.told("webhook")


def test_notices_that_a_destination_will_never_take_block_no_others(world):
    world.refuse = lambda _, notice: notice.events[0].anomaly.id < "b" and Refusal("it answered 400", down=False)
    for id in ("a1", "a2", "a3", "a4", "b1"):
        world.open(anomaly(id))
    for _ in range(2):
        world.notifier().sweep(now=True)
    assert world.told() == [("opened", "b1")]


def test_retry_after_is_honoured(world):
    world.go_down(wait=timedelta(minutes=20))
    world.notifier().tell(world.open(anomaly("a1")))
    world.come_back()
    world.notifier().tell(world.open(anomaly("a2")))
    world.run_scheduler(minutes=19)
    assert len(world.tried) == 1
    world.run_scheduler(minutes=1)
    assert world.told() == [("opened", "a1"), ("opened", "a2")]


@pytest.mark.parametrize("hours", [0, 25])
def test_the_next_scan_sends_a_refused_notice_again_however_soon_or_late(world, hours):
    world.go_down()
    world.open(anomaly())
    world.notifier().sweep(now=True)
    world.come_back()
    world.wait(hours=hours)
    assert world.notifier().sweep(now=True) == []
    assert [notice.id for _, notice in world.tried] == [world.sent[0][1].id] * 2


def test_after_a_day_of_refusals_a_notice_shows_as_failed(world):
    world.go_down()
    for id in ("a1", "a2"):
        world.notifier().tell(world.open(anomaly(id)))
    world.run_scheduler(minutes=23 * 60)
    assert [state for state, _ in undelivered(world.store, world.now)] == ["waiting"] * 2
    world.run_scheduler(minutes=75)
    found = undelivered(world.store, world.now)
    assert [(state, delivery.reason) for state, delivery in found] == [("failed", "it answered 503")] * 2
    assert len(world.tried) < 160 and not has_work(world.store, world.clock)


def test_a_notice_to_a_destination_that_was_removed_shows_as_failed(world):
    world.notifier().route(world.open(anomaly()))
    world.configure()
    [problem] = world.notifier().sweep(now=True)
    assert "no longer in the configuration" in problem
    assert [state for state, _ in undelivered(world.store, world.now)] == ["failed"]


def test_a_slow_destination_ends_its_round_and_the_sweep_goes_on(world):
    world.refuse = lambda *_: world.wait(20)
    for n in range(8):
        world.notifier().route(world.open(anomaly(f"a{n}")))
    world.notifier().sweep()
    assert len(world.sent) == 3
    world.run_scheduler(minutes=2)
    assert len(world.sent) == 8


@pytest.mark.parametrize("local", [True, False])
def test_in_a_storm_people_get_ten_notices_and_one_summary_and_programs_get_all(world, local):
    world.configure(notify=[{"slack": HOOK}, {"teams": HOOK}, {"email": "ana@example.com"}, {"webhook": HOOK}])
    for n in range(60):
        batch = world.open(anomaly(f"a{n}", table=f"t{n}", severity="critical" if n == 59 else "warning"))
        world.notifier().route(batch) if local else world.notifier().tell(batch)
        if n % 10 == 0 and not local:
            world.run_scheduler(minutes=1)
    world.notifier().sweep(now=True) if local else world.run_scheduler(minutes=5)
    for channel in ("slack", "teams", "email"):
        notices = [notice for to, notice in world.sent if to.channel == channel]
        assert [notice.folded for notice in notices] == [0] * 10 + [50]
        assert (notices[-1].counts, notices[-1].events[0].anomaly.id) == ({"opened": 50}, "a59")
    assert len(world.told("webhook")) == 60

    world.sent.clear()
    world.notifier().tell(world.open(anomaly("later")))
    assert world.told("slack") == [("opened", "later")]


def test_a_storm_that_goes_on_is_summed_up_each_half_hour(world):
    world.configure(notify=[{"slack": HOOK}])
    for n in range(75):
        world.notifier().tell(world.open(anomaly(f"a{n}")))
        world.run_scheduler(minutes=1)
    world.run_scheduler(minutes=30)
    assert [notice.total for _, notice in world.sent] == [1] * 10 + [30, 30, 5]


def test_with_nothing_to_send_no_network_library_is_loaded():
    program = (
        "import sys\n"
        "from tests.notify import world as w\n"
        "from rowbell.stages.notify import Notifier\n"
        "one = w.World(); one.open(w.anomaly())\n"
        "assert Notifier(one.config, one.store, one.clock, str).sweep(now=True) == []\n"
        "print(*{'boto3', 'urllib3', 'urllib.request', 'http.client', 'smtplib'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.strip() == b""
