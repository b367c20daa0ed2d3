"""Chooses the columns whose NULLs and averages are worth watching, and measures them."""

from math import ceil, floor, log10
from typing import Any, NamedTuple

from rowbell.measure.field import NUMBERS, Field
from rowbell.model import Number
from rowbell.suggest.names import says
from rowbell.suggest.portion import Portion, check_of
from rowbell.suggest.rules import CALENDAR, IDENTIFIER

MOST_FILLED, MOST_RATES, MOST_AVERAGES = 12, 6, 6
NO_AMOUNT = rf"{IDENTIFIER}|{CALENDAR}|zip\w*|phone|status|type|version|index|ts|timestamp|epoch|at|lat|lon|lng"
THINGS = "customer|user|account|store|shop|product|item|order|invoice|vendor|supplier|route|flight|station|device|port"
FEWEST_ROWS = 10


class Watched(NamedTuple):
    metric: str
    column: str
    limits: dict[str, Number]  # around what it is now, for a table that has no past to learn from


def nulls(portion: Portion, first: list[str]) -> tuple[list[str], list[Watched]]:
    """The columns that are never NULL, with those in `first` first, and those that sometimes are."""
    names = [field.name for field in sorted(portion.sample, key=lambda f: (f.name not in first, says(f, CALENDAR)))]
    if portion.size < FEWEST_ROWS:
        return [], []
    rates = dict(zip(names, portion.values([check_of("null_percent", {"column": n}) for n in names]), strict=True))
    # Columns with just as many NULLs are NULL together, and would only tell the same thing twice.
    partly = {rate: name for name, rate in reversed(rates.items()) if rate and rate < 95}
    watched = [
        Watched("null_percent", name, {"max": ceil(rate + min(max(rate / 2, 2), 10, (100 - rate) / 2))})
        for name, rate in rates.items()
        if rate and partly.get(rate) == name
    ]
    return [name for name, rate in rates.items() if rate == 0][:MOST_FILLED], watched[:MOST_RATES]


def averages(portion: Portion, taken: list[str]) -> list[Watched]:
    fields = [f for f, values in portion.sample.items() if f.name not in taken and _is_amount(f, values)]
    fields.sort(key=lambda field: field.type == "integer")
    names = [field.name for field in fields[:MOST_AVERAGES]]
    found = portion.values([check_of(metric, {"column": name}) for name in names for metric in ("avg", "stddev")])
    return [
        Watched("avg", name, _around(mean, max(spread / 2, abs(mean) / 5)))
        for name, mean, spread in zip(names, found[::2], found[1::2], strict=True)
        if mean is not None and spread
    ]


def _is_amount(field: Field, values: list[Any]) -> bool:
    if field.type not in NUMBERS or len(values) < FEWEST_ROWS or says(field, NO_AMOUNT):
        return False
    return not (all(value == int(value) for value in values) and _is_label(field, values))


def _is_label(field: Field, values: list[Any]) -> bool:
    """Whole numbers that count up, that name a thing, or that are times of day, like 1430."""
    counts_up = len(set(values)) == len(values) > max(values) - min(values)
    on_a_clock = max(values) > 100 and all(0 <= value <= 2400 and value % 100 < 60 for value in values)
    return counts_up or (on_a_clock and says(field, "time")) or field.name.lower() in THINGS.split("|")


def _around(centre: Number, distance: float) -> dict[str, Number]:
    places = -floor(log10(distance)) + 1
    ends = (round(end, places) for end in (centre - distance, centre + distance))
    return {key: int(end) if end == int(end) else end for key, end in zip(("min", "max"), ends, strict=True)}
