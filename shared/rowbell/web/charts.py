"""A series as a picture: the shapes of an SVG that needs no script, or the data of a chart that can be explored."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from rowbell.model import Point
from rowbell.web.series import CheckFacts
from rowbell.web.wording import label, point_time, reading

FAR = 3  # times the values' own spread
MARGIN = 0.08


class Sketch(NamedTuple):
    line: str
    band: str
    dots: list[tuple[float, float, str]]  # each with its outcome
    levels: list[tuple[float, float]]  # the lowest value and the highest, each with its height


def extent(points: Sequence[Point]) -> tuple[float, float]:
    """Takes in every bound that was broken, but no distant one, which would flatten the line."""
    values = [point.value for point in points if point.value is not None] or [0]
    low, high = min(values), max(values)
    reach = FAR * (high - low) or abs(high)
    for point in points:
        if point.value is not None:
            broken = point.outcome == "fail"
            if point.lower is not None and (point.lower >= low - reach or (broken and point.value < point.lower)):
                values.append(point.lower)
            if point.upper is not None and (point.upper <= high + reach or (broken and point.value > point.upper)):
                values.append(point.upper)
    low, high = min(values), max(values)
    high = high if high or low else 1  # a row of zeros lies at the bottom
    margin = MARGIN * (high - low or abs(high))
    return low - margin, high + margin


def _edges(point: Point, low: float, high: float) -> tuple[float, float] | None:
    """Its band, where an open side reaches the edge of the picture."""
    if point.lower is None and point.upper is None:
        return None
    lower, upper = low if point.lower is None else point.lower, high if point.upper is None else point.upper
    return min(max(lower, low), high), max(min(upper, high), low)


def sketch(points: Sequence[Point], width: int, height: int) -> Sketch:
    low, high = extent(points)
    start, span = points[0].time, points[-1].time - points[0].time

    def x(point: Point) -> float:
        return round(width * ((point.time - start) / span) if span else width, 1)

    def y(value: float) -> float:
        return round(height * (high - value) / (high - low), 1)

    placed = [(x(point), point) for point in points]
    line = band = ""
    for _, run in groupby(placed, lambda it: it[1].value is None):
        line += _path([(at, y(point.value)) for at, point in run if point.value is not None])
    for _, banded in groupby(((at, _edges(point, low, high)) for at, point in placed), lambda it: it[1] is None):
        edges = [(at, edge) for at, edge in banded if edge]
        if len(edges) == 1:  # it would have no area
            edges = [(edges[0][0] + aside, edges[0][1]) for aside in (-4, 4)]
        band += _path([(at, y(edge[1])) for at, edge in edges] + [(at, y(edge[0])) for at, edge in reversed(edges)])
    marked = [(at, it) for at, it in placed if it.outcome == "fail" or it is points[-1]]
    dots = [(at, y(it.value), str(it.outcome)) for at, it in marked if it.value is not None]
    values = [point.value for point in points if point.value is not None]
    return Sketch(line, band, dots, [(value, y(value)) for value in {min(values), max(values)}] if values else [])


def _path(corners: list[tuple[float, float]]) -> str:
    return "M" + " ".join(f"{x},{y}" for x, y in corners) if corners else ""


def chart_data(
    points: Sequence[Point], check: CheckFacts | None, focus: datetime | None = None, scale: Sequence[Point] = ()
) -> dict[str, Any]:
    """What chart.js draws. Given the points that set the `scale`, others that lie beyond it are drawn at its edge."""
    low, high = extent(scale or points)
    edges = [_edges(point, low, high) or (None, None) for point in points]
    return {
        "zone": check.timezone if check else "UTC",
        "range": [low, high],
        "times": [point.time.timestamp() for point in points],
        "values": [None if point.value is None else min(max(point.value, low), high) for point in points],
        "focus": next((at for at, point in enumerate(points) if point.time == focus), len(points) - 1),
        "lowers": [edge[0] for edge in edges],
        "uppers": [edge[1] for edge in edges],
        "outcomes": [point.outcome for point in points],
        "readouts": [[point_time(point.time, check), *reading(point), label(point.outcome)] for point in points],
    }
