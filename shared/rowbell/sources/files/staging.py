"""Parses a table's text files or workbooks once, into typed Parquet in a temporary folder.

Rows pass through in batches, so memory does not grow with the file, and the folder holds it only compressed.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pydantic_core import PydanticSerializationError, to_json

from rowbell.config.source import File
from rowbell.errors import TableError, suggestion
from rowbell.sources.engine import find
from rowbell.sources.files import limits
from rowbell.sources.files.content import Content, Names
from rowbell.sources.files.selection import FILE_NUMBER, Run, Selection, identifier, literal
from rowbell.sources.files.typed import TextColumn, type_columns

BATCH = 16 * limits.MB
BATCH_CELLS = 4_000_000
PARQUET = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER false"


class Part(NamedTuple):
    path: Path
    width: int


class Stage:
    def __init__(self, run: Run, folder: Path, options: File, grown: Callable[[int], None]) -> None:
        """`grown` is told the size of the text so far, whenever a batch is full."""
        self._run, self._folder, self._options, self._grown = run, folder, options, grown
        self._names: list[str] = []
        self._places: dict[str, int] = {}
        self._unnamed: set[int] = set()
        self._pointed: set[int] = set()
        self._last: Content | None = None
        self._semicolons = False
        self._batch = bytearray()
        self._batch_rows = self._rows = self._size = 0
        self._parts: list[Part] = []
        # DuckDB takes in one batch while Python parses the next.
        self._loader = ThreadPoolExecutor(1)
        self._loading: Future[None] | None = None

    def close(self) -> None:
        self._loader.shutdown()

    def add(self, path: str, number: int, content: Content) -> None:
        self._last = content
        self._semicolons |= content.semicolons
        start, batch = b'{"file":%d,"cells":' % number, self._batch
        places: list[int] = []
        try:
            for cells in self._placed(path, content, places):
                line = to_json(cells)
                if len(line) > limits.ROW:
                    raise TableError(f"{path} has a row longer than the limit of {limits.ROW // limits.MB} MB.")
                batch += start + line + b"}\n"
                self._batch_rows += 1
                if len(batch) > BATCH or self._batch_rows * len(self._names) > BATCH_CELLS:
                    self._size += len(batch)
                    self._grown(self._size)
                    self._flush()
        except PydanticSerializationError:
            raise TableError(f"{path} has a \\u escape that is only half of a character.") from None
        self._pointed.update(places[column] for column in content.pointed if column < len(places))

    def finish(self) -> Selection:
        if self._last is None:
            raise TableError(f"{self._options.path} is empty: it has no header and no rows.")
        if self._batch or not self._parts:
            self._flush()
        if self._loading:
            self._loading.result()
        text = _parquet([part.path for part in self._parts])
        marks = "" if self._last.quoted_is_text else ".,"
        sources = [
            TextColumn(name, f"c{n}", "." if n in self._pointed else marks) for n, name in enumerate(self._names)
        ]
        typed = type_columns(self._run, text, sources, self._as_named(), self._semicolons) if sources else []
        kept = {n: item for n, item in enumerate(typed) if n not in self._unnamed or item.column.declared != "NULL"}

        def convert(part: Part) -> Path:
            cells = {n: f"c{n}" if n < part.width else "NULL::VARCHAR" for n in kept}
            values = [f"{item.convert.replace('@', cells[n])} AS c{n}" for n, item in kept.items()]
            target = part.path.with_suffix(".typed")
            self._write(f"SELECT {', '.join(['file', *values])} FROM {_parquet([part.path])}", target)
            part.path.unlink()
            return target

        with ThreadPoolExecutor(2) as pool:
            paths = list(pool.map(convert, self._parts) if len(self._parts) > 1 else map(convert, self._parts))
        named = [f"c{n} AS {identifier(item.column.name)}" for n, item in kept.items()]
        select = f"SELECT {', '.join([*named, f'file AS {FILE_NUMBER}'])} FROM {_parquet(paths)}"
        return Selection(select, [item.column for item in kept.values()], self._rows)

    def _as_named(self) -> File:
        """The options, with `text_columns` spelled as the header spells them."""
        names = {name: find(name, self._names) for name in self._options.text_columns}
        for name, found in names.items():
            if found is None:
                path = self._options.path
                raise TableError(f"{path} has no column '{name}' for text_columns.{suggestion(name, self._names)}")
        return self._options.model_copy(update={"text_columns": tuple(names.values())})

    def _placed(self, path: str, content: Content, places: list[int]) -> Iterator[Sequence[str | None]]:
        """Each row with its cells in the table's order, which joins files by name."""
        names = Names()

        def place_new() -> bool:
            for column in range(len(places), len(content.names)):
                written = content.names[column].replace("\0", "").encode(errors="replace").decode()
                name = names.unique(written or f"column{column + 1}")
                places.append(self._places.setdefault(name.lower(), len(self._names)))
                if places[-1] == len(self._names):
                    self._names.append(name)
                    self._unnamed.update([] if written else places[-1:])
            limits.check_columns(path, len(self._names))
            return places == list(range(len(places)))

        in_order = place_new()
        for cells in content.rows:
            if len(cells) > len(places):
                in_order = place_new()
            if in_order:
                yield cells
            else:
                moved: list[str | None] = [None] * len(self._names)
                for place, cell in zip(places, cells, strict=True):
                    moved[place] = cell
                yield moved

    def _flush(self) -> None:
        if self._loading:
            self._loading.result()
        part = Part(self._folder / f"{len(self._parts)}.text", len(self._names))
        spool = part.path.with_suffix(".json")
        spool.write_bytes(self._batch)
        self._parts.append(part)
        self._loading = self._loader.submit(self._load, spool, part)
        self._rows += self._batch_rows
        self._batch.clear()
        self._batch_rows = 0

    def _load(self, spool: Path, part: Part) -> None:
        rows = (
            f"SELECT file, list_transform(cells, lambda cell: {self._nulled('cell')}) AS cells"
            f" FROM read_json({literal(str(spool))}, hive_partitioning = false, format = 'newline_delimited',"
            " columns = {file: 'INTEGER', cells: 'VARCHAR[]'})"
        )
        cells = [f"cells[{n + 1}] AS c{n}" for n in range(part.width)]
        self._write(f"SELECT {', '.join(['file', *cells])} FROM ({rows})", part.path)
        spool.unlink()

    def _nulled(self, cell: str) -> str:
        value = f"nullif({cell}, '')" if self._last and self._last.empty_is_null else cell
        nulls = ", ".join(literal(null.strip()) for null in self._options.null_values or ())
        return f"CASE WHEN trim({cell}) NOT IN ({nulls}) THEN {value} END" if nulls else value

    def _write(self, select: str, path: Path) -> None:
        self._run(f"COPY ({select}) TO {literal(str(path))} ({PARQUET})")


def _parquet(paths: list[Path]) -> str:
    listed = ", ".join(literal(str(path)) for path in paths)
    return f"read_parquet([{listed}], union_by_name = true, hive_partitioning = false)"
