"""The CPU time that `expect: auto` takes, on a year of generated points with an outage in each month.

    python benchmarks/auto.py

A scan starts cold: it gives a new learner the points within reach and asks for one band. A replay, as in a backfill,
asks for the band of each point in turn.
"""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from math import exp
from statistics import median
from time import process_time
from zoneinfo import ZoneInfo

from rowbell.judge.auto import Learner, reach
from rowbell.model import Kind, Point

ZONE = ZoneInfo("Europe/Berlin")
START = datetime(2025, 1, 6, tzinfo=UTC)
SPACINGS = {"hourly": timedelta(hours=1), "daily": timedelta(days=1)}
KINDS: tuple[Kind, ...] = ("count", "total")


def a_year(spacing: timedelta, kind: Kind) -> list[Point]:
    noise = random.Random(1)
    times = [START + n * spacing for n in range(timedelta(days=365) // spacing)]
    values = []
    for local in (time.astimezone(ZONE) for time in times):
        rows = 5000 * (0.5 if local.weekday() > 4 else 1) * (0.1 + exp(-(((local.hour - 13) / 4) ** 2)))
        values.append(0 if local.day == 12 else round(rows * noise.gauss(1, 0.08)))
    if kind == "total":
        values = list(accumulate(values))
    return [Point(time, value, None, None, "recorded") for time, value in zip(times, values, strict=True)]


def learner_of(kind: Kind) -> Learner:
    return Learner(kind=kind, width="medium", side="both", zone=ZONE)


def scan(kind: Kind, points: list[Point]) -> None:
    learner = learner_of(kind)
    for point in points[:-1]:
        learner.add(point)
    learner.band(points[-1].time)


def replay(kind: Kind, points: list[Point]) -> None:
    learner = learner_of(kind)
    for point in points:
        learner.band(point.time)
        learner.add(point)


def milliseconds(work: Callable[[Kind, list[Point]], None], kind: Kind, points: list[Point]) -> float:
    began = process_time()
    work(kind, points)
    return 1000 * (process_time() - began)


def main() -> None:
    print(f"{'series':14}{'scan (median of 50)':>22}{'replay, a point':>18}")
    for name, spacing in SPACINGS.items():
        for kind in KINDS:
            points, within = a_year(spacing, kind), reach(spacing) // spacing
            cold = median(milliseconds(scan, kind, points[-within - back - 1 : -back]) for back in range(1, 51))
            each = milliseconds(replay, kind, points) / len(points)
            print(f"{f'{name} {kind}':14}{cold:19.2f} ms{each:15.2f} ms")


if __name__ == "__main__":
    main()
