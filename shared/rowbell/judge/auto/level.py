"""Follows a series' level from point to point, without following its incidents."""

from collections.abc import Iterable
from typing import NamedTuple

from rowbell.judge.auto.months import Spikes
from rowbell.judge.auto.pace import DAY, WEEK, Pace
from rowbell.judge.auto.rhythm import middle
from rowbell.judge.auto.spread import BUSY, Spread

FOLLOW = 0.15  # how much of each error moves the level
CARRY = 0.75  # how much of the latest error may come again
GRAVE_HOLD = 6 * DAY  # how long a grave shift must last to become the new normal
EMPTY_HOLD = 2 * WEEK  # and a fall to zero
OLD_LEVEL_PASSES = WEEK  # after a shift
VOIDED_PASSES = 4 * WEEK
LW = 0.2


class Stray(NamedTuple):
    """A point outside the band."""

    time: int
    value: float
    shape: float
    voided: bool


class Band(NamedTuple):
    lower: float
    upper: float
    monthly: bool  # a monthly spike is part of it


class Level:
    def __init__(self, start: float, spread: Spread, pace: Pace) -> None:
        self._spread, self._pace, self._relative = spread, pace, spread.relative
        self._level = max(start, 0.0) if self._relative else start
        self._lead = 0.0  # how far the latest points ran ahead of the level
        self._run: list[Stray] = []  # the incident that is going on
        self._shift: tuple[float, float] | None = None  # from which level to which
        self._also: list[Stray] = []  # other values that pass, each until its time
        self._spikes = Spikes(self._relative)
        self.seen: list[tuple[float, float, float]] = []  # (value, expected, level), with one point for an incident

    @property
    def adapted(self) -> bool:
        return self._shift is not None

    def band(self, time: int, shape: float) -> Band:
        usual = self._at(self._level, shape)
        heights, due = self._spikes.heights(time, usual)
        edges = [] if due and self._pace.slot == DAY else [*self._around(shape)]
        others = [
            self._at(self._level_of([other]), shape) if other.shape or not self._relative else other.value
            for other in self._also
            if time < other.time and not (self._relative and shape and not other.shape)
        ]
        for expected in heights + others:
            below, above = self._spread.margins(expected, self._level)
            edges += [expected - below, expected + above]
        return Band(min(edges), max(edges), bool(heights))

    def follow(self, points: Iterable[tuple[int, float, float, bool]]) -> None:
        """Takes (time, value, shape, voided), oldest first. A scan spends most of its time in this loop."""
        relative, spread, see = self._relative, self._spread, self.seen.append
        calm, quiet, pad = spread.calm, spread.quiet, spread.pad
        for time, value, shape, voided in points:
            level = self._level
            if relative:
                usual = level * shape
                limit = calm * (usual + quiet * level + pad)
            else:
                usual, limit = level + shape, calm
            pull = error = value - usual
            if self._run or voided or not -limit <= error <= limit or (usual and not value):
                if not self._admits(Stray(time, value, shape, voided), usual):
                    continue
                limit = 1.5 * max(limit, spread.least(usual) / 3)
                pull = max(-limit, min(error, limit))
            if not relative:
                see((value, usual, level))
                self._level += FOLLOW * pull
                self._lead = CARRY * (error - FOLLOW * pull)
            elif shape:  # a slot that is always empty says nothing about the level or the noise
                see((value, usual, level))
                move = FOLLOW * (pull / shape if shape > 1 else pull)  # and a quiet one says little
                self._level = level + move if move > -level else 0.0
                self._lead = CARRY * (error + LW * self._lead) / (shape + LW) - move
            if self._shift and not self._is_shifted(self._level, 1 / 2):
                self._shift = None

    def _admits(self, point: Stray, usual: float) -> bool:
        """Whether a doubtful point is a normal one. If not, it is counted towards a monthly spike or a shift."""
        lower, upper = self._around(point.shape)
        inside = lower <= point.value <= upper
        if point.voided:
            self._also.append(point._replace(time=point.time + VOIDED_PASSES))
        if point.value > upper and self._is_monthly(point, usual):
            return False
        if self._run and not self._continues_run(point, usual, inside):
            self._run = []
        if inside and not self._run:
            return True
        if not self._run:
            self.seen.append((point.value, usual, self._level))
        self._run.append(point)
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
        fell = first.value < self._at(self._level, first.shape)
        if not inside:
            return fell == (point.value < usual)
        # A night or a weekend may be too quiet to show an outage, which is not the same as ending it.
        too_quiet = self._relative and (point.shape < 1 / 2 or (self._spread.whole and usual < BUSY))
        return fell and too_quiet and point.value <= (usual + self._at(self._level_of([first]), point.shape)) / 2

    def _shift_if_lasting(self, usual: float) -> None:
        run, last = self._run, self._run[-1]
        if len(run) < 2 or (self._relative and not last.shape):
            return
        level = self._level_of(run[-3:])
        if self._shift and not self._is_shifted(level, 1 / 4):  # mended
            self._level, self._lead, self._run, self._shift = level, 0.0, [], None
            self._also = [other for other in self._also if other.voided]
            return
        if len(run) < self._pace.hold:
            return
        if not run[0].voided:
            now = self._at(level, last.shape)
            far = abs(now - usual) > 4 * max(self._spread.margins(usual, self._level))
            grave = far or not abs(usual) / 2 < abs(now) < abs(usual) * 2
            if last.time - run[0].time < (EMPTY_HOLD if now == 0 else GRAVE_HOLD if grave else 0):
                return
            self._shift = (self._shift[0] if self._shift else self._level, level)
        self._also.append(Stray(last.time + OLD_LEVEL_PASSES, usual, last.shape, False))
        self._level, self._lead, self._run = level, 0.0, []

    def _is_shifted(self, level: float, share: float) -> bool:
        before, after = self._shift or (level, level)
        return abs(level - before) > share * abs(after - before)

    def _around(self, shape: float) -> tuple[float, float]:
        """The band around two opinions: the level, and where the latest points were heading."""
        usual, recent = self._at(self._level, shape), self._at(self._level + self._lead, shape)
        low, high = (usual, recent) if usual < recent else (recent, usual)
        return low - self._spread.margins(low, self._level)[0], high + self._spread.margins(high, self._level)[1]

    def _at(self, level: float, shape: float) -> float:
        return max(level, 0.0) * shape if self._relative else level + shape

    def _level_of(self, strays: list[Stray]) -> float:
        if not self._relative:
            return middle([stray.value - stray.shape for stray in strays])
        return max(sum(stray.value for stray in strays) / (sum(stray.shape for stray in strays) or 1.0), 0.0)
