"""How a check's number is made: some aggregates, and a function that finishes them in Python.

An aggregate may be written over the table's rows, over its *tally* (one row per distinct value of some columns, with
that value's count), or both ways. The planner then takes whichever is cheaper.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from sqlglot import exp

from rowbell.measure import sql
from rowbell.measure.field import Field
from rowbell.measure.sql import Expr

COUNT = "rowbell_n"

# What an aggregate over rows costs: `text` tests each row's text; `distinct` and `sort` hold all values in memory.
Cost = Literal["light", "text", "distinct", "sort", "unknown"]


class Part(NamedTuple):
    on_rows: Expr | None
    on_tally: Expr | None = None  # of its formula's columns
    counts_distinct: bool = False  # it is then spelled in yet other ways on a joint tally, and on one of bits


class Lookup(NamedTuple):
    """A query that is left-joined to the tally, and matches each of its rows once at most."""

    query: Expr
    on: Expr


class Rank(NamedTuple):
    """What the planner needs to find a percentile without sorting every value."""

    value: Expr
    share: float
    within: Callable[[float, float], "Formula"]  # the same percentile, if it very likely lies between two values


class Noted(NamedTuple):
    """A value with something to say, or to remember until the next scan."""

    value: Any
    note: str = ""
    memory: str | None = None


@dataclass(frozen=True, eq=False)
class Formula:
    parts: Sequence[Part]
    # Takes the parts' values. Gives a number, None for no data, a Noted, or another Formula to measure in its place.
    finish: Callable[..., Any]
    over: tuple[Field, ...] = ()  # the columns of the tally
    cost: Cost = "light"
    lookup: Lookup | None = None
    rank: Rank | None = None
    hopeful: Callable[[], "Formula"] | None = None  # a cheaper one, which falls back to this one if it must
    of_nulls: bool = False  # it asks only whether its column is NULL
    # For `rows` and `explain`: the condition of the rows that it counts, or what each row adds to its sum or mean.
    counts: Part | None = None
    adds: Expr | None = None


def repeats() -> Expr:
    """In a tally, the number of rows that hold the value."""
    return sql.column(COUNT)


def in_slice(aggregate: Expr, **clauses: Expr) -> Expr:
    """In a tally, an aggregate over all values of the same bucket and group."""
    return exp.Window(this=aggregate, **clauses)


def tallied(condition: Expr | None = None) -> Expr:
    """In a tally, the number of rows whose value meets the condition."""
    return exp.Sum(this=repeats() if condition is None else sql.when(condition, repeats()))


def all_rows() -> Part:
    return Part(sql.count_rows(), tallied())


def present(field: Field) -> Part:
    return Part(exp.Count(this=field.raw), tallied(sql.not_null(field.raw)))


def count(condition: Expr, over: Field | None = None) -> Formula:
    """The rows where the condition is true. `over` is the only column that it reads, if there is just one."""
    textual = over is not None and over.type in ("text", "label")
    part = Part(exp.Count(this=sql.when(condition, sql.number(1))), tallied(condition) if textual else None)
    tally = (over,) if over and textual else ()
    return Formula([part], whole, tally, "text" if textual else "light", counts=Part(condition))


def count_in_tally(condition: Expr, over: tuple[Field, ...], lookup: Lookup | None = None) -> Formula:
    """The rows whose values meet a condition that only their tally can decide."""
    return Formula([Part(None, tallied(condition))], whole, over, lookup=lookup, counts=Part(None, condition))


def whole(total: Any) -> int:
    """A count; a sum over no rows is NULL."""
    return int(total or 0)


def percent(part: Any, total: Any) -> float | None:
    return 100 * whole(part) / whole(total) if total else None


def share_of_rows(formula: Formula) -> Formula:
    """A count as a percentage of all rows, both from one statement."""
    return replace(
        formula, parts=[all_rows(), *formula.parts], finish=lambda rows, *rest: percent(formula.finish(*rest), rows)
    )


def known(value: Any) -> Formula:
    """A number that needs no statement."""
    return Formula([], lambda: value)
