"""Measures the sums that a check's number is made of, by span and by segment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlglot import exp

from rowbell.errors import MeasureError
from rowbell.explain.failure import Failure
from rowbell.explain.segments import Split, Sums
from rowbell.measure import sql
from rowbell.measure.formula import Formula, Noted, Part
from rowbell.measure.passes import Question
from rowbell.measure.slices import Slice
from rowbell.measure.sql import Expr
from rowbell.measure.windows import Span

MOST_SEGMENTS = 5000


@dataclass(frozen=True)
class Amounts:
    """Some rows, and what each adds to the number. A rate is the mean of 100 for a counted row and 0 for the rest."""

    rows: Slice
    amount: Expr

    @classmethod
    def of(cls, failure: Failure, spans: Sequence[Span]) -> "Amounts":
        formula, rows = failure.formula, failure.slice(tuple(sorted(spans)))
        if formula.adds is not None:
            return cls(rows, formula.adds)
        own, condition = failure.counted()
        amount = sql.when(condition, sql.number(100 if failure.check.kind == "rate" else 1))
        amount.set("default", sql.number(0))
        return cls(own if len(spans) == 1 else rows, amount)

    def split(self, failure: Failure, columns: tuple[str, ...] = ()) -> dict[datetime | None, Split]:
        """By the start of each span, in one statement."""
        subject = replace(self.rows.subject, check=failure.check.but(group_by=columns))
        groups = tuple(subject.field(name) for name in columns)
        rows = replace(self.rows, subject=subject, groups=groups, most_groups=MOST_SEGMENTS)
        question = Question(failure.check.name, rows, self._formula())
        if isinstance(cells := failure.reader.runner.answer([question])[question], MeasureError):
            raise cells
        found = {span.start: cells.get(span.start, {}).values() for span in rows.spans}
        return {start: {tuple(c.group.values()): c.value.value for c in each} for start, each in found.items()}

    def _formula(self) -> Formula:
        def double() -> Expr:
            return sql.cast(self.amount.copy(), "double")

        def finish(*sums: Any) -> Noted:
            return Noted(Sums(*(float(each or 0) for each in sums)))

        sums = exp.Count(this=self.amount.copy()), exp.Sum(this=double()), exp.Sum(this=sql.op(double(), "*", double()))
        return Formula([Part(each) for each in sums], finish)
