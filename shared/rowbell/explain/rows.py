"""The rows that a failing check counts."""

from typing import Any

from sqlglot import exp

from rowbell.errors import UsageError
from rowbell.explain.failure import Failure
from rowbell.measure import sql
from rowbell.measure.field import TIMES
from rowbell.sources.engine import Column


def rows_query(failure: Failure) -> str:
    """For users to run themselves."""
    engine = failure.reader.engine
    query = _select(failure, [sql.column(column.name) for column in _columns(failure)])
    if engine.source.files is not None:  # the views over files last only as long as this process
        for table in query.find_all(exp.Table):
            if table.alias and table.name.startswith("rowbell_"):
                table.set("this", sql.name(table.alias))
                table.set("alias", None)
    return engine.sql(query)


def sample(failure: Failure, most: int) -> tuple[list[str], list[tuple[Any, ...]]]:
    """The columns' names, and some of the rows."""
    columns = _columns(failure)
    # As text, since engines hold times that Python does not, such as infinity.
    values = [sql.cast(sql.column(c.name), "text") if c.type in TIMES else sql.column(c.name) for c in columns]
    return [column.name for column in columns], failure.reader.runner.rows(_select(failure, values).limit(most))


def _columns(failure: Failure) -> list[Column]:
    return failure.rows.subject.relation.columns


def _select(failure: Failure, values: list[sql.Expr]) -> exp.Select:
    if not failure.formula.parts:
        raise UsageError(f"{failure.check.metric} is about the table's columns, so no row breaks it.")
    rows, condition = failure.counted() if failure.formula.counts else (failure.rows, None)
    where = rows.where()
    return sql.select(values, rows.subject.source(), sql.every(None if where == exp.true() else where, condition))
