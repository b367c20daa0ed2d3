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
    """Gives the series, and the lives of those that go on.

    `begun` are the series known to have had rows. Points before `reported` only fill history.
    """
    alive = dict(begun)
    series: dict[str, Series] = {}
    total = 0
    for span in spans:
        found, time = cells.get(span.start, {}), span.time
        if len(found) > check.max_groups:
            raise too_many_groups(check.max_groups)
        for key, cell in found.items():
            if cell.rows and (key not in alive or alive[key].first > time):
                alive[key] = Seen(cell.group, time)
        for key, seen in list(alive.items()):
            if seen.first > time:
                continue
            if key in found:
                value = found[key].value if found[key].rows or not check.bucket else empty
                if seen.empty_since and seen.empty_since <= time:
                    alive[key] = seen._replace(empty_since=None)
            elif seen.empty_since and time - seen.empty_since >= RETIREMENT:
                del alive[key]
                continue
            else:
                value = empty
                if check.group_by:
                    alive[key] = seen._replace(empty_since=min(seen.empty_since or time, time))
            if key not in series:
                series[key] = Series(check.name, seen.group, [])
            series[key].readings.append(reading(time, value, time < reported))
        if (total := total + len(alive)) > MOST_READINGS:
            raise MeasureError(f"That is more than the limit of {MOST_READINGS:,} points. Use fewer groups or buckets.")
    return series, alive


def lives(known: dict[str, Seen], made: dict[str, Series], alive: dict[str, Seen], past: bool) -> dict[str, Seen]:
    """What to remember of each series. A look at the past says when one began, but not whether it goes on today."""
    remembered = dict(known) if past else {key: seen for key, seen in known.items() if key in alive}
    for key in made.keys() & (alive.keys() | remembered.keys()):
        readings, old = made[key].readings, known.get(key)
        first = min(readings[0].time, old.first) if old else readings[0].time
        if not past:
            remembered[key] = alive[key]._replace(first=first)
        elif old:
            remembered[key] = old._replace(first=first)
        else:
            last = readings[-1].time if made[key].group else None
            remembered[key] = Seen(made[key].group, first, alive[key].empty_since or last)
    return remembered


def reading(time: datetime, value: Any, filled: bool = False) -> Reading:
    if isinstance(value, MeasureError):
        return Reading(time, None, str(value), True, filled)
    if isinstance(value, Noted):
        return Reading(time, value.value, value.note, False, filled)
    return Reading(time, value, "", False, filled)
