"""A running total, such as a table's size, is judged by how much it grows from one point to the next."""

from collections import deque
from itertools import pairwise

from rowbell.judge.auto.level import GRAVE_HOLD
from rowbell.judge.auto.pace import WEEK, spacing_of
from rowbell.model import Number

UNSEEN = 5  # points left out of a gap may have been a planned peak of this many times the usual growth
LOST = 0.9  # a total below this share of its peak has lost rows


def is_running(totals: list[Number]) -> bool:
    """False for a total that is flat, or is replaced and so moves both ways. That one is judged by its size."""
    rises = sum([after > before for before, after in pairwise(totals)])
    falls = sum([after < before for before, after in pairwise(totals)])
    return max(rises, falls) >= max(3, 4 * min(rises, falls))


class Total:
    def __init__(self, times: list[int], first: Number) -> None:
        self._spacing = spacing_of(times)
        self._week = deque([(times[0], first)])
        self.last = self._peak = first  # a peak has stood for a week, so removing duplicates is no loss
        self._time = self._intact_at = times[0]

    def growth(self, time: int, total: Number) -> float | None:
        """Moves on to the next point. None if there is a gap before it."""
        growth = float(total - self.last) if self.steps(time) == 1 else None
        self._time, self.last = time, total
        week = self._week
        week.append((time, total))
        while week[1][0] <= time - WEEK:
            week.popleft()
        self._peak = max(self._peak, min(week[0][1], total))
        if total >= LOST * self._peak:
            self._intact_at = time
        return growth

    def steps(self, time: int) -> int:
        return round((time - self._time) / self._spacing) or 1

    def across_gap(self, time: int, lower: float, least: float, most: float) -> tuple[float, float]:
        """The growth up to `time`, given its own slot's lower limit and the limits of any slot."""
        steps = self.steps(time)
        return lower + (steps - 1) * min(least, 0), max(most, UNSEEN * steps * most)

    def loss(self) -> Number:
        return self._peak - self.last if self._peak > 0 and self._intact_at < self._time else 0

    def loss_is_new(self, time: int) -> bool:
        return time - self._intact_at <= GRAVE_HOLD + self._spacing
