"""The failing points that an anomaly remembers, however long it fails: the first, and the latest few."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from rowbell.model import Number, Point, Result

MOST_POINTS = 200


def with_results(points: Iterable[Point], results: Iterable[Result]) -> tuple[Point, ...]:
    """A result replaces the point of its time."""
    by_time = {point.time: point for point in points}
    by_time |= {r.time: Point(r.time, r.value, r.lower, r.upper, r.outcome) for r in results}
    ordered = [by_time[time] for time in sorted(by_time)]
    return (*ordered[:1], *ordered[1:][1 - MOST_POINTS :])


def forgotten(points: Sequence[Point], time: datetime) -> bool:
    """Whether a time lies where points were dropped. One that fails there is taken to have failed before."""
    return len(points) == MOST_POINTS and points[0].time < time < points[1].time


def within(value: Number | None, lower: Number | None, upper: Number | None) -> bool:
    return value is not None and (lower is None or lower <= value) and (upper is None or value <= upper)
