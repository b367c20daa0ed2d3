"""How far a point may lie from what was expected of it."""

from bisect import bisect
from itertools import compress
from math import sqrt
from operator import add, eq, mul

from rowbell.judge.auto.pace import Temper
from rowbell.model import Kind

MARGIN = 3.5  # times the usual error, which is the one that four points in five stay within
RARE = 5  # errors that come this often in a window belong to the series; fewer may be incidents
NEAR = 1.25  # how far the band reaches past the largest error inside it
BUSY = 10  # a count from which chance alone gives no empty bucket
SKEW = 0.75  # a fall is measured against a size this near its lower end, so that halving weighs about like doubling

Sample = tuple[float, float, float]  # a value, what was expected of it, and the level at the time


class Spread:
    """Errors are in the series' own unit, or, where it is `relative`, shares of the size that was expected."""

    def __init__(self, kind: Kind, values: list[float], width: float, temper: Temper) -> None:
        ordered = sorted(values)
        low, high = ordered[len(ordered) // 20], ordered[~(len(ordered) // 20)]
        counts = kind in ("count", "total")
        self.relative = low >= 0 if counts else kind == "average" and low > 0
        self.whole = counts and all(map(float.is_integer, values))
        self.quiet, self._fall = temper.quiet, temper.fall**width
        self.pad = 2.0 if self.whole else abs(high) / 1000 or 1e-12  # keeps the unit of errors above zero
        self.calm = 0.0  # half the usual margin: an error this small needs no closer look
        self._busy = BUSY if self.whole else 0
        self._width, self._is_rate = width, kind == "rate"
        self._below = self._above = self._lowest_share = 0.0
        repeats = sum(compress(map(eq, values, values[1:]), values))  # of a value other than zero
        self._by_chance = self.whole and repeats < len(values) * 3 / 4  # a count of events, not a constant

    def guess(self, values: list[float], shapes: list[float], levels: list[float]) -> None:
        """Sets rough margins from a fit to the values, of which up to two fifths may be incidents."""
        every = 5 if len(values) > 500 else 1
        fitted = map(mul if self.relative else add, levels[::every], shapes[::every])
        samples = zip(values[::every], fitted, levels[::every], strict=True)
        sizes = sorted(map(abs, self._errors([sample for sample in samples if sample[1] or not self.relative])))
        self._below = self._above = self._width * 6 * sizes[len(sizes) * 3 // 5] * _doubt(len(sizes))
        self.calm, self._lowest_share = self._above / 2, 0.1

    def learn(self, samples: list[Sample]) -> None:
        """Sets the margins from samples among which each incident has only its worst point."""
        errors = sorted(self._errors(samples))
        usual = sorted(map(abs, errors))[len(errors) * 4 // 5] * _doubt(len(errors))
        self._below = self._width * _margin([-error for error in reversed(errors)], usual)
        self._above = self._width * _margin(errors, usual)
        self.calm = self._width * usual * MARGIN / 2
        # However noisy a busy slot is, it does not fall far below the least that such slots are known to bring.
        busy = self._busy
        shares = sorted([value / expected for value, expected, _ in samples if expected > busy]) or [0.0]
        self._lowest_share = shares[min(RARE - 1, len(shares) // 10)] * self._fall

    def margins(self, expected: float, level: float) -> tuple[float, float]:
        """How far below and above `expected` a value may lie."""
        below, above, unit = self._below, self._above, 1.0
        if self.relative:
            unit = expected + self.quiet * level + self.pad
            below, above = unit * below / (1 + SKEW * below), unit * above
            if self._lowest_share > 0 and expected > self._busy:
                below = min(below, expected * (1 - self._lowest_share) + self.pad)
        least = self.least(expected, self.calm * unit)
        return max(below, least), max(above, least)

    def least(self, expected: float, calm: float) -> float:
        """The smallest change that is worth an alert, where an error of `calm` is nothing."""
        if self._is_rate:
            return self._width / 2
        size = abs(expected) * self._width
        # A steady series gets three times its margin, as long as that is between 1% and 10% of its size.
        least = max(size / 100, min(6 * calm, size / 10))
        if self._by_chance:  # a Poisson count's standard deviation is its square root
            return max(least, self._width * 2 * sqrt(max(abs(expected), 4)))
        return least

    def _errors(self, samples: list[Sample]) -> list[float]:
        quiet, pad = self.quiet, self.pad
        if not self.relative:
            return [value - expected for value, expected, _ in samples] or [0.0]
        return [
            (value - expected)
            / ((expected - SKEW * (expected - abs(value)) if value < expected else expected) + quiet * level + pad)
            for value, expected, level in samples
        ] or [0.0]


def _doubt(count: int) -> float:
    """Few errors are a poor guide to the next one."""
    return 1 + 5 / count


def _margin(errors: list[float], usual: float) -> float:
    """The margin above errors in ascending order."""
    rare = errors[-min(RARE, len(errors) // 4 + 1)]
    # The further the rare errors are from the usual one, the heavier the tail, and the further the next may be.
    margin = max(MARGIN * usual, 2 * rare - 1.5 * usual)
    # A heavy tail is a chain of near misses. An incident stands apart from it.
    while (wider := NEAR * errors[max(bisect(errors, margin) - 1, 0)]) > margin:
        margin = wider
    return margin
