"""pandas, Polars and Arrow frames as a source."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import duckdb
from sqlglot import exp

from rowbell.config.source import Source
from rowbell.config.targets import Listing
from rowbell.errors import TableError, UsageError
from rowbell.sources.duckdb import SETTINGS, DuckDB, reason
from rowbell.sources.engine import DataFile, Relation, find_table


class Frames(DuckDB):
    """Each frame is read once, into DuckDB's memory: a stream has no rows left for a second statement."""

    def __init__(self, source: Source, frames: Mapping[str, Any]) -> None:
        super().__init__(source)
        self._frames = {name: _prepared(name, frame) for name, frame in frames.items()}
        self._tables: dict[str, exp.Table | str] = {}  # or why it cannot be read

    def connect(self) -> duckdb.DuckDBPyConnection:
        db = duckdb.connect(
            config={**SETTINGS, "temp_directory": self.scratch.name, "python_enable_replacements": False}
        )
        # The type of a pandas `object` column is found from all its values, not from a sample.
        db.execute(f"SET pandas_analyze_sample = {sys.maxsize}")
        for number, (name, frame) in enumerate(self._frames.items()):
            try:
                db.register("frame", frame).execute(f"CREATE TABLE frame_{number} AS FROM frame")
                self._tables[name] = exp.table_(f"frame_{number}")
            except duckdb.Error as error:
                self._tables[name] = f"{reason(error)}. Look for a column of mixed or unusual types"
        return db.execute("SET enable_external_access = false; SET pandas_analyze_sample = 1000")

    def listing(self) -> Listing:
        return Listing({"main": list(self._frames)}, "main")

    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        with self.cursor():
            found = self._tables[find_table(table, self.listing())[1]]
        if isinstance(found, str):
            raise TableError(f"The frame '{table}' cannot be read: {found}.")
        # A column with no values has no type, as in a file.
        columns = [
            c._replace(type="text", declared="NULL") if c.declared == '"NULL"' else c for c in self.describe(found)
        ]
        return Relation(table, found.copy(), columns)


def _prepared(name: str, frame: Any) -> Any:
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):  # pandas
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True).rename(columns=str)
        names = list(frame.columns)
    elif hasattr(frame, "collect_schema"):  # Polars
        names = frame.collect_schema().names()
        if not find_spec("pyarrow"):  # Polars' own Arrow stream would do, but DuckDB refuses its all-null columns
            raise UsageError("Reading a Polars frame needs pyarrow. Install it.")
    elif hasattr(getattr(frame, "schema", None), "names"):  # Arrow
        names = frame.schema.names
    else:
        raise UsageError(f"'{name}' is a {type(frame).__name__}, not a pandas, Polars or Arrow frame.")
    # DuckDB would rename the second, and a check on it would then measure the first.
    if twice := [column for column, times in Counter(str(each).lower() for each in names).items() if times > 1]:
        raise UsageError(f"The frame '{name}' has several columns named '{twice[0]}', in some case. Rename them.")
    return frame
