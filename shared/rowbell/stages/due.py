"""Which scan a table should have next. This reads and writes nothing."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from rowbell.config.schedule import Timetable
from rowbell.messages import Request
from rowbell.store.applied import Target
from rowbell.store.turns import Turn

ASKED, TRIGGERED, SCHEDULED, BACKFILL = range(4)
NEVER = datetime.min.replace(tzinfo=UTC)
BETWEEN_PROBES = timedelta(minutes=5)


class Due(NamedTuple):
    urgency: int
    request: Request
    triggered: bool = False  # it answers the events so far
    scheduled_until: datetime | None = None  # it answers the schedules up to this time


def due(target: Target, turn: Turn, now: datetime, job_id: str, source_is_down: bool) -> Due | None:
    scans = [request for request in turn.asked if request.since is None]
    if scans:
        request = scans[0] if scans[0].pinned else replace(scans[0], at=now)
        return Due(ASKED, request, turn.triggered, now) if is_plain(request) else Due(ASKED, request)
    if target.outline.object_type == "source":
        return _listing(target, turn, now, job_id, source_is_down)
    if not source_is_down:
        if turn.triggered:
            return Due(TRIGGERED, Request(job_id=job_id, at=now), True, now)
        if scheduled := _scheduled(target, turn, now, job_id):
            return scheduled
    return Due(BACKFILL, turn.asked[0]) if turn.asked else None


def is_plain(request: Request) -> bool:
    """Whether it runs every check, now, as configured. Such a scan answers events and schedules too."""
    return request == Request(job_id=request.job_id, at=request.at, executed_by=request.executed_by)


def _listing(target: Target, turn: Turn, now: datetime, job_id: str, source_is_down: bool) -> Due | None:
    """One scan of the source itself both lists its tables and shows whether it answers."""
    rested = turn.last is None or now - turn.last.time >= BETWEEN_PROBES
    if turn.triggered or (rested and (source_is_down or _scheduled(target, turn, now, job_id))):
        return Due(TRIGGERED, Request(job_id=job_id, at=now), turn.triggered, now)
    return None


def _scheduled(target: Target, turn: Turn, now: datetime, job_id: str) -> Due | None:
    """Only a timetable's latest time counts, so all that were missed run once. A new table does not wait for one."""
    if turn.scheduled_until is None:
        times = dict.fromkeys(target.timetables, now)
    else:
        latest = {timetable: _latest(timetable, now) for timetable in target.timetables}
        times = {timetable: time for timetable, time in latest.items() if time > turn.scheduled_until}
    if not times:
        return None
    at = min(times.values())
    timetables = tuple(sorted(timetable for timetable, time in times.items() if time == at))
    return Due(SCHEDULED, Request(job_id=job_id, at=at, timetables=timetables), False, at)


@lru_cache(maxsize=1000)
def _latest(timetable: Timetable, now: datetime) -> datetime:
    return timetable.latest(now) or NEVER
