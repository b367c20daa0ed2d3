"""Parquet, which DuckDB reads where it lies."""

import glob
from collections.abc import Sequence

from rowbell.errors import MeasureError, SourceError, TableError
from rowbell.sources.duckdb import type_of
from rowbell.sources.engine import Column
from rowbell.sources.files import limits
from rowbell.sources.files.selection import FILE_NUMBER, Run, Selection, literal


def select(run: Run, paths: Sequence[str]) -> Selection:
    source = _source(paths)
    try:
        described = run(f"DESCRIBE FROM {source}").rows
        limits.check_columns(paths[0], len(described))
        [(rows,)] = run(f"SELECT count(*) FROM {source}").rows
    except (TableError, SourceError):
        raise
    except MeasureError as error:
        raise _guilty(run, paths) or TableError(f"{paths[0]} cannot be read. {error}") from None
    columns = [
        Column(name, "text", "NULL") if declared == '"NULL"' else Column(name, type_of(declared), declared)
        for name, declared, *_ in described
    ]
    if len(paths) > 1 and any(column.name.lower() == "file_index" for column in columns):
        # The files' own column hides DuckDB's of that name.
        number = f"list_position([{', '.join(map(literal, paths))}], {FILE_NUMBER}) - 1"
        select = f"SELECT * REPLACE ({number} AS {FILE_NUMBER}) FROM {source[:-1]}, filename = '{FILE_NUMBER}')"
    else:
        select = f"SELECT *, {'file_index::INTEGER' if len(paths) > 1 else 0} AS {FILE_NUMBER} FROM {source}"
    return Selection(select, columns, rows)


def escaped(path: str) -> str:
    return path if path.startswith("s3://") else glob.escape(path)


def _source(paths: Sequence[str]) -> str:
    # Some writers leave NaN out of a column's statistics, which would let DuckDB skip it.
    return (
        f"read_parquet([{', '.join(literal(escaped(path)) for path in paths)}],"
        f" union_by_name = {len(paths) > 1}, hive_partitioning = false, can_have_nan = true)"
    )


def _guilty(run: Run, paths: Sequence[str]) -> TableError | None:
    """Finds the first file that cannot be read alone."""
    for path in paths:
        try:
            run(f"SELECT count(*) FROM {_source([path])}")
        except MeasureError:
            return TableError(f"{path} is not a whole Parquet file: it is damaged, cut short or in another format.")
    return None
