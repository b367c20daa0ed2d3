"""The files engine: DuckDB over the files that a source names."""

import shutil
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
from sqlglot import exp

from rowbell.config.source import File, Source
from rowbell.config.targets import Listing
from rowbell.errors import MeasureError, SourceError, TableError
from rowbell.sources.duckdb import REASONS, SETTINGS, DuckDB
from rowbell.sources.engine import Answer, DataFile, Relation, find_table
from rowbell.sources.files import formats, memory, parquet, reach
from rowbell.sources.files.location import Disk, Location
from rowbell.sources.files.selection import FILE_NUMBER, Selection

if TYPE_CHECKING:
    from rowbell.sources.files.s3 import S3


@dataclass
class Loaded:
    """What is kept of a table until its scan is over."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    files: list[DataFile] | None = None
    relations: dict[tuple[str, ...], Relation | TableError] = field(default_factory=dict)
    text_size: int = 0


class Files(DuckDB):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._options = source.files or {}
        self._loaded: dict[str, Loaded] = {}
        self._numbers = count()
        self._making_s3 = threading.Lock()
        self._s3: S3 | None = None
        self._faults: list[MeasureError] = []
        self._interrupted = False
        self._doublings = 0

    def connect(self) -> duckdb.DuckDBPyConnection:
        db = duckdb.connect(
            config={**SETTINGS, "temp_directory": self.scratch.name, "python_enable_replacements": False}
        )
        # Text and workbooks are opened by Python, so DuckDB needs to reach only what may be Parquet.
        paths = [file.path for file in self._options.values() if formats.named_format(file.path) in (None, "Parquet")]
        if any(path.startswith("s3://") for path in paths):
            from rowbell.sources.files.ranges import Ranges

            db.register_filesystem(ranges := Ranges(self._connected_s3()))
            self._faults = ranges.faults
        db.execute(f"{reach.settings(paths, self.scratch.name)}; {memory.settings(memory.limit())}")
        return db

    @contextmanager
    def cursor(self) -> Iterator[duckdb.DuckDBPyConnection]:
        # Reading a large file takes many short statements, and an interrupt may fall between two.
        if self._interrupted:
            raise MeasureError("The scan was stopped.")
        try:
            with super().cursor() as cursor:
                yield cursor
        except duckdb.OutOfMemoryException:
            raise memory.ExhaustedError(f"The statement failed: {REASONS[duckdb.OutOfMemoryException]}") from None
        except duckdb.Error as error:
            raise next((fault for fault in self._faults if str(fault) in str(error)), error) from None

    def run(self, sql: str) -> Answer:
        """An exact median cannot spill. Where the limit is only our own thrift, the answer matters more."""
        before = self._memory_limit()
        try:
            return super().run(sql)
        except memory.ExhaustedError:
            self._doublings += 1
            try:
                if self._memory_limit() == before:
                    raise
                self._limit_memory()
                return self.run(sql)
            finally:
                self._doublings -= 1
                self._limit_memory()

    def listing(self) -> Listing:
        return Listing({"main": list(self._options)}, "main")

    def probe(self) -> None:
        if name := next((name for name, file in self._options.items() if file.path.startswith("s3://")), None):
            with suppress(TableError):  # S3 has answered
                self.files(name)

    def files(self, table: str) -> list[DataFile]:
        name = self._name(table)
        loaded, path = self._loaded.setdefault(name, Loaded()), self._options[name].path
        with loaded.lock:
            if loaded.files is None:
                loaded.files = self._location(path).files(path)
            return list(loaded.files)

    def files_where(self, table: str, files: list[DataFile], condition: exp.Expr) -> list[DataFile]:
        from rowbell.sources.files import partitions

        keys = partitions.columns(self.run, files, self.files(table), [], self._options[self._name(table)])
        folders = f"SELECT {FILE_NUMBER}, {', '.join(keys.values())} FROM range({len(files)}) AS _({FILE_NUMBER})"
        found = self.run(f"SELECT {FILE_NUMBER} FROM ({folders}) WHERE {self.sql(condition)} ORDER BY 1").rows
        return [files[number] for (number,) in found]

    def relation(self, table: str, files: Sequence[DataFile] | None = None) -> Relation:
        name = self._name(table)
        files = files or self.files(table)
        loaded = self._loaded.setdefault(name, Loaded())
        key = tuple(file.fingerprint for file in files)
        with loaded.lock:
            if key not in loaded.relations:
                try:
                    loaded.relations[key] = self._load(name, files, loaded)
                except TableError as error:
                    loaded.relations[key] = error
            if isinstance(found := loaded.relations[key], TableError):
                raise found
            return found

    def release(self, table: str) -> None:
        try:
            loaded = self._loaded.pop(self._name(table), None)
        except TableError:
            return
        if loaded and loaded.text_size:
            self._limit_memory()

    def interrupt(self) -> None:
        self._interrupted = True
        super().interrupt()

    def close(self) -> None:
        self._loaded.clear()
        super().close()

    def _name(self, table: str) -> str:
        plain = table if table in self._options else table.removeprefix("main.")
        return plain if plain in self._options else find_table(table, self.listing())[1]

    def _location(self, path: str) -> Location:
        if "://" in path and not path.startswith(("s3://", "/")):
            raise TableError(f"Files cannot be read from {path.partition('://')[0]}://. Give a path or s3://.")
        return self._connected_s3() if path.startswith("s3://") else Disk()

    def _connected_s3(self) -> "S3":
        from rowbell.sources.files.s3 import S3

        with self._making_s3:
            self._s3 = self._s3 or S3()
            return self._s3

    def _load(self, name: str, files: Sequence[DataFile], loaded: Loaded) -> Relation:
        options = self._options[name]
        location, view = self._location(options.path), f"rowbell_{next(self._numbers)}"
        with self._opening:
            folder = Path(self.scratch.name, view)
        with _as_table_error(options.path, folder):
            form = formats.format_of(files, location)
            formats.check_options(form, options)
            if form == "Parquet":
                selection = parquet.select(self.run, [file.path for file in files])
            else:
                selection = self._stage(files, form, options, folder, loaded)
            keys = {}
            if any(file.partitions for file in files):
                from rowbell.sources.files import partitions

                keys = partitions.columns(self.run, files, loaded.files or [], selection.columns, options)
            # A view needs a column, and an empty JSON array has none.
            shown = [f"* EXCLUDE ({FILE_NUMBER})" if selection.columns else "NULL AS rowbell_nothing", *keys.values()]
            self.run(f"CREATE VIEW {view} AS SELECT {', '.join(shown)} FROM ({selection.select})")
        relation = Relation(name, exp.table_(view), [*selection.columns, *keys], selection.rows)
        # Not at `release`: another table's check may still be reading this one.
        weakref.finalize(relation, shutil.rmtree, folder, ignore_errors=True)
        return relation

    def _stage(
        self, files: Sequence[DataFile], form: formats.Format | None, options: File, folder: Path, loaded: Loaded
    ) -> Selection:
        from rowbell.sources.files.staging import Stage

        folder.mkdir()
        with closing(Stage(self.run, folder, options, partial(self._grown, loaded))) as stage:
            for number, file in enumerate(files):
                with formats.read(file.path, form, self._location(file.path), options) as content:
                    if content:
                        stage.add(file.path, number, content)
            return stage.finish()

    def _grown(self, loaded: Loaded, text_size: int) -> None:
        loaded.text_size = text_size
        self._limit_memory()

    def _memory_limit(self) -> int | None:
        return memory.limit(sum(loaded.text_size for loaded in list(self._loaded.values())), self._doublings)

    def _limit_memory(self) -> None:
        # DuckDB refuses a limit below what another table's statement holds just now.
        with suppress(MeasureError):
            super().run(memory.settings(self._memory_limit()))


@contextmanager
def _as_table_error(path: str, folder: Path) -> Iterator[None]:
    """Also frees the temporary folder of a table that failed halfway."""
    try:
        yield
    except (MeasureError, OSError) as error:
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, TableError | SourceError):
            raise
        if isinstance(error, OSError):
            raise TableError(f"{error.filename or path} cannot be read: {error.strerror or 'it is damaged'}.") from None
        raise TableError(f"{path} cannot be read. {error}") from None
