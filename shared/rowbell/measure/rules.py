"""Rules. Each counts the rows that break it; a condition that is NULL breaks none."""

import re
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal, get_args

import pydantic
from sqlglot import exp

from rowbell.config.values import Name, Some, parse_number
from rowbell.errors import MeasureError, TableError
from rowbell.measure import formats, sql
from rowbell.measure.definition import (
    AnyColumn,
    Comparable,
    Comparables,
    Ordered,
    Ranged,
    Sql,
    Subject,
    Text,
    Time,
    rule,
)
from rowbell.measure.field import TEXTS, Field, Scalar
from rowbell.measure.formula import Formula, Lookup, count, count_in_tally, repeats
from rowbell.measure.metrics import Percentage, is_among, is_common, length_of, null_count
from rowbell.measure.sql import Expr
from rowbell.measure.structure import Declared
from rowbell.model import TICK

LOOKUP = "rowbell_lookup"


def _pattern(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):  # of what a later Python may make of `[[` or `&&`
            re.compile(re.sub(r"\\[pP]\{\w+\}|\\z|\[:\^?\w+:\]", "x", text))  # Python lacks these; engines do not
    except re.error as error:
        raise ValueError(f"it is not a regular expression: {error}") from None
    return text


def _scalar(written: Any) -> Any:
    if not isinstance(written, Scalar):
        raise ValueError("it must be a number, a text, a date or true or false; NULL is never compared")
    return written


Pattern = Annotated[str, pydantic.Field(max_length=5000), pydantic.AfterValidator(_pattern)]
Value = Annotated[Any, pydantic.AfterValidator(_scalar)]
Values = Annotated[Some[Value], pydantic.Field(min_length=1)]
Length = Annotated[int, pydantic.Field(ge=0)]


def _bounded(parameters: dict[str, Any]) -> str | None:
    if not parameters.keys() & {"min", "max", "equals"}:
        return "give min, max or both"
    if "equals" in parameters and parameters.keys() & {"min", "max"}:
        return "give either equals, or min and max"
    try:
        return "min is above max" if parse_number(parameters["min"]) > parse_number(parameters["max"]) else None
    except (KeyError, ValueError):
        return None


def _own_or_declared(key: str) -> Callable[[dict[str, Any]], str | None]:
    def vet(parameters: dict[str, Any]) -> str | None:
        if ("column" in parameters and key in parameters) or (parameters.get("declared") and key not in parameters):
            return None
        return f"give column and {key}, or declare columns with their {key} in the table's `columns`"

    return vet


def _outside(value: Callable[[], Expr], least: Expr | None, most: Expr | None) -> Expr:
    return sql.some(least and sql.op(value(), "<", least), most and sql.op(value(), ">", most))


def _out_of_range(column: Field, least: Scalar | None, most: Scalar | None) -> Expr:
    bounds = (None if bound is None else column.literal(bound) for bound in (least, most))
    return sql.some(_outside(lambda: column.raw, *bounds), column.is_nan if column.may_be_nan else None)


@rule()
def not_null(table: Subject, column: AnyColumn) -> Formula:
    """The value is NULL."""
    return null_count(table, column)


@rule()
def not_empty(table: Subject, column: AnyColumn) -> Formula:
    """The value is NULL or `''`."""
    if column.type not in TEXTS:
        return null_count(table, column)
    return count(sql.some(sql.is_null(column.raw), sql.op(column.value, "=", sql.string(""))), column)


@rule()
def not_blank(table: Subject, column: Text) -> Formula:
    """The value has one or more characters, all of them white space."""
    return count(formats.finds(column, formats.BLANK), column)


@rule(vet=lambda given: None if ("column" in given) != ("columns" in given) else "give either column or columns")
def unique(table: Subject, column: Comparable | None = None, columns: Comparables | None = None) -> Formula:
    """Its key, with no NULL in it, is shared with another row: a, a, b, b, b gives 5. An incremental scan holds the
    new rows against the whole table."""
    key = tuple(dict.fromkeys(columns or ([column] if column else [])))
    if not table.check.incremental:
        shared = sql.every(sql.op(repeats(), ">", 1), *(sql.not_null(field.raw) for field in key))
        return count_in_tally(shared, key)

    groups = tuple(field for name in table.check.group_by if (field := table.field(name)) not in key)
    fields = {f"rowbell_k{n}": field for n, field in enumerate(key + groups)}
    everything = table.engine.relation(table.relation.name)  # this scan's may hold only the new files
    names = [sql.alias(field.value, name) for name, field in fields.items()]
    repeated = sql.select(names, table.source(everything), table.where(), groups=len(names))
    repeated.set("having", exp.Having(this=sql.op(sql.count_rows(), ">", 1)))
    same = [
        (exp.NullSafeEQ if field in groups else exp.EQ)(this=field.value, expression=sql.column(name))
        for name, field in fields.items()
    ]
    lookup = Lookup(sql.named(repeated, LOOKUP), sql.every(*same))
    return count_in_tally(sql.not_null(sql.column("rowbell_k0")), key + groups, lookup)


def _each_column(table: Subject, wanted: dict[str, Any], holds: Callable[[Field, Any], Expr]) -> Formula:
    fields = [(table.like(table.field(name, get_args(Ordered)[1]), "text"), each) for name, each in wanted.items()]
    broken = sql.some(*(sql.negate(holds(field, each)) for field, each in fields))
    return count(broken, fields[0][0] if len(fields) == 1 else None)


@rule(vet=_own_or_declared("values"))
def accepted_values(
    table: Subject, column: Ordered | None = None, values: Values | None = None, declared: Declared | None = None
) -> Formula:
    """The value is not in the list. With no `column`, that of any column declared with `values` is not."""
    wanted = {column.name: values} if column else {name: d["values"] for name, d in (declared or {}).items()}
    return _each_column(table, wanted, is_among)


@rule("type", vet=_own_or_declared("type"))
def of_type(
    table: Subject,
    column: Ordered | None = None,
    type: formats.ValueType | None = None,
    declared: Declared | None = None,
) -> Formula:
    """The value is not of the type: `2.6` is no integer, `-3` not unsigned and `2026-02-30` no date. Dates and
    timestamps in text are ISO 8601. With no `column`, that of any column declared with a `type` is not."""
    wanted = {column.name: type} if column else {name: d["type"] for name, d in (declared or {}).items()}
    return _each_column(table, wanted, formats.has_type)


@rule(vet=_bounded)
def between(table: Subject, column: Ranged, min: Value | None = None, max: Value | None = None) -> Formula:
    """The value is outside the range, or NaN."""
    return count(_out_of_range(_typed_as(table, column, min if max is None else max), min, max))


def _typed_as(table: Subject, column: Field, bound: Scalar | None) -> Field:
    return table.like(column, "timestamp") if re.match(r"\d{4}-", str(bound)) else column


@rule(vet=_bounded)
def length(
    table: Subject, column: Text, min: Length | None = None, max: Length | None = None, equals: Length | None = None
) -> Formula:
    """The number of characters is outside the range."""
    if equals is not None:
        min = max = equals
    if min is not None and max is not None:
        within = exp.Between(this=length_of(column), low=sql.number(min), high=sql.number(max))
        return count(sql.negate(within), column)
    bounds = (None if bound is None else sql.number(bound) for bound in (min, max))
    return count(_outside(lambda: length_of(column), *bounds), column)


@rule()
def matches(table: Subject, column: Text, pattern: Pattern) -> Formula:
    """The pattern is not found, anywhere in the value unless it is anchored."""
    return count(sql.negate(formats.finds(column, pattern)), column)


@rule()
def not_matches(table: Subject, column: Text, pattern: Pattern) -> Formula:
    """The pattern is found, anywhere in the value unless it is anchored."""
    return count(formats.finds(column, pattern), column)


@rule("format")
def in_format(table: Subject, column: Ordered, format: formats.Format) -> Formula:
    """The value does not have the format. Only its shape is tested (no check digit, no list of states), apart from the
    range of `latitude` and `longitude`."""
    return count(sql.negate(formats.has_format(column, format)), column)


@rule()
def compare(table: Subject, column: Ordered, op: Literal["=", "<", "<=", ">", ">=", "!="], other: Ordered) -> Formula:
    """The comparison with the column `other` is false. NaN is neither below, above nor equal to anything."""
    column = table.like(column, other.type)
    other = table.like(other, column.type)
    holds = sql.op(column.comparable_with(other), op, other.comparable_with(column))
    if nans := [field.is_nan for field in (column, other) if field.may_be_nan]:  # which some engines sort last
        both = sql.every(sql.not_null(column.raw), sql.not_null(other.raw))
        holds, ordinary = sql.when(sql.every(sql.some(*nans), both), exp.Boolean(this=op == "!=")), holds
        holds.set("default", ordinary)
    return count(sql.negate(holds))


@rule()
def not_in_future(table: Subject, column: Time) -> Formula:
    """The value of `column` (by default the table's `time`) is later than the scan time."""
    return count(table.axis(column).since(table.now + TICK))


@rule()
def references(subject: Subject, column: Comparable, table: Name, other: Name) -> Formula:
    """No row of `table`, in the same source, has the value in its column `other`."""
    try:
        parent = subject.engine.relation(table)
    except TableError as error:  # it is not this check's own table that cannot be read
        raise MeasureError(str(error)) from None
    column = subject.like(column, parent.column(other).type)
    target = subject.like(subject.field(other, relation=parent), column.type)
    keys = sql.select([sql.alias(target.comparable_with(column), "rowbell_k")], subject.source(parent), groups=1)
    lookup = Lookup(sql.named(keys, LOOKUP), sql.op(column.comparable_with(target), "=", sql.column("rowbell_k")))
    unmatched = sql.some(sql.is_null(sql.column("rowbell_k")), column.is_nan if column.may_be_nan else None)
    orphan = sql.every(sql.not_null(column.raw), unmatched)
    return count_in_tally(orphan, (column,), lookup)


@rule(vet=_bounded)
def common_values_between(
    table: Subject, column: Ranged, share: Percentage, min: Value | None = None, max: Value | None = None
) -> Formula:
    """Its value is held by at least `share` percent of the rows, and lies outside the range."""
    column = _typed_as(table, column, min if max is None else max)
    return count_in_tally(sql.every(is_common(share), _out_of_range(column, min, max)), (column,))


@rule()
def condition(table: Subject, sql: Sql) -> Formula:
    """The condition, in the source's dialect, is false."""
    return replace(count(exp.Not(this=sql)), cost="unknown")
