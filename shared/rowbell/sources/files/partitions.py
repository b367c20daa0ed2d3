"""Hive's key=value folders, as columns."""

from collections.abc import Sequence

from rowbell.config.source import File
from rowbell.sources.engine import Column, DataFile
from rowbell.sources.files.selection import FILE_NUMBER, Run, identifier, literal
from rowbell.sources.files.typed import TextColumn, type_columns

NULLS = ("", "__HIVE_DEFAULT_PARTITION__")


def columns(
    run: Run, files: Sequence[DataFile], listed: Sequence[DataFile], taken: Sequence[Column], options: File
) -> dict[Column, str]:
    """Each key that the files do not hold themselves, with its SQL.

    Types come from all the `listed` files, so that month=10 is text like month=09, whichever a scan reads.
    """
    everything = [*listed, *files]
    keys = {key.lower(): key for file in everything for key in file.partitions}
    for column in taken:
        keys.pop(column.name.lower(), None)
    if not keys:
        return {}
    distinct = (f"unnest({_listed(list({_value(file, key) for file in everything}))})" for key in keys)
    table = f"(SELECT {', '.join(distinct)}) AS folders({', '.join(f'c{n}' for n in range(len(keys)))})"
    sources = [TextColumn(name, f"c{n}", ".") for n, name in enumerate(keys.values())]
    found = {}
    for key, (column, convert) in zip(keys, type_columns(run, table, sources, options, False), strict=True):
        values = (
            f"list_transform({_listed([_value(file, key) for file in files])}, lambda v: {convert.replace('@', 'v')})"
        )
        found[column] = f"{values}[{FILE_NUMBER} + 1] AS {identifier(column.name)}"
    return found


def _value(file: DataFile, key: str) -> str:
    return next((value for name, value in file.partitions.items() if name.lower() == key), "")


def _listed(values: list[str]) -> str:
    return f"[{', '.join('NULL' if value in NULLS else literal(value) for value in values)}]::VARCHAR[]"
