"""The scheduler and the queued stages, one hazard at a time."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from rowbell.errors import MeasureError, StillRunning
from rowbell.stages.queued import backfill, profile
from rowbell.stages.triggers import trigger
from rowbell.store.applied import current
from rowbell.store.history import read_points
from tests.simulation.world import START, World, config_of

HOOK = "https://example.com/hook"
ROWS = "{metric: row_count, expect: {min: 1}}"
FAILING = "{rule: not_null, column: amount}"


def world_of(*tables, top="", **source):
    entries = "".join(f"  - {{source: shop, time: ts, {table}}}\n" for table in tables)
    return World(config_of(f"{top}\nnotify: {{webhook: '{HOOK}'}}\ntables:\n{entries}", **source))


def hourly(table="orders", check=ROWS, more=""):
    return f"table: {table}, schedule: hourly, checks: [{check}], {more}"


def scanned(world):
    return [(it.table.table, f"{it.scan.request.at:%d %H:%M}") for it in world.verdicts()]


def put(world):
    trigger(world.store, ["s3://lake/orders/1.csv"], ())


TRIGGERED = hourly(more="triggers: {s3: 's3://lake/orders/'}")


def test_a_new_table_is_scanned_at_once_and_then_at_its_scheduled_times():
    world = world_of(hourly())
    for _ in range(14):
        world.round(minutes=7)
    assert scanned(world) == [("orders", "02 00:37"), ("orders", "02 01:00"), ("orders", "02 02:00")]


def test_a_schedule_follows_the_zone_and_the_delay():
    world = world_of(f"table: orders, timezone: Asia/Kolkata, delay: 4h, checks: [{ROWS}]")
    for _ in range(25):
        world.round(hours=1)
    assert scanned(world)[1:] == [("orders", "02 22:30")]


def test_a_table_with_no_schedule_is_left_alone():
    assert world_of(f"table: orders, schedule: none, checks: [{ROWS}]").round().started == 0


def test_missed_schedules_run_once_each_with_their_own_checks():
    world = world_of(hourly(check=f"{ROWS}, {{name: daily, metric: row_count, schedule: daily}}"))
    world.round()
    world.round(days=2, hours=5)
    world.round(minutes=1)
    world.round(minutes=1)
    assert scanned(world)[1:] == [("orders", "04 00:00"), ("orders", "04 05:00")]
    assert [[result.check for result in it.results] for it in world.verdicts()[1:]] == [["daily"], ["row_count"]]


def test_an_event_and_a_schedule_that_wait_together_are_one_scan():
    world = world_of(TRIGGERED)
    world.round()
    put(world)
    world.round(minutes=31)
    world.round(minutes=1)
    assert scanned(world)[1:] == [("orders", "02 01:01")]


def test_an_event_during_a_scan_gets_a_scan_of_its_own_afterwards():
    world = world_of(TRIGGERED)
    world.tick()
    put(world)
    assert world.tick(minutes=1).started == 0
    world.pump()
    world.round(minutes=1)
    assert scanned(world) == [("orders", "02 00:30"), ("orders", "02 00:32")]


@pytest.mark.parametrize(("address", "tables"), [("s3://lake/x", 1), ("s3://lake-old/x", 0)])
def test_a_trigger_on_a_bucket_means_that_bucket_alone(address, tables):
    assert trigger(world_of(hourly(more="triggers: {s3: 's3://lake'}")).store, [address], ()) == tables


def test_callers_who_wait_each_get_a_scan_and_those_who_do_not_share_one():
    world = world_of(f"table: orders, schedule: none, checks: [{ROWS}]")
    first, second = world.ask(), world.ask(at=START - timedelta(hours=1), pinned=True)
    for _ in range(5):
        world.ask(merge=True)
    assert [world.wait(*asked)[0].scan.request.job_id for asked in (second, first)] == [
        second[0].job_id,
        first[0].job_id,
    ]
    world.round(minutes=1)
    assert len(world.scans) == 2


def test_a_dry_run_leaves_no_point_no_anomaly_and_no_notice():
    world = world_of(f"table: orders, schedule: none, checks: [{FAILING}]")
    request, (table,) = world.ask(dry_run=True)
    assert [result.outcome for result in world.wait(request, [table])[0].results] == ["fail"]
    assert not (world.anomalies() or world.heard or any(read_points(world.store, table.key, table.checks).values()))


def test_a_caller_is_told_when_the_scheduler_is_dead():
    world = world_of(hourly())

    def only_time_passes(seconds):
        world.now += timedelta(seconds=seconds)

    with pytest.raises(MeasureError, match="scheduler has not run"):
        world.wait(*world.ask(), only_time_passes)


def test_a_caller_is_told_when_its_table_is_removed_meanwhile():
    world = world_of(hourly(), hourly("refunds"))
    asked = world.ask()
    world.apply(config_of(f"tables: [{{source: shop, {hourly()}}}]"))
    with pytest.raises(MeasureError, match="No result came for refunds"):
        world.wait(*asked)


def test_a_lane_holds_a_few_minutes_of_work_events_go_first_and_no_table_starves():
    world = world_of(*(hourly(f"t{n}") for n in range(400)), TRIGGERED, connections=3)
    put(world)
    world.tick()
    assert Counter(message.lane for message in world.messages).most_common()[0][1] == 90
    assert len({message.lane for message in world.messages}) == 3
    assert world.messages[0].body.table_key == current(world.store).config.tables[-1].key
    assert world.tick(minutes=1).started == 0
    world.pump()
    world.round(minutes=1)
    assert len({scan.table_key for scan in world.scans.values()}) == len(world.scans) == 401


def test_a_scan_keeps_the_configuration_that_it_began_with():
    world = world_of(hourly())
    world.tick()
    for number in range(3):
        world.apply(config_of(f"tables: [{{source: shop, {hourly(check=f'{{name: v{number}, metric: row_count}}')}}}]"))
    world.pump()
    world.round(hours=1)
    assert [it.results[0].check for it in world.verdicts()] == ["row_count", "v2"]


@pytest.mark.parametrize("queue", ["scans", "measurements", "verdicts"])
def test_a_message_lost_at_any_stage_is_made_good_and_the_table_is_measured_once(queue):
    world = world_of(hourly(check=FAILING))
    world.tick()
    while world.messages[0].queue != queue:
        world.deliver(world.messages[0])
    world.messages.clear()
    world.round(minutes=5)
    assert (world.connections, len(world.heard[HOOK]), world.leases()) == (1, 1, [])


@pytest.mark.parametrize(("queue", "culprit"), [("scans", "profiler"), ("measurements", "evaluator")])
def test_a_third_receive_is_an_error_of_that_table_alone(queue, culprit):
    world = world_of(hourly(), hourly("refunds"), connections=1)
    world.tick()
    if queue != "scans":
        world.pump("scans")
    world.messages[0].receives = 2
    world.pump()
    assert [(it.table, culprit in it.remarks) for it in world.anomalies()] == [("orders", True)]
    assert [it.results[0].outcome for it in world.verdicts()] == ["error", "pass"]


def test_a_statement_that_outlasts_many_lambdas_is_neither_poison_nor_overdue(monkeypatch):
    def still_running(*_):
        raise StillRunning

    world = world_of(hourly())
    with monkeypatch.context() as patch:
        patch.setattr(profile, "profile", still_running)
        for _ in range(8):
            world.round(minutes=15)
    world.round(minutes=1)
    assert (len(world.scans), world.anomalies(), world.verdicts()[0].results[0].outcome) == (1, [], "pass")


def test_a_scan_that_never_ends_is_an_anomaly_until_the_next_one_does():
    world = world_of(hourly(), hourly("refunds"))
    world.tick()
    stuck = world.messages[0].body
    for _ in range(13):
        world.messages = [message for message in world.messages if message.body != stuck]
        world.pump()
        world.tick(minutes=5)
    assert [(it.table, it.status, "overdue" in it.remarks) for it in world.anomalies()] == [("orders", "new", True)]
    world.pump()
    assert [it.status for it in world.anomalies()] == ["corrected"]


def test_a_dead_profiler_is_one_anomaly_for_the_source():
    world = world_of(*(hourly(f"t{n}") for n in range(20)))
    for _ in range(30):
        world.tick(minutes=5)
        world.pump("verdicts", "notices")
    assert [it.object_type for it in world.anomalies()] == ["source"]
    assert len(world.heard[HOOK]) == 1


def test_a_late_duplicate_of_an_overdue_report_does_not_undo_the_recovery():
    world = world_of(hourly())
    world.tick()
    world.messages.clear()
    world.tick(minutes=61)
    (report,) = world.messages
    world.pump()
    world.round(minutes=5)
    world.now += timedelta(minutes=1)
    world.handle(report)
    assert [it.status for it in world.anomalies()] == ["corrected"]


def test_scans_that_wait_behind_slow_ones_are_not_overdue():
    world = world_of(*(hourly(f"t{n}") for n in range(12)), connections=1)
    for _ in range(12):
        assert world.tick(minutes=14).overdue == 0
        world.deliver(world.ready()[0])
        world.pump("measurements", "verdicts", "notices")


def test_a_source_that_is_down_gets_only_probes_and_its_tables_catch_up():
    world = world_of(hourly(), hourly("refunds"), connections=1)
    world.source_is_down = True
    world.tick()
    while world.messages:
        world.deliver(world.messages[-1] if world.messages[-1].queue != "scans" else world.ready()[0])
    for _ in range(10):
        world.round(minutes=1)
    assert [table for table, _ in scanned(world)] == ["orders", "", ""]
    world.source_is_down = False
    world.round(minutes=1)
    world.round(minutes=1)
    assert [table for table, _ in scanned(world)][3:] == ["", "orders", "refunds"]


def test_a_caller_gets_a_real_attempt_at_a_source_that_was_down():
    world = world_of(hourly())
    world.source_is_down = True
    world.round()
    world.source_is_down = False
    assert world.wait(*world.ask())[0].results[0].outcome == "pass"


def test_globs_and_profiles_find_their_tables_in_the_listing():
    world = world_of(hourly("'re*'"), profile="{exclude: years}")
    world.round()
    world.round(minutes=1)
    checks = {it.table.table: len(it.results) for it in world.verdicts()}
    assert checks == {"": 0, "refunds": 1, "main": 2, "main.orders": 8, "main.refunds": 8}


def test_a_table_that_moves_under_a_glob_keeps_its_anomaly():
    world = world_of(hourly(check=FAILING))
    world.round()
    world.apply(config_of(f"tables: [{{source: shop, {hourly('ord*', FAILING)}}}]"))
    for _ in range(3):
        world.round(minutes=1)
    assert [it.status for it in world.anomalies()] == ["new"]


def test_a_removed_table_is_voided_once_its_last_scan_has_ended():
    world = world_of(hourly(check=FAILING))
    world.tick()
    world.apply(config_of(f"notify: {{webhook: '{HOOK}'}}"))
    world.round(minutes=1)
    world.round(minutes=1)
    assert [it.status for it in world.anomalies()] == ["void"]
    assert [notice.events[0].kind for notice in world.heard[HOOK]] == ["opened", "status_changed"]


@pytest.mark.parametrize(
    "timing", ["bucket: day", "bucket: week, delay: 3d", "bucket: day, anchor: data", "lookback: 2d, schedule: weekly"]
)
def test_a_backfill_in_jobs_equals_one_in_one_go_and_skips_empty_years(timing, monkeypatch):
    def backfilled():
        world = world_of(f"table: years, schedule: none, checks: [{{metric: row_count, {timing}, expect: iqr}}]")
        request, (table,) = world.ask(since=datetime(1950, 1, 1))
        (verdicts,) = world.wait(request, [table])
        assert not world.anomalies()
        jobs = sum(scan.request.job_id == request.job_id for scan in world.scans.values())
        points = read_points(world.store, table.key, table.checks, until=START - timedelta(days=1))
        return jobs, verdicts.results, points

    jobs, *in_jobs = backfilled()
    monkeypatch.setattr(backfill, "LONGEST", timedelta(days=36_500))
    assert (1, *in_jobs) == backfilled()
    assert 3 <= jobs <= 4 and in_jobs[0][0].time < datetime(2022, 6, 9, tzinfo=UTC)


def test_a_backfill_goes_on_without_its_caller_and_lets_schedules_through():
    world = world_of(hourly("years", "{metric: row_count, bucket: day, expect: none}"))
    world.round()
    world.ask(since=datetime(2022, 1, 1))
    world.pump()
    for _ in range(6):
        world.round(minutes=31)
    kinds = "".join("b" if it.scan.request.since else "s" for it in world.verdicts())
    assert kinds.startswith("sbsbsb") and not world.leases()
