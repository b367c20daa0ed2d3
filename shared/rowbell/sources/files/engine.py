"""The files engine: DuckDB over the files that a source names."""

import glob
import os
from collections.abc import Sequence

import duckdb
from sqlglot import exp

from rowbell.config.targets import Listing
from rowbell.errors import MeasureError, TableError
from rowbell.sources.duckdb import SETTINGS, DuckDB
from rowbell.sources.engine import DataFile, Relation, find_table


class Files(DuckDB):
    def connect(self) -> duckdb.DuckDBPyConnection:
        return duckdb.connect(config={**SETTINGS, "temp_directory": self.scratch.name})

    def listing(self) -> Listing:
        return Listing({"main": list(self.source.files or {})}, "main")

    def files(self, table: str) -> list[DataFile]:
        path = (self.source.files or {})[find_table(table, self.listing())[1]].path
        found = [path] if os.path.isfile(path) else sorted(glob.glob(path, recursive=True))
        if not found:
            raise TableError(f"There is no file {path}.")
        return [DataFile(name, f"{os.stat(name).st_size}-{os.stat(name).st_mtime_ns}", {}) for name in found]

    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        paths = [file.path for file in files or self.files(table)]
        reader = "read_parquet" if paths[0].endswith(".parquet") else "read_csv"
        by_name = exp.var("union_by_name").eq(exp.true())
        expression = exp.Table(this=exp.Anonymous(this=reader, expressions=[exp.convert(paths), by_name]))
        try:
            return Relation(table, expression, self.describe(expression))
        except MeasureError as error:
            raise TableError(f"{table} cannot be read. {error}") from None
