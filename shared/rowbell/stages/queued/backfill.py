"""Cuts a long backfill into jobs that each fit a Lambda. The tracker keeps the place from which the next goes on."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from sqlglot import exp

from rowbell.config.check import Check
from rowbell.config.table import Table
from rowbell.errors import MeasureError
from rowbell.measure.reader import Reader
from rowbell.measure.runner import Runner
from rowbell.messages import Progress, Request, Scan
from rowbell.model import Clock
from rowbell.sources.engines import Engines
from rowbell.store.store import Store
from rowbell.store.tables import PROGRESS

DAY = timedelta(days=1)
POINTS = 30_000  # in one job. Judging takes up to 5 ms for each
LONGEST = 366 * DAY
UNKNOWN_GROUPS = 100  # until a job has counted them


def next_job(scan: Scan, table: Table, engines: Engines, store: Store, clock: Clock) -> Request:
    """The request with an earlier `at`, if it is a backfill and all of it is too much.

    A replay stays whole: it stores nothing, so a second job would have no history to judge against.
    """
    request, checks = scan.request, scan.request.checks(table)
    if request.since is None or request.dry_run or not checks:
        return request
    span = _span(checks, store.value(PROGRESS, table.key) or Progress(), request.at)
    since = (request.since if request.since.tzinfo else request.since.replace(tzinfo=checks[0].zone)).astimezone(UTC)
    if request.at - since <= span:
        return request
    try:
        engine = engines[table.source]
        engine.begin(scan.id, engines.deadline)
        reader = Reader(Runner(engine), table.table, clock())
        # Starting at a row skips empty years. Ending at one leaves no bucket unclosed under `anchor: data`.
        start = _first_row(reader, checks, since, span, request.at)
        end = start and _first_row(reader, checks, start + span, span, request.at)
    except MeasureError:  # measuring will meet it again, and report it
        return request
    return replace(request, at=end or request.at)


def _span(checks: list[Check], progress: Progress, at: datetime) -> timedelta:
    points_a_day = 0
    for check in checks:
        known = len(place.series) if (place := progress.places.get(check.key)) else 0
        series = (known or min(check.max_groups, UNKNOWN_GROUPS)) if check.group_by else 1
        points_a_day += series * _points_a_day(check, at)
    # The next job starts a delay before this one's end, and must still get further.
    return max(DAY, min(LONGEST, DAY * POINTS / points_a_day)) + max(check.delay for check in checks)


def _points_a_day(check: Check, at: datetime) -> int:
    if check.bucket or not check.timetable:
        return 24 if check.bucket == "hour" else 1
    return max(1, sum(time <= at + DAY for time in islice(check.timetable.after(at), 24 * 60)))


def _first_row(reader: Reader, checks: list[Check], start: datetime, near: timedelta, end: datetime) -> datetime | None:
    """Looks nearby first, so that a table with rows all along is not read to its end for each job."""
    timed = {(check.time, check.partition): check for check in checks}.values()
    for after, before in ((start, min(start + near, end)), (start + near, end)):
        if after < before and (found := [time for it in timed if (time := reader.extreme(it, exp.Min, after, before))]):
            return min(found)
    return None
