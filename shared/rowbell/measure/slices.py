"""The rows that a statement reads, and how it divides them into buckets and groups."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, tzinfo
from decimal import Decimal
from functools import cached_property
from typing import Any, NamedTuple

from sqlglot import exp

from rowbell.config.check import TimeColumn
from rowbell.measure import sql
from rowbell.measure.axis import EPOCH_UNITS, Axis
from rowbell.measure.definition import Subject
from rowbell.measure.field import Field
from rowbell.measure.sql import Expr
from rowbell.measure.windows import Span
from rowbell.model import EPOCH, TICK, Group


class Run(NamedTuple):
    """Spans of one width at even steps, which one division numbers. A change of the clocks starts a new run."""

    first: int
    start: int
    step: int
    width: int
    end: int


@dataclass(frozen=True)
class Slice:
    """Checks whose slices are equal share a pass."""

    subject: Subject = field(compare=False)  # of any one of them
    relation: int  # its identity: a files table may be open with several sets of files
    condition: tuple[Expr, ...]
    groups: tuple[Field, ...]
    axis: Axis | None
    spans: tuple[Span, ...] = field(hash=False)  # in order, and not overlapping
    most_groups: int
    bounded: bool  # by a window or a cursor

    @classmethod
    def of(cls, subject: Subject, spans: tuple[Span, ...], *bounds: Expr) -> "Slice":
        check, where = subject.check, subject.where()
        axis = subject.time_axis(check.time.column) if check.time and (spans[0].start or spans[0].end) else None
        groups = tuple(subject.field(name) for name in check.group_by)
        condition = (*bounds, *([where] if where else []))
        most, bounded = check.max_groups if groups else 0, bool(spans[0].start or bounds)
        return cls(subject, id(subject.relation), condition, groups, axis, spans, most, bounded)

    def narrowed(self, spans: tuple[Span, ...]) -> "Slice":
        return replace(self, spans=spans)

    @property
    def bucketed(self) -> bool:
        return len(self.spans) > 1

    @property
    def most_rows(self) -> int | None:
        """With more rows than this, some bucket has too many groups. One more is for rows between the spans."""
        return self.most_groups * (len(self.spans) + self.bucketed) if self.groups else None

    def where(self) -> Expr:
        start, end = self.spans[0].start, self.spans[-1].end
        bounds = [self.axis.since(start) if self.axis and start else None]
        bounds += [self.axis.before(end) if self.axis and end else None]
        return sql.every(*self._partition_bounds(start, end), *bounds, *(each.copy() for each in self.condition))

    def keys(self) -> list[Expr]:
        """The number of the span if there are several, then the groups."""
        return [*([self._span_number()] if self.bucketed else []), *map(_group_key, self.groups)]

    def place(self, keys: tuple[Any, ...]) -> tuple[Span, Group] | None:
        """Reads the keys of a result row. None is for rows between the spans."""
        number, values = (keys[0], keys[1:]) if self.bucketed else (0, keys)
        if number is None:
            return None
        names = self.subject.check.group_by if values else ()
        group = {name: _group_value(*pair) for name, *pair in zip(names, self.groups, values, strict=True)}
        return self.spans[int(number)], group

    def _partition_bounds(self, start: datetime | None, end: datetime | None) -> list[Expr]:
        check = self.subject.check
        if not check.partition or not self.axis:
            return []
        axis = self.subject.time_axis(check.partition.column)
        if axis == self.axis:
            return []
        first, last = partition_range(check.partition, check.zone, start, end)
        return [
            *([axis.since(first.replace(tzinfo=check.zone))] if first else []),
            *([axis.before(last.replace(tzinfo=check.zone) + TICK)] if last else []),
        ]

    @cached_property
    def _runs(self) -> list[Run]:
        assert self.axis
        runs: list[Run] = []
        for number, span in enumerate(self.spans):
            assert span.start and span.end
            start, end = self.axis.position_of(span.start), self.axis.position_of(span.end)
            if runs and (run := runs[-1]).width == end - start:
                step = start - run.start if number == run.first + 1 else run.step
                if step >= run.width and start == run.start + step * (number - run.first):
                    runs[-1] = run._replace(step=step, end=end)
                    continue
            if end > start:
                runs.append(Run(number, start, end - start, end - start, end))
        return runs

    def _span_number(self, runs: list[Run] | None = None) -> Expr:
        """Arithmetic on microseconds, which is the same on every engine and needs no time-zone tables."""
        assert self.axis
        axis, runs = self.axis, runs or self._runs
        if len(runs) > 1:
            earlier, later = runs[: len(runs) // 2], runs[len(runs) // 2 :]
            choice = sql.when(sql.op(axis.position(), "<", later[0].start), self._span_number(earlier))
            choice.set("default", self._span_number(later))
            return choice
        [run] = runs

        def offset() -> Expr:
            return exp.Paren(this=sql.op(axis.position(), "-", run.start))

        number = sql.op(axis.field.engine.quotient(offset(), sql.number(run.step)), "+", run.first)
        if not self._has_gaps:
            return number
        within = sql.op(exp.Mod(this=offset(), expression=sql.number(run.step)), "<", run.width)
        return sql.when(sql.every(within, sql.op(axis.position(), "<", run.end)), number)

    @cached_property
    def _has_gaps(self) -> bool:
        return any(a.end != b.start for a, b in zip(self.spans, self.spans[1:], strict=False))


def partition_range(
    partition: TimeColumn, zone: tzinfo, start: datetime | None, end: datetime | None
) -> tuple[datetime | None, datetime | None]:
    """The wall times of the first partition that may hold a row of the range, and of the range's last moment.

    Partitions may be cut in UTC or in the table's zone, so both readings are covered: too few would lose rows.
    """

    def walls(instant: datetime) -> list[datetime]:
        return [instant.astimezone(each).replace(tzinfo=None) for each in (zone, UTC)]

    form = partition.format if partition.format and partition.format not in EPOCH_UNITS else "%Y-%m-%d"
    first = datetime.strptime(min(walls(start)).strftime(form), form) if start else None
    return first, max(walls(end - TICK)) if end else None


def _group_key(column: Field) -> Expr:
    if column.type in ("timestamp", "timestamptz"):
        return column.engine.microseconds(column.raw)
    return column.text if column.type == "other" else column.as_typed(column.value)


def _group_value(column: Field, value: Any) -> str | bool | int | float | None:
    if value is None or isinstance(value, str):
        return value
    if column.type in ("timestamp", "timestamptz"):
        # Some engines count in doubles, and so round the last moment of the year 9999 up.
        time = EPOCH + min(int(value) * TICK, datetime.max.replace(tzinfo=UTC) - EPOCH)
        return (time if column.type == "timestamptz" else time.replace(tzinfo=None)).isoformat()
    if column.type == "boolean" and value in (0, 1):  # MySQL's can hold a 2
        return bool(value)
    if isinstance(value, date):
        return value.isoformat()
    if not isinstance(value, int | float | Decimal) or not math.isfinite(value):
        return str(value)
    if value == int(value):
        return int(value)
    return float(value) if Decimal(str(float(value))) == Decimal(str(value)) else str(value)
