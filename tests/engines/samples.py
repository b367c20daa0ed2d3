"""Seeded tables of awkward values, and checks that use every metric and rule on them."""

import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from math import inf, nan

from tests.engines.oracle import COMPARISONS, FORMATS, FORMATTED, Sql, Table

AT = datetime(2025, 3, 31, 6, tzinfo=UTC)  # the day after Berlin's clocks went forward
CENT = Decimal("0.01")
COLUMNS = {
    "id": "int", "n": "small", "big": "int", "price": "decimal", "x": "float", "far": "float", "f": "single",
    "word": "caseless", "twin": "text", "code": "text", "typed": "text", "flag": "bool", "day": "date",
    "wall": "timestamp", "instant": "timestamptz", "region": "caseless", "no_number": "float", "no_text": "text",
}  # fmt: skip
WORDS = [
    "cafe", "Cafe", "café", "CAFÉ", "cafe ", "cafe\n", " ", "", "\t\n", "\u00a0\u2003", "it's", 'say "hi"', "C:\\temp",
    "\\", "100%", "%s", "a_b", "A-123", "A-١٢٣", "two\nlines", "a\rb", "😀", "😁", "ß", "ss", "[x]", "a&b", "{1}", "?",
]  # fmt: skip
NEAR_MISSES = [
    "ana@example", "ana@example.com\n", "a b@example.com", "ca", "CA ", "9410x", "٩٤١٠٣", "180.5", "us0378331005",
    "123-456-789", "2026-02-03", "B0YBKA7",
]  # fmt: skip
TYPED = [
    "7", "-3", "+4", "2.6", "3.0", "1e3", ".5", "1,5", "7\n", " 7", "", "NaN", "true", "No", "0", "maybe", "2024-02-29",
    "2026-02-30", "2100-02-29", "2026-12-31 23:59:59", "2026-12-31T10:00:00Z", "2026-12-31 25:00:00", "\u0667",
]  # fmt: skip
PATTERNS = [
    "^cafe$", "caf.$", r"^A-\d{3}$", r"\\", r"^\w+$", r"\s", r"^\S+$", "^two.lines$", "(?s)^two.lines$", "(?m)^lines$",
    "(?m)cafe$", "(?i)^café$", "(?i:c)afe", r"caf\b", r"af\B", "^.$", "a.b", "['\"%]", r"^[^\W\d]+$",
    r"[a\&&b]$", "[]x]",
    "^$", r"(?P<letter>[A-C])\x2d", r"\{1}", "^[^a-z]*$", "(?i)^[B-D]A", "[:\\\\]", "(?i)^ss$",
]  # fmt: skip
NUMBERS = ("n", "big", "price", "x", "far", "f", "no_number")
STATISTICS = ("min", "max", "sum", "avg", "median", "stddev", "variance", "geometric_mean", "harmonic_mean")
POSITIVE = Sql("n > 0", lambda row: None if row["n"] is None else row["n"] > 0)


def sample(seed, size=120, holds_nan=True, name="sample"):
    """About one cell in seven is NULL. Its checks also name the table `parent`, which is in its `others`."""
    rng = random.Random(seed)

    def moment():
        whole = AT - timedelta(hours=rng.randrange(-12, 96))
        return whole + rng.choice([0, 0, -1, 1, rng.randrange(3_600_000_000)]) * timedelta(microseconds=1)

    def wall():
        made = moment().replace(tzinfo=None)
        return wall() if made.hour == 2 else made  # which is the hour that Berlin skipped

    odd = [nan, inf, -inf] if holds_nan else []
    makers = {
        "n": lambda: rng.choice([0, 1, 1, 1, 2, 3, -4, 90, 91, 2**31 - 1, rng.randrange(-200, 200)]),
        "big": lambda: 2**63 - 1 - rng.randrange(40),
        "price": lambda: rng.choice([Decimal("1.1"), Decimal("0.0001"), Decimal(3), rng.randrange(10**9) * CENT]),
        "x": lambda: rng.choice([0.0, -0.0, 1.0, 1.1, 0.1 + 0.2, -2.5, 1e-7, rng.uniform(-200, 200), *odd]),
        "far": lambda: 1e12 + rng.randrange(64) / 8,
        "f": lambda: rng.choice([1.1, 0.3, 2.5, 1.0, 1234567.0]),
        "word": lambda: rng.choice(WORDS),
        "twin": lambda: rng.choice(WORDS[:6]),
        "code": lambda: rng.choice([*FORMATTED, *NEAR_MISSES]),
        "typed": lambda: rng.choice(TYPED),
        "flag": lambda: rng.random() < 0.6,
        "day": lambda: moment().date(),
        "wall": wall,
        "instant": moment,
        "region": lambda: rng.choice(["EU", "eu", "EU "]),
    }

    def table(name, size):
        rows = [
            {column: makers[column]() if column in makers and rng.random() > 0.15 else None for column in COLUMNS}
            | {"id": number}
            for number in range(size)
        ]
        return Table(name, COLUMNS, rows, time="instant", timezone="Europe/Berlin")

    made = table(name, size)
    made.others["parent"] = table(f"{name}_parent", size // 6)
    return made


def metric(name, column=None, **keys):
    return {"metric": name, **({"column": column} if column else {}), **keys}


def rule(name, column=None, **keys):
    return {"rule": name, **({"column": column} if column else {}), **keys}


def every_check():
    """Each metric and rule that needs no window, on each type that suits it."""
    comparable = [name for name in COLUMNS if name not in ("id", "twin", "code", "typed", "region")]
    some_times = {"day": date(2025, 3, 29), "wall": datetime(2025, 3, 29, 12), "instant": datetime(2025, 3, 30, 12)}
    listed = {"word": ["cafe", "", "it's", "C:\\temp", "%s", "😀"], "n": [1, 2.0], "price": [1.1], "f": [1.1, 0.3]}
    listed |= {"x": [0, 1.1], "big": [2**63 - 2, 2**70], "flag": [True], "day": [date(2025, 3, 29)]}
    ranges = [("n", 0, 90.5), ("big", None, 2**63 - 9), ("price", 1.1, 3), ("x", 0, None), ("f", 0.3, 1.1)]
    ranges += [(column, bound, None) for column, bound in some_times.items()]
    pairs = [("n", "x"), ("price", "f"), ("word", "twin"), ("wall", "instant"), ("day", "wall"), ("instant", "day")]
    return [
        metric("row_count"),
        *(metric(name, column) for name in ("null_count", "distinct_count") for column in comparable),
        *(
            metric(name, column)
            for name in ("null_percent", "distinct_percent", "duplicate_count", "duplicate_percent")
            for column in ("word", "x", "no_text")
        ),
        *(metric(name, column) for name in (*STATISTICS, "skew", "kurtosis") for column in NUMBERS),
        *(metric("percentile", column, p=p) for p in (0, 33.3, 90, 100) for column in ("n", "x", "price")),
        *(metric(name, c) for name in ("min_length", "max_length", "avg_length") for c in ("word", "no_text")),
        *(metric("count", "word", of=of) for of in ("empty", "blank", "not_null")),
        *(metric("count", column, of=of) for of in ("nan", "zero", "negative") for column in ("n", "x", "price")),
        *(metric("percent", "flag", of=of) for of in ("true", "false")),
        *(metric("count", "code", of=form) for form in FORMATS),
        *(metric("percent", column, of={"in": values}) for column, values in listed.items()),
        *(metric("top_value_percent", column) for column in ("word", "x", "flag", "no_text")),
        *(metric("top_value_percent", column, share=12.5) for column in ("n", "word")),
        metric("row_count_difference", other="parent"),
        *(metric("freshness", column) for column in some_times),
        metric("schema_changes"),
        metric("value", "price"),
        *(metric("value", c, where=Sql("id = 3", lambda row: row["id"] == 3)) for c in ("big", "price", "x", "f")),
        metric("sql", expression=Sql("count(n) - count(x)", lambda rows: _present(rows, "n") - _present(rows, "x"))),
        *(rule(name, column) for name in ("not_null", "not_empty") for column in ("word", "x", "no_text")),
        rule("not_blank", "word"),
        *(rule("unique", column) for column in ("word", "x", "big", "instant", "no_text")),
        rule("unique", columns=["word", "flag"], unit="percent"),
        *(rule("accepted_values", column, values=values) for column, values in listed.items()),
        *(rule("between", column, **_given(min=least, max=most)) for column, least, most in ranges),
        *(rule("length", "word", **bounds) for bounds in ({"equals": 4}, {"min": 2}, {"min": 1, "max": 4})),
        *(rule("matches", "word", pattern=pattern) for pattern in PATTERNS),
        rule("not_matches", "word", pattern="^caf", unit="percent"),
        *(rule("format", "code", format=form) for form in ("email", "isin")),
        *(rule("format", column, format="latitude") for column in ("n", "x")),
        *(rule("format", column, format="timestamp") for column in ("day", "wall")),
        *(
            rule("type", column, type=kind)
            for kind in ("integer", "unsigned", "number", "boolean", "date", "timestamp", "text")
            for column in ("typed", "x", "price", "wall", "flag")
        ),
        *(rule("compare", column, op=op, other=other) for column, other in pairs for op in ("=", "<")),
        *(rule("compare", "x", op=op, other="f") for op in COMPARISONS),
        *(rule("not_in_future", column) for column in some_times),
        *(rule("references", column, table="parent", other=column) for column in ("word", "big", "x", "day")),
        rule("references", "twin", table="parent", other="word"),
        *(rule("common_values_between", column, share=8, min=1.05) for column in ("n", "x")),
        rule("condition", sql=POSITIVE),
        rule("schema"),
    ]


def sliceable_checks():
    """One check of each shape of statement, to be put in windows and groups."""
    return [
        metric("row_count"),
        metric("null_percent", "word"),
        metric("distinct_count", "word"),
        metric("sum", "price"),
        metric("median", "n"),
        metric("stddev", "far"),
        metric("top_value_percent", "n", share=30),
        metric("row_count_difference", other="parent"),
        rule("references", "word", table="parent", other="word"),
    ]


def _present(rows, column):
    return sum(row[column] is not None for row in rows)


def _given(**keys):
    return {key: value for key, value in keys.items() if value is not None}
