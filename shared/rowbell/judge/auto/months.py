"""Spikes that come back on the same day of each month."""

from calendar import monthrange
from datetime import date

from rowbell.judge.auto.pace import DAY

MONTHS = 3  # how many earlier months are consulted
EDGES = (1, -1, "first weekday", "last weekday")  # so likely a place for a spike that last month's is enough


def _names(time: int) -> tuple[int, list[int | str]]:
    """The month of a time, and the ways in which a monthly job may name its day. -1 is the last day."""
    day = date.fromordinal(time // DAY)
    weekday, from_end = day.weekday(), day.day - monthrange(day.year, day.month)[1] - 1
    names: list[int | str] = [day.day, from_end]
    if weekday < 5 and day.day <= (3 if weekday == 0 else 1):
        names.append("first weekday")
    if weekday < 5 and from_end >= (-3 if weekday == 4 else -1):
        names.append("last weekday")
    return day.year * 12 + day.month, names


class Spikes:
    def __init__(self, relative: bool) -> None:
        self._relative = relative
        self._seen: dict[int | str, dict[int, tuple[float, float]]] = {}  # (value, expected) by day's name and month

    def note(self, time: int, value: float, expected: float) -> None:
        month, names = _names(time)
        for name in names:
            seen = self._seen.setdefault(name, {})
            seen[month] = max(seen.get(month, (value, expected)), (value, expected))

    def heights(self, time: int, usual: float) -> tuple[list[float], bool]:
        """How high a spike may be at this time, if one may come, and whether it is due."""
        if not self._seen:
            return [], False
        month, names = _names(time)
        heights, due = [], False
        for name in names:
            seen = self._seen.get(name, {})
            spikes = [seen[earlier] for earlier in range(month - MONTHS, month) if earlier in seen]
            if len(spikes) >= 2 or (name in EDGES and month - 1 in seen):
                # A monthly job may add to the day's load or multiply it.
                heights += [usual + value - expected for value, expected in spikes]
                heights += [usual * value / expected for value, expected in spikes if self._relative and expected > 1]
            # A job that skips weekends looks like one that does not until its day falls on one, and the reverse.
            due |= len(spikes) == MONTHS and isinstance(name, int) and date.fromordinal(time // DAY).weekday() < 5
        return heights, due
