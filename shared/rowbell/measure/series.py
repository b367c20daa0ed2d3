"""Turns a check's cells into its series: where each begins, what an empty bucket gives, and when a group retires."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from rowbell.config.check import Check
from rowbell.errors import MeasureError
from rowbell.measure.formula import Noted
from rowbell.measure.passes import Cells, too_many_groups
from rowbell.measure.windows import Span
from rowbell.messages import Reading, Seen, Series

RETIREMENT = timedelta(days=30)
MOST_READINGS = 5_000_000


def assemble(
    check: Check, spans: Sequence[Span], cells: Cells, begun: dict[str, Seen], empty: int | None, reported: datetime
) -> tuple[dict[str, Series], dict[str, Seen]]:
    """`begun` are the series known to have had rows. Points before `reported` only fill history."""
    alive = dict(begun)
    series: dict[str, Series] = {}
    grouped, total = bool(check.group_by), 0
    for span in spans:
        found = cells.get(span.start, {})
        if grouped and len(found) > check.max_groups:
            raise too_many_groups(check.max_groups)
        time, filled = span.time, span.time < reported
        for key, cell in found.items():
            seen = alive.get(key)
            if cell.rows and (not seen or seen.first > time or (seen.last and seen.last < time)):
                first = min(seen.first, time) if seen else time
                alive[key] = Seen(
                    cell.group, first, max(time, seen.last or time) if seen else time if grouped else None
                )
        for key, seen in list(alive.items()):
            if seen.last and time - seen.last > RETIREMENT and key not in found:
                del alive[key]
            elif seen.first <= time:
                cell = found.get(key)  # type: ignore[assignment]
                value = cell.value if cell and (cell.rows or not check.bucket) else empty
                readings = (series.get(key) or series.setdefault(key, Series(check.name, seen.group, []))).readings
                readings.append(reading(time, value, filled))
        if (total := total + len(alive)) > MOST_READINGS:
            raise MeasureError(f"That is more than the limit of {MOST_READINGS:,} points. Use fewer groups or buckets.")
    return series, alive


def reading(time: datetime, value: Any, filled: bool = False) -> Reading:
    if isinstance(value, MeasureError):
        return Reading(time, None, str(value), True, filled)
    if isinstance(value, Noted):
        return Reading(time, value.value, value.note, False, filled)
    return Reading(time, value, "", False, filled)
