"""DuckDB, which runs in this process: on a database file, and beneath the files engine."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from sqlglot import exp

from rowbell.config.references import Url
from rowbell.config.source import Source
from rowbell.config.targets import Listing
from rowbell.errors import MeasureError, SourceError, TimedOut
from rowbell.sources.engine import (
    Answer,
    Column,
    DataFile,
    Engine,
    Relation,
    Survey,
    Type,
    call,
    find_table,
    looking_up,
    type_among,
)

TYPES: dict[str, Type] = {
    "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER": "integer",
    r"DECIMAL\([\d, ]*\)": "decimal",
    "FLOAT|DOUBLE": "float",
    "VARCHAR": "text",
    r"UUID|ENUM\(.*\)": "label",
    "BOOLEAN": "boolean",
    "DATE": "date",
    "TIMESTAMP(_S|_MS|_NS)?": "timestamp",
    "TIMESTAMP WITH TIME ZONE|TIMESTAMPTZ_NS": "timestamptz",
    "JSON|GEOMETRY.*|VARIANT": "opaque",
}
# With two threads, DuckDB grows one hash table for each. From three on it keeps them within the cache, which is faster.
THREADS = "SET threads = 3" if os.cpu_count() == 2 else "RESET threads"
SURVEYED = 20_000  # rows
SETTINGS = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# These errors are found before any row is read, so their text cannot quote one.
STATIC = (duckdb.BinderException, duckdb.CatalogException, duckdb.ParserException, duckdb.PermissionException)
REASONS: dict[type[duckdb.Error], str] = {
    duckdb.ConversionException: "a value could not be converted to another type",
    duckdb.OutOfRangeException: "a number is out of range",
    duckdb.OutOfMemoryException: "there is not enough memory or temporary space",
    duckdb.IOException: "a file could not be read",
}


class DuckDB(Engine):
    dialect = "duckdb"
    in_process = columnar = True
    shift_types = ("UBIGINT", "UBIGINT")

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._opening = threading.Lock()
        self._db: duckdb.DuckDBPyConnection | None = None
        self._running: set[duckdb.DuckDBPyConnection] = set()

    @cached_property
    def scratch(self) -> TemporaryDirectory[str]:
        """Where DuckDB spills, so that nothing is written beside users' data."""
        return TemporaryDirectory(prefix="rowbell-")

    def connect(self) -> duckdb.DuckDBPyConnection:
        raise NotImplementedError

    @contextmanager
    def cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection for one thread, interrupted at the source's timeout."""
        with self._opening:
            if self._db is None:
                self._db = self.connect()
                self._db.execute("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'")
            cursor = self._db.cursor()
        alarm = threading.Timer(self.source.timeout.total_seconds(), cursor.interrupt)
        alarm.daemon = True
        alarm.start()
        self._running.add(cursor)
        try:
            yield cursor
        finally:
            alarm.cancel()
            self._running.discard(cursor)
            cursor.close()

    def run(self, sql: str) -> Answer:
        try:
            with self.cursor() as cursor:
                return Answer(cursor.execute(sql).fetchall())
        except duckdb.InterruptException:
            raise TimedOut("The statement ran longer than the source's `timeout`.") from None
        except duckdb.Error as error:
            raise MeasureError(f"The statement failed: {reason(error)}") from None

    def describe(self, table: exp.Expr, collated: bool = False) -> list[Column]:
        rows = self.run(f"DESCRIBE {self.sql(exp.select('*').from_(table))}").rows
        return [Column(name, type_of(declared), declared, collated=collated) for name, declared, *_ in rows]

    def survey(self, relation: Relation, columns: list[Column]) -> Survey:
        """The first rows say which columns have few values, and whether time rises with the rows."""
        names = [exp.column(column.name, quoted=True) for column in columns]
        first = exp.select(*names).from_(relation.expression).limit(SURVEYED).subquery()
        counts = [exp.Anonymous(this="approx_count_distinct", expressions=[name.copy()]) for name in names]
        [found] = self.run(self.sql(exp.select(*counts).from_(first))).rows
        # Values that still repeat in so small a sample are nearly all that there are.
        sizes = [count if count < SURVEYED / 10 else count * (relation.rows or 0) // SURVEYED for count in found]
        ordered = [
            c.name for c in columns if c.type in ("date", "timestamp", "timestamptz") and self._rises(relation, c)
        ]
        return Survey(dict(zip((column.name for column in columns), sizes, strict=True)), frozenset(ordered))

    def _rises(self, relation: Relation, column: Column) -> bool:
        """Whether the first rows cover only a small part of the table's time. Statistics give the whole range."""

        def covered(rows: exp.Expr) -> int:
            ends = [self.microseconds(end(this=exp.column(column.name, quoted=True))) for end in (exp.Min, exp.Max)]
            [(oldest, newest)] = self.run(self.sql(exp.select(*ends).from_(rows))).rows
            return int((newest or 0) - (oldest or 0))

        first = exp.select("*").from_(relation.expression).limit(SURVEYED).subquery()
        return covered(first) < covered(relation.expression.copy()) / 4

    def packs_bits(self, column: Column) -> bool:
        return column.type == "integer" and column.declared != "NULL"

    def interrupt(self) -> None:
        for cursor in list(self._running):
            with suppress(duckdb.ConnectionException):  # it finished meanwhile
                cursor.interrupt()

    def close(self) -> None:
        if self._db:
            self._db.close()
        if "scratch" in vars(self):
            self.scratch.cleanup()

    def exact(self, value: exp.Expr, column: Column) -> exp.Expr:
        text = super().exact(value, column)
        return exp.Collate(this=text, expression=exp.to_identifier("C", quoted=True)) if column.collated else text

    def microseconds(self, time: exp.Expr) -> exp.Expr:
        return call("epoch_us", time)

    def percentile(self, number: exp.Expr, share: float) -> exp.Expr:
        return call("quantile_cont", number, exp.Literal.number(share))


class DuckDBFile(DuckDB):
    def __init__(self, source: Source, url: Url) -> None:
        super().__init__(source)
        self.path = Path(url.path)

    def connect(self) -> duckdb.DuckDBPyConnection:
        if not self.path.is_file():
            raise SourceError(f"There is no file {self.path}.")
        try:
            db = duckdb.connect(config={**SETTINGS, "temp_directory": self.scratch.name})
            # Attached, so that we neither share nor clash with a connection that this process already has to it.
            db.execute(f"ATTACH {exp.Literal.string(str(self.path)).sql('duckdb')} AS {self._name} (READ_ONLY)")
            db.execute(THREADS)
        except duckdb.Error as error:
            raise SourceError(f"{self.path} cannot be opened: {str(error).splitlines()[0]}") from None
        return db

    @property
    def _name(self) -> str:
        """The name that DuckDB gives the file by itself, which its views may use."""
        stem = self.path.name.split(".")[0]
        return exp.to_identifier(f"{stem}_db" if stem in ("main", "temp", "system", "memory") else stem, True).sql()

    @contextmanager
    def cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        with super().cursor() as cursor:
            yield cursor.execute(f"USE {self._name}")

    @cached_property
    def _tables(self) -> dict[tuple[str, str], tuple[int | None, bool]]:
        """Each table's rows, and whether a column of it may have a collation."""
        rows = self.run(
            "SELECT schema_name, table_name, estimated_size, sql ILIKE '%collate%' FROM duckdb_tables()"
            " WHERE database_name = current_database() UNION ALL SELECT schema_name, view_name, NULL, true"
            " FROM duckdb_views() WHERE database_name = current_database() AND NOT internal ORDER BY 1, 2"
        ).rows
        return {(schema, table): (size, collated) for schema, table, size, collated in rows}

    def listing(self) -> Listing:
        schemas: dict[str, list[str]] = {"main": []}
        for schema, table in self._tables:
            schemas.setdefault(schema, []).append(table)
        return Listing(schemas, "main")

    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        schema, name = find_table(table, self.listing())
        expression = exp.table_(name, db=schema, quoted=True)
        rows, collated = self._tables[schema, name]
        with looking_up(table):
            return Relation(table, expression, self.describe(expression, collated), rows)


def type_of(declared: str) -> Type:
    return type_among(TYPES, declared, "other")


def reason(error: duckdb.Error) -> str:
    """Why a statement failed, in words that quote no cell."""
    if isinstance(error, STATIC):
        return str(error).splitlines()[0]
    return REASONS.get(type(error), f"DuckDB refused a value or a file ({type(error).__name__})")
