"""The evaluator: judges each reading against its series' history, and stores the points."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.judge.calendar import oddity
from rowbell.judge.series import Judge, Judgement, Need, need
from rowbell.messages import Measurements, Reading, Series, Verdicts
from rowbell.model import TICK, Clock, Point, Result, group_key
from rowbell.store import history
from rowbell.store.anomalies import TRIAGE
from rowbell.store.backend import Conflict
from rowbell.store.history import Page, Row
from rowbell.store.store import Shelf, Store, Stored
from rowbell.store.tables import PROGRESS, TABLES

Said = dict[tuple[str, datetime], str]  # the status that a person gave each failing point of each series


@dataclass
class Case:
    """A series to judge."""

    check: Check
    series: Series
    key: str
    need: Need | None  # None if it has no use for history, or has none
    earlier: list[Point] = field(default_factory=list)  # newest first
    found: int = 0  # of need.points


def evaluate(measurements: Measurements, retention: timedelta, store: Store, clock: Clock) -> Verdicts:
    """Running it twice stores the same points. A dry run stores none."""
    scan, table, trouble = measurements.scan, measurements.table, measurements.trouble
    checks = {check.name: check for check in scan.request.checks(table)}
    results: list[Result] = []
    if trouble:
        names = list(checks) or ["profile" if table.profile else "list of tables"]
        results = [Result(name, {}, scan.request.at, None, None, None, "error", trouble.message) for name in names]
    elif measurements.series:
        results = _Evaluation(measurements, store, clock() + retention).run(checks)
    if not trouble and not scan.request.dry_run and table.object_type != "source":
        _keep(measurements, store)
    return Verdicts(
        scan=scan,
        table=table,
        measured_at=measurements.measured_at,
        results=results,
        trouble=trouble,
        statements=measurements.statements,
        explanations=measurements.explanations,
    )


def _keep(measurements: Measurements, store: Store) -> None:
    """Cursors move only now that their points are stored, and only from the place that the scan read."""
    table = measurements.table
    store.update(TABLES, table.key, lambda _: table)
    if measurements.progress:
        stored = store.get(PROGRESS, table.key)
        if (stored.version if stored else None) == measurements.progress_read:
            with suppress(Conflict):
                store.commit(PROGRESS.put(table.key, measurements.progress, over=stored))


class _Evaluation:
    def __init__(self, measurements: Measurements, store: Store, expires: datetime) -> None:
        self.measurements, self.store, self.expires = measurements, store, expires
        self.table: Table = measurements.table
        self.request = request = measurements.scan.request
        self.now = request.at if request.pinned else measurements.measured_at

    @cached_property
    def said(self) -> Said:
        """Read only once a failing point is met, so that old triage costs a scan nothing."""
        triaged = (stored.value for stored in self.store.query(TRIAGE.within(self.table.key)))
        return {(each.series, time): each.status for each in triaged for time in each.times}

    def run(self, checks: dict[str, Check]) -> list[Result]:
        shelves = {name: history.shelf_of(self.table.key, check) for name, check in checks.items()}
        needs: dict[tuple[str, datetime], Need] = {}
        by_shelf: dict[Shelf[Page], list[Case]] = defaultdict(list)
        for series in self.measurements.series:
            check, start = checks[series.check], series.readings[0].time
            if (remembers := check.expect.uses_history and series.first) and (check.name, start) not in needs:
                needs[check.name, start] = need(check, start)
            case = Case(
                check, series, check.key + group_key(series.group), needs[check.name, start] if remembers else None
            )
            by_shelf[shelves[series.check]].append(case)

        results: dict[str, list[Result]] = {name: [] for name in checks}
        for shelf, cases in by_shelf.items():
            read = self._read(shelf, cases)
            rows: dict[datetime, dict[str, Row]] = defaultdict(dict)
            for case in cases:
                results[case.check.name] += self._judge(case, rows)
            if not self.request.dry_run:
                history.write_points(self.store, shelf, rows, read, self.measurements.scan.sequence, self.expires)
        return [result for some in results.values() for result in some]

    def _read(self, shelf: Shelf[Page], cases: list[Case]) -> dict[str, Stored[Page]]:
        """Reads as far back as the cases need and no further. Gives the pages that the new points may fall on."""
        start = min(case.series.readings[0].time for case in cases)
        until = max(case.series.readings[-1].time for case in cases)
        wanting = [case for case in cases if case.need]
        since = min([start, *(max(case.need.since, case.series.first or start) for case in wanting if case.need)])
        touched = {}
        for stored in history.pages(self.store, shelf, since, until):
            if self._hand_out(stored, wanting) >= start:
                touched[stored.key] = stored
        if wanting := [case for case in wanting if _short(case, since)]:
            oldest = min(case.series.first or since for case in wanting)
            page = max(case.need.points - case.found for case in wanting if case.need) + 1
            for stored in history.pages(self.store, shelf, oldest, since - TICK, page):
                time = self._hand_out(stored, wanting)
                if not (wanting := [case for case in wanting if _short(case, time)]):
                    break
        return touched

    def _hand_out(self, stored: Stored[Page], cases: list[Case]) -> datetime:
        time, rows = history.key_time(stored.key), stored.value.rows
        for case in cases:
            row, wanted = rows.get(case.key), case.need
            if row and row[0] is not None and wanted and (time >= wanted.since or case.found < wanted.points):
                case.earlier.append(point := history.point_of(time, row))
                if wanted.points and time <= wanted.since and time < case.series.readings[0].time:
                    doubted = point.outcome == "fail" and (wanted.passed or (case.key, time) in self.said)
                    case.found += not doubted and not oddity(self.table, case.check, time)
        return time

    def _judge(self, case: Case, rows: dict[datetime, dict[str, Row]]) -> Iterator[Result]:
        check, series, key, earlier = case.check, case.series, case.key, case.earlier
        judge, remembers, backfill = Judge(check), check.expect.uses_history, self.request.since is not None
        plain = not (remembers and (self.table.calendar or self.table.holidays))

        def remember(point: Point) -> None:
            if plain or not oddity(self.table, check, point.time):
                judge.remember(point, self.said.get((key, point.time)) if point.outcome == "fail" else None)

        for reading in series.readings:
            time = reading.time
            while earlier and earlier[-1].time < time:
                remember(earlier.pop())
            replaced = earlier.pop() if earlier and earlier[-1].time == time else None
            judged = self._judgement(judge, reading, None if plain else oddity(self.table, check, time))
            point = Point(time, reading.value, judged.lower, judged.upper, judged.outcome, backfill or reading.filled)
            if remembers:
                remember(replaced if replaced and reading.filled and not replaced.filled else point)
            if series.stored:
                rows[time][key] = history.row_of(point)
            if not reading.filled:
                message = f"{reading.note}. {judged.message}" if reading.note and judged.message else None
                message = message or reading.note or judged.message
                yield Result(check.name, series.group, *point[:5], message, judged.shifted)

    def _judgement(self, judge: Judge, reading: Reading, excuse: str | None) -> Judgement:
        if reading.failed:
            return Judgement("error")
        if reading.value is None:
            return Judgement("no_data", message="There is nothing to compute the number from")
        return Judgement("recorded", message=excuse) if excuse else judge.judge(reading.time, reading.value, self.now)


def _short(case: Case, reached: datetime) -> bool:
    """Whether it needs more points than it has, and older ones may exist."""
    return bool(case.need and case.found < case.need.points and case.series.first and case.series.first < reached)
