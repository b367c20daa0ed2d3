"""The bounded part of a table that checks are suggested from."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from sqlglot import exp

from rowbell.config.check import Check, TimeColumn
from rowbell.measure import sql
from rowbell.measure.axis import Axis
from rowbell.measure.catalogue import DEFINITIONS
from rowbell.measure.definition import Subject
from rowbell.measure.field import TEXTS, TIMES, Field
from rowbell.measure.reader import Reader
from rowbell.measure.sql import Expr
from rowbell.measure.table import measure
from rowbell.messages import Progress, Request, Scan, Series
from rowbell.model import Number
from rowbell.sources.engine import DataFile, Relation

MOST_ROWS, MOST_FILES, MOST_COLUMNS = 2_000_000, 200, 200  # that are measured
SAMPLE_ROWS, SAMPLE_CHARACTERS = 5000, 100  # that are fetched
Sample = dict[Field, list[Any]]  # the values other than NULL; times are in microseconds


class Portion(Reader):
    """Reads as a table does, so that a guess is tried by the very code that will scan it."""

    def __init__(self, reader: Reader, relation: Relation, *, complete: bool) -> None:
        super().__init__(reader.runner, reader.table, reader.now)
        self._relation, self.complete = relation, complete

    @classmethod
    def of(cls, reader: Reader) -> Self:
        """Of many files, those with the highest numbers in their paths, which are likely the newest."""
        files = sorted(reader.files or (), key=lambda file: [int(n) for n in re.findall(r"\d+", file.path)])
        few = len(files) <= MOST_FILES
        return cls(reader, reader.relation(None if few else files[-MOST_FILES:]), complete=few)

    def relation(self, files: Sequence[DataFile] | None = None) -> Relation:
        return self._relation

    def narrowed(self, where: Expr | None = None) -> "Portion":
        """At most MOST_ROWS rows."""
        rows = exp.Subquery(this=sql.select([exp.Star()], self.plain.source(), where).limit(MOST_ROWS))
        return Portion(self, replace(self._relation, expression=rows, rows=0), complete=False)

    def axis(self, time: TimeColumn) -> Axis:
        return self.subject(check_of("row_count", time=time)).time_axis(time.column)

    @cached_property
    def plain(self) -> Subject:
        return self.subject(check_of("row_count"))

    @cached_property
    def size(self) -> int:
        """Its rows, up to MOST_ROWS."""
        some = sql.select([sql.alias(sql.number(1), "rowbell_one")], self.plain.source()).limit(MOST_ROWS)
        return int(self.runner.rows(sql.select([sql.count_rows()], sql.named(some, "rowbell_some")))[0][0])

    @cached_property
    def sample(self) -> Sample:
        readable = [c for c in self._relation.columns if not c.problem and c.type not in ("other", "opaque")]
        fields = [Field(c, self.engine, self.plain.check.zone) for c in readable if c.declared != "NULL"][:MOST_COLUMNS]
        if not fields:
            return {}
        rows = self.runner.rows(sql.select(list(map(_fetched, fields)), self.plain.source()).limit(SAMPLE_ROWS))
        return {field: [row[n] for row in rows if row[n] is not None] for n, field in enumerate(fields)}

    def series(self, checks: list[Check], at: datetime, since: datetime | None = None) -> list[Series]:
        scan = Scan(table_key="", sequence=0, request=Request(job_id="", at=at, pinned=True, since=since))
        return measure(self, checks, scan, Progress())[0]

    def values(self, checks: list[Check]) -> list[Number | None]:
        """None for a check that cannot be measured."""
        named = [check.but(name=str(number)) for number, check in enumerate(checks)]
        return [series.readings[-1].value for series in self.series(named, self.now)]


def check_of(metric: str, parameters: dict[str, Any] | None = None, **keys: Any) -> Check:
    definition = DEFINITIONS[metric]
    kind = "rate" if (parameters or {}).get("unit") == "percent" else definition.kind
    given: dict[str, Any] = {"name": metric, "expect": definition.expect(), "kind": kind} | keys
    return Check(metric=metric, parameters=parameters or {}, **given)


def _fetched(field: Field) -> Expr:
    if field.type in TEXTS:
        return exp.Substring(this=field.value, start=sql.number(1), length=sql.number(SAMPLE_CHARACTERS))
    if field.type not in TIMES:
        return field.finite
    # Infinity, which marks an open end, has no number.
    real = sql.every(
        sql.op(field.raw, ">", field.literal("1800-01-01")), sql.op(field.raw, "<", field.literal("2200-01-01"))
    )
    return field.engine.microseconds(sql.when(real, field.raw))
