"""Tells a file's format, and hands it to its reader."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Literal

from rowbell.config.source import File
from rowbell.errors import TableError
from rowbell.sources.engine import DataFile
from rowbell.sources.files.content import Content
from rowbell.sources.files.location import Location

Format = Literal["Parquet", "CSV", "JSON", "xlsx"]
SUFFIXES: dict[str, Format] = {
    **dict.fromkeys((".parquet", ".parq", ".pq"), "Parquet"),
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv"), "CSV"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "JSON"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
}
# The options that only some formats take. Those for dates and numbers also serve the names of Hive folders.
OPTIONS = {
    "delimiter": ["CSV"],
    "quote": ["CSV"],
    "encoding": ["CSV", "JSON"],
    "header_line": ["CSV", "xlsx"],
    "footer_rows": ["CSV", "xlsx"],
    "sheet": ["xlsx"],
    "rows_key": ["JSON"],
    "null_values": ["CSV", "JSON", "xlsx"],
}
COMPRESSED = (".gz", ".gzip", ".zst", ".zstd", ".bz2")
SIGNATURES: dict[bytes, Format] = {b"PAR1": "Parquet", b"PK\3\4": "xlsx"}
UNREAD = (".xls", ".xlsb", ".ods", ".orc", ".avro", ".zip", ".xml", ".html", ".pdf", ".duckdb", ".db", ".sqlite")


def named_format(path: str) -> Format | None:
    return SUFFIXES.get(_suffix(path))


def format_of(files: Sequence[DataFile], location: Location) -> Format | None:
    """The one format of a table's files; None for text whose kind only its content shows."""
    examples = {named_format(file.path): file.path for file in reversed(files)}
    if unnamed := examples.pop(None, None):
        if _suffix(unnamed) in UNREAD:
            raise TableError(f"{unnamed} is not in a format that Rowbell reads. Save it as CSV, xlsx or Parquet.")
        # Athena and Firehose write files with no suffix.
        examples[SIGNATURES.get(location.start(unnamed, 4))] = unnamed
    if len(examples) > 1:
        one, other, *_ = examples.values()
        raise TableError(f"{one} and {other} differ in format. Pick one kind with a glob, such as *.csv.")
    return next(iter(examples))


def check_options(form: Format | None, options: File) -> None:
    for name, forms in OPTIONS.items():
        if form and form not in forms and getattr(options, name) != File.model_fields[name].default:
            raise TableError(f"{options.path} is read as {form}, which has no use for {name}. Remove that option.")


@contextmanager
def read(path: str, form: Format | None, location: Location, options: File) -> Iterator[Content | None]:
    """A file's content; None if it is empty."""
    from rowbell.sources.files import delimited, records, text

    with location.open(path) as stream:
        if form == "xlsx":
            from rowbell.sources.files import workbook

            with workbook.read(path, stream, options) as content:
                yield content
            return
        blocks = text.blocks(path, stream, options.encoding)
        first = next(blocks, "")
        is_json = form == "JSON" or (form is None and records.START.match(first))
        yield (records if is_json else delimited).read(path, chain([first], blocks), options)


def _suffix(path: str) -> str:
    stem, suffix = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if suffix in COMPRESSED else suffix
