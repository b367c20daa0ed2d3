"""Chooses the columns to split by, from a bounded sample."""

import re

from sqlglot import exp

from rowbell.explain.failure import Failure
from rowbell.measure import sql
from rowbell.measure.field import TEXTS, Field
from rowbell.measure.slices import Slice

SAMPLE, MOST_TRIED, MOST_VALUES, MOST_CHOSEN = 20_000, 100, 200, 12
MOST_INTEGERS, FEWEST_ROWS_A_VALUE = 40, 2
CODE = re.compile(r"(id|code|key|no|nr|number|status)$", re.IGNORECASE)
# These tell the failing span from the earlier ones whatever happened, and so explain nothing.
CALENDAR = re.compile(r"(.*_)?(year|quarter|month|week|day|weekday|dow|date|dt|ds)", re.IGNORECASE)


def low_cardinality(failure: Failure, rows: Slice) -> list[str]:
    """The likeliest first: text before numbers, and then those with the fewest values."""
    if not (fields := _eligible(failure)[:MOST_TRIED]):
        return []
    names = [f"rowbell_c{n}" for n in range(len(fields))]
    values = [sql.alias(column.value, name) for column, name in zip(fields, names, strict=True)]
    sample = sql.named(sql.select(values, rows.subject.source(), rows.where()).limit(SAMPLE), "rowbell_sample")
    counts = [exp.Count(this=exp.Distinct(expressions=[sql.column(name)])) for name in names]
    present = [exp.Count(this=sql.column(name)) for name in names]
    query = sql.select([sql.count_rows(), *counts, *present], sample)
    [(size, *found)] = failure.reader.runner.rows(query, [failure.check.name])
    sizes = [distinct + (filled < size) for distinct, filled in zip(found, found[len(names) :], strict=False)]
    # A sample of sorted rows may show one value of a column that has more.
    fewest, most = 1 if size == SAMPLE else 2, size // FEWEST_ROWS_A_VALUE
    ranked = sorted(zip(fields, sizes, strict=True), key=lambda pair: (pair[0].type == "integer", pair[1] < 2, pair[1]))
    return [column.name for column, count in ranked if fewest <= count <= min(most, _most_values(column))][:MOST_CHOSEN]


def _most_values(column: Field) -> int:
    """An integer with many values is an amount, unless its name says that it stands for something."""
    return MOST_VALUES if column.type != "integer" or CODE.search(column.name) else MOST_INTEGERS


def _eligible(failure: Failure) -> list[Field]:
    """Not the columns that the check measures: that NULLs lie where the column is NULL is no news."""
    check, subject, formula = failure.check, failure.rows.subject, failure.formula
    trees = [tree for tree in (formula.counts and formula.counts.on_rows, formula.adds) if isinstance(tree, sql.Expr)]
    own = {column.name for tree in trees for column in tree.find_all(exp.Column)}
    own |= {*check.group_by, *(column.name for column in formula.over)}
    own |= {each.column for each in (check.time, check.partition) if each}
    taken = {name.lower() for name in own}
    return [
        Field(column, subject.engine, check.zone)
        for column in subject.relation.columns
        if column.type in (*TEXTS, "boolean", "integer") and not column.problem and column.declared != "NULL"
        if column.name.lower() not in taken and not (check.windowed and CALENDAR.fullmatch(column.name))
    ]
