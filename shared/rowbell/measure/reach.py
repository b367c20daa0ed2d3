"""How far one check's scan reaches in time, and which of its series began before that. Either may ask the table."""

from datetime import UTC, datetime
from itertools import pairwise
from typing import NamedTuple

from sqlglot import exp

from rowbell.config.check import Check
from rowbell.measure import windows
from rowbell.measure.passes import Cells
from rowbell.measure.reader import Reader, Sides
from rowbell.measure.series import RETIREMENT
from rowbell.measure.windows import Calendar, Span
from rowbell.messages import Place, Request, Seen
from rowbell.model import TICK

DAWN = datetime.min.replace(tzinfo=UTC)
MANY_SPANS = 500  # past this, it pays to ask where the data begins


class Reach(NamedTuple):
    spans: tuple[Span, ...]
    reported: datetime = DAWN  # earlier spans only fill history
    missed: datetime | None = None  # where it catches up from


def reach(sides: Sides, request: Request, place: Place) -> Reach:
    (reader, check), at = sides[0], request.at
    if not check.windowed:
        return Reach((Span(at),))
    anchor = reader.anchor(check, at)
    if anchor is None and place.series and not request.since:  # a table that was emptied counts 0
        anchor = place.reported_until if check.bucket else at
    if anchor is None:
        return Reach(())
    if request.since:
        since = _past_empty_years(sides, request.since, at)
        if check.bucket:
            return Reach(windows.buckets(Calendar.of(check), since, anchor))
        return Reach(_past_lookbacks(reader, check, windows.scheduled_times(check, since, at)))
    if not check.bucket:
        return Reach((windows.lookback(check, at, anchor),))
    missed = windows.missed_after(check, at, anchor, place)
    reported = missed or windows.reported_after(check, anchor)
    after = min(reported, windows.filled_after(check, anchor)) if windows.fills_history(check, place) else reported
    return Reach(windows.buckets(Calendar.of(check), after, anchor), reported, missed)


def _past_empty_years(sides: Sides, since: datetime, at: datetime) -> datetime:
    _, check = sides[0]
    since = (since if since.tzinfo else since.replace(tzinfo=check.zone)).astimezone(UTC)
    if (at - since) / (windows.DAY if check.bucket in ("day", "week", "month") else windows.HOUR) < MANY_SPANS:
        return since
    start = since - RETIREMENT if check.partition else None
    oldest = [found for reader, its in sides if (found := reader.extreme(its, exp.Min, start, at + TICK))]
    return max(since, min(oldest, default=at))


def _past_lookbacks(reader: Reader, check: Check, times: list[datetime]) -> tuple[Span, ...]:
    if check.anchor == "clock" or not times:
        return tuple(windows.lookback(check, time, time - check.delay) for time in times)
    steps = tuple(Span(later, earlier + TICK, later + TICK) for earlier, later in pairwise(times))
    cells = reader.extremes(check.but(where=None, group_by=()), exp.Max, steps) if steps else {}
    newest = [cell.value if (cell := cells.get(step.start, {}).get("")) else None for step in steps]
    anchors = [reader.newest(check, times[0])]
    for found in newest:
        anchors.append(found or anchors[-1])
    return tuple(windows.lookback(check, time, at) for time, at in zip(times, anchors, strict=True) if at)


def begun(sides: Sides, spans: tuple[Span, ...], cells: Cells, place: Place, backfill: bool) -> dict[str, Seen]:
    """The series that had rows before these spans. Where no earlier scan says, the table is asked."""
    (_, check), known = sides[0], {} if backfill else place.series
    if not spans:
        return known
    if not (check.bucket or backfill):
        return known if check.group_by else {"": Seen({}, DAWN)}
    first = spans[0]
    assert first.start
    remembered = any(seen.first <= first.time for seen in known.values())
    if check.group_by:
        certain = remembered and place.reported_until is not None  # a backfill alone does not say which go on
    else:
        certain = remembered or any(cell.rows for cell in cells.get(first.start, {}).values())
    return known if certain else known | _seen_before(sides, first.start)


def _seen_before(sides: Sides, end: datetime) -> dict[str, Seen]:
    _, check = sides[0]
    start, calendar = end - RETIREMENT if check.group_by or check.partition else None, Calendar.of(check)
    found = {}
    for reader, its in sides:
        # These groups need not all be alive at once, so there may be more of them.
        newest = reader.extremes(its.but(max_groups=30 * its.max_groups), exp.Max, (Span(DAWN, start, end),))
        for key, cell in newest.get(start, {}).items():
            found[key] = Seen(cell.group, DAWN, calendar.next(calendar.floor(cell.value)) if cell.group else None)
    return found
