"""Which segments account for a change. Pure arithmetic on sums.

Each segment has a *share* of the change, and a *weight*: the share that it would have if the change were even. The
best segment is the one whose share exceeds its weight by most, in the units in which a decision tree scores a split.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from statistics import fmean, variance
from typing import NamedTuple

from rowbell.model import Group

CHANCE = 4  # standard deviations, which is strict since thousands of segments are tried
OWN_CHANCE = 2  # by the segment's own scatter, which a few rows or one outlier do not reach
FEWEST_LIFT = 0.4  # of the named segments together
SMALLEST_SHARE, LARGEST_SHARE, MOST_NAMED = 0.1, 1.25, 4
SIMPLER = 0.95  # each further column or segment must pay for itself
LARGEST_FACTOR = 5  # a value that grew by more is not taken to have been multiplied


class Sums(NamedTuple):
    values: float = 0
    total: float = 0
    squares: float = 0

    def scatter(self, centre: float) -> float:
        return max(self.squares - 2 * centre * self.total + self.values * centre**2, 0)


Split = dict[tuple[str | bool | int | float | None, ...], Sums]  # one span, by the values of some columns


def added(sums: Iterable[Sums]) -> Sums:
    return Sums(*map(sum, zip(*sums, strict=True)))


def value_of(sums: Sums, is_mean: bool) -> float:
    return sums.total / (sums.values or 1) if is_mean else sums.total


class Segment(NamedTuple):
    group: Group
    share: float
    weight: float
    doubt: float = 0  # by how much its share may exceed its weight by chance

    def beyond_chance(self, others: Sequence["Segment"] = ()) -> bool:
        """Against an even spread of what the others leave of the change."""
        share, weight = max(1 - sum(s.share for s in others), 0), 1 - sum(s.weight for s in others)
        return weight > self.weight and self.share - share * self.weight / weight >= self.doubt

    @property
    def lift(self) -> float:
        """0 if its share is its weight, and 1 if it is all of the change."""
        # Far more than all means that the rest moved the other way, which explains no better.
        excess = min(self.share, 2 * LARGEST_SHARE - self.share) - self.weight
        return excess / (1 - self.weight) if excess > 0 and self.weight < 1 else 0

    @property
    def gain(self) -> float:
        return self.lift**2 * (1 - self.weight) / self.weight


@dataclass(frozen=True)
class Change:
    """The failing span and the earlier ones. With none of those, the baseline is 0."""

    now: Sums
    earlier: Sequence[Sums]
    is_mean: bool

    @cached_property
    def baseline(self) -> float:
        return fmean(value_of(sums, self.is_mean) for sums in self.earlier) if self.earlier else 0

    @cached_property
    def size(self) -> float:
        return value_of(self.now, self.is_mean) - self.baseline

    def segments(self, columns: tuple[str, ...], now: Split, earlier: Sequence[Split]) -> list[Segment]:
        """Best first. A column whose values are mostly new in each span, like a batch's number, has none."""
        if _turns_over(earlier):
            return []
        keys = dict.fromkeys(key for split in (now, *earlier) for key in split)
        found = (
            self._segment(dict(zip(columns, key, strict=True)), *(split.get(key, Sums()) for split in (now, *earlier)))
            for key in keys
        )
        return sorted(filter(None, found), key=lambda segment: -segment.gain)

    def _segment(self, group: Group, now: Sums, *earlier: Sums) -> Segment | None:
        before = list(zip(earlier, self.earlier, strict=True))
        usual = fmean(self._part(*pair) for pair in before) if before else 0
        share, weight = (self._part(now, self.now) - usual) / self.size, self._weight(now, earlier)
        if share < SMALLEST_SHARE or not Segment(group, share, weight).lift:
            return None

        # How far its share strays from its weight by the luck of the rows, and did between the earlier spans.
        spans = [(now, self.now, 1), *((own, whole, len(before) ** 2) for own, whole in before)]
        pooled = weight * (1 - weight) * sum(self._scatter(whole, whole) / count for _, whole, count in spans)
        own = sum(
            ((1 - 2 * weight) * self._scatter(part, whole) + weight**2 * self._scatter(whole, whole)) / count
            for part, whole, count in spans
        )
        strays = [self._part(part, whole) - weight * self._part(whole, whole) for part, whole in before]
        seen = variance(strays) * (1 + 1 / len(strays)) if len(strays) > 1 else 0
        doubt = max(CHANCE * sqrt(pooled), OWN_CHANCE * sqrt(max(own, seen, 0)))
        return Segment(group, share, weight, doubt / abs(self.size))

    def _part(self, own: Sums, whole: Sums) -> float:
        """What a segment adds to its span's value. To a mean it adds by its own values, and by how many they are."""
        return (own.total - own.values * self.baseline) / (whole.values or 1) if self.is_mean else own.total

    def _scatter(self, own: Sums, whole: Sums) -> float:
        """The variance of `_part`, if rows came independently."""
        return own.scatter(value_of(whole, True)) / (whole.values or 1) ** 2 if self.is_mean else own.squares

    def _weight(self, now: Sums, earlier: Sequence[Sums]) -> float:
        """An even change may add the same to each row, or multiply each by the same. The larger weight is taken."""
        own, whole = added(earlier or [now]), added(self.earlier or [self.now])
        weights = [own.values / whole.values, 1 / (whole.values + self.now.values)]
        if self.is_mean and self.now.values:
            weights.append(now.values / self.now.values)
        if self.baseline and 0 <= 1 + self.size / self.baseline <= LARGEST_FACTOR and whole.total:
            weights.append(own.total / whole.total)
        return max(weights)


def _turns_over(earlier: Sequence[Split]) -> bool:
    once = sum(sums.values for split in earlier for key, sums in split.items() if sum(key in s for s in earlier) == 1)
    return len(earlier) > 1 and once > sum(sums.values for split in earlier for sums in split.values()) / 2


def accounting(splits: Iterable[list[Segment]]) -> list[Segment]:
    """The few segments, all of the same columns and so not overlapping, that best account for the change, or none."""
    best: tuple[float, list[Segment]] = 0, []
    for segments in splits:
        named: list[Segment] = []
        for segment in segments:
            if len(named) < MOST_NAMED and segment.beyond_chance(named):
                named = [*named, segment]
                together = Segment({}, sum(s.share for s in named), sum(s.weight for s in named))
                if together.lift >= FEWEST_LIFT:
                    gain = together.gain * SIMPLER ** (len(named) + len(segment.group))
                    best = max(best, (gain, named), key=lambda pair: pair[0])
    return sorted(best[1], key=lambda segment: -segment.share)
