"""Opens a table for a check, with no more of its files than the check needs, and asks it where its data lies."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from sqlglot import exp

from rowbell.config.check import Check, TimeColumn
from rowbell.errors import MeasureError, TableError
from rowbell.measure import user_sql
from rowbell.measure.axis import EPOCH_UNITS
from rowbell.measure.definition import Subject
from rowbell.measure.formula import Formula, Part
from rowbell.measure.passes import Cells, Question
from rowbell.measure.runner import Runner
from rowbell.measure.slices import Slice, partition_range
from rowbell.measure.windows import DAY, Span
from rowbell.model import TICK
from rowbell.sources.engine import DataFile, Relation, find

# On a partitioned table, the newest row is looked for this far back, and then further.
SEARCHES = (2 * DAY, 30 * DAY, 400 * DAY)


class Reader:
    def __init__(self, runner: Runner, table: str, now: datetime) -> None:
        self.runner, self.engine, self.table, self.now = runner, runner.engine, table, now
        self.unreadable: TableError | None = None
        self._relations: dict[tuple[str, ...] | None, Relation] = {}
        self._probed: dict[tuple[Slice, exp.Expr | None], Cells | MeasureError] = {}
        self._others: dict[str, Reader] = {}

    @cached_property
    def files(self) -> list[DataFile] | None:
        try:
            return self.engine.files(self.table)
        except TableError as error:
            self.unreadable = error
            raise

    def other(self, table: str) -> "Reader":
        return self._others.setdefault(table, Reader(self.runner, table, self.now))

    def release(self) -> None:
        for table in (self.table, *self._others):
            self.engine.release(table)

    def relation(self, files: Sequence[DataFile] | None = None) -> Relation:
        """With no files at all, the last one stands in for its columns; the caller's bounds leave out its rows."""
        if self.unreadable:
            raise self.unreadable
        if files is not None and self.files:
            files = None if len(files) == len(self.files) else files or self.files[-1:]
        key = None if files is None else tuple(file.path for file in files)
        if key not in self._relations:
            try:
                self._relations[key] = self.engine.relation(self.table, files)
            except TableError as error:
                self.unreadable = error
                raise
        return self._relations[key]

    def subject(self, check: Check, start: datetime | None = None, end: datetime | None = None) -> Subject:
        """The table, without the partitions that the range or the check's `where` rules out."""
        if not (files := self.files) or not files[-1].partitions:
            return Subject(self.engine, self.relation(), check, self.now)
        if (column := check.partition or check.time) and (start or end):
            first, last = partition_range(column, check.zone, start, end)
            times = ((file, _partition_time(file, column)) for file in files)
            files = [file for file, time in times if time is None or (first or time) <= time <= (last or time)]
        if check.where and files and (condition := user_sql.about(check.where, self.engine, files[-1].partitions)):
            with suppress(MeasureError):  # the statement will meet it too
                files = self.engine.files_where(self.table, files, condition)
        return Subject(self.engine, self.relation(files), check, self.now)

    def probe(self, part: Slice, formula: Formula) -> Cells:
        """Answers at once, and only once for all the checks that ask the same."""
        key = part, formula.parts[0].on_rows
        if key not in self._probed:
            question = Question(part.subject.check.name, part, formula)
            self._probed[key] = self.runner.answer([question])[question]
        if isinstance(cells := self._probed[key], MeasureError):
            raise cells
        return cells

    def extremes(self, check: Check, aggregate: type[exp.Expr], spans: tuple[Span, ...]) -> Cells:
        """The oldest or newest time in each span and group."""
        assert check.time
        subject = self.subject(check, spans[0].start, spans[-1].end)
        axis = subject.time_axis(check.time.column)
        cells = self.probe(Slice.of(subject, spans), Formula([Part(axis.extreme(aggregate))], lambda found: found))
        return {
            start: {key: c._replace(value=axis.instant(c.value)) for key, c in groups.items() if c.value is not None}
            for start, groups in cells.items()
        }

    def extreme(
        self, check: Check, aggregate: type[exp.Expr], start: datetime | None, end: datetime
    ) -> datetime | None:
        """The table's oldest or newest time in a range."""
        cells = self.extremes(check.but(where=None, group_by=()), aggregate, (Span(end, start, end),))
        return next((cell.value for cell in cells.get(start, {}).values()), None)

    def anchor(self, check: Check, at: datetime) -> datetime | None:
        """None if it is that of the data, and there is none."""
        return self.newest(check, at) if check.anchor == "data" and check.time else at - check.delay

    def newest(self, check: Check, until: datetime) -> datetime | None:
        if not self.runner.reads_rows:
            return self.extreme(check, exp.Max, until - SEARCHES[0] if check.partition else None, until + TICK) or until
        starts = [until - search for search in SEARCHES] if check.partition else [None]
        return next((found for start in starts if (found := self.extreme(check, exp.Max, start, until + TICK))), None)


Sides = Sequence[tuple[Reader, Check]]  # a check's own table, then the one that row_count_difference subtracts


def _partition_time(file: DataFile, column: TimeColumn) -> datetime | None:
    """None if the folder does not say, in which case the file is read."""
    if (key := find(column.column, file.partitions)) is None or column.format in EPOCH_UNITS:
        return None
    try:
        return datetime.strptime(file.partitions[key], column.format or "%Y-%m-%d").replace(tzinfo=None)
    except ValueError:
        return None
