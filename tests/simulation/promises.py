"""What must hold once a storm has passed."""

from collections import Counter, defaultdict
from datetime import timedelta

from rowbell.model import group_key
from rowbell.notify.notice import Destination
from rowbell.store.anomalies import OUTBOX
from rowbell.store.applied import current
from rowbell.store.claims import MEASUREMENTS
from rowbell.store.history import read_points
from rowbell.store.notices import DELIVERIES, FAILED
from tests.simulation.faults import DEAD, FLAKY, STEADY
from tests.simulation.world import START

HOUR = timedelta(hours=1)


def nothing_is_left_over(world):
    assert not world.leases() and not world.messages
    assert not any(world.store.query(OUTBOX)) and not any(world.store.query(DELIVERIES))


def each_scan_has_one_point_per_series(world):
    told, stored = {}, _points(world)
    for verdicts in (verdicts for verdicts in world.verdicts() if not verdicts.trouble):
        measured = MEASUREMENTS.get(world.store, verdicts.scan).series
        readings = {(it.check, group_key(it.group), time): value for it in measured for time, value, *_ in it.readings}
        results = [((it.check, group_key(it.group), it.time), it.value) for it in verdicts.results]
        assert sorted(results) == sorted(readings.items())
        assert {check for check, _, _ in readings} == {check.name for check in verdicts.table.checks}
        told |= readings
    assert told.items() <= stored.items()

    hours = [time for check, group, time in stored if (check, group) == ("hourly rows", '["south"]')]
    assert hours == [hours[0] + n * HOUR for n in range(len(hours))] and hours[-1] > world.now - 3 * HOUR


def each_schedule_is_answered_once(world):
    """A scan that gives its lease back while a duplicate of it measures is rightly run again, so outages are apart."""
    requests = [(verdicts.table.key, verdicts.scan.request) for verdicts in world.verdicts()]
    scheduled = Counter((key, request.at) for key, request in requests if request.timetables)
    assert max(scheduled.values()) == 1 or any(verdicts.trouble for verdicts in world.verdicts())


def a_cursor_skips_no_row(world):
    """It counts none twice either, unless a scan was given up halfway."""
    points = {time: value for (check, _, time), value in _points(world).items() if check == "new rows"}
    first = START.replace(day=1, minute=0)
    rows = 2 * ((max(points) - first) // timedelta(minutes=10) + 1) - 6
    given_up = any(anomaly.cause == "trouble" for anomaly in world.anomalies())
    assert sum(points.values()) >= rows if given_up else sum(points.values()) == rows


def each_failure_has_one_anomaly(world):
    anomalies = defaultdict(list)
    for anomaly in sorted(world.anomalies(), key=lambda anomaly: (anomaly.detected_at, anomaly.is_open)):
        anomalies[anomaly.table, anomaly.check, group_key(anomaly.group)].append(anomaly)
    for same in anomalies.values():
        # A second is opened only once the first has been closed.
        closings = sum(entry.what.endswith(("corrected", "allowed")) for it in same for entry in it.timeline)
        assert sum(anomaly.is_open for anomaly in same) <= 1 and len(same) <= 1 + closings

    failing = defaultdict(set)
    for verdicts in world.verdicts():
        for result in (result for result in verdicts.results if result.outcome == "fail"):
            failing[verdicts.table.table, result.check, group_key(result.group)].add(result.time)
    troubles = [anomaly for anomaly in world.anomalies() if anomaly.cause == "trouble"]
    overdue = any("overdue" in entry.note + anomaly.remarks for anomaly in troubles for entry in anomaly.timeline)
    assert not any(anomaly.is_open and anomaly.updated_by == "rowbell" for anomaly in troubles)
    assert {series for series, same in anomalies.items() if same[0].cause == "failure"} <= failing.keys()
    for series, times in failing.items():
        # The verdicts of a scan that was given up may come after a later scan's, and are then ignored.
        assert anomalies[series] or overdue
        if anomalies[series] and not overdue and not any(_closed_by_a_person(it) for it in anomalies[series]):
            assert [anomaly.occurrences for anomaly in anomalies[series]] == [len(times)]


def each_command_is_applied_once(world):
    notes = Counter(entry.note for anomaly in world.anomalies() for entry in anomaly.timeline)
    assert all(notes[command.note] == 1 for command in world.commands if command)


def each_notice_arrives_or_shows_as_failed(world):
    def events(notices):
        """Each under the ids of the notices that held it."""
        found = defaultdict(set)
        for notice in notices:
            for event in notice.events:
                found[event.anomaly.id, event.anomaly.version, event.kind].add(notice.id)
        return found

    failed = [stored.value for stored in world.store.query(FAILED)]
    assert {delivery.destination for delivery in failed} == {Destination("webhook", DEAD, "").key}
    # The timeline is written with each change, so it says what had to be told.
    due = {
        (anomaly.id, n + 1)
        for anomaly in world.anomalies()
        for n, it in enumerate(anomaly.timeline)
        if it.what != "noted"
    }
    for notices in (world.heard[STEADY], world.heard[FLAKY], [delivery.notice for delivery in failed]):
        told = events(notices)
        assert {(anomaly, version) for anomaly, version, _ in told} == due
        assert all(len(ids) == 1 for ids in told.values())


PROMISES = (
    nothing_is_left_over,
    each_scan_has_one_point_per_series,
    each_schedule_is_answered_once,
    a_cursor_skips_no_row,
    each_failure_has_one_anomaly,
    each_command_is_applied_once,
    each_notice_arrives_or_shows_as_failed,
)


def check(world):
    for promise in PROMISES:
        promise(world)


def _closed_by_a_person(anomaly):
    return any(entry.by == "bo" and entry.what.endswith(("corrected", "allowed")) for entry in anomaly.timeline)


def _points(world):
    return {
        (check, group, point.time): point.value
        for table in current(world.store).config.tables
        for check, groups in read_points(world.store, table.key, table.checks).items()
        for group, points in groups.items()
        for point in points
    }
