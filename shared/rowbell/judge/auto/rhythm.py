"""The shape of a series' week or day and its steady growth, apart from its level."""

from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise
from math import exp, log
from operator import sub, truediv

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
        self._origin = origin = phases[len(phases) // 2] - slot // 2
        stretch = max(WEEK, 5 * (times[-1] - times[0]) // len(times))  # longer, where a week has too few points
        ends = {bisect_left(times, end) for end in range(times[-1] + slot // 2, times[0], -stretch)}
        self._weeks = [slice(*pair) for pair in pairwise(sorted({0, len(times), *ends}))]
        self._shapes: dict[int, list[float]] = {}  # one for each slot, or all that it had until it has had three
        self._neutral = 1.0 if relative else 0.0
        self.period = 0  # no rhythm
        self.past = [self._neutral] * len(times)  # each point's shape, going by the other points of its slot
        self.levels = self._by_point([middle(values[week]) for week in self._weeks])  # the level of each point's week

        for period in (WEEK, DAY):
            members: dict[int, list[int]] = defaultdict(list)
            for index, time in enumerate(times if period > slot else ()):
                members[(time - origin) % period // slot].append(index)
            if 0 < 1.5 * len(members) <= len(times):  # most slots have been seen twice
                self._learn(period, members, values)
                break
        weekly = [self.levels[week.start] for week in self._weeks]
        self.drift = self._drift(weekly) * len(weekly) / len(times)  # from one point to the next
        first = middle(weekly[:3])
        ahead = self.drift * self._weeks[:3][-1].stop / 2  # what that median has gained on the first point
        self.start = first * exp(-ahead) if relative else first - ahead

    def shape(self, time: int) -> float:
        return middle(self._shapes.get(self._slot_of(time)) or [self._neutral])

    def candidates(self, time: int) -> list[float]:
        """The shapes that a point at this time may have."""
        return self._shapes.get(self._slot_of(time)) or self.extremes()

    def extremes(self) -> list[float]:
        shapes = [middle(shapes) for shapes in self._shapes.values()] or [self._neutral]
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

    def _learn(self, period: int, members: dict[int, list[int]], values: list[float]) -> None:
        # Shapes and levels are each found from the other, so this starts from rough levels that need no shapes.
        sizes = self._by_point([sum(map(abs, values[week])) / len(values[week]) or 1.0 for week in self._weeks])
        own = list(map(truediv, values, sizes) if self._relative else map(sub, values, self.levels))
        rough = own.copy()
        for indexes in members.values():
            shape = middle([own[index] for index in indexes[-CYCLES:]])
            for index in indexes:
                rough[index] = shape
        if min(rough) == max(rough) or (self._relative and max(rough) <= 0):
            return
        self.period = period
        self.levels = levels = self._levels_under(rough, values)
        if self._relative:
            own = [value / level if value > 0 < level else 0.0 for value, level in zip(values, levels, strict=True)]
        else:
            own = list(map(sub, values, levels))

        kin: dict[tuple[int, bool], list[int]] = defaultdict(list)
        for slot in members:
            day, time = divmod(self._origin + slot * self._slot + self._slot // 2, DAY)
            kin[time, day % 7 in (6, 0)].append(slot)  # the same time on the other weekdays, or the other weekend day
        has_zeros = self._relative and not all(values)
        for slots in kin.values():
            shared = middle([own[index] for slot in slots for index in members[slot][-CYCLES:]])
            for slot in slots:
                indexes = members[slot]
                empty = self._relative and rough[indexes[0]] <= 0
                # A zero in a slot that mostly has rows is an outage, and says nothing about its shape.
                usable = [index for index in indexes if values[index]] if has_zeros and not empty else indexes
                self._vote(slot, usable, own, 0.0 if empty else shared)
                for index in set(indexes).difference(usable) if len(usable) < len(indexes) else ():
                    self.past[index] = middle(self._shapes[slot])

    def _vote(self, slot: int, indexes: list[int], own: list[float], shared: float) -> None:
        """A few weeks give a noisy median, so kin get a third of the votes: too few to outvote a weekly job."""
        past, shapes = self.past, [own[index] for index in indexes]
        latest = shapes[-CYCLES:]
        self._shapes[slot] = [middle(latest + [shared] * (len(latest) // 2))] if len(latest) > 2 else latest
        if len(shapes) < 2:
            return
        # A point is left out of its own shape, or the errors would look smaller than they will be.
        first = shapes[: CYCLES + 1]
        votes = [shared] * ((len(first) - 1) // 2) if len(first) > 3 else []
        ordered = sorted(first + votes)
        low, high = len(ordered) // 2 - 1, (len(ordered) - 1) // 2  # the middle, once one is taken out
        for index, shape in zip(indexes, first, strict=False):
            past[index] = (ordered[low + (shape <= ordered[low])] + ordered[high + (shape <= ordered[high])]) / 2
        for n in range(CYCLES + 1, len(shapes)):
            past[indexes[n]] = middle(shapes[n - CYCLES : n] + votes)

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
