"""The shape of a series' week or day and its steady growth, apart from its level."""

from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise
from math import exp, log
from operator import add, mul, sub, truediv

from rowbell.judge.auto.pace import DAY, WEEK

CYCLES = 7  # a slot's shape is its median over this many weeks, or days


def middle(values: list[float]) -> float:
    """The median. That of `statistics` takes twice as long on lists this short."""
    ordered = sorted(values)
    half = len(ordered) // 2
    return (ordered[half] + ordered[~half]) / 2


class Rhythm:
    """A slot is a time of the week or the day, and its shape says how it stands to the level.

    A shape is a multiple of the level in a `relative` series, and otherwise an amount added to it.
    """

    def __init__(self, times: list[int], values: list[float], slot: int, relative: bool) -> None:
        self._slot, self._relative = slot, relative
        # Slots are centred on the usual time of the points, so that jitter does not move one to its neighbour.
        phases = sorted(time % slot for time in times[-9:])
        self._origin = phases[len(phases) // 2] - slot // 2
        stretch = max(WEEK, 5 * (times[-1] - times[0]) // len(times))  # longer, where a week has too few points
        ends = {bisect_left(times, end) for end in range(times[-1] + slot // 2, times[0], -stretch)}
        self._weeks = [slice(*pair) for pair in pairwise(sorted({0, len(times), *ends}))]
        self._seen: dict[int, list[float]] = {}  # the shapes that each slot's points had
        self._neutral = 1.0 if relative else 0.0
        self.period = 0  # no rhythm
        self.past = [self._neutral] * len(times)  # each point's shape, going by the other points of its slot
        self.levels = self._by_point([middle(values[week]) for week in self._weeks])  # the level of each point's week
        self.fitted = self.levels  # what the two together make of each point

        origin = self._origin
        for period in (WEEK, DAY):
            slots = [(time - origin) % period // slot for time in times] if period > slot else []
            if slots and len(slots) >= 1.5 * len(set(slots)):  # most slots have been seen twice
                self._adopt_if_better(period, slots, values)
                break
        weekly = [self.levels[week.start] for week in self._weeks]
        self.drift = self._drift(weekly) * len(weekly) / len(times)  # from one point to the next
        first = middle(weekly[:3])
        ahead = self.drift * self._weeks[:3][-1].stop / 2  # what that median has gained on the first point
        self.start = first * exp(-ahead) if relative else first - ahead

    def shape(self, time: int) -> float:
        seen = self._seen.get(self._slot_of(time))
        return middle(seen[-CYCLES:]) if seen else self._neutral

    def candidates(self, time: int) -> list[float]:
        """The shapes that a point at this time may have: several, until its slot has enough points for a vote."""
        seen = self._seen.get(self._slot_of(time))
        if not seen:
            return self.extremes()
        return seen if len(seen) < 3 else [self.shape(time)]

    def extremes(self) -> list[float]:
        shapes = [middle(seen[-CYCLES:]) for seen in self._seen.values() if seen] or [self._neutral]
        return sorted({min(shapes), max(shapes)})

    def _slot_of(self, time: int) -> int:
        return (time - self._origin) % (self.period or 1) // self._slot

    def _drift(self, weekly: list[float]) -> float:
        """The steady growth of a week, as a logarithm if `relative`. It is zero unless most weeks agree on it."""
        if self._relative:
            weekly = [log(level) for level in weekly if level > 0]
        changes = sorted(map(sub, weekly[1:], weekly))
        odd = len(changes) // 4
        if len(changes) < 2 or changes[odd] * changes[~odd] <= 0:
            return 0.0
        return float(min(changes[len(changes) // 2], changes[~(len(changes) // 2)], key=abs))

    def _adopt_if_better(self, period: int, slots: list[int], values: list[float]) -> None:
        members: dict[int, list[int]] = defaultdict(list)
        for index, slot in enumerate(slots):
            members[slot].append(index)
        # Shapes and levels are each found from the other, so this starts from rough levels that need no shapes.
        sizes = self._by_point([sum(map(abs, values[week])) / len(values[week]) or 1.0 for week in self._weeks])
        own = list(map(truediv, values, sizes) if self._relative else map(sub, values, self.levels))
        rough = {slot: middle([own[index] for index in indexes[-CYCLES:]]) for slot, indexes in members.items()}
        if len(set(rough.values())) == 1 or (self._relative and max(rough.values()) <= 0):
            return
        levels = self._levels_under([rough[slot] for slot in slots], values)
        if self._relative:
            own = [value / level if value > 0 < level else 0.0 for value, level in zip(values, levels, strict=True)]
        else:
            own = list(map(sub, values, levels))

        seen, past = {}, self.past.copy()
        has_zeros = self._relative and not all(values)
        for slot, indexes in members.items():
            # A zero in a slot that mostly has rows is an outage, and says nothing about its shape.
            usable = [index for index in indexes if values[index]] if has_zeros and rough[slot] else indexes
            shapes = seen[slot] = [own[index] for index in usable]
            for index in indexes if len(usable) < len(indexes) else ():
                past[index] = middle(shapes)
            for n, index in enumerate(usable if len(usable) > 1 else ()):
                # A point is left out of its own shape, or the errors would look smaller than they will be.
                others = shapes[n - CYCLES : n] if n >= CYCLES else shapes[:n] + shapes[n + 1 : CYCLES + 1]
                past[index] = middle(others)
        fitted = list(map(mul if self._relative else add, levels, past))
        too_soon = len(values) < 3 * len(
            members
        )  # to rule a rhythm out, and a missed one is a false alarm each weekend
        if too_soon or _misfit(values, fitted) <= _misfit(values, self.fitted):
            self.period, self._seen, self.past, self.levels, self.fitted = period, seen, past, levels, fitted

    def _levels_under(self, rough: list[float], values: list[float]) -> list[float]:
        """The level of each point's week. Taking it out keeps growth and shifts from passing for rhythm."""
        if not self._relative:
            return self._by_point([middle(list(map(sub, values[week], rough[week]))) for week in self._weeks])
        busy = [shape for shape in rough if shape > 0]
        usual = sum(busy) / len(busy)
        ratios = (
            [value / shape for value, shape in zip(values[week], rough[week], strict=True) if shape > 0 < value]
            for week in self._weeks
        )
        return self._by_point([usual * middle(week or [0.0]) for week in ratios])

    def _by_point(self, levels: list[float]) -> list[float]:
        by_point: list[float] = []
        for week, level in zip(self._weeks, levels, strict=True):
            by_point += [level] * (week.stop - week.start)
        return by_point


def _misfit(values: list[float], fitted: list[float]) -> float:
    """The summed errors, without the worst tenth, which may be incidents."""
    sizes = sorted(map(abs, map(sub, values, fitted)))
    return sum(sizes[: len(sizes) * 9 // 10])
