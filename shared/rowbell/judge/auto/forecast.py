"""Joins a series' rhythm, level and spread, as one window of its history shows them."""

from itertools import compress
from math import ceil, floor
from typing import NamedTuple

from rowbell.judge.auto.level import Level, Verdict
from rowbell.judge.auto.pace import Pace
from rowbell.judge.auto.rhythm import Rhythm
from rowbell.judge.auto.spread import Spread
from rowbell.judge.auto.totals import Total, is_running
from rowbell.model import Kind, Number


class History(NamedTuple):
    times: list[int]
    values: list[Number]
    verdicts: list[Verdict]

    def between(self, start: int, stop: int) -> "History":
        return History(self.times[start:stop], self.values[start:stop], self.verdicts[start:stop])


class Limits(NamedTuple):
    lower: Number
    upper: Number
    base: Number | None  # for a running total, the last one: the limits are then of its growth
    period: int  # of the rhythm that they follow, or 0
    monthly: bool
    shifted: int | None


class Forecast:
    def __init__(self, history: History, kind: Kind, width: float, pace: Pace) -> None:
        self._kind, self._total = kind, None
        if kind == "total" and is_running(history.times, history.values):
            self._total = Total(history.times, history.values[0])
            history = history.between(1, len(history.times))
        times, values, verdicts = self._steps(history)
        self._range = min(values), max(values)
        self._spread = spread = Spread(kind, values, width, pace.temper)
        self._rhythm = rhythm = Rhythm(times, values, pace.slot, spread.relative)
        # Margins come from the errors of following the level, which takes margins to tell incidents by.
        spread.guess(values, rhythm.past, rhythm.levels)
        self._level = Level(rhythm.start, rhythm.drift, spread, pace)
        self._level.follow(zip(times, values, rhythm.past, verdicts, strict=True))
        spread.learn(self._level.seen)

    def follow(self, history: History) -> None:
        """Takes points after the window. They move the level, but neither the rhythm nor the spread."""
        times, values, verdicts = self._steps(history)
        self._level.follow(zip(times, values, map(self._rhythm.shape, times), verdicts, strict=True))

    def limits(self, time: int, odd_day: bool) -> Limits:
        """`odd_day`: clocks change about now, so that a day's count may hold an hour more or less."""
        lower, upper, monthly = self._band(time, self._rhythm.candidates(time))
        if odd_day and self._kind in ("count", "total"):
            lower, upper = lower - abs(lower) / 24, upper + abs(upper) / 24
        shifted = self._level.shifted
        if total := self._total:
            if not total.is_on_time(time):
                lower, upper = total.off_time(time, lower, *self._band(time, self._rhythm.extremes())[:2])
            if lower <= 0 <= upper:  # it need not move at all, so it is nearly a constant, with a constant's leeway
                lower, upper = lower - abs(total.last) / 1000, upper + abs(total.last) / 1000
            loss, until = total.loss() if self._spread.relative else (0, 0)
            if loss:  # the rows may come back, with all that was added meanwhile, and for some days they must
                upper = max(upper, 2 * loss + abs(total.last))
                lower, shifted = (loss, None) if time <= until else (lower, max(until, shifted or 0))
        elif self._kind == "rate" and self._range[0] >= 0 and self._range[1] <= 100:
            lower, upper = max(lower, 0), min(upper, 100)
        elif self._spread.whole and self._range[0] >= 0:
            lower = max(lower, 0)
        if self._spread.whole and upper - lower < 2**53 and ceil(lower) <= floor(upper):
            lower, upper = ceil(lower), floor(upper)
        return Limits(lower, upper, total.last if total else None, self._rhythm.period, monthly, shifted)

    def _band(self, time: int, shapes: list[float]) -> tuple[float, float, bool]:
        lowers, uppers, monthly = zip(*[self._level.band(time, shape) for shape in shapes], strict=True)
        return min(lowers), max(uppers), any(monthly)

    def _steps(self, history: History) -> tuple[list[int], list[float], list[Verdict]]:
        """What is learned from each point: its value, or a running total's growth."""
        times, values, verdicts = history
        if not self._total:
            return times, list(map(float, values)), verdicts
        growths = self._total.growths(times, values)
        kept = [growth is not None for growth in growths]
        return (
            [*compress(times, kept)],
            [growth for growth in growths if growth is not None],
            [*compress(verdicts, kept)],
        )
