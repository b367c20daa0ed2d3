"""PostgreSQL."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import psycopg
from sqlglot import exp

from rowbell.config.references import Url
from rowbell.config.source import Source
from rowbell.config.targets import Listing
from rowbell.errors import MeasureError, SourceError, TimedOut
from rowbell.sources import patterns
from rowbell.sources.engine import (
    Answer,
    Column,
    DataFile,
    Engine,
    Relation,
    Survey,
    Type,
    call,
    cast,
    find_table,
    looking_up,
)
from rowbell.sources.pool import Pool

Connection = psycopg.Connection[tuple[Any, ...]]
TYPES: dict[str, Type] = {
    **dict.fromkeys(("int2", "int4", "int8"), "integer"),
    **dict.fromkeys(("float4", "float8"), "float"),
    **dict.fromkeys(("text", "varchar", "bpchar", "citext", "name"), "text"),
    **dict.fromkeys(("uuid", "inet", "cidr", "macaddr", "char"), "label"),
    **dict.fromkeys(("bytea", "time", "timetz", "interval", "money", "bit", "varbit", "jsonb", "oid"), "other"),
    "numeric": "decimal",
    "bool": "boolean",
    "date": "date",
    "timestamp": "timestamp",
    "timestamptz": "timestamptz",
}
TABLES = """
SELECT n.nspname, c.relname, c.oid, c.relispartition, current_schema(), CASE WHEN c.relkind = 'p'
    THEN (SELECT sum(greatest(p.reltuples, 0)) FROM pg_partition_tree(c.oid) JOIN pg_class p ON p.oid = relid
          WHERE isleaf)
    WHEN c.reltuples < 0 AND c.relkind = 'r' THEN pg_relation_size(c.oid) / 200 ELSE c.reltuples END, c.relkind
FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
WHERE n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY 1, 2
"""
# A domain, however deeply nested, has the type at its root.
COLUMNS = """
WITH RECURSIVE typed AS (
    SELECT attnum, attname, format_type(atttypid, atttypmod) AS declared, atttypid AS type
    FROM pg_attribute WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped
    UNION ALL SELECT attnum, attname, format_type(typbasetype, typtypmod), typbasetype
    FROM typed JOIN pg_type t ON t.oid = type AND typtype = 'd'
)
SELECT attname, declared, t.typname, t.typtype, item.typname
FROM typed JOIN pg_type t ON t.oid = type AND t.typtype <> 'd'
LEFT JOIN pg_type item ON item.oid = t.typelem AND t.typcategory = 'A' ORDER BY attnum
"""
STATISTICS = """
SELECT s.attname, CASE WHEN n_distinct < 0 THEN -n_distinct * {rows} ELSE n_distinct END, abs(correlation) > 0.9
    AND EXISTS (SELECT FROM pg_index JOIN pg_attribute a ON attrelid = indrelid AND attnum = indkey[0]
                WHERE indrelid = c.oid AND a.attname = s.attname AND indisvalid AND indpred IS NULL)
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
JOIN pg_stats s ON schemaname = nspname AND tablename = relname WHERE c.oid = {oid}
"""
# Tallies spill to disk in the stock 4MB. We ask for an eighth of what the server has for its buffers, up to 128MB.
WORK_MEMORY = """
set_config('work_mem', (greatest(pg_size_bytes(current_setting('work_mem')),
    least(pg_size_bytes(current_setting('shared_buffers')) / 8, 134217728)) / 1024)::text, true)
"""
SAMPLED = 20_000  # rows
# Local to the transaction, so that nothing leaks to other clients of a connection pooler.
SETTINGS = {"TimeZone": "UTC", "DateStyle": "ISO", "standard_conforming_strings": "on", "extra_float_digits": "1"}
TIME_FIELDS = {
    "Y": "YYYY", "y": "YY", "m": "MM", "d": "DD", "H": "HH24", "I": "HH12", "M": "MI", "S": "SS", "f": "US",
    "p": "AM", "b": "Mon", "B": "Month", "j": "DDD", "z": "TZH:TZM",
}  # fmt: skip


class Postgres(Engine):
    dialect = "postgres"
    types_with_nan = ("float", "decimal")

    def __init__(self, source: Source, url: Url) -> None:
        super().__init__(source)
        self._url = url
        self._pool = Pool(source.connections, self._connect, _rolled_back)
        settings = {**SETTINGS, "jit": "off", "statement_timeout": f"{source.timeout.total_seconds():.0f}s"}
        self._setup = "SELECT " + ", ".join(f"set_config('{key}', '{value}', true)" for key, value in settings.items())
        self._setup += f", {WORK_MEMORY}"
        self._facts: dict[str, tuple[int, str]] = {}  # each table's oid and relkind

    def _connect(self) -> Connection:
        url = self._url
        given = {"host": url.host, "port": url.port, "user": url.user, "password": url.password, "dbname": url.path}
        options: dict[str, Any] = {"connect_timeout": 10, "application_name": "rowbell", "client_encoding": "utf8"}
        options |= {key: value for key, value in given.items() if value} | url.options
        try:
            return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        except psycopg.Error as error:
            reason = re.sub(r"^.*failed: +(FATAL: +)?", "", str(error).splitlines()[0])
            raise SourceError(f"PostgreSQL at {url.host}:{url.port or 5432} cannot be reached: {reason}") from None

    def run(self, sql: str) -> Answer:
        with self._pool.lend() as connection:
            try:
                # A pipeline takes one round trip, and its protocol refuses a second statement.
                with connection.pipeline():
                    connection.execute("BEGIN READ ONLY")
                    connection.execute(self._setup)
                    cursor = connection.execute(sql.encode())
                return Answer(cursor.fetchall())
            except psycopg.errors.QueryCanceled:
                raise TimedOut("The statement ran longer than the source's `timeout`, or was cancelled.") from None
            except psycopg.Error as error:
                if connection.closed:
                    raise SourceError(f"The connection to PostgreSQL at {self._url.host} was lost.") from None
                raise MeasureError(f"The statement failed: {_reason(error)}") from None

    def interrupt(self) -> None:
        for connection in self._pool.busy():
            with suppress(psycopg.Error):
                connection.cancel_safe(timeout=2)

    def close(self) -> None:
        for connection in self._pool.drain():
            connection.close()

    @cached_property
    def _tables(self) -> list[tuple[Any, ...]]:
        return self.run(TABLES).rows

    def _listing(self, with_partitions: bool) -> Listing:
        schemas: dict[str, list[str]] = {}
        for schema, table, _, is_partition, *_ in self._tables:
            schemas.setdefault(schema, []).extend([table] if table and (with_partitions or not is_partition) else [])
        return Listing(schemas, (self._tables and self._tables[0][4]) or "public")

    def listing(self) -> Listing:
        return self._listing(with_partitions=False)

    @cached_property
    def _known(self) -> tuple[Listing, dict[tuple[str, str], tuple[Any, ...]]]:
        return self._listing(with_partitions=True), {(row[0], row[1]): (row[2], *row[5:]) for row in self._tables}

    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        listing, facts = self._known
        schema, name = find_table(table, listing)
        oid, rows, kind = facts[schema, name]
        self._facts[table] = oid, kind
        with looking_up(table):
            columns = [_column(*row) for row in self.run(COLUMNS.format(oid=int(oid))).rows]
        return Relation(table, exp.table_(name, db=schema, quoted=True), columns, int(rows) if rows > 0 else None)

    def survey(self, relation: Relation, columns: list[Column]) -> Survey:
        rows = self.run(STATISTICS.format(oid=self._facts[relation.name][0], rows=relation.rows or 0)).rows
        return Survey({name: int(size) for name, size, _ in rows if size}, frozenset(row[0] for row in rows if row[2]))

    def sample(self, relation: Relation) -> exp.Expr | None:
        if self._facts[relation.name][1] not in "rpm" or not relation.rows:
            return None
        table, percent = (
            relation.expression.copy(),
            exp.Literal.number(f"{min(100 * SAMPLED / relation.rows, 100):.6f}"),
        )
        table.set("sample", exp.TableSample(method=exp.var("SYSTEM"), percent=percent))
        return table

    def packs_bits(self, column: Column) -> bool:
        return column.type == "integer"

    def bits_set(self, word: exp.Expr) -> exp.Expr:
        # bit_count came with version 14.
        digits = exp.cast(exp.cast(word, "bit(64)", dialect="postgres"), "text")
        return exp.Length(this=exp.func("replace", digits, exp.Literal.string("0"), exp.Literal.string("")))

    def exact(self, value: exp.Expr, column: Column) -> exp.Expr:
        # "C" is also the fastest collation to sort and to match in.
        text = value if column.declared == "text" else cast(value, "text")
        return exp.Collate(this=text, expression=exp.to_identifier("C", quoted=True))

    def finds(self, text: exp.Expr, pattern: str) -> exp.Expr:
        return super().finds(exp.Paren(this=text), patterns.regex(pattern, end=r"\Z"))

    def is_finite(self, number: exp.Expr, column: Column) -> exp.Expr:
        if column.declared.startswith("numeric("):  # with a precision, it cannot be infinite
            return exp.NEQ(this=number, expression=exp.Literal.string("NaN"))
        return exp.LT(this=exp.Abs(this=number), expression=exp.Literal.string("Infinity"))  # NaN sorts above it

    def is_nan(self, number: exp.Expr, column: Column) -> exp.Expr:
        return exp.EQ(this=number, expression=exp.Literal.string("NaN"))

    def quotient(self, dividend: exp.Expr, divisor: exp.Expr) -> exp.Expr:
        return exp.Div(this=dividend, expression=divisor, typed=True)

    def microseconds(self, time: exp.Expr) -> exp.Expr:
        # date_part gives a double, which is exact enough and several times faster than extract's numeric.
        return cast(exp.Mul(this=call("date_part", "epoch", time), expression=exp.Literal.number(1_000_000)), "bigint")

    def parse_time(self, text: exp.Expr, pattern: str) -> exp.Expr:
        return call("to_timestamp", text, patterns.time_format(pattern, TIME_FIELDS, '"{}"'.format))


def _rolled_back(connection: Connection) -> bool:
    with suppress(psycopg.Error):
        connection.rollback()
    return not connection.closed


def _column(name: str, declared: str, base: str, family: str, item: str | None) -> Column:
    comparable = family in ("r", "m") or item in TYPES  # a range, or an array of plain values
    return Column(
        name, TYPES.get(base) or ("label" if family == "e" else "other" if comparable else "opaque"), declared
    )


def _reason(error: psycopg.Error) -> str:
    """Errors met while reading rows may quote a cell, so those are named by their class alone."""
    state = error.sqlstate or ""
    if state[:2] in ("42", "0A", "25", "3F", "53", "54", "55") or state == "2201B":
        return str(error.diag.message_primary)
    words = " ".join(re.findall("[A-Z][a-z]*", type(error).__name__)).lower()
    return f"{words} (SQLSTATE {state or 'none'})"
