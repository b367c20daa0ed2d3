"""Finds again the rows that a failing point was measured on."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from sqlglot import exp

from rowbell.config.check import Check
from rowbell.errors import MeasureError
from rowbell.measure import cursor, sql, windows
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.measure.definition import Subject
from rowbell.measure.formula import COUNT, Formula
from rowbell.measure.reader import Reader
from rowbell.measure.slices import Slice
from rowbell.measure.sql import Expr
from rowbell.measure.windows import Calendar, Span
from rowbell.messages import Mark, Place, Progress
from rowbell.model import TICK, Group, Point

COUNTED = "rowbell_counted"


@dataclass(frozen=True)
class Failure:
    reader: Reader
    check: Check
    group: Group
    point: Point
    progress: Progress = field(default_factory=Progress)

    @cached_property
    def span(self) -> Span:
        check, time = self.check, self.point.time
        if check.bucket:
            return Span(time, time, Calendar.of(check).next(time))
        if not check.lookback:
            return Span(time)
        anchor = self.reader.newest(check, time) if check.anchor == "data" else time - check.delay
        return windows.lookback(check, time, anchor or time)

    @cached_property
    def rows(self) -> Slice:
        return self.slice((self.span,))

    @cached_property
    def formula(self) -> Formula:
        return DEFINITIONS[self.check.metric].formula(self.rows.subject)

    def slice(self, spans: tuple[Span, ...]) -> Slice:
        """The rows of the failing group in these spans, not divided into groups."""
        if self.check.incremental:
            subject, bounds = self._increment()
        else:
            subject, bounds = self.reader.subject(self.check, spans[0].start, spans[-1].end), []
        bounds += [_holds(subject, name, value) for name, value in self.group.items()]
        whole = replace(Slice.of(subject, spans, *bounds), groups=(), most_groups=0)
        if len(spans) == 1:
            return whole
        # Each span is bounded on its own, so that the weeks between them are neither read nor billed.
        each = sql.some(*(replace(whole, spans=(span,), condition=()).where() for span in spans))
        return replace(whole, condition=(each, *whole.condition))

    def counted(self) -> tuple[Slice, Expr]:
        """The failing slice, and the condition of the rows in it that the check counts."""
        counts, rows = self.formula.counts, self.rows
        assert counts
        if counts.on_rows is not None:
            return rows, counts.on_rows.copy()
        assert counts.on_tally
        relation = replace(rows.subject.relation, expression=self._marked(counts.on_tally.copy()))
        return replace(rows, subject=replace(rows.subject, relation=relation)), sql.column(COUNTED)

    def _marked(self, condition: Expr) -> Expr:
        """The table, each row joined to what the tally says of its values."""
        subject, over, lookup = self.rows.subject, self.formula.over, self.formula.lookup
        values = [*(sql.alias(column.value, column.name) for column in over), sql.alias(sql.count_rows(), COUNT)]
        tally = sql.select(values, subject.source(), self.rows.where(), len(over))
        # The slice holds one group, whose key may be NULL and would then join nothing.
        grouped = [subject.field(name) for name in self.group]
        keys = {f"rowbell_v{n}": column for n, column in enumerate(over) if column not in grouped}
        named = [*(sql.alias(column.value, name) for name, column in keys.items()), sql.alias(condition, COUNTED)]
        marks = sql.select(named, sql.named(tally, "rowbell_tally"))
        if lookup:
            marks.set("joins", [exp.Join(this=lookup.query.copy(), on=lookup.on.copy(), side="LEFT")])
        same = sql.every(*(sql.op(column.value, "=", sql.column(name)) for name, column in keys.items()))
        marked = sql.select([exp.Star()], subject.source())
        marked.set("joins", [exp.Join(this=sql.named(marks, "rowbell_marks"), on=same, side="LEFT")])
        return exp.Subquery(this=marked)

    def _increment(self) -> tuple[Subject, list[Expr]]:
        at, marks = self.point.time, self.progress.places.get(self.check.key, Place()).marks
        if not any(mark.at == at for mark in marks):
            raise MeasureError(
                f"The rows that this scan read are no longer known: only the last {cursor.KEPT_MARKS} incremental"
                " scans are remembered. `rowbell scan --strategy full` checks the whole table."
            )
        # A scan that another has followed is repeated with the very bounds that it had.
        followed = (*marks, Mark(datetime.max.replace(tzinfo=at.tzinfo) - TICK, None, None))
        subject, bounds, _ = cursor.increment(self.reader, self.check, at, followed, self.progress.files)
        return subject, bounds(subject)


def _holds(subject: Subject, name: str, value: str | bool | int | float | None) -> Expr:
    column = subject.field(name)
    if value is None:
        return sql.is_null(column.raw)
    return sql.op(column.text if column.type == "other" else column.value, "=", column.literal(value))
