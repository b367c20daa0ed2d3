"""How a table's rows arrive: how often, and how late."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil

from sqlglot import exp

from rowbell.config.check import TimeColumn
from rowbell.measure import windows
from rowbell.measure.windows import DAY, HOUR, Calendar
from rowbell.model import TICK, Grain
from rowbell.suggest.portion import Portion, check_of

RECENT, HISTORY = 35 * DAY, 400 * DAY
# A grain suits if this much of its buckets has rows. Working days alone, less some holidays, are still daily.
GRAINS: dict[Grain, tuple[timedelta, float]] = {"day": (DAY, 0.55), "week": (7 * DAY, 0.75), "month": (28 * DAY, 0.75)}
LATEST_STREAM, IN_TRANSIT = 2 * HOUR, HOUR / 6


@dataclass(frozen=True)
class Arrival:
    time: TimeColumn
    grain: Grain | None  # None if rows come too seldom for buckets
    times: list[datetime]  # the newest in each recent hour or day with rows
    now: datetime

    @property
    def newest(self) -> datetime:
        return self.times[-1]

    @property
    def lag(self) -> timedelta:
        return self.now - self.newest

    @property
    def gaps(self) -> list[timedelta]:
        return [later - earlier for earlier, later in pairwise(self.times)] or [DAY]

    @property
    def ended(self) -> bool:
        return self.lag > 3 * max(self.gaps) + 7 * DAY

    @property
    def streams(self) -> bool:
        """Whether the newest row is as young as it would usually be if each row arrived at once."""
        hours = [later.replace(minute=0, second=0, microsecond=0) - earlier for earlier, later in pairwise(self.times)]
        usual = min(1.5 * _middle(hours or [HOUR]) + IN_TRANSIT, LATEST_STREAM)
        return self.lag <= usual and self.newest.date() == self.now.date()

    @property
    def delay(self) -> timedelta:
        """One look shows only that a load has come by now, not when, so that is how long a scan waits."""
        lag = self.lag
        if self.grain and _middle(self.gaps) >= 0.9 * GRAINS[self.grain][0]:  # one time stands for its bucket
            calendar = Calendar.of(check_of("row_count", bucket=self.grain))
            lag = self.now - calendar.next(calendar.floor(self.newest))
        elif not self.streams:  # the load that brought today's first rows may be the one that completed yesterday
            lag = max(lag, self.now - self.now.replace(hour=0, minute=0, second=0, microsecond=0))
        return HOUR * max(ceil(lag / HOUR), 1)

    @property
    def stalest(self) -> int:
        """Hours. Rows that lag are taken to be loaded daily, so the newest may grow a day older than it is now."""
        wait = max(*self.gaps, HOUR if self.streams else DAY)
        return ceil(1.1 * ((self.lag + wait) / HOUR)) + 1


def arrival(table: Portion, time: TimeColumn) -> Arrival | None:
    """None if no row lies in the past."""
    check = check_of("row_count", time=time)
    if (newest := table.extreme(check, exp.Max, None, table.now + TICK)) is None:
        return None

    def times(grain: Grain, reach: timedelta) -> list[datetime]:
        calendar = Calendar.of(check.but(bucket=grain))
        *spans, _ = windows.buckets(calendar, newest - reach, calendar.next(calendar.floor(newest)))
        cells = table.extremes(check, exp.Max, tuple(spans))
        return sorted([newest, *(cell.value for groups in cells.values() for cell in groups.values())])

    recent = times("hour" if table.axis(time).has_hours else "day", RECENT)
    if len({each.date() for each in recent}) >= GRAINS["day"][1] * RECENT.days:
        return Arrival(time, "day", recent, table.now)
    history = times("day", HISTORY)
    grain = next((grain for grain in GRAINS if _suits(grain, history)), None)
    return Arrival(time, grain, recent if grain == "day" else history, table.now)


def _middle(lengths: list[timedelta]) -> timedelta:
    return sorted(lengths)[len(lengths) // 2]


def _suits(grain: Grain, times: list[datetime]) -> bool:
    calendar = Calendar.of(check_of("row_count", bucket=grain))
    every = windows.buckets(calendar, times[0], calendar.next(calendar.floor(times[-1])))
    return len({calendar.floor(time) for time in times}) >= GRAINS[grain][1] * len(every)
