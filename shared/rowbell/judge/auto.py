"""`expect: auto`: a band learned from the earlier points of a series."""

from datetime import datetime, timedelta
from statistics import median
from typing import NamedTuple
from zoneinfo import ZoneInfo

from rowbell.model import Kind, Point, Side, Width, number_text

WIDTHS: dict[Width, float] = {"narrow": 2, "medium": 3, "wide": 4.5, "extra_wide": 6}


class Learned(NamedTuple):
    lower: float | None
    upper: float | None
    reason: str
    adapted: bool = False


def reach(spacing: timedelta) -> timedelta:
    """How far back points are of use, for a series whose points are about this far apart."""
    return timedelta(weeks=6) if spacing < timedelta(hours=12) else spacing * 120


class Learner:
    """Takes the points of one series, oldest first, and says where the next one should lie."""

    def __init__(self, *, kind: Kind, width: Width, side: Side, zone: ZoneInfo) -> None:
        self._kind, self._width, self._side, self._zone = kind, width, side, zone
        self._slots: dict[tuple[int, int], list[float]] = {}
        self._values: list[float] = []
        self._errors: list[float] = []
        self._base = 0.0

    def add(self, point: Point, *, voided: bool = False) -> None:
        value = float(point.value or 0) - self._base
        if self._kind == "total":
            self._base += value
        if self._values:
            self._errors.append(abs(value - self._expected(point.time)))
        self._slot(point.time).append(value)
        self._values.append(value)

    def band(self, time: datetime) -> Learned | None:
        if len(self._values) < 14:
            return None
        errors = sorted(self._errors[-90:])
        expected = self._expected(time)
        margin = WIDTHS[self._width] * max(errors[len(errors) * 4 // 5], abs(expected) / 100)
        lower, upper = self._base + expected - margin, self._base + expected + margin
        reason = f"usually {number_text(lower, 4)} to {number_text(upper, 4)}"
        return Learned(None if self._side == "upper" else lower, None if self._side == "lower" else upper, reason)

    def _slot(self, time: datetime) -> list[float]:
        local = time.astimezone(self._zone)
        return self._slots.setdefault((local.weekday(), local.hour), [])

    def _expected(self, time: datetime) -> float:
        return median((self._slot(time) or self._values)[-6:])
