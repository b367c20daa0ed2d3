"""Metrics over a column's finite numbers. NULL, NaN and infinities are left out."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from sqlglot import exp

from rowbell.errors import MeasureError
from rowbell.measure import sql
from rowbell.measure.definition import Numeric, Subject, metric
from rowbell.measure.field import Field
from rowbell.measure.formula import Formula, Part, Rank, in_slice, repeats, tallied, whole
from rowbell.measure.metrics import Percentage, mean
from rowbell.measure.sql import Expr

# An engine's variance loses about log10(size / spread) of a double's 16 digits.
SAFE_SIZE_TO_SPREAD = 10_000


def _values(column: Field) -> Part:
    return Part(exp.Count(this=column.finite))


def _least(column: Field) -> Part:
    return Part(column.as_typed(exp.Min(this=column.finite)))


def _most(column: Field) -> Part:
    return Part(column.as_typed(exp.Max(this=column.finite)))


def _double(column: Field) -> Expr:
    return column.finite if column.type == "float" and not column.is_single else sql.cast(column.finite, "double")


def _wide(column: Field) -> Expr:
    """The values in a type in which they can be added without overflow."""
    if column.type == "integer":
        return exp.Cast(this=column.raw, to=exp.DataType.build("decimal(38, 0)"))
    return _double(column) if column.type == "float" else column.finite


def _total(column: Field) -> Part:
    widens_itself = column.type == "integer" and column.engine.widens_sums
    return Part(exp.Sum(this=column.raw if widens_itself else _wide(column)))


class _Finite(Field):
    """A column that we hope holds no NaN and no infinity."""

    @property
    def may_be_nan(self) -> bool:
        return False


def _hoping(column: Field, build: Callable[[Field], Formula]) -> Formula:
    """The formula, with a twin that tests no value. A NaN or infinity that matters shows in that one's aggregates."""
    exact = build(column)

    def hopeful() -> Formula:
        quick = build(_Finite(column.column, column.engine, column.zone))

        def finish(*values: Any) -> Any:
            return quick.finish(*values) if all(each is None or math.isfinite(each) for each in values) else exact

        return replace(quick, finish=finish)

    return replace(exact, hopeful=hopeful) if column.may_be_nan else exact


@metric("min")
def minimum(table: Subject, column: Numeric) -> Formula:
    """The smallest value."""
    return _hoping(column, lambda it: Formula([_least(it)], lambda least: least))


@metric("max")
def maximum(table: Subject, column: Numeric) -> Formula:
    """The largest value."""
    return _hoping(column, lambda it: Formula([_most(it)], lambda most: most))


@metric("sum", kind="total")
def total(table: Subject, column: Numeric) -> Formula:
    """The sum, which does not overflow at 64 bits."""
    return _hoping(column, lambda it: Formula([_total(it)], lambda found: found, adds=it.finite))


@metric()
def avg(table: Subject, column: Numeric) -> Formula:
    """The mean."""
    return _hoping(column, lambda it: Formula([_total(it), _values(it)], mean, adds=it.finite))


@metric()
def median(table: Subject, column: Numeric) -> Formula:
    """The middle value, or the mean of the two middle ones."""
    return percentile(table, column, 50)


@metric()
def percentile(table: Subject, column: Numeric, p: Percentage) -> Formula:
    """The value `p` percent of the way through the sorted values, interpolated between its neighbours."""
    if not table.engine.has_percentile:
        return _percentile_of_tally(column, p)
    sorting = Formula([Part(table.engine.percentile(_double(column), p / 100))], lambda found: found, cost="sort")

    def within(low: float, high: float) -> Formula:
        clamped = _Clamped(column.column, column.engine, column.zone, low, high)
        near = _percentile_of_tally(clamped, p)

        def finish(values: Any, below: Any, above: Any) -> Any:
            enclosed = below is not None and above is not None and low - 1 < float(below) and float(above) < high + 1
            return near.finish(values, below, above) if enclosed else sorting

        return replace(near, finish=finish)

    return replace(sorting, rank=None if column.is_single else Rank(_double(column), p / 100, within))


@dataclass(frozen=True)
class _Clamped(Field):
    """A column whose values below a range all stand as one, and so do those above it. Their order is kept."""

    low: float
    high: float

    @property
    def value(self) -> Expr:
        low, high = (self.literal(math.floor(end) if self.type == "integer" else end) for end in (self.low, self.high))
        ends = [
            (sql.op(self.raw, "<", low), math.floor(self.low) - 2),
            (sql.op(self.raw, ">", high), math.ceil(self.high) + 2),
        ]
        clamped = exp.Case(ifs=[exp.If(this=past, true=self.literal(end)) for past, end in ends], default=self.raw)
        return sql.when(self.is_finite, clamped)


def _percentile_of_tally(column: Field, p: float) -> Formula:
    share = Fraction(str(p)) / 100

    def first_past(places: int) -> Part:
        """The smallest value that has more than (values - 1) x share + places values up to and including itself."""
        order = exp.Order(expressions=[exp.Ordered(this=column.raw)])
        so_far, values = (in_slice(tallied(column.is_finite), **clause) for clause in ({"order": order}, {}))
        past = sql.op(sql.op(sql.op(so_far, "-", places), "*", 100), ">", sql.op(sql.op(values, "-", 1), "*", p))
        return Part(None, column.as_typed(exp.Min(this=sql.when(past, column.finite))))

    def interpolate(values: Any, below: Any, above: Any) -> Fraction | None:
        if not values:
            return None
        fraction = (whole(values) - 1) * share % 1
        return Fraction(below) + (fraction * (Fraction(above) - Fraction(below)) if fraction else 0)

    return Formula([Part(None, tallied(column.is_finite)), first_past(0), first_past(1)], interpolate, (column,))


def _moments(column: Field, order: int, finish: Callable[..., Any]) -> Formula:
    """Gives `finish` the number of values and their central moments from the second on, if they suffice.

    Powers are taken of the distance from the smallest value, so a large mean costs no digits.
    """

    def power(k: int) -> Part:
        distance = sql.cast(sql.op(_wide(column), "-", column.engine.least_of_all(_wide(column))), "double")
        return Part(None, exp.Sum(this=sql.op(exp.Pow(this=distance, expression=sql.number(k)), "*", repeats())))

    def central(values: Any, *sums: Any) -> Any:
        if (n := whole(values)) < order:
            return None
        raw = [Fraction(1), *(Fraction(each) / n for each in sums)]
        moments = [
            sum(math.comb(k, j) * raw[j] * (-raw[1]) ** (k - j) for j in range(k + 1)) for k in range(2, order + 1)
        ]
        return finish(n, *moments)

    parts = [Part(None, tallied(column.is_finite)), *(power(k) for k in range(1, order + 1))]
    return Formula(parts, central, (column,))


def _spread(column: Field, finish: Callable[[Any], Any]) -> Formula:
    def trusted(found: Any, values: int, least: Any, most: Any) -> Any:
        if values < 2 or least == most:
            return None if values < 2 else 0
        if float(max(abs(least), abs(most))) < SAFE_SIZE_TO_SPREAD * math.sqrt(found):
            return finish(found)
        return _moments(column, 2, lambda n, m2: finish(m2 * n / (n - 1)))

    native = exp.Anonymous(this="var_samp", expressions=[_double(column) if column.is_single else column.finite])
    return Formula([Part(native), _values(column), _least(column), _most(column)], trusted)


@metric()
def variance(table: Subject, column: Numeric) -> Formula:
    """The sample variance. It needs two values."""
    return _hoping(column, lambda it: _spread(it, lambda found: found))


@metric()
def stddev(table: Subject, column: Numeric) -> Formula:
    """The sample standard deviation. It needs two values."""
    return _hoping(column, lambda it: _spread(it, math.sqrt))


@metric()
def skew(table: Subject, column: Numeric) -> Formula:
    """The sample skewness (adjusted Fisher-Pearson). It needs three values that are not all equal."""
    return _moments(
        column, 3, lambda n, m2, m3: math.sqrt(n * (n - 1)) / (n - 2) * (m3 / m2) / math.sqrt(m2) if m2 > 0 else None
    )


@metric()
def kurtosis(table: Subject, column: Numeric) -> Formula:
    """The sample excess kurtosis. It needs four values that are not all equal."""

    def excess(n: int, m2: Fraction, m3: Fraction, m4: Fraction) -> Fraction | None:
        return ((n + 1) * (m4 / m2**2 - 3) + 6) * Fraction(n - 1, (n - 2) * (n - 3)) if m2 > 0 else None

    return _moments(column, 4, excess)


def _positive_mean(column: Field, inner: Expr, outer: Callable[[float], float]) -> Formula:
    def finish(least: Any, average: Any) -> float | None:
        if least is not None and least < 0:
            raise MeasureError(f"{column.name} has negative values, of which there is no such mean.")
        return None if least is None else outer(average) if least else 0

    return Formula([_least(column), Part(exp.Avg(this=sql.when(sql.op(column.raw, ">", 0), inner)))], finish)


@metric()
def geometric_mean(table: Subject, column: Numeric) -> Formula:
    """The geometric mean: 0 if a value is 0, and an error if one is negative."""
    return _positive_mean(column, exp.Ln(this=_double(column)), math.exp)


@metric()
def harmonic_mean(table: Subject, column: Numeric) -> Formula:
    """The harmonic mean: 0 if a value is 0, and an error if one is negative."""
    return _positive_mean(column, exp.Pow(this=_double(column), expression=sql.number(-1)), lambda found: 1 / found)
