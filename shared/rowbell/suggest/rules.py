"""Guesses rules from a sample, and keeps those that no row of the portion breaks."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlglot import exp

from rowbell.config.check import TimeColumn
from rowbell.errors import MeasureError, SourceError
from rowbell.measure.field import NUMBERS, TEXTS, Field
from rowbell.measure.formats import DEGREES, FORMATS, Format
from rowbell.measure.formula import Formula, Noted, Part
from rowbell.measure.slices import Slice
from rowbell.measure.windows import Span
from rowbell.suggest.names import says
from rowbell.suggest.portion import Portion, check_of

IDENTIFIER = r"id|uuid|guid|key|pk|sku|code|no|nr|num|number"
PRIVATE = r"\w*password|passwd|pwd|\w*secret|\w*token|hash|salt|credentials?|pin|apikey|key"
CALENDAR = r"year|quarter|month|week|day|weekday|hour|minute|date|dt"
# A format is suggested if the values fit it, and the name this pattern: five digits need not be a ZIP code.
NAMED_FORMATS: dict[Format, str] = {
    "email": r"\w+", "uuid": r"\w+", "isin": "isin", "lei": "lei", "figi": "figi", "cusip": "cusip", "sedol": "sedol",
    "ssn": "ssn", "us_phone": r"\w*phone|tel|mobile|fax", "us_zip": r"zip\w*", "latitude": "lat|latitude",
    "longitude": "lon|lng|longitude",
}  # fmt: skip
FEWEST_VALUES, SURE_KEY, MOST_OF_A_KIND = 20, 1000, 5
LARGEST_SET, LONGEST_VALUE, ROWS_A_VALUE = 12, 40, 10


class Rule(NamedTuple):
    name: str
    parameters: dict[str, Any]


def rules(portion: Portion, time: TimeColumn | None) -> list[Rule]:
    """Keys, sets of values and formats."""
    sample = {field: values for field, values in portion.sample.items() if len(values) >= FEWEST_VALUES}
    sample = {field: values for field, values in sample.items() if not time or field.name != time.column}
    first = next(iter(portion.sample), None)
    keys = [Rule("unique", {"column": f.name}) for f, values in sample.items() if _is_key(f, values, f == first)]
    few = [field for field, values in sample.items() if _is_category(field, values)]
    sets = [rule for field in few[: 2 * MOST_OF_A_KIND] if (rule := _closed_set(portion, field, time))]
    formats = [rule for field, values in sample.items() if field not in few and (rule := _format(field, values))]
    guesses = [rule for kind in (keys, sets, formats) for rule in kind[:MOST_OF_A_KIND]]
    broken = portion.values([check_of(*rule) for rule in guesses])
    return [rule for rule, count in zip(guesses, broken, strict=True) if count == 0]


def _is_key(field: Field, values: list[Any], is_first: bool) -> bool:
    # Among a few rows, a reference to another table need not repeat.
    named = field.name.lower() in ("id", "uuid", "key") or (says(field, IDENTIFIER) and len(values) >= SURE_KEY)
    named |= is_first and not says(field, "name|title|amount|count|total|value|price")
    # Large numbers can all differ by luck, but then they do not lie close together.
    by_luck = field.type == "integer" and not says(field, IDENTIFIER) and max(values) - min(values) > 2 * len(values)
    return field.type in (*TEXTS, "integer") and named and not by_luck and len(set(values)) == len(values)


def _is_category(field: Field, values: list[Any]) -> bool:
    coded = field.type == "integer" and says(field, "status|state|type|kind|flag|level|priority|rating|is|has")
    excluded = says(field, PRIVATE) or says(field, CALENDAR) or says(field, "id|version")
    return (field.type in TEXTS or coded) and not excluded and len(set(values)) <= LARGEST_SET


def _closed_set(portion: Portion, field: Field, time: TimeColumn | None) -> Rule | None:
    """The values of the whole portion, unless more are likely to come."""
    subject = portion.subject(check_of("row_count", group_by=field.name, max_groups=LARGEST_SET + 1))
    since = portion.axis(time) if time else None
    parts = [Part(since.extreme(exp.Min)), Part(since.extreme(exp.Max))] if since else [Part(exp.Count(this=field.raw))]
    try:
        cells = portion.probe(Slice.of(subject, (Span(portion.now),)), Formula(parts, lambda *found: Noted(found)))
    except SourceError:
        raise
    except MeasureError:  # too many values
        return None
    found = {cell.group[field.name]: cell for cell in cells.get(None, {}).values()}
    found.pop(None, None)
    rows = [cell.rows for cell in found.values()]
    # By Good and Turing, values that were seen once are the sign of others not yet seen.
    if not 1 < len(found) <= LARGEST_SET or sum(rows) < ROWS_A_VALUE * len(rows) or rows.count(1) > 1:
        return None
    if any(len(str(value)) > LONGEST_VALUE or not str(value).isprintable() or "${" in str(value) for value in found):
        return None
    lives = [cell.value.value for cell in found.values() if None not in cell.value.value]
    if since and lives:
        middle = (min(first for first, _ in lives) + max(last for _, last in lives)) / 2
        if sum(first > middle for first, _ in lives) > 1:  # they keep coming, as releases or campaigns do
            return None
    return Rule("accepted_values", {"column": field.name, "values": sorted(found, key=str)})


def _format(field: Field, values: list[Any]) -> Rule | None:
    for form, name in NAMED_FORMATS.items():
        if form in DEGREES and field.type in NUMBERS:
            fits = all(abs(value) <= DEGREES[form] for value in values)
        else:
            fits = field.type == "text" and all(re.fullmatch(FORMATS[form], value) for value in values)
        if fits and says(field, name):
            return Rule("format", {"column": field.name, "format": form})
    if field.type == "text" and not says(field, PRIVATE) and (pattern := _pattern(values)):
        return Rule("matches", {"column": field.name, "pattern": pattern})
    return None


def _pattern(values: list[str]) -> str | None:
    """Of codes like SKU-00123456: the same letters and marks, around digits."""
    shapes = {re.sub(r"[0-9]+", "0", value) for value in values}
    if (
        len(shapes) > 1
        or len(set(values)) < FEWEST_VALUES
        or not re.fullmatch(r"[\w#./-]{2,20}", shape := shapes.pop())
    ):
        return None
    widths = _widths(values)
    return f"^{re.sub('0|[.]', lambda mark: next(widths) if mark[0] == '0' else '[.]', shape)}$"


def _widths(values: list[str]) -> Iterator[str]:
    """Only leading zeros show that a width is meant, and will not be outgrown."""
    for runs in zip(*(re.findall(r"[0-9]+", value) for value in values), strict=True):
        fixed = len(set(map(len, runs))) == 1 and any(len(run) > 1 and run[0] == "0" for run in runs)
        yield rf"\d{{{len(runs[0])}}}" if fixed else r"\d+"
