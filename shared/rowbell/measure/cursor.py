"""The incremental strategy: which rows, or which files, are new since a check's last scan."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from sqlglot import exp

from rowbell.config.check import Check
from rowbell.errors import MeasureError
from rowbell.measure import sql
from rowbell.measure.definition import ORDERED, Subject, Suits
from rowbell.measure.field import NUMBERS, TIMES, Field
from rowbell.measure.formula import Formula, Noted, Part
from rowbell.measure.reader import Reader, Sides
from rowbell.measure.slices import Slice
from rowbell.measure.sql import Expr
from rowbell.measure.windows import Span
from rowbell.messages import Mark
from rowbell.model import TICK

KEPT_MARKS = 5
FILES = ""  # in place of a column's name


class Increment(NamedTuple):
    subject: Subject
    bounds: Callable[[Subject], list[Expr]]  # for this table or another with the same cursor
    mark: Mark


def starting_point(marks: tuple[Mark, ...], at: datetime) -> str | None:
    """Where the last scan ended; but the same scan time again starts where it started before."""
    return next((mark.before for mark in marks if mark.at == at), marks[-1].after if marks else None)


def marked(marks: tuple[Mark, ...], mark: Mark) -> tuple[Mark, ...]:
    """Repeating a scan that others have followed moves nothing."""
    if any(earlier.at == mark.at for earlier in marks[:-1]):
        return marks
    return (*(earlier for earlier in marks if earlier.at != mark.at), mark)[-KEPT_MARKS:]


def follows_files(reader: Reader, check: Check) -> bool:
    """A folder or glob grows by files. So does a single file, if it has no column to follow."""
    if check.cursor or reader.files is None:
        return False
    named = {file.path for file in (reader.engine.source.files or {}).values()}
    return not check.time or not all(file.path in named for file in reader.files)


def increment(
    reader: Reader, check: Check, at: datetime, marks: tuple[Mark, ...], rounds: dict[str, int], others: Sides = ()
) -> Increment:
    """`rounds` says, for each file, which scan first saw it."""
    by_files = follows_files(reader, check)
    name = FILES if by_files else _name(check)
    if by_files and others:
        raise MeasureError("New files say nothing of which rows are new in the other table. Name a `cursor`.")

    def position(stored: str | None) -> str | None:
        column, value = json.loads(stored) if stored else (None, None)
        return value if column == name else None  # a cursor on another column says nothing about this one

    before = starting_point(marks, at)
    low, high = position(before), next((position(mark.after) for mark in marks[:-1] if mark.at == at), None)
    if by_files:
        high = high or str(max([int(low or 0), *rounds.values()]))
        files = [file for file in reader.files or () if int(low or 0) < rounds[file.fingerprint] <= int(high)]
        subject = Subject(reader.engine, reader.relation(files), check, reader.now)
        return Increment(subject, lambda _: [] if files else [exp.false()], Mark(at, before, json.dumps([name, high])))

    subject = reader.subject(check)
    if len({_form(each.subject(its)) for each, its in ((reader, check), *others)}) > 1:
        raise MeasureError("The two tables keep their cursors in different forms. Use a `lookback` or `bucket`.")
    if high is None:
        high, anchor = low, reader.anchor(check, at) or at
        for each, its in ((reader, check), *others):  # rows that only the other table got are new too
            high = _highest(each, its, high, anchor) or high

    def bounds(table: Subject) -> list[Expr]:
        cursor = _cursor(table)
        above = [] if low is None else [sql.op(cursor.value, ">", _literal(cursor, low))]
        within = None if high is None else sql.op(cursor.value, "<=", _literal(cursor, high))
        if within is None and not reader.runner.reads_rows:
            return above
        # The first scan reads all, so also the rows that have no cursor.
        return [*above, sql.some(within, sql.is_null(cursor.raw) if low is None else None)]

    return Increment(subject, bounds, Mark(at, before, json.dumps([name, high])))


def _name(check: Check) -> str:
    if name := check.cursor or (check.time.column if check.time else None):
        return name
    raise MeasureError("An incremental scan needs the table's `cursor` or `time`.")


def _cursor(subject: Subject) -> Field:
    return subject.field(_name(subject.check), Suits("number, time or text", ORDERED[:-1]))


def _form(subject: Subject) -> object:
    """One position serves two tables only if it means the same in both."""
    cursor, check = _cursor(subject), subject.check
    if cursor.type in ("timestamp", "timestamptz"):
        return check.timezone if cursor.type == "timestamp" else "UTC"
    return cursor.type in NUMBERS or cursor.type, check.time.format if check.time and not check.cursor else None


def _literal(cursor: Field, text: str) -> Expr:
    """Times travel as the engine's own text, which keeps nanoseconds."""
    if cursor.type in TIMES:
        return exp.Cast(this=sql.string(text), to=exp.DataType.build(cursor.column.declared, cursor.engine.dialect))
    return cursor.literal(text)


def _highest(reader: Reader, check: Check, low: str | None, anchor: datetime) -> str | None:
    subject = reader.subject(check.but(where=None, group_by=()))
    cursor, name, time = _cursor(subject), _name(check), check.time
    bounds = [] if low is None else [sql.op(cursor.value, ">", _literal(cursor, low))]
    if cursor.type in TIMES or (time and time.column.lower() == name.lower()):
        axis = subject.axis(cursor)
        if not axis.sorts:
            raise MeasureError(f"{name} does not sort by time, so it cannot be a cursor. Name another as `cursor`.")
        bounds.append(axis.before_unit_of(anchor) if axis.coarse else axis.before(anchor + TICK))
    elif cursor.may_be_nan:
        bounds.append(cursor.is_finite)
    formula = Formula([Part(sql.cast(exp.Max(this=cursor.value), "text"))], Noted)
    cells = reader.probe(Slice.of(subject, (Span(anchor),), *bounds), formula)
    return next((cell.value.value for cell in cells.get(None, {}).values()), None)
