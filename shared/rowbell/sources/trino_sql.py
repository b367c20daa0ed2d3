"""The SQL, types and errors that Trino and Athena share. It needs neither one's driver."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from sqlglot import exp

from rowbell.errors import MeasureError, TimedOut, TooCostly
from rowbell.sources import patterns
from rowbell.sources.engine import Column, Engine, Type, call, cast, type_among

TYPES: dict[str, Type] = {
    "(tiny|small|big)int|integer": "integer",
    r"decimal\b.*": "decimal",
    "real|float|double": "float",
    r"(var)?char\b.*": "text",
    "uuid|ipaddress": "label",
    "boolean": "boolean",
    "date": "date",
    r"timestamp(\(\d+\))?": "timestamp",
    r"timestamp(\(\d+\))? with time zone": "timestamptz",
    r"varbinary|(time|interval)\b.*": "other",
}
# These errors are found before any row is read, so their text cannot quote one.
STATIC = (
    "AMBIGUOUS_NAME", "EXPRESSION_NOT_AGGREGATE", "EXPRESSION_NOT_SCALAR", "INVALID_LITERAL", "INVALID_VIEW",
    "MISSING_SCHEMA_NAME", "NESTED_AGGREGATION", "PERMISSION_DENIED", "QUERY_REJECTED", "SYNTAX_ERROR", "TYPE_MISMATCH",
    "VIEW_IS_STALE",
)  # fmt: skip
TOO_COSTLY = ("EXCEEDED_SCAN_LIMIT", "EXCEEDED_CPU_LIMIT", "USER_CANCELED", "ADMINISTRATIVELY_KILLED")
TIME_FIELDS = {
    "Y": "yyyy", "y": "yy", "m": "MM", "d": "dd", "H": "HH", "I": "hh", "M": "mm", "S": "ss", "f": "SSSSSS", "p": "a",
    "b": "MMM", "B": "MMMM", "j": "DDD", "z": "Z",
}  # fmt: skip
MILLION = 1_000_000


class TrinoSQL(Engine):
    dialect = "trino"
    widest_select = 200  # a wider one may outgrow the code that Trino can compile
    has_percentile = False
    widens_sums = False
    columnar = True

    def sql(self, query: exp.Expr) -> str:
        for literal in list(query.find_all(exp.Literal)):
            if not literal.is_string and literal.name.isdigit() and int(literal.name) >= 2**63:
                literal.set("this", f"{literal.name}.")  # which makes it a decimal, where a bigint would be refused
        return super().sql(query)

    def exact(self, value: exp.Expr, column: Column) -> exp.Expr:
        if column.declared.startswith("char"):  # its padding is no part of the value
            return call("rtrim", cast(value, "text"), " ")
        return super().exact(value, column)

    def as_text(self, value: exp.Expr, column: Column) -> exp.Expr:
        return call("to_hex", value) if column.declared == "varbinary" else super().as_text(value, column)

    def finds(self, text: exp.Expr, pattern: str) -> exp.Expr:
        return super().finds(text, patterns.regex(pattern))

    def is_finite(self, number: exp.Expr, column: Column) -> exp.Expr:
        return call("is_finite", number)

    def is_time(self, time: exp.Expr) -> exp.Expr:
        return exp.EQ(this=time, expression=time.copy())

    def quotient(self, dividend: exp.Expr, divisor: exp.Expr) -> exp.Expr:
        return exp.Div(this=dividend, expression=divisor, typed=True)

    def microseconds(self, time: exp.Expr) -> exp.Expr:
        def rounded(time: exp.Expr) -> exp.Expr:
            return cast(exp.Mul(this=call("to_unixtime", time), expression=exp.convert(MILLION)), "bigint")

        # Nanoseconds must not round a row up into the next second, which may be in the next bucket.
        second = rounded(call("date_trunc", "second", cast(time.copy(), "timestamptz", 9)))
        return call("least", rounded(time), exp.Add(this=second, expression=exp.convert(MILLION - 1)))

    def wall_clock(self, instant: exp.Expr, zone: ZoneInfo) -> exp.Expr:
        return cast(call("at_timezone", instant, zone.key), "timestamp", 9)

    def parse_time(self, text: exp.Expr, pattern: str) -> exp.Expr:
        return call("parse_datetime", text, patterns.time_format(pattern, TIME_FIELDS, "'{}'".format))

    def time(self, value: date | datetime) -> exp.Expr:
        if not isinstance(value, datetime):
            return super().time(value)
        # With no more digits than the column, so that it is the bound that gets converted.
        digits = 6 if value.microsecond else 0
        return cast(exp.Literal.string(value.isoformat(" ")), "timestamptz" if value.tzinfo else "timestamp", digits)


def column(name: str, declared: str) -> Column:
    return Column(name, type_among(TYPES, declared, "opaque"), declared)


def failure(name: str, message: str) -> MeasureError:
    """Errors met while reading rows may quote a cell, so those go by their name alone."""
    if name == "EXCEEDED_TIME_LIMIT":
        return TimedOut("The statement ran longer than the source's `timeout`.")
    static = name in STATIC or name.endswith("_NOT_FOUND")
    reason = message.splitlines()[0] if static and message else f"{name.lower().replace('_', ' ')} ({name})"
    return (TooCostly if name in TOO_COSTLY else MeasureError)(f"The statement failed: {reason}")
