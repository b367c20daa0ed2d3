"""One pass over a slice: the statement that answers several questions, and how to read its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from fractions import Fraction
from math import isfinite
from typing import Any, NamedTuple

from sqlglot import exp

from rowbell.errors import MeasureError
from rowbell.measure import sql
from rowbell.measure.field import Field
from rowbell.measure.formula import COUNT, Formula, Noted, Part, all_rows
from rowbell.measure.slices import Slice
from rowbell.measure.sql import Expr
from rowbell.model import Group, group_key

BITS = "rowbell_bits"


@dataclass(frozen=True, eq=False)
class Question:
    """It stays the same question when its formula is replaced by one that gives the same answer."""

    check: str
    slice: Slice
    formula: Formula
    identity: object = field(default_factory=object)

    def __hash__(self) -> int:
        return id(self.identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Question) and self.identity is other.identity


class Cell(NamedTuple):
    """The answer for one group in one span."""

    group: Group
    rows: int
    value: Any  # a number, None, a Noted, a MeasureError, or a Formula still to be measured


Cells = dict[datetime | None, dict[str, Cell]]  # by Span.start, then by group_key


@dataclass(frozen=True)
class Pass:
    slice: Slice
    questions: list[Question]
    tally: tuple[Field, ...] | None = None  # the columns whose distinct values it reads in place of rows
    as_bits: bool = False  # each row of the tally stands for 64 neighbouring integers

    def columns(self) -> tuple[list[Expr], list[list[int]]]:
        """The aggregates, each once and the number of rows first, and which of them each question takes."""
        places: dict[Expr, int] = {}

        def place(part: Part) -> int:
            return places.setdefault(self._spelled(part), len(places))

        place(all_rows())
        taken = [[place(part) for part in question.formula.parts] for question in self.questions]
        return list(places), taken

    def _spelled(self, part: Part) -> Expr:
        if self.as_bits and part.counts_distinct:
            return exp.Sum(this=self.slice.subject.engine.bits_set(sql.column(BITS)))
        on_rows = not self.tally or (part.counts_distinct and len(self.tally) > 1)
        spelled = part.on_rows if on_rows else part.on_tally
        assert spelled is not None
        return spelled

    def query(self, aggregates: list[Expr]) -> exp.Select:
        keys, source, where = self.slice.keys(), self.slice.subject.source(), self.slice.where()
        if not self.tally:
            query = sql.select([*keys, *aggregates], source, where, len(keys))
        else:
            names = [f"rowbell_g{n}" for n in range(len(keys))]
            values, totals = [each.value for each in self.tally], [sql.alias(sql.count_rows(), COUNT)]
            if self.as_bits:
                values[0], bits = self.slice.subject.engine.pack_bits(values[0])
                totals.append(sql.alias(bits, BITS))
            values = [*map(sql.alias, keys, names), *map(sql.alias, values, (each.name for each in self.tally))]
            tally = sql.select([*values, *totals], source, where, len(values))
            aggregates, source = _with_windows(aggregates, sql.named(tally, "rowbell_tally"), names)
            query = sql.select([*map(sql.column, names), *aggregates], source, groups=len(names))
            if lookup := next((question.formula.lookup for question in self.questions), None):
                query.set("joins", [exp.Join(this=lookup.query, on=lookup.on, side="LEFT")])
        if self.slice.most_rows:
            query.set("limit", exp.Limit(expression=sql.number(self.slice.most_rows + 1)))
        return query

    def read(self, rows: list[tuple[Any, ...]], taken: list[list[int]]) -> Iterator[tuple[Question, Cells]]:
        if self.slice.most_rows and len(rows) > self.slice.most_rows:
            raise too_many_groups(self.slice.most_groups)
        width = self.slice.bucketed + len(self.slice.groups)
        placed = [
            (found[0].start, group_key(found[1]), found[1], int(row[width] or 0), row[width:])
            for row in rows
            if (found := self.slice.place(row[:width]))
        ]
        for question, places in zip(self.questions, taken, strict=True):
            cells: Cells = {}
            for start, key, group, count, values in placed:
                value = finished(question.formula, [values[place] for place in places])
                cells.setdefault(start, {})[key] = Cell(group, count, value)
            yield question, cells


def too_many_groups(most: int) -> MeasureError:
    return MeasureError(f"There are more than {most:,} groups. Raise max_groups, or group by a coarser column.")


def finished(formula: Formula, values: list[Any]) -> Any:
    try:
        value = formula.finish(*values)
        if value is None or type(value) is int or isinstance(value, Noted | Formula):
            return value
        if not isinstance(value, float | Decimal | Fraction | bool):
            return MeasureError(f"The result is not a number but a {type(value).__name__}. Cast it to one.")
        if not isfinite(value):
            raise OverflowError
        return value if isinstance(value, float) else int(value) if value == int(value) else float(value)
    except MeasureError as error:
        return error
    except (ArithmeticError, ValueError):
        return MeasureError("The result is not a finite number.")


def _with_windows(aggregates: list[Expr], tally: Expr, keys: list[str]) -> tuple[list[Expr], Expr]:
    """No aggregate may hold a window function, so these move to a query between the tally and the aggregates."""
    if not any(aggregate.find(exp.Window) for aggregate in aggregates):
        return aggregates, tally
    windows: dict[Expr, str] = {}

    def hoist(node: Expr) -> Expr:
        if not isinstance(node, exp.Window):
            return node
        window = node.copy()
        window.set("partition_by", [sql.column(key) for key in keys])
        return sql.column(windows.setdefault(window, f"rowbell_w{len(windows)}"))

    hoisted = [aggregate.transform(hoist) for aggregate in aggregates]
    between = sql.select([exp.Star(), *(sql.alias(window, name) for window, name in windows.items())], tally)
    return hoisted, sql.named(between, "rowbell_windows")
