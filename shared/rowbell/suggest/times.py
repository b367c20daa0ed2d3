"""Finds the columns that may be a table's `time`, the likeliest first."""

from datetime import UTC, datetime
from typing import Any

from rowbell.config.check import TimeColumn
from rowbell.measure.axis import EPOCH_UNITS
from rowbell.measure.field import NUMBERS, TIMES, Field
from rowbell.model import EPOCH, TICK
from rowbell.suggest.names import says
from rowbell.suggest.portion import Sample

TIME_WORDS = r"\w*time|\w*timestamp|\w*date|ts|dt|ds|at|on|day|month|epoch|created|updated|when|ms|millis"
RANKS = {
    "created?|creation|inserted|event|occurred|ordered|order|timestamp|ts|time|logged|recorded": 2,
    "loaded|ingested|received|started|start|date|dt|day": 1,
    "updated?|modified|changed|last|end|ended|closed|shipped|delivered": -3,
}
NOT_OF_THE_ROW = r"birth\w*|born|dob|expir\w+|due|until|deleted|deadline|next"
CLOCKS = ("%H:%M:%S", "%H:%M:%S.%f", "%H:%M")
PATTERNS = (
    *("%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%Y-%m", "%Y-%m-%d-%H", "%Y%m%d%H", "%Y%m%d%H%M%S"),
    *(f"%Y-%m-%d{gap}{clock}{zone}" for gap in "T " for clock in CLOCKS for zone in ("", "Z", "%z")),
    *(f"{day}{clock}" for day in ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y") for clock in ("", " %H:%M", " %H:%M:%S")),
)
EARLIEST, LATEST = datetime(1990, 1, 1, tzinfo=UTC), datetime(2100, 1, 1, tzinfo=UTC)
FEWEST_FILLED, MOST_IN_FUTURE, TRIED = 0.9, 0.2, 300


def candidates(sample: Sample, now: datetime) -> list[TimeColumn]:
    ranked, rows = [], max(map(len, sample.values()), default=0)
    for field, values in sample.items():
        if not values or len(values) < FEWEST_FILLED * rows or says(field, NOT_OF_THE_ROW):
            continue
        if read := _as_times(field, values[:: len(values) // TRIED + 1]):
            form, times = read
            ahead = sum(time > (now - EPOCH) // TICK for time in times) / len(times)
            rank = sum(points for words, points in RANKS.items() if says(field, words))
            found = TimeColumn(column=field.name, format=form)
            ranked.append(((ahead <= MOST_IN_FUTURE, len(values) == rows, rank, field.type != "date"), found))
    return [found for _, found in sorted(ranked, key=lambda pair: pair[0], reverse=True)]


def _as_times(field: Field, values: list[Any]) -> tuple[str | None, list[Any]] | None:
    """The `format`, and the values in microseconds."""
    if field.type in TIMES:
        return None, values
    # Identifiers and amounts can lie in the range of epochs too.
    if field.type in NUMBERS and not says(field, TIME_WORDS):
        return None
    if field.type in ("text", "integer"):
        read = [(pattern, times) for pattern in PATTERNS if (times := _parsed(values, pattern))]
        if read:  # day and month that could be swapped are left to the user
            return read[0] if len(read) == 1 or read[0][0].startswith("%Y") else None
    for form, unit in EPOCH_UNITS.items() if field.type in NUMBERS else ():
        if all((EARLIEST - EPOCH) // TICK <= value * unit < (LATEST - EPOCH) // TICK for value in values):
            return form, [value * unit for value in values]
    return None


def _parsed(values: list[Any], pattern: str) -> list[int] | None:
    found = []
    for text in map(str, values):
        try:
            time = datetime.strptime(text, pattern)
        except ValueError:
            return None
        # Bounds are compared as text, which needs every field at its full width.
        full = "%f" in pattern or "%z" in pattern or time.strftime(pattern) == text
        if not (full and EARLIEST <= (time := time if time.tzinfo else time.replace(tzinfo=UTC)) < LATEST):
            return None
        found.append((time - EPOCH) // TICK)
    return found
