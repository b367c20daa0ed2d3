"""Which stretches of time a check measures. Pure arithmetic on calendars and schedules."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rowbell.config.check import Check
from rowbell.config.schedule import Timetable
from rowbell.errors import MeasureError
from rowbell.messages import Place
from rowbell.model import TICK, Grain

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
DEFAULT_LOOKBACK = 2 * DAY
MOST_SPANS = 200_000


class Span(NamedTuple):
    """The rows from `start` up to but not including `end`, which make the point at `time`. None is no bound."""

    time: datetime
    start: datetime | None = None
    end: datetime | None = None


class Calendar(NamedTuple):
    grain: Grain
    zone: ZoneInfo
    week_start: str

    @classmethod
    def of(cls, check: Check) -> "Calendar":
        return cls(check.bucket or "day", check.zone, check.week_start)

    def floor(self, instant: datetime) -> datetime:
        """The start of the bucket in which the instant lies."""
        local = instant.astimezone(self.zone)
        if self.grain == "hour":
            return instant - timedelta(minutes=local.minute, seconds=local.second, microseconds=local.microsecond)
        day = local.date()
        if self.grain == "week":
            day -= DAY * ((day.weekday() + (self.week_start == "sunday")) % 7)
        elif self.grain == "month":
            day = day.replace(day=1)
        return datetime(day.year, day.month, day.day, tzinfo=self.zone).astimezone(UTC)

    def next(self, start: datetime) -> datetime:
        if self.grain == "hour":  # where clocks move by half an hour, so does the start of the hour
            following = self.floor(start + HOUR)
            return following if following >= start + HOUR else self.floor(start + 1.5 * HOUR)
        return self.floor(start + DAY * {"day": 1.5, "week": 7.5, "month": 32}[self.grain])


@lru_cache(maxsize=16)
def buckets(calendar: Calendar, after: datetime, anchor: datetime) -> tuple[Span, ...]:
    """The closed buckets that end later than `after`."""
    spans: list[Span] = []
    start = calendar.floor(after)
    while (end := calendar.next(start)) <= anchor:
        spans.append(Span(start, start, end))
        start = end
        _within_limit(len(spans))
    return tuple(spans)


def furthest_fill(check: Check) -> timedelta:
    return timedelta(weeks=10) if check.bucket == "hour" else timedelta(days=400)


def reported_after(check: Check, anchor: datetime) -> datetime:
    """Every scan reports the buckets that end later than this: those in its lookback, and the last one."""
    calendar = Calendar.of(check)
    return calendar.floor(min(anchor - (check.lookback or DEFAULT_LOOKBACK), calendar.floor(anchor) - TICK))


def missed_after(check: Check, at: datetime, anchor: datetime, place: Place) -> datetime | None:
    """Where the buckets begin that earlier scans missed, if any. A retry must not pass by leaving them out."""
    until = place.caught_up[1] if place.caught_up and place.caught_up[0] == at else place.reported_until
    missed = until and Calendar.of(check).floor(max(until, anchor - furthest_fill(check)))
    return missed if missed and missed < reported_after(check, anchor) else None


def fills_history(check: Check, place: Place) -> bool:
    return bool(check.bucket) and check.expect.uses_history and not place.filled


def filled_after(check: Check, anchor: datetime) -> datetime:
    """The start of the first bucket that lies wholly within reach of a first scan."""
    calendar = Calendar.of(check)
    return calendar.next(calendar.floor(anchor - furthest_fill(check) - TICK))


def lookback(check: Check, time: datetime, anchor: datetime) -> Span:
    """anchor - lookback < time <= anchor"""
    return Span(time, anchor - (check.lookback or DEFAULT_LOOKBACK) + TICK, anchor + TICK)


def scheduled_times(check: Check, since: datetime, until: datetime) -> list[datetime]:
    """When the check would have run. One with no schedule is taken to run daily."""
    timetable = check.timetable or Timetable.of("daily", check.timezone, check.delay)
    times = []
    for time in takewhile(lambda time: time <= until, timetable.after(since - TICK) if timetable else ()):
        times.append(time)
        _within_limit(len(times))
    return times


def layers(spans: Iterable[Span]) -> list[tuple[Span, ...]]:
    """Sorts overlapping windows into the fewest sets that one grouped statement each can measure."""
    found: list[list[Span]] = []
    for span in {span.start: span for span in spans}.values():
        # All are equally long, so the layer that was added to longest ago is the first to have room.
        layer = found.pop(0) if found and _ends_before(found[0][-1], span) else []
        layer.append(span)
        found.append(layer)
    return [tuple(layer) for layer in found]


def _ends_before(earlier: Span, later: Span) -> bool:
    return earlier.end is not None and later.start is not None and earlier.end <= later.start


def _within_limit(count: int) -> None:
    if count > MOST_SPANS:
        raise MeasureError(f"That is more than the limit of {MOST_SPANS:,} points in a series. Start later.")
