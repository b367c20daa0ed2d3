"""Follows a series' level from point to point, without following its incidents."""

from collections.abc import Iterable
from itertools import takewhile
from math import exp
from typing import Literal, NamedTuple

from rowbell.judge.auto.months import Spikes
from rowbell.judge.auto.pace import DAY, WEEK, Pace
from rowbell.judge.auto.rhythm import middle
from rowbell.judge.auto.spread import BUSY, Sample, Spread
from rowbell.model import Outcome

CARRY = 0.75  # how much of the latest error may come again
GRAVE = 1.5  # a shift by this factor is grave
GRAVE_HOLD = 6 * DAY  # how long a grave shift must last to become the new normal
EMPTY_HOLD = 2 * WEEK  # and a fall to zero
OLD_LEVEL_PASSES = WEEK  # after a shift
VOIDED_PASSES = 4 * WEEK

Verdict = Outcome | Literal["void"]  # what was made of a point at the time


class Stray(NamedTuple):
    """A point far from the level."""

    time: int
    value: float
    shape: float
    verdict: Verdict


class Shift(NamedTuple):
    """A change of level that raised an alert."""

    home: float
    away: float
    failed_until: int


class Band(NamedTuple):
    lower: float
    upper: float
    monthly: bool  # a monthly spike is part of it


class Level:
    def __init__(self, start: float, drift: float, spread: Spread, pace: Pace) -> None:
        self._spread, self._pace, self._relative = spread, pace, spread.relative
        self._level = max(start, 0.0) if self._relative else start
        self._times, self._plus = (exp(drift), 0.0) if self._relative else (1.0, drift)
        self._lead = 0.0  # how far the latest points ran ahead of the level
        self._run: list[Stray] = []  # the incident that is going on
        self._shifts: list[Shift] = []  # those that it has not come back from
        self._also: list[Stray] = []  # other values that pass, each until its time
        self._spikes = Spikes(self._relative)
        self.seen: list[Sample] = []  # with only the worst point of each incident

    @property
    def shifted(self) -> int | None:
        return self._shifts[-1].failed_until if self._shifts else None

    def band(self, time: int, shape: float) -> Band:
        heights, due = self._spikes.heights(time, self._at(self._level, shape))
        edges = [] if due and self._pace.slot == DAY else [*self._around(shape)]
        for expected in heights + [self._like(other, shape) for other in self._also if time < other.time]:
            below, above = self._spread.margins(expected, self._level)
            edges += [expected - below, expected + above]
        return Band(min(edges), max(edges), bool(heights))

    def follow(self, points: Iterable[tuple[int, float, float, Verdict]]) -> None:
        """Takes (time, value, shape, verdict), oldest first. A scan spends most of its time in this loop."""
        relative, spread, see, times, plus = self._relative, self._spread, self.seen.append, self._times, self._plus
        calm, quiet, pad, follow = spread.calm, spread.quiet, spread.pad, self._pace.temper.follow
        for time, value, shape, verdict in points:
            level = self._level
            usual = level * shape if relative else level + shape
            limit = calm * (usual + quiet * level + pad) if relative else calm
            pull = error = value - usual
            if self._run or not -limit <= error <= limit or (usual and not value) or verdict == "void":
                if not self._admits(Stray(time, value, shape, verdict), usual):
                    self._level = self._level * times + plus
                    continue
                limit = max(limit, spread.least(usual, limit) / 2)  # a near miss moves the level no further
                pull = max(-limit, min(error, limit))
            if not relative:
                see((value, usual, level))
                level += follow * pull
                self._lead = CARRY * (error - follow * pull)
            elif shape:  # a slot that is always empty says nothing about the level or the noise
                see((value, usual, level))
                move = follow * (pull / shape if shape > 1 else pull)  # and a quiet one says little
                level = level + move if move > -level else 0.0
                self._lead = CARRY * (error + self._lead / 5) / (shape + 1 / 5) - move
            self._level = level * times + plus
            if self._shifts:
                self._come_home(level)

    def _come_home(self, level: float) -> None:
        """Going back to before a shift undoes it, and those after it."""
        self._shifts = [*takewhile(lambda it: not _is_near(level, it.home, it.away, share=1 / 2), self._shifts)]

    def _admits(self, point: Stray, usual: float) -> bool:
        """Whether a doubtful point is a normal one. If not, it is counted towards a monthly spike or a shift."""
        lower, upper = self._around(point.shape)
        # The margins have changed since an old point was judged, but what was an incident then stays one.
        inside = lower <= point.value <= upper and point.verdict != "fail"
        if point.verdict == "void":
            self._also.append(point._replace(time=point.time + VOIDED_PASSES))
        if point.value > upper and self._is_monthly(point, usual):
            return False
        if self._run and not self._continues_run(point, usual, inside):
            self._run = []
        if inside and not self._run:
            return True
        if not self._run:
            self.seen.append((point.value, usual, self._level))
        elif abs(point.value - usual) > abs(self.seen[-1][0] - self.seen[-1][1]):
            self.seen[-1] = (point.value, usual, self._level)
        self._run.append(point)
        if len(self._run) > 1 and (point.shape or not self._relative):
            self._shift_if_lasting(usual)
        return False

    def _is_monthly(self, point: Stray, usual: float) -> bool:
        if self._pace.slot > DAY:
            return False
        heights, _ = self._spikes.heights(point.time, usual)
        self._spikes.note(point.time, point.value, usual)
        return bool(heights) and point.value <= max(heights) + self._spread.margins(max(heights), self._level)[1]

    def _continues_run(self, point: Stray, usual: float, inside: bool) -> bool:
        first = self._run[0]
        if not inside:
            return (first.value < self._at(self._level, first.shape)) == (point.value < usual)
        # A night may be too quiet to show an outage, and a long one may graze the band. Neither ends it.
        too_quiet = self._relative and (point.shape < 1 / 2 or (self._spread.whole and usual < BUSY))
        nearer = abs(point.value - self._like(first, point.shape)) <= abs(point.value - usual)
        return nearer and (too_quiet or len(self._run) >= self._pace.hold)

    def _shift_if_lasting(self, usual: float) -> None:
        run, last = self._run, self._run[-1]
        level = self._level_of(run[-3:])
        # Going back to where the series was before a shift, or before a slow sag, needs no proof.
        homes = [shift.home for shift in self._shifts] or [self._recent_level()]
        if any(_is_near(level, home, self._level, share=1 / 4) for home in homes):
            self._level, self._lead, self._run = level, 0.0, []
            self._come_home(level)
            self._also = [other for other in self._also if other.verdict == "void"]
            return
        if len(run) < self._pace.hold:
            return
        # A run that raised no alert when it was judged, or that a person has voided, is no incident.
        if run[0].verdict != "void" and (failed := [it.time for it in run if it.verdict in ("fail", "recorded")]):
            if last.time - run[0].time < self._hold(usual, self._at(level, last.shape)):
                return
            self._shifts.append(Shift(self._level, level, failed[-1]))
            self._also.append(Stray(last.time + OLD_LEVEL_PASSES, usual, last.shape, "pass"))
        if self._level < level / 10:  # the noise of so small a series says nothing about that of the new one
            self._also += [stray._replace(time=last.time + 3 * WEEK) for stray in _extremes(run)]
        self._level, self._lead, self._run = level, 0.0, []

    def _recent_level(self) -> float:
        """The median level over the last third of the window, from a few samples of it."""
        return middle([sample[2] for sample in self.seen[-len(self.seen) // 3 :: len(self.seen) // 30 + 1]])

    def _hold(self, usual: float, now: float) -> int:
        if now == 0:
            return EMPTY_HOLD
        far = abs(now - usual) > 4 * max(self._spread.margins(usual, self._level))
        return GRAVE_HOLD if far or not abs(usual) / GRAVE < abs(now) < abs(usual) * GRAVE else 0

    def _around(self, shape: float) -> tuple[float, float]:
        """The band around two opinions: the level, and where the latest points were heading."""
        level, margins = self._level, self._spread.margins
        low, high = sorted((self._at(level, shape), self._at(level + self._lead, shape)))
        return low - margins(low, level)[0], high + margins(high, level)[1]

    def _at(self, level: float, shape: float) -> float:
        return max(level, 0.0) * shape if self._relative else level + shape

    def _like(self, stray: Stray, shape: float) -> float:
        """What a slot of this shape would hold if the series were at the stray's level."""
        if self._relative and not stray.shape:  # a load in an empty slot is no level
            return self._at(self._level, shape) if shape else stray.value
        return self._at(self._level_of([stray]), shape)

    def _level_of(self, strays: list[Stray]) -> float:
        if not self._relative:
            return middle([stray.value - stray.shape for stray in strays])
        return max(sum(stray.value for stray in strays) / sum(stray.shape for stray in strays), 0.0)


def _is_near(level: float, home: float, away: float, *, share: float) -> bool:
    return abs(level - home) < share * abs(away - home)


def _extremes(run: list[Stray]) -> tuple[Stray, Stray]:
    return min(run, key=lambda stray: stray.value), max(run, key=lambda stray: stray.value)
