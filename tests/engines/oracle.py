"""What each check should give, in plain Python. It shares no code with the product.

A check is a dict, as rowbell.yaml has it, and a row is a dict by column.
"""

import math
import operator
import re
import statistics
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo

ERROR = "error"
NAN = "not a number"  # stands in for NaN wherever values are told apart, since NaN != NaN


class Sql(str):
    """A user's SQL, with a function that means the same: of a row, or for an aggregate of the rows."""

    def __new__(cls, text, python):
        made = super().__new__(cls, text)
        made.python = python
        return made


@dataclass
class Table:
    name: str
    columns: dict
    rows: list
    time: str | dict | None = None
    timezone: str = "UTC"
    others: dict = field(default_factory=dict)  # the tables that its checks name

    @property
    def zone(self):
        return ZoneInfo(self.timezone)

    def instant(self, value, form=None):
        if value is None:
            return None
        if form in ("epoch_s", "epoch_ms"):
            return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=float(value) * (1000, 1)[form == "epoch_ms"])
        if form:
            value = datetime.strptime(str(value), form)
        value = value if isinstance(value, datetime) else datetime.combine(value, time())
        return (value if value.tzinfo else value.replace(tzinfo=self.zone)).astimezone(UTC)

    def times(self, check, rows, column=None):
        given = check.get("time") or self.time or column
        given = given if isinstance(given, dict) else {"column": given}
        form = given.get("format") if column in (None, given["column"]) else None
        return [self.instant(row[column or given["column"]], form) for row in rows]


def points(check, table, at, since=None):
    """What a first scan, or a backfill of buckets, reports: values by (time, the group's values)."""
    where = check.get("where")
    rows = [row for row in table.rows if not where or where.python(row)]
    other = table.others[check["other"]] if check.get("metric") == "row_count_difference" else None
    sides = [(table, rows), *([(other, other.rows)] if other else [])]
    groups = {_group(check, row) for _, side in sides for row in side} if check.get("group_by") else {()}
    keyed = [(each, [(_group(check, row), row) for row in side]) for each, side in sides]
    found = {}
    for group in groups:
        own = [(each, [row for key, row in side if key == group]) for each, side in keyed]
        timed = [
            list(zip(each.times(check, side), side, strict=True)) if _windowed(check) else [] for each, side in own
        ]
        for moment, holds, end in _windows(check, table, at, since):
            inside = [[row for t, row in side if t and holds(t)] for side in timed] if holds else [s for _, s in own]
            if check.get("bucket"):
                begun = any(t and t < end for side in timed for t, _ in side)
            else:
                begun = group == () or any(inside)
            if begun and other:
                found[moment, group] = len(inside[0]) - len(inside[1])
            elif begun:
                silent = check.get("bucket") and not inside[0] and check.get("metric") == "sql"
                found[moment, group] = None if silent else value(check, inside[0], table, at, rows)
    return found


def _windowed(check):
    return bool(check.get("bucket") or check.get("lookback"))


def _group(check, row):
    return tuple(_key(row[name]) for name in check.get("group_by", ()))


def _key(value):
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    return value.isoformat() if isinstance(value, date) else float(value) if isinstance(value, Decimal) else value


def duration(text):
    return timedelta(**{{"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}[text[-1]]: int(text[:-1])})


def _windows(check, table, at, since):
    """Each point's time, whether a row's time is in its window, and the window's end."""
    if not _windowed(check):
        return [(at, None, at)]
    anchor, lookback = at - duration(check.get("delay", "0h")), duration(check.get("lookback", "2d"))
    if check.get("anchor") == "data":
        anchor = max(t for t in table.times(check, table.rows) if t and t <= at)
    if not check.get("bucket"):
        return [(at, lambda t: anchor - lookback < t <= anchor, anchor)]
    after = since or anchor - lookback
    starts = _bucket_starts(check["bucket"], table.zone, min(after, anchor) - timedelta(days=63), anchor)
    closed = list(pairwise(starts))
    wanted = [(start, end) for start, end in closed if end > after] or closed[-1:]
    return [(start, lambda t, start=start, end=end: start <= t < end, end) for start, end in wanted]


@cache
def _bucket_starts(bucket, zone, first, last):
    """Tries every quarter of an hour, on one of which each zone's buckets start."""
    first = first.replace(minute=0, second=0, microsecond=0)
    quarters = (first + timedelta(minutes=15 * n) for n in range((last - first) // timedelta(minutes=15) + 1))
    begins = {
        "hour": lambda wall: True,
        "day": lambda wall: wall.hour == 0,
        "week": lambda wall: wall.hour == 0 and wall.weekday() == 0,
        "month": lambda wall: wall.hour == 0 and wall.day == 1,
    }[bucket]
    return [each for each in quarters if (wall := each.astimezone(zone)).minute == 0 and begins(wall)]


def value(check, rows, table, at, everything=None):
    """A number, None for no data, or ERROR. `everything` is what `where` leaves of the whole table."""
    scope = Scope(check, rows, table, at, table.rows if everything is None else everything)
    if "metric" in check:
        return METRICS[check["metric"]](scope)
    broken = RULES[check["rule"]](scope)
    return percent(broken, len(rows)) if check.get("unit") == "percent" else broken


@dataclass
class Scope:
    check: dict
    rows: list
    table: Table
    at: datetime
    everything: list

    def __getitem__(self, key):
        return self.check.get(key)

    @property
    def cells(self):
        return [row[self["column"]] for row in self.rows]

    @property
    def values(self):
        return [cell for cell in self.cells if cell is not None]

    @property
    def numbers(self):
        return sorted(Fraction(value) for value in self.values if math.isfinite(value))

    @property
    def distinct(self):
        return len(set(map(identity, self.values)))

    @property
    def times(self):
        return [t for t in self.table.times(self.check, self.rows, self["column"]) if t]

    def count(self, test):
        return sum(bool(test(value)) for value in self.values)

    def ordered(self, value):
        """A cell, or a value from the configuration, as something that compares as it should."""
        if isinstance(value, date):
            return self.table.instant(value)
        return Decimal(str(value)) if type(value) is float and not math.isnan(value) else value

    def outside(self, value, least, most):
        if value != value:
            return True
        value, least, most = map(self.ordered, (value, least, most))
        return (least is not None and value < least) or (most is not None and value > most)

    def among(self, value, values):
        return self.ordered(value) in map(self.ordered, values)

    def common(self):
        """Each value that enough of the rows hold, with its count."""
        tally, firsts = Counter(map(identity, self.cells)), {identity(cell): cell for cell in self.cells}
        return [
            (firsts[key], n) for key, n in tally.items() if 100 * n >= Fraction(str(self["share"])) * len(self.rows)
        ]


def identity(value):
    return NAN if value != value else value


def percent(part, whole):
    return Fraction(100 * part, whole) if whole else None


def of_numbers(least, function):
    return lambda scope: function(numbers) if len(numbers := scope.numbers) >= least else None


def of_lengths(function):
    return lambda scope: function([len(value) for value in scope.values]) if scope.values else None


def percentile(numbers, p):
    place = (len(numbers) - 1) * Fraction(str(p)) / 100
    below, above = numbers[math.floor(place)], numbers[math.ceil(place)]
    return below + (above - below) * (place % 1)


def standardised(numbers, power):
    mean, variance = statistics.mean(numbers), statistics.variance(numbers)
    return sum((x - mean) ** power for x in numbers) / variance ** Fraction(power, 2)


def skew(numbers):
    n = len(numbers)
    return None if numbers[0] == numbers[-1] else n / (n - 1) / (n - 2) * standardised(numbers, 3)


def kurtosis(numbers):
    n = len(numbers)
    if numbers[0] == numbers[-1]:
        return None
    return (n * (n + 1) * standardised(numbers, 4) - 3 * (n - 1) ** 3) / ((n - 1) * (n - 2) * (n - 3))


def positive(mean):
    return of_numbers(1, lambda numbers: ERROR if numbers[0] < 0 else mean(numbers) if numbers[0] else 0)


def is_blank(text):
    return text.isspace() and not set(text) & set("\x1c\x1d\x1e\x1f")  # which only Python takes for white space


def finds(pattern, text):
    """RE2's reading: classes are ASCII, case folds for all letters, and `$` is the very end."""
    if "(?m" not in pattern:
        pattern = re.sub(r"(\\.|\[.*?\])|\$", lambda found: found[1] or r"\Z", pattern)
    return bool(re.search(pattern, text, 0 if "(?i" in pattern else re.ASCII))


def _parses(parse, text):
    try:
        return parse(text) is not None
    except (ValueError, ArithmeticError):
        return False


def _is_numeral(text):
    return bool(re.fullmatch(r"[0-9eE.+-]+", text)) and _parses(Decimal, text)


def has_type(value, kind):
    if kind == "text":
        return True
    if isinstance(value, str):
        whole = _is_numeral(value) and "e" not in value.lower() and value[0] != "." and Decimal(value) % 1 == 0
        dated = bool(re.match(r"\d{4}-\d\d-\d\d", value, re.ASCII)) and value == value.strip()
        return {
            "number": _is_numeral(value),
            "integer": whole,
            "unsigned": whole and not value.startswith("-"),
            "boolean": value.lower() in ("true", "false", "t", "f", "yes", "no", "y", "n", "0", "1"),
            "date": dated and _parses(date.fromisoformat, value),
            "timestamp": dated and _parses(datetime.fromisoformat, value),
        }[kind]
    if isinstance(value, bool):
        return kind == "boolean"
    if isinstance(value, datetime):
        return kind == "timestamp" or (kind == "date" and not value.tzinfo and value.time() == time())
    if isinstance(value, date):
        return kind in ("date", "timestamp")
    whole = math.isfinite(value) and value == int(value)
    holds = {"number": math.isfinite(value), "integer": whole, "unsigned": whole and value >= 0}
    return value in (0, 1) if kind == "boolean" else holds.get(kind, False)


# Texts, and every format that each one has. Any other text in a sample has none.
FORMATTED = {
    "ana@example.com": {"email"},
    "Jürgen.o'neil+x@mail.example.co.uk": {"email"},
    "3f2b8c1e-9d4a-4e6b-8a57-0C1D2E3F4A5B": {"uuid"},
    "123-45-6789": {"ssn"},
    "(415) 555-0132": {"us_phone"},
    "+1 415.555.0132": {"us_phone"},
    "94103-1234": {"us_zip"},
    "94103": {"us_zip", "perm_id"},
    "CA": {"us_state"},
    "2026-02-03 04:05:06": {"timestamp"},
    "2026-02-03T04:05:06.789+01:00": {"timestamp"},
    "38259P508": {"cusip"},
    "B0YBKJ7": {"sedol"},
    "US0378331005": {"isin"},
    "HWUPKR0MPOU8FGXBT394": {"lei"},
    "BBG000BLNNH6": {"figi", "isin"},
    "1-4295905573": {"perm_id", "us_phone"},
    "-90.0": {"latitude", "longitude"},
    "90.01": {"longitude"},
    "+180": {"longitude"},
}
FORMATS = sorted(set().union(*FORMATTED.values()))


def has_format(value, form):
    if isinstance(value, str):
        return form in FORMATTED.get(value, ())
    return isinstance(value, datetime) if form == "timestamp" else abs(value) <= (90 if form == "latitude" else 180)


def count(scope):
    if isinstance(of := scope["of"], dict):
        return scope.count(lambda value: scope.among(value, of["in"]))
    predicates = {
        "empty": lambda value: value == "",
        "blank": is_blank,
        "nan": lambda value: value != value,
        "zero": lambda value: value == 0,
        "negative": lambda value: value < 0,
        "true": lambda value: value,
        "false": lambda value: not value,
        "not_null": lambda value: True,
    }
    return scope.count(predicates.get(of) or (lambda value: has_format(value, of)))


def top_value_percent(scope):
    if scope["share"] is not None:
        return percent(sum(n for _, n in scope.common()), len(scope.rows))
    return percent(max(Counter(map(identity, scope.cells)).values(), default=0), len(scope.rows))


def freshness(scope):
    past = [t for t in scope.times if t <= scope.at]
    return (scope.at - max(past)) / timedelta(hours=1) if past else None


METRICS = {
    "row_count": lambda s: len(s.rows),
    "null_count": lambda s: len(s.rows) - len(s.values),
    "null_percent": lambda s: percent(len(s.rows) - len(s.values), len(s.rows)),
    "distinct_count": lambda s: s.distinct,
    "distinct_percent": lambda s: percent(s.distinct, len(s.values)),
    "duplicate_count": lambda s: len(s.values) - s.distinct,
    "duplicate_percent": lambda s: percent(len(s.values) - s.distinct, len(s.values)),
    "min": of_numbers(1, min),
    "max": of_numbers(1, max),
    "sum": of_numbers(1, sum),
    "avg": of_numbers(1, statistics.mean),
    "median": of_numbers(1, statistics.median),
    "percentile": lambda s: percentile(s.numbers, s["p"]) if s.numbers else None,
    "stddev": of_numbers(2, statistics.stdev),
    "variance": of_numbers(2, statistics.variance),
    "skew": of_numbers(3, skew),
    "kurtosis": of_numbers(4, kurtosis),
    "geometric_mean": positive(statistics.geometric_mean),
    "harmonic_mean": positive(lambda numbers: len(numbers) / math.fsum(1 / x for x in numbers)),
    "min_length": of_lengths(min),
    "max_length": of_lengths(max),
    "avg_length": of_lengths(statistics.mean),
    "count": count,
    "percent": lambda s: percent(count(s), len(s.rows)),
    "top_value_percent": top_value_percent,
    "changed_percent": lambda s: percent(len(s.rows), len(s.everything)),
    "row_count_difference": None,  # it has two sides, which `points` subtracts
    "freshness": freshness,
    "schema_changes": lambda s: 0,
    "value": lambda s: ERROR if len(s.rows) > 1 else next(iter(s.numbers), None),
    "sql": lambda s: s["expression"].python(s.rows),
}
COMPARISONS = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge
}  # fmt: skip


def unique(scope):
    """With the key `against`, a check holds its rows against those."""

    def keys(rows):
        return [tuple(identity(row[name]) for name in scope["columns"] or [scope["column"]]) for row in rows]

    tally = Counter(keys(scope["against"] or scope.rows))
    return sum(tally[key] > 1 for key in keys(scope.rows) if None not in key)


def length(scope):
    bounds = (scope["min"], scope["max"]) if scope["equals"] is None else (scope["equals"],) * 2
    return scope.count(lambda value: scope.outside(len(value), *bounds))


def compare(scope):
    """NaN is neither below, above nor equal to anything."""
    pairs = [(row[scope["column"]], row[scope["other"]]) for row in scope.rows]
    return sum(
        not (COMPARISONS[scope["op"]](scope.ordered(a), scope.ordered(b)) if a == a and b == b else scope["op"] == "!=")
        for a, b in pairs
        if a is not None and b is not None
    )


def references(scope):
    known = {row[scope["other"]] for row in scope.table.others[scope["table"]].rows}
    return scope.count(lambda value: value != value or value not in known)


def declarations(table):
    """The table's `columns` in rowbell.yaml: all as they are, but for one that is missing."""
    kinds = {"int": "integer", "decimal": "number", "float": "number", "bool": "boolean", "caseless": "text"}
    declared = {name: {"type": kinds[kind]} for name, kind in table.columns.items() if kind in kinds}
    return declared | {"missing": {"type": "text"}}


RULES = {
    "not_null": METRICS["null_count"],
    "not_empty": lambda s: sum(cell is None or cell == "" for cell in s.cells),
    "not_blank": lambda s: s.count(is_blank),
    "unique": unique,
    "accepted_values": lambda s: s.count(lambda value: not s.among(value, s["values"])),
    "between": lambda s: s.count(lambda value: s.outside(value, s["min"], s["max"])),
    "length": length,
    "matches": lambda s: s.count(lambda value: not finds(s["pattern"], value)),
    "not_matches": lambda s: s.count(lambda value: finds(s["pattern"], value)),
    "format": lambda s: s.count(lambda value: not has_format(value, s["format"])),
    "type": lambda s: s.count(lambda value: not has_type(value, s["type"])),
    "compare": compare,
    "not_in_future": lambda s: sum(t > s.at for t in s.times),
    "references": references,
    "common_values_between": lambda s: sum(
        n for value, n in s.common() if value is not None and s.outside(value, s["min"], s["max"])
    ),
    "condition": lambda s: sum(s["sql"].python(row) is False for row in s.rows),
    "schema": lambda s: len(declarations(s.table).keys() - s.table.columns.keys()),
}
