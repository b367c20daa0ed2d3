"""`expect: auto`: a band learned from the earlier points of a series. docs/learned-bands.md explains the method."""

from bisect import bisect_left, bisect_right
from datetime import datetime, timedelta
from math import inf, isfinite
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rowbell.judge.auto.forecast import Forecast, History, Limits
from rowbell.judge.auto.pace import DAY, HOUR, MINUTE, WEEK, Pace, pace_of, spacing_of
from rowbell.model import Kind, Point, Side, Width, number_text

WIDTHS: dict[Width, float] = {"narrow": 0.7, "medium": 1.0, "wide": 1.5, "extra_wide": 2.25}
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
FEWEST_POINTS = 6
SHORTEST_SPAN = 2 * WEEK - 12 * HOUR  # each day of the week has been seen twice


class Learned(NamedTuple):
    """`lower <= value <= upper` passes. A side that the check leaves open is None."""

    lower: float | None
    upper: float | None
    reason: str
    shifted: datetime | None = None  # the last point that failed in a shift which has become the new normal


def reach(spacing: timedelta) -> timedelta:
    """How far back points are of use, for a series whose points are about this far apart."""
    pace = pace_of(spacing.total_seconds())
    return timedelta(seconds=pace.window + pace.refit + HOUR)  # the hour is for a change of clocks


class Learner:
    """Takes the points of one series, oldest first, and says where the next one should lie.

    The window of history moves on at fixed times, a day or a week apart, and not with each point. So a replay fits
    seldom, and still gives the very bands that a new learner would give from the points within `reach`.
    """

    def __init__(self, *, kind: Kind, width: Width, side: Side, zone: ZoneInfo) -> None:
        self._kind, self._width, self._side, self._zone = kind, WIDTHS[width], side, zone
        self._history = History([], [], [])
        self._moments: list[datetime] = []  # the times of its points, as they were given
        self._fitted: tuple[tuple[int, int, Pace], Forecast] | None = None
        self._followed, self._offset, self._offset_until = 0, 0, -inf

    def add(self, point: Point, *, voided: bool = False) -> None:
        """`voided`: a person called its alert a false alarm."""
        if (value := point.value) is None:
            return
        history, moment = self._history, point.time
        times, time = history.times, int(moment.timestamp())
        if time >= self._offset_until:  # asking the zone about each point would be a tenth of a scan's work
            self._offset = _offset(time, self._zone)
            self._offset_until = time + DAY if _offset(time + DAY, self._zone) == self._offset else time
        time += self._offset
        times.append(time if not times or time > times[-1] else times[-1])  # clocks go back once a year
        history.values.append(value)
        history.verdicts.append("void" if voided else point.outcome)
        self._moments.append(moment)

    def band(self, time: datetime) -> Learned | None:
        """None is `learning`."""
        times = self._history.times
        if len(times) < FEWEST_POINTS:
            return None
        stamp, zone = int(time.timestamp()), self._zone
        now, pace = max(stamp + _offset(stamp, zone), times[-1]), pace_of(spacing_of(times[-20:]))
        if not (forecast := self._forecast(now, pace)):
            return None
        limits = forecast.limits(
            now, pace.slot == DAY and _offset(stamp - DAY, zone) != _offset(stamp + DAY + HOUR, zone)
        )
        lower, upper = limits.lower + (limits.base or 0), limits.upper + (limits.base or 0)
        if not (isfinite(lower) and isfinite(upper)):
            return None
        return Learned(
            None if self._side == "upper" else lower,
            None if self._side == "lower" else upper,
            self._reason(limits, time.astimezone(zone), pace),
            self._moments[bisect_right(times, limits.shifted) - 1] if limits.shifted else None,
        )

    def _forecast(self, now: int, pace: Pace) -> Forecast | None:
        times = self._history.times
        edge = now - now % pace.refit
        start, stop, end = bisect_left(times, edge - pace.window), bisect_left(times, edge), len(times)
        shortest = min(SHORTEST_SPAN, pace.window - DAY)
        if end - start < FEWEST_POINTS or now - times[start] < shortest:
            return None
        if stop - start < 28:  # a young series cannot spare its latest points
            stop = end
        if now - times[start] < 4 * WEEK:  # nor outvote an incident, so its fit ends before the first
            judged = bisect_left(times, times[start] + shortest, start + FEWEST_POINTS)
            if "fail" in (verdicts := self._history.verdicts[judged:stop]):
                stop = judged + verdicts.index("fail")
        if not self._fitted or self._fitted[0] != (start, stop, pace):
            forecast = Forecast(self._history.between(start, stop), self._kind, self._width, pace)
            self._fitted, self._followed = ((start, stop, pace), forecast), stop
        self._fitted[1].follow(self._history.between(self._followed, end))
        self._followed = end
        return self._fitted[1]

    def _reason(self, limits: Limits, local: datetime, pace: Pace) -> str:
        lower, upper = number_text(limits.lower, 4), number_text(limits.upper, 4)
        if self._side != "both":
            amount = f"at most {upper}" if self._side == "upper" else f"at least {lower}"
        else:
            amount = lower if lower == upper else f"{lower} to {upper}"
        if limits.base is not None:
            amount = f"{'grows' if limits.lower >= 0 else 'changes'} by {amount}"
        hour = f" at {local.hour:02}:{local.minute:02}" if limits.period and pace.slot < DAY else ""
        weekday = f" on a {WEEKDAYS[local.weekday()]}" if limits.period == WEEK else ""
        return f"usually {amount}{hour}{' on this day of the month' if limits.monthly else weekday}"


def _offset(stamp: int, zone: ZoneInfo) -> int:
    """What turns a Unix time into seconds on the local clock, by which a day has 24 hours and is a date's ordinal."""
    local = datetime.fromtimestamp(stamp, zone)
    return local.toordinal() * DAY + local.hour * HOUR + local.minute * MINUTE + local.second - stamp
