"""A running total, such as a table's size, is judged by how much it grows from one point to the next."""

from itertools import islice
from operator import gt, lt, sub

from rowbell.judge.auto.level import GRAVE_HOLD
from rowbell.judge.auto.pace import WEEK, spacing_of
from rowbell.model import Number

UNSEEN = 5  # points left out of a gap may have been a planned peak of this many times the usual growth
INTACT = 0.9  # a total below this share of its peak has lost rows


def _on_time(spacing: int) -> range:
    return range(spacing * 4 // 5, spacing * 3 // 2 + 1)


def is_running(times: list[int], totals: list[Number]) -> bool:
    """False for a total that is flat, or is replaced and so moves both ways. That one is judged by its size."""
    rises, falls = sum(map(lt, totals, totals[1:])), sum(map(gt, totals, totals[1:]))
    on_time = filter(_on_time(spacing_of(times[-100:])).__contains__, map(sub, times[1:], times))
    return max(rises, falls) >= max(3, 4 * min(rises, falls)) and len(list(islice(on_time, 5))) == 5


class Total:
    def __init__(self, times: list[int], first: Number) -> None:
        self._spacing = spacing_of(times[-100:])
        self._on_time = _on_time(self._spacing)
        self._times, self._totals = [times[0]], [first]

    @property
    def last(self) -> Number:
        return self._totals[-1]

    def growths(self, times: list[int], totals: list[Number]) -> list[float | None]:
        """Moves on over these points. The growth of one that is early, or comes after a gap, is not comparable."""
        gaps, growths = map(sub, times, [self._times[-1], *times]), map(sub, totals, [self.last, *totals])
        self._times += times
        self._totals += totals
        on_time = self._on_time
        return [float(growth) if gap in on_time else None for gap, growth in zip(gaps, growths, strict=True)]

    def is_on_time(self, time: int) -> bool:
        return time - self._times[-1] in self._on_time

    def off_time(self, time: int, lower: float, least: float, most: float) -> tuple[float, float]:
        """The growth up to an early or late point, from the lower limit of its slot and the limits of any slot."""
        steps = (time - self._times[-1]) / self._spacing
        if steps < 1:
            return min(least, 0), max(most, 0)
        return lower + (steps - 1) * min(least, 0), max(most, UNSEEN * steps * most)

    def loss(self) -> tuple[Number, int]:
        """How many rows have gone and not come back, and until when that fails."""
        totals = self._totals
        if self.last >= INTACT * max(totals):
            return 0, 0
        # A peak has stood for a week, so that removing a duplicate load is no loss.
        peak = max(totals[0], *map(min, totals, totals[WEEK // self._spacing :]), self.last)
        if peak <= 0 or self.last >= INTACT * peak:
            return 0, 0
        intact = max(when for when, total in zip(self._times, totals, strict=True) if total >= INTACT * peak)
        return peak - self.last, intact + GRAVE_HOLD + self._spacing
