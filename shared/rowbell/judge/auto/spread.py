"""How far a point may lie from what was expected of it."""

from bisect import bisect
from collections.abc import Iterable
from itertools import pairwise
from math import sqrt

from rowbell.model import Kind

MARGIN = 3.5  # times the error that four points in five stay within
RARE = 5  # errors that come this often in a window belong to the series; fewer may be incidents
CLEAR = 1.5
NEAR = 1.25
BUSY = 10  # a count from which chance alone gives no empty bucket
LG = 0.75
ZERO = 0.7
BOOT = 6
FEW = 5
CALM = 1.75
PO = 2


class Spread:
    """Errors are in the series' own unit, or, where it is `relative`, shares of the size that was expected."""

    def __init__(self, kind: Kind, values: list[float], width: float, quiet: float) -> None:
        ordered = sorted(values)
        low, high = ordered[len(ordered) // 20], ordered[~(len(ordered) // 20)]
        counts = kind in ("count", "total")
        self.relative = low >= 0 if counts else kind == "average" and low > 0
        self.whole = counts and all(map(float.is_integer, values))
        self.quiet = quiet
        self.pad = 2.0 if self.whole else abs(high) / 1000 or 1e-12  # keeps the unit of errors above zero
        self.calm = 0.0  # an error this small needs no closer look
        self._width = width
        self._below = self._above = self._lowest = 0.0

        constant = sum([before == after != 0 for before, after in pairwise(values)]) >= len(values) * 3 / 4
        chancy = self.whole and not constant
        self._least_share = width * (0 if kind == "rate" else 0.01 if constant else 0.1 if counts else 0.05)
        self._least_roots = width * (PO if chancy else 0)  # a Poisson count's deviation is its square root
        self._least = width * (0.5 if kind == "rate" else 4 if chancy else 0)

    def guess(self, values: list[float], fitted: list[float], levels: list[float]) -> None:
        """Sets rough margins from a fit to the values, of which up to two fifths may be incidents."""
        every = 5 if len(values) > 500 else 1
        points = [
            point
            for point in zip(values[::every], fitted[::every], levels[::every], strict=True)
            if point[1] or not self.relative
        ]
        sizes = sorted(map(abs, self._errors(points)))
        self._below = self._above = self._width * BOOT * sizes[len(sizes) * 3 // 5] * (1 + FEW / len(sizes))
        self._lowest = 0.1
        self.calm = self._above / 3

    def learn(self, points: list[tuple[float, float, float]]) -> None:
        """Sets the margins from (value, expected, level), in which each incident has one point."""
        errors = sorted(self._errors(points))
        count = len(errors)
        usual = sorted(map(abs, errors))[count * 4 // 5] * (1 + FEW / count)
        margins = []
        for side in ([-error for error in reversed(errors)], errors):
            margin = max(MARGIN * usual, CLEAR * side[-min(RARE, count // 4 + 1)])
            # A heavy tail is a chain of near misses. An incident stands apart from it.
            while (wider := NEAR * side[max(bisect(side, margin) - 1, 0)]) > margin:
                margin = wider
            margins.append(margin * self._width)
        self._below, self._above = margins
        self.calm = self._width * usual * MARGIN / 3
        # However noisy a busy slot is, it does not fall far below the least that such slots are known to bring.
        shares = sorted([value / expected for value, expected, _ in points if expected >= BUSY]) or [0.0]
        self._lowest = shares[min(RARE - 1, len(shares) // 10)] * ZERO**self._width

    def margins(self, expected: float, level: float) -> tuple[float, float]:
        """How far below and above `expected` a value may lie."""
        below, above = self._below, self._above
        if self.relative:
            unit = expected + self.quiet * level + self.pad
            below, above = unit * below / (1 + LG * below), unit * above
            if expected >= BUSY and self._lowest > 0:
                below = min(below, expected * (1 - self._lowest) + self.pad)
        least = self.least(expected)
        return max(below, least), max(above, least)

    def least(self, expected: float) -> float:
        """The smallest change that is worth an alert."""
        size = abs(expected)
        return max(self._least_share * size, self._least_roots * sqrt(size), self._least)

    def _errors(self, points: Iterable[tuple[float, float, float]]) -> list[float]:
        quiet, pad = self.quiet, self.pad
        if not self.relative:
            return [value - expected for value, expected, _ in points] or [0.0]
        # A fall is measured against a size near its lower end, so that halving weighs nearly as much as doubling.
        return [
            (value - expected)
            / ((expected - LG * (expected - abs(value)) if value < expected else expected) + quiet * level + pad)
            for value, expected, level in points
        ] or [0.0]
