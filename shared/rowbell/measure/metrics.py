"""Metrics that count rows and values, or read one number from the table."""

from datetime import timedelta
from fractions import Fraction
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, PlainValidator, WithJsonSchema
from sqlglot import exp

from rowbell.config.expect import Expect
from rowbell.config.values import Name, Number
from rowbell.errors import MeasureError, suggestion
from rowbell.measure import formats, sql
from rowbell.measure.definition import (
    AnyColumn,
    Comparable,
    Numeric,
    Ordered,
    Sql,
    Subject,
    Suits,
    Text,
    Time,
    counted,
    metric,
)
from rowbell.measure.field import Field, Scalar
from rowbell.measure.formula import (
    Formula,
    Part,
    all_rows,
    count,
    in_slice,
    percent,
    present,
    repeats,
    share_of_rows,
    tallied,
    whole,
)
from rowbell.measure.sql import Expr
from rowbell.model import TICK

Predicate = Literal["empty", "blank", "nan", "zero", "negative", "true", "false", "not_null"]
PREDICATES = (*get_args(Predicate), *get_args(formats.Format))


def _predicate(written: Any) -> str | dict[str, list[Scalar]]:
    if isinstance(written, dict) and written.keys() == {"in"} and isinstance(written["in"], list):
        if not written["in"] or not all(isinstance(value, Scalar) for value in written["in"]):
            raise ValueError("'in' takes a list of one or more values, none of them null")
        return written
    if str(written).lower() not in PREDICATES:
        raise ValueError(f"'{written}' is neither a predicate nor {{in: [...]}}.{suggestion(str(written), PREDICATES)}")
    return str(written).lower()


def _percentage(number: float) -> float:
    if not 0 <= number <= 100:
        raise ValueError("it must be from 0 to 100")
    return number


Percentage = Annotated[Number, AfterValidator(_percentage)]
Of = Annotated[
    Any,
    PlainValidator(_predicate),
    WithJsonSchema({"anyOf": [{"enum": [*PREDICATES, True, False]}, {"type": "object"}]}),
]


@counted()
def row_count(table: Subject) -> Formula:
    """Rows."""
    return Formula([all_rows()], whole, adds=sql.number(1))


@counted()
def null_count(table: Subject, column: AnyColumn) -> Formula:
    """NULLs. NaN and empty text are not NULL."""
    parts, nulls = [all_rows(), present(column)], Part(sql.is_null(column.raw))
    return Formula(parts, lambda rows, values: whole(rows) - whole(values), (column,), of_nulls=True, counts=nulls)


@metric(kind="rate")
def null_percent(table: Subject, column: AnyColumn) -> Formula:
    """NULLs, as a percentage of all rows."""
    return share_of_rows(null_count(table, column))


def _of_distinct(column: Field, finish: Any) -> Formula:
    distinct = Part(exp.Count(this=exp.Distinct(expressions=[column.value])), exp.Count(this=column.raw), True)
    return Formula([distinct, present(column)], lambda a, b: finish(whole(a), whole(b)), (column,), "distinct")


@counted()
def distinct_count(table: Subject, column: Comparable) -> Formula:
    """Distinct values other than NULL."""
    return _of_distinct(column, lambda distinct, values: distinct)


@metric(kind="rate")
def distinct_percent(table: Subject, column: Comparable) -> Formula:
    """Distinct values, as a percentage of the rows that are not NULL."""
    return _of_distinct(column, percent)


@counted()
def duplicate_count(table: Subject, column: Comparable) -> Formula:
    """Surplus rows that are not NULL: a, a, b, b, b gives 3."""
    return _of_distinct(column, lambda distinct, values: values - distinct)


@metric(kind="rate")
def duplicate_percent(table: Subject, column: Comparable) -> Formula:
    """Surplus rows, as a percentage of the rows that are not NULL."""
    return _of_distinct(column, lambda distinct, values: percent(values - distinct, values))


def is_common(share: float) -> Expr:
    """In a tally, whether a value is held by at least this percentage of the rows."""
    return sql.op(sql.op(repeats(), "*", 100), ">=", sql.op(in_slice(tallied()), "*", share))


@metric(kind="rate")
def top_value_percent(table: Subject, column: Comparable, share: Percentage | None = None) -> Formula:
    """The percentage of all rows held by the commonest value, NULL being a value; with `share`, by all the values
    that each hold at least that percentage."""
    top = exp.Max(this=repeats()) if share is None else tallied(is_common(share))
    return share_of_rows(Formula([Part(None, top)], whole, (column,)))


def is_among(column: Field, values: list[Scalar]) -> Expr:
    return exp.In(this=column.value, expressions=[column.literal(value) for value in values])


@counted("count")
def count_of(table: Subject, column: AnyColumn, of: Of) -> Formula:
    """Rows whose value is `empty`, `blank`, `nan`, `zero`, `negative`, `true`, `false` or `not_null`, has a format
    (see the rule `format`), or is `{in: [...]}`."""

    def suited(annotation: Any) -> Field:
        return table.field(column.name, get_args(annotation)[1])

    match of:
        case "not_null":
            return Formula([present(column)], whole, (column,), counts=Part(sql.not_null(column.raw)))
        case {"in": values}:
            column = table.like(suited(Ordered), "text")
            condition = is_among(column, values)
        case "empty":
            condition = sql.op((column := suited(Text)).value, "=", sql.string(""))
        case "blank":
            condition = formats.finds(column := suited(Text), formats.BLANK)
        case "nan":
            condition = (column := suited(Numeric)).is_nan
        case "zero" | "negative":
            condition = sql.op((column := suited(Numeric)).raw, "=" if of == "zero" else "<", 0)
        case "true" | "false":
            column = table.field(column.name, Suits("boolean", ("boolean",)))
            condition = sql.op(column.raw, "!=" if of == "true" else "=", exp.false())
        case _:
            condition = formats.has_format(column := suited(Ordered), of)
    return count(condition, column)


@metric("percent", kind="rate")
def percent_of(table: Subject, column: AnyColumn, of: Of) -> Formula:
    """As `count`, as a percentage of all rows."""
    return share_of_rows(count_of(table, column, of))


def length_of(column: Field) -> Expr:
    return exp.Length(this=column.value)


@metric()
def min_length(table: Subject, column: Text) -> Formula:
    """The fewest characters in a value."""
    shortest = exp.Min(this=length_of(column))
    return Formula([Part(shortest, shortest)], lambda least: least, (column,), "text")


@metric()
def max_length(table: Subject, column: Text) -> Formula:
    """The most characters in a value."""
    longest = exp.Max(this=length_of(column))
    return Formula([Part(longest, longest)], lambda most: most, (column,), "text")


@metric()
def avg_length(table: Subject, column: Text) -> Formula:
    """The mean number of characters in a value."""
    total = Part(exp.Sum(this=length_of(column)), exp.Sum(this=sql.op(length_of(column), "*", repeats())))
    return Formula([total, present(column)], mean, (column,), "text", adds=length_of(column))


def mean(total: Any, values: Any) -> Fraction | None:
    return Fraction(total) / whole(values) if values else None


@metric(kind="rate", empty=0, reads="table", needs_window=True)
def changed_percent(table: Subject) -> Formula:
    """The rows in the check's window, as a percentage of the whole table's. `where` narrows both."""
    everything = exp.Subquery(this=sql.select([sql.count_rows()], table.source(), table.where()))
    return Formula([all_rows(), Part(everything)], percent, cost="unknown")


@metric(empty=0, expect=lambda: Expect(min=0, max=0))
def row_count_difference(table: Subject, other: Name) -> Formula:
    """This table's rows less those of the table `other`, over the same window and groups. `where` narrows only this
    table."""
    return row_count(table)  # the other table is measured as a slice of its own, and then subtracted


@metric(sliced=False, side="upper")
def freshness(table: Subject, column: Time) -> Formula:
    """Hours from the newest value of `column` (by default the table's `time`) to the scan time. Future values are left
    out, and a date counts from its start."""
    axis = table.axis(column)

    def hours(position: int | None) -> float | None:
        return None if position is None else max((table.now - axis.instant(position)) / timedelta(hours=1), 0)

    return Formula([Part(axis.extreme(exp.Max, among=axis.before(table.now + TICK)))], hours)


@metric(locks=True)
def value(table: Subject, column: Numeric) -> Formula:
    """`column` on the single row selected. Two or more rows are an error."""

    def only(rows: int, found: Any) -> Any:
        if rows > 1:
            raise MeasureError(f"It needs exactly one row, but {rows} were selected. Narrow them with `where`.")
        return found

    return Formula([all_rows(), Part(column.as_typed(exp.Max(this=column.finite)))], only)


@metric("sql")
def sql_expression(table: Subject, expression: Sql) -> Formula:
    """One aggregate expression in the source's dialect."""
    return Formula([Part(expression)], lambda found: found, cost="unknown")
