"""A series and its band, drawn in the terminal."""

from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from rowbell.cli.output import text
from rowbell.cli.results import STYLES, point_time
from rowbell.config.check import Check
from rowbell.model import Number, Point, number_text

if TYPE_CHECKING:
    from rich.text import Text

HEIGHT = 13
BARS = "▁▂▃▄▅▆▇█"
MARKS = {"fail": "✖", "pass": "●", "learning": "○", "recorded": "○", "no_data": "·", "error": "!"}


def sparkline(points: Sequence[Point]) -> "Text":
    values = [point.value for point in points if point.value is not None]
    low, high = min(values, default=0), max(values, default=0)
    line = text("")
    for point in points:
        level = None if point.value is None else _level(point.value, low, high, len(BARS))
        loud = point.outcome in ("fail", "error")
        line.append(MARKS[point.outcome] if level is None else BARS[level], STYLES[point.outcome] if loud else "")
    return line


def chart(points: Sequence[Point], check: Check, width: int) -> "Text":
    """The newest points that fit, one column each, on a scale that shows the band unless it dwarfs the values."""
    points = points[-max(width - 14, 10) :]
    values = [point.value for point in points if point.value is not None] or [0]
    room = max(max(values) - min(values), abs(max(values)) / 10, 1e-9)
    bounds = [b for p in points for b in (p.lower, p.upper) if b is not None]
    shown = [*values, *(bound for bound in bounds if min(values) - 2 * room <= bound <= max(values) + 2 * room)]
    low, high = min(shown), max(shown)
    height = HEIGHT if high > low else 1
    step = _step(low, high, height)
    cell = 2 if 2 * len(points) <= width - 14 else 1
    labels = {row: number_text(float(Fraction(low) + row * step), 4) for row in (0, height // 2, height - 1)}
    margin = max(map(len, labels.values()))

    drawing = text("")
    for row in reversed(range(height)):
        drawing.append(f"{labels.get(row, ''):>{margin}} {'┤' if row in labels else '│'}", "dim")
        for point in points:
            has_band = point.lower is not None or point.upper is not None
            lowest = 0 if point.lower is None else _level(point.lower, low, high, height)
            highest = height if point.upper is None else _level(point.upper, low, high, height)
            shade = "░" if has_band and lowest <= row <= highest else " "
            marked = row == (0 if point.value is None else _level(point.value, low, high, height))
            drawing.append(MARKS[point.outcome] if marked else shade, STYLES[point.outcome] if marked else "dim")
            drawing.append(shade * (cell - 1), "dim")
        drawing.append("\n")
    first, last = (point_time(point.time, check) for point in (points[0], points[-1]))
    ends = first if len(points) == 1 else f"{first} {last:>{max(cell * len(points) - len(first) - 1, 0)}}"
    return drawing.append(f"{'':>{margin}} └{'─' * cell * len(points)}\n{'':>{margin}}  {ends}", "dim")


def _step(low: Number, high: Number, levels: int) -> Fraction:
    """A fraction, because the distance between two floats may be too large for a float."""
    return (Fraction(high) - Fraction(low)) / (levels - 1) if high > low else Fraction(1)


def _level(number: Number, low: Number, high: Number, levels: int) -> int:
    return round((Fraction(number) - Fraction(low)) / _step(low, high, levels))
